"""poisson, random, reshape and compare."""

import hashlib

import numpy as np
import pytest
import scipy.sparse as sp
from driver import EVERYWHERE, csr, on, second_differences, step


def test_poisson_stencils(job):
    grids = [[7], [1, 4], [4, 3], [3, 1, 4], [2, 3, 4]]
    steps = [step(f"{stencil}{i}", "poisson", grid=grid, stencil=stencil, save=True)
             for i, grid in enumerate(grids) for stencil in ("star", "box")]
    out = job.run(steps, ranks=5)
    for i, grid in enumerate(grids):
        assert (csr(out[f"star{i}/result"]) != second_differences(*grid)).nnz == 0
        near = sp.eye(1)
        for n in grid:
            near = sp.kron(near, sp.diags([1, 1, 1], [-1, 0, 1], (n, n)))
        box = csr(out[f"box{i}/result"])
        assert (box != 3 ** len(grid) * sp.eye(near.shape[0]) - near).nnz == 0
        assert box.has_sorted_indices and box.data.all()


def test_contrast_and_convection(job):
    out = job.run([step("k", "poisson", grid=[40, 40], contrast=50, save=True),
                   step("c", "poisson", grid=[4, 5], convection=0.5, save=True)])
    k = csr(out["k/result"])
    couplings = -sp.triu(k, 1).data
    assert (k != k.T).nnz == 0 and 1 <= couplings.min() < 1.3 and 40 < couplings.max() <= 50
    assert np.abs((k @ np.ones(1600)).reshape(40, 40)[1:-1, 1:-1]).max() < 1e-12
    upwind = [sp.diags([-0.5, 0.5], [-1, 0], (n, n)) for n in (5, 4)]
    assert (csr(out["c/result"]) != second_differences(4, 5) + sp.kronsum(*upwind)).nnz == 0


@EVERYWHERE
def test_generators_never_change(job, build, ranks):
    """Users' results rest on these values, on any ranks and target, in every release."""
    out = job.run([
        step("a", "random", shape=[5, 31], seed=3, save=True),
        step("b", "random", shape=[101], dtype="float32", save=True),
        step("c", "random", shape=[9, 3, 20, 11], smoothness=1.5, save=True),
        step("d", "poisson", grid=[5, 6, 4], stencil="box", contrast=30, convection=-0.3, seed=2,
             save=True),
    ], build=build, ranks=ranks)
    parts = ("a/result", "b/result", "c/result", "d/result/data")
    digests = [hashlib.sha256(out[part][()].tobytes()).hexdigest()[:12] for part in parts]
    assert digests == ["6708f6c07a4f", "f0a3d9d1c831", "c125649173a9", "0675a188b723"]


def test_random_is_uniform_or_smooth(job):
    steps = [step(f"r{s}", "random", shape=[200, 300], smoothness=s, save=True) for s in (0, 1, 3)]
    out = job.run([*steps, step("other", "random", shape=[200, 300], seed=1, save=True)])
    noise, rough, smooth, other = (out[name]["result"][()] for name in ("r0", "r1", "r3", "other"))
    counts = np.histogram(noise, 10, (-1, 1))[0]
    assert counts.sum() == noise.size and np.abs(counts / 6000 - 1).max() < 0.05
    assert abs(np.corrcoef(noise.ravel(), other.ravel())[0, 1]) < 0.02
    for axis in (0, 1):
        steps = [np.diff(field, axis=axis).std() / field.std() for field in (noise, rough, smooth)]
        assert steps[0] > 1.3 and steps[0] > 4 * steps[1] > 8 * steps[2]
    assert np.abs(rough).max() < 1


@on(("cpu", 4), ("emulated", 2))
def test_reshape_keeps_order_type_and_fill(job, build, ranks):
    values = np.arange(30).reshape(5, 6)
    out = job.run([job.array("a", values, _FillValue=4),
                   step("b", "reshape", array="a", shape=[2, 5, 3]),
                   step("c", "reshape", array="b", shape=30)], build=build, ranks=ranks)
    assert np.array_equal(out["b/result"], values.reshape(2, 5, 3))
    assert np.array_equal(out["c/result"], range(30)) and out["c/result"].attrs["_FillValue"] == 4


@EVERYWHERE
def test_compare_measures_as_numpy_does(job, build, ranks):
    random = np.random.default_rng(0)
    a = random.normal(size=20_000)
    b = (a + 1e-3 * random.normal(size=a.size)).astype("f4")
    a[:3], b[:3] = [np.nan, np.inf, 1e30], [np.nan, np.inf, -9]
    steps = [job.array("a", a, _FillValue=1e30), job.array("b", b, _FillValue=-9),
             job.array("big", np.full(4, -1e200)), job.array("bigger", np.full(4, -3e200)),
             job.array("i", [2**60, 0]), job.array("j", [2**60 + 1, 0])]
    steps += [step(f"{x}_{y}", "compare", reference=x, value=y)
              for x, y in (("a", "b"), ("a", "a"), ("big", "bigger"), ("i", "j"))]
    out = job.run(steps, build=build, ranks=ranks)
    error, span = b[3:] - a[3:], np.ptp(a[3:])
    rms = np.sqrt(np.mean(error**2))
    names = ("max_absolute_error", "max_relative_error", "rms_error", "psnr")
    got = {pair: [out[pair].attrs[name] for name in names] for pair in out if "_" in pair}
    worst = np.abs(error).max()
    assert got["a_b"] == pytest.approx([worst, worst / span, rms, 20 * np.log10(span / rms)], 1e-12)
    assert got["a_a"] == [0, 0, 0, np.inf] and got["i_j"][0] == 1
    assert got["big_bigger"][:3] == pytest.approx([2e200, 2, 2e200])


@pytest.mark.parametrize("other,keys,code,message", [
    ([1, 2, 3.5], {"max_absolute_error": 0.4}, 1, "absolute error, 0.5, exceeds"),
    ([1, 2, 3.5], {"max_relative_error": 0.2}, 1, "relative error, 0.25, exceeds"),
    ([1, np.inf, 3], {}, 1, "differ in 1 place, the first at flat index 1"),
    ([[1, 2, 3], [1, 2, 3]], {}, 2, "'a' is 3 and 'b' is 2 x 3"),
])
def test_compare_fails(job, other, keys, code, message):
    steps = [job.array("a", [1.0, 2, 3]), job.array("b", other)]
    job.run([*steps, step("d", "compare", reference="a", value="b", **keys)], code=code)
    assert message in job.errors


def test_a_convection_whose_diagonal_would_overflow_is_refused(job):
    steps = [step("A", "poisson", grid=[3], convection=-1e308, save=True)]
    assert np.isfinite(job.run(steps)["A/result/data"]).all()
    job.run(steps, "A.grid=[3, 3]", code=2)
    assert "convection is -1e+308" in job.errors


def test_compare_measures_a_range_of_one_subnormal_step(job):
    out = job.run([job.array("a", [0, 5e-324]), job.array("b", [0.0, 0]),
                   step("c", "compare", reference="a", value="b")])
    assert out["c"].attrs["max_relative_error"] == 1
