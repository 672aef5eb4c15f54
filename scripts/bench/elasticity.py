"""Stiffness matrices of linear elasticity with Poisson's ratio 0.3, clamped where x = 0."""

import numpy as np
import scipy.sparse as sp
from linear_system import Reals
from numpy.typing import NDArray
from scipy.spatial import Delaunay

LAMBDA_OVER_MU = 1.5
Model = tuple[sp.csr_matrix, Reals]


def element_matrices(gradients: Reals, weights: Reals) -> Reals:
    """From the shape functions' gradients at each point: [points, node, node, axis, axis]."""
    pairs = np.einsum("e,eai,ebj->eabij", weights, gradients, gradients)
    shear = np.trace(pairs, axis1=3, axis2=4)[..., None, None] * np.eye(3)
    return np.asarray(LAMBDA_OVER_MU * pairs + pairs.swapaxes(3, 4) + shear)


def clamped(points: Reals, elements: NDArray[np.int64], blocks: Reals) -> Model:
    corners = elements.shape[1]
    pairs = elements.repeat(corners, 1).ravel(), np.tile(elements, corners).ravel()
    a = sp.csr_matrix((3 * len(points),) * 2)
    for i, j in np.ndindex(3, 3):
        entries = np.broadcast_to(blocks[..., i, j], (len(elements), corners, corners)).ravel()
        a += sp.csr_matrix((entries, (3 * pairs[0] + i, 3 * pairs[1] + j)), a.shape)
    is_free = (points[:, 0] > 0) & np.isin(np.arange(len(points)), elements)
    a = a[is_free.repeat(3)][:, is_free.repeat(3)]
    return ((a + a.T) / 2).tocsr(), points[is_free]


def beam(*cells: int) -> Model:
    """Unit cubes with trilinear shape functions."""
    signs = np.array(list(np.ndindex(2, 2, 2))) * 2 - 1
    factors = (1 + signs[:, None] * signs / np.sqrt(3)) / 2
    gradients = signs * factors.prod(2, keepdims=True) / factors
    cube = element_matrices(gradients, np.full(8, 1 / 8)).sum(0)
    numbers = np.arange(np.prod(np.add(cells, 1))).reshape(np.add(cells, 1))
    elements = np.add.outer(numbers[:-1, :-1, :-1].ravel(), numbers[:2, :2, :2].ravel())
    return clamped(np.argwhere(numbers >= 0).astype(float), elements, cube)


def bracket(side: int, thickness: int) -> Model:
    """An L with a hole, as Delaunay tetrahedra of a shaken lattice, numbered at random."""
    random = np.random.default_rng(1)
    size = np.array([side, side, thickness])
    lattice = np.vstack([np.argwhere(np.ones(size + 1)), np.argwhere(np.ones(size)) + 0.5])
    shaken = random.uniform(-0.17, 0.17, lattice.shape) * (lattice > 0) * (lattice < size)
    points = random.permutation(lattice + shaken)
    elements = Delaunay(points).simplices
    edges = points[elements[:, 1:]] - points[elements[:, :1]]
    volumes = np.abs(np.linalg.det(edges)) / 6
    x, y = points[elements].mean(1)[:, :2].T / side
    kept = (volumes > 1e-9) & ((x > 0.5) | (y < 0.5)) & (np.hypot(x - 0.75, y - 0.25) > 0.12)
    gradients = np.vstack([-np.ones(3), np.eye(3)]) @ np.linalg.inv(edges[kept]).swapaxes(1, 2)
    return clamped(points, elements[kept], element_matrices(gradients, volumes[kept]))
