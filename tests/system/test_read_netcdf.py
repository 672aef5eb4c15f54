"""netCDF's conventions, against the netCDF4 package; and regions, types and series of files."""

import gzip
import warnings

import h5py
import kerndeck
import netCDF4
import numpy as np
import pytest
from driver import EVERYWHERE, on, step, text
from sample_files import masked, write_netcdf

FORMS = ["NETCDF4", "NETCDF3_CLASSIC", "NETCDF3_64BIT_OFFSET", "NETCDF3_64BIT_DATA"]
REALS = np.float32([-9999, -5, 0, 1.5, 300, 9.96921e36])
SHORTS = np.int16([-32767, -2000, -1, 0, 7, 32000])
CASES = {
    "plain": (REALS, {}), "unfilled": (REALS, {"_FillValue": False}),
    "marks": (REALS, {"_FillValue": -5, "missing_value": np.float32([0, 300])}),
    "least": (REALS, {"valid_min": np.float32(-5)}),
    "most": (REALS, {"valid_max": 1.5, "_FillValue": 0}),
    "both": (REALS, {"valid_range": np.float32([0, 300]), "valid_min": np.float32(1)}),
    "packed": (SHORTS, {"scale_factor": 0.25, "add_offset": 9.0, "valid_range": np.int16([-1, 7])}),
    "unpacked_range": (SHORTS, {"scale_factor": 0.25, "valid_range": np.float32([0.5, 2.5])}),
    "unfilled_shorts": (SHORTS, {"_FillValue": False, "add_offset": 1.0}),
    "unsigned": (SHORTS, {"_Unsigned": "true"}),
    "unsigned_marks": (SHORTS, {"_Unsigned": "true", "_FillValue": -1, "valid_max": np.int16(-3000)}),
    "unsigned_range": (np.int8([0, 1, 2, -127, -2, -1]),
                       {"_Unsigned": "true", "valid_min": np.int8(1)}),
    "nan": (np.float32([1, np.nan, 3, 4, 5, -9]),
            {"_FillValue": np.nan, "missing_value": np.float32(-9)}),
    "bytes": (np.int8([0, 1, 2, -127, -2, -1]), {}),
    "whole": (np.int32([1, -2147483647, 3, 4, 5, 6]), {"valid_max": np.int32(5)}),
}


@pytest.mark.parametrize("form", FORMS)
def test_missing_values_are_those_of_the_netcdf4_package(job, form):
    write_netcdf(job.folder / "f.nc", {name: (["x"], *case) for name, case in CASES.items()}, form)
    got = job.read_all({name: {"file": "f.nc", "dataset": name} for name in CASES}, ranks=2)
    assert job.errors.count("does not suit the stored type") == 1
    with netCDF4.Dataset(job.folder / "f.nc") as file, warnings.catch_warnings():
        warnings.simplefilter("ignore")
        for name in CASES:
            found, wanted = masked(got[name]), file[name][:]
            assert found.tolist() == wanted.tolist(), name


def ocean(first_day=0, days=3, scale=0.01, time_units="days since 2000-01-01"):
    counts = (np.arange(days * 35, dtype="i2") + 35 * first_day).reshape(days, 5, 7)
    counts[:, 0, 0] = -999
    return {"time": (["time"], np.arange(first_day, first_day + days, dtype="i4"),
                     {"units": time_units}),
            "y": (["y"], np.int16([1, 2, 4, 8, 9]), {"scale_factor": 0.5, "units": "m", "bounds": "b"}),
            "flag": (["time"], np.int8(range(days)), {}), "height": ([], np.float32(2), {}),
            "T": (["time", "y", "x"], counts,
                  {"_FillValue": -999, "scale_factor": scale, "units": "°C", "levels": np.int16([1, 2]),
                   "step": np.float32(0.1), "coordinates": "height"})}


def described(dataset):
    attributes = {name: (repr(value), np.asarray(value).dtype) for name, value in dataset.attrs.items()
                  if not name.endswith("_LIST")}
    return dataset[()].tolist(), dataset.dtype, attributes


@EVERYWHERE
def test_classic_files_give_what_netcdf4_does(job, build, ranks):
    for form in FORMS:
        write_netcdf(job.folder / form, ocean(), form, "time")
    write_netcdf(job.folder / "lone", {"flag": ocean()["flag"]}, FORMS[1], "time")
    classic = (job.folder / FORMS[1]).read_bytes()
    job.write("streamed", gzip.compress(classic[:4] + b"\xff" * 4 + classic[8:]))
    got = job.read_all({**{form: {"file": form, "dataset": "T"} for form in [*FORMS, "streamed"]},
                        "lone": {"file": "lone"}, "height": {"file": FORMS[3], "dataset": "/height"}},
                       build=build, ranks=ranks)
    new = got["NETCDF4"]
    assert new.dims[1][0][()].tolist() == [0.5, 1, 2, 4,
                                           4.5] and "scale_factor" not in new.dims[1][0].attrs
    assert new.attrs["levels"].dtype == "i2" and masked(new).count() == 102
    for form in [*FORMS[1:], "streamed"]:
        assert described(got[form]) == described(new)
        for own, other in zip(got[form].dims, new.dims):
            assert own.keys() == other.keys() and described(own[0]) == described(other[0])
    assert got["lone"][()].tolist() == [0, 1, 2] and got["height"][()].tolist() == [2]


def test_a_cut_or_damaged_classic_file_is_refused(job):
    write_netcdf(job.folder / "f.nc", ocean(), FORMS[1], "time")
    whole = (job.folder / "f.nc").read_bytes()
    assert "one of time, y, flag, height, T" in job.refusal("f.nc")
    for contents in (whole[:50], whole[:-4], whole[:12] + b"\x7f" + whole[13:],
                     whole[:4] + b"\1" + whole[5:]):
        assert "damaged" in job.refusal(job.write("f.nc", contents).name, dataset="y")


@EVERYWHERE
def test_a_series_of_files_is_joined_and_cut(job, build, ranks):
    for i, (first, days, scale) in enumerate([(0, 3, 0.01), (3, 1, 0.5), (4, 2, 2.0)]):
        write_netcdf(job.folder / f"day_{i}.nc", ocean(first, days, scale), FORMS[i], "time")
    paths = sorted(job.folder.glob("day_*"))
    wanted = np.ma.concatenate([netCDF4.Dataset(path)["T"][:] for path in paths])
    series = {"file": "day_?.nc", "dataset": "T"}
    got = job.read_all({"all": series,
                        "cut": {**series, "region": [[2, 5], [0, 3], [0, 2]], "dtype": "float32"},
                        "late": {**series, "region": [[5, 6], [1, 5], [6, 7]], "fill_value": -1},
                        "listed": {**series, "file": ["day_2.nc", "day_0.nc"]}}, build=build,
                       ranks=ranks)
    assert masked(got["all"]).tolist() == wanted.tolist() and not job.errors
    assert masked(got["cut"]).tolist() == wanted[2:5, :3, :2].astype("f4").tolist()
    assert np.array_equal(got["late"], wanted[5:, 1:, 6:]) and got["late"].attrs["_FillValue"] == -1
    days = {name: one.dims[0][0][()].tolist() for name, one in got.items()}
    assert days == {"all": [0, 1, 2, 3, 4, 5], "cut": [2, 3, 4], "late": [5], "listed": [4, 5, 0, 1, 2]}
    assert got["late"].dims[1][0][()].tolist() == [1, 2, 4,
                                                   4.5] and text(got["cut"].attrs["units"]) == "°C"


def test_joined_files_may_differ_in_epoch_and_fill(job):
    for name, units, fill in (("a.nc", "days since 2000-02-28", 0),
                              ("b.nc", "hours since 2000-03-01 06:00:00", -1)):
        write_netcdf(job.folder / name, {"t": (["t"], np.int32([0, 6, 12]), {"units": units}),
                                         "v": (["t"], np.int16([0, -1, 5]), {"_FillValue": fill})})
    joined = job.read_all({"v": {"file": "?.nc"}})["v"]
    assert masked(joined).tolist() == [None, -1, 5, 0, None, 5]
    assert joined.dims[0][0][()].tolist() == pytest.approx([0, 6, 12, 2.25, 2.5,
                                                            2.75]) and not job.errors


def test_a_fill_of_nan_is_missing_in_formulas_and_in_python(job):
    job.run([{**job.array("a", [1, np.nan, 3], _FillValue=np.nan), "save": True},
             step("m", "compute", formula="mean(a)"),
             step("z", "compress", field="a", absolute_error=0),
             step("back", "retrieve", source="z")])
    with kerndeck.Output(job.output) as out:
        assert out["m"][0] == 2 and out["a"].tolist() == out["back"].tolist() == [1, None, 3]


def test_files_that_do_not_go_together(job):
    write_netcdf(job.folder / "d9.nc", ocean())
    write_netcdf(job.folder / "d10.nc", ocean(time_units="months since 2001-01-01"))
    joined = job.read_all({"a": {"file": "d*.nc", "dataset": "T"}})["a"]
    assert "d10.nc comes before d9.nc" in job.errors and "not in the earlier files' units" in job.errors
    assert joined.dims[0][0].id.get_storage_size() == 0
    np.save(job.folder / "a.npy", np.ones((2, 3)))
    np.save(job.folder / "b.npy", np.ones((2, 4)))
    assert "b.npy: is 2 x 4, and cannot be joined" in job.refusal("?.npy")
    assert "no file has this name, or matches it" in job.refusal("c*.npy")
    assert "only dense ones" in job.refusal([job.matrix("m", np.eye(2))["file"]] * 2)
    assert "region stops at 4 along axis 1" in job.refusal("a.npy", region=[[0, 1], [0, 4]])
    assert "region applies to dense" in job.refusal("m.mtx", region=[[0, 1], [0, 1]])
    job.run([step("a", "read", file="?.npy")], "output=b.npy", "a.file=[a.npy, a.npy, b.npy]", code=2)
    job.run([step("a", "read", file="[a].npy")], "output=a.npy", code=2)
    assert "an input of this job" in job.errors


def test_the_first_axis_stays_in_a_series_and_a_name_may_look_like_a_pattern(job):
    for name in ("t0.npy", "t1.npy", "t[01].npy"):
        np.save(job.folder / name, np.full((1, 1, 2, 3, 4), len(name)))
    got = job.read_all({"series": {"file": "t?.npy"}, "one": {"file": "t[01].npy"}})
    assert (got["series"].shape, got["one"].shape, got["one"][0, 0, 0, 0]) == ((2, 2, 3, 4),
                                                                               (1, 2, 3, 4), 9)


@on(("cpu", 1), ("cpu", 3))
def test_a_region_is_all_that_is_read(job, build, ranks):
    corner = np.arange(12.0).reshape(3, 4)
    with h5py.File(job.folder / "huge.h5", "w") as file:
        file.create_dataset("T", (10**6, 10**6), "f8", chunks=(8, 8))[-3:, 5:9] = corner
    holes = np.lib.format.open_memmap(job.folder / "huge.npy", "w+", "f8", (10**5, 10**4), True)
    holes[-3:, 5:9] = corner
    holes.flush()
    job.write("t.csv",
              "\n".join(",".join(map(str, row)) for row in np.pad(corner, ((9, 0), (5, 1)))) + "\n")
    got = job.read_all({name: {"file": file, "region": [[rows - 3, rows], [5, 9]], "dtype": "int64"}
                        for name, file, rows in (("a", "huge.h5", 10**6), ("b", "huge.npy", 10**5),
                                                 ("c", "t.csv", 12))}, ranks=ranks,
                       top={"memory": "64MiB"})
    assert all(np.array_equal(one, corner) and one.dtype == "i8" for one in got.values())


@pytest.mark.parametrize("values,dtype,message", [
    ([1, 2.5], "int64", "2.5, which is no whole number"), ([np.nan], "int32", "no whole number"),
    ([1e300], "float32", "too large for float32")])
def test_a_type_that_would_change_the_numbers_is_refused(job, values, dtype, message):
    assert message in job.refusal(job.array("a", values)["file"], dtype=dtype)


def test_a_fill_goes_through_a_change_of_type(job):
    source = job.array("a", [1.0, -1e300, 3], _FillValue=-1e300)["file"]
    got = job.read_all({dtype: {"file": source, "dtype": dtype} for dtype in ("float32", "int64")})
    assert all(masked(one).tolist() == [1, None, 3] and one.dtype == name for name, one in got.items())


def test_no_valid_number_is_rounded_into_the_fill(job):
    source = job.array("a", np.int16([-9, -8, 0]), _FillValue=-9, scale_factor=1e-3,
                       add_offset=101325.0)
    assert masked(job.read_all({"a": {"file": source["file"], "dtype": "float32"}})["a"]).count() == 2


def test_a_valid_range_is_not_applied_to_an_output(job):
    field = 280 + np.random.default_rng(3).random((9, 9))
    job.run([job.array("T", field, valid_min=150.0), step("w", "decompose", field="T")])
    job.output.rename(job.folder / "stored.h5")
    job.run([step("w", "read", file="stored.h5"), step("back", "recompose", coefficients="w")])
    with kerndeck.Output(job.output) as out:
        assert np.allclose(out["back"], field)
