"""network_peers.py JOB COUNT: the networks in PyTorch, as peer_job.py runs them. A job's answer is
each item's likeliest class."""

import os
from itertools import pairwise
from typing import Any

import numpy as np
import scipy.sparse as sp
import torch
from peer_job import Inputs, run_job, timed
from torch.nn.functional import cross_entropy, dropout

Timed = tuple[float, Any]


class SparseProduct(torch.autograd.Function):  # type: ignore[misc]
    """With its transpose at hand, which PyTorch would otherwise form in every backward pass."""

    @staticmethod
    def forward(context: Any, matrix: Any, transposed: Any, rows: Any) -> Any:
        context.transposed = transposed
        return matrix @ rows

    @staticmethod
    def backward(context: Any, slopes: Any) -> tuple[None, None, Any]:
        return None, None, context.transposed @ slopes


def compressed(pattern: sp.csr_matrix, values: Any) -> Any:
    """With 32-bit indices, as MKL takes them."""
    return torch.sparse_csr_tensor(*(torch.from_numpy(part.astype(np.int32, copy=False))
                                     for part in (pattern.indptr, pattern.indices)),
                                   values, pattern.shape, check_invariants=False)


def gcn(given: Inputs, epochs: int) -> Timed:
    """The median epoch. The loss is taken on the labelled rows alone."""
    x, labels = given["X"], torch.from_numpy(given["y"])
    edges = (given["G"] + given["G"].T + sp.eye(x.shape[0]) != 0).astype(np.float32)
    scales = sp.diags(np.diff(edges.indptr) ** -0.5)
    scaled = (scales @ edges @ scales).tocsr().sorted_indices()
    a = compressed(scaled, torch.from_numpy(scaled.data).float())
    values = torch.from_numpy(x.data if sp.issparse(x) else x).float()
    if sp.issparse(x):
        turned = sp.csr_matrix((np.arange(x.nnz), x.indices, x.indptr), x.shape).T.tocsr()
    first, second = (torch.nn.init.xavier_uniform_(torch.empty(sizes)).requires_grad_()
                     for sizes in pairwise((x.shape[1], 16, int(labels.max()) + 1)))
    adam = torch.optim.Adam([{"params": [first], "weight_decay": 5e-4}, {"params": [second]}], 0.01,
                            fused=True)
    known = torch.nonzero(labels >= 0)[:, 0]

    def logits(is_training: bool) -> Any:
        left = dropout(values, 0.5, is_training)
        product = left @ first if not sp.issparse(x) else SparseProduct.apply(
            compressed(x, left), compressed(turned, left[torch.from_numpy(turned.data)]), first)
        hidden = dropout(SparseProduct.apply(a, a, product).relu(), 0.5, is_training)
        return SparseProduct.apply(a, a, hidden @ second)

    def epoch() -> None:
        adam.zero_grad()
        cross_entropy(logits(True)[known], labels[known]).backward()
        adam.step()

    return timed(epoch, epochs)[0], logits(False).argmax(1).numpy()


def mlp(given: Inputs, epochs: int) -> Timed:
    """All the epochs, without the start of PyTorch's threads and kernels."""
    x, labels = torch.from_numpy(given["X"]).float(), torch.from_numpy(given["y"])
    widths = [x.shape[1], *given["hidden"], int(labels.max()) + 1]
    layers = [torch.nn.Linear(before, after) for before, after in pairwise(widths)]
    for layer in layers:
        torch.nn.init.xavier_uniform_(layer.weight)
        torch.nn.init.zeros_(layer.bias)
    net = torch.nn.Sequential(*[part for layer in layers for part in (layer, torch.nn.ReLU(True))][:-1])
    descent = torch.optim.SGD(net.parameters(), 0.05, 0.9, weight_decay=5e-4, fused=True)
    known = torch.nonzero(labels >= 0)[:, 0]
    cross_entropy(net(x[known[:32]]), labels[known[:32]]).backward()

    def train() -> None:
        for _ in range(epochs):
            for batch in known[torch.randperm(len(known))].split(int(given["batch"][0])):
                descent.zero_grad()
                cross_entropy(net(x[batch]), labels[batch]).backward()
                descent.step()

    return timed(train, 1)[0], net(x).argmax(1).numpy()


if __name__ == "__main__":
    torch.manual_seed(0)
    torch.set_num_threads(int(os.environ["OMP_NUM_THREADS"]))
    torch.set_flush_denormal(True)
    run_job(gcn, mlp)
