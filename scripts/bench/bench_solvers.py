"""Multigrid, GMRES and BiCGStab beside PETSc and hypre, and `solve`'s choice beside all others."""

from collections.abc import Iterator
from pathlib import Path

import elasticity
import numpy as np
import scipy.sparse as sp
from linear_system import BYTES_A_ROW, System
from measure import SPLITS, Request, Row, Step, peak_bytes, race, run_deck, warm_memory

HYPRE = " -pc_hypre_boomeramg_".join([
    "-pc_type hypre", "interp_type ext+i", "P_max 4", "strong_threshold 0.25", "agg_nl 1",
    "relax_type_down l1-Gauss-Seidel", "relax_type_up backward-l1-Gauss-Seidel", "no_CF",
    "coarsen_type"])
GAMG = "-pc_type gamg -pc_gamg_aggressive_coarsening 2 -pc_gamg_coarse_eq_limit 500"
DAMPED = "-mg_levels_ksp_type richardson -mg_levels_ksp_richardson_scale 0.8 -mg_levels_pc_type jacobi"
CG = "-definite -ksp_type cg"
ELASTIC = "-matload_block_size 3 -nodes xyz.petsc -b b.petsc"
PETSC = {
    "BoomerAMG PMIS": f"{CG} {HYPRE} PMIS", "BoomerAMG HMIS": f"{CG} {HYPRE} HMIS",
    "GAMG": f"{CG} {GAMG}",
    "GAMG, rigid": f"{CG} {GAMG} {ELASTIC}",
    "GAMG, rigid, gentle": f"{CG} {GAMG} {ELASTIC} -pc_gamg_aggressive_coarsening 0",
    **{f"PETSc {ours} {name}": f"-ksp_type {method} -ksp_divtol 1e30 {options}"
       for ours, method in (("gmres", "gmres"), ("bicgstab", "bcgs"))
       for name, options in (("jacobi", "-pc_type jacobi"), ("block-jacobi", "-pc_type bjacobi"),
                             ("amg", f"{GAMG} {DAMPED}"))}}

GRIDS: dict[str, Step] = {
    "100^3, contrast 100": {"op": "poisson", "grid": [100] * 3, "contrast": 100},
    "160^3, contrast 100": {"op": "poisson", "grid": [160] * 3, "contrast": 100},
    "1000^2": {"op": "poisson", "grid": [1000] * 2}}
FLOW: Step = {"op": "poisson", "grid": [64] * 3, "convection": 1}
AMG: Step = {"op": "ifcg", "preconditioner": "amg"}


def elastic_systems(folder: Path) -> Iterator[System]:
    """Under their own weight, and with 8 random loads."""
    for case, (a, points) in (("beam, 80 x 20 x 20", elasticity.beam(80, 20, 20)),
                              ("shuffled tetrahedra", elasticity.bracket(44, 9))):
        sp.save_npz(folder / "a.npz", a, compressed=False)
        system = System(case, {"op": "read", "file": "a.npz"}, folder)
        system.add_input("xyz", points)
        system.add_input("b", np.tile([0, 0, -1.0], len(points)))
        system.add_input("loads", np.random.default_rng(2).normal(size=(points.size, 8)))
        yield system


def growth(folder: Path) -> Iterator[Row]:
    def steps(side: int) -> list[Step]:
        return [{"name": "A", "op": "poisson", "grid": [side] * 3, "contrast": 100},
                {"name": "u", "matrix": "A", **AMG, "save": False}]

    def seconds(side: int) -> float:
        warm_memory(BYTES_A_ROW * side**3)
        with run_deck(steps(side), SPLITS[0], folder) as out:
            return float(out["u"].attrs["seconds"])

    times = race({"small": (seconds, [80]), "large": (seconds, [172])}, 3)
    yield Row("80^3 to 172^3: 9.9 x the rows", "x the time",
              times["large"].seconds / times["small"].seconds, "")
    peak = max(sum(peak_bytes(steps(128), split, folder)) for split in SPLITS)
    yield Row("128^3, contrast 100", "peak bytes a row", peak / 128**3,
              "all ranks together, at the worst split")


def multigrid(asked: Request, folder: Path) -> Iterator[Row]:
    for case, source in GRIDS.items():
        system = System(case, source, folder)
        times = race({"own": system.ours({"amg": AMG}, "amg"),
                      "peer": system.petsc(PETSC, "BoomerAMG PMIS", "BoomerAMG HMIS", "GAMG")},
                     asked.repeats)
        yield system.row("x the better peer", times["own"], times["peer"])
    for system in elastic_systems(folder):
        steps: dict[str, Step] = {name: {**AMG, "coordinates": "xyz", "rhs": rhs}
                                  for name,
                                  rhs in (("amg", "b"), ("1 load", "load"), ("8 loads", "loads"))}
        system.add_input("load", system.loads["loads"][:, 0])
        times = race({**{name: system.ours(steps, name) for name in steps},
                      "peer": system.petsc(PETSC, "GAMG, rigid", "GAMG, rigid, gentle")}, asked.repeats)
        yield system.row("x GAMG", times["amg"], times["peer"])
        yield system.row("8 loads over 1", times["1 load"], times["8 loads"])
    yield from growth(folder)


def by_hand(system: System, keys: Step, with_direct: bool) -> dict[str, Step]:
    """Every choice that could be the best. One that fails takes for ever."""
    is_symmetric = abs(system.a - system.a.T).max() == 0
    limits: Step = {"op": "solve", "allow_unconverged": True,
                    "max_iterations": 1500 if with_direct else 450, **keys}
    steps: dict[str, Step] = {"direct": {**limits, "method": "direct"}} if with_direct else {}
    for method in ["ifcg"] if is_symmetric else ["gmres", "bicgstab"]:
        for name in ["jacobi", "block-jacobi", "amg", *["chebyshev"] * int(is_symmetric)]:
            steps[f"{method} {name}"] = {**limits, "method": method, "preconditioner": name}
    return steps


def judge_choice(system: System, repeats: int, keys: Step, with_direct: bool = False) -> Row:
    steps = by_hand(system, keys, with_direct)
    times = race({"auto": system.ours({"auto": {"op": "solve", **keys}}, "auto"),
                  "hand": system.ours(steps, *steps)}, repeats)
    return system.row("auto over the best", times["hand"], times["auto"])


def solve(asked: Request, folder: Path) -> Iterator[Row]:
    for path in asked.matrices:
        system = System(path.name, {"op": "read", "file": str(path)}, folder)
        yield judge_choice(system, 3 * asked.repeats, {}, with_direct=True)
    if asked.only_files:
        return
    system = System("64^3, convection 1", FLOW, folder)
    steps = by_hand(system, {}, False)
    for name in steps:
        times = race({"own": system.ours(steps, name), "peer": system.petsc(PETSC, f"PETSc {name}")},
                     asked.repeats)
        yield system.row("x PETSc's same", times["own"], times["peer"])
    yield judge_choice(system, asked.repeats, {})
    box: Step = {"op": "poisson", "grid": [96] * 3, "contrast": 100, "stencil": "box"}
    others = {"96^3 box, contrast 100": box,
              **{case: GRIDS[case] for case in GRIDS if "160" not in case}}
    for case, source in others.items():
        yield judge_choice(System(case, source, folder), asked.repeats, {})
    for system in elastic_systems(folder):
        yield judge_choice(system, asked.repeats, {"rhs": "b", "coordinates": "xyz"})
