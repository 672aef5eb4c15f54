"""Checks that the sources keep their layers. Run it in the project's root, after a cpu build.

A unit is a source with its header. It needs another if it includes that, or if its object uses a
symbol that the other's defines.
"""

import re
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

LIBRARY_LAYERS = {"core": 0, "ranks": 1, "gemm": 1, "cells": 1, "codec": 1, "data": 2, "filter": 2,
                  "sparse": 3, "ordering": 3, "formula": 3, "network": 4, "multigrid": 4, "fusion": 4,
                  "direct": 4, "precondition": 5, "pattern": 5, "krylov": 6}
MODULE_LAYER, APP_LAYER = 7, 8
INCLUDE_PATH = [Path("modules"), Path("modules/lib")]

# What a file may mention, the pattern that shows it, and the paths that may.
CONFINED = [
    ("MPI", r"<mpi\.h>|\bMPI_[A-Z]", r"(?!modules/lib/(core|gemm|codec|filter)/)"),
    ("HDF5", r"<hdf5|\bH5[A-Z]|\bhid_t\b|\"io/h5(?!_input)", r"modules/(io|lib/filter)/"),
    ("YAML", r"<yaml\.h>", r"app/"),
    ("the target", r"LANES_ARE_THREADS|__NVPTX__|__AMDGCN__",
     r"modules/lib/core/kernel\.h|.*/lanes\.h"),
]

Needs = dict[Path, set[Path]]


def unit_of(path: Path) -> Path:
    return path.with_suffix("")


def layer_of(folder: Path) -> int | None:
    if folder.parent == Path("modules/lib"):
        return LIBRARY_LAYERS.get(folder.name)
    return APP_LAYER if folder == Path("app") else MODULE_LAYER


def add_includes(sources: list[Path], needs: Needs) -> None:
    for source in sources:
        for name in re.findall(r'^#include "(.+)"', source.read_text(), re.M):
            candidates = [folder / name for folder in (source.parent, *INCLUDE_PATH)]
            needs[unit_of(source)] |= {unit_of(path) for path in candidates if path.exists()}


def add_symbols(sources: list[Path], needs: Needs) -> None:
    definer: dict[str, Path] = {}
    uses: list[tuple[Path, str]] = []
    for source in (path for path in sources if path.suffix == ".c"):
        listing = subprocess.run(["nm", "-gP", "build/cpu" / source.with_suffix(".o")], text=True,
                                 stdout=subprocess.PIPE, check=True).stdout
        for name, kind in (line.split()[:2] for line in listing.splitlines()):
            if kind == "U":
                uses.append((unit_of(source), name))
            elif kind in "TDRB":
                definer[name] = unit_of(source)
    for unit, name in uses:
        if name in definer:
            needs[unit].add(definer[name])


def faults_of(sources: list[Path]) -> Iterator[str]:
    layers = {source.parent: layer_of(source.parent) for source in sources}
    if unplaced := [folder for folder, layer in layers.items() if layer is None]:
        yield from (f"{folder} has no layer: give it one in scripts/layers.py" for folder in unplaced)
        return
    for source in sources:
        yield from (f"{source} may not know {what}" for what, pattern, allowed in CONFINED
                    if re.search(pattern, source.read_text()) and not re.match(allowed, str(source)))

    needs: Needs = defaultdict(set)
    add_includes(sources, needs)
    add_symbols(sources, needs)
    for unit, others in needs.items():
        others.discard(unit)
        yield from (f"{unit} needs {other}, but {unit.parent.name} may not use {other.parent.name}"
                    for other in sorted(others) if other.parent != unit.parent
                    and (layers[other.parent] or 0) >= (layers[unit.parent] or 0))
    try:
        TopologicalSorter(needs).prepare()
    except CycleError as circle:
        yield f"these need each other: {' <- '.join(map(str, circle.args[1]))}"


def main() -> None:
    sources = sorted(path for top in ("app", "modules") for path in Path(top).rglob("*.[ch]")
                     if path.parent.name != "no_runtime")
    if faults := list(faults_of(sources)):
        sys.exit("\n".join(faults))


if __name__ == "__main__":
    main()
