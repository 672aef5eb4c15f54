"""Reading and writing other programs' files, beside a plain read, pandas and NumPy."""

import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import netCDF4
import numpy as np
import pandas
from bench_files import new_memory
from measure import (ONE_CORE, RANKS_ONLY, Request, Row, Split, Step, peak_bytes, race, run_deck,
                     warm_memory)
from numpy.typing import NDArray


def timed(action: Callable[[], object], _: Split) -> float:
    warm_memory()
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def plain_read(path: Path) -> None:
    with path.open("rb", buffering=0) as file:
        file.readinto(new_memory(path.stat().st_size))


def seconds_of(steps: list[Step], folder: Path, split: Split) -> float:
    with run_deck(steps, split, folder) as out:
        return float(out[str(steps[-1]["name"])].attrs["seconds"])


def reading(path: Path, wanted: NDArray[Any], peer: str, action: Callable[[], object],
            repeats: int) -> Iterator[Row]:
    folder, (ranks,) = path.parent, RANKS_ONLY
    source: Step = {"name": "x", "op": "read", "file": path.name}
    with run_deck([{**source, "save": True}], ranks, folder) as out:
        if not np.array_equal(out["x/result"], wanted):
            raise SystemExit(f"{path.name} was misread")
    ours = partial(seconds_of, [source], folder)
    times = race({peer: (partial(timed, action), [ONE_CORE]), "one": (ours, [ONE_CORE]),
                  "all": (ours, [ranks])},
                 repeats)
    for name, split in (("one", ONE_CORE), ("all", ranks)):
        yield Row(f"read {path.name} at {split}", f"x {peer}",
                  times[peer].seconds / times[name].seconds,
                  f"{path.stat().st_size / 1e6 / times[name].seconds:.0f} MB/s")
    idle, = peak_bytes([{"name": "x", "op": "random", "shape": 1}], ONE_CORE, folder)
    peak, = peak_bytes([source], ONE_CORE, folder)
    yield Row(f"read {path.name}", "x the value", (peak - idle) / wanted.nbytes,
              "peak memory beyond start-up")
    path.unlink()


def binary_files(folder: Path, repeats: int) -> Iterator[Row]:
    field = np.random.default_rng(1).random((128, 512, 512))
    for name in ("c.npy", "fortran.npy", "classic.nc"):
        path = folder / name
        if name.endswith(".npy"):
            np.save(path, field if name == "c.npy" else np.asfortranarray(field))
        else:
            with netCDF4.Dataset(path, "w", format="NETCDF3_64BIT_OFFSET") as file:
                for axis, size in zip("tyx", (None, *field.shape[1:])):
                    file.createDimension(axis, size)
                file.createVariable("v", "f8", tuple("tyx"))[:] = field
        yield from reading(path, field, "a plain read", partial(plain_read, path), 2 * repeats + 1)


def tables(folder: Path, repeats: int) -> Iterator[Row]:
    """pandas uses its C parser, with its fast and inexact conversion of reals."""
    numbers = np.random.default_rng(2).normal(size=(500_000, 10))
    for name, table in (("17 digits.csv", numbers), ("4 decimals.csv", numbers.round(4)),
                        ("integers.csv", (1000 * numbers).astype(np.int64))):
        pandas.DataFrame(table, columns=list("abcdefghij")).to_csv(folder / name, index=False)
        peer = partial(pandas.read_csv, folder / name, dtype=table.dtype, na_filter=False)
        yield from reading(folder / name, table, "pandas", peer, 2 * repeats + 1)


def writing(folder: Path, repeats: int) -> Iterator[Row]:
    """kerndeck's time includes the flush to disk, and the peers' does not."""
    table = np.random.default_rng(3).normal(size=(200_000, 10))
    np.save(folder / "table.npy", table)
    steps: list[Step] = [{"name": "x", "op": "read", "file": "table.npy"},
                         {"name": "w", "op": "write", "value": "x", "file": "ours.csv"}]
    peer = partial(np.savetxt, folder / "theirs.csv", table, fmt="%.17g", delimiter=",")
    ours, theirs = (timing.seconds for timing in race(
        {"ours": (partial(seconds_of, steps, folder), [ONE_CORE]),
         "theirs": (partial(timed, peer), [ONE_CORE])},
        repeats).values())
    if not np.array_equal(np.loadtxt(folder / "ours.csv", delimiter=","), table):
        raise SystemExit("ours.csv is wrong")
    yield Row("write 17 digits.csv", "x numpy.savetxt", theirs / ours,
              f"{1e9 * ours / table.size:.0f} ns a number")


def run(asked: Request, folder: Path) -> Iterator[Row]:
    if not asked.only_files:
        for part in (binary_files, tables, writing):
            yield from part(folder, asked.repeats)
