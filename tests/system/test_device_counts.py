"""Launches and copies, which stand in for a GPU's time."""

import sys

import numpy as np
import pytest
from driver import ROOT, SANITIZED, SIMULATOR, step

sys.path.append(str(ROOT / "scripts/bench"))
from device_jobs import EXAMPLES, FURTHER_ITERATIONS, counts_in, of_further_iterations  # noqa: E402

pytestmark = pytest.mark.skipif(SANITIZED or bool(SIMULATOR),
                                reason="the limits are the emulated build's")


@pytest.fixture
def counter(job):
    return job.library("../../scripts/bench/device_counts")


def counted(job, counter, steps, ranks=1):
    out = job.run(steps, build="emulated", ranks=ranks, threads=1, wrapper=counter)
    return counts_in(job.errors), out


@pytest.mark.parametrize("module", EXAMPLES)
def test_a_module_keeps_to_its_launches_and_copies(job, counter, module):
    example = EXAMPLES[module]
    (job.folder / "inputs").symlink_to(ROOT / "inputs")
    job.call("run", f"inputs/{example.deck}.yaml", *example.overrides, build="emulated", threads=1,
             wrapper=counter)
    found = counts_in(job.errors)
    assert found.launches <= example.most_launches and found.copies <= example.most_copies


@pytest.mark.parametrize("op,launches,copies", [("compress", 400, 40), ("refactor", 800, 300)])
def test_blocks_share_their_launches_and_copies(job, counter, op, launches, copies):
    """There are two, and one alone takes over half of the launches allowed."""
    found, out = counted(job, counter, [
        step("f", "random", shape=[256, 128, 128], dtype="float32", smoothness=3, save=False),
        step("z", op, field="f", relative_error=1e-3, save=False)])
    assert found.launches <= launches and found.copies <= copies
    assert found.with_structs < 10 and found.bytes_down <= 2 * out["z"].attrs["bytes"] + 1e6
    assert found.allocations == 3  # the field, a trial of the room, and the workspaces


@pytest.mark.parametrize("mib,is_reserved", [(256, True), (64, False)])
def test_blocks_go_one_at_a_time_on_a_small_gpu(job, mib, is_reserved):
    """With room for twice a workspace, each step makes two trials, and all its batches share one
    allocation. With less, each buffer is its own."""
    small = job.libraries("../../scripts/bench/device_counts", "small_gpu")
    found, out = counted(job, [*small, f"MOST_MIB={mib}"], [
        step("f", "random", shape=[384, 128, 128], dtype="float32", smoothness=3, save=True),
        step("z", "refactor", field="f", relative_error=1e-2, save=False),
        step("back", "retrieve", source="z")])
    assert found.launches > 600  # together they take 330
    assert found.allocations == 8 if is_reserved else found.allocations > 20
    field = out["f/result"][()]
    assert np.abs(out["back/result"][()] - field).max() <= 1e-2 * np.ptp(field)


@pytest.mark.parametrize("ranks,launches,copies", [(1, 2, 0), (2, 4, 2)])
def test_an_ifcg_iteration(job, counter, ranks, launches, copies):
    more = of_further_iterations(lambda steps: counted(job, counter, steps, ranks)[0])
    assert more.launches == FURTHER_ITERATIONS * launches and more.copies == FURTHER_ITERATIONS * copies


@pytest.mark.parametrize("algorithm,ranks", [("2.5d", 4), ("cuboid", 4)])
def test_matmul_gives_device_memory_to_an_mpi_that_takes_it(job, counter, algorithm, ranks):
    steps = [step("a", "random", shape=[200, 1200], save=True),
             step("p", "matmul", a="a", b="a", transpose_b=True, algorithm=algorithm)]
    staged, _ = counted(job, counter, steps, ranks)
    both = job.libraries("../../scripts/bench/device_counts", "gpu_aware_mpi")
    direct, out = counted(job, both, steps, ranks)
    refused, _ = counted(job, [*both, "KERNDECK_HOST_MESSAGES=1"], steps, ranks)
    assert direct.copies < staged.copies == refused.copies
    assert np.allclose(out["p/result"], out["a/result"][()] @ out["a/result"][()].T)
