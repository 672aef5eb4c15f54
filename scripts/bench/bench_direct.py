"""Sparse LU beside MUMPS, SuperLU_DIST and UMFPACK, and Cholesky and its solves beside CHOLMOD."""

import statistics
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from measure import (ONE_CORE, PEERS, SPLITS, THREADS_ONLY, Request, Row, Split, Step, launch,
                     matrix_of, peak_bytes, race, run_deck)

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


def peer(folder: Path, program: str, *words: str, figure: int = 0) -> Callable[[Split], float]:
    return lambda split: float(launch([PEERS / program, "a.csc", *words], split,
                                      folder).split()[figure])


def lu(side: int, folder: Path, repeats: int) -> Iterator[Row]:
    source: Step = {"op": "poisson", "grid": [side] * 3, "convection": 1}
    store(source, folder)
    times = race({"ours": (Ours(job(source), folder), SPLITS),
                  "MUMPS": (peer(folder, "mumps_solve"), SPLITS),
                  "SuperLU_DIST": (peer(folder, "superlu_solve"), SPLITS)}, repeats)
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
                  "peer": (peer(folder, "suitesparse_solve", "cholmod"), [ONE_CORE, *THREADS_ONLY])},
                 repeats)
    own, other = times["ours"], times["peer"]
    yield Row(f"Cholesky {side}^3", "x CHOLMOD", other.seconds / own.seconds,
              f"{own.seconds:.3g} s on {own.way}; {other.seconds:.3g} s on {other.way}")
    rate, ceiling = statistics.median(ours.rates[own.way]), 2e-9 * n**3 / times["dgemm"].seconds
    yield Row(f"Cholesky {side}^3", "of dgemm", rate / ceiling,
              f"the numeric phase at {rate:.3g} Gflop/s; dgemm at {ceiling:.3g}")


def further_solves(side: int, folder: Path, repeats: int) -> Iterator[Row]:
    """kerndeck's refine x and measure its error, and CHOLMOD's do neither."""
    source: Step = {"op": "poisson", "grid": [side] * 3}
    n = store(source, folder)
    for figure, columns in enumerate((1, 16), 1):
        solves: list[Step] = [{**SOLVE, "name": f"x{i}", "rhs": "b", "save": False} for i in range(7)]
        loads: Step = {"name": "b", "op": "random", "shape": [n, columns]}
        steps = [*job(source), loads, *solves]

        def ours(split: Split) -> float:
            with run_deck(steps, split, folder) as out:
                return statistics.median(float(out[one["name"]].attrs["seconds"]) for one in solves)

        times = race({"ours": (ours, SPLITS),
                      "peer": (peer(folder, "suitesparse_solve", "cholmod", figure=figure),
                               [ONE_CORE, *THREADS_ONLY])}, repeats)
        own, other = times["ours"], times["peer"]
        yield Row(f"{columns} more at {side}^3", "x CHOLMOD", other.seconds / own.seconds,
                  f"{own.seconds:.3g} s on {own.way}; {other.seconds:.3g} s on {other.way}")


def given(path: Path, folder: Path, repeats: int) -> Row:
    source: Step = {"op": "read", "file": str(path)}
    store(source, folder)
    times = race({"ours": (Ours(job(source, "auto"), folder), [ONE_CORE, *SPLITS]),
                  "peer": (peer(folder, "suitesparse_solve", "umfpack"), [ONE_CORE, *THREADS_ONLY])},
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
    for side in (40, 56):
        yield from lu(side, folder, asked.repeats)
        yield from cholesky(side, folder, asked.repeats)
    yield from further_solves(40, folder, asked.repeats)
    yield shared_memory(56, folder)
