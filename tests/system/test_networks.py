import re

import kerndeck
import numpy as np
import pytest
import scipy.sparse as sp
from driver import ROOT, SANITIZED, on, step
from kerndeck.report import write_report
from scipy.special import log_softmax, softmax
from stopping import stop_the_step

N = 60
CLASSES = np.arange(N) % 3


def problem(job):
    """Three communities, with edges given one way, a loop, a hub, an isolated node and an empty row."""
    rng = np.random.default_rng(2)
    graph = np.triu(rng.random((N, N)) < np.where(CLASSES[:, None] == CLASSES, 0.2, 0.01))
    graph[3, ::2], graph[5], graph[:, 5] = True, False, False
    x = (rng.random((N, 11)) < 0.3) * rng.random((N, 11)) + np.eye(3, 11)[CLASSES]
    x[7] = 0
    labels = np.where(np.arange(N) % 4 == 0, -1, CLASSES)
    return graph, x, labels, [job.matrix("G", 2.0 * graph), job.array("X", x), job.matrix("S", x),
                              job.array("y", labels)]


def gnn(name="n", **keys):
    return step(name, "gnn", **{"graph": "G", "features": "X", "labels": "y", "epochs": 5, **keys})


def mlp(name="n", **keys):
    return step(name, "mlp", **{"features": "X", "labels": "y", "hidden": [9, 2, 17], "epochs": 3,
                                "batch": 20, **keys})


def weights_of(model):
    return {name: array[()].astype(float) for name, array in model.items()}


def outputs(weights, x, a=None):
    for layer in range(sum(name.startswith("weights") for name in weights)):
        x = (np.maximum(x, 0) if layer else x) @ weights[f"weights{layer}"]
        x = x + weights[f"biases{layer}"] if a is None else a @ x
    return x


def mean_entropy(logits, labels):
    return -log_softmax(logits, axis=1)[np.arange(N), labels][labels >= 0].mean()


def finite_differences(loss, weights, name):
    slopes = np.zeros_like(weights[name])
    for place in np.ndindex(slopes.shape):
        nudge = np.zeros_like(slopes)
        nudge[place] = 1e-7
        slopes[place] = (loss(weights | {name: weights[name] + nudge}) -
                         loss(weights | {name: weights[name] - nudge})) / 2e-7
    return slopes


def adjacency(graph, layer):
    a = 1.0 * (graph | graph.T | np.eye(N, dtype=bool))
    return a if layer == "gin" else a / np.sqrt(np.outer(a.sum(1), a.sum(1)))


@on(("cpu", 1), ("cpu", 3), ("emulated", 2))
@pytest.mark.parametrize("layer,features,hidden",
                         [("gcn", "S", [40, 2]), ("gin", "X", [13, 4]), ("gcn", "X", [5])])
def test_gnn_follows_its_definition_and_steps_by_finite_differences(job, build, ranks, layer, features,
                                                                    hidden):
    """Adam's first step has the gradient's signs, and its second depends on the sizes of both."""
    graph, x, labels, inputs = problem(job)
    keys = {"layer": layer, "features": features, "hidden": hidden, "dropout": 0, "decay": 0.01}
    out = job.run([*inputs, gnn("n0", **keys, epochs=1, rate=1e-20),
                   gnn("n1", **keys, epochs=1, rate=0.1), gnn("n2", **keys, epochs=2, rate=0.1),
                   step("p", "predict", model="n2.model", graph="G", features=features)], build=build,
                  ranks=ranks)
    a, w = adjacency(graph, layer), [weights_of(out[f"n{k}/model"]) for k in range(3)]

    def loss(weights):
        return mean_entropy(outputs(weights, x, a), labels)

    assert np.allclose(out["n2/history"], [loss(w[0]), loss(w[1])], rtol=1e-4)
    assert np.allclose(out["n2/result"], softmax(outputs(w[2], x, a), axis=1), atol=1e-4)
    assert np.allclose(out["p/result"], out["n2/result"], atol=1e-5)
    for name in w[0]:
        first, second = (finite_differences(loss, one, name) + 0.01 * one[name] * (name == "weights0")
                         for one in w[:2])
        wanted = (0.9 * first + second) / 1.9 / (np.sqrt((0.999 * first**2 + second**2) / 1.999) + 1e-8)
        is_clear = np.hypot(first, second) > 1e-5
        assert is_clear.any() and np.allclose((w[1][name] - w[2][name])[is_clear],
                                              0.1 * wanted[is_clear], atol=1e-3)


@on(("cpu", 2), ("cpu", 5), ("emulated", 3))
def test_dropout_is_the_same_on_any_ranks_numbering_and_features(job, build, ranks):
    inputs = problem(job)[3]
    alone = job.run([*inputs, gnn(renumber=False), gnn("whole", dropout=0)])
    out = job.run([*inputs, gnn(renumber=True), gnn("s", features="S")], build=build, ranks=ranks)
    assert all(np.allclose(out[name]["result"], alone["n/result"], atol=1e-5) for name in "ns")
    assert not np.allclose(alone["whole/history"], alone["n/history"], atol=1e-3)
    assert sorted(out["n/order"]) == list(alone["n/order"]) and "are renumbered; groups of" in job.log


def test_renumbering_gathers_communities_and_a_hub_is_summed_in_groups(job):
    n, rng = 5000, np.random.default_rng(0)
    community = rng.permutation(n) // 10
    members = sp.csr_matrix((np.ones(n), (np.arange(n), community)))
    star = sp.csr_matrix((np.ones(n), (np.zeros(n, int), np.arange(n))), (n, n))
    out = job.run([job.matrix("G", members @ members.T), job.matrix("H", star),
                   job.array("y", community % 2),
                   gnn(features="y", epochs=1, renumber=True),
                   gnn("h", graph="H", features="y / 5000", layer="gin", hidden=[], epochs=1)])
    assert (np.ptp(community[out["n/order"]].reshape(-1, 10), axis=1) == 0).all()
    assert np.allclose(out["h/result"][0], softmax(out["h/model/weights0"][0] / 2), atol=1e-4)


@on(("cpu", 1), ("cpu", 3), ("emulated", 3))
@pytest.mark.parametrize("parallel,collectives", [("data", 1), ("every-layer", 5), ("alternate", 3)])
def test_mlp_steps_by_finite_differences_however_it_is_shared(job, build, ranks, parallel, collectives):
    _, x, labels, inputs = problem(job)
    keys = {"parallel": parallel, "batch": N, "decay": 0.01, "hidden": [9, 4, 2]}
    targets = {"c": "y", "r": "X[:, :2] * X[:, 1:3]"}
    out = job.run([*inputs, *(mlp(f"{kind}{k}", **keys, labels=wanted, epochs=max(k, 1), rate=0.1
                                  if k else 1e-20)
                              for kind, wanted in targets.items() for k in range(3))], build=build,
                  ranks=ranks)
    losses = {"c": lambda w: mean_entropy(outputs(w, x), labels),
              "r": lambda w: ((outputs(w, x) - x[:, :2] * x[:, 1:3])**2).sum(1).mean() / 2}
    for kind, loss in losses.items():
        w = [weights_of(out[f"{kind}{k}/model"]) for k in range(3)]
        assert np.allclose(out[f"{kind}2/history"], [loss(w[0]), loss(w[1])], rtol=1e-4)
        for name in w[0]:
            slopes = finite_differences(loss, w[1], name) + 0.01 * w[1][name]
            assert np.allclose(w[1][name] - w[2][name], 0.9 * (w[0][name] - w[1][name]) + 0.1 * slopes,
                               atol=1e-5)
    assert np.allclose(out["r2/result"], outputs(w[2], x), atol=1e-5)
    assert out["c2"].attrs["collectives"] == collectives * (ranks > 1)


@on(("cpu", 1), ("cpu", 3), ("emulated", 2))
def test_cut_weights_have_only_their_bytes_and_adapt(job, build, ranks):
    inputs = problem(job)[3]
    fits = [mlp(f"b{width}", weight_bytes=width) for width in (1, 2, 3, 4)]
    stalls = [mlp(name, weight_bytes="adaptive", threshold=limit, interval=4, parallel="alternate")
              for name, limit in (("always", 1), ("never", -1))]
    alone = job.run([*inputs, mlp()])
    out = job.run([*inputs, *fits, *stalls], build=build, ranks=ranks)
    count, batches = 11 * 9 + 9 * 2 + 2 * 17 + 17 * 3, 3 * 3
    for width in (1, 2, 3, 4):
        bits = out[f"b{width}/model/weights0"][()].view("u4")
        assert not (bits & 0xffffffff >> 8 * width).any() and (bits >> 32 - 8 * width & 255).any()
        assert out[f"b{width}"].attrs["weight_bytes_sent"] == width * count * batches * ranks
    assert np.allclose(out["b4/result"], alone["n/result"], atol=1e-5)
    assert out["always/layer_bytes"][()].tolist() == [[1] * 4, [2] * 4, [3] * 4]
    assert out["never"].attrs["weight_bytes_sent"] == count * batches
    assert (out["never/layer_bytes"][()] == 1).all()


@pytest.mark.parametrize("fit,code,words", [
    (mlp(labels="y - 1"), 2, "item 0 has -2"), (gnn(labels="y * 10**6 + 10**6"), 2,
                                                "a class from 0 to 65535"),
    (gnn(labels="y / 2"), 2, "whole numbers"), (mlp(labels="0 * y - 1"), 2, "has a label"),
    (mlp(labels="y[1:]"), 2, "each of the 60 items"),
    (mlp(labels="X[1:]"), 2, "a row for each of the 60"),
    (mlp(labels="log(X)"), 2, "labels must be finite"),
    (mlp(features="X * 1e39"), 2, "within float32's range"),
    (gnn(features="S * inf"), 2, "features must be finite"), (gnn(features="X[1:]"), 2,
                                                              "60 nodes, but the features have 59"),
    (mlp(interval=3), 2, "need weight_bytes: adaptive"),
    (gnn(graph="X"), 2, "must be square"), (mlp(rate=1e30), 1, "lower the rate"),
    (gnn(rate=1e30), 1, "lower the rate")])
def test_a_mistake_is_named(job, fit, code, words):
    job.run([*problem(job)[3], fit], code=code, ranks=2)
    assert job.errors.count(words) == 1


@pytest.mark.parametrize("fit,keys,words", [(gnn(), {}, "needs the key 'graph'"),
                                            (mlp(), {"graph": "G"}, "takes no graph"),
                                            (mlp(), {"features": "X[0]"}, "write x[None, :]")])
def test_check_refuses_a_prediction_that_cannot_be_made(job, fit, keys, words):
    job.write_deck([*problem(job)[3], fit,
                    step("p", "predict", **{"model": "n.model", "features": "X", **keys})])
    job.call("check", "deck.yaml", code=2)
    assert words in job.errors


@on(("cpu", 2), ("emulated", 2))
@pytest.mark.parametrize("fit",
                         [gnn(epochs=100, features="S"),
                          mlp(epochs=100, batch=30, parallel="alternate", weight_bytes="adaptive")],
                         ids=["gnn", "mlp"])
def test_a_stopped_training_goes_on_to_the_same_bits(job, build, ranks, fit):
    steps = [*problem(job)[3], fit]
    whole = job.run(steps, build=build, ranks=ranks)["n"]
    job.output.unlink()
    stop_the_step(job, build=build, ranks=ranks)
    out = job.run(steps, "--resume", build=build, ranks=ranks)["n"]
    assert out.attrs["resumed_from"] > 0
    assert out.attrs.get("weight_bytes_sent") == whole.attrs.get("weight_bytes_sent")
    assert all(np.array_equal(out[name], whole[name]) for name in ("result", "history"))


@pytest.mark.parametrize("ranks,rank,stride", [(1, 0, 2), (2, 1, 7)])
def test_each_allocation_of_the_networks_may_fail(job, ranks, rank, stride):
    job.write_deck([step("G", "poisson", grid=[3, 2]), step("y", "compute", formula="arange(6) % 2"),
                    gnn(features="G", epochs=2, renumber=True, hidden=[2, 3]),
                    step("p", "predict", model="n.model", graph="G", features="dense(G)"),
                    mlp("a", features="y", labels="y / 2", epochs=2, parallel="every-layer"),
                    mlp("b", features="y", epochs=2, parallel="alternate", weight_bytes="adaptive")],
                   **({"checkpoint_every": 0} if rank else {}))
    job.call("deck.yaml", rank, stride * (23 if SANITIZED else 1), program="failing-allocations",
             ranks=ranks, threads=1)
    assert int(re.search(r"(\d+) runs", job.errors)[1]) > 3


def test_the_examples_learn_and_the_report_draws_them(job, executable):
    for name in ("communities", "surrogate"):
        job.call("run", ROOT / f"inputs/{name}.yaml", f"output={name}.h5")
    with kerndeck.Output(job.folder / "communities.h5") as out:
        assert out["right"][0] > 0.9 > 0.7 > out["right_alone"][0]
    write_report([job.folder / "communities.h5", job.folder / "surrogate.h5"], job.folder / "page.html")
    page = (job.folder / "page.html").read_text()
    assert all(title in page for title in ("Loss: linked", "Loss: net", "Bytes of a weight: net"))
