"""edges and neighbors."""

import numpy as np
import pytest
import scipy.sparse as sp
from driver import EVERYWHERE, csr, on, step

EVERYTHING = """
d = x[j] - x[i]
pull = k * w * (norm(d) - rest[0]) * d / box
force[i] += pull
force[j] -= pull
force[j] += exp(-abs(w))
stress[i] += d[:, None] * (turn @ d)[None, :]
visits[j] += 1
flow[i] -= w
flow[j] += w
drain -= w
energy += max(d) * (mass / mean(mass))[i] + where(i < j, x[i, 1], x[j][2])
centre -= [d[0], 2 * j]
"""


@pytest.mark.parametrize("nodes,density", [(2, 1), (60, 0.2), (70, 1), (9000, 1e-4)])
@EVERYWHERE
def test_a_formula_with_vectors_agrees_with_numpy(job, build, ranks, nodes, density):
    random = np.random.default_rng(nodes)
    picks = random.integers(nodes, size=(2, int(nodes**2 * density)))
    picks[1, ::5] = 1
    graph = sp.csr_matrix((random.normal(size=picks.shape[1]), picks), (nodes, nodes)).tocoo()
    x, mass, turn = random.normal(size=(nodes, 3)), random.random(nodes,
                                                                  "f4"), random.normal(size=(3, 3))
    out = job.run([job.matrix("G", graph), job.array("x", x), job.array("mass", mass),
                   job.array("turn", turn),
                   step("box", "compute", formula="[1, 2, 4]"),
                   step("rest", "compute", formula="[0.5, 9]"),
                   step("k", "compute", formula="sum(box)"),
                   step("e", "edges", graph="G", formula=EVERYTHING)],
                  build=build, ranks=ranks, threads=4 if (build, ranks) == ("cpu", 1) else None)["e"]
    i, j, w = graph.row, graph.col, graph.data
    d = x[j] - x[i]
    pull = (7 * w * (np.linalg.norm(d, axis=1) - 0.5))[:, None] * d / [1, 2, 4]

    def summed(index, terms):
        total = np.zeros((nodes, *terms.shape[1:]))
        np.add.at(total, index, terms)
        return total

    assert np.allclose(out["force"], summed(i, pull) + summed(j, np.exp(-abs(w))[:, None] - pull))
    assert np.array_equal(out["result"], out["force"])
    assert np.allclose(out["stress"], summed(i, d[:, :, None] * (d @ turn.T)[:, None, :]))
    assert np.allclose(out["flow"], summed(j, w) - summed(i, w)) and np.allclose(out["drain"], -w.sum())
    assert np.array_equal(out["visits"], np.bincount(j, minlength=nodes))
    energy = d.max(axis=1) * (mass / mass.mean())[i] + np.where(i < j, x[i, 1], x[j, 2])
    assert out["energy"][()] == pytest.approx([energy.sum()], rel=1e-5)
    assert out["centre"][()] == pytest.approx([-d[:, 0].sum(), -2 * j.sum()])


@on(("cpu", 2), ("emulated", 1))
def test_in_a_loop_the_graph_may_change_or_be_empty_and_a_grid_counts_its_nodes(job, build, ranks):
    body = [step("near", "neighbors", positions="arange(6) * scale", cutoff=1.5),
            step("e", "edges", graph="near", formula="total += w; own[i] += 1"),
            step("f", "edges", graph="A", formula="y[i] += w * u[j]"),
            step("t", "compute", formula="e.total + 1e9 * (norm(f - reshape(A @ u, 12)) > 1e-9)")]
    out = job.run([step("A", "poisson", grid=[3, 4]), step("u", "random", shape=[3, 4]),
                   step("l", "loop", over={"scale": [2, 1, 0.5]}, steps=body)], build=build,
                  ranks=ranks)
    assert list(out["l/table/t.value"]) == [0, 5, 6.5]


@pytest.mark.parametrize("formula,words", [
    ("f = w", "adds to nothing"), ("f[k] += w", "only at i or j"),
    ("f[i] += w; f += w", "both with an index"),
    ("f[i] += x", "is an index such as [i] missing"),
    ("f += sum(x * w)", "is an index such as [i] missing"),
    ("f[i] += x[:9][i]", "count the graph's 2500 nodes"), ("e += w; g[i] += e", "'e' is no variable"),
    ("f += x[i + 1]", "an index other than i and j"), ("f += argmin([w, 1])", "argmin or argmax"),
    ("f[i] += [w, 1]; f[j] += [w, 1, 2]", "do not broadcast"), ("result += w", "may not be called"),
])
def test_check_refuses_a_mistake(job, formula, words):
    job.write_deck([step("G", "poisson", grid=[50, 50]), step("x", "random", shape=[2500]),
                    step("e", "edges", graph="G", formula=formula)])
    job.call("check", "deck.yaml", code=2)
    assert words in job.errors


@EVERYWHERE
def test_neighbors_agree_with_all_pairs(job, build, ranks):
    random, steps, cases = np.random.default_rng([ranks, len(build)]), [], []
    for k in range(30 if build == "cpu" else 8):
        count, axes = random.choice([1, 2, 50, 400]), random.integers(1, 4)
        x = random.normal(size=(count, axes)) * random.choice([0.3, 3]) + random.choice([0, 0, 1e9],
                                                                                        (count, 1))
        x = np.round(x * 4) / 4 if k % 3 else x
        box = random.choice([1.5, 2.5, 4, 64], axes) if k % 2 else None
        steps += [job.array(f"x{k}", x), step(f"p{k}", "neighbors", positions=f"x{k}", cutoff=1,
                                              **({"box": box.tolist()} if k % 2 else {}))]
        d = (x % box)[:, None] - x % box if k % 2 else x[:, None] - x
        cases.append(np.linalg.norm(d - box * np.round(d / box) if k % 2 else d, axis=2))
    out = job.run(steps, build=build, ranks=ranks)
    for k, distances in enumerate(cases):
        found, wanted = csr(out[f"p{k}/result"]).tocoo(), np.nonzero(np.triu(distances < 1, 1))
        assert np.array_equal((found.row, found.col),
                              wanted) and out[f"p{k}"].attrs["pairs"] == found.nnz, k
        assert np.allclose(found.data, distances[wanted]), k


@pytest.mark.parametrize("keys,code,words", [
    ({"positions": "x.T"}, 2, "n x 1, n x 2 or n x 3"),
    ({"box": [1, 2, 3]}, 2, "one for each of the 2 axes"),
    ({"box": [1, 0]}, 2, "above 0"), ({"cutoff": 0}, 2, "above 0"),
    ({"positions": "x / 0"}, 1, "not finite"),
])
def test_neighbors_name_a_mistake(job, keys, code, words):
    job.run([step("x", "random", shape=[9, 2]),
             step("p", "neighbors", **{"positions": "x", "cutoff": 1, **keys})],
            code=code, ranks=2)
    assert job.errors.count(words) == 1
