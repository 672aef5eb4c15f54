import itertools
import re

import numpy as np
import pytest
from driver import BUILDS, SIMULATOR, on, step, text


class Products:
    """Collects products into one deck, and checks each against NumPy."""

    def __init__(self, job, seed):
        self.job, self.random = job, np.random.default_rng(seed)
        self.steps, self.wanted = [], {}

    def add(self, m, n, k, dtype="f8", **keys):
        name = f"p{len(self.wanted)}"
        a, b, c = (self.random.normal(size=shape).astype(dtype) for shape in ((m, k), (k, n), (m, n)))
        self.wanted[name] = (keys.get("alpha", 1) * (a.astype(float) @ b), dtype)
        inputs = {"a": a.T if keys.get("transpose_a") else a,
                  "b": b.T if keys.get("transpose_b") else b}
        if "beta" in keys:
            inputs["c"] = c if keys["beta"] else c * np.nan
            self.wanted[name][0][...] += keys["beta"] * c
        self.steps += [self.job.array(name + key, values) for key, values in inputs.items()]
        self.steps.append(step(name, "matmul", **{key: name + key for key in inputs}, **keys))

    def add_random(self, largest, **keys):
        pick = self.random.choice
        sizes = [int(pick([1, 2, *self.random.integers(3, largest, 4)])) for _ in range(3)]
        chosen = {"transpose_a": bool(pick(2)), "transpose_b": bool(pick(2)), "alpha": pick([1, -0.5])}
        if pick(2):
            chosen["beta"] = pick([0, 1, 2.5])
        self.add(*sizes, pick(["f4", "f8"]), **chosen, **keys)

    def check(self, **how):
        out = self.job.run(self.steps, **how)
        for name, (want, dtype) in self.wanted.items():
            got = out[name]["result"][()]
            assert (got.dtype, got.shape) == (dtype, want.shape)
            assert np.abs(got - want).max() <= 2000 * np.finfo(dtype).eps, dict(out[name].attrs)
        return [out[name].attrs for name in self.wanted]


@on(*itertools.product(BUILDS, range(1, 6)))
def test_random_products(job, build, ranks):
    products = Products(job, ranks)
    kernels = ["portable", "auto"] * 2
    for kernel, algorithm in itertools.product(kernels, ["auto", "2.5d", "cuboid"]):
        products.add_random(300, kernel=kernel, algorithm=algorithm)
    for kernel in kernels:
        products.add_random(120, kernel=kernel, memory_limit="64KiB")
    products.add(7, 9, 2500, kernel="portable", beta=1)
    products.add(7, 300, 300)
    facts = products.check(build=build, ranks=ranks)
    assert text(facts[-1]["kernel"]) == ("blas" if build == "cpu" or SIMULATOR else "portable")


@pytest.mark.parametrize("ranks,side,layers", [(8, 2, 2), (9, 3, 1)])
def test_replicated_grids(job, ranks, side, layers):
    products = Products(job, ranks)
    products.add(60, 60, 60, replication=layers)
    products.add(11, 7, 2000, replication=layers, transpose_a=True)
    for _ in range(6):
        products.add_random(50, replication=layers)
    facts = products.check(build=BUILDS[-1], ranks=ranks)
    assert all(list(one["grid"]) == [side, side, layers] for one in facts)
    # Replicate, tilt and half a block of C; or tilt and two shifts.
    assert facts[0]["words_moved"] == (4.5 * 30**2 if layers == 2 else 6 * 20**2)


def test_cuboids_move_the_lower_bound_and_leave_operands_that_lie_right(job):
    products = Products(job, 0)
    for sizes in ((1200, 64, 64), (64, 64, 1600), (400, 400, 32)):
        products.add(*sizes, algorithm="cuboid")
    tall, deep, flat = products.check(ranks=4)
    assert [list(one["grid"]) for one in (tall, deep, flat)] == [[4, 1, 1], [1, 1, 4], [2, 2, 1]]
    assert all(one["words_moved"] == one["words_bound"] for one in (tall, deep, flat))
    assert tall["words_redistributed"] == 0 and deep["words_redistributed"] == 64 * 400 * 3 // 4


@on(("cpu", 3), ("emulated", 4))
def test_vectors_and_products_of_products(job, build, ranks):
    random = np.random.default_rng(1)
    m, u, v = random.normal(size=(40, 33)), random.normal(size=40), random.normal(size=33)
    cases = {
        "mv": ({"a": "m", "b": "v"}, m @ v),
        "um": ({"a": "u", "b": "m", "c": "v"}, u @ m + v),
        "dot": ({"a": "u", "b": "mv"}, [u @ m @ v]),
        "dot_t": ({"a": "u", "b": "u", "transpose_a": True}, [u @ u]),
        "outer": ({"a": "u", "b": "v", "transpose_b": True}, np.outer(u, v)),
        "gram": ({"a": "m", "b": "m", "transpose_a": True, "algorithm": "2.5d"}, m.T @ m),
        "square": ({"a": "gram", "b": "gram", "algorithm": "2.5d"}, m.T @ m @ m.T @ m),
        "mixed": ({"a": "outer", "b": "gram", "c": "outer"}, np.outer(u, v) @ (m.T @ m + np.eye(33))),
        "nothing": ({"a": "bad", "b": "v", "c": "u", "alpha": 0, "beta": 2}, 2 * u),
    }
    steps = [job.array("m", m), job.array("u", u), job.array("v", v), job.array("bad", m * np.nan)]
    steps += [step(name, "matmul", **keys) for name, (keys, _) in cases.items()]
    steps.append(step("flat", "reshape", array="square", shape=33 * 33))
    out = job.run(steps, build=build, ranks=ranks)
    for name, (_, want) in cases.items():
        assert out[name]["result"][()] == pytest.approx(np.array(want), abs=1e-9), name
    assert np.array_equal(out["flat/result"], out["square/result"][()].ravel())
    assert out["square"].attrs["words_redistributed"] == 0


def plan(job, sizes, ranks, code=0, **keys):
    m, n, k = sizes
    job.write_deck([step("a", "random", shape=[m, k]), step("b", "random", shape=[k, n]),
                    step("p", "matmul", a="a", b="b", **keys)])
    job.call("check", "deck.yaml", "--ranks", ranks, code=code)
    return job.errors if code else job.log


@pytest.mark.parametrize("sizes,ranks,lines", [
    ((4096,) * 3, 8, ["2 x 2 x 2 grid", "words a rank: 6291456; lower bound: 6291456"]),
    ((4096,) * 3, 13, ["(1 rank idle)"]),
    ((512, 512, 65536), 8, ["1 x 1 x 8 grid", "229376; lower bound: 229376"]),
    ((8192, 8192, 256), 16, ["4 x 4 x 1 grid", "786432; lower bound: 786432"]),
    ((2**20,) * 3, 4096, ["16 x 16 x 16 grid", "(ratio 1.00)", "planned for 4096 ranks"]),
])
def test_check_plans_for_ranks_that_are_not_running(job, sizes, ranks, lines):
    log = plan(job, sizes, ranks, algorithm="cuboid")
    assert all(line in log for line in lines) and job.files() == ["deck.yaml"]


def test_auto_hides_traffic_where_it_can_and_avoids_it_otherwise(job):
    assert "plan: 2.5d" in plan(job, (30000,) * 3, 49)
    assert "plan: cuboid" in plan(job, (512, 512, 10**6), 49)


@pytest.mark.parametrize("transpose,grid", [(False, "4 x 1 x 1"), (True, "1 x 1 x 4")])
def test_a_matrix_is_not_moved_to_meet_a_vector(job, transpose, grid):
    assert grid in plan(job, (4000, 1, 4000), 4, transpose_a=transpose)


def test_a_product_on_few_ranks_is_warned_of_and_counted_in_the_next_plan(job):
    job.write_deck([step("a", "random", shape=[8192, 2]), step("v", "random", shape=8192),
                    step("p", "matmul", a="a", b="a", transpose_b=True, algorithm="2.5d"),
                    step("q", "matmul", a="p", b="v")])
    job.call("check", "deck.yaml", "--ranks=3")
    assert "only 1 of the 3 ranks" in job.errors
    assert int(re.findall(r"memory a rank: about (\d+) MiB", job.log)[-1]) > 512


@pytest.mark.parametrize("algorithm", ["cuboid", "2.5d"])
def test_too_small_a_limit_states_the_least_that_fits(job, algorithm):
    message = plan(job, (500, 400, 300), 4, 2, algorithm=algorithm, memory_limit="1 kB")
    least = int(re.search(r"the least that would is (\d+) bytes", message)[1])
    plan(job, (500, 400, 300), 4, 0, algorithm=algorithm, memory_limit=least)
    plan(job, (500, 400, 300), 4, 2, algorithm=algorithm, memory_limit=least - 1)


@pytest.mark.parametrize("ranks,keys,message", [
    (64, {"replication": 2}, "on 64 ranks, replication can be 1, 4"),
    (7, {"replication": 1}, "none works"),
    (4, {"replication": 1, "algorithm": "cuboid"}, "not to cuboid"),
    (1, {"transpose_b": True}, "'a' is float64 3 x 5 and 'b' is float64 5 x 4, transposed"),
    (1, {"c": "a"}, "'a' is float64 3 x 5, but the product is 3 x 4"),
    (1, {"beta": 2}, "the key 'c' is needed"),
    (1, {"memory_limit": "3 parsecs"}, "such as 512MiB"),
    (0, {}, "--ranks must be"),
])
def test_mistakes_are_found_by_check(job, ranks, keys, message):
    assert message in plan(job, (3, 4, 5), ranks, 2, **keys)


@pytest.mark.parametrize("a,attributes,message", [
    (np.ones((2, 2, 2)), {}, "one or two axes"),
    (np.eye(2), {"_FillValue": 1}, "'a' has its fill value in 2 places"),
])
def test_unusable_operands_are_refused(job, a, attributes, message):
    steps = [job.array("a", a, **attributes), job.array("b", np.eye(2))]
    job.run([*steps, step("p", "matmul", a="a", b="b")], code=2)
    assert message in job.errors


@pytest.mark.not_simulated("the simulator has a cuBLAS")
@on(("emulated", 1))
def test_the_emulated_device_has_no_blas(job, build, ranks):
    steps = [job.array("a", np.eye(2)), step("p", "matmul", a="a", b="a", kernel="blas")]
    job.run(steps, code=2, build=build, ranks=ranks)
    assert "no blas" in job.errors


@pytest.mark.parametrize("key,factor,code,words", [
    ("alpha", 1e39, 2, "beyond the range"), ("beta", -1e39, 2, "beyond the range"),
    ("alpha", 1e-50, 2, "beyond the range"), ("alpha", 3e38, 0, "is not finite in 4 places")])
def test_a_factor_that_float32_cannot_carry_is_not_silent(job, key, factor, code, words):
    steps = [job.array("a", np.ones((2, 2), "f4")),
             step("p", "matmul", a="a", b="a", c="a", **{key: factor})]
    job.run(steps, code=code, ranks=2)
    assert job.errors.count(words) == 1
    job.array("a", np.ones((2, 2)))
    assert np.isfinite(job.run(steps)["p/result"]).all() and not job.errors
