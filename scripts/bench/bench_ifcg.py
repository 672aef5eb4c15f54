"""IFCG beside PETSc's conjugate gradients, its memory, and the speed of reading Matrix Market."""

import statistics
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import scipy.sparse as sp
from measure import (ONE_CORE, PEERS, RANKS_ONLY, SPLITS, Request, Row, Split, Step, launch,
                     matrix_of, peak_bytes, race, run_deck)

TOLERANCE = 1e-8
GRIDS: dict[str, Step] = {
    "128^3 star, contrast 100": {"op": "poisson", "grid": [128] * 3, "contrast": 100},
    "96^3 box, contrast 100": {"op": "poisson", "grid": [96] * 3, "contrast": 100,
                               "stencil": "box"},
}
SOLVE: Step = {"name": "u", "op": "ifcg", "matrix": "A", "rhs": "manufactured"}


def write_petsc_binary(a: sp.csr_matrix, path: Path) -> None:
    matrix_class_id = 1211216
    with path.open("wb") as file:
        for integers in ([matrix_class_id, *a.shape, a.nnz], np.diff(a.indptr), a.indices):
            np.asarray(integers, ">i4").tofile(file)
        a.data.astype(">f8").tofile(file)


def compare_solvers(case: str, source: Step, folder: Path, repeats: int) -> Iterator[Row]:
    a = matrix_of(source, folder)
    b = a @ np.ones(a.shape[0])
    write_petsc_binary(a, folder / "a.petsc")
    notes = {}

    def ours(split: Split) -> float:
        with run_deck([{"name": "A", **source}, SOLVE], split, folder) as out:
            residual = np.linalg.norm(b - a @ out["u/result"][()].ravel()) / np.linalg.norm(b)
            if residual > 1.01 * TOLERANCE:
                raise SystemExit(f"{case}: kerndeck's answer has a residual of {residual}")
            notes["ifcg1"] = f"{out['u'].attrs['iterations']} iterations"
            return float(out["u"].attrs["seconds"])

    def petsc(method: str, split: Split) -> float:
        command = [PEERS / "petsc_cg", "-f", "a.petsc", "-ksp_type", method, "-pc_type", "jacobi"]
        seconds, iterations, residual = launch(command, split, folder).split()
        missed = "" if float(residual) <= 2 * TOLERANCE else f", residual {residual}"
        notes[method] = f"{iterations} iterations{missed}"
        return float(seconds)

    # PETSc has no threads. A small matrix may be faster on one rank than on all.
    splits = RANKS_ONLY if a.nnz > 1e6 else [*RANKS_ONLY, ONE_CORE]
    methods = ["cg", "pipecg", "groppcg"]
    times = race({"ifcg1": (ours, SPLITS), **{m: (partial(petsc, m), splits) for m in methods}},
                 repeats)

    def against(method: str, measure: str) -> Row:
        detail = "; ".join(f"{name} {times[name].seconds:.4g} s at {times[name].split}, "
                           f"{notes[name]}" for name in ("ifcg1", method))
        return Row(case, measure, times[method].seconds / times["ifcg1"].seconds, detail)

    yield against(min(methods, key=lambda method: times[method].seconds), "x PETSc's best")
    yield against("pipecg", "x pipecg")
    yield from preconditioned(case, source, splits, folder, repeats if a.nnz < 1e6 else 1)


def preconditioned(case: str, source: Step, splits: Sequence[Split], folder: Path,
                   repeats: int) -> Iterator[Row]:
    """Time to solution. PETSc's matrix has been written."""
    def ours(name: str, split: Split) -> float:
        steps: list[Step] = [{"name": "A", **source}, {**SOLVE, "preconditioner": name}]
        with run_deck(steps, split, folder) as out:
            return float(out["u"].attrs["seconds"])

    def petsc(options: str, split: Split) -> float:
        command = [PEERS / "petsc_cg", "-f", "a.petsc", "-ksp_type", "cg", *options.split()]
        seconds, _, residual = launch(command, split, folder).split()
        return float(seconds) if float(residual) <= 2 * TOLERANCE else np.inf

    peers = {"block-Jacobi ICC": "-pc_type bjacobi -sub_pc_type icc", "BoomerAMG": "-pc_type hypre"}
    own = ["jacobi", "chebyshev", "block-jacobi"]
    times = race({**{name: (partial(ours, name), splits) for name in own},
                  **{name: (partial(petsc, options), splits) for name, options in peers.items()}},
                 repeats)
    best = min(own, key=lambda name: times[name].seconds)
    for name in peers:
        yield Row(case, f"x {name}", times[name].seconds / times[best].seconds,
                  "; ".join(f"{one} {times[one].seconds:.3g} s" for one in (*own, name)))


def memory(folder: Path) -> Row:
    case, source = next(iter(GRIDS.items()))
    peak = max(sum(peak_bytes([{"name": "A", **source}, SOLVE], s, folder)) for s in SPLITS)
    return Row(case, "peak bytes a row", peak / 128**3, "all ranks together, at the worst split")


def reading(folder: Path, repeats: int) -> Iterator[Row]:
    """Short numbers are the harder case for each byte, and 17 digits for each number."""
    for case, contrast in (("short numbers", 1), ("17 digits", 100)):
        a = sp.tril(matrix_of({"op": "poisson", "grid": [100] * 3, "contrast": contrast}, folder))
        path = folder / "a.mtx"
        with path.open("w") as file:
            file.write("%%MatrixMarket matrix coordinate real symmetric\n")
            file.write(f"{a.shape[0]} {a.shape[1]} {a.nnz}\n")
            entries = zip((a.row + 1).tolist(), (a.col + 1).tolist(), a.data.tolist())
            file.writelines(f"{i} {j} {value:.17g}\n" for i, j, value in entries)
        seconds = []
        for _ in range(repeats):
            with run_deck([{"name": "A", "op": "read", "file": path.name}], ONE_CORE,
                          folder) as out:
                seconds.append(out["A"].attrs["seconds"])
        megabytes = path.stat().st_size / 1e6
        yield Row(f"Matrix Market, {case}", "MB/s", megabytes / statistics.median(seconds),
                  f"{megabytes:.0f} MB, symmetric, on one core, assembly included")


def run(asked: Request, folder: Path) -> Iterator[Row]:
    for path in asked.matrices:
        # These take milliseconds, so they need more asked.repeats for a steady median.
        yield from compare_solvers(path.name, {"op": "read", "file": str(path)}, folder,
                                   3 * asked.repeats)
    if asked.only_files:
        return
    for case, source in GRIDS.items():
        yield from compare_solvers(case, source, folder, asked.repeats)
    yield memory(folder)
    yield from reading(folder, asked.repeats)
