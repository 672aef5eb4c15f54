"""IFCG beside PETSc's conjugate gradients, its memory, and the speed of reading Matrix Market."""

import statistics
from collections.abc import Iterator
from pathlib import Path

import scipy.sparse as sp
from linear_system import System
from measure import ONE_CORE, SPLITS, Request, Row, Step, matrix_of, peak_bytes, race, run_deck

GRIDS: dict[str, Step] = {
    "128^3 star, contrast 100": {"op": "poisson", "grid": [128] * 3, "contrast": 100},
    "96^3 box, contrast 100": {"op": "poisson", "grid": [96] * 3, "contrast": 100,
                               "stencil": "box"},
}
SOLVE: Step = {"name": "u", "op": "ifcg", "matrix": "A", "rhs": "manufactured"}
PETSC_OPTIONS = {
    **{method: f"-definite -ksp_type {method} -pc_type jacobi"
       for method in ("cg", "pipecg", "groppcg")},
    "ICC": "-definite -ksp_type cg -pc_type bjacobi -sub_pc_type icc",
}


def compare_solvers(case: str, source: Step, folder: Path, repeats: int) -> Iterator[Row]:
    system = System(case, source, folder)
    steps: dict[str, Step] = {name: {"op": "ifcg", "preconditioner": name}
                              for name in ("jacobi", "chebyshev", "block-jacobi")}
    times = race({"jacobi": system.ours(steps, "jacobi"),
                  "cg": system.petsc(PETSC_OPTIONS, "cg", "pipecg", "groppcg"),
                  "stronger": system.ours(steps, "chebyshev", "block-jacobi"),
                  "ICC": system.petsc(PETSC_OPTIONS, "ICC")}, repeats)
    best = min(times["jacobi"], times["stronger"], key=lambda timing: timing.seconds)
    yield system.row("x PETSc's best", times["jacobi"], times["cg"])
    yield system.row("x block-Jacobi ICC", best, times["ICC"])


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
