"""sketch."""

import math
import re

import h5py
import numpy as np
import pytest
from driver import ROOT, on, step
from scipy.sparse.csgraph import floyd_warshall
from sketch_reference import Reference, random_sketch
from stopping import stop_the_step

GRIDS = {1: {"i": 1}, 3: {"i": 3, "j": 1}, 4: {"i": 2, "j": 2}, 5: {"i": 5}, 6: {"i": 3, "j": 2},
         8: {"i": 2, "j": 1, "k": 2, "l": 2}}


def sketch(program, grid=None, name="s", **keys):
    return step(name, "sketch", grid=grid or {"p": "ranks"}, program=program, **keys)


def foretold(job, *words):
    job.call("check", "deck.yaml", *words)
    return [tuple(map(int, pair))
            for pair in re.findall(r"words a rank: (\d+); messages a rank: (\d+)", job.log)]


@on(*(("cpu", ranks) for ranks in GRIDS), ("emulated", 3), ("emulated", 4))
def test_random_sketches_follow_the_definition_and_move_what_was_foretold(job, build, ranks):
    rng = np.random.default_rng([ranks, len(build)])
    steps, cases = [], []
    for k in range(12 if build == "cpu" else 3):
        side = [3, 6, 7][k % 3]
        values = {name: rng.integers(9, size=(side, side)) * 1.0 for name in "xy"}
        program, expected = random_sketch(rng, GRIDS[ranks], values, 14)
        steps += [job.array(f"{name}{k}", value) for name, value in values.items()]
        steps.append(sketch(f"x = x{k}; y = y{k}\n{program}", GRIDS[ranks], f"s{k}"))
        cases.append((program, expected))
    out = job.run(steps, build=build, ranks=ranks)
    for k, ((program, expected), traffic) in enumerate(zip(cases, foretold(job, "--ranks", ranks))):
        assert np.array_equal(out[f"s{k}/result"], expected), program
        assert (out[f"s{k}"].attrs["words_moved"], out[f"s{k}"].attrs["messages"]) == traffic, program


def example(job, name, *overrides, **how):
    deck = ROOT / f"inputs/sketch_{name}.yaml"
    inputs = re.findall(r"name: (\w+)", deck.read_text())
    job.call("run", deck, "output=out.h5", *(f"{one}.save=true" for one in inputs), *overrides, **how)
    return {name: group["result"][()] for name, group in job.stored().items() if "result" in group}


@on(("cpu", 1), ("cpu", 8), ("cpu", 9), ("emulated", 4))
def test_the_examples_agree_with_numpy_and_scipy(job, build, ranks):
    how, layers = {"build": build, "ranks": ranks}, f"c={2 if ranks == 8 else 1}"
    out = example(job, "product", "n=47", layers, **how)
    assert np.allclose(out["product"], out["a"] @ out["b"])
    out = example(job, "summa", "n=47", build=build, ranks=math.isqrt(ranks)**2)
    assert np.allclose(out["product"], out["a"] @ out["b"])
    out = example(job, "forces", "n=301" if build == "cpu" else "n=133", layers, **how)
    d = out["x"][None] - out["x"][:, None]
    assert np.allclose(out["forces"], (d * ((d * d).sum(2, keepdims=True) + 0.01)**-1.5).sum(1))
    out = example(job, "paths", "n=101" if build == "cpu" else "n=45", "panel=19", layers, **how)
    assert np.allclose(out["distances"], floyd_warshall(out["lengths"]))


@on(("cpu", 1), ("cpu", 5), ("emulated", 2))
def test_types_kept_names_empty_blocks_and_global_results(job, build, ranks):
    program = """
        X = split(f, p); K = split(arange(3) * n, p)
        mask = shift(X > 0, p, 0)
        half = join(mask * X, p)
        counts = join(reduce(K * 0 + 1, one) * K, p)
        lowest = reduce(min(K), p, min)
        number = size(p) * n
        each = join(sum(X), p)
        same = f
        join(split(dense(S), p), p) / sum(half)"""
    f = np.float32([[1, -2], [3, 4], [-5, 6]])
    kept = ["half", "counts", "lowest", "number", "each", "same"]
    out = job.run([job.array("f", f), step("S", "poisson", grid=[2]),
                   sketch(program, {"p": "ranks", "one": 1}, keep=kept)],
                  top={"variables": {"n": 7}}, build=build, ranks=ranks)["s"]
    assert out["half"].dtype == "f4" and np.array_equal(out["half"], np.maximum(f, 0))
    assert out["counts"].dtype == "i8" and list(out["counts"]) == [0, 7, 14]
    assert (out["lowest"][0], out["number"][0]) == (0, 7 * ranks) and np.array_equal(out["same"], f)
    assert list(out["each"]) == [part.sum() for part in np.array_split(f, ranks)]
    assert np.allclose(out["result"], np.array([[2, -1], [-1, 2]]) / 14)


@on(("cpu", 3), ("emulated", 3))
def test_tuples_and_folded_sizes_are_known_to_the_compiler(job, build, ranks):
    program = """
        X = split(arange(7), p); own = X.shape; order = (2, 1, size(p)); pair = (p, 1)
        all = reduce(own[0], p); most = reduce(own[0], p, max); next = shift(own[0], p, 1)
        Y = X
        for t in range(3): Y = shift(Y, p, order[t] + 1)
        pairs = join(pair, p); sizes = join(concatenate([ones(own), zeros(next)]), p)
        concatenate([join(Y, p), arange(all), arange(most), order])"""
    out = job.run([sketch(program, keep=["pairs", "sizes"])], build=build, ranks=ranks)["s"]
    assert list(out["result"]) == [*range(7), *range(7), 0, 1, 2, 2, 1, 3]
    assert list(out["pairs"]) == [0, 1, 1, 1, 2, 1] and out.attrs["messages"] == 2
    assert list(out["sizes"]) == [1, 1, 1, 0, 0, 1, 1, 0, 0, 1, 1, 0, 0, 0]


def test_in_a_loop_it_follows_attributes_and_shapes_that_are_yet_to_come(job):
    body = [step("by", "compute", formula="pass + 1"),
            step("u", "compute", formula="arange(6 * by) * 1.0"),
            sketch("X = split(u, p)\nfor t in range(by.value): X = shift(X, p, 1)\njoin(X, p)[0]"),
            step("first", "compute", formula="s")]
    out = job.run([step("l", "loop", times=3, steps=body)], ranks=3)
    assert list(out["l/table/first.value"]) == [2, 8, 0]


@pytest.mark.parametrize("program", [
    "X = split(x, p)\r\nfor t in range(3):\r\n\tX = X + t  # a comment\r\n\r\n\tX = 2 * X\r\n"
    "join(X, p)",
    "  X = split(x, p)\n  for t in range(3):\n      X += t; X = (2 *\n X)\n# here\n  \n  join(X, p)\n",
    "X = split(x, p)\nfor t in range(0, 6, 2): X = 2 * (X + t // 2)\njoin(X, p)",
    "for t in range(3):\n for u in range(t, 0, -1):\n  x = x + 1\n x = 2 * x\nx"])
def test_a_loop_may_be_typed_in_many_ways(job, program):
    out = job.run([step("x", "compute", formula="arange(4)"), sketch(program)])
    assert list(out["s/result"]) == [8, 16, 24, 32]


@pytest.mark.parametrize("program,line,words", [
    ("X = split(x, p)\nX + shift(X, p, 1)", 2, "at p = 1: the shapes 3 and 2 do not broadcast"),
    ("X = split(x, p)\nY = reduce(X, p)", 2, "reduce needs one shape along p"),
    ("X = split(x, p)\njoin(X[:, None] * X, p)", 2, "do not fit together"),
    ("X = 1\nfor t in range(p):\n X += 1\nX", 2, "may not depend on the rank"),
    ("X = 1\nY = shift(X, p, int64(x[0]))", 2, "not from a value's elements"),
    ("X = 1\nY = zeros(int64(x[0]))", 2, "a block's shape must follow"),
    ("X = 1\nY = take(X, p, 0.5)", 2, "must be an integer"),
    ("X = 1\nY = take(X, x, 0)", 2, "axes (p)"),
    ("X = 1\nY = shift(X, p)", 2, "write shift(X, axis, by)"), ("X = 1\np = 2", 2, "cannot be set"),
    ("X = 1\nY = reduce(X, p, 3)", 2, "the sum, min or max"), ("X = 1\nsplit(x, p)", 2, "join(...)"),
    ("X = 1\nsplit(x, None, p)", 2, "for an array with 1"), ("X = 1\nY = split(eye(3), p)", 2, "dense"),
    ("X = split(x, p)\nfor t in range(3):\n Y = X[t]\nY", 3, "with t = 2: at p = 2"),
    ("X = split(x[:3], p)\nY = reshape(X, (X.shape[0], -1))", 2, "at p = 3: beside a size of 0"),
    ("for t in range(0):\n Y = 1\nY", 3, "has taken no pass"),
    ("for t in range(2):\n Y = 1", 1, "end with"),
    ("for t in range(2):\nY = 1", 1, "needs indented"), ("for t in x:\n Y = 1\nY", 1, "in range(n)"),
    ("for t in range(2):\n  Y = 1\n Y = 2\nY", 3, "matches no line"),
    ("for t in range(2):\n  Y = 1\n\tY = 2\nY", 3, "tabs and spaces"),
    ("for t in range(2):\n Y = 1\n Y\nY", 3, "must set a name"),
    ("Y = 0\nfor t in range(10 ** 12):\n Y += 1\nY", 2, "the limit of 8388608 passes"),
])
def test_a_sketch_that_cannot_work_is_refused_at_its_line(job, program, line, words):
    job.write("deck.yaml", "output: out.h5\nsteps:\n- {name: x, op: random, shape: [10]}\n"
                           "- name: s\n  op: sketch\n  grid: {p: 4}\n  program: |\n    " +
              program.replace("\n", "\n    "))
    job.call("check", "deck.yaml", "--ranks", 4, code=2)
    assert job.errors.startswith(f"deck.yaml:{7 + line}:") and words in job.errors


def test_a_kept_block_is_refused_where_it_was_set(job):
    job.write("deck.yaml", "output: out.h5\nsteps:\n- name: s\n  op: sketch\n  grid: {p: 2}\n"
                           "  keep: [A]\n  program: |\n    A = split(arange(7), p)\n    join(A, p)\n")
    job.call("check", "deck.yaml", "--ranks", 2, code=2)
    assert job.errors.startswith("deck.yaml:8:") and "'A' is a block" in job.errors


def test_even_blocks_do_not_mistake_one_joined_size_for_another(job):
    program = ("X = split(x, p); Y = split(y, p)\nfor t in range(size(p)):\n"
               " X = shift(X, p, 1); Y = Y + sum(X)\njoin(Y, p)")
    job.write_deck([step("x", "random", shape=[100001]), step("y", "random", shape=[100002]),
                    sketch(program), step("e", "compute", formula="s + y")])
    assert foretold(job, "--ranks", 8192) == [(8192 * 13, 8192)] and "bounds" in job.log


@pytest.mark.parametrize("grid,words", [
    ({"p": 3}, "needs 3 ranks, but the job has 2"), ({"p": "sqrt(ranks)"}, "with 2 ranks it is 1.41"),
    ({"p": "x"}, "from variables and ranks"), (dict.fromkeys("abcde", 1), "1 to 4 axes"),
    ({"p q": 2}, "must be at most 64 letters"), ([2], "'name: value' pairs")])
def test_a_grid_that_does_not_fit_is_refused(job, grid, words):
    job.write_deck([step("x", "random", shape=[1]), sketch("1", grid)])
    job.call("check", "deck.yaml", "--ranks", 2, code=2)
    assert words in job.errors


def test_only_a_sketch_has_loops(job):
    job.run([step("r", "compute", formula="for t in range(2): x = t\nx")], code=2)
    assert "only a sketch has loops" in job.errors


@pytest.mark.parametrize("program,code,words", [
    ("X = split(x, p)\nfor t in range(9):\n X = shift(X, p, 1)[arange(2) + (p == 2) * (t == 4)]"
     "\njoin(X, p)", 1, "line 3 of the program: the index 2 is out of range"),
    ("join(split(gaps, p), p)", 2, "takes no missing values")])
def test_a_failure_on_one_rank_ends_them_all(job, program, code, words):
    job.run([step("x", "random", shape=[10]), job.array("gaps", [1.0, 2, 3, 4, -9], _FillValue=-9.0),
             sketch(program)], code=code, ranks=5)
    assert job.errors.count(words) == 1


def test_check_prints_the_schedule_and_answers_for_a_million_ranks(job):
    job.write("deck.yaml", (ROOT / "inputs/sketch_forces.yaml").read_text())
    assert foretold(job, "n=6400", "c=4", "--ranks", 64) == [(4 * 1200 + 900, 4 + 3)]
    assert "line 7: point to point along p; 3 times, of up to 1200 words; 3 begun early; 1 d" in job.log
    job.write("deck.yaml", (ROOT / "inputs/sketch_product.yaml").read_text())
    assert foretold(job, "n=65536", "c=16", "--ranks", 2**20)[0][0] == (32 + 15 / 16) * 256**2
    assert foretold(job, "n=65535", "--ranks", 2**20)[0][0] == 2048 * 64**2 and "bounds" in job.log
    assert "dense float64 65535 x 65535" in job.log.split("product: sketch")[1]


@on(("cpu", 3), ("emulated", 3))
def test_a_stopped_sketch_goes_on_to_the_same_bits_or_starts_again_on_another_grid(job, build, ranks):
    program = """
        X = split(x, p); whole = join(2 * X, p)
        for t in range(150):
            Y = shift(X[:1], p, 1)
            X = sin(X + t)
            X = X + Y + reduce(sum(X), p) / 99
        join(X, p) + whole"""
    steps = [step("x", "random", shape=[7, 2], save=True), sketch(program)]
    whole = job.run(steps, build=build, ranks=ranks)
    expected = Reference({"p": ranks}, x=whole["x/result"][()]).run(re.sub("(?m)^ {8}", "", program))
    assert np.allclose(whole["s/result"], expected)
    for others in (ranks, 2):
        job.output.unlink()
        stop_the_step(job, build=build, ranks=ranks)
        out = job.run(steps, "--resume", build=build, ranks=others)["s"]
        assert (out.attrs["resumed_from"] > 0) == (others == ranks) == ("another grid" not in job.log)
        if others == ranks:
            assert np.array_equal(out["result"], whole["s/result"])
            assert out.attrs["words_moved"] == whole["s"].attrs["words_moved"]


def test_a_stop_after_a_product_that_accumulates_saves_no_spent_block(job):
    program = """
        A = split(x, p); B = split(x)
        C = A @ B
        for t in range(150):
            C += A @ B
        join(C, p)"""
    steps = [step("x", "random", shape=[40, 40], save=True), sketch(program)]
    x = job.run(steps)["x/result"][()]
    job.output.unlink()
    stop_the_step(job)
    blocks = []
    with h5py.File(next(job.output.parent.glob("*.work/state.h5"))) as state:
        state.visit(blocks.append)
    assert sum(bool(re.search(r"(^|/)event\d+$", name)) for name in blocks) == 3  # A, B and one C
    out = job.run(steps, "--resume")["s"]
    assert out.attrs["resumed_from"] > 0
    assert np.allclose(out["result"], 151 * x @ x)
