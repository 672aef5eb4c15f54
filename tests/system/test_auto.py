"""`solve` with `method: auto`."""

import numpy as np
import pytest
import scipy.sparse as sp
from driver import on, second_differences, step, text
from linear_systems import draws, flow, free_body, solved, stored, truss
from scipy.sparse.csgraph import laplacian
from scipy.sparse.linalg import spsolve


def solve(name="x", **keys):
    return step(name, "solve", **{"matrix": "A", "rhs": "b", **keys})


def chosen(group):
    return text(group.attrs["method"]), text(group.attrs["preconditioner"])


def as_codes_leave_them(*grid):
    a = second_differences(*grid)
    n = a.shape[0]
    is_wall = (a @ np.ones(n) > 0).astype(float)
    inside, rounding = sp.diags(1 - is_wall), sp.diags(draws(1).uniform(0.5, 2, n).astype("f4"))
    return {"identity_rows": inside @ a + sp.diags(is_wall), "negative": -a,
            "negative_with_identity_rows": sp.diags(is_wall) - inside @ a,
            "float32": (rounding @ (0.7 * a).astype("f4") @ rounding).astype("f8"),
            "empty_rows": inside @ a, "floating": free_body(*grid),
            "negative_floating": -free_body(*grid),
            "masked_floating": sp.block_diag([sp.csr_matrix((3, 3)), free_body(*grid)])}


@on(("cpu", 1), ("cpu", 3), ("emulated", 2))
@pytest.mark.parametrize("grid,keys,method", [
    ((6, 7), {}, "direct"), ((14, 14, 15), {}, "ifcg"), ((9, 9, 9), {"preconditioner": "amg"}, "ifcg"),
    ((9, 9), {"method": "ifcg", "preconditioner": "none"}, "ifcg"),
    ((9, 9), {"preconditioner": "block-jacobi"}, "ifcg"),
    ((9, 9), {"preconditioner": "chebyshev"}, "ifcg")])
def test_systems_as_codes_leave_them(job, build, ranks, grid, keys, method):
    matrices = as_codes_leave_them(*grid)
    loads = {name: a @ draws().normal(size=(a.shape[0], 2)) for name, a in matrices.items()}
    out = job.run([one for name, a in matrices.items() for one in (
        stored(job, f"A_{name}", a), job.array(f"b_{name}", loads[name]),
        solve(name, matrix=f"A_{name}", rhs=f"b_{name}", **keys))], build=build, ranks=ranks)
    for name, a in matrices.items():
        solved(out[name], a, loads[name])
        assert chosen(out[name])[0] == method, name
    assert not out["empty_rows/result"][0].any()
    assert abs(out["floating/result"][()].mean(0)).max() < 1e-12


@pytest.mark.parametrize("grid", [(5, 5), (60, 60)])
@pytest.mark.parametrize("name,message",
                         [("empty_rows", "row 1 of the matrix"), ("floating", "balance b")])
def test_a_load_with_no_solution_is_named(job, grid, name, message):
    a = as_codes_leave_them(*grid)[name]
    job.run([stored(job, "A", a), solve(rhs=f"ones({a.shape[0]})")], code=1, ranks=2)
    assert "singular" in job.errors and message in job.errors


def test_each_kind_of_matrix_gets_its_method_and_a_reason(job):
    beam, nodes = truss(30, 8, 8)
    ties = sp.eye(50, 3600) - sp.eye(50, 3600, 900)
    cases = {"wide": (second_differences(200, 200), ("ifcg", "amg")),
             "cube": (second_differences(30, 30, 30), ("ifcg", "chebyshev")),
             "time_step": (second_differences(200, 200) + sp.eye(40000), ("ifcg", "jacobi")),
             "chain": (second_differences(30000) + 1e-4 * sp.eye(30000), ("ifcg", "block-jacobi")),
             "flow": (flow(0.2, 200, 200), ("bicgstab", "amg")), "beam": (beam, ("ifcg", "amg")),
             "saddle": (sp.bmat([[second_differences(60, 60), ties.T], [ties, None]]),
                        ("direct", "none"))}
    loads = {name: draws().normal(size=a.shape[0]) for name, (a, _) in cases.items()}
    out = job.run([job.array("xyz", nodes), *(one for name, (a, _) in cases.items() for one in (
        stored(job, f"A_{name}", a), job.array(f"b_{name}", loads[name]),
        solve(name, matrix=f"A_{name}", rhs=f"b_{name}", coordinates="xyz" if name == "beam"
              else None)))])
    for name, (a, wanted) in cases.items():
        solved(out[name], a, loads[name])
        assert chosen(out[name]) == wanted, name
    assert job.log.count(", since ") == len(cases) and "given up" not in job.log


@on(("cpu", 1), ("cpu", 2))
@pytest.mark.parametrize("a,cause", [(second_differences(70, 70) - 1.3 * sp.eye(4900), "indefinite"),
                                     (second_differences(70, 70) ** 2, "it converges too slowly")])
def test_a_method_that_fails_hands_over_to_a_sturdier_one(job, build, ranks, a, cause):
    b = draws().normal(size=4900)
    out = job.run([stored(job, "A", a), job.array("b", b), solve()], ranks=ranks)
    assert chosen(out["x"])[0] == "direct" and cause in job.log
    assert out["x/result"][()] == pytest.approx(spsolve(a.tocsc(), b), rel=1e-5)


def test_it_iterates_after_all_if_the_factors_do_not_fit(job):
    a, b = flow(1, 20, 20), draws().normal(size=400)
    out = job.run([stored(job, "A", a), job.array("b", b), solve(memory_limit="10kB")], ranks=2)
    assert solved(out["x"], a, b) and chosen(out["x"])[0] == "gmres" and "out of memory" in job.log


def test_a_resumed_solve_goes_on_with_the_method_that_it_had_come_to(job):
    a, b = flow(0.1, 40, 40) + sp.eye(1600, k=700) * 1e-3, draws().normal(size=1600)
    steps = [stored(job, "A", a), job.array("b", b), solve(memory_limit="10kB", restart=5)]
    job.run(steps, "checkpoint_every=0", "x.max_iterations=40", code=1)
    out = job.run(steps, "--resume", ranks=2)
    assert solved(out["x"], a, b) and out["x"].attrs["resumed_from"] >= 35 and "direct" not in job.log


def test_a_floating_graph_with_weak_rows_and_idle_nodes_is_solved_directly(job):
    weights = sp.diags(np.r_[1e-6, np.ones(28), 1e6], 1, (31, 31))
    star = np.zeros((5, 5))
    star[0, 1:] = 1
    cases = {"chain": (weights, np.eye(31)[5] - np.eye(31)[9]),
             "star": (star, np.array([0.0, 1, -1, 0, 0]))}
    out = job.run([one for name, (edges, b) in cases.items() for one in (
        stored(job, f"A_{name}", laplacian(edges + edges.T)), job.array(f"b_{name}", b),
        solve(name, matrix=f"A_{name}", rhs=f"b_{name}"))])
    assert out["star/result"][()] == pytest.approx([0, 1, -1, 0, 0])
    assert out["chain/result"][5] - out["chain/result"][9] == pytest.approx(4)


def test_a_slow_iteration_gets_a_second_chance_and_a_loop_does_not_lose_it(job):
    a, b = second_differences(60, 60) ** 2, draws().normal(size=3600)
    inner = [solve(memory_limit="$limit", tolerance=1e-6, save=True)]
    out = job.run([stored(job, "A", a), job.array("b", b),
                   step("l", "loop", over={"limit": ["1kB", "1kB", "1kB", "1GB"]}, steps=inner)])
    assert [chosen(out[f"l/{i}/x"])[0] for i in range(4)] == ["ifcg", "ifcg", "ifcg", "direct"]
    assert all(solved(out[f"l/{i}/x"], a, b, 1e-6) > 100 for i in range(3))


def test_a_loop_keeps_the_hierarchy_and_follows_a_matrix_that_changes(job):
    inner = [solve("same", rhs="u", save=True),
             solve("other", matrix="A * (pass + 1)", rhs="u", save=True)]
    out = job.run([step("A", "poisson", grid=[150, 150]),
                   step("l", "loop", times=3, start={"u": "ones((150, 150))"}, next={"u": "same"},
                        steps=inner)])
    assert np.allclose(out["l/2/same/result"], 3 * out["l/2/other/result"][()].reshape(150, 150))
    built = [out[f"l/2/{name}/timers"].attrs.get("preconditioner", [0])[-1]
             for name in ("same", "other")]
    assert chosen(out["l/2/same"]) == ("ifcg", "amg") and not built[0] and built[1]


@pytest.mark.parametrize("keys,message", [
    ({"method": "ifcg"}, "not symmetric"),
    ({"method": "direct", "preconditioner": "amg"}, "no preconditioner"),
    ({"matrix": None, "factors": "F", "method": "gmres"}, "needs 'matrix'"),
    ({"rhs": "ones((36, 3))", "guess": "ones(36)"}, "3 right-hand sides"),
    ({"matrix": "A / 0", "method": "gmres"}, "not finite: entry (1, 1)")])
def test_refusals(job, keys, message):
    job.run([step("A", "poisson", grid=[6, 6], convection=1), step("F", "factor", matrix="A"),
             solve(**{"rhs": "ones(36)", **keys})], code=2, ranks=2)
    assert message in job.errors
