"""Saved factors, as SciPy's matrices."""

from dataclasses import dataclass
from typing import Any

import h5py
import numpy as np
import scipy.sparse
from numpy.typing import NDArray

Indices = NDArray[np.int64]


@dataclass(frozen=True)
class Factors:
    """`L @ U` is `A[rows][:, columns]`. For Cholesky, U is the transpose of L."""

    L: scipy.sparse.csc_matrix
    U: scipy.sparse.csr_matrix
    rows: Indices
    columns: Indices


def lower_factor(group: h5py.Group, side: str, skipped: int) -> tuple[scipy.sparse.csc_matrix, Indices]:
    """Of the rows or the columns, with the scaling undone. A block's values may follow another
    factor's."""
    blocks, values = group["blocks"][()], group["values"][()]
    order, places = group[f"pivot_{side}s"][()], group[f"{side}_places"][()]
    pivot_ends, place_ends = np.cumsum(blocks[:, 1]), np.cumsum(blocks[:, 2] - blocks[:, 1])
    lines: dict[int, Indices] = {len(blocks): np.zeros(0, np.int64)}
    parts: list[Any] = []
    for b in reversed(range(len(blocks))):
        parent, pivots, size, first = blocks[b]
        own = np.arange(pivot_ends[b] - pivots, pivot_ends[b])
        lines[b] = np.append(own, lines[parent][places[place_ends[b] - size + pivots:place_ends[b]]])
        block = values[first + skipped * pivots * size:][:pivots * size].reshape(pivots, size)
        k, i = np.nonzero(block)
        parts.append((block[k, i], lines[b][i], own[k]))
    entries, rows, columns = map(np.concatenate, zip(*parts))
    entries = entries / group[f"{side}_scales"][()][order][rows]
    return scipy.sparse.csc_matrix((entries, (rows, columns)), (len(order),) * 2), order


def read_factors(group: h5py.Group) -> Factors:
    lower, rows = lower_factor(group, "row", 0)
    upper, columns = lower_factor(group, "column", 1) if "pivot_columns" in group else (lower, rows)
    return Factors(lower, upper.T, rows, columns)
