"""The preconditioner `amg`."""

import numpy as np
import pytest
import scipy.sparse as sp
from driver import EVERYWHERE, csr, on, second_differences, step
from linear_systems import draws, free_body, shuffle, solved, stored, truss


def amg(name="x", **keys):
    return step(name, "ifcg", **{"matrix": "A", "rhs": "b", "preconditioner": "amg", **keys})


@EVERYWHERE
def test_every_variant_converges_alike_for_one_load_or_a_pack(job, build, ranks):
    steps = [step("A", "poisson", grid=[11, 12, 13], contrast=100, save=True),
             step("b", "random", shape=[11, 12, 13], save=True),
             step("B", "random", shape=[11, 12, 13, 5], save=True),
             *(amg(variant, variant=variant, tolerance=1e-11) for variant in ("ifcg1", "ifcg2", "cg")),
             amg("narrow", rhs="B"), amg("wide", rhs="B", variant="ifcg1")]
    out = job.run(steps, build=build, ranks=ranks)
    a = csr(out["A/result"])
    counts = [solved(out[name], a, out["b/result"][()].ravel(), 1e-11)
              for name in ("ifcg1", "ifcg2", "cg")]
    assert max(counts) <= min(counts) + 1 <= 17 and not out["ifcg1"].attrs["restarts"]
    assert all(solved(out[name], a, out["B/result"][()].reshape(-1, 5)) <= 12
               for name in ("narrow", "wide"))
    assert out["cg"].attrs["levels"] == 2 and 1.2 < out["cg"].attrs["operator_complexity"] < 1.6


@pytest.mark.parametrize("keys,most", [
    ({"grid": [40, 41, 42], "contrast": 100}, 13), ({"grid": [300, 301]}, 15), ({"grid": [20000]}, 19),
    ({"grid": [30, 30, 30], "contrast": 1e6}, 22), ({"grid": [30, 31, 32], "stencil": "box"}, 11)])
def test_ranks_and_threads_leave_the_hierarchy_as_it_is(job, keys, most):
    steps = [step("A", "poisson", **keys), amg(rhs="manufactured")]
    one, threads, ranks = (job.run(steps, **how)["x"]
                           for how in ({"threads": 1}, {"threads": 3}, {"ranks": 4}))
    assert np.array_equal(one["result"], threads["result"]) and one.attrs["iterations"] <= most
    assert one.attrs["operator_complexity"] == ranks.attrs["operator_complexity"]
    assert one["history"][:6] == pytest.approx(ranks["history"][:6], rel=0.02)
    assert one.attrs["levels"] >= 3


@EVERYWHERE
@pytest.mark.parametrize("grid", [(41, 10), (14, 5, 5)])
def test_rigid_body_modes_serve_elasticity(job, build, ranks, grid):
    a, nodes = truss(*grid)
    axes = len(grid)
    turns = [nodes @ (plane - plane.T)
             for plane in (np.outer(*np.eye(axes)[[k, k - 1]]) for k in range(2 * axes - 3))]
    modes = np.c_[np.tile(np.eye(axes), (len(nodes), 1)), np.reshape(turns, (len(turns), -1)).T]
    b = draws().normal(size=(a.shape[0], 3))
    out = job.run([stored(job, "A", a), job.array("b", b), job.array("xyz", nodes),
                   job.array("modes", modes),
                   amg("rigid", coordinates="xyz"),
                   amg("given", near_null_space="modes", block_size=axes),
                   amg("shifts", block_size=axes, rhs="b[:, 0]")], build=build, ranks=ranks)
    rigid, given = (solved(out[name], a, b) for name in ("rigid", "given"))
    assert abs(rigid - given) <= 3 and rigid <= 22 and 1.4 * rigid < solved(out["shifts"], a, b[:, 0])


@on(("cpu", 1), ("cpu", 3))
def test_a_shuffled_mesh_keeps_its_nodes_together(job, build, ranks):
    a, nodes = truss(26, 8, 8, shuffled=True)
    b = draws().normal(size=a.shape[0])
    out = job.run([stored(job, "A", a), job.array("b", b), job.array("xyz", nodes),
                   amg(coordinates="xyz", reorder=True), amg("y", coordinates="xyz", reorder=False)],
                  ranks=ranks)
    assert abs(solved(out["x"], a, b) - solved(out["y"], a, b)) <= 3
    assert 4 * out["x"].attrs["halo"] <= out["y"].attrs["halo"]


def laplacian_of(edges, shift):
    edges = sp.csr_matrix(edges + edges.T)
    return sp.diags(edges @ np.ones(edges.shape[0]) + shift) - edges


def awkward_matrices():
    walls = np.r_[np.ones(25), np.zeros(575)]
    star = sp.lil_matrix(sp.eye(1300, k=1))
    star[0, 1:] = 1
    signs = sp.diags(draws(4).choice([-1.0, 1], 600))
    return {"one": (sp.csr_matrix([[3.0]]), 1), "diagonal": (sp.diags(np.arange(1.0, 400)), 2),
            "dominant": (second_differences(24, 25) + 100 * sp.eye(600), 8),
            "penalty": (free_body(24, 25) + sp.diags(1e30 * walls), 25),
            "stretched": (sp.kronsum(1000 * second_differences(24), second_differences(25)), 14),
            "pairs": (sp.kron(sp.eye(400), [[1, -0.99], [-0.99, 1]]), 12),
            "hub": (laplacian_of(star, 1e-3), 15),
            "expander": (laplacian_of(sp.random(1500, 1500, 0.006, random_state=1), 1e-4), 15),
            "mixed_signs": (signs @ second_differences(24, 25) @ signs, 60),
            "shuffled": (shuffle(second_differences(24, 25)), 14),
            "units": (1e-200 * second_differences(24, 25), 14)}


@on(("cpu", 1), ("cpu", 3), ("emulated", 2))
def test_awkward_matrices(job, build, ranks):
    cases = awkward_matrices()
    loads = {name: draws().normal(size=a.shape[0]) for name, (a, _) in cases.items()}
    out = job.run([one for name, (a, _) in cases.items() for one in (
        stored(job, f"A_{name}", a), job.array(f"b_{name}", loads[name]),
        amg(name, matrix=f"A_{name}", rhs=f"b_{name}"))], build=build, ranks=ranks)
    for name, (a, most) in cases.items():
        assert solved(out[name], a, loads[name]) <= most, name
        assert out[name].attrs["operator_complexity"] < 2.6, name


@on(("cpu", 2), ("emulated", 1))
def test_a_floating_body_and_a_vector_of_ones_own(job, build, ranks):
    b = draws().normal(size=900)
    b -= b.mean()
    scale = np.exp(draws(5).normal(size=900)) * draws(6).choice([-1, 1], 900)
    scaled = sp.diags(scale) @ second_differences(30, 30) @ sp.diags(scale)
    out = job.run([stored(job, "A", free_body(30, 30)), stored(job, "S", scaled), job.array("b", b),
                   job.array("v", 1 / scale), amg(), amg("y", matrix="S", near_null_space="v")],
                  build=build, ranks=ranks)
    assert solved(out["x"], free_body(30, 30), b) <= 16 and solved(out["y"], scaled, b) <= 16


def test_a_guess_beyond_float32_takes_the_cycle_to_float64(job):
    a, b = second_differences(30, 30), np.ones(900)
    out = job.run([stored(job, "A", a), job.array("b", b), amg(guess="1e60 * cos(arange(900))")])
    assert solved(out["x"], a, b) < 200 and out["x"].attrs["restarts"]


@pytest.mark.parametrize("keys,message", [
    ({"coordinates": "ones((5, 3))"}, "as many elements as the matrix has rows (12)"),
    ({"coordinates": "ones((3, 4))"}, "nodes x 2 or 3"),
    ({"coordinates": "ones((4, 3))", "block_size": 2}, "the coordinates have 3 axes"),
    ({"coordinates": "ones((4, 3))", "near_null_space": "ones(12)"}, "either"),
    ({"coordinates": "ones((4, 3)) / 0"}, "not finite"), ({"block_size": 5}, "not whole nodes of 5"),
    ({"near_null_space": "ones((2, 12))"}, "must be 12 x k"),
    ({"near_null_space": "ones((12, 17))"}, "from 1 to 16"),
    ({"near_null_space": "zeros(12)"}, "all 0")])
def test_refusals(job, keys, message):
    job.run([step("A", "poisson", grid=[12]), amg(rhs="manufactured", **keys)], code=2, ranks=2)
    assert message in job.errors
