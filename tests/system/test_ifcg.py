import itertools

import numpy as np
import pytest
import scipy.sparse as sp
from driver import EVERYWHERE, csr, on, second_differences, step, text

VARIANTS = ["ifcg1", "ifcg2", "cg"]
PRECONDITIONERS = ["none", "jacobi", "block-jacobi", "chebyshev"]


def solve(name="x", **keys):
    return step(name, "ifcg", **{"matrix": "A", "rhs": "b", **keys})


def residual(group, a, b):
    """Checks what a solve says of itself, and returns its true relative residual."""
    scale = np.abs(b).max()
    true = np.linalg.norm((b - a @ group["result"][()].ravel()) / scale) / np.linalg.norm(b / scale)
    assert group.attrs["relative_residual"] == pytest.approx(true, rel=0.3, abs=2e-14)
    assert len(group["history"]) == group.attrs["iterations"] + 1
    return true


def converged(group, a, b, tolerance=1e-8):
    assert text(group.attrs["reason"]) == "converged" and residual(group, a, b) <= 1.02 * tolerance
    return group.attrs["iterations"]


def textbook_cg(a, b, count):
    """The iterate and the relative residuals of CG with Jacobi."""
    x, r, p, last = 0 * b, b.copy(), 0 * b, 1
    history = [1]
    for _ in range(count):
        u = r / a.diagonal()
        p, last = u + (r @ u) / last * p, r @ u
        s = a @ p
        alpha = last / (p @ s)
        x, r = x + alpha * p, r - alpha * s
        history.append(np.linalg.norm(r) / np.linalg.norm(b))
    return x, history


def irregular(n, seed):
    """Definite and badly scaled, with a band, scattered entries and a full row."""
    random = np.random.default_rng(seed)
    edges = sp.random(n, n, 2 / n, random_state=seed).tolil()
    edges[n // 2, :] = 0.01
    edges = sp.triu(edges + edges.T + sp.eye(n, k=1), 1)
    edges += edges.T
    scale = sp.diags(random.uniform(1, 5, n))
    return (scale @ (sp.diags(np.ravel(edges.sum(1)) + 0.02) - edges) @ scale).tocsr()


@EVERYWHERE
def test_every_variant_with_every_preconditioner(job, build, ranks):
    a, b = irregular(1400, 1), np.random.default_rng(2).normal(size=1400)
    cases = list(itertools.product(VARIANTS, PRECONDITIONERS))
    steps = [solve(f"x{i}", variant=v, preconditioner=p) for i, (v, p) in enumerate(cases)]
    out = job.run([job.matrix("A", a), job.array("b", b), *steps], build=build, ranks=ranks)
    count = {case: converged(out[f"x{i}"], a, b) for i, case in enumerate(cases)}
    for variant, preconditioner in cases:
        assert count[variant, preconditioner] <= 1.1 * count["cg", preconditioner] + 2
    assert count["cg", "none"] > count["cg", "jacobi"] > count["cg", "block-jacobi"]
    assert count["cg", "jacobi"] > 1.5 * count["cg", "chebyshev"]


@EVERYWHERE
def test_iterates_are_those_of_textbook_cg_whatever_the_window(job, build, ranks):
    cases = list(itertools.product(VARIANTS, [1, 5, 20]))
    steps = [solve(f"x{i}", variant=variant, fuse=fuse, max_iterations=15, allow_unconverged=True)
             for i, (variant, fuse) in enumerate(cases)]
    sources = [step("A", "poisson", grid=[9, 8, 13], stencil="box", contrast=20, save=True),
               step("b", "random", shape=[936], save=True)]
    out = job.run([*sources, *steps], build=build, ranks=ranks)
    x, history = textbook_cg(csr(out["A/result"]), out["b/result"][()], 15)
    for i in range(len(cases)):
        assert text(out[f"x{i}"].attrs["reason"]) == "max_iterations"
        assert out[f"x{i}/history"][()] == pytest.approx(history, rel=1e-6)
        assert out[f"x{i}/result"][()] == pytest.approx(x.reshape(9, 8, 13), abs=1e-10)


def test_replacement_keeps_the_accuracy_of_classic_cg(job):
    """Without it, the pipelined recurrences level off far above 1e-12 on this plate."""
    a = second_differences(45, 45) ** 2
    b = a @ np.random.default_rng(3).normal(size=2025)
    steps = [solve(variant, variant=variant, tolerance=1e-12) for variant in VARIANTS]
    out = job.run([job.matrix("A", a), job.array("b", b), *steps])
    count = {variant: converged(out[variant], a, b, 1e-12) for variant in VARIANTS}
    for variant in ("ifcg1", "ifcg2"):
        assert count[variant] <= 1.25 * count["cg"] and out[variant].attrs["restarts"] == 0
        assert 0 < out[variant].attrs["replacements"] < count[variant] / 20


def test_incomplete_cholesky_is_exact_on_a_full_band_and_survives_breakdown(job):
    random = np.random.default_rng(4)
    factor = sp.diags([random.uniform(-1, 1, 300) for _ in range(4)], [-1, -2, -3, -4], (300, 300))
    band = (factor + 3 * sp.eye(300)) @ (factor + 3 * sp.eye(300)).T
    # Kershaw's definite matrix, whose incomplete factor meets a negative pivot.
    kershaw = sp.kron(sp.eye(75), [[3, -2, 0, 2], [-2, 3, -2, 0], [0, -2, 3, -2], [2, 0, -2, 3.0]])
    kershaw = sp.csr_matrix(kershaw.toarray())
    b = random.normal(size=300)
    out = job.run([job.matrix("A", band), job.matrix("K", kershaw), job.array("b", b),
                   solve("whole", preconditioner="block-jacobi", block_rows=300),
                   solve("cut", preconditioner="block-jacobi", block_rows=10),
                   solve("shifted", matrix="K", preconditioner="block-jacobi")])
    assert converged(out["whole"], band, b) == 1 < converged(out["cut"], band, b)
    assert converged(out["shifted"], kershaw, b) <= 6


def incomplete_cholesky(a, kept):
    """The inverse of L L^T, where L has entries only in the kept places."""
    left = a.copy()
    for k in range(len(a)):
        left[k:, k] /= np.sqrt(left[k, k])
        left[k + 1:, k + 1:] -= np.outer(left[k + 1:, k], left[k + 1:, k]) * kept[k + 1:, k + 1:]
    return np.linalg.inv(np.tril(left) @ np.tril(left).T)


@on(("cpu", 1), ("emulated", 1))
@pytest.mark.parametrize("unknowns,node_rows", [(1, 1), (6, 4)])
def test_block_jacobi_is_the_textbook_factor_of_rows_or_of_wide_nodes(
        job, build, ranks, unknowns, node_rows):
    random = np.random.default_rng(5)
    coupling = random.normal(size=(unknowns, unknowns))
    line = sp.diags([1.0, 1, 1], [-1, 0, 1], (7, 7))
    mesh = 9.1 * sp.eye(35) - sp.kron(line.tocsr()[:5, :5], line)
    a = np.kron(mesh.toarray(), coupling @ coupling.T + np.eye(unknowns))
    member = np.eye(len(a))[np.arange(len(a)) // node_rows]
    inverse = incomplete_cholesky(a, member @ member.T @ (a != 0) @ member @ member.T > 0)
    b = random.normal(size=len(a))
    u = inverse @ b
    out = job.run([job.matrix("A", a), job.array("b", b),
                   solve(preconditioner="block-jacobi", block_rows=1000, max_iterations=1,
                         allow_unconverged=True)], build=build, ranks=ranks)
    assert out["x/result"][()] == pytest.approx(u * (b @ u) / (u @ a @ u), rel=1e-9)


@on(("cpu", 1), ("emulated", 1))
@pytest.mark.parametrize("half_width", [1, 9])
def test_incomplete_cholesky_is_exact_across_windows_with_a_full_last_row(
        job, build, ranks, half_width):
    n = 9003
    a = sp.diags([-1.0] * (2 * half_width + 1), range(-half_width, half_width + 1), (n, n)).tolil()
    a[-1, :] = a[:, -1] = -1e-3
    a.setdiag(2 * half_width + 0.01)
    a[-1, -1] = 30
    b = np.random.default_rng(6).normal(size=n)
    out = job.run([job.matrix("A", a), job.array("b", b),
                   solve(preconditioner="block-jacobi", block_rows=2 * n)], build=build, ranks=ranks)
    assert converged(out["x"], a, b) == 1


def test_each_chebyshev_degree_helps(job):
    a, b = second_differences(30, 31), np.ones(930)
    steps = [solve(f"x{d}", preconditioner="chebyshev", degree=d) for d in (1, 2, 3, 8)]
    out = job.run([job.matrix("A", a), job.array("b", b), solve(), *steps], ranks=2)
    counts = [converged(out[name], a, b) for name in out if name.startswith("x")]
    assert all(more > fewer for more, fewer in zip(counts, counts[1:]))


def test_threads_do_not_change_a_single_bit(job):
    steps = [job.matrix("A", irregular(3000, 5)), solve(rhs="manufactured")]
    one, three = (job.run(steps, threads=threads)["x/result"][()] for threads in (1, 3))
    assert np.array_equal(one, three) and np.abs(one - 1).max() < 1e-4


@pytest.mark.parametrize("size_of_a,size_of_b", [(1e200, 1e180), (1e-200, 1e-250), (1e-100, 1e170)])
def test_units_do_not_matter(job, size_of_a, size_of_b):
    a, b = size_of_a * second_differences(9, 9), size_of_b * np.arange(81.0)
    steps = [solve(f"x{i}", preconditioner=p) for i, p in enumerate(PRECONDITIONERS)]
    out = job.run([job.matrix("A", a), job.array("b", b), *steps])
    assert all(converged(out[f"x{i}"], a, b) < 40 for i in range(4))


@on(("cpu", 5), ("emulated", 4))
def test_tiny_systems_guesses_and_other_types(job, build, ranks):
    a, b = np.array([[2.0, 1], [1, 3]]), np.array([[3], [4]])
    steps = [job.matrix("A", a), job.matrix("one", [[4.0]]), job.array("b", b),
             job.array("zero", np.zeros(2)), job.array("ones", np.ones(2, "f4")),
             job.array("far", [1e6, -1e6]), solve("exact", guess="ones"), solve("bad", guess="far"),
             solve("nothing", rhs="zero", guess="far"), solve("none", max_iterations=0, guess="ones")]
    steps += [solve(f"x{i}", matrix="one", rhs="manufactured", preconditioner=p)
              for i, p in enumerate(PRECONDITIONERS)]
    out = job.run(steps, build=build, ranks=ranks)
    assert converged(out["exact"], a, b.ravel()) == converged(out["none"], a, b.ravel()) == 0
    assert converged(out["bad"], a, b.ravel()) >= 2 and out["bad/result"].shape == (2, 1)
    assert not out["nothing/result"][()].any()
    assert all(out[f"x{i}/result"][0] == pytest.approx(1) for i in range(4))


@on(("cpu", 1), ("cpu", 3), ("emulated", 2))
def test_reasons_for_not_converging(job, build, ranks):
    line, b = second_differences(60), np.random.default_rng(7).normal(size=60)
    floating = line.tolil()
    floating[0, 0] = floating[59, 59] = 1
    cases = {"indefinite": (line - 0.5 * sp.eye(60), 1e-8, {"indefinite"}),
             "negative": (-line, 1e-8, {"indefinite"}),
             "hollow": (line - 2 * sp.eye(60), 1e-8, {"indefinite"}),
             "floor": (line, 1e-17, {"stagnated"}),
             "singular": (floating, 1e-8, {"stagnated", "indefinite", "max_iterations"})}
    steps = [job.array("b", b)] + [job.matrix(name, case[0]) for name, case in cases.items()]
    steps += [solve(f"{name}_{v}", matrix=name, variant=v, tolerance=case[1], allow_unconverged=True)
              for name, case in cases.items() for v in VARIANTS]
    out = job.run(steps, build=build, ranks=ranks)
    assert job.errors.count("warning: no convergence") == 15
    for (name, (a, _, reasons)), variant in itertools.product(cases.items(), VARIANTS):
        group = out[f"{name}_{variant}"]
        assert text(group.attrs["reason"]) in reasons
        assert name == "singular" or residual(group, a, b) <= (1e-12 if name == "floor" else 1)
        assert np.isfinite(group["result"]).all()


def test_a_residual_below_its_own_rounding_error_is_not_convergence(job):
    a = (1e9 * second_differences(50)).tolil()
    a[0, 0] = a[49, 49] = 1e9 + 0.7
    b = a @ np.ones(50) + 1e-6 * np.sin(np.arange(50))
    partial = job.run([job.matrix("A", a), job.array("b", b), solve(tolerance=2e-6)], code=1)
    assert text(partial["x"].attrs["reason"]) == "stagnated" and "rounding error" in job.errors
    assert partial["x/result"][()] == pytest.approx(1, abs=1e-4)


@pytest.mark.parametrize("ranks,row,column,value,message", [
    (1, 3, 4, -1.001, "not symmetric: entry (4, 5) is -1.001 and entry (5, 4) is -1"),
    (1, 9, 2, 1e-9, "not symmetric: entry (10, 3) is 1e-09 and entry (3, 10) is 0"),
    (3, 11, 0, 0.5, "not symmetric: entry (12, 1) is 0.5"),
    (1, 5, 5, np.inf, "not finite: entry (6, 6) is inf"),
    (3, 3, 4, np.nan, "not finite: entry (4, 5) is nan"),
])
def test_unusable_matrix_is_refused(job, ranks, row, column, value, message):
    a = second_differences(12).tolil()
    a[row, column] = value
    job.run([job.matrix("A", a), solve(rhs="manufactured")], code=2, ranks=ranks)
    assert message in job.errors


def test_rounding_and_lone_zeros_are_not_asymmetry(job):
    a = second_differences(20, 20).tocoo()
    a.data *= 1 + 1e-13 * np.random.default_rng(8).uniform(-1, 1, a.nnz)
    a = sp.coo_matrix((np.r_[a.data, 0, 0], (np.r_[a.row, 7, 390], np.r_[a.col, 300, 2])))
    steps = [solve(f"x{i}", rhs="manufactured", preconditioner=p, tolerance=1e-13)
             for i, p in enumerate(PRECONDITIONERS)]
    out = job.run([job.matrix("A", a), *steps], ranks=2)
    assert all(converged(out[f"x{i}"], a, a @ np.ones(400), 1e-13) for i in range(4))


@pytest.mark.parametrize("a,b,keys,message", [
    (np.ones((2, 3)), [1, 2], {}, "must be square, but 'A' is 2 x 3"),
    (np.eye(2), [1, 2, 3], {}, "'b' has 3 elements, but the matrix has 2 rows"),
    (np.eye(2), [1, np.nan], {}, "'b' is not finite"),
    (np.eye(2), [1, 2], {"rhs": None}, "the key 'rhs' is missing"),
])
def test_unusable_operands_are_refused(job, a, b, keys, message):
    job.run([job.matrix("A", a), job.array("b", b), solve(**keys)], code=2)
    assert message in job.errors


SIDE = 12
FREE = second_differences(SIDE, SIDE) - sp.diags(np.ravel(second_differences(SIDE, SIDE).sum(1)))
WALLS = np.r_[np.ones(SIDE), np.zeros(SIDE * (SIDE - 2)), np.ones(SIDE)]
RAMP = np.repeat(np.linspace(300.1, 0.7, SIDE), SIDE)


def scaled_residual(group, a, b):
    weights = 1 / np.where(a.diagonal(), abs(a.diagonal()), abs(a).max(axis=1).toarray().ravel())
    left = weights * (b - a @ group["result"][()].ravel())
    true = np.linalg.norm(left) / np.linalg.norm(weights * b)
    assert group.attrs["scaled_residual"] == pytest.approx(true, rel=0.01, abs=1e-14)
    return true


@EVERYWHERE
def test_penalty_rows_do_not_hide_the_others(job, build, ranks):
    cases = list(itertools.product([10, 30, 300], PRECONDITIONERS, VARIANTS[:2 if ranks == 2 else 1]))
    systems = {power: (FREE + sp.diags(10.0**power * WALLS), 10.0**power * WALLS * RAMP)
               for power in (10, 30, 300)}
    steps = [one for power, (a, b) in systems.items()
             for one in (job.matrix(f"A{power}", a), job.array(f"b{power}", b))]
    steps += [solve(f"x{i}", matrix=f"A{power}", rhs=f"b{power}", preconditioner=p, variant=v,
                    allow_unconverged=p == "none" and power > 10, max_iterations=300)
              for i, (power, p, v) in enumerate(cases)]
    out = job.run(steps, build=build, ranks=ranks)
    for i, (power, _, _) in enumerate(cases):
        is_met = scaled_residual(out[f"x{i}"], *systems[power]) <= 1e-8
        assert (text(out[f"x{i}"].attrs["reason"]) == "converged") == is_met
        assert not is_met or out[f"x{i}/result"][()] == pytest.approx(RAMP, abs=1e-3)
    assert "heavy rows hide the others" in job.errors and "use a preconditioner" in job.errors


def test_a_loose_tolerance_a_guess_and_a_resumed_solve_do_not_excuse_them(job):
    a, b = FREE + sp.diags(1e12 * WALLS), 1e12 * WALLS * RAMP
    steps = [job.matrix("A", a), job.array("b", b), job.array("walls", WALLS * RAMP),
             solve("loose", tolerance=1e-3), solve("guessed", guess="walls"),
             solve(fuse=1, tolerance=1e-4)]
    whole = job.run(steps)["x"].attrs["iterations"]
    partial = job.run(steps, "checkpoint_every=0", f"x.max_iterations={whole - 2}", code=1)
    assert 1e-4 < partial["x"].attrs["scaled_residual"] < 1e-2
    out = job.run(steps, "--resume", ranks=2)
    assert scaled_residual(out["loose"], a, b) <= 1e-3 and scaled_residual(out["guessed"], a, b) <= 1e-8
    assert scaled_residual(out["x"], a, b) <= 1e-4 and out["x"].attrs["resumed_from"] > 1


def test_a_row_with_no_diagonal_is_scaled_by_its_largest_entry(job):
    a, b = sp.csr_matrix([[0, 8.0, 1], [8, -2, 0], [1, 0, 5]]), np.array([1.0, 2, 3])
    out = job.run([job.matrix("A", a), job.array("b", b), solve(guess="b", allow_unconverged=True)],
                  ranks=2)
    assert scaled_residual(out["x"], a, b) > 1


@EVERYWHERE
def test_a_floating_system_is_solved_for_a_load_that_sums_to_zero(job, build, ranks):
    load = np.random.default_rng(9).normal(size=SIDE**2)
    b = load - load.mean() + 2e-6
    steps = [job.matrix("A", 0.1 * FREE), job.array("b", b), job.array("high", np.full(SIDE**2, 1e3)),
             job.array("off", b + 5e-6), solve("guessed", guess="high"),
             *(solve(f"x{i}", preconditioner=p, tolerance=1e-11)
               for i, p in enumerate(PRECONDITIONERS)),
             solve("unbalanced", rhs="off", tolerance=0.01)]
    out = job.run(steps, build=build, ranks=ranks, code=1)
    for name in ("guessed", "x0", "x1", "x2", "x3"):
        assert converged(out[name], 0.1 * FREE, b - b.mean())
        assert abs(np.mean(out[name]["result"])) < 1e-12
    assert "step 'unbalanced': no convergence: the system is singular" in job.errors


def test_a_matrix_that_is_held_only_weakly_or_far_down_is_not_floating(job):
    line = (second_differences(700) - sp.diags(np.r_[1.0, np.zeros(698), 1])).tocsr()
    weak, far = FREE + 1e-6 * sp.eye(SIDE**2), line + sp.diags(np.r_[np.zeros(699), 1.0])
    out = job.run([job.matrix("A", weak), job.matrix("F", far), job.array("b", np.ones(SIDE**2)),
                   job.array("c", np.ones(700)), solve(), solve("y", matrix="F", rhs="c")])
    assert converged(out["x"], weak, np.ones(SIDE**2)) and converged(out["y"], far, np.ones(700))


@on(("cpu", 2), ("emulated", 1))
@pytest.mark.parametrize("size_of_a,power,reason", [(1, -1070, "stagnated"), (1, -1025, "converged"),
                                                    (2.0**-900, -1070, "converged")])
def test_the_residual_of_a_subnormal_b_is_true(job, build, ranks, size_of_a, power, reason):
    a = 0.3 * second_differences(9, 9)
    out = job.run([job.matrix("A", size_of_a * a), job.array("b", np.ldexp(np.ones(81), power)),
                   solve(allow_unconverged=True)], build=build, ranks=ranks)
    x = np.ldexp(out["x/result"][()], -power + int(np.log2(size_of_a)))
    assert text(out["x"].attrs["reason"]) == reason
    true_residual = np.linalg.norm(1 - a @ x) / 9
    assert out["x"].attrs["relative_residual"] == pytest.approx(true_residual, 0.01, 1e-14)
