"""compress, refactor and retrieve."""

import shutil

import h5py
import numpy as np
import pytest
from driver import EVERYWHERE, ROOT, SANITIZED, on, step, text
from fields import FILL, awkward_field, errors_of, sizes_of, waves

BOTH = pytest.mark.parametrize("op", ["compress", "refactor"])


def size_of(errors, norm):
    return np.sqrt(np.mean(errors**2)) if norm == "rms" and errors.size else errors.max(initial=0)


@EVERYWHERE
def test_the_bound_holds_for_awkward_fields(job, build, ranks):
    random, steps, cases = np.random.default_rng([ranks, len(build)]), [], []
    for i in range(60 if build == "cpu" else 10):
        field = awkward_field(random)
        keys = {"relative_error": float(random.choice([0, 2, 1e-1, 1e-3, 1e-6, 1e-11, 1e-17]))}
        if random.random() < 0.3:
            keys = {"absolute_error": float(random.choice([1e-320, 1e-5, 0.3, 20, 1e308]))}
        op, norm = [("compress", "max"), ("compress", "rms"), ("refactor", "max")][i % 3]
        steps += [job.array(f"f{i}", field, _FillValue=field.dtype.type(FILL)),
                  step(f"z{i}", op, field=f"f{i}", **keys, **({"norm": norm} if norm == "rms" else {})),
                  step(f"b{i}", "retrieve", source=f"z{i}")]
        cases.append((field, keys, norm))
    out = job.run(steps, build=build, ranks=ranks)
    for i, (field, keys, norm) in enumerate(cases):
        errors, spread = errors_of(out[f"b{i}/result"][()], field)
        bound, rounding = out[f"b{i}"].attrs["error_bound"], 1 + 1e-15
        assert size_of(errors, norm) <= bound * rounding, i
        assert bound <= keys.get("absolute_error", keys.get("relative_error", 0) * spread) * rounding, i
        assert out[f"z{i}"].attrs["bytes"] <= 1.125 * field.nbytes + 200, i


def test_smooth_fields_shrink_and_fill_costs_little(job):
    plain = waves((40, 90, 100))
    holed = np.where(waves((40, 90, 100))[::-1, :, ::-1] > 0.3, FILL, plain).astype("f4")
    steps = [job.array("plain", plain), job.array("holed", holed, _FillValue=np.float32(FILL))]
    steps += [step(f"{op}_{name}", op, field=name, relative_error=1e-4)
              for op in ("compress", "refactor") for name in ("plain", "holed")]
    ratios = {name: group.attrs.get("ratio") for name, group in job.run(steps).items()}
    assert ratios["compress_plain"] > 40 and ratios["compress_holed"] > 8
    assert ratios["refactor_holed"] > ratios["refactor_plain"] > 3.5


def test_values_on_a_lattice_cost_only_their_quanta(job):
    steps = [job.array("f", (300 + np.round(waves((200, 200), "f8", 0.05), 2)).astype("f4"))]
    steps += [step(f"z{i}", "compress", field="f", absolute_error=error)
              for i, error in enumerate((5e-3, 4e-4))]
    out = job.run(steps)
    assert out["z1"].attrs["bytes"] < 1.03 * out["z0"].attrs["bytes"]


def test_an_rms_bound_is_used_and_holds_for_a_region(job):
    field = waves((60, 70), noise=0.02)
    out = job.run([job.array("f", field),
                   step("z", "compress", field="f", absolute_error=0.03, norm="rms"),
                   step("all", "retrieve", source="z"),
                   step("part", "retrieve", source="z", region=[[0, 2], [5, 7]])])
    assert 0.027 < size_of(errors_of(out["all/result"][()], field)[0], "rms") <= 0.03
    part = size_of(errors_of(out["part/result"][()], field[:2, 5:7])[0], "rms")
    assert part <= out["part"].attrs["error_bound"] > 0.03


@on(("cpu", 2), ("emulated", 1))
def test_a_looser_error_reads_less_and_a_finer_one_fails(job, build, ranks):
    field, errors = waves((50, 120), noise=0.01), [1e-1, 1e-2, 1e-3, 1e-4]
    job.run([job.array("f", field), step("z", "refactor", field="f", absolute_error=1e-5)])
    job.output.rename(job.folder / "stored.h5")
    source = step("z", "read", file="stored.h5")
    steps = [step(f"{norm}{i}", "retrieve", source="z", absolute_error=error, norm=norm)
             for norm in ("max", "rms") for i, error in enumerate(errors)]
    out = job.run([source, *steps], build=build, ranks=ranks)
    for one in steps:
        found = size_of(errors_of(out[f"{one['name']}/result"][()], field)[0], one["norm"])
        assert one["absolute_error"] / 5 < found <= one["absolute_error"]
    read = np.reshape([out[one["name"]].attrs["bytes_read"] for one in steps], (2, -1))
    assert (np.diff(read) > 0).all() and (read[1] < read[0]).all()
    job.run([source, step("b", "retrieve", source="z", absolute_error=1e-7)], code=1, ranks=ranks)
    assert "finer than what is stored" in job.errors


@pytest.mark.not_simulated("it codes 8 million values twice")
@on(("cpu", 1), ("emulated", 1))
def test_blocks_side_by_side_give_the_bits_and_the_failure_of_one_thread(job, build, ranks):
    found = []
    for threads in (1, 2):
        how = {"build": build, "ranks": ranks, "threads": threads}
        stored = job.run([step("f", "random", shape=[128, 256, 256]),
                          step("z", "compress", field="f", absolute_error=0.4)], **how)
        job.output.rename(job.folder / "stored.h5")
        out = job.run([step("z", "read", file="stored.h5", dataset="z/result"),
                       step("b", "retrieve", source="z", coarsen=3),
                       step("too_fine", "retrieve", source="z", absolute_error=1e-9)], code=1, **how)
        assert "block 0:" in job.errors
        found.append([stored["z/result/payload"][()].tobytes(), stored["z/result/index"][()].tobytes(),
                      out["b/result"][()].tobytes(), out["b"].attrs["bytes_read"]])
    assert found[0] == found[1]


@pytest.mark.skipif(SANITIZED, reason="it is large, and the sanitizer pads allocations")
def test_threads_take_fewer_blocks_at_once_when_memory_is_short(job):
    steps = [step("f", "random", shape=[512, 128, 256]),
             step("z", "compress", field="f", absolute_error=0.9)]
    out = job.run(steps, "memory=200MiB", threads=4)
    assert out["z"].attrs["ratio"] > 1


@BOTH
@pytest.mark.parametrize("low", [0, -5e-324, 5e-324, np.finfo("f8").tiny])
def test_the_least_ranges_are_kept_at_an_error_of_zero(job, op, low):
    fields = [np.array([low, high] * 3) for high in (low, np.nextafter(low, 1), 5e-324)]
    for field in fields:
        out = job.run([job.array("f", field), step("z", op, field="f", absolute_error=0),
                       step("b", "retrieve", source="z")])
        assert list(out["b/result"]) == list(field)


@BOTH
def test_regions_and_coarse_grids_across_blocks(job, op):
    x = np.arange(2400.0)
    field = np.add.outer(x[:1100], 2 * x).astype("f4") + waves((1100, 2400))
    field[1024, 2040:2060] = FILL
    choices = [(0, [[1000, 1100], [2030, 2400]]), (3, [[0, 1100], [0, 2400]]), (0, [[3, 9], [0, 7]]),
               (2, [[1021, 1099], [2047, 2400]]), (12, [[0, 1100], [1, 2400]])]

    def retrievals(source):
        return [step(f"b{i}", "retrieve", source=source, coarsen=k, region=region)
                for i, (k, region) in enumerate(choices)]

    source = job.array("f", field, _FillValue=np.float32(FILL))
    first = job.run([source, step("z", op, field="f", absolute_error=0.2), *retrievals("z")], ranks=3)
    job.output.rename(job.folder / "stored.h5")
    again = job.run([step("z", "read", file="stored.h5", dataset="z/result"), *retrievals("z")],
                    ranks=2)
    for i, (k, region) in enumerate(choices):
        nodes = [[j for j in range(*ends) if j % 2**k == 0 or j == n - 1]
                 for ends, n in zip(region, field.shape)]
        errors, _ = errors_of(first[f"b{i}/result"][()], field[np.ix_(*nodes)])
        assert errors.max() <= (3 if k and op == "refactor" else 0.2)
        assert ("error_bound" in first[f"b{i}"].attrs) == (k == 0)
        assert np.array_equal(again[f"b{i}/result"], first[f"b{i}/result"])
    stored = first["z"].attrs["bytes"]
    assert again["b0"].attrs["bytes_read"] < stored or again["b2"].attrs["bytes_read"] < stored
    assert op == "compress" or again["b4"].attrs["bytes_read"] < stored / 10


@BOTH
def test_a_stream_does_not_depend_on_ranks_or_threads(job, op):
    steps = [job.array("f", waves((150, 128, 128), noise=0.01)),
             step("z", op, field="f", relative_error=1e-2)]
    one, other = (job.run(steps, ranks=n, threads=3 - n)["z/result"] for n in (1, 2))
    assert len(one["index"]) == 4, "each rank must have a block"
    assert all(np.array_equal(one[name], other[name]) for name in ("index", "payload"))


@on(("cpu", 1), ("emulated", 2))
@BOTH
def test_labels_survive_a_hierarchy_and_a_copy_of_it(job, op, build, ranks):
    job.run([step("f", "read", file=str(ROOT / "inputs/data/basin.nc")),
             step("z", op, field="f", relative_error=1e-3)], build=build, ranks=ranks)
    job.output.rename(job.folder / "stored.h5")
    job.run([step("z", "read", file="stored.h5", save=True)], ranks=3)
    job.output.rename(job.folder / "copy.h5")
    part = step("b", "retrieve", source="z", coarsen=1, region=[[3, 10], [67, 72]])
    back = job.run([step("z", "read", file="copy.h5"), part])["b/result"]
    assert (text(back.attrs["units"]), back.attrs["_FillValue"]) == ("K", -999)
    assert [axis[0].name for axis in back.dims] == ["/b/lat", "/b/lon"]
    assert list(back.dims[0][0]) == [-38, -34, -30] and list(back.dims[1][0]) == [136, 140, 142]
    assert text(back.dims[1][0].attrs["units"]) == "degrees_east"


def test_an_undeclared_fill_is_warned_of(job):
    field = waves((40, 40))
    steps = [job.array("f", field), step("z", "compress", field="f", relative_error=1e-3)]
    job.run(steps)
    assert not job.errors
    field[3, :9] = -999
    job.array("f", field)
    job.run(steps, ranks=2)
    assert job.errors.count("-999 in 9 places") == 1


@on(("cpu", 1), ("cpu", 2), ("emulated", 1))
def test_format_1_opens_for_ever(job, build, ranks):
    path = ROOT / "tests/data/0.1.0/hierarchies.h5"
    with h5py.File(path) as old:
        names = [name[len("back_"):] for name in old if name.startswith("back_")]
        steps = [one for name in names for one in (
            step(name, "read", file=str(path), dataset=f"{name}/result"),
            step(f"back_{name}", "retrieve", source=name))]
        out = job.run(steps, build=build, ranks=ranks)
        assert len(names) >= 8
        for name in names:
            assert out[f"back_{name}/result"][()].tobytes() == old[f"back_{name}/result"][()].tobytes()


@pytest.mark.parametrize("member,change,words", [
    ("payload", lambda values: values ^ (np.arange(len(values)) == len(values) // 2), "checksum"),
    ("index", lambda values: values + 10**9, "outside the payload"),
    ("field/lat", lambda values: values + 1, "coordinates"),
    ("format_version", lambda version: version + 2, "format version 3"),
    ("block_shape", lambda sides: sides // 4, "does not fit"),
])
@BOTH
def test_damage_is_reported(job, op, member, change, words):
    shutil.copy(ROOT / "tests/data/0.1.0/hierarchies.h5", job.folder / "stored.h5")
    with h5py.File(job.folder / "stored.h5", "a") as file:
        group = file[f"{op}_masked/result"]
        if member in group:
            group[member][...] = change(group[member][()])
        else:
            group.attrs[member] = change(group.attrs[member])
    job.run([step("z", "read", file="stored.h5", dataset=f"{op}_masked/result"),
             step("b", "retrieve", source="z")], code=2, ranks=2)
    assert job.errors.count(words) == 1


@pytest.mark.parametrize("override,words", [
    ("z.absolute_error=1", "not both"), ("z.relative_error=null", "is missing"),
    ("b.region=[[0, 9]]", "one [start, stop] pair for each axis"),
    ("b.source=f", "must be a hierarchy"),
    ("b.region=[[0, 9], [2, 11]]", "stops at 11"), ("b.region=[[0, 9], [4, 4]]", "start < stop"),
    ("b.region=[[1, 2], [0, 4]]", "empty"),
])
def test_refusals(job, override, words):
    job.write_deck([step("f", "random", shape=[9, 10]),
                    step("z", "compress", field="f", relative_error=1),
                    step("b", "retrieve", source="z", coarsen=1)])
    job.call("check", "deck.yaml", override, code=2)
    assert words in job.errors


def test_a_very_smooth_field_is_progressive_too(job):
    steps = [job.array("f", np.sin(np.arange(300000) / 4e4)),
             step("z", "refactor", field="f", absolute_error=1e-4),
             step("rough", "retrieve", source="z", absolute_error=0.1),
             step("fine", "retrieve", source="z")]
    out = job.run(steps)
    assert out["rough"].attrs["bytes_read"] < out["fine"].attrs["bytes_read"]
    assert out["fine"].attrs["error_bound"] > 1e-5


@BOTH
@on(("cpu", 1), ("emulated", 1))
def test_an_rms_bound_does_not_underflow_beside_a_huge_outlier(job, op, build, ranks):
    values = np.sin(np.arange(900.0) / 9).reshape(30, 30)
    values[3, 4] = -1.7e308
    out = job.run([job.array("f", values), step("z", op, field="f", relative_error=1e-3),
                   step("b", "retrieve", source="z", norm="rms")], build=build, ranks=ranks)
    error = np.abs(out["b/result"][()] - values)
    rms = error.max() * np.sqrt(np.mean((error / error.max())**2))
    assert rms <= out["b"].attrs["error_bound"] <= 1.001 * rms


@EVERYWHERE
def test_zeros_are_kept_and_pointwise_bounds_hold(job, build, ranks):
    random, steps, cases = np.random.default_rng([7, ranks, len(build)]), [], []
    for i in range(40 if build == "cpu" else 8):
        field, bound = awkward_field(random), float(random.choice([0, 0.4, 1e-2, 1e-5, 1e-13]))
        keys = {"pointwise_error": bound} if i % 2 else {"relative_error": bound, "keep_zeros": True}
        steps += [job.array(f"f{i}", field, _FillValue=field.dtype.type(FILL)),
                  step(f"z{i}", "compress", field=f"f{i}", **keys),
                  step(f"b{i}", "retrieve", source=f"z{i}")]
        cases.append((field, bound))
    out = job.run(steps, build=build, ranks=ranks)
    for i, (field, bound) in enumerate(cases):
        back = out[f"b{i}/result"][()]
        errors, spread = errors_of(back, field)
        assert (errors <= bound * (sizes_of(field) if i % 2 else spread) * (1 + 1e-15)).all(), i
        assert np.array_equal(back == 0, field == 0), i


def test_the_ratio_is_against_the_type_in_the_file_and_the_template_shows_nothing(job):
    field = (1000 * waves((80, 90))).astype("i2")
    out = job.run([job.array("f", field, scale_factor=0.5),
                   step("z", "compress", field="f", absolute_error=3)])
    assert out["z"].attrs["ratio"] == pytest.approx(field.nbytes / out["z"].attrs["bytes"])
    template = out["z/result/field/template"]
    assert np.isnan(template[()]).all() and "retrieve" in text(template.attrs["kerndeck_decoding"])


@pytest.mark.not_simulated("the field must outweigh a block's workspace")
@on(("cpu", 1), ("cpu", 2), ("emulated", 1))
def test_a_field_larger_than_memory_is_streamed(job, build, ranks):
    op = "refactor" if ranks == 2 else "compress"
    part = waves((150, 100, 140), noise=0.001)
    with h5py.File(job.folder / "f.h5", "w") as file:
        field = file.create_dataset("f", (600, 512, 256), "f4", chunks=(50, 50, 50), fillvalue=FILL)
        field.attrs["_FillValue"] = np.float32(FILL)
        field[400:550, 200:300, 100:240] = part
    steps = [step("f", "read", file="f.h5"), step("z", op, field="f", relative_error=1e-3),
             step("b", "retrieve", source="z", region=[[399, 550], [200, 300], [100, 240]])]
    back = job.run(steps, "memory=280MB", build=build, ranks=ranks)["b/result"][()]
    assert "is streamed" in job.log and (back[0] == FILL).all()
    assert np.abs(back[1:] - part).max() <= 1e-3 * np.ptp(part)
