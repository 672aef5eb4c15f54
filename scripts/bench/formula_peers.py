"""formula_peers.py JOB PASSES [FORMULA]: runs a peer on the values of inputs.h5, leaves its answer in
answer.npy, and prints the median seconds of a pass."""

import os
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


def elementwise(given: Inputs, passes: int) -> tuple[float, Any]:
    """Into an array that it has already, which spares it the page faults."""
    import numexpr
    numexpr.set_num_threads(int(os.environ["OMP_NUM_THREADS"]))
    out = np.ones_like(given["x"])
    seconds, answer = timed(lambda: numexpr.evaluate(sys.argv[3], given, out=out), passes)
    return seconds, answer[::1024]


def factorization(given: Inputs, passes: int) -> tuple[float, Any]:
    """The two updates by themselves, without the checks and losses around them."""
    from sklearn.decomposition import _nmf
    x, w, h, beta = given["X"], given["U0"], given["V0"], int(sys.argv[3])

    def update() -> Any:
        nonlocal w, h
        w = _nmf._multiplicative_update_w(x, w, h, beta, 0, 0, 1)[0]
        h = _nmf._multiplicative_update_h(x, w, h, beta, 0, 0, 1)
        return h

    return timed(update, passes)


def nearest(given: Inputs, passes: int) -> tuple[float, Any]:
    return timed(lambda: (given["P"] @ given["Q"].T).max(axis=1), passes)


def square(given: Inputs, passes: int) -> tuple[float, Any]:
    def product() -> Any:
        found = given["A"] @ given["A"]
        found.sort_indices()
        return found

    seconds, found = timed(product, passes)
    return seconds, found @ np.cos(np.arange(found.shape[1]))


def main() -> None:
    jobs = {job.__name__: job for job in (elementwise, factorization, nearest, square)}
    with h5py.File("inputs.h5") as file:
        given = {name: stored(group["result"]) for name, group in file.items() if "result" in group}
    seconds, answer = jobs[sys.argv[1]](given, int(sys.argv[2]))
    np.save("answer.npy", answer)
    print(seconds)


if __name__ == "__main__":
    main()
