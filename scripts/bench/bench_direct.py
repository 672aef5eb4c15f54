"""Sparse LU beside MUMPS, SuperLU_DIST and UMFPACK, and Cholesky and its solves beside CHOLMOD."""

import statistics
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from measure import (ONE_CORE, PEERS, RANKS_ONLY, SPLITS, THREADS_ONLY, Request, Row, Split, Step,
                     launch,
                     matrix_of, peak_bytes, race, run_deck)

ONE_RANK = [ONE_CORE, *THREADS_ONLY]
SOLVE: Step = {"name": "x", "op": "solve", "factors": "F", "rhs": "manufactured",
               "expect": "backward_error < 1e-15"}


def store(source: Step, folder: Path) -> int:
    """For the peers. Returns the order."""
    a = matrix_of(source, folder).tocsc()
    integers = np.concatenate([[a.shape[0], a.nnz], a.indptr, a.indices]).astype("i4")
    reals = np.append(a.data, a @ np.ones(a.shape[0]))
    (folder / "a.csc").write_bytes(integers.tobytes() + reals.tobytes())
    return int(a.shape[0])


def job(source: Step, ordering: str = "metis") -> list[Step]:
    return [{"name": "A", **source}, {"name": "F", "op": "factor", "matrix": "A", "ordering": ordering},
            SOLVE]


class Ours:
    """Times a job's factor and solve, and keeps the numeric phase's rates by split."""

    def __init__(self, steps: list[Step], folder: Path) -> None:
        self.steps, self.folder = steps, folder
        self.rates: dict[Split, list[float]] = {}

    def __call__(self, split: Split) -> float:
        with run_deck(self.steps, split, self.folder) as out:
            self.rates.setdefault(split, []).append(out["F"].attrs["gflops"])
            return float(out["F"].attrs["seconds"] + out["x"].attrs["seconds"])


def peer(folder: Path, program: str, *words: str) -> Callable[[Split], float]:
    return lambda split: float(launch([PEERS / program, "a.csc", *words], split,
                                      folder).split()[0])


def lu(side: int, folder: Path, repeats: int) -> Iterator[Row]:
    source: Step = {"op": "poisson", "grid": [side] * 3, "convection": 1}
    store(source, folder)
    times = race({"ours": (Ours(job(source), folder), SPLITS),
                  "MUMPS": (peer(folder, "mumps_solve"), SPLITS),
                  "SuperLU_DIST": (peer(folder, "superlu_solve"), RANKS_ONLY)},
                 repeats)
    own = times.pop("ours")
    for name, other in times.items():
        yield Row(f"LU {side}^3", f"x {name}", other.seconds / own.seconds,
                  f"{own.seconds:.3g} s on {own.way}; {other.seconds:.3g} s on {other.way}")


def cholesky(side: int, folder: Path, repeats: int) -> Iterator[Row]:
    source: Step = {"op": "poisson", "grid": [side] * 3}
    store(source, folder)
    ours, n = Ours(job(source), folder), 3000

    def dgemm(split: Split) -> float:
        return float(launch([PEERS / "openblas_gemm", n, n, n, "float64"], split, folder))

    times = race({"ours": (ours, SPLITS), "dgemm": (dgemm, THREADS_ONLY),
                  "peer": (peer(folder, "suitesparse_solve", "cholmod"), ONE_RANK)},
                 repeats)
    own, other = times["ours"], times["peer"]
    yield Row(f"Cholesky {side}^3", "x CHOLMOD", other.seconds / own.seconds,
              f"{own.seconds:.3g} s on {own.way}; {other.seconds:.3g} s on {other.way}")
    rate, ceiling = statistics.median(ours.rates[own.way]), 2e-9 * n**3 / times["dgemm"].seconds
    yield Row(f"Cholesky {side}^3", "of dgemm", rate / ceiling,
              f"the numeric phase at {rate:.3g} Gflop/s; dgemm at {ceiling:.3g}")


def further_solves(side: int, folder: Path, repeats: int) -> Iterator[Row]:
    """One run gives every case's time. CHOLMOD neither refines x nor measures its error."""
    source: Step = {"op": "poisson", "grid": [side] * 3}
    n, steps = store(source, folder), job(source)
    cases = ((1, True), (1, False), (16, True))
    for case, (columns, refine) in enumerate(cases):
        steps.append({"name": f"b{case}", "op": "random", "shape": [n, columns]})
        steps += [{**SOLVE, "name": f"x{case}_{i}", "rhs": f"b{case}", "refine": refine,
                   "expect": "backward_error < 1e-14"} for i in range(7)]

    def ours(split: Split) -> list[float]:
        with run_deck(steps, split, folder) as out:
            return [statistics.median(out[f"x{case}_{i}"].attrs["seconds"] for i in range(7))
                    for case in range(len(cases))]

    def cholmod(split: Split) -> list[float]:
        _, one, many = launch([PEERS / "suitesparse_solve", "a.csc", "cholmod"], split, folder).split()
        return [float(one if columns == 1 else many) for columns, _ in cases]

    rounds = [([ours(split) for split in SPLITS], [cholmod(split) for split in ONE_RANK])
              for _ in range(repeats)]
    own, other = (np.median(times, axis=0).min(axis=0) for times in zip(*rounds))
    for case, (columns, refine) in enumerate(cases):
        yield Row(f"{columns} more, refine: {refine}", "x CHOLMOD", other[case] / own[case],
                  f"{own[case]:.3g} s; {other[case]:.3g} s")


def given(path: Path, folder: Path, repeats: int) -> Row:
    source: Step = {"op": "read", "file": str(path)}
    store(source, folder)
    times = race({"ours": (Ours(job(source, "auto"), folder), [ONE_CORE, *SPLITS]),
                  "peer": (peer(folder, "suitesparse_solve", "umfpack"), ONE_RANK)},
                 repeats)
    own, other = times["ours"], times["peer"]
    return Row(path.name, "x UMFPACK", other.seconds / own.seconds,
               f"{own.seconds:.3g} s on {own.way}; {other.seconds:.3g} s on {other.way}")


def shared_memory(side: int, folder: Path) -> Row:
    def largest(size: int, ranks: int) -> int:
        source: Step = {"op": "poisson", "grid": [size] * 3, "convection": 1}
        return max(peak_bytes(job(source), Split(ranks, 1), folder))

    one, four = (largest(side, ranks) - largest(4, ranks) for ranks in (1, 4))
    return Row(f"LU {side}^3 on 4 ranks", "of one's memory", four / one,
               f"{four / 2**20:.0f} and {one / 2**20:.0f} MiB beyond start-up")


def run(asked: Request, folder: Path) -> Iterator[Row]:
    for path in asked.matrices:
        yield given(path, folder, asked.repeats + 2)
    if asked.only_files:
        return
    for side, repeats in ((40, asked.repeats), (56, max(asked.repeats - 2, 1))):
        yield from lu(side, folder, repeats)
        yield from cholesky(side, folder, repeats)
    yield from further_solves(40, folder, asked.repeats)
    yield shared_memory(56, folder)
