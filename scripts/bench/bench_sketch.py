"""The example sketches beside `matmul`, SciPy and compiled C, and their traffic beside its formulas."""

import re
import textwrap
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import bench_matmul
import h5py
import numpy as np
from bench_formulas import python_peer
from contest import Contest, compute, hold, own_seconds, store_inputs
from measure import CORES, PEERS, ROOT, Request, Row, Split, Step, launch, race
from monitor import monitored


def sketch(example: str, name: str, grid: dict[str, object], **variables: object) -> Step:
    """With the program of an example deck, which is the lines under its `program: |`."""
    deck = (ROOT / f"inputs/sketch_{example}.yaml").read_text()
    program = textwrap.dedent(re.findall(r"program: \|\n((?: {6}.*\n)+)", deck)[0])
    settings = "".join(f"{key} = {value}\n" for key, value in variables.items())
    return {"name": name, "op": "sketch", "grid": grid, "program": settings + program, "save": False}


def products(n: int, q: int, c: int) -> dict[str, list[Step]]:
    by_hand = bench_matmul.checked_product((n, n, n), algorithm="2.5d", replication=c)
    sketched = sketch("product", "p", {"i": q, "j": q, "k": c}, c=c)
    return {"matmul": by_hand, "sketch": [sketched if one["name"] == "p" else one for one in by_hand]}


def product_speed(q: int, c: int, folder: Path, repeats: int) -> Row:
    split = Split(q * q * c, max(CORES // (q * q * c), 1))
    times = race({name: (partial(bench_matmul.ours, steps, folder), [split])
                  for name, steps in products(4096, q, c).items()}, repeats)
    return bench_matmul.ratio(f"4096^3 on {q} x {q} x {c}", "x matmul", times["sketch"],
                              times["matmul"])


def traffic(case: str, steps: list[Step], ranks: int, placed: int, formula: float, folder: Path) -> Row:
    """The monitor also sees the `placed` words of the splits, less those that a rank had already."""
    seen = monitored(steps, ranks, folder)
    with h5py.File(folder / "out.h5") as out:
        counted = int(out[str(steps[-1]["name"])].attrs["words_moved"])
    if not counted <= seen.words <= 1.01 * (counted + placed):
        raise SystemExit(f"{case}: Open MPI saw {seen.words} words, not {counted} + up to {placed}")
    return Row(f"{case} on {ranks} ranks", "x its formula", counted / formula,
               f"counted {counted}; with the splits, Open MPI saw {seen.words}")


def product_traffic(q: int, c: int, folder: Path, n: int = 768) -> Iterator[Row]:
    """Two tilts, two shifts a step but for the last, and a reduce-scatter."""
    block, both = (n // q) ** 2, products(n, q, c)
    yield traffic(f"2.5D, c = {c}", both["sketch"][:3], q * q * c, 2 * block,
                  (2 * q // c + 1 - 1 / c) * block, folder)
    with h5py.File(folder / "out.h5") as out:
        sketched = int(out["p"].attrs["words_moved"])
    seen = monitored(both["matmul"][:3], q * q * c, folder)
    with h5py.File(folder / "out.h5") as out:
        by_hand = int(out["p"].attrs["words_moved"])
    replicated = 2 * block * (c > 1)
    yield Row(f"2.5D, c = {c} on {q * q * c} ranks", "x matmul's words",
              (sketched + replicated) / by_hand,
              f"with the {replicated} of the layers' copies; for matmul Open MPI saw {seen.words}")


def forces_traffic(ranks: int, c: int, folder: Path, n: int = 4096) -> Row:
    """The layers' copies of the bodies come by the split."""
    block = 3 * n * c // ranks
    steps: list[Step] = [{"name": "x", "op": "random", "shape": [n, 3]},
                         sketch("forces", "r", {"p": ranks // c, "layer": c}, c=c, softening=0.01)]
    return traffic(f"1.5D, c = {c}", steps, ranks, block,
                   3 * (n / c + (2 * c - 1) * n / ranks) - block if c > 1 else 3 * n - block, folder)


def forces(folder: Path, repeats: int, n: int = 20_000) -> Iterator[Row]:
    inputs = store_inputs([{"name": "x", "op": "random", "shape": [n, 3], "save": True}], folder)
    with h5py.File(folder / "inputs.h5") as file:
        file["x/result"][()].T.tofile(folder / "x.raw")

    def compiled(split: Split) -> float:
        seconds = float(launch([PEERS / "all_pairs", n], split, folder))
        np.save(folder / "answer.npy", np.fromfile(folder / "forces.raw").reshape(3, n).T)
        return seconds

    step = sketch("forces", "r", {"p": "ranks", "layer": 1}, c=1, softening=0.01)
    yield from hold(Contest("all-pairs forces", [*inputs, step], compute("answer", "r"),
                            {"compiled C": compiled}, own_seconds), folder, repeats)


def shortest_paths(folder: Path, repeats: int, n: int = 2048) -> Iterator[Row]:
    """Every edge is there, so SciPy skips nothing either."""
    lengths = compute("lengths", f"(arange({n})[:, None] != arange({n})) * (1.001 + noise)")
    inputs = store_inputs([{"name": "noise", "op": "random", "shape": [n, n]}, lengths], folder)
    step = sketch("paths", "r", {"i": 1, "j": 1, "k": "ranks"}, panel=128)
    yield from hold(Contest("Floyd-Warshall", [*inputs, step], compute("answer", "r"),
                            {"SciPy": python_peer(folder, "shortest_paths", 1)}, own_seconds),
                    folder, repeats)


def run(asked: Request, folder: Path) -> Iterator[Row]:
    if asked.only_files:
        return
    for q, c in ((1, 1), (2, 1), (2, 2)):
        yield product_speed(q, c, folder, max(asked.repeats, 5))
    for q, c in ((4, 1), (8, 1), (4, 4)):
        yield from product_traffic(q, c, folder)
    for ranks, c in ((16, 1), (16, 2), (64, 4)):
        yield forces_traffic(ranks, c, folder)
    yield from forces(folder, asked.repeats)
    yield from shortest_paths(folder, asked.repeats)
