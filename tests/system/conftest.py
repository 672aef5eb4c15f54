import pytest
from driver import SIMULATOR, Job


@pytest.fixture
def job(tmp_path, tmp_path_factory):
    return Job(tmp_path, tmp_path_factory.mktemp("mpi"))


@pytest.fixture
def executable(job, monkeypatch):
    """For the Python package, which runs it."""
    command = job.command()
    for name, value in {**command["env"], "KERNDECK": command["args"][0]}.items():
        monkeypatch.setenv(name, value)
    monkeypatch.chdir(job.folder)


def belongs_to_this_run(item):
    if item.get_closest_marker("simulated"):
        return bool(SIMULATOR)
    is_for_gpu = hasattr(item, "callspec") and item.callspec.params.get("build") == "emulated"
    return not SIMULATOR or (is_for_gpu and not item.get_closest_marker("not_simulated"))


def pytest_collection_modifyitems(items):
    items[:] = filter(belongs_to_this_run, items)


def pytest_unconfigure(config):
    """Ends the run with one line of totals."""
    reporter = config.pluginmanager.get_plugin("terminalreporter")
    if reporter and not hasattr(config, "workerinput"):
        passed, failed, errors = (len(reporter.stats.get(kind, []))
                                  for kind in ("passed", "failed", "error"))
        print(f"{passed} passed, {failed + errors} failed")
