import h5py
import pytest
from driver import ROOT, text


@pytest.mark.parametrize("deck", sorted((ROOT / "inputs").glob("*.yaml")), ids=lambda path: path.stem)
def test_example_runs(job, deck):
    (job.folder / "inputs").symlink_to(ROOT / "inputs")
    job.call("run", f"inputs/{deck.name}", ranks=2)
    with h5py.File(job.folder / "outputs" / f"{deck.stem}.h5") as out:
        assert text(out.attrs["status"]) == "complete"
