"""The HDF5 filter, under other people's programs."""

import os
import subprocess
from concurrent.futures import ThreadPoolExecutor

import h5py
import kerndeck
import netCDF4
import numpy as np
import pytest
import xarray
from driver import ROOT, SANITIZED, on, step
from fields import FILL, awkward_field, errors_of, sizes_of, waves
from kerndeck.plugin import FILTER_ID, words_of

pytestmark = pytest.mark.skipif(SANITIZED, reason="other programs load the plain build's plug-in")
PLUGINS = ROOT / "build/cpu/plugins"


@pytest.fixture
def file(job):
    """It has no cache, so that every write encodes its chunks again."""
    with h5py.File(job.folder / "data.h5", "w", rdcc_nbytes=0) as made:
        yield made


def tool(job, *words, plugins=PLUGINS):
    return subprocess.run(words, cwd=job.folder, env={**os.environ, "HDF5_PLUGIN_PATH": str(plugins)},
                          capture_output=True, text=True, timeout=60, check=True).stdout


def is_encoded(dataset):
    return all(dataset.id.get_chunk_info(i).filter_mask == 0
               for i in range(dataset.id.get_num_chunks()))


def test_the_plugin_links_no_hdf5_or_mpi_and_exports_two_functions(job):
    needed = tool(job, "ldd", PLUGINS / "libh5kerndeck.so")
    assert "libz" in needed and not any(name in needed for name in ("hdf5", "mpi", "omp", "blas"))
    symbols = tool(job, "nm", "-D", "--defined-only", "-j", PLUGINS / "libh5kerndeck.so")
    assert symbols.split() == ["H5PLget_plugin_info", "H5PLget_plugin_type"]


@pytest.mark.parametrize("seed", range(4))
def test_the_bound_holds_for_awkward_fields_through_passes_in_other_chunks(file, seed):
    random = np.random.default_rng(seed)
    for i in range(60):
        field = awkward_field(random)
        is_pointwise, keeps_zeros = random.random() < 0.3, random.random() < 0.6
        bound = float(random.choice([0, 0.5, 1e-3, 1e-7, 1e-15] if is_pointwise
                                    else [0, 1e-320, 1e-5, 0.3, 20, 1e308]))
        keywords = kerndeck.Filter(**{"pointwise_error" if is_pointwise else "absolute_error": bound},
                                   keep_zeros=keeps_zeros)

        def stored(name, values):
            chunks = tuple(int(random.integers(n // 3, n)) + 1 for n in field.shape)
            made = file.create_dataset(f"{name}{i}", data=values, chunks=chunks, fillvalue=FILL,
                                       **keywords)
            assert is_encoded(made)
            return made[()]

        back = field
        for name in "abc":
            back = stored(name, back)
            scale = sizes_of(field) if is_pointwise else 1
            assert (errors_of(back, field)[0] <= bound * scale).all(), i
            assert not (keeps_zeros or is_pointwise) or np.array_equal(back == 0, field == 0), i


@pytest.mark.parametrize("keys", [
    {"absolute_error": 0.01}, {"absolute_error": 0.01, "keep_zeros": False}, {"pointwise_error": 0.01}])
def test_the_order_of_writes_does_not_matter(file, keys):
    field, random = waves((24, 30, 40), noise=0.02), np.random.default_rng(1)
    whole = file.create_dataset("whole", data=field, chunks=field.shape, **kerndeck.Filter(**keys))
    grown = file.create_dataset("grown", (0, 30, 40), "f4", maxshape=(None, 30, 40),
                                chunks=(16, 16, 32), **kerndeck.Filter(**keys))
    for time, values in enumerate(field):
        grown.resize(time + 1, axis=0)
        grown[time] = values
    assert np.array_equal(grown, whole)
    for column in random.permutation(40):
        grown[:, :, column] = field[:, :, column]
    assert np.array_equal(grown, whole) and 1e-3 < np.abs(whole[()] - field).max() <= 0.021
    assert whole.id.get_storage_size() < field.nbytes / 4


@pytest.mark.parametrize("dtype", ["i1", "u1", "<i2", ">u2", ">i4", "u4", "i8", "u8", ">f4", ">f8"])
def test_every_type_is_taken_up_to_its_limits(file, dtype):
    limits = (np.finfo if "f" in dtype else np.iinfo)(np.dtype(dtype).newbyteorder("="))
    field = (60 + 30 * waves((50, 60))).astype(dtype)
    field[0, :4] = np.array([limits.min, limits.max, limits.max - 1, limits.min + 1], dtype)
    dataset = file.create_dataset("x", data=field, chunks=(32, 32), **kerndeck.Filter(absolute_error=2))
    assert 0 < np.abs(dataset[()].astype(object) - field.astype(object)).max() <= 2
    assert is_encoded(dataset) and dataset.id.get_storage_size() < field.size / 2


def test_axes_beyond_four_are_folded_and_tiny_chunks_may_grow(file):
    field = waves((3, 1, 4, 5, 6, 7))
    for name, chunks in {"six": field.shape, "tiny": (1, 1, 1, 1, 1, 2)}.items():
        dataset = file.create_dataset(name, data=field, chunks=chunks,
                                      **kerndeck.Filter(absolute_error=1e-3))
        assert np.abs(dataset[()] - field).max() <= 1e-3 and is_encoded(dataset)


@pytest.mark.parametrize("fill", [None, netCDF4.default_fillvals["f4"], np.nan])
def test_the_padding_of_edge_chunks_is_nearly_free(file, fill):
    field = 300 + waves((20, 25, 30), noise=0.01)
    tight, padded = (file.create_dataset(str(chunks), data=field, chunks=chunks, maxshape=(None,) * 3,
                                         fillvalue=fill, **kerndeck.Filter(absolute_error=1e-3))
                     for chunks in (field.shape, (32, 32, 32)))
    assert np.array_equal(tight, padded)
    assert padded.id.get_storage_size() <= tight.id.get_storage_size() + 16


def test_no_value_crosses_the_valid_range_or_lands_on_a_mark(file):
    field = np.linspace(-2, 103, 5000, dtype="f4")
    field[::7], field[3::50] = 50.1, netCDF4.default_fillvals["f4"]
    keywords = kerndeck.Filter(absolute_error=0.9, valid_range=(0.5, 100.2), missing_value=50.1)
    back = file.create_dataset("x", data=field, chunks=(5000,), **keywords)[()]

    def masked(values):
        return (values < 0.5) | (values > 100.2) | (values == np.float32(50.1))

    assert np.array_equal(masked(back), masked(field)) and 0.5 < np.abs(back - field).max() <= 0.9
    assert np.array_equal(back[masked(field)], field[masked(field)])


@pytest.mark.parametrize("keywords,words", [
    ({"shuffle": True}, "must be a dataset's first filter"), ({"dtype": "f2"}, "it takes float32"),
    ({"dtype": "c8"}, "it takes float32"), ({"dtype": "S4"}, "it takes float32"),
    ({"compression_opts": (0,)}, "give a mode"), ({"compression_opts": (7, 0, 0)}, "give a mode"),
    ({"compression_opts": (0, *words_of(-1.0))}, "the bound must be at least 0"),
    ({"compression_opts": (1, *words_of(1.0))}, "below 1"),
])
def test_bad_parameters_are_refused_when_the_dataset_is_made(file, keywords, words):
    with pytest.raises(Exception, match=words):
        file.create_dataset("x", (9, 9),
                            **{"dtype": "f4", **kerndeck.Filter(absolute_error=1), **keywords})


@pytest.mark.parametrize("keys", [
    {}, {"absolute_error": 1, "pointwise_error": 0.1}, {"absolute_error": -1},
    {"absolute_error": np.nan}, {"pointwise_error": 1}])
def test_python_refuses_a_senseless_bound(keys):
    with pytest.raises(ValueError, match="error"):
        kerndeck.Filter(**keys)


@pytest.mark.parametrize("change,words", [
    (lambda chunk, _: b"ZIP" + chunk[3:], "a chunk is not kerndeck's"),
    (lambda chunk, _: chunk[:3] + b"\x09" + chunk[4:], "format version 9"),
    (lambda chunk, _: chunk[:-9] + bytes([chunk[-9] ^ 4]) + chunk[-8:], "checksum"),
    (lambda chunk, _: chunk[:len(chunk) // 2], "kerndeck's filter"),
    (lambda _, other: other, "does not fit its dataset"),
])
def test_a_damaged_chunk_is_an_error(job, file, change, words):
    x, y = (file.create_dataset(name, data=waves(shape), chunks=shape,
                                **kerndeck.Filter(absolute_error=1e-4))
            for name, shape in (("x", (30, 30)), ("y", (40, 30))))
    x.id.write_direct_chunk((0, 0), change(*(one.id.read_direct_chunk((0, 0))[1] for one in (x, y))))
    with pytest.raises(OSError, match=words):
        x[()]
    file.close()
    assert words in job.refusal("data.h5", dataset="x")


def test_a_copied_property_list_takes_another_shape_and_type(file):
    first = file.create_dataset("a", (8, 8), "f4", chunks=(8, 8),
                                **kerndeck.Filter(absolute_error=0.01))
    creation, field = first.id.get_create_plist(), waves((20, 30, 9), "f8")
    creation.set_chunk((7, 30, 4))
    copy = h5py.Dataset(h5py.h5d.create(file.id, b"b", h5py.h5t.IEEE_F64BE,
                                        h5py.h5s.create_simple(field.shape), creation))
    copy[...] = field
    assert 0.005 < np.abs(copy[()] - field).max() <= 0.01 and is_encoded(copy)


def test_threads_share_no_workspace(job):
    def round_trip(seed):
        field = waves((30, 40, 50), noise=0.1, seed=seed)
        with h5py.File(job.folder / f"{seed}.h5", "w", rdcc_nbytes=0) as made:
            dataset = made.create_dataset("x", data=field, **kerndeck.Filter(absolute_error=0.01))
            return np.abs(dataset[()] - field).max()

    with ThreadPoolExecutor(4) as threads:
        assert max(threads.map(round_trip, range(8))) <= 0.01


def test_the_command_line_tools_write_repack_and_dump(job):
    field = waves((20, 30, 40))
    field[3, 4:9] = np.nan
    xarray.Dataset({"T": (("t", "y", "x"), field)},
                   {"x": np.arange(40) / 3}).to_netcdf(job.folder / "a.nc")
    tool(job, "nccopy", "-F", f"T,{FILTER_ID},0,1e-3d", "-c", "t/8,y/30,x/40", "a.nc", "b.nc")
    tool(job, "nccopy", "-c", "t/20,y/7,x/16", "b.nc", "c.nc")
    tool(job, "h5repack", "-l", "T:CHUNK=5x15x40", "c.nc", "d.nc")
    words = ",".join(map(str, words_of(1e-3)))
    tool(job, "h5repack", "-f", f"T:UD={FILTER_ID},0,3,0,{words}", "a.nc", "e.nc")
    with xarray.open_dataset(job.folder / "b.nc") as first:
        back = first["T"].values
    assert np.array_equal(np.isnan(back), np.isnan(field))
    assert 5e-4 < np.nanmax(np.abs(back - field)) <= 1e-3
    for name in "cde":
        with h5py.File(job.folder / f"{name}.nc") as copy:
            assert np.array_equal(copy["T"], back, equal_nan=True)
            assert copy["T"].id.get_storage_size() < field.nbytes / 5
    tool(job, "h5dump", "-d", "T", "-b", "LE", "-o", "T.bin", "d.nc")
    assert (job.folder / "T.bin").read_bytes() == back.tobytes()
    with pytest.raises(subprocess.CalledProcessError):
        tool(job, "h5dump", "-d", "T", "d.nc", plugins=job.folder)


@on(("cpu", 1), ("cpu", 3), ("emulated", 2))
def test_read_needs_no_plugin(job, file, build, ranks):
    keywords = kerndeck.Filter(pointwise_error=1e-3)
    back = file.create_dataset("x", data=waves((30, 40)), chunks=(7, 16), **keywords)[()]
    file.close()
    out = job.run([step("x", "read", file="data.h5", save=True)], build=build, ranks=ranks)
    assert np.array_equal(out["x/result"], back)
