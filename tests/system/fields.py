"""Fields to compress, and the errors of what comes back."""

import numpy as np

FILL = -9999


def waves(shape, dtype="f4", noise=0.0, seed=0):
    grids = np.meshgrid(*(np.arange(n) / 17 for n in shape), indexing="ij", sparse=True)
    field = np.sin(sum((k + 1) * x for k, x in enumerate(grids))) + np.cos(grids[0] * grids[-1] / 9)
    return (field + noise * np.random.default_rng(seed).normal(size=shape)).astype(dtype)


def awkward_field(random):
    shape = [int(random.choice([1, 2, 3, 5, 16, 17, 33, 70])) for _ in range(random.integers(1, 5))]
    while np.prod(shape) > 60000:
        shape[int(np.argmax(shape))] //= 3
    dtype = np.dtype(random.choice(["f4", "f4", "f8", "i8"]))
    field = waves(shape, "f8", random.choice([0, 1e-3, 1]), random.integers(99))
    field = [field, np.round(field, 1), field * 0 + 7, np.maximum(field, 0), field + 1e4, field**9][
        random.integers(6)]
    if dtype.kind == "i":
        field = (field / np.abs(field).max(initial=1) * random.choice([50, 1e6, 2e18])).astype(dtype)
        odd = [FILL]
    else:
        limits = np.finfo(dtype)
        top = float(random.choice([1, 1, 1e4, limits.max * 0.999, limits.tiny * 50]))
        field = (field / np.abs(field).max(initial=1) * top).astype(dtype)
        odd = [FILL, np.nan, np.inf, -np.inf, min(1e30, limits.max), np.nextafter(dtype.type(FILL), 0)]
    for value in odd:
        if random.random() < 0.25:
            field[random.random(shape) < random.choice([0.01, 0.4, 1], p=[0.5, 0.45, 0.05])] = value
    return field


def errors_of(back, field):
    """Checks the special values, and gives the others' errors and range, with no overflow."""
    assert back.dtype == field.dtype and back.shape == field.shape
    ordinary = np.isfinite(field) & (field != FILL)
    assert back[~ordinary].tobytes() == field[~ordinary].tobytes()
    assert np.isfinite(back[ordinary]).all() and (back[ordinary] != FILL).all()
    values = field[ordinary].astype(np.longdouble)
    return np.abs(back[ordinary] - values), np.ptp(values) if values.size else 0


def sizes_of(field):
    """Of the values whose errors errors_of gives."""
    return np.abs(field[np.isfinite(field) & (field != FILL)].astype(np.longdouble))
