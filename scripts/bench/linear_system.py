"""One linear system, for kerndeck and PETSc to solve."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp
from measure import (ONE_CORE, PEERS, RANKS_ONLY, SPLITS, Row, Runner, Split, Step, Timing, launch,
                     matrix_of, run_deck, warm_memory)
from numpy.typing import NDArray

TOLERANCE = 1e-8
BYTES_A_ROW = 600  # that either side may touch
Reals = NDArray[np.float64]


class Way(NamedTuple):
    method: str
    split: Split


def write_petsc_binary(a: sp.csr_matrix, path: Path) -> None:
    matrix_class_id = 1211216
    with path.open("wb") as file:
        for integers in ([matrix_class_id, *a.shape, a.nnz], np.diff(a.indptr), a.indices):
            np.asarray(integers, ">i4").tofile(file)
        a.data.astype(">f8").tofile(file)


def write_petsc_vector(x: Reals, path: Path) -> None:
    vector_class_id = 1211214
    path.write_bytes(np.array([vector_class_id, x.size], ">i4").tobytes() + x.astype(">f8").tobytes())


class System:
    """Times to solution, for b = A·1 unless it has loads. A wrong answer of kerndeck's ends the run."""

    def __init__(self, case: str, source: Step, folder: Path) -> None:
        self.case, self.folder = case, folder
        self.a = matrix_of(source, folder)
        self.loads: dict[str, Reals] = {"manufactured": self.a @ np.ones(self.a.shape[0])}
        self.inputs: list[Step] = [{"name": "A", **source}]
        self.notes: dict[Way, str] = {}
        write_petsc_binary(self.a, folder / "a.petsc")

    def add_input(self, name: str, array: Reals) -> None:
        """For a key of kerndeck's, and as name.petsc."""
        np.save(self.folder / f"{name}.npy", array)
        write_petsc_vector(array, self.folder / f"{name}.petsc")
        self.inputs.append({"name": name, "op": "read", "file": f"{name}.npy"})
        self.loads[name] = array

    def ours(self, steps: Mapping[str, Step], *methods: str) -> Runner:
        def run(way: Way) -> float:
            solve: Step = {"name": "u", "matrix": "A", "rhs": "manufactured", **steps[way.method]}
            b = self.loads[str(solve["rhs"])]
            warm_memory(BYTES_A_ROW * len(b))
            with run_deck([*self.inputs, solve], way.split, self.folder) as out:
                facts = out["u"].attrs
                left = b - self.a @ out["u/result"][()].reshape(b.shape)
                residual = np.max(np.linalg.norm(left, axis=0) / np.linalg.norm(b, axis=0))
                if residual > 1.01 * TOLERANCE:
                    if solve.get("allow_unconverged"):
                        return np.inf
                    raise SystemExit(f"{self.case}: kerndeck's answer has a residual of {residual}")
                self.notes[way] = f"{facts['iterations']} iterations"
                if "levels" in facts:
                    self.notes[way] += f", complexity {facts['operator_complexity']:.2f}"
                if "method" in facts and "method" not in solve:
                    self.notes[way] += f" of {facts['method'].decode()}"
                    self.notes[way] += f" with {facts['preconditioner'].decode()}"
                return float(facts["seconds"])

        return run, [Way(method, split) for method in methods for split in SPLITS]

    def petsc(self, options: Mapping[str, str], *methods: str) -> Runner:
        def run(way: Way) -> float:
            command = [PEERS / "petsc_solve", "-f", "a.petsc", *options[way.method].split()]
            warm_memory(BYTES_A_ROW * self.a.shape[0])
            seconds, iterations, residual = launch(command, way.split, self.folder).split()
            missed = "" if float(residual) <= 2 * TOLERANCE else f", residual {residual}"
            self.notes[way] = f"{iterations} iterations{missed}"
            return float(seconds)

        # PETSc has no threads. A small matrix may be faster on one rank than on all.
        splits = RANKS_ONLY if self.a.nnz > 1e6 else [*RANKS_ONLY, ONE_CORE]
        return run, [Way(method, split) for method in methods for split in splits]

    def row(self, measure: str, own: Timing, other: Timing) -> Row:
        return Row(self.case, measure, other.seconds / own.seconds, "; ".join(
            f"{one.way.method} {one.seconds:.3g} s at {one.way.split}, {self.notes[one.way]}"
            for one in (own, other)))
