"""What this machine can do at best: its memory's bandwidth and its rate of arithmetic."""

import statistics
from collections.abc import Iterator
from pathlib import Path

from measure import CORES, PEERS, THREADS_ONLY, Request, Row, launch


def run(asked: Request, folder: Path) -> Iterator[Row]:
    def seconds(*command: object) -> float:
        return statistics.median(float(launch(command, THREADS_ONLY[0], folder))
                                 for _ in range(asked.repeats))

    size, n = 512 << 20, 3000
    yield Row("memcpy of 512 MiB", "GB/s", 2e-9 * size / seconds(PEERS / "memory_copy", size),
              f"read and written, on {CORES} threads")
    yield Row(f"dgemm {n}^3", "Gflop/s",
              2e-9 * n**3 / seconds(PEERS / "openblas_gemm", n, n, n, "float64"),
              f"OpenBLAS on {CORES} threads")
