"""What a cluster's launchers, limits and file systems ask of a job."""

import re
import subprocess

import numpy as np
import pytest
import scipy.sparse as sp
from driver import ROOT, SANITIZED, second_differences, step, text

TINY = [step("a", "random", shape=[3, 3], save=True)]
plain_build = pytest.mark.skipif(SANITIZED, reason="the sanitizers have their own memory and calls")


def traced(job, calls, *words, ranks=1):
    """Each rank's system calls, with paths in place of descriptors."""
    job.call("run", "deck.yaml", *words, ranks=ranks, wrapper=[
        "sh", "-c", f'exec strace -y -e trace={calls} -o "$0/calls.${{OMPI_COMM_WORLD_RANK:-0}}" "$@"',
        str(job.mpi_folder)])
    return [(job.mpi_folder / f"calls.{rank}").read_text(errors="replace") for rank in range(ranks)]


@plain_build
@pytest.mark.parametrize("keys", [{"relative_error": 0.1}, {"coarsen": 3}, {}])
def test_retrieve_reads_no_more_than_it_says(job, keys):
    job.run([step("f", "random", shape=[80] * 3, smoothness=2),
             step("z", "refactor", field="f", relative_error=1e-6)])
    job.output.rename(job.folder / "stored.h5")
    steps = [step("z", "read", file="stored.h5"), step("b", "retrieve", source="z", **keys)]
    said = job.run(steps)["b"].attrs["bytes_read"]
    calls, = traced(job, "read,pread64")
    assert said <= sum(map(int, re.findall(r"stored\.h5>.* = (\d+)$", calls, re.M))) <= said + 40_000


@plain_build
@pytest.mark.parametrize("steps", [
    [step("f", "random", shape=[130, 150, 300], dtype="float32"), step("x", "decompose", field="f")],
    [step("f", "random", shape=[1400, 30]), step("x", "matmul", a="f", b="f", transpose_b=True)]],
    ids=["blocks", "product"])
def test_boxes_are_written_in_long_stretches(job, steps):
    alone = job.run(steps)["x/result"][()]
    writes = traced(job, "write,pwrite64,pwritev,writev", ranks=4)
    assert 4 <= sum(calls.count(".h5>") for calls in writes) < 200
    assert job.stored()["x/result"][()] == pytest.approx(alone, abs=1e-13)


@plain_build
def test_no_rank_gives_an_nfs_client_a_name_to_remember(job):
    """Only rank 0 may find a name missing, and no name may be written that has been renamed."""
    job.write_deck([*TINY, step("A", "poisson", grid=[9, 9]), step("u", "ifcg", matrix="A", fuse=3)],
                   output="new/out.h5", checkpoint_every=0)
    first, second = traced(job, "%file", "--resume", ranks=2)
    assert "new/out.work/" in second and not re.findall(r'"new(?:/[^"]*)?".*ENOENT', second)
    renamed = re.findall(r'^rename\w*\((?:AT_FDCWD[^,]*, )?"([^"]*)"', first, re.M)
    assert len(renamed) > 8 and len(set(renamed)) == len(renamed)


@pytest.mark.parametrize("layer", ["romio321", "ompio"])
@pytest.mark.parametrize("name", ["run-10:31/a:b.h5", "/".join(["long" * 30] * 4) + ".h5"],
                         ids=["colon", "long"])
def test_any_path_suits_mpi_io(job, monkeypatch, layer, name):
    monkeypatch.setenv("OMPI_MCA_io", layer)
    job.write_deck(TINY, output=name, time_limit="1h")
    job.call("run", "deck.yaml", ranks=2)
    assert [path.name for path in (job.folder / name).parent.glob("*") if path.suffix != ".xdmf"] == [
        name.split("/")[-1]]


@pytest.mark.parametrize("variables,is_warned", [
    ("SLURM_NTASKS=4 SLURM_STEP_NUM_TASKS=4 SLURM_PROCID=1", True), ("PMI_SIZE=4", True),
    ("SLURM_NTASKS=4 SLURM_PROCID=0", False)])
def test_tasks_that_mpi_has_not_joined_are_noticed(job, variables, is_warned):
    job.run(TINY, wrapper=["env", *variables.split()])
    assert ("started 4 processes, but MPI has not joined them" in job.errors) == is_warned


@pytest.mark.parametrize("joined", [True, False])
def test_the_slurm_script_starts_no_job_of_lone_tasks(job, joined):
    launch = "mpirun --oversubscribe -np 2" if joined else "env SLURM_STEP_NUM_TASKS=2"
    job.write("srun", f'#!/bin/sh\nshift\nexec {launch} "$@"\n').chmod(0o755)
    job.write_deck(TINY)
    command = job.command(threads=1)
    command["env"].update(KERNDECK=command["args"][0], PATH=f"{job.folder}:{command['env']['PATH']}")
    command["args"] = [ROOT / "scripts/job.slurm", "deck.yaml"]
    done = subprocess.run(**command, capture_output=True, timeout=60)
    assert (done.returncode, job.output.exists()) == ((0, True) if joined else (2, False))
    assert ("--mpi=pmix" in done.stderr) != joined


@plain_build
def test_openblas_never_waits_for_address_space(job):
    job.write_deck([step("a", "random", shape=[400, 400]), step("p", "matmul", a="a", b="a")])
    outcomes = set()
    for mebibytes in range(140, 1300, 80):
        limit = ["prlimit", f"--as={mebibytes << 20}", "--cpu=20", "env", "OPENBLAS_CORETYPE=Core2"]
        done = subprocess.run(**job.command("run", "deck.yaml", wrapper=limit), capture_output=True)
        assert done.returncode != -9
        outcomes.add(done.stderr[:36] if done.returncode else text(job.stored()["p"].attrs["kernel"]))
    assert outcomes >= {"out of memory: OpenBLAS cannot load ", "portable", "blas"}


def mebibytes(amounts):
    units = {"bytes": 2**-20, "KiB": 2**-10, "MiB": 1}
    return max(float(number) * units[unit] for number, unit in amounts)


def used_over_promised(job, steps, ranks=1):
    peaks = []
    for deck in (TINY, steps):
        job.run(deck, threads=1, ranks=ranks)
        peaks.append(mebibytes(re.findall(r"memory of a rank: (\S+) (\S+)", job.log)))
    job.call("check", "deck.yaml", "--ranks", ranks, threads=1)
    return (peaks[1] - peaks[0]) / mebibytes(re.findall(r"about (\S+) (\S+)", job.log))


@plain_build
@pytest.mark.parametrize("op", ["compress", "refactor", "decompose"])
@pytest.mark.parametrize("shape", [[5, 5, 5, 8000], [200_000, 3, 2], [1_000_000], [100] * 3], ids=str)
def test_check_knows_the_memory_of_thin_fields(job, op, shape):
    keys = {} if op == "decompose" else {"relative_error": 0.01}
    steps = [step("f", "random", shape=shape, smoothness=0.1), step("z", op, field="f", **keys)]
    assert 0.6 < used_over_promised(job, steps) < 1.25
    if keys:
        job.output.rename(job.folder / "z.h5")
        steps = [step("z", "read", file="z.h5"), step("b", "retrieve", source="z")]
        assert 0.6 < used_over_promised(job, steps) < 1.25


@plain_build
@pytest.mark.parametrize("ranks,preconditioner", [(1, "none"), (3, "jacobi"), (3, "chebyshev")])
def test_check_knows_the_memory_of_a_shuffled_matrix(job, ranks, preconditioner):
    order = np.random.default_rng(1).permutation(500**2)
    a = sp.coo_matrix(second_differences(500, 500)[order][:, order])
    lines = (f"{i + 1} {j + 1} {value:g}\n" for i, j, value in zip(*map(list, (a.row, a.col, a.data))))
    job.write("a.mtx", f"%%MatrixMarket matrix coordinate real general\n{500**2} {500**2} {a.nnz}\n"
              + "".join(lines))
    steps = [step("A", "read", file="a.mtx"),
             step("u", "ifcg", matrix="A", rhs="manufactured", preconditioner=preconditioner,
                  max_iterations=5, allow_unconverged=True)]
    assert 0.6 < used_over_promised(job, steps, ranks) < 1.25
