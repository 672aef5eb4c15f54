"""`gcmc` beside LAMMPS's fix gcmc, at T = 1.5 with no tail; in a large box; and on all cores."""

import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from contest import store_arrays
from measure import CORES, ONE_CORE, SPLITS, Request, Row, Split, Step, launch, race, run_deck
from numpy.typing import NDArray

LN_ACTIVITY = -1.568214
FLUID: Step = {"name": "r", "op": "gcmc", "temperature": 1.5, "ln_activity": LN_ACTIVITY, "tail": False}


def equilibrated(box: int, folder: Path) -> NDArray[np.float64]:
    with run_deck([FLUID | {"box": box, "moves": 400 * box ** 3, "chains": 1}], ONE_CORE,
                  folder) as out:
        return np.array(out["r/result"])


def own_move(box: int, chains: int, folder: Path, split: Split) -> float:
    """The seconds of a move, from the positions in inputs.h5."""
    start: Step = {"name": "x", "op": "read", "file": "inputs.h5", "dataset": f"x{box}/result"}
    keys = {"box": box, "start": "x", "chains": chains, "moves": 1_000_000, "equilibrate": 50_000}
    with run_deck([start, FLUID | keys], split, folder) as out:
        return 1 / float(out["r"].attrs["moves_per_second"])


def lammps_move(box: int, positions: NDArray[np.float64], folder: Path, split: Split) -> float:
    """With the same mix of moves, many of them in a step, and a thin layer of ghosts."""
    moves = 800_000 // box
    atoms = "".join(f"{i} 1 {x} {y} {z}\n" for i, (x, y, z) in enumerate(positions, 1))
    sides = "".join(f"0 {box} {axis}lo {axis}hi\n" for axis in "xyz")
    header = f"fluid\n\n{len(positions)} atoms\n1 atom types\n{sides}"
    (folder / "fluid.data").write_text(f"{header}\nAtoms\n\n{atoms}")
    (folder / "in.gcmc").write_text(f"""
        units lj
        read_data fluid.data
        mass 1 1
        pair_style lj/cut 3
        pair_coeff * * 1 1
        neighbor 0.3 bin
        fix moves all gcmc 1 {7 * moves // 100} {3 * moves // 100} 1 1 1.5 {1.5 * LN_ACTIVITY} 0.15
        run 10
        """)
    log = launch(["lmp", "-in", "in.gcmc", "-log", "none"], split, folder)
    seconds, count = re.findall(r"Loop time of (\S+) .* with (\d+) atoms", log)[0]
    if abs(int(count) - len(positions)) > 3 * len(positions) ** 0.5:
        raise SystemExit(f"at a side of {box}, LAMMPS takes {len(positions)} particles to {count}")
    return float(seconds) / moves


def run(asked: Request, folder: Path) -> Iterator[Row]:
    states = {box: equilibrated(box, folder) for box in (8, 20)}
    states[60] = (states[20] + 20 * np.argwhere(np.ones((3, 3, 3)))[:, None]).reshape(-1, 3)
    store_arrays({f"x{box}": positions for box, positions in states.items()}, folder)
    for box in (8, 20):
        times = race({"ours": (partial(own_move, box, 1, folder), [ONE_CORE]),
                      "LAMMPS": (partial(lammps_move, box, states[box], folder), [ONE_CORE])},
                     asked.repeats)
        own, peer = times["ours"].seconds, times["LAMMPS"].seconds
        yield Row(f"a side of {box}, 1 core", "x LAMMPS", peer / own,
                  f"{len(states[box])} particles: {1e6 * own:.3g} us a move, its {1e6 * peer:.3g}")
    times = race({"20": (partial(own_move, 20, CORES, folder), [ONE_CORE]),
                  "60": (partial(own_move, 60, CORES, folder), [ONE_CORE]),
                  "all": (partial(own_move, 20, CORES, folder), SPLITS)}, asked.repeats)
    yield Row("a side of 60, 1 core", "x the time at 20", times["60"].seconds / times["20"].seconds,
              f"{len(states[60])} particles")
    yield Row(f"a side of 20, {CORES} cores", "x one core", times["20"].seconds / times["all"].seconds,
              str(times["all"].way))
