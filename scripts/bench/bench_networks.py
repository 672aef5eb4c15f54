"""`gnn` and `mlp` beside PyTorch; and what renumbering, alternate layers and cut weights gain."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

import h5py
import numpy as np
import scipy.io
import scipy.sparse as sp
from contest import WAYS, store_arrays, timed_command
from measure import ONE_CORE, PEERS, ROOT, Request, Row, Split, Step, race, run_deck

PEER = [ROOT / "build/torch/bin/python", "-B", "-Wignore", Path(__file__).with_name("network_peers.py")]
GNN: Step = {"name": "r", "op": "gnn", "graph": "G", "features": "X", "labels": "y"}
MLP: Step = {"name": "r", "op": "mlp", "features": "X", "labels": "y"}


@dataclass(frozen=True)
class Problem:
    name: str
    arrays: dict[str, Any]
    """X, and perhaps G and the settings that the peer needs."""
    classes: Any
    is_known: Any

    def store(self, folder: Path) -> list[Step]:
        return store_arrays(self.arrays | {"y": np.where(self.is_known, self.classes, -1)}, folder)

    def accuracy(self, found: Any) -> float:
        return float((found == self.classes)[~self.is_known].mean())


def community_graph(name: str, n: int, degree: float, size: int, sparse_width: int = 0) -> Problem:
    """Nine edges in ten stay within a community, whose class tilts its features. It is shuffled."""
    rng = np.random.default_rng(n)
    ends = rng.integers(n, size=int(n * degree / 2))
    near = np.minimum(ends // size * size + rng.integers(size, size=len(ends)), n - 1)
    others = np.where(rng.random(len(ends)) < 0.9, near, rng.integers(n, size=len(ends)))
    place = rng.permutation(n)
    half = sp.csr_matrix((np.ones(len(ends)), (place[ends], place[others])), (n, n))
    classes = np.argsort(place) // size % 7
    x = rng.normal(size=(n, 64)) + rng.normal(size=(7, 64))[classes]
    if sparse_width:
        chances = 0.009 + 0.026 * (np.arange(sparse_width) % 7 == classes[:, None])
        x = sp.csr_matrix((rng.random(chances.shape) < chances) / 18)
    return Problem(name, {"G": half + half.T, "X": x}, classes, rng.random(n) < 0.05)


def given_graph(graph: Path, features: Path, labels: Path) -> Problem:
    """The table has a node's label and whether it is `train`. The features' rows are scaled to 1."""
    cells = np.loadtxt(labels, str, delimiter=",", skiprows=1)
    x = scipy.io.mmread(str(features)).tocsr()
    arrays = {"G": scipy.io.mmread(str(graph)).tocsr(),
              "X": sp.diags(1 / np.maximum(x.sum(1).A1, 1)) @ x}
    return Problem(graph.stem, arrays, cells[:, 0].astype(int), cells[:, 1] == "train")


def clusters(name: str, n: int, width: int, hidden: Sequence[int], batch: int) -> Problem:
    rng = np.random.default_rng(n)
    classes = rng.integers(10, size=n)
    x = (rng.normal(size=(10, width))[classes] + 2 * rng.normal(size=(n, width))) / width ** 0.5
    return Problem(name, {"X": x, "hidden": hidden, "batch": [batch]}, classes, np.arange(n) % 5 > 0)


def given_table(path: Path) -> Problem:
    """Its columns are the label, train or test, and the features, which are scaled to at most 1."""
    cells = np.loadtxt(path, str, delimiter=",", skiprows=1)
    x = cells[:, 2:].astype(float)
    return Problem(path.stem, {"X": x / x.max(), "hidden": [128, 128], "batch": [32]},
                   cells[:, 0].astype(int), cells[:, 1] == "train")


def perceptron(problem: Problem, epochs: int) -> Step:
    return MLP | {"hidden": problem.arrays["hidden"], "batch": problem.arrays["batch"][0],
                  "epochs": epochs}


def phase_seconds(out: h5py.File, phase: str) -> float:
    return float(out["r/timers"].attrs[phase][-1])


def beside_pytorch(problem: Problem, epochs: int, folder: Path, repeats: int) -> Iterator[Row]:
    """An epoch of a GCN, or all of a perceptron's."""
    is_graph, reads, accuracies = "G" in problem.arrays, problem.store(folder), []
    fit = GNN | {"epochs": epochs} if is_graph else perceptron(problem, epochs)

    def ours(split: Split) -> float:
        with run_deck([*reads, fit], split, folder) as out:
            accuracies.append(problem.accuracy(out["r/result"][()].argmax(1)))
            return phase_seconds(out, "train") / (epochs if is_graph else 1)

    peer = timed_command([*PEER, "gcn" if is_graph else "mlp", epochs], folder)
    for cores, own_ways, peer_ways in WAYS:
        times = race({"ours": (ours, own_ways), "peer": (peer, peer_ways)}, repeats)
        own, theirs = times["ours"], problem.accuracy(np.load(folder / "answer.npy"))
        if min(accuracies) < theirs - 0.04:
            raise SystemExit(f"{problem.name}: accuracy {min(accuracies)}, PyTorch's {theirs}")
        yield Row(f"{problem.name}, {cores}", "x PyTorch", times["peer"].seconds / own.seconds,
                  f"{own.way}: {1e3 * own.seconds:.4g} ms, its {1e3 * times['peer'].seconds:.4g}; "
                  f"accuracy {min(accuracies):.3f}, its {theirs:.3f}")


def renumbering(problem: Problem, hidden: int, folder: Path, repeats: int, epochs: int = 8) -> Row:
    reads, found = problem.store(folder), dict[bool, list[tuple[float, float]]]()
    for renumbers in [True, False] * repeats:
        fit = GNN | {"epochs": epochs, "renumber": renumbers, "hidden": hidden}
        with run_deck([*reads, fit], ONE_CORE, folder) as out:
            setup = phase_seconds(out, "renumber") + phase_seconds(out, "setup")
            found.setdefault(renumbers, []).append((setup, phase_seconds(out, "train") / epochs))
    (start, fast), (plain_start, slow) = (np.median(found[way], axis=0) for way in (True, False))
    cost = start - plain_start
    return Row(f"renumbering, {hidden} wide", "epochs to pay", cost / (slow - fast)
               if slow > fast else np.inf,
               f"{cost:.3g} s, for epochs of {1e3 * fast:.3g} ms, not {1e3 * slow:.3g}")


def alternate_layers(folder: Path, repeats: int, layers: int = 16, epochs: int = 4) -> Row:
    """A layer's time is its share of an undelayed batch."""
    problem = clusters("deep", 3200, 256, [256] * layers, 256)
    reads, batches = problem.store(folder), epochs * problem.is_known.sum() / 256

    def seconds(parallel: str, delay: float, split: Split) -> float:
        options = ["-x", f"LD_PRELOAD={PEERS / 'slow_network.so'}", "-x", f"REDUCTION_DELAY={delay}"]
        with run_deck([*reads, perceptron(problem, epochs) | {"parallel": parallel}], split, folder,
                      options=options) as out:
            return phase_seconds(out, "train")

    two = [Split(2, 1)]
    plain = race({"alternate": (partial(seconds, "alternate", 0), two)}, repeats)["alternate"]
    delay = plain.seconds / batches / layers
    times = race({way: (partial(seconds, way, delay), two) for way in ("alternate", "every-layer")},
                 repeats)
    return Row("alternate layers, 2 ranks", "x every layer",
               times["every-layer"].seconds / times["alternate"].seconds,
               f"with a delay of {1e3 * delay:.3g} ms")


def adaptive_bytes(problem: Problem, folder: Path) -> Row:
    ways = ("adaptive", 4)
    fits = [perceptron(problem, 30) | {"name": f"by_{way}_{seed}", "weight_bytes": way, "seed": seed}
            for way in ways for seed in range(5)]
    with run_deck([*problem.store(folder), *fits], ONE_CORE, folder) as out:
        runs = [[out[f"by_{way}_{seed}"] for seed in range(5)] for way in ways]
        sent = [median(int(one.attrs["weight_bytes_sent"]) for one in five) for five in runs]
        scores = [median(problem.accuracy(one["result"][()].argmax(1)) for one in five)
                  for five in runs]
    return Row(f"AWP, {problem.name}", "of 4 bytes' traffic", sent[0] / sent[1],
               f"accuracy {scores[0]:.3f} for {scores[1]:.3f}")


def run(asked: Request, folder: Path) -> Iterator[Row]:
    """Four files may take the place of the small generated problems: a graph, its features, its
    labels, and a table of items."""
    if len(asked.matrices) == 4:
        small_graph, table = given_graph(*asked.matrices[:3]), given_table(asked.matrices[3])
    else:
        small_graph = community_graph("small graph", 2708, 4, 100, 1433)
        table = clusters("small table", 1797, 64, [128, 128], 32)
    large_graph = community_graph("200,000 nodes", 200_000, 15, 200)
    wide = clusters("3 layers of 1,024", 3200, 1024, [1024] * 3, 256)
    for problem, epochs in ((small_graph, 200), (large_graph, 12), (table, 30), (wide, 2)):
        if not asked.cases or problem.name in asked.cases:
            yield from beside_pytorch(problem, epochs, folder, asked.repeats)
    if not asked.cases or "methods" in asked.cases:
        for hidden in (16, 64):
            yield renumbering(large_graph, hidden, folder, asked.repeats)
        yield alternate_layers(folder, asked.repeats)
        yield adaptive_bytes(table, folder)
