"""GMRES, BiCGStab, several right-hand sides and renumbering."""

import itertools

import numpy as np
import pytest
import scipy.sparse as sp
from driver import EVERYWHERE, on, second_differences, step, text
from linear_systems import draws, flow, free_body, shuffle, solved, stored

METHODS = ["gmres", "bicgstab"]
PRECONDITIONERS = ["none", "jacobi", "block-jacobi", "amg"]


def solve(name="x", **keys):
    return step(name, "solve", **{"matrix": "A", "rhs": "b", **keys})


def unevenly_scaled(a):
    """Its rows have both signs."""
    n = a.shape[0]
    return (sp.diags(draws(1).uniform(1, 3, n) * draws(2).choice([-1, 1], n)) @ a).tocsr()


@EVERYWHERE
def test_every_method_with_every_preconditioner(job, build, ranks):
    a, b = flow(2, 22, 21), draws().normal(size=462)
    cases = list(itertools.product(METHODS, PRECONDITIONERS))
    out = job.run([stored(job, "A", unevenly_scaled(a)), job.array("b", b),
                   *(solve(f"x{i}", method=m, preconditioner=p) for i, (m, p) in enumerate(cases))],
                  build=build, ranks=ranks)
    count = {case: solved(out[f"x{i}"], unevenly_scaled(a), b) for i, case in enumerate(cases)}
    for method in METHODS:
        assert count[method, "jacobi"] > 1.5 * count[method, "block-jacobi"]
        assert count[method, "amg"] <= 16
    x = out["x1/result"][()]
    worst = np.max(abs(b - unevenly_scaled(a) @ x) / (abs(unevenly_scaled(a)) @ abs(x) + abs(b)))
    assert out["x1"].attrs["backward_error"] == pytest.approx(worst, rel=1e-3)


def least_residuals(a, inverse, b, restart, count):
    x, history = 0 * b, []
    while len(history) < count:
        r = b - a @ x
        basis = r[:, None] / np.linalg.norm(r)
        for _ in range(min(restart, count - len(history))):
            images = a @ inverse @ basis
            y = np.linalg.lstsq(images, r, rcond=None)[0]
            history.append(np.linalg.norm(r - images @ y) / np.linalg.norm(b))
            gain, basis = inverse @ basis @ y, np.linalg.qr(np.c_[basis, images[:, -1]])[0]
        x = x + gain
    return x, history


def textbook_bicgstab(a, inverse, b, count):
    x, r, p = 0 * b, b, b
    for _ in range(count):
        v = a @ inverse @ p
        alpha = (b @ r) / (b @ v)
        s = r - alpha * v
        t = a @ inverse @ s
        omega = (t @ s) / (t @ t)
        x, last, r = x + inverse @ (alpha * p + omega * s), b @ r, s - omega * t
        p = r + (b @ r) / last * alpha / omega * (p - omega * v)
    return x


def incomplete_lu(a):
    """The inverse of L U, with entries only where A or its transpose has them."""
    kept, left = (a != 0) | (a.T != 0), a.copy()
    for k in range(len(a)):
        left[k + 1:, k] /= left[k, k]
        left[k + 1:, k + 1:] -= np.outer(left[k + 1:, k], left[k, k + 1:]) * kept[k + 1:, k + 1:]
    return np.linalg.inv((np.tril(left, -1) + np.eye(len(a))) @ np.triu(left))


@on(("cpu", 1), ("cpu", 3), ("emulated", 1))
def test_iterates_are_the_textbook_ones(job, build, ranks):
    a = unevenly_scaled(flow(1, 12, 13) - 0.3 * sp.eye(156, k=14) - 0.2 * sp.eye(156, k=-2)).toarray()
    b, brief = draws().normal(size=156), {"allow_unconverged": True, "block_rows": 1000}
    inverses = {"jacobi": np.diag(1 / a.diagonal()),
                **({"block-jacobi": incomplete_lu(a)} if ranks == 1 else {})}
    steps = [one for i, name in enumerate(inverses) for one in (
        solve(f"g{i}", method="gmres", preconditioner=name, restart=4, max_iterations=10, **brief),
        solve(f"b{i}", method="bicgstab", preconditioner=name, max_iterations=5, **brief))]
    out = job.run([stored(job, "A", a), job.array("b", b), *steps], build=build, ranks=ranks)
    for i, inverse in enumerate(inverses.values()):
        x, history = least_residuals(a, inverse, b, 4, 10)
        assert text(out[f"g{i}"].attrs["reason"]) == "max_iterations"
        assert out[f"g{i}/history"][1:] == pytest.approx(history, rel=1e-3)
        assert out[f"g{i}/result"][()] == pytest.approx(x, abs=1e-4)
        assert out[f"b{i}/result"][()] == pytest.approx(textbook_bicgstab(a, inverse, b, 5), abs=1e-3)


@on(("cpu", 1), ("cpu", 2), ("emulated", 1))
def test_a_basis_in_float32_still_reaches_a_tight_tolerance(job, build, ranks):
    a, b = flow(1, 150, 140) + 8 * sp.eye(21000), draws().normal(size=21000)
    out = job.run([stored(job, "A", a), job.array("b", b),
                   solve("narrow", method="gmres", preconditioner="jacobi", tolerance=1e-13, restart=8),
                   solve("short", method="gmres", preconditioner="block-jacobi", tolerance=1e-13)],
                  build=build, ranks=ranks)
    assert solved(out["narrow"], a, b, 1e-13) <= 26 and solved(out["short"], a, b, 1e-13) <= 20


@on(("cpu", 1), ("cpu", 3))
def test_breakdowns_end_with_the_best_x(job, build, ranks):
    matrices = {"shift": np.roll(np.eye(50), 1, 0), "skew": sp.eye(50, k=1) - sp.eye(50, k=-1),
                "singular": np.ones((50, 50)) + np.eye(50, k=1)[:, :1]}
    cases = list(itertools.product(matrices, METHODS, PRECONDITIONERS))
    out = job.run([*(stored(job, name, a) for name, a in matrices.items()),
                   job.array("b", np.eye(50)[0]),
                   *(solve(f"x{i}", matrix=a, method=m, preconditioner=p, allow_unconverged=True,
                           restart=5)
                     for i, (a, m, p) in enumerate(cases))], ranks=ranks)
    for i, (name, _, _) in enumerate(cases):
        true = np.linalg.norm(np.eye(50)[0] - matrices[name] @ out[f"x{i}/result"][()])
        assert true <= 1 and out[f"x{i}"].attrs["relative_residual"] == pytest.approx(true, 1e-6, 1e-9)
        assert (text(out[f"x{i}"].attrs["reason"]) == "converged") == (true <= 1e-8)
    assert text(out["x0"].attrs["reason"]) == "stagnated" and out["x0"].attrs["iterations"] < 30


@on(("cpu", 2))
@pytest.mark.parametrize("method", METHODS)
def test_penalty_rows_do_not_hide_the_others(job, build, ranks, method):
    walls, ramp = np.r_[np.ones(12), np.zeros(120), np.ones(12)], np.repeat(np.linspace(300, 1, 12), 12)
    a = free_body(12, 12) + flow(1, 12, 12) - second_differences(12, 12) + sp.diags(1e30 * walls)
    b = a @ ramp
    out = job.run([stored(job, "A", a), job.array("b", b),
                   *(solve(f"x{i}", method=method, preconditioner=p) for i,
                     p in enumerate(PRECONDITIONERS[1:]))],
                  ranks=ranks)
    assert all(out[f"x{i}/result"][()] == pytest.approx(ramp, abs=1e-3) for i in range(3))


WAYS = [("ifcg", {"variant": "ifcg1"}), ("ifcg", {"variant": "ifcg2", "preconditioner": "chebyshev"}),
        ("ifcg", {"variant": "cg", "preconditioner": "block-jacobi"}),
        ("solve", {"method": "gmres", "preconditioner": "block-jacobi", "restart": 7}),
        ("solve", {"method": "gmres", "preconditioner": "amg", "restart": 4}),
        ("solve", {"method": "bicgstab", "preconditioner": "jacobi"})]


@on(("cpu", 1), ("cpu", 3), ("emulated", 2))
@pytest.mark.parametrize("op,keys", WAYS)
def test_each_of_several_loads_is_solved_as_it_would_be_alone(job, build, ranks, op, keys):
    a = second_differences(17, 19)
    b = draws().normal(size=(323, 11)) * 10.0 ** draws(1).uniform(-100, 100, 11)
    b[:, 2], b[:, 3] = 0, np.outer(*(np.sin(np.pi * np.arange(1, n) / n) for n in (18, 20))).ravel()
    guess = np.outer(np.ones(323), b[0]) * (np.arange(11) != 3)
    out = job.run([stored(job, "A", a), job.array("b", b), job.array("g", guess),
                   step("all", op, matrix="A", rhs="b", guess="g", **keys),
                   step("one", op, matrix="A", rhs="b[:, 7]", guess="g[:, 7]", **keys)], build=build,
                  ranks=ranks)
    assert solved(out["all"], a, b) >= solved(out["one"], a, b[:, 7]) and not out["all/result"][:,
                                                                                                2].any()
    assert out["all/result"][:, 7] == pytest.approx(out["one/result"][()], rel=1e-6,
                                                    abs=1e-6 * abs(b[:, 7]).max())


def test_one_load_that_fails_fails_the_step(job):
    b = draws().normal(size=(100, 3))
    b[:, :2] -= b[:, :2].mean(0)
    partial = job.run([stored(job, "A", free_body(10, 10)), job.array("b", b),
                       step("x", "ifcg", matrix="A", rhs="b")], code=1, ranks=2)
    assert "singular" in job.errors
    assert free_body(10, 10) @ partial["x/result"][:, :2] == pytest.approx(b[:, :2], abs=1e-6)


@pytest.mark.parametrize("op,keys", WAYS)
def test_several_loads_of_a_renumbered_system_resume_on_other_ranks(job, op, keys):
    a, b = shuffle(second_differences(40, 41)), draws().normal(size=(1640, 10))
    steps = [stored(job, "A", a), job.array("b", b),
             step("x", op, matrix="A", rhs="b", reorder=True, tolerance=1e-11, **keys)]
    whole = solved(job.run(steps, ranks=2)["x"], a, b, 1e-11)
    short = ["x.fuse=3"] if op == "ifcg" else []
    job.run(steps, "checkpoint_every=0", f"x.max_iterations={whole * 2 // 3}", *short, code=1, ranks=2)
    out = job.run(steps, "--resume", ranks=3)
    assert solved(out["x"], a, b, 1e-11) <= 1.4 * whole and out["x"].attrs["resumed_from"] >= whole // 3


@on(("cpu", 1), ("cpu", 2), ("cpu", 4), ("emulated", 3))
def test_a_poor_numbering_is_mended(job, build, ranks):
    grid = second_differences(70, 60)
    a, b = shuffle(grid), draws().normal(size=4200)
    keys = {"rhs": "b", "preconditioner": "block-jacobi", "tolerance": 1e-3, "block_rows": 5000}
    out = job.run([stored(job, "A", a), stored(job, "G", grid), job.array("b", b),
                   step("x", "ifcg", matrix="A", **keys),
                   step("y", "ifcg", matrix="A", reorder="no", **keys),
                   step("z", "ifcg", matrix="G", **keys)], build=build, ranks=ranks)
    assert 1.3 * solved(out["x"], a, b, 1e-3) < solved(out["y"], a, b, 1e-3)
    assert job.log.count("renumbered") == 1 and out["z"].attrs["halo"] == 60 * min(ranks - 1, 2)
    assert out["x"].attrs["halo"] <= min(150, out["y"].attrs["halo"] / 15)


@pytest.mark.parametrize("row,column,value,code,message", [
    (3, 9, 0.5, 2, "entry (4, 10) is 0.5"), (7, 7, -1, 1, "in row 8,"),
    (5, 5, np.nan, 2, "entry (6, 6) is nan")])
def test_a_fault_is_named_in_the_users_numbering(job, row, column, value, code, message):
    a = shuffle(second_differences(6, 7)).tolil()
    a[row, column] = value
    job.run([stored(job, "A", a), step("x", "ifcg", matrix="A", rhs="ones(42)", reorder=True)],
            code=code, ranks=2)
    assert message in job.errors and (np.isnan(value) or "`solve`" in job.errors)
