"""Writing and reading HDF5 beside plain files of the same bytes, and the cost of checkpoints."""

import mmap
import os
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import h5py
from measure import KERNDECK, SPLITS, Request, Row, Split, Step, launch, race, run_deck, warm_memory

SHAPE = [256, 256, 512]
FIELD: Step = {"name": "f", "op": "random", "shape": SHAPE, "save": True}
SOLVE: list[Step] = [{"name": "A", "op": "poisson", "grid": [128] * 3, "contrast": 100},
                     {"name": "u", "op": "ifcg", "matrix": "A"}]


def total_in(log: str) -> float:
    return float(next(line for line in log.splitlines() if line.startswith("total")).split()[1])


def new_memory(size: int) -> mmap.mmap:
    """Like kerndeck's: huge pages, and aligned, without which some CPUs copy three times slower."""
    memory = mmap.mmap(-1, size, mmap.MAP_PRIVATE)
    memory.madvise(mmap.MADV_HUGEPAGE)
    return memory


def transfers(folder: Path, repeats: int) -> Iterator[Row]:
    """A write ends with the data on disk. A read is from the page cache, into new memory."""
    run_deck([FIELD], SPLITS[0], folder).close()
    stored = (folder / "out.h5").rename(folder / "stored.h5")
    with h5py.File(stored) as file:
        size = file["f/result"].nbytes
        values = new_memory(size)
        values.write(file["f/result"][()].data)
    plain = folder / "plain"

    def plain_write(_: Split) -> float:
        plain.unlink(missing_ok=True)
        warm_memory()
        start = time.perf_counter()
        with plain.open("wb", buffering=0) as file:
            file.write(values)
            os.fsync(file.fileno())
        return time.perf_counter() - start

    def plain_read(_: Split) -> float:
        warm_memory()
        start = time.perf_counter()
        with plain.open("rb", buffering=0) as file:
            file.readinto(new_memory(size))
        return time.perf_counter() - start

    def write(split: Split) -> float:
        (folder / "out.h5").unlink(missing_ok=True)
        log = launch([KERNDECK, "run", "deck.yaml"], split, folder)
        with h5py.File(folder / "out.h5") as out:
            return total_in(log) - float(out["f"].attrs["seconds"])

    def read(split: Split) -> float:
        with run_deck([{"name": "f", "op": "read", "file": stored.name}], split, folder) as out:
            return float(out["f"].attrs["seconds"])

    for action, ours, theirs in (("write", write, plain_write), ("read", read, plain_read)):
        times = race({"plain": (theirs, SPLITS[:1]), **{str(s): (ours, [s]) for s in SPLITS}}, repeats)
        for split in SPLITS:
            seconds, other = times[str(split)].seconds, times["plain"].seconds
            yield Row(f"{action} 256 MiB at {split}", "x a plain file", other / seconds,
                      f"{size / 1e9 / seconds:.2f} GB/s; plain {size / 1e9 / other:.2f}")


def checkpoints(folder: Path, repeats: int) -> Row:
    """At every second, since this solve is too short for a usual interval."""
    def seconds(every: str, split: Split) -> float:
        command = [KERNDECK, "run", "deck.yaml", f"checkpoint_every={every}"]
        return total_in(launch(command, split, folder))

    run_deck(SOLVE, SPLITS[-1], folder).close()
    plain, often = (timing.seconds for timing in race(
        {every: (partial(seconds, every), SPLITS[-1:]) for every in ("null", "1")}, repeats).values())
    return Row("128^3 solve, checkpoints", "x the time", often / plain,
               f"{plain:.3g} s with none, {often:.3g} s with one every second")


def run(asked: Request, folder: Path) -> Iterator[Row]:
    if not asked.only_files:
        yield from transfers(folder, 2 * asked.repeats + 1)
        yield checkpoints(folder, asked.repeats)
