"""`compute` on dense arrays, against NumPy."""

import h5py
import numpy as np
import pytest
from driver import EVERYWHERE, on, step, text
from random_formulas import NUMPY, evaluate, random_arrays, random_formula

ONCE_EACH = on(("cpu", 1), ("cpu", 3), ("emulated", 2))


def compute(name, formula, **keys):
    return step(name, "compute", formula=formula, **keys)


def results(job, arrays, formulas, keys=None, **how):
    steps = [job.array(name, values) for name, values in arrays.items()]
    steps += [compute(f"r{i}", formula, **keys or {}) for i, formula in enumerate(formulas)]
    out = job.run(steps, **how)
    return [out[f"r{i}/result"][()] for i in range(len(formulas))]


def assert_same(found, expected, formula, tolerance=0):
    expected = np.atleast_1d(expected)
    assert (found.dtype, found.shape) == (expected.dtype, expected.shape), formula
    np.testing.assert_allclose(found, expected, tolerance, tolerance, err_msg=formula)


@EVERYWHERE
@pytest.mark.parametrize("sides", [(5, 6, 4), (37, 70, 9), (2, 2, 700), (130, 2, 140)])
def test_random_formulas_equal_numpys(job, build, ranks, sides):
    rng = np.random.default_rng([ranks, *sides])
    arrays = random_arrays(rng, sides)
    steps, expected = [job.array(name, values) for name, values in arrays.items()], {}
    for i in range(12):
        formula, values = random_formula(rng, arrays, 10)
        kept = [name for name in values if rng.random() < 0.3]
        limit = {"memory_limit": "2MB"} if i % 3 == 1 else {}
        steps.append(compute(f"r{i}", formula, keep=kept or ["t0"], fuse=i % 4 > 0, **limit))
        expected |= {f"r{i}/{name}": (values[name], formula) for name in kept}
        expected[f"r{i}/result"] = (values["t9"], formula)
    out = job.run(steps, build=build, ranks=ranks)
    for path, (values, formula) in expected.items():
        assert_same(out[path][()], values, f"{path} of\n{formula}")


SPECIAL = [0, -0.0, np.inf, -np.inf, np.nan, 1, -1, 0.5, -0.5, 2, -2, 2.5, 3, -3, 5e-324, 1e-310, 709.7,
           -745]


def assert_within_ulps(found, exact, most, formula):
    rounded = exact.astype(found.dtype)
    is_plain = np.isfinite(rounded) & (rounded != 0)
    error = np.abs(found[is_plain] - exact[is_plain]) / np.spacing(np.abs(rounded[is_plain]))
    assert error.max() <= most, formula
    np.testing.assert_array_equal(found[~is_plain], rounded[~is_plain], formula)
    assert (np.signbit(found) == np.signbit(rounded))[rounded == 0].all(), formula


@on(("cpu", 1), ("emulated", 1))
@pytest.mark.parametrize("dtype", ["f8", "f4"])
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_elementary_functions_are_accurate_and_treat_special_values_as_numpy(job, build, ranks, dtype):
    rng = np.random.default_rng(5)
    spread = rng.choice([-1, 1], (2, 6000)) * 10 ** rng.uniform(-12, 6, (2, 6000))
    near_poles = [np.arange(1, 2001) * 257 * np.pi / 2, rng.uniform(-3, 3, 2000)]
    pairs = np.reshape(np.meshgrid(SPECIAL, SPECIAL), (2, -1))
    x, y = np.concatenate([spread, near_poles, rng.uniform(-40, 40, (2, 4000)), pairs], 1).astype(dtype)
    formulas = [f"{name}(x)"
                for name in "sqrt exp log log1p expm1 log10 sin cos tan tanh ceil round".split()]
    formulas += ["arctan2(x, y)", "x ** y", "x ** -1.5", "x ** 1.5", "x ** -0.5", "x % y", "x / y"]
    formulas += ["(x * 2.0 ** 680) ** -1.5", "(y * 2.0 ** -670) ** -1.5"] * (dtype == "f8")
    precise = {"x": x.astype(np.longdouble), "y": y.astype(np.longdouble)}
    for formula, found in zip(formulas, results(job, {"x": x, "y": y}, formulas, build=build)):
        assert found.dtype == dtype
        assert_within_ulps(found, evaluate(formula, precise), 4, formula)


@ONCE_EACH
def test_types_follow_numpy_2(job, build, ranks):
    f, n = np.float32([1.5, -2.25, 3]), np.array([7, -7, 2**60 + 1])
    cases = {
        "2.5 * f + 1": 2.5 * f + 1, "f * (f > 0)": f * (f > 0), "f + n": f + n.astype("f8"),
        "f > 0": np.array([1, 0, 1]), "n + 1": n + 1, "n / 2": n / 2, "n // 2": n // 2,
        "n % -3": n % -3,
        "n // 0 + n % 0": 0 * n, "sum(f)": f.sum(), "mean(n[:2])": np.float64(0), "max(n)": n.max(),
        "int64(f)": np.array([1, -2, 3]), "float32(n)": n.astype("f4"), "floor(n)": n, "2 ** 10": 1024,
        "-2 ** 2": -4, "2 ** -1": 0.5, "1 < 2 < 2 or not 0": 1, "~n | (f < 0)": np.array([0, 1, 0]),
        "a = f; a *= 2\n# a comment\n(a -\n 1)": 2 * f - 1, "f.size + f.shape[-1]": 6,
    }
    for formula, found in zip(cases, results(job, {"f": f, "n": n}, cases, build=build, ranks=ranks)):
        assert_same(found, cases[formula], formula)


@ONCE_EACH
def test_inexact_reductions_and_makers(job, build, ranks):
    x = 1e6 + np.random.default_rng(1).normal(size=(9, 50, 33))
    formulas = ["var(x, axis=(0, 2))", "var(x)", "mean(x, axis=1, keepdims=True)", "norm(x, axis=-1)",
                "x / sum(x, axis=0)", "linspace(-1, 2, 7) * ones((2, 1))", "clip(x, 1e6, 1e6 + 0.5)",
                "argmax(where(x > 1e6 + 2, nan, x), axis=2)", "max(where(x > 1e6 + 3, nan, x), axis=0)"]
    for formula, found in zip(formulas, results(job, {"x": x}, formulas, build=build, ranks=ranks)):
        assert_same(found, evaluate(formula, {"x": x}), formula, 1e-11)


@ONCE_EACH
def test_a_formula_may_read_more_arrays_than_a_lane_holds(job, build, ranks):
    x = np.random.default_rng(2).integers(9, size=(12, 13, 50)).astype("f8")
    shifts = [f"x[{i}:{i + 9}, {j}:{j + 10}, {k}:{k + 47}]" for i, j, k in np.ndindex(3, 3, 3)]
    formulas = [" + ".join(shifts), " + ".join(f"{a} * {b}" for a, b in zip(shifts, shifts[::-1])),
                f"argmin({' - '.join(shifts)}, axis=1)"]
    for formula, found in zip(formulas, results(job, {"x": x}, formulas, build=build, ranks=ranks)):
        assert_same(found, evaluate(formula, {"x": x}), formula)


SEARCHES = ["argmin(sum(C * C, axis=1) - 2 * X @ C.T, axis=1)", "max(X @ C.T, axis=1)",
            "min(r[:, None] + (X @ C.T) * -3 + c, axis=1)",
            "argmax(-(C @ X.T) + c[:, None] * 4, axis=0)",
            "argmin(r[:, None] - X[::-1, ::-1] @ (C + 1).T, axis=1)", "argmin(abs(X @ C.T), axis=1)",
            "argmin(sum((X[:, None] - C) ** 2, axis=2), axis=1)", "argmax(int64(c) * X[:, :1], axis=1)",
            "argmin((X @ C.T + (c + 1e17)) - (r + 1e17)[:, None], axis=1)",
            "argmin(X @ C.T + ((c + 1e17) - (r + 1e17)[:, None]), axis=1)",
            "argmax((X @ C.T - (r + 1e17)[:, None]) + (c + 1e17), axis=1)",
            "mean(sqrt(sum(float32(X[:, None] * C) ** 2, axis=2)), axis=1) > 1e9"]


@ONCE_EACH
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("points,centres,axes", [(531, 7, 3), (600, 41, 9), (901, 1500, 2)])
def test_searches_along_short_rows_keep_numpys_ties_and_nans(job, build, ranks, points, centres, axes):
    rng = np.random.default_rng(points)
    centres = centres if build == "cpu" else min(centres, 13)
    arrays = {name: rng.integers(-3, 4, shape) * 1.0 for name, shape in
              {"X": (points, axes), "C": (centres, axes), "r": points, "c": centres}.items()}
    arrays["X"][5, 0], arrays["X"][9, 1], arrays["r"][-1] = np.nan, np.inf, np.inf
    for found, formula in zip(results(job, arrays, SEARCHES, build=build, ranks=ranks), SEARCHES):
        np.testing.assert_array_equal(found, eval(formula, {**vars(np), **arrays}), formula)


PAIR_FOLDS = ["sum(d * (sum(d * d, axis=2, keepdims=True) + 1), axis=1)", "sum(d ** 2, axis=0)",
              "sum(abs(d))", "max(sum(d * d, axis=2), axis=0)", "min(d, axis=(0, 1))",
              "sum(d[:, ::-2, 1:], axis=(1, 2))",
              "sum(d[:, :, :, None] * d[:, :, None, :], axis=1)",
              "max(float32(X[:, :1]) - arange(99), axis=1)"]


@ONCE_EACH
def test_folds_over_all_pairs(job, build, ranks):
    rng = np.random.default_rng(3)
    arrays = {"X": rng.integers(9, size=(333, 3)) * 1.0, "Y": rng.integers(9, size=(270, 3)) * 1.0}
    arrays["Y"][7, 0] = np.nan
    d = arrays["X"][:, None] - arrays["Y"]
    found = results(job, arrays, [f"d = X[:, None] - Y; {one}" for one in PAIR_FOLDS], build=build,
                    ranks=ranks)
    for one, formula in zip(found, PAIR_FOLDS):
        assert_same(one, eval(formula, {**vars(np), **arrays, "d": d}), formula)


@ONCE_EACH
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("dtype,depth", [("f8", 300), ("f4", 21)])
def test_products_over_min_plus_and_max_plus(job, build, ranks, dtype, depth):
    rng = np.random.default_rng(4)
    a, b = rng.normal(size=(31, depth)).astype(dtype), rng.normal(size=(depth, 43)).astype(dtype)
    a[a > 1] = np.inf
    odd = b.copy()
    odd[-1, 3], odd[2, 40] = np.nan, -np.inf
    arrays = {"a": a, "b": b, "odd": odd}
    formulas = ["min(a[:, :, None] + b, axis=1)", "max(b.T[None] + -a[:, None, :], axis=2)",
                "min(a.T[:, :, None] + odd[:, None], axis=0, keepdims=True)",
                "max(a[::-1, :, None] + odd[None], axis=1)", "sum(min(a[:, :, None] + b, axis=1) > 0)"]
    for found, formula in zip(results(job, arrays, formulas, build=build, ranks=ranks), formulas):
        assert_same(found, eval(formula, {**vars(np), **arrays}), formula)
    job.call("check", "deck.yaml")
    assert job.log.count("product 31 x 43") == len(formulas)


def test_sums_have_the_same_bits_whatever_the_threads(job):
    x = np.random.default_rng(3).normal(size=(700, 900))
    formulas = ["sum(x)", "sum(x, axis=0)", "var(x, axis=1)", "norm(x - mean(x, axis=0))"]
    first, *others = (results(job, {"x": x}, formulas, threads=threads) for threads in (1, 2, 5))
    assert all(np.array_equal(a, b) for other in others for a, b in zip(first, other))


@ONCE_EACH
def test_a_large_product_that_is_only_reduced_is_never_stored(job, build, ranks):
    rng = np.random.default_rng(4)
    p, q = rng.integers(-9, 9, (2, 1500, 4)).astype("f8")
    formula = "D = P @ Q.T\nmax(D, axis=1)"
    out = job.run([job.array("P", p), job.array("Q", q), compute("fused", formula, memory_limit="1MiB"),
                   compute("apart", formula, fuse=False), compute("chain", "P @ Q.T @ P")],
                  build=build, ranks=ranks)
    assert all(np.array_equal(out[f"{name}/result"], (p @ q.T).max(1)) for name in ("fused", "apart"))
    assert np.array_equal(out["chain/result"], p @ (q.T @ p))
    held = {name: out[name].attrs["temporary_bytes"] for name in ("fused", "apart", "chain")}
    assert held["fused"] <= 2**20 and held["chain"] <= 2**20 and held["apart"] >= 8 * 1500**2 / ranks
    assert out["fused"].attrs["operators"] == 1 and out["apart"].attrs["operators"] == 2


def test_fusion_spares_the_traffic_of_a_product(job):
    formula = "X * log(U @ V.T + 1e-12)"
    x, u, v = (np.random.default_rng(n).uniform(1, 2, (400, n)) for n in (400, 8, 8))
    out = job.run([job.array("X", x), job.array("U", u), job.array("V", v), compute("fused", formula),
                   compute("apart", formula, fuse=False)], ranks=8)
    assert np.allclose(out["fused/result"], x * np.log(u @ v.T))
    assert 0 < out["fused"].attrs["words_moved"] <= out["apart"].attrs["words_moved"] / 2


def labelled(job):
    values = np.ma.masked_equal(np.float32([[1, -9, 3, 4], [5, -9, -9, 8], [9, -9, 11, 12]]), -9)
    with h5py.File(job.folder / "sea.h5", "w") as file:
        sea = file.create_dataset("sea", data=values.data)
        sea.attrs["_FillValue"] = np.float32(-9)
        for axis, (name, points) in enumerate({"lat": [10.0, 20, 30], "lon": [1.0, 2, 3, 4]}.items()):
            file.create_dataset(name, data=points).make_scale(name)
            sea.dims[axis].attach_scale(file[name])
    return step("sea", "read", file="sea.h5", dataset="sea"), values


@ONCE_EACH
def test_missing_values_and_coordinates_pass_through(job, build, ranks):
    source, sea = labelled(job)
    cases = {"sea * 2": sea * 2, "sea - mean(sea, axis=0)": sea - sea.mean(0),
             "max(sea, axis=0)": sea.max(0),
             "sea[::2, 1:]": sea[::2, 1:], "sea > 4": 1 * (sea > 4), "sum(sea, axis=1)": sea.sum(1),
             "filled(sea, 0)": np.ma.array(sea.filled(0)), "sum(ismissing(sea))": np.ma.array([4])}
    out = job.run([source, *(compute(f"r{i}", one) for i, one in enumerate(cases))], build=build,
                  ranks=ranks)
    for i, (formula, expected) in enumerate(cases.items()):
        fill = -2**63 if expected.dtype.kind == "i" else -9
        assert np.array_equal(out[f"r{i}/result"], expected.filled(fill)), formula
    assert out["r0/result"].attrs["_FillValue"] == -9 and out["r4/result"].attrs["_FillValue"] == -2**63
    assert list(out["r3/lat"]) == [10, 30] and list(out["r3/lon"]) == [2, 3, 4]
    assert "lon" in out["r2"] and "lat" not in out["r2"]
    job.run([source, compute("r", "sea @ sea.T")], code=2, build=build, ranks=ranks)
    assert "takes no missing values" in job.errors


def test_names_reach_variables_values_and_attributes(job):
    steps = [step("A", "poisson", grid=[6, 7]), step("u", "ifcg", matrix="A", rhs="s * ones((6, 7))"),
             compute("r", "(u.reason == 'converged') * (u.history.size - u.iterations) * n"
                          " + sum(A @ u)"),
             compute("head", "u.history[:2]")]
    out = job.run(steps, "n=1000", top={"variables": {"n": 1, "s": 0.5}})
    assert out["r"].attrs["value"] == pytest.approx(1021) and text(out["r"].attrs["op"]) == "compute"
    assert np.array_equal(out["head/result"], out["u/history"][:2])


MISTAKES = {
    "x ^ 2": (3, "**"), "x + y": (3, "3 x 4 and 5 do not broadcast"), "1 + sqr(x)": (5, "'sqrt'"),
    "x @ x": (3, "do not match"), "2 * xx": (5, "did you mean 'x'"), "x[x > 0]": (2, "is no index"),
    "sum(x, axis=2)": (1, "no axis 2"), "np.sum(x)": (4, "no methods or modules"),
    "2x": (1, "needs its *"),
    "x and x": (3, "takes single values"), "eye(3) + 1": (8, "dense("), "x − 1": (3, "ASCII minus"),
    "reshape(x, (5, -1))": (1, "cannot take the shape"), "x[1.5]": (2, "must be int64"),
    "(" * 65 + "x" + ")" * 65: (None, "limit of 64"), "x" + " + x" * 2001: (None, "limit of 2000"),
}


@pytest.mark.parametrize("formula", MISTAKES, ids=lambda formula: formula[:20])
def test_check_places_a_mistake(job, formula):
    job.write("deck.yaml", f"""output: out.h5
steps:
  - {{name: x, op: random, shape: [3, 4]}}
  - {{name: y, op: random, shape: 5}}
  - name: r
    op: compute
    formula: |
      first = 1
      {formula}
""")
    job.call("check", "deck.yaml", code=2)
    column, message = MISTAKES[formula]
    assert message in job.errors and (f":9:{6 + column}:" if column else ":9:") in job.errors


@ONCE_EACH
def test_an_index_out_of_range_is_named(job, build, ranks):
    job.run([compute("r", "arange(9)[4 * arange(4)]")], code=1, build=build, ranks=ranks)
    assert job.errors.count("the index 12 is out of range for an axis of 9") == 1


def test_each_function_gives_numpys_type_and_value(job):
    two = {"arctan2", "minimum", "maximum"}
    calls = {"where": "where(x, x, x)", "clip": "clip(x, 0, 1)", "reshape": "reshape(x, (1, 2))",
             "concatenate": "concatenate((x, x))", "linspace": "linspace(0, 1, 2)", "zeros": "zeros(2)",
             "ones": "ones(2)", "arange": "arange(2)"}
    formulas = [calls.get(name, f"{name}(x, 1)" if name in two else f"{name}(x)")
                for name, meaning in NUMPY.items() if callable(meaning)]
    x = np.array([0.25, 1.75])
    for formula, found in zip(formulas, results(job, {"x": x}, formulas)):
        assert_same(found, evaluate(formula, {"x": x}), formula, 1e-15)
