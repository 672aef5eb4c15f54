"""IFCG beside PETSc's conjugate gradients, its memory, and the speed of reading Matrix Market."""

import statistics
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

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
PETSC_OPTIONS = {
    **{method: f"-ksp_type {method} -pc_type jacobi" for method in ("cg", "pipecg", "groppcg")},
    "ICC": "-ksp_type cg -pc_type bjacobi -sub_pc_type icc",
    "BoomerAMG": "-ksp_type cg -pc_type hypre",
}


class Way(NamedTuple):
    method: str
    split: Split


def write_petsc_binary(a: sp.csr_matrix, path: Path) -> None:
    matrix_class_id = 1211216
    with path.open("wb") as file:
        for integers in ([matrix_class_id, *a.shape, a.nnz], np.diff(a.indptr), a.indices):
            np.asarray(integers, ">i4").tofile(file)
        a.data.astype(">f8").tofile(file)


def compare_solvers(case: str, source: Step, folder: Path, repeats: int) -> Iterator[Row]:
    """Times to solution. An answer of kerndeck's that misses the tolerance ends the benchmark."""
    a = matrix_of(source, folder)
    b = a @ np.ones(a.shape[0])
    write_petsc_binary(a, folder / "a.petsc")
    notes = {}

    def ours(way: Way) -> float:
        steps: list[Step] = [{"name": "A", **source}, {**SOLVE, "preconditioner": way.method}]
        with run_deck(steps, way.split, folder) as out:
            residual = np.linalg.norm(b - a @ out["u/result"][()].ravel()) / np.linalg.norm(b)
            if residual > 1.01 * TOLERANCE:
                raise SystemExit(f"{case}: kerndeck's answer has a residual of {residual}")
            notes[way] = f"{out['u'].attrs['iterations']} iterations"
            return float(out["u"].attrs["seconds"])

    def petsc(way: Way) -> float:
        command = [PEERS / "petsc_cg", "-f", "a.petsc", *PETSC_OPTIONS[way.method].split()]
        seconds, iterations, residual = launch(command, way.split, folder).split()
        missed = "" if float(residual) <= 2 * TOLERANCE else f", residual {residual}"
        notes[way] = f"{iterations} iterations{missed}"
        return float(seconds)

    def ways(methods: str, splits: Sequence[Split]) -> list[Way]:
        return [Way(method, split) for method in methods.split() for split in splits]

    # PETSc has no threads. A small matrix may be faster on one rank than on all.
    splits = RANKS_ONLY if a.nnz > 1e6 else [*RANKS_ONLY, ONE_CORE]
    times = race({"jacobi": (ours, ways("jacobi", SPLITS)),
                  "cg": (petsc, ways("cg pipecg groppcg", splits)),
                  "stronger": (ours, ways("chebyshev block-jacobi", SPLITS)),
                  "ICC": (petsc, ways("ICC", splits))}, repeats)
    # This one sets no target, and would take longer than all the rest if it were repeated.
    times |= race({"BoomerAMG": (petsc, ways("BoomerAMG", splits))}, 1)
    best = min(times["jacobi"], times["stronger"], key=lambda timing: timing.seconds)
    for measure, own, other in (("x PETSc's best", times["jacobi"], times["cg"]),
                                ("x block-Jacobi ICC", best, times["ICC"]),
                                ("x BoomerAMG", best, times["BoomerAMG"])):
        yield Row(case, measure, other.seconds / own.seconds, "; ".join(
            f"{one.way.method} {one.seconds:.3g} s at {one.way.split}, {notes[one.way]}"
            for one in (own, other)))


def memory(folder: Path) -> Row:
    case, source = next(iter(GRIDS.items()))
    brief: Step = {**SOLVE, "max_iterations": 20, "allow_unconverged": True}
    peak = max(sum(peak_bytes([{"name": "A", **source}, brief], split, folder)) for split in SPLITS)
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
        # These take milliseconds, so they need more repeats for a steady median.
        yield from compare_solvers(path.name, {"op": "read", "file": str(path)}, folder,
                                   3 * asked.repeats)
    if asked.only_files:
        return
    for case, source in GRIDS.items():
        yield from compare_solvers(case, source, folder, asked.repeats)
    yield memory(folder)
    yield from reading(folder, asked.repeats)
