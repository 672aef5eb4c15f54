"""Formulas beside numexpr, scikit-learn, NumPy, SciPy and GraphBLAS, and the cost of a loop's pass."""

import sys
from collections.abc import Callable, Iterator
from pathlib import Path

import h5py
import numpy as np
import scipy.sparse as sp
from contest import Contest, compute, hold, positive, repeated, store_inputs, timed_command
from measure import (ONE_CORE, PEERS, SPLITS, Request, Row, Split, Step, launch, peak_bytes, race,
                     run_deck)
from peer_job import stored

PEER = [sys.executable, "-B", Path(__file__).with_name("formula_peers.py")]
TWELVE = "exp(-x * x) * sqrt(y) + (x - y) * (x + y) / (2 + y * y)"
GAUSSIAN = """P = U * (X @ V.T) / (U @ (V @ V.T) + 1e-30)
              Q = V * (P.T @ X) / (P.T @ P @ V + 1e-30)"""
KULLBACK_LEIBLER = """P = U * ((X / (U @ V)) @ V.T) / sum(V, axis=1)
                      Q = V * (P.T @ (X / (P @ V))) / sum(P, axis=0)[:, None]"""


def python_peer(folder: Path, *words: object) -> Callable[[Split], float]:
    return timed_command([*PEER, *words], folder)


def elementwise(folder: Path, repeats: int) -> Iterator[Row]:
    inputs = store_inputs([*positive("x", 1 << 24), *positive("y", 1 << 24)], folder)
    for case, formula in (("a x + b y", "2.5 * x + 0.3 * y"), ("twelve operations", TWELVE)):
        steps = [*inputs, repeated(5, compute("r", formula))]
        yield from hold(Contest(case, steps, compute("some", f"({formula})[::1024]"),
                                {"numexpr": python_peer(folder, "elementwise", 5, formula)}),
                        folder, repeats)


def factorizations(folder: Path, repeats: int) -> Iterator[Row]:
    rows, columns, entries, k = 50_000, 10_000, 2_500_000, 32
    rng = np.random.default_rng(1)
    places = (rng.integers(rows, size=entries), rng.integers(columns, size=entries))
    x = sp.csr_matrix((rng.uniform(1, 5, entries), places), (rows, columns))
    with h5py.File(folder / "x.h5", "w") as file:
        file.create_group("X").update(data=x.data, indices=x.indices, indptr=x.indptr)
        file["X"].attrs.update({"encoding-type": "csr_matrix", "shape": x.shape})
    inputs = store_inputs([{"name": "X", "op": "read", "file": "x.h5", "save": True},
                           *positive("U0", rows, k), *positive("V0", k, columns)], folder)
    for case, formula, beta, passes in (("GNMF", GAUSSIAN, 2, 7), ("KL NMF", KULLBACK_LEIBLER, 1, 3)):
        loop = repeated(passes, compute("r", formula, keep=["P"]), start={"V": "V0", "U": "U0"},
                        next={"U": "r.P", "V": "r"})
        peer = python_peer(folder, "factorization", passes, beta)
        yield from hold(Contest(case, [*inputs, loop], compute("last", "passes"),
                                {"scikit-learn": peer}),
                        folder, repeats if beta == 2 else min(repeats, 2))


def nearest(folder: Path, repeats: int) -> Iterator[Row]:
    inputs = store_inputs([*positive("P", 16384, 64), *positive("Q", 16384, 64)], folder)
    formula = "max(P @ Q.T, axis=1)"
    yield from hold(Contest("max(P @ Q.T)", [*inputs, repeated(1, compute("r", formula))],
                            compute("last", formula), {"NumPy": python_peer(folder, "nearest", 1)}),
                    folder, repeats)
    ours = peak_bytes([*inputs, compute("r", formula)], SPLITS[0], folder)[0]
    launch(["/usr/bin/time", "-o", "peak", "-f", "%M", *PEER, "nearest", 1], SPLITS[0], folder)
    theirs = 1024 * int((folder / "peak").read_text())
    yield Row("max(P @ Q.T)", "x less memory", theirs / ours,
              f"{ours >> 20} MiB; NumPy {theirs >> 20} MiB")


def square(case: str, source: Step, folder: Path, repeats: int) -> Iterator[Row]:
    inputs = store_inputs([{"name": "A", **source, "save": True}], folder)
    with h5py.File(folder / "inputs.h5") as file:
        a = stored(file["A/result"])
    words = np.concatenate([[a.shape[0], a.nnz], a.indptr, a.indices]).astype("i8")
    (folder / "a.csr").write_bytes(words.tobytes() + a.data.tobytes())

    def graphblas(split: Split) -> float:
        return float(launch([PEERS / "graphblas_square", "a.csr", 7], split, folder).split()[0])

    probe = compute("probe", "sparse(A @ A) @ cos(arange(A.shape[1]))")
    yield from hold(Contest(f"A^2, {case}", [*inputs, repeated(7, compute("r", "A @ A"))], probe,
                            {"SciPy": python_peer(folder, "square", 7), "GraphBLAS": graphblas}),
                    folder, repeats)


def traffic(folder: Path) -> Row:
    formula = "X * log(U @ V.T + 1e-12)"
    steps = [*positive("X", 4000, 4000), *positive("U", 4000, 32), *positive("V", 4000, 32),
             compute("fused", formula), compute("apart", formula, fuse=False)]
    for step in steps:
        step["save"] = False
    with run_deck(steps, Split(8, 1), folder) as out:
        fused, apart = (int(out[name].attrs["words_moved"]) for name in ("fused", "apart"))
    return Row("X * log(U @ V.T), 8 ranks", "x fewer words", apart / fused,
               f"{fused} a rank; unfused {apart}")


def pass_cost(folder: Path, repeats: int) -> Row:
    """With its tiny kernel, and with a plan that is made again since it holds the pass's number."""
    def microseconds(formula: str) -> float:
        loop = repeated(20_000, compute("r", formula), start={"s": "zeros(8)"}, next={"s": "r"})
        with run_deck([loop], ONE_CORE, folder) as out:
            return float(1e6 * out["passes"].attrs["seconds"] / 20_000)

    times = race({name: (microseconds, [name]) for name in ("s + 1", "s + pass")}, repeats)
    return Row("a loop's pass", "microseconds", times["s + 1"].seconds,
               f"s + 1 on 8 numbers; s + pass takes {times['s + pass'].seconds:.3g}")


def run(asked: Request, folder: Path) -> Iterator[Row]:
    for path in asked.matrices:
        yield from square(path.name, {"op": "read", "file": str(path)}, folder, asked.repeats)
    if asked.only_files:
        return
    for contests in (elementwise, factorizations, nearest):
        yield from contests(folder, asked.repeats)
    yield from square("48^3 grid", {"op": "poisson", "grid": [48] * 3}, folder, asked.repeats)
    yield traffic(folder)
    yield pass_cost(folder, asked.repeats)
