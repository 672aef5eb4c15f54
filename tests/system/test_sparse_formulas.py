"""Sparse values in formulas and in `matmul`, against SciPy."""

import numpy as np
import pytest
import scipy.sparse as sp
from driver import EVERYWHERE, csr, on, second_differences, step, text


def scattered(rng, rows, columns, density):
    """Whole numbers, so that every order of summing gives the same."""
    return rng.integers(1, 5, (rows, columns)) * (rng.random((rows, columns)) < density) * 1.0


def assert_sparse(group, expected, formula):
    found = csr(group)
    assert found.has_canonical_format and np.allclose(found.toarray(), expected, 1e-14, 0), formula
    return found


@EVERYWHERE
def test_sparse_operations(job, build, ranks):
    rng = np.random.default_rng(ranks)
    s, t, r = scattered(rng, 41, 29, 0.15), scattered(rng, 41, 29, 0.2), scattered(rng, 29, 3, 0.4)
    s[7], s[:, 2] = 0, 0
    d, u, v, x = (rng.uniform(1, 2, shape) for shape in ((41, 29), (41, 37), (29, 37), 29))
    rows = np.array([40, 0, -2, 0, 7])
    stay_sparse = {
        "S + T": s + t, "S - S": 0 * s, "S * T": s * t, "-2 * S / D": -2 * s / d, "S * x": s * x,
        "S.T": s.T,
        "S @ R": s @ r, "S.T @ S @ R": s.T @ s @ r, "sqrt(S) + tanh(T)": np.sqrt(s) + np.tanh(t),
        "S * log(U @ V.T)": s * np.log(u @ v.T), "S[rows][:, rows[1:]]": s[rows][:, rows[1:]],
        "S[3:30:2, 5:]": s[3:30:2, 5:], "pattern(S)": s != 0, "diag(x) @ S.T": x[:, None] * s.T,
        "sparse(D > 1.5)": d > 1.5, "eye(29) - R @ R.T": np.eye(29) - r @ r.T,
        "S * D[:, :1]": s * d[:, :1],
    }
    become_dense = {
        "S @ V": s @ v, "U.T @ S": u.T @ s, "S @ x": s @ x, "x @ S.T": x @ s.T, "dense(S) + 1": s + 1,
        "sum(S, axis=0)": s.sum(0), "mean(S, axis=1)": s.mean(1), "norm(S)": [np.linalg.norm(s)],
        "diag(S)": np.diag(s), "(S / (U @ V.T)) @ V": (s / (u @ v.T)) @ v,
    }
    steps = [job.matrix("S", s), job.matrix("T", t), job.matrix("R", r), job.array("D", d),
             job.array("U", u),
             job.array("V", v), job.array("x", x), job.array("rows", rows)]
    formulas = [*stay_sparse, *become_dense]
    steps += [step(f"r{i}", "compute", formula=formula) for i, formula in enumerate(formulas)]
    out = job.run(steps, build=build, ranks=ranks)
    for i, formula in enumerate(formulas):
        if formula in stay_sparse:
            found = assert_sparse(out[f"r{i}/result"], stay_sparse[formula], formula)
            assert found.nnz == np.count_nonzero(stay_sparse[formula]), formula
        else:
            np.testing.assert_allclose(out[f"r{i}/result"], become_dense[formula], 1e-13,
                                       err_msg=formula)


def in_blocks(rng):
    """It fills 4 x 4 tiles, and its sides are no multiples of 4."""
    return np.kron(scattered(rng, 45, 45, 0.15), rng.integers(1, 4, (6, 6)))[:269, :269]


def with_an_infinity(rng):
    a = in_blocks(rng)
    a[5, np.flatnonzero(a[5])[0]] = np.inf
    return a


def with_long_rows(rng):
    a = scattered(rng, 900, 900, 0.003)
    a[3], a[500, ::7] = 1, 2
    return a


@on(("cpu", 1), ("cpu", 4), ("emulated", 1), ("emulated", 2))
@pytest.mark.parametrize("make", [in_blocks, with_an_infinity, with_long_rows])
def test_a_product_has_exactly_scipys_entries(job, build, ranks, make):
    a = make(np.random.default_rng(8))
    marked = job.matrix("B", np.where(np.isinf(a), 99, a))
    out = job.run([marked, step("A", "compute", formula="B / where(dense(B) == 99, 0, 1)"),
                   step("square", "compute", formula="A @ A"),
                   step("gram", "compute", formula="A.T @ A")],
                  build=build, ranks=ranks)
    a = sp.csr_matrix(a)
    for name, expected in (("square", a @ a), ("gram", a.T @ a)):
        assert assert_sparse(out[f"{name}/result"], expected.toarray(), name).nnz == expected.nnz


@on(("cpu", 1), ("cpu", 3), ("emulated", 2))
def test_a_mask_spares_a_product_that_no_memory_could_hold(job, build, ranks):
    n = 200_000 if build == "cpu" else 20_000
    out = job.run([step("A", "poisson", grid=[n]), step("U", "random", shape=[n, 3], save=True),
                   step("r", "compute", formula="sum(A * (U @ U.T))")],
                  top={"memory": "1GiB"}, build=build, ranks=ranks)
    u = out["U/result"][()]
    assert out["r"].attrs["value"] == pytest.approx((u * (second_differences(n) @ u)).sum())


@on(("cpu", 1), ("cpu", 3), ("emulated", 2))
def test_matmul_takes_sparse_operands_and_mixed_types(job, build, ranks):
    rng = np.random.default_rng(9)
    s, f, n = scattered(rng, 9, 7,
                        0.3), np.float32(rng.integers(9, size=(7, 7))), 2**27 + np.eye(7, dtype=int)
    cases = [({"a": "S", "b": "f"}, s @ f), ({"a": "f", "b": "S", "transpose_b": True}, f @ s.T),
             ({"a": "S", "b": "S", "transpose_a": True, "c": "f", "alpha": 0.5, "beta": -2},
              s.T @ s / 2 - 2 * f),
             ({"a": "f", "b": "n", "c": "f"}, f @ n + f), ({"a": "n", "b": "n"}, n @ n)]
    steps = [job.matrix("S", s), job.array("f", f), job.array("n", n),
             step("gram", "matmul", a="S", b="S", transpose_a=True, alpha=3),
             *(step(f"p{i}", "matmul", **keys) for i, (keys, _) in enumerate(cases))]
    out = job.run(steps, build=build, ranks=ranks)
    assert_sparse(out["gram/result"], 3 * s.T @ s, "gram")
    assert text(out["gram"].attrs["algorithm"]) == "formula"
    for i, (keys, expected) in enumerate(cases):
        found = out[f"p{i}/result"][()]
        assert found.dtype == expected.dtype and np.array_equal(found, expected), keys
