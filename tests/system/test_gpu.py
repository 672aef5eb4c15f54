"""A GPU's driver, its faults, and the checks of its kernels."""

import os
import re
import subprocess

import numpy as np
import pytest
from build import compiler_of
from driver import ROOT, on, step, text
from guards import faults_in

FOUR_MODULES = [step("f", "random", shape=[20, 20], smoothness=1, save=True),
                step("A", "poisson", grid=[20, 20]), step("u", "ifcg", matrix="A", rhs="f"),
                step("p", "matmul", a="u", b="f", kernel="portable"),
                step("s", "symbolic", matrix="A", method="gsofa"),
                step("z", "compress", field="p", relative_error=1e-3)]
PRODUCT = [step("a", "random", shape=[30, 30], save=True), step("p", "matmul", a="a", b="a")]
GPU = {"build": "emulated"}


def test_stores_that_only_a_gpu_gets_wrong_are_found():
    source = ROOT / "tests/faults/unsound_kernels.c"
    marked = {number: line.split("unsound: ")[1][:-3]
              for number, line in enumerate(source.read_text().splitlines(), 1) if "unsound: " in line}
    found = faults_in([*compiler_of("sm_90"), "-nogpulib"], source)
    assert len(found) == len(marked) == 3
    for number, words in marked.items():
        assert any(f".c:{number}: " in fault and words in fault for fault in found), found


@on(("emulated", 1), ("emulated", 3))
@pytest.mark.parametrize("launch", [6, 12, 40, 150, 220])
def test_a_failed_kernel_fails_its_step_and_leaves_a_partial_file(job, build, ranks, launch):
    partial = job.run(FOUR_MODULES, code=1, build=build, ranks=ranks,
                      wrapper=job.library("failing_kernel", f"-DLAUNCH={launch}"))
    assert job.errors.count("a kernel failed on gpu") == 1
    *finished, failed = partial
    assert "a kernel failed" in text(partial[failed].attrs["error"])
    out = job.run(FOUR_MODULES, "--resume")
    assert np.array_equal(partial["f/result"], out["f/result"]) and "result" in out["z"]
    assert all(f"{name}: finished in an earlier run" in job.log for name in set(finished) - {"f", "A"})


@pytest.mark.simulated
@pytest.mark.parametrize("kernel,name", [("sweep_pipelined", "u"), ("multiply_float64", "p"),
                                         ("count_batch", "s"), ("encode_lanes", "z")])
def test_a_fault_that_the_driver_reports_does_the_same(job, monkeypatch, kernel, name):
    monkeypatch.setenv("SIMULATE_FAIL", kernel)
    partial = job.run(FOUR_MODULES, code=1, ranks=2, **GPU)
    assert "a kernel failed" in text(partial[name].attrs["error"]) and "result" in partial["f"]


@pytest.mark.simulated
@pytest.mark.parametrize("setting,cause", [("SIMULATE_MAJOR=8", "has compute capability 8.0"),
                                           ("SIMULATE_GPUS=0", "no CUDA-capable device")])
def test_a_gpu_build_says_why_it_runs_on_the_cpu(job, monkeypatch, setting, cause):
    monkeypatch.setenv(*setting.split("="))
    assert text(job.run(PRODUCT, ranks=2, **GPU).attrs["device"]) == "cpu"
    assert job.errors.count(cause) == 1 and "runs on the CPU" in job.errors
    job.run(PRODUCT, "device=gpu", code=2, **GPU)
    assert cause in job.errors
    job.run(PRODUCT, "device=cpu", **GPU)
    assert not job.errors


@on(("emulated", 2))
def test_a_gpu_build_that_is_told_not_to_offload_says_so(job, monkeypatch, build, ranks):
    monkeypatch.setenv("OMP_TARGET_OFFLOAD", "disabled")
    job.run(PRODUCT, build=build, ranks=ranks)
    assert job.errors.count("runs on the CPU: OMP_TARGET_OFFLOAD is disabled") == 1


@pytest.mark.simulated
@pytest.mark.parametrize("visible,taken", [(None, ["0", "1", "2", "0"]),
                                           ("GPU-ab,7,5", ["5", "7", "GPU-ab", "GPU-ab"])])
def test_each_rank_hides_the_other_gpus_before_the_driver_starts(job, monkeypatch, visible, taken):
    monkeypatch.setenv("SIMULATE_GPUS", "3")
    if visible:
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    job.call("devices", ranks=4, wrapper=job.library("watching_driver"), **GPU)
    assert sorted(re.findall(r"the runtime sees (\S+)", job.errors)) == sorted(taken)


@pytest.mark.simulated
def test_a_cublas_that_cannot_start_gives_way(job):
    broken = job.library("failing_cublas", "-Wl,-soname,libcublas.so.12")
    assert text(job.run(PRODUCT, **GPU)["p"].attrs["kernel"]) == "blas"
    out = job.run(PRODUCT, wrapper=broken, **GPU)
    assert text(out["p"].attrs["kernel"]) == "portable"
    assert "cublasCreate_v2 gave status 3" in job.errors
    assert out["p/result"][()] == pytest.approx(out["a/result"][()] @ out["a/result"][()])
    job.run(PRODUCT, "p.kernel=blas", wrapper=broken, code=1, **GPU)


@on(("emulated", 1))
def test_the_self_test_passes(job, build, ranks):
    command = job.command(build=build)
    *simulator, command["env"]["KERNDECK"] = command["args"]
    command["args"] = [*simulator, ROOT / "scripts/selftest", "--small"]
    command["env"]["TMPDIR"] = os.fspath(job.folder)
    done = subprocess.run(**command, capture_output=True, timeout=600)
    assert "all answers agree" in done.stdout, done.stdout + done.stderr
    assert {"ifcg", "symbolic", "matmul", "compress", "refactor"} <= set(done.stdout.split())
