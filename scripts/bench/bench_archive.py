"""The HDF5 filter and `archive` beside the filters of SZ3 and SPERR, and `archive` on a long file."""

import statistics
import time
from collections.abc import Iterator
from pathlib import Path

import h5py
import numpy as np
from bench_mgard import ERRORS, SMOOTH, Field, filter_figures, prepare, source_of
from measure import CORES, KERNDECK, ONE_CORE, SPLITS, Request, Row, Split, Step, launch

SIDES = {3: (32, 128), 2: (181, 1448), 1: (32**3, 128**3)}  # so many values as 32^3 and 128^3
LONG_FILE_BYTES = 4e9


def archived_bytes(field: Field, error: float, folder: Path) -> int:
    with h5py.File(folder / "plain.h5", "w") as file:
        file["field"] = field
    launch([KERNDECK, "archive", "plain.h5", "small.h5", f"relative_error={error}", "keep_zeros=false"],
           SPLITS[0], folder)
    with h5py.File(folder / "small.h5") as file:
        return int(file["field"].id.get_storage_size())


def ratios(sources: dict[str, Step], folder: Path) -> Iterator[Row]:
    """Each filter has the same chunks. `archive` chooses its own, against the peers' large ones."""
    measures = ("filter, 32^3", "filter, 128^3", "archive")
    everything: dict[str, list[float]] = {measure: [] for measure in measures}
    for case, source in sources.items():
        field = prepare(source, folder)
        leads: dict[str, list[float]] = {measure: [] for measure in measures}
        for error in ERRORS:
            for measure, side in zip(measures, SIDES[field.ndim]):
                own, *peers = (figures[0] for figures in filter_figures(
                    field, error, folder, "kerndeck", "SZ3", "SPERR", side=side))
                leads[measure].append(min(peers) / own)
            leads["archive"].append(min(peers) / archived_bytes(field, error, folder))
        for measure, found in leads.items():
            everything[measure] += found
            yield Row(case, measure, statistics.geometric_mean(found),
                      "x SZ3 or SPERR: " + ", ".join(f"{lead:.2f}" for lead in found))
    for measure, found in everything.items():
        yield Row("all fields", measure, statistics.geometric_mean(found),
                  f"the least is {min(found):.2f}")


def speeds(case: str, field: Field, folder: Path, repeats: int) -> Iterator[Row]:
    for side in SIDES[3]:
        own, peer = filter_figures(field, 1e-3, folder, "kerndeck", "SZ3", side=side, repeats=repeats)
        for way, ours, theirs in zip(("write", "read"), own[1:], peer[1:]):
            yield Row(f"{case}, {side}^3", f"{way} x SZ3", theirs / ours,
                      f"{field.nbytes / 1e6 / ours:.0f} MB/s; "
                      f"SZ3 {field.nbytes / 1e6 / theirs:.0f} MB/s")


def long_file(block: Field, folder: Path, repeats: int) -> Iterator[Row]:
    copies = round(LONG_FILE_BYTES / block.nbytes / 4)
    wide = np.tile(block, (1, 2, 2))
    with h5py.File(folder / "long.h5", "w") as file:
        series = file.create_dataset("u", (copies * len(wide), *wide.shape[1:]), wide.dtype)
        for i in range(copies):
            series[i * len(wide):(i + 1) * len(wide)] = wide * np.cos(i / copies)
    case = f"{copies * wide.nbytes / 1e9:.1f} GB in 200 MiB"

    def run(split: Split) -> tuple[float, int]:
        report = folder / "peaks"
        report.write_text("")
        start = time.perf_counter()
        launch(["/usr/bin/time", "-a", "-o", report, "-f", "%M", KERNDECK, "archive", "long.h5",
                "small.h5", "relative_error=1e-3", "memory_limit=200MiB"], split, folder)
        return time.perf_counter() - start, max(map(int, report.read_text().split()))

    splits = [ONE_CORE, Split(1, CORES), Split(CORES, 1)]
    seconds, peaks = np.median([[run(split) for split in splits] for _ in range(repeats)], axis=0).T
    for split, taken, peak in zip(splits, seconds, peaks):
        yield Row(case, f"{split}, x one core", seconds[0] / taken,
                  f"{copies * wide.nbytes / 1e6 / taken:.0f} MB/s; "
                  f"a rank peaks at {peak / 1024:.0f} MiB")


def run(asked: Request, folder: Path) -> Iterator[Row]:
    sources = {Path(field).name: source_of(field) for field in asked.fields}
    yield from ratios(sources or {"100^3 generated": {**SMOOTH, "shape": [100] * 3}}, folder)
    for case, source in sources.items():
        if (field := prepare(source, folder)).ndim == 3 and min(field.shape) >= SIDES[3][0]:
            yield from speeds(case[:22], field, folder, 2 * asked.repeats + 1)
    if not asked.only_files:
        block = prepare(SMOOTH, folder)
        yield from speeds("256^3 float32", block, folder, asked.repeats)
        yield from long_file(block, folder, max(asked.repeats // 3, 1))
