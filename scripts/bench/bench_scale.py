"""What shows only on a large machine: slow reductions, memory on many ranks, and a projection."""

import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from bench_ifcg import SOLVE
from linear_system import write_petsc_binary
from matplotlib.figure import Figure
from measure import (KERNDECK, ONE_CORE, PEERS, RANKS_ONLY, Request, Row, Split, Step, launch,
                     matrix_of, peak_bytes, race, run_deck)
from monitor import monitored

GRID: Step = {"op": "poisson", "grid": [80] * 3, "contrast": 100}
MODULES: dict[str, list[Step]] = {
    "ifcg": [{"name": "A", "op": "poisson", "grid": [256, 128, 128]},
             {**SOLVE, "max_iterations": 5, "allow_unconverged": True}],
    "matmul": [{"name": "X", "op": "random", "shape": [4096, 4096]},
               {"name": "XX", "op": "matmul", "a": "X", "b": "X"}],
    "symbolic": [{"name": "A", "op": "poisson", "grid": [500, 500]},
                 {"name": "s", "op": "symbolic", "matrix": "A", "ordering": "natural", "pattern": True,
                  "save": False}],
    "mgard": [{"name": "f", "op": "random", "shape": [512] * 3},
              {"name": "z", "op": "compress", "field": "f", "absolute_error": 0.5},
              {"name": "b", "op": "retrieve", "source": "z", "save": False}],
}
# A machine for the projection: a network's latency and a rank's bandwidth, and a rank's own rates.
LATENCY, BYTES_A_SECOND, FLOPS, SECONDS_A_ROW = 2e-6, 1e10, 5e11, 1e-9


def slow_reductions(folder: Path, repeats: int) -> Iterator[Row]:
    write_petsc_binary(matrix_of(GRID, folder), folder / "a.petsc")
    iterations = {}

    def slowed(delay: float) -> list[str]:
        return ["-x", f"LD_PRELOAD={PEERS / 'slow_network.so'}", "-x", f"REDUCTION_DELAY={delay}"]

    def ours(variant: str, delay: float, split: Split) -> float:
        with run_deck([{"name": "A", **GRID}, {**SOLVE, "variant": variant}], split, folder,
                      options=slowed(delay)) as out:
            iterations[variant] = out["u"].attrs["iterations"]
            return float(out["u"].attrs["seconds"])

    def petsc(method: str, delay: float, split: Split) -> float:
        command = [PEERS / "petsc_solve", "-f", "a.petsc", "-definite", "-ksp_type", method, "-pc_type",
                   "jacobi"]
        return float(launch(command, split, folder, slowed(delay)).split()[0])

    undelayed = race({"ifcg1": (partial(ours, "ifcg1", 0), RANKS_ONLY)}, repeats)["ifcg1"]
    work = undelayed.seconds / iterations["ifcg1"]
    solvers = {"ifcg1": partial(ours, "ifcg1"), "PETSc cg": partial(petsc, "cg"),
               "PETSc pipecg": partial(petsc, "pipecg")}
    delays = [0, 0.5, 1, 2]
    times = [race({name: (partial(solve, delay * work), RANKS_ONLY) for name, solve in solvers.items()},
                  repeats if delay == 1 else 1) for delay in delays]
    figure = Figure(figsize=(6, 3.5), layout="constrained")
    axes = figure.subplots()
    for name in solvers:
        axes.plot(delays, [found[name].seconds for found in times], "o-", label=name)
    axes.set(xlabel=f"delay of a reduction, in iterations of ifcg1 ({work * 1e3:.2f} ms)",
             ylabel="seconds", ylim=(0, None))
    axes.legend()
    figure.savefig(PEERS / "delay.png", dpi=100)
    found = times[delays.index(1)]
    for name in list(solvers)[1:]:
        yield Row("80^3, delay of one iteration", f"x {name}",
                  found[name].seconds / found["ifcg1"].seconds,
                  f"ifcg1 {found['ifcg1'].seconds:.3g} s; {found[name].seconds:.3g} s; see delay.png")


def memory(folder: Path) -> Iterator[Row]:
    splits = [Split(8, 1), Split(64, 1)]
    idle: Step = {"name": "x", "op": "random", "shape": [64], "save": True}
    start_up = [max(peak_bytes([idle], split, folder)) for split in splits]
    for module, steps in MODULES.items():
        few, many = ((max(peak_bytes(steps, split, folder)) - base) / 2**20
                     for split, base in zip(splits, start_up))
        yield Row(f"{module}, 8 to 64 ranks", "x less memory", few / many,
                  f"the largest rank: {few:.0f} MiB, then {many:.0f} MiB, beyond start-up")


def counted_iteration(folder: Path) -> Row:
    """The projection's model of ifcg1 beside the traffic of 20 more iterations."""
    ranks, side = 16, 24
    short, long = (monitored([{"name": "A", "op": "poisson", "grid": [4 * ranks, side, side]},
                              {**SOLVE, "max_iterations": iterations, "allow_unconverged": True}],
                             ranks, folder) for iterations in (10, 30))
    words, messages, collective = (np.array(long) - short) / 20
    return Row(f"ifcg1 on {ranks} ranks", "x the model's words", words / (2 * side**2),
               f"an iteration: {words:g} words in {messages:g} messages, and {collective:g} in "
               f"collectives; the model has {2 * side**2}, 2 and {np.log2(ranks):g}")


def projection(folder: Path) -> Iterator[Row]:
    """Strong scaling from 64 to 4,096 ranks. matmul's words are its planner's. ifcg1's are a plane
    of the grid from each neighbour, and one hidden reduction, up a tree and down it."""
    n, side = 65536, 4096
    (folder / "deck.yaml").write_text(
        f"{{output: out.h5, steps: [{{name: X, op: random, shape: [{n}, {n}]}}, "
        "{name: XX, op: matmul, a: X, b: X}]}")

    def matmul(ranks: int) -> float:
        plan = launch([KERNDECK, "check", "deck.yaml", "--ranks", ranks], ONE_CORE, folder)
        words = float(re.findall(r"words a rank: (\d+)", plan)[0])
        return 2 * n**3 / ranks / FLOPS + 8 * words / BYTES_A_SECOND

    def ifcg(ranks: int) -> float:
        work = side * 512**2 / ranks * SECONDS_A_ROW
        return float(max(work, 2 * LATENCY * np.log2(ranks), LATENCY + 2 * 8 * 512**2 / BYTES_A_SECOND))

    for case, seconds in (("matmul 65536^3", matmul), ("ifcg1 4096 x 512^2", ifcg)):
        efficiency = [seconds(64) * 64 / seconds(ranks) / ranks for ranks in (256, 1024, 4096)]
        yield Row(f"{case}, PROJECTED", "efficiency at 4096", efficiency[-1],
                  f"{efficiency[0]:.2f} at 256 ranks and {efficiency[1]:.2f} at 1024, from 64")


def run(asked: Request, folder: Path) -> Iterator[Row]:
    if not asked.only_files:
        yield from slow_reductions(folder, asked.repeats)
        yield from memory(folder)
        yield counted_iteration(folder)
        yield from projection(folder)
