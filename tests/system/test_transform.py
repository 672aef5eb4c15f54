"""decompose and recompose, against the same transform in dense matrices."""

import h5py
import numpy as np
import pytest
import scipy.linalg
from driver import EVERYWHERE, step


def along(matrix, array, axis):
    return np.moveaxis(np.tensordot(matrix, array, (1, axis)), 0, axis)


def mass(x):
    h = np.abs(np.diff(x))
    return np.diag(np.r_[h, 0] + np.r_[0, h]) / 3 + np.diag(h, 1) / 6 + np.diag(h, -1) / 6


def coefficients(u, axes, levels):
    if not levels or max(u.shape) <= 2:
        return u
    kept = [sorted({*range(0, n, 2), n - 1}) for n in u.shape]
    interpolant = u[np.ix_(*kept)]
    operators = {}
    for axis, (x, nodes) in enumerate(zip(axes, kept)):
        if len(x) > 2:
            rising = x * np.sign(x[1] - x[0])
            p = np.array([np.interp(rising, rising[nodes], unit) for unit in np.eye(len(nodes))]).T
            interpolant = along(p, interpolant, axis)
            operators[axis] = np.linalg.solve(mass(x[nodes]), p.T @ mass(x))
    w = correction = u - interpolant
    for axis, operator in operators.items():
        correction = along(operator, correction, axis)
    w[np.ix_(*kept)] = coefficients(u[np.ix_(*kept)] + correction,
                                    [x[nodes] for x, nodes in zip(axes, kept)], levels - 1)
    return w


def with_coordinates(job, name, field, axes):
    source = job.array(name, field)
    with h5py.File(job.folder / source["file"], "a") as file:
        for axis, x in enumerate(axes):
            file[f"x{axis}"] = x
            file[f"x{axis}"].make_scale()
            file["values"].dims[axis].attach_scale(file[f"x{axis}"])
    return source


@EVERYWHERE
def test_coefficients_and_their_inverse(job, build, ranks):
    random, steps, cases = np.random.default_rng(ranks), [], []
    for i, shape in enumerate([(1,), (2,), (3,), (600,), (9, 5), (2, 530), (20, 1, 6), (7, 12, 18),
                               (40, 3, 2), (4, 5, 6, 7)]):
        field, levels = random.normal(size=shape), int(random.choice([1, 2, 99]))
        axes = [random.choice([-1, 1]) * np.cumsum(random.uniform(0.1, 1, n)) for n in shape]
        even = random.random() < 0.3
        steps += [job.array(f"f{i}", field) if even else with_coordinates(job, f"f{i}", field, axes),
                  step(f"w{i}", "decompose", field=f"f{i}", levels=levels),
                  step(f"b{i}", "recompose", coefficients=f"w{i}")]
        cases.append((field, [np.arange(1.0 * n) for n in shape] if even else axes, levels))
    out = job.run(steps, build=build, ranks=ranks)
    for i, (field, axes, levels) in enumerate(cases):
        assert np.abs(out[f"w{i}/result"][()] - coefficients(field, axes, levels)).max() < 1e-11
        assert np.abs(out[f"b{i}/result"][()] - field).max() < 1e-12
        assert "levels" not in out[f"b{i}/result"].attrs


def test_blocks_do_not_depend_on_the_ranks_and_coefficients_can_be_read_back(job):
    steps = [step("f", "random", shape=[140, 150, 260], dtype="float32", save=True),
             step("w", "decompose", field="f")]
    one, three = job.run(steps), job.run(steps, ranks=3)
    assert np.array_equal(one["w/result"], three["w/result"])
    assert list(one["w/result"].attrs["block_shape"]) == [128] * 3
    job.output.rename(job.folder / "stored.h5")
    out = job.run([step("w", "read", file="stored.h5", dataset="w/result"),
                   step("b", "recompose", coefficients="w")], ranks=2)
    assert np.abs(out["b/result"][()] - one["f/result"][()]).max() < 1e-5


@pytest.mark.parametrize("value", [np.nan, np.inf, -7])
@pytest.mark.parametrize("levels", [0, 1, 99])
def test_a_field_must_be_finite(job, value, levels):
    field = np.ones((2, 3000))
    field[1, 2999] = value
    job.run([job.array("f", field, _FillValue=-7.0),
             step("w", "decompose", field="f", levels=levels)], code=2)
    assert "'f' is not finite" in job.errors


def test_recompose_needs_the_attributes(job):
    job.run([step("f", "random", shape=[9]), step("b", "recompose", coefficients="f")], code=2)
    assert "block_shape" in job.errors


def test_unordered_coordinates_count_as_even(job):
    field = np.arange(5.0)
    out = job.run([with_coordinates(job, "f", field, [np.array([0.0, 3, 1, 2, 9])]),
                   step("w", "decompose", field="f")])
    assert np.allclose(out["w/result"], [0, 0, 0, 0, 4]) and "evenly spaced" in job.errors


@EVERYWHERE
def test_a_long_line_is_solved_in_chunks_with_the_right_small_values_beside_spikes(job, build, ranks):
    """A chunk's first guess forgets a spike that the true sweep still remembers."""
    u = np.random.default_rng(3).normal(size=20001)
    u[2 * (520 * np.arange(1, 19, 2) - 60) + 1] = 1e45
    u[2 * (10000 - 520 * np.arange(2, 19, 4) + 60) + 1] = 1e45
    out = job.run([job.array("u", u), step("w", "decompose", field="u", levels=1)],
                  build=build, ranks=ranks)
    odd = u[1::2] - (u[:-1:2] + u[2::2]) / 2
    bands = np.array([[1], [4], [1]]) / 3 * np.ones(10001)
    bands[1, [0, -1]] /= 2
    correction = scipy.linalg.solve_banded((1, 1), bands, (np.r_[odd, 0] + np.r_[0, odd]) / 2)
    assert out["w/result"][::2] == pytest.approx(u[::2] + correction, rel=1e-9, abs=1e-9)
