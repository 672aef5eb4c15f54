"""What the Python peers share. A job takes the values of inputs.h5, leaves its answer in answer.npy,
and prints the median seconds of a pass."""

import statistics
import sys
import time
from collections.abc import Callable
from typing import Any

import h5py
import numpy as np
import scipy.sparse as sp

Inputs = dict[str, Any]


def stored(node: h5py.HLObject) -> Any:
    if isinstance(node, h5py.Dataset):
        return node[()]
    return sp.csr_matrix(tuple(node[part][()] for part in ("data", "indices", "indptr")),
                         tuple(node.attrs["shape"]))


def timed(work: Callable[[], Any], passes: int) -> tuple[float, Any]:
    seconds, answer = [], None
    for _ in range(passes):
        answer = None
        start = time.perf_counter()
        answer = work()
        seconds.append(time.perf_counter() - start)
    return statistics.median(seconds), answer


def run_job(*jobs: Callable[[Inputs, int], tuple[float, Any]]) -> None:
    """The command line names the job and its passes."""
    with h5py.File("inputs.h5") as file:
        given = {name: stored(group["result"]) for name, group in file.items() if "result" in group}
    seconds, answer = {job.__name__: job for job in jobs}[sys.argv[1]](given, int(sys.argv[2]))
    np.save("answer.npy", answer)
    print(seconds)
