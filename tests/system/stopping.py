"""Stops a job by a signal, once it has saved a state."""

import os
import signal
import subprocess
import time

# Saving at every opportunity makes the step last, on any machine, until the test interrupts it.
SLOWLY = "checkpoint_every=0"


def start(job, *words, **how):
    return subprocess.Popen(**job.command("run", "deck.yaml", *words, **how), stdout=subprocess.PIPE,
                            stderr=subprocess.PIPE)


def wait_for(condition, process):
    while not condition():
        assert process.poll() is None, process.stderr.read()
        time.sleep(0.002)


def state_version(job):
    try:
        return (job.folder / "out.work/state.h5").stat().st_mtime_ns
    except FileNotFoundError:
        return None


def a_rank_of(process, ranks):
    if ranks == 1:
        return process.pid
    with open(f"/proc/{process.pid}/task/{process.pid}/children") as children:
        return int(children.read().split()[-1])


def stop_the_step(job, number=signal.SIGUSR1, ranks=1, **how):
    before = state_version(job)
    with start(job, SLOWLY, "--resume", ranks=ranks, **how) as process:
        wait_for(lambda: state_version(job) != before, process)
        os.kill(a_rank_of(process, ranks), number)
        job.errors = process.communicate(timeout=60)[1]
    assert process.returncode == 75 and job.errors.count(signal.Signals(number).name) == 1
