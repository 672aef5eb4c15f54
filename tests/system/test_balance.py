"""Ranks of unequal speed, and a mapreduce that is long enough to go in rounds."""

import re
import sys

import numpy as np
import pytest
from driver import SANITIZED, step
from stopping import stop_the_step

# Rank 0 runs for a fifth of the time.
SLOWED = [sys.executable, "-c", """
import os, signal, subprocess, sys, time
rank = subprocess.Popen(sys.argv[1:], close_fds=False)
while os.environ["OMPI_COMM_WORLD_RANK"] == "0" and rank.poll() is None:
    for sent, seconds in (signal.SIGSTOP, 0.004), (signal.SIGCONT, 0.001):
        rank.send_signal(sent)
        time.sleep(seconds)
sys.exit(rank.wait())"""]
ROWS = 7000
# The powers make it long work.
PAIRS = [step("x", "compute", formula=f"arange({ROWS})"),
         step("r", "mapreduce", key="(x[:, None] ** 2 + x ** 2 % 1001) % 97 * spread",
              value="x[:, None] % 3 - x % 5")]

pytestmark = pytest.mark.skipif(SANITIZED, reason="long work would take minutes")


def check_pairs(found, spread):
    x = np.arange(ROWS)
    sums, counts = np.zeros((2, 97), int)
    rows, columns = np.zeros((97, 3), int), np.zeros((97, 5), int)
    np.add.at(rows, (x**2 % 97, x % 3), 1)
    np.add.at(columns, (x**2 % 1001 % 97, x % 5), 1)
    for key, row in enumerate(rows):
        pairs = row[:, None] * np.roll(columns, key, axis=0)[:, None, :]
        counts += pairs.sum(axis=(1, 2))
        sums += (pairs * (np.arange(3)[:, None] - np.arange(5))).sum(axis=(1, 2))
    assert np.array_equal(found["keys"], np.arange(97) * spread)
    assert np.array_equal(found["counts"], counts) and np.array_equal(found["result"], sums)


def least_share(log):
    return min(float(share) for share in re.findall(r"the ranks take (\S+) to", log))


def test_a_slow_rank_gets_less_of_a_mapreduce(job):
    check_pairs(job.run(PAIRS, top={"variables": {"spread": 1}}, ranks=2, wrapper=SLOWED)["r"], 1)
    assert least_share(job.log) < 0.9


def test_a_slow_rank_gets_less_of_a_stencil_and_no_bit_changes(job):
    steps = [step("u0", "random", shape=[300, 256]),
             step("s", "stencil", start={"u": "u0"}, times=1500, boundary="periodic",
                  update="u = sin(u[-1, 0] + u[0, 1]) - u[2, 0] / 3")]
    expected = job.run(steps)["s/result"]
    assert np.array_equal(job.run(steps, ranks=2, wrapper=SLOWED)["s/result"], expected)
    assert least_share(job.log) < 0.9


def test_a_stopped_mapreduce_goes_on_with_other_ranks(job):
    top = {"variables": {"spread": 10**12}}
    job.write_deck(PAIRS, **top)
    stop_the_step(job, threads=1)
    out = job.run(PAIRS, "--resume", top=top, ranks=3)["r"]
    check_pairs(out, 10**12)
    assert 0 < out.attrs["resumed_from"] < 1
