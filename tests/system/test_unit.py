"""Runs the C unit tests."""

from driver import BUILDS, on


@on(*[(build, ranks) for build in BUILDS for ranks in range(1, 6)])
def test_unit_tests_pass(job, build, ranks):
    job.call(program="unit-tests", build=build, ranks=ranks)
    assert "PASSED" in job.errors and "FAILED" not in job.errors
