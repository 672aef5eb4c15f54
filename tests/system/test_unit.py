"""Runs the C unit tests."""

import pytest
from driver import BUILDS, ROOT, SANITIZED, on


@pytest.mark.not_simulated("the unit tests are linked as one image, of which no PTX is kept")
@on(*[(build, ranks) for build in BUILDS for ranks in range(1, 6)])
def test_unit_tests_pass(job, build, ranks):
    job.call(program="unit-tests", build=build, ranks=ranks)
    assert "PASSED" in job.errors and "FAILED" not in job.errors


@pytest.mark.skipif(not SANITIZED, reason="the fuzzers are built with the sanitizers")
@pytest.mark.parametrize("reader", ["deck", "formula", "file", "hierarchy", "chunk"])
def test_the_fuzzers_corpus_replays(job, reader):
    inputs = sorted((ROOT / "tests/fuzz/corpus" / reader).iterdir())
    job.call("-detect_leaks=0", *inputs, program=f"fuzz-{reader}", threads=1)
    assert job.errors.count("Executed ") == len(inputs)
