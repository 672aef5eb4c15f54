"""The patterns' jobs: each makes its inputs at some multiple of its usual size, and names its step."""

import re
from dataclasses import dataclass
from pathlib import Path

import h5py
import numpy as np
import scipy.sparse as sp
from contest import compute, positive
from measure import ONE_CORE, Split, Step, launch

STEPS = 24
LAPLACIAN = "({0}[-1,0,0] + {0}[1,0,0] + {0}[0,-1,0] + {0}[0,1,0] + {0}[0,0,-1] + {0}[0,0,1] - 6 * {0})"
FORCES = """d = x[i] - x[j]
            d = d - side * round(d * (1 / side))
            q = 1 / sum(d * d)
            s = q * q * q
            f = where(q > 2.5 ** -2, (48 * s - 24) * s * q, 0) * d
            force[i] += f
            force[j] -= f"""
# LAMMPS's own benchmark: an fcc crystal that melts.
FLUID = """units lj
           lattice fcc 0.8442
           region box block 0 {cells} 0 20 0 20
           create_box 1 box
           create_atoms 1 box
           mass 1 1
           velocity all create 1.44 87287 loop geom
           pair_style lj/cut 2.5
           pair_coeff 1 1 1 1
           neighbor 0.3 bin
           neigh_modify every 20 delay 0 check no
           fix move all nve
           run 40
           unfix move
           run 0
           write_dump all custom fluid.txt x y z fx fy fz modify sort id format float %.17g
           write_restart fluid.restart"""
RESTING_FLUID = "read_restart fluid.restart\nneigh_modify once yes\nrun 40"


@dataclass(frozen=True)
class Job:
    inputs: list[Step]
    step: Step
    answer: str = "r"


def heat(_folder: Path, scale: int) -> Job:
    return Job(positive("u0", 256 * scale, 256, 256),
               {"op": "stencil", "start": {"u": "u0"}, "times": STEPS,
                "update": f"u = u + 0.1 * {LAPLACIAN.format('u')}"}, "r[::5, ::5, ::5]")


def gray_scott(_folder: Path, scale: int) -> Job:
    update = f"""reaction = u * v * v
                 u = u + 0.1 * {LAPLACIAN.format('u')} - reaction + 0.035 * (1 - u)
                 v = v + 0.05 * {LAPLACIAN.format('v')} + reaction - 0.1 * v"""
    return Job([{"name": "noise", "op": "random", "shape": [256 * scale, 256, 128]},
                compute("u0", "0.5 + noise / 10"), compute("v0", "0.25 - noise / 10")],
               {"op": "stencil", "start": {"u": "u0", "v": "v0"}, "times": STEPS, "update": update},
               "r[::5, ::5, ::5]")


def lammps(script: str, split: Split, folder: Path) -> float:
    """Its pair time a step in the last run, as the mean of its ranks, with the OPT package's loop."""
    (folder / "in.lj").write_text(script + "\n")
    printed = launch(["lmp", "-sf", "opt", "-log", "none", "-in", "in.lj"], split, folder)
    seconds = re.findall(r"^Pair +\| \S+ +\| (\S+)", printed, re.MULTILINE)[-1]
    return float(seconds) / max(int(re.findall(r"for (\d+) steps", printed)[-1]), 1)


def lennard_jones(folder: Path, scale: int) -> Job:
    """It leaves LAMMPS's forces as the answer. Both sides have the pairs within 2.8."""
    lammps(FLUID.format(cells=20 * scale), ONE_CORE, folder)
    atoms = np.loadtxt(folder / "fluid.txt", skiprows=9)
    np.save(folder / "x.npy", atoms[:, :3])
    np.save(folder / "answer.npy", atoms[:, 3:])
    width = 20 * (4 / 0.8442) ** (1 / 3)
    return Job([{"name": "x", "op": "read", "file": "x.npy", "save": True},
                compute("side", f"[{scale * width}, {width}, {width}]"),
                {"name": "pairs", "op": "neighbors", "positions": "x", "cutoff": 2.8, "box": "side"}],
               {"op": "edges", "graph": "pairs", "formula": FORCES})


def sums(keys: int, _folder: Path, scale: int) -> Job:
    return Job([{"name": "noise", "op": "random", "shape": [10 ** 7 * scale]},
                compute("k", f"int64((noise + 1) / 2 * {keys})"), *positive("v", 10 ** 7 * scale)],
               {"op": "mapreduce", "key": "k", "value": "v"})


def k_means(points: int, axes: int, centres: int, _folder: Path, scale: int) -> Job:
    return Job([{"name": "X", "op": "random", "shape": [points * scale, axes], "save": True},
                compute("C", f"X[:{centres}]")],
               {"op": "mapreduce", "key": "argmin(sum(C * C, axis=1) - 2 * X @ C.T, axis=1)",
                "value": "X", "reduce": "mean", "groups": centres})


def write_rmat(path: Path, vertices: int) -> None:
    """Graph500's generator, with 16 edges a vertex, mirrored and shuffled. Where the vertices are no
    power of two, the next one's are folded onto them. The source has the median degree of those with
    edges."""
    rng, levels = np.random.default_rng(1), (vertices - 1).bit_length()
    ends = np.zeros((2, 16 * vertices), np.int32)
    for _ in range(levels):
        draws = rng.integers(100, size=ends.shape[1], dtype=np.uint8)
        ends *= 2
        ends[0] += draws >= 76
        ends[1] += (draws >= 57) & (draws < 76) | (draws >= 95)
    ends = (rng.permutation(1 << levels) % vertices).astype(np.int32)[ends]
    ends = ends[:, ends[0] != ends[1]]
    half = sp.csr_matrix((rng.uniform(0.01, 1, ends.shape[1]), tuple(ends)), (vertices, vertices))
    graph = half + half.T
    degrees = np.diff(graph.indptr)
    with h5py.File(path, "w") as file:
        file["source"] = [np.argmax(degrees == int(np.median(degrees[degrees > 0])))]
        file.create_group("A").update(data=graph.data, indices=graph.indices, indptr=graph.indptr)
        file["A"].attrs.update({"encoding-type": "csr_matrix", "shape": graph.shape})


def graph_program(program: str, folder: Path, scale: int) -> Job:
    path = folder / f"rmat{scale}.h5"
    if not path.exists():
        write_rmat(path, scale << 18)
    with h5py.File(path) as file:
        step = {"op": "vertex", "graph": "A", "program": program, "source": int(file["source"][0])}
    return Job([{"name": name, "op": "read", "file": path.name, "dataset": name, "save": True}
                for name in ("A", "source")],
               {**step, "times": 20, "tolerance": 0} if program == "pagerank" else step)


def words(folder: Path, scale: int) -> Job:
    """200 MB by Zipf's law over 100,000 words, of which the common are short; 12 words a line."""
    rng, ranks = np.random.default_rng(1), np.arange(1, 100_001)
    lengths = np.clip(rng.normal(2 + 1.3 * np.log10(ranks), 1.5), 1, 20).astype(int)
    vocabulary = np.array([rng.integers(97, 123, n, np.uint8).tobytes() for n in lengths], object)
    drawn = vocabulary[rng.choice(len(ranks), (600_000, 12), p=1 / ranks / np.sum(1 / ranks))]
    lines = np.array([b" ".join(line).capitalize() + b".\n" for line in drawn], object)
    with open(folder / "text.txt", "wb") as file:
        while file.tell() < 200e6 * scale:
            file.write(b"".join(rng.choice(lines, 20_000)))
    return Job([compute("nothing", "0")], {"op": "words", "file": "text.txt"}, "r.counts")
