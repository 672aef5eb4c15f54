"""Attributes and axes, on their way from an input to the output."""

from xml.etree import ElementTree

import h5py
import numpy as np
import pytest
from driver import on, step, text
from kerndeck.report import write_report

VALUES = np.arange(20, dtype="f4").reshape(4, 5)
ATTRIBUTES = {
    "CLASSIFICATION": np.bytes_("open"), "NAME": np.bytes_("r1"), "NAME_OF_RUN": np.bytes_("r2"),
    "bounds": np.array([0, 9], "i1"), "bounds_checked": True, "_ncells": np.uint16(20),
    "missing_value_count": 0, "valid_from": np.bytes_("May"), "PICK_LIST": np.arange(3, dtype=">i4"),
    "id": np.uint64(2**64 - 2), "rotation": np.eye(2), "valid_max": np.float32(1e9),
    "half": np.float16(0.1), "phase": 1 + 2j, "flags": np.array([True, False]),
    "names": np.array([b"u", b"vw"]), "words": ["a", "", "é"], "none": np.zeros(0, "f4"),
    "unset": h5py.Empty("f8"), "fit": np.array([(1, 2.5)], [("n", "i2"), ("x", "f4")]),
    "latin": np.bytes_(b"\xb0C"), "long": np.arange(20_000.0),
    "levels": np.array([850, 500], "i2"), "block_shape": np.bytes_("round"),
    "before_decompose_levels": 7}


def labelled(job, name=b"depth", **attributes):
    with h5py.File(job.folder / "in.h5", "w", libver="latest") as file:
        field = file.create_dataset("T", data=VALUES)
        scale = file.create_dataset("z", data=np.arange(4.0) ** 2)
        h5py.h5ds.set_scale(scale.id, name)
        field.dims[0].attach_scale(scale)
        field.dims[1].label = "longitude"
        scale.attrs.update(units=np.bytes_("fathoms"), step=np.float32(0.1))
        field.attrs.update(attributes)
    return step("f", "read", file="in.h5", dataset="T", save=True)


def described(node, names):
    def exactly(name):
        stored = node.attrs.get_id(name)
        value = node.attrs[name]
        return stored.dtype, stored.shape, np.asarray(value).tolist() if stored.shape is not None else 0

    return {name: exactly(name) for name in names}


@on(("cpu", 1), ("cpu", 3))
@pytest.mark.parametrize("protection", ["device=cpu", "time_limit=1h"])
def test_attributes_keep_their_names_types_and_shapes(job, build, ranks, protection):
    out = job.run([labelled(job, **ATTRIBUTES), step("w", "decompose", field="f"),
                   step("ww", "decompose", field="w"),
                   step("z", "compress", field="ww", absolute_error=0),
                   step("b", "retrieve", source="z"), step("v", "recompose", coefficients="b"),
                   step("g", "recompose", coefficients="v"),
                   step("y", "refactor", field="f", absolute_error=1),
                   step("part", "retrieve", source="y", region=[[0, 2], [0, 2]])],
                  protection, ranks=ranks)
    assert not job.errors and out["w/result"].attrs["levels"] == 2
    assert out["g/result"][()] == pytest.approx(VALUES, abs=1e-4)
    with h5py.File(job.folder / "in.h5") as given:
        for name in ("f/result", "g/result", "part/result", "y/result/field/template"):
            own = set(out[name].attrs) - {"_FillValue", "kerndeck_decoding"}
            assert own == {*ATTRIBUTES, "DIMENSION_LIST"}
            assert described(out[name], ATTRIBUTES) == described(given["T"], ATTRIBUTES)
            assert described(out[name].dims[0][0], ["step"]) == described(given["z"], ["step"])


def test_what_cannot_come_along_is_named(job):
    read = labelled(job, CLASS=np.bytes_("secret"), units="K")
    with h5py.File(job.folder / "in.h5", "a") as file:
        file["T"].attrs["source"] = file["z"].ref
    found = job.run([read], ranks=2)["f/result"].attrs
    assert set(found) == {"units", "DIMENSION_LIST"} and text(found["units"]) == "K"
    assert job.errors.count("'source'") == job.errors.count("'CLASS'") == 1


@pytest.mark.parametrize("words", [b"fathoms", b"kelvin", b"GCOL"])
@pytest.mark.parametrize("dataset", ["T", None])
def test_damaged_metadata_is_refused(job, monkeypatch, words, dataset):
    monkeypatch.setenv("ASAN_OPTIONS", "fast_unwind_on_malloc=0")  # for HDF5's line in mpi-leaks.txt
    read = {**labelled(job, units=np.bytes_("kelvin")), "dataset": dataset}
    path = job.folder / "in.h5"
    path.write_bytes(path.read_bytes().replace(words, words.swapcase()))
    job.run([read], code=2, ranks=2)
    assert job.errors.count("damaged") == 1


def test_a_scale_that_was_deleted_draws_a_warning(job):
    read = labelled(job)
    with h5py.File(job.folder / "in.h5") as whole, h5py.File(job.folder / "copy.h5", "w") as part:
        whole.copy("T", part)
    assert np.array_equal(job.run([{**read, "file": "copy.h5"}])["f/result"], VALUES)
    assert "axis 0 refers to a dimension scale that is not in the file" in job.errors


@pytest.mark.parametrize("name", [b"H\xf6he", "Höhe".encode(), b"a:b <c>", b"bell\x07"])
def test_any_axis_name_suits_the_xdmf_file_and_the_report(job, monkeypatch, name):
    job.run([labelled(job, name, units=np.bytes_(b"\xb0C"))])
    items = ElementTree.parse(job.folder / "out.xdmf").findall(".//Geometry/DataItem")
    assert items[1].text.split() == ["0", "1", "4", "9"]
    write_report([job.output], job.folder / "page.html")
    assert "Field: f" in (job.folder / "page.html").read_text()


@pytest.mark.parametrize("values,attributes,shown", [
    (VALUES, {}, np.nan), (VALUES.astype("f8"), {"_FillValue": 3.0}, 3),
    (VALUES.astype("i8"), {"_FillValue": 3}, 3), (VALUES.astype("i8"), {}, 2 - 2**63)])
def test_a_hierarchy_shows_other_readers_only_missing_values(job, values, attributes, shown):
    out = job.run([job.array("f", values, **attributes),
                   step("z", "compress", field="f", absolute_error=0)])
    template = out["z/result/field/template"]
    assert np.array_equal(template, np.full((4, 5), shown), True) and not template.id.get_storage_size()
    job.output.rename(job.folder / "z.h5")
    back = job.run([step("z", "read", file="z.h5"), step("b", "retrieve", source="z")])["b/result"]
    assert np.array_equal(back, values) and dict(back.attrs) == attributes
    job.run([step("t", "read", file="z.h5", dataset="z/result/field/template")], code=2)
    assert "only describes" in job.errors
