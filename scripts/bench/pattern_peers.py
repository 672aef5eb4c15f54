"""pattern_peers.py JOB PASSES: the peers of the patterns, as peer_job.py runs them."""

import os
import string
import tempfile
from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from itertools import chain, product
from operator import itemgetter
from pathlib import Path
from typing import Any

import numpy as np
from peer_job import Inputs, run_job, timed

THREADS = int(os.environ["OMP_NUM_THREADS"])
Timed = tuple[float, Any]


def devito_steps(starts: Sequence[Any], update: Callable[..., Sequence[Any]], steps: int) -> Timed:
    """The time of its loop of steps, without compiling. The first run on so many threads searches for
    the best blocks, and leaves them for the next."""
    os.environ.update(DEVITO_LANGUAGE="openmp" if THREADS > 1 else "C", DEVITO_LOGGING="WARNING")
    import devito
    sizes = starts[0].shape
    grid = devito.Grid(sizes, extent=tuple(n - 1.0 for n in sizes), dtype=np.float64)
    fields = [devito.TimeFunction(name=f"u{k}", grid=grid, space_order=2) for k in range(len(starts))]
    equations = [devito.Eq(one.forward, new) for one, new in zip(fields, update(*fields))]
    operator = devito.Operator(equations, subs=grid.spacing_map, opt=("advanced", {"blockrelax": True}))

    def apply(count: int, blocks: Sequence[int]) -> float:
        for field, start in zip(fields, starts):
            field.data[:] = start
        summary = operator.apply(time_M=count - 1, x0_blk0_size=blocks[0], y0_blk0_size=blocks[1])
        return float(sum(section.time for section in summary.values()))

    found = Path(f"blocks-{len(starts)}-{THREADS}.npy")
    if not found.exists():
        np.save(found, min(product((8, 32, 128), (8, 16, 32, 64)), key=partial(apply, 4)))
    return apply(steps, np.load(found).tolist()), np.array(fields[0].data[steps % 2, ::5, ::5, ::5])


def heat(given: Inputs, steps: int) -> Timed:
    return devito_steps([given["u0"]], lambda u: [u + 0.1 * u.laplace], steps)


def gray_scott(given: Inputs, steps: int) -> Timed:
    return devito_steps([given["u0"], given["v0"]],
                        lambda u, v: [u + 0.1 * u.laplace - u * v * v + 0.035 * (1 - u),
                                      v + 0.05 * v.laplace + u * v * v - 0.1 * v], steps)


def group_by(given: Inputs, passes: int) -> Timed:
    """From a table of its own into another, unsorted, by the better of its two aggregates."""
    import duckdb
    base = duckdb.connect(config={"threads": THREADS})
    base.register("arrays", {"k": given["k"], "v": given["v"]})
    base.execute("create table rows as select * from arrays")
    seconds = []
    for perfect_hash_bits in (0, 22):
        base.execute(f"set perfect_ht_threshold = {perfect_hash_bits}")
        query = "create or replace table sums as select k, sum(v) as s from rows group by k"
        seconds.append(timed(partial(base.execute, query), passes)[0])
    return min(seconds), base.execute("select s from sums order by k").fetchnumpy()["s"]


def k_means(given: Inputs, passes: int) -> Timed:
    """One of Lloyd's iterations by itself, with a serial BLAS in each thread, as KMeans has it."""
    from sklearn.cluster._k_means_lloyd import lloyd_iter_chunked_dense
    from threadpoolctl import threadpool_limits
    x, centres = given["X"], given["C"]
    moved, weights, labels = np.empty_like(centres), np.ones(len(x)), np.empty(len(x), np.int32)
    with threadpool_limits(1, "blas"):
        seconds, _ = timed(partial(lloyd_iter_chunked_dense, x, weights, centres, moved,
                                   np.zeros(len(centres)), labels, np.zeros(len(centres)), THREADS),
                           passes)
    return seconds, moved


def graphblas_pattern(given: Inputs) -> tuple[Any, Any]:
    """The graph is its own transpose, and has one value for all its entries."""
    import graphblas
    graphblas.ss.config["nthreads"] = THREADS
    a = given["A"]
    return graphblas, graphblas.Matrix.ss.import_csr(
        nrows=a.shape[0], ncols=a.shape[1], indptr=a.indptr, col_indices=a.indices, values=np.ones(1),
        is_iso=True, sorted_cols=True)


def pagerank(given: Inputs, passes: int) -> Timed:
    """20 sweeps, pulled into full vectors as in LAGraph."""
    gb, a = graphblas_pattern(given)
    n, degrees = a.nrows, np.diff(given["A"].indptr)
    shares = gb.Vector.from_dense(0.85 / np.maximum(degrees, 1))
    sinks = gb.Vector.from_coo(np.flatnonzero(degrees == 0), 1.0, size=n)

    def sweeps() -> Any:
        rank, sent = gb.Vector.from_dense(np.full(n, 1 / n)), gb.Vector(float, n)
        for _ in range(20):
            sent << rank * shares
            rank[:] = (0.15 + 0.85 * sinks.inner(rank).new().get(0.0)) / n
            rank(gb.binary.plus) << a.mxv(sent, gb.semiring.plus_second)
        return rank

    seconds, rank = timed(sweeps, passes)
    return seconds, rank.to_dense()


def bfs(given: Inputs, passes: int) -> Timed:
    """It pushes small frontiers and pulls large ones, at the best of three thresholds."""
    gb, a = graphblas_pattern(given)

    def search(fewest_pulled: float) -> Any:
        levels, front = gb.Vector(np.int32, a.nrows), gb.Vector(bool, a.nrows)
        levels.ss.config["sparsity_control"] = {"bitmap", "full"}
        front[int(given["source"][0])], level = True, 0
        while count := front.nvals:
            levels(front.S) << level
            pulls, level = count >= fewest_pulled * a.nrows, level + 1
            front.ss.config["sparsity_control"] = "bitmap" if pulls else "sparse"
            front(~levels.S, replace=True) << (a.mxv(front, gb.semiring.any_pair[bool]) if pulls else
                                               front.vxm(a, gb.semiring.any_pair[bool]))
        return levels

    seconds, levels = min((timed(partial(search, part), passes) for part in (0.001, 0.01, 0.1)),
                          key=itemgetter(0))
    return seconds, levels.to_dense(np.inf, float)


def sssp(given: Inputs, passes: int) -> Timed:
    from scipy.sparse.csgraph import dijkstra
    a = given["A"]
    a.indices, a.indptr = a.indices.astype(np.int32), a.indptr.astype(np.int32)
    return timed(partial(dijkstra, a, indices=int(given["source"][0])), passes)


def components(given: Inputs, passes: int) -> Timed:
    """The better of its search and its parallel propagation of labels."""
    import networkit
    from scipy.sparse import triu
    networkit.setNumberOfThreads(THREADS)
    upper = triu(given["A"]).tocoo()
    graph = networkit.Graph(upper.shape[0])
    graph.addEdges((upper.row.astype(np.uint64), upper.col.astype(np.uint64)))

    def label(method: Any) -> Any:
        return method(graph).run()

    methods = [networkit.components.ConnectedComponents,
               *[networkit.components.ParallelConnectedComponents] * (THREADS > 1)]
    seconds, found = min((timed(partial(label, one), passes) for one in methods), key=itemgetter(0))
    parts = found.getPartition().getVector()
    _, firsts, labels = np.unique(parts, return_index=True, return_inverse=True)
    return seconds, firsts[labels]


def words(_given: Inputs, passes: int) -> Timed:
    """Only the totals, with all the work in C, and no regular expression."""
    table = bytes(ord(chr(c).lower()) if chr(c) in string.ascii_letters else 32 for c in range(256))

    def count() -> Counter[bytes]:
        with open("text.txt", "rb") as file:
            pieces = iter(lambda: file.read(1 << 16) + file.readline(), b"")
            return Counter(chain.from_iterable(piece.translate(table).split() for piece in pieces))

    seconds, counts = timed(count, passes)
    return seconds, sorted(counts.values(), reverse=True)


if __name__ == "__main__":
    tempfile.tempdir = os.getcwd()  # for what Devito compiles
    run_job(heat, gray_scott, group_by, k_means, pagerank, bfs, sssp, components, words)
