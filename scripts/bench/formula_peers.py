"""formula_peers.py JOB PASSES [FORMULA]: the peers of formulas, as peer_job.py runs them."""

import os
import sys
from typing import Any

import numpy as np
from peer_job import Inputs, run_job, timed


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


def shortest_paths(given: Inputs, passes: int) -> tuple[float, Any]:
    from scipy.sparse.csgraph import floyd_warshall
    return timed(lambda: floyd_warshall(given["lengths"]), passes)


if __name__ == "__main__":
    run_job(elementwise, factorization, nearest, square, shortest_paths)
