import pytest
from driver import Job


@pytest.fixture
def job(tmp_path, tmp_path_factory):
    return Job(tmp_path, tmp_path_factory.mktemp("mpi"))


def pytest_unconfigure(config):
    """Ends the run with one line of totals."""
    reporter = config.pluginmanager.get_plugin("terminalreporter")
    if reporter and not hasattr(config, "workerinput"):
        passed, failed, errors = (len(reporter.stats.get(kind, []))
                                  for kind in ("passed", "failed", "error"))
        print(f"{passed} passed, {failed + errors} failed")
