"""Matrices for the tests of the iterative solvers, and the check of their answers."""

import numpy as np
import scipy.sparse as sp
from driver import second_differences, step, text


def draws(seed=0):
    return np.random.default_rng(seed)


def stored(job, name, a):
    sp.save_npz(job.folder / f"{name}.npz", sp.csr_matrix(a), compressed=False)
    return step(name, "read", file=f"{name}.npz")


def solved(group, a, b, tolerance=1e-8):
    """Checks what a solve says of itself, and returns its iterations."""
    left = b - a @ group["result"][()].reshape(b.shape)
    sizes = np.linalg.norm(b, axis=0)
    worst = np.max(np.linalg.norm(left, axis=0) / np.where(sizes, sizes, 1))
    facts = group.attrs
    assert text(facts["reason"]) == "converged" and worst <= 1.02 * tolerance, group.name
    assert abs(facts["relative_residual"] - worst) <= 0.05 * worst + 1e-13, group.name
    if facts.get("method") != b"direct":
        assert len(group["history"]) == facts["iterations"] + 1, group.name
    return facts["iterations"]


def flow(speed, *grid):
    """Diffusion, and upwind convection along the last axis."""
    upwind = sp.kron(sp.eye(int(np.prod(grid[:-1]))), sp.eye(grid[-1]) - sp.eye(grid[-1], k=-1))
    return (second_differences(*grid) + speed * upwind).tocsr()


def free_body(*grid):
    a = second_differences(*grid)
    return (a - sp.diags(a @ np.ones(a.shape[0]))).tocsr()


def truss(*grid, shuffled=False):
    """Bars between neighbouring nodes, diagonals too, held at one end. Gives the nodes as well."""
    axes = len(grid)
    nodes = np.argwhere(np.ones(grid)) + draws(1).uniform(-0.1, 0.1, (np.prod(grid), axes)) + 50
    if shuffled:
        nodes = draws(2).permutation(nodes)
    i, j = np.nonzero(np.triu(np.abs(nodes[:, None] - nodes).max(2) < 1.5, 1))
    along = nodes[i] - nodes[j]
    columns = axes * np.c_[i, j][:, :, None] + np.arange(axes)
    strain = sp.csr_matrix((np.c_[along, -along].ravel(),
                            (np.arange(len(i)).repeat(2 * axes), columns.ravel())))
    is_free = nodes[:, 0] > 50.5
    strain = strain[:, is_free.repeat(axes)]
    return (strain.T @ strain).tocsr(), nodes[is_free]


def shuffle(a, seed=3):
    order = draws(seed).permutation(a.shape[0])
    return sp.csr_matrix(a)[order][:, order]
