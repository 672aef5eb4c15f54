"""What a job prints and leaves behind."""

import fcntl
import os
import re
import subprocess

import h5py
import numpy as np
import pytest
from driver import BUILDS, on, step, text

SOLVE = [step("A", "poisson", grid=[12, 12]), step("x", "ifcg", matrix="A")]
CORES = len(os.sched_getaffinity(0))


@on(("cpu", 1), ("emulated", 4))
def test_output_records_how_it_was_made(job, build, ranks):
    out = job.run(SOLVE, build=build, ranks=ranks)
    assert job.files() == ["deck.yaml", "out.h5"] and list(out) == ["A", "x"]
    root = out.attrs
    assert (text(root["format"]), root["format_version"], root["ranks"]) == ("kerndeck", 1, ranks)
    assert text(root["deck"]) == (job.folder / "deck.yaml").read_text()
    assert re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ", text(root["started"]))
    assert text(root["device"]).startswith("cpu" if build == "cpu" else "gpu")
    assert f"device: {text(root['device'])}" in job.log and re.search(r"^total +\d", job.log, re.M)
    keys = out["x/parameters"].attrs
    assert (text(keys["rhs"]), keys["max_iterations"]) == ("manufactured", 1440)
    assert keys["allow_unconverged"] is np.False_ and "result" not in out["A"]
    least, mean, greatest = out["x/timers"].attrs["iterate"]
    assert 0 < least <= mean * (1 + 1e-12) and mean <= greatest * (1 + 1e-12)
    assert greatest <= out["x"].attrs["seconds"]


def test_a_long_deck_is_stored_whole(job):
    job.write_deck(SOLVE)
    deck = (job.folder / "deck.yaml").read_text() + "\n#" + "é" * 100_000
    job.write("long.yaml", deck)
    job.call("run", "long.yaml", ranks=2)
    assert deck.encode() in job.output.read_bytes()


def test_check_prints_the_plan_and_writes_nothing(job):
    job.write_deck(SOLVE, output="new/out.h5")
    job.call("check", "deck.yaml", ranks=3)
    assert job.log.count("result: dense float64 12 x 12") == 1 and job.files() == ["deck.yaml"]


def test_help_covers_every_stored_key_and_attribute(job):
    out = job.run(SOLVE)
    job.call("help", "ifcg")
    stored = {*out["x/parameters"].attrs, *out["x"].attrs} - {"save", "op", "seconds", "signature"}
    assert stored <= set(re.findall(r"^  (\w+)", job.log, re.M))


def test_a_failed_step_leaves_the_old_output_and_a_partial_file(job):
    job.run(SOLVE)
    before = job.output.read_bytes()
    steps = [*SOLVE, step("y", "ifcg", matrix="A", max_iterations=3), step("z", "ifcg", matrix="A")]
    partial = job.run(steps, code=1, ranks=3)
    assert job.errors.count("no convergence") == 1 and job.output.read_bytes() == before
    assert list(partial) == ["A", "x", "y"] and text(partial.attrs["status"]) == "failed"
    assert "max_iterations" in text(partial["y"].attrs["error"]) and len(partial["y/history"]) == 4
    job.run(SOLVE)
    assert job.files() == ["deck.yaml", "out.h5"]


def test_bad_input_found_late_keeps_only_finished_steps(job):
    job.write("a.mtx", "%%MatrixMarket matrix coordinate real general\n1 1 1\n1 1 x\n")
    assert job.run([step("B", "read", file="a.mtx")], code=2) is None
    assert list(job.run([*SOLVE, step("B", "read", file="a.mtx")], code=2)) == ["A", "x"]
    assert job.files() == ["a.mtx", "deck.yaml", "out.partial.h5"]


def test_a_shape_that_is_known_late_is_still_checked(job):
    job.run([*SOLVE, step("h", "reshape", array="x.history", shape=[999])], code=2, ranks=2)
    assert "step 'h': the shape 999 has 999 elements" in job.errors


def test_the_partial_file_may_not_be_an_input(job):
    job.array("out.partial", np.ones(3))
    job.run([step("a", "read", file="out.partial.h5")], code=2)
    assert "an input of this job" in job.errors


def test_a_second_job_with_the_same_output_is_refused(job):
    (job.folder / "out.work").mkdir()
    with open(job.folder / "out.work/lock", "w") as lock:
        fcntl.lockf(lock, fcntl.LOCK_EX)
        job.run(SOLVE, code=1, ranks=2)
    assert "another job" in job.errors and not job.output.exists()


@pytest.mark.parametrize("ranks,size,small_steps", [(1, 4e6, 0), (2, 4e6, 0), (2, 2.44e6, 600)])
def test_a_step_with_no_room_on_disk_keeps_the_steps_before_it(job, ranks, size, small_steps):
    job.write_deck([*SOLVE, step("big", "random", shape=[size], save=True),
                    *(step(f"s{i}", "random", shape=2) for i in range(small_steps))])
    command = job.command("run", "deck.yaml", ranks=ranks)
    command["args"][-3:-3] = ["prlimit", "--fsize=20000000"]
    done = subprocess.run(**command, capture_output=True, timeout=60)
    assert done.returncode == 1 and done.stderr.count("cannot write") == 1
    with h5py.File(job.partial) as partial:
        assert text(partial.attrs["status"]) == "failed" and partial["x/result"].shape == (12, 12)
        assert ("error" in partial["big"].attrs) == (not small_steps)


def test_results_that_cannot_be_renamed_are_kept(job):
    job.partial.mkdir()
    job.write_deck([*SOLVE, step("y", "ifcg", matrix="A", max_iterations=1)])
    job.call("run", "deck.yaml", code=1)
    assert "no partial file" in job.errors and "out.work/draft.h5" in job.errors
    with h5py.File(job.folder / "out.work/draft.h5") as draft:
        assert "x/result" in draft


def test_a_closed_log_does_not_end_the_job(job):
    job.write_deck(SOLVE)
    with subprocess.Popen(**job.command("run", "deck.yaml"), stdout=subprocess.PIPE) as run:
        run.stdout.close()
    assert run.returncode == 0 and job.output.exists()


def test_too_large_a_problem_is_refused(job):
    job.run([step("a", "random", shape=[10**8, 10**8])], code=1, ranks=2)
    assert job.errors.count("out of memory") == 1


def test_a_long_solve_reports_progress(job):
    job.write_deck([step("A", "poisson", grid=[3_000_000]), step("x", "ifcg", matrix="A")])
    with subprocess.Popen(**job.command("run", "deck.yaml", threads=1), stdout=subprocess.PIPE) as run:
        line = next((line for line in run.stdout if " s: iteration" in line), "")
        run.kill()
    assert "relative residual" in line


@pytest.mark.parametrize("build", BUILDS)
def test_device_key_is_obeyed(job, build):
    assert text(job.run(SOLVE, "device=cpu", build=build).attrs["device"]) == "cpu"
    job.run(SOLVE, "device=gpu", build=build, code=2 if build == "cpu" else 0)


@on(("emulated", 5))
def test_each_rank_takes_its_own_gpu(job, build, ranks):
    job.call("devices", build=build, ranks=ranks)
    assert re.findall(r"gpu (\d) of 4", job.log) == ["0", "1", "2", "3", "0"]


@pytest.mark.not_simulated("it copies 1.5 GiB")
@on(("cpu", 2), ("emulated", 1))
def test_each_rank_measures_its_bandwidth(job, build, ranks):
    job.call("devices", "--bandwidth", build=build, ranks=ranks)
    rates = [float(rate) for rate in re.findall(r"writes ([\d.]+) GB/s", job.log)]
    assert len(rates) == ranks and max(rates) < 1e4


@pytest.mark.parametrize("ranks", [1, 2, 3])
def test_unbound_ranks_share_the_cores(job, ranks):
    job.call("devices", ranks=ranks, threads="auto")
    threads = [int(count) for count in re.findall(r"(\d+) thread", job.log)]
    assert len(threads) == ranks and sum(threads) <= max(CORES, ranks)
    assert max(threads) - min(threads) <= 1 and "warning" not in job.errors


def test_wasted_and_oversubscribed_cores_are_warned_of(job):
    job.call("devices", threads="auto")
    usable = int(re.search(r"(\d+) thread", job.log)[1])
    job.call("devices", binding="hwthread", threads="auto")
    assert ("idle" in job.errors) == (usable > 1)
    job.call("devices", threads=CORES + 1)
    assert "oversubscribes" in job.errors


@pytest.mark.parametrize("build", BUILDS)
def test_binding_threads_takes_no_cores_away(job, build, monkeypatch):
    job.call("devices", build=build, threads="auto")
    unbound = job.log
    monkeypatch.setenv("OMP_PROC_BIND", "true")
    job.call("devices", build=build, threads="auto")
    assert job.log == unbound


@pytest.mark.parametrize("typed,name", [
    *((name, name) for name in ["case #1.h5", "#1.h5", "&x y.h5", "*.h5", "!a b.h5", "[a].h5", "{a",
                                "a: b.h5", "- a.h5", "null #2", "'tis.h5", "%1.h5", "a\\n.h5"]),
    ('"a #\\u00e9.h5"', "a #é.h5"), ("'it''s.h5'", "it's.h5"), (" a.h5 ", "a.h5")])
def test_a_path_on_the_command_line_is_taken_as_typed(job, typed, name):
    job.array("in #1", np.ones(3))
    job.write_deck([step("a", "read", file="other.h5")])
    job.call("run", "deck.yaml", f"output={typed}", "a.file=in #1.h5")
    assert job.files() == sorted(["deck.yaml", "in #1.h5", name])


def test_an_output_that_is_a_link_is_followed(job):
    (job.folder / "links").mkdir()
    job.output.symlink_to("links/middle")
    (job.folder / "links/middle").symlink_to("../scratch/real.h5")
    for _ in range(2):
        assert "x" in job.run(SOLVE, ranks=2) and job.output.is_symlink()
    assert os.listdir(job.folder / "scratch") == ["real.h5"]
    assert "out.h5:/x/result" in (job.folder / "out.xdmf").read_text()
    (job.folder / "circle.h5").symlink_to("circle.h5")
    job.call("run", "deck.yaml", "output=circle.h5", code=2)


@pytest.mark.parametrize("edit", [lambda ours: "my own mesh", lambda ours: ours.replace('"x"', '"T"')])
def test_an_xdmf_file_is_replaced_only_as_kerndeck_left_it(job, edit):
    xdmf = job.folder / "out.xdmf"
    job.run(SOLVE)
    job.run(SOLVE, "A.grid=[7, 7]")
    assert "1 7 7" in xdmf.read_text() and not job.errors
    edited = edit(xdmf.read_text())
    xdmf.write_text(edited)
    job.run(SOLVE)
    assert "out.xdmf is not written" in job.errors
    job.run(SOLVE[:1])
    assert xdmf.read_text() == edited and not job.errors
