"""What earlier releases stored."""

import re
import shutil
import zlib

import h5py
import kerndeck
import numpy as np
import pytest
from driver import ROOT, csr, on, step, text
from kerndeck.report import write_report

OLD = ROOT / "tests/data/0.1.0"


def read(name, value=None):
    return step(name, "read", file=str(OLD / "output.h5"), dataset=f"{value or name}/result", save=True)


@on(("cpu", 1), ("cpu", 3), ("emulated", 2))
def test_every_value_of_an_output_is_read(job, build, ranks):
    out = job.run([*map(read, ["T", "A", "s", "w", "packed", "layers"]),
                   step("u", "recompose", coefficients="w"),
                   step("back_packed", "retrieve", source="packed"),
                   step("back_layers", "retrieve", source="layers")], build=build, ranks=ranks)
    with h5py.File(OLD / "output.h5") as old:
        assert all((csr(out[f"{name}/result"]) != csr(old[f"{name}/result"])).nnz == 0 for name in "As")
        assert out["u/result"][()] == pytest.approx(old["u/result"][()], abs=1e-13)
        for name in ("T/result", "back_packed/result", "back_layers/result"):
            assert np.array_equal(out[name], old[name]) and out[name].attrs["_FillValue"] == -999
            assert text(out[name].attrs["units"]) == "K"
            assert np.array_equal(out[name].dims[0][0], old["T/result"].dims[0][0])


def test_an_output_is_shown_and_reported(job, executable):
    job.call("show", OLD / "output.h5")
    assert "/packed/result: hierarchy float32 12 x 15" in job.log
    with kerndeck.Output(OLD / "output.h5") as old:
        assert list(old.coordinates("layers")) == ["H\ufffdhe", "x"]
        assert np.abs(old["layers"] - old["T"]).max() <= 0.01
    write_report([OLD / "output.h5"], job.folder / "page.html")
    assert "Field: T" in (job.folder / "page.html").read_text()


def test_an_rms_error_that_underflowed_is_not_believed(job):
    out = job.run([read("spike"), read("outlier"), step("back", "retrieve", source="outlier")])
    error = np.delete(out["back/result"][()] - out["spike/result"][()], 7)
    assert 0 < np.abs(error).max() / 200**0.5 <= out["back"].attrs["error_bound"]


def stopped_job(job, folder):
    shutil.copy(OLD / "stopped.yaml", job.folder)
    job.call("run", "stopped.yaml", "output=whole.h5", "checkpoint_every=null")
    shutil.copytree(OLD / "heat_0.work", job.folder / folder)


def check_resumed(job, output):
    with h5py.File(job.folder / output) as out, h5py.File(job.folder / "whole.h5") as whole:
        assert out["u"].attrs["resumed_from"] > 20
        assert out["u/result"][()] == pytest.approx(whole["u/result"][()], abs=1e-6)
        assert np.abs(out["back/result"][()] - whole["back/result"][()]).max() < 1e-12


@on(("cpu", 1), ("cpu", 3), ("emulated", 2))
@pytest.mark.parametrize("output", ["heat_0.h5", "heat_0.1"])
def test_a_stopped_job_goes_on(job, build, ranks, output):
    stopped_job(job, "heat_0.work")
    job.call("run", "stopped.yaml", f"output={output}", "checkpoint_every=null", "--resume",
             build=build, ranks=ranks)
    assert job.log.count("finished in an earlier run") == 3 and "warning" not in job.errors
    check_resumed(job, output)
    assert job.files() == [output, "stopped.yaml", "whole.h5"]


def sign_without(folder, line_starts):
    """Makes the checkpoint that of a release which lacked some keys."""
    checksum = 0
    for name, group in [("steps-0", "f"), ("steps-1", "z"), ("steps-2", "b"), ("steps-3", "A"),
                        ("state", "/")]:
        with h5py.File(folder / f"{name}.h5", "r+") as file:
            keys, limits = re.split(r"checksum of the earlier steps: \w+\n",
                                    text(file[group].attrs["signature"]))
            kept = "".join(line for line in keys.splitlines(True) if not line.startswith(line_starts))
            kept += f"checksum of the earlier steps: {checksum:08x}\n"
            checksum = zlib.crc32(kept.encode())
            file[group].attrs["signature"] = np.bytes_(kept + limits)


def test_keys_that_a_checkpoint_lacks_count_as_their_defaults(job):
    stopped_job(job, "heat_0.work")
    sign_without(job.folder / "heat_0.work", ("seed:", "beta:", "stencil:", "degree:"))
    words = ["run", "stopped.yaml", "output=heat_0.h5", "--resume"]
    job.call(*words, "A.stencil=box", code=2)
    assert "it lacks 'stencil: box'" in job.errors
    # The second run finds signatures of both releases.
    job.call(*words, "u.max_iterations=60", "u.degree=4", code=1, ranks=2)
    job.call(*words, "checkpoint_every=null")
    assert job.log.count("finished in an earlier run") == 3
    check_resumed(job, "heat_0.h5")


def test_a_stopped_job_whose_output_is_a_link_goes_on_after_another_stop(job):
    stopped_job(job, "link.work")
    (job.folder / "link.h5").symlink_to("scratch/real.h5")
    words = ["run", "stopped.yaml", "output=link.h5", "--resume"]
    job.call(*words, "time_limit=1e-9", code=1)
    job.call(*words, "checkpoint_every=null")
    check_resumed(job, "scratch/real.h5")
    assert job.files() == ["link.h5", "scratch", "stopped.yaml", "whole.h5"]


def test_the_checkpoint_of_another_job_under_the_former_name_is_left_alone(job):
    stopped_job(job, "heat_0.work")
    job.call("run", "stopped.yaml", "output=heat_0.2", "A.contrast=2", "checkpoint_every=null",
             "--resume")
    job.call("run", "stopped.yaml", "output=heat_0.3", "checkpoint_every=null")
    assert all((job.folder / "heat_0.work" / path.name).read_bytes() == path.read_bytes()
               for path in (OLD / "heat_0.work").iterdir())


@on(("cpu", 1), ("emulated", 2))
def test_filtered_datasets_archives_and_second_hierarchies_decode_to_the_same_bits(job, build, ranks):
    folder = ROOT / "tests/data/0.2.0"
    job.call("restore", folder / "filtered.h5", "filtered.h5", build=build, ranks=ranks)
    with h5py.File(job.folder / "filtered.h5") as new:
        assert len(new["stored"]) == 10
        assert all(one[()].tobytes() == new["decoded"][name][()].tobytes()
                   for name, one in new["stored"].items())
    job.call("restore", folder / "archive.nc", "plain.nc", build=build, ranks=ranks)
    with h5py.File(job.folder / "plain.nc") as new, h5py.File(folder / "restored.nc") as old:
        assert all(new[name][()].tobytes() == old[name][()].tobytes() for name in ("T", "rain", "wind"))
    with h5py.File(folder / "hierarchies.h5") as old:
        for name in ("zeros", "pointwise"):
            out = job.run([step("z", "read", file=old.filename, dataset=f"{name}/result"),
                           step("back", "retrieve", source="z")], build=build, ranks=ranks)
            assert out["back/result"][()].tobytes() == old[f"back_{name}/result"][()].tobytes()
