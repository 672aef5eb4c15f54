"""The HDF5 filter: makes it known to h5py and netCDF4, and spells its parameters."""

import ctypes
import importlib
import importlib.util
import math
import os
import struct
from collections.abc import Iterator, Mapping
from pathlib import Path

FILTER_ID = 54093
ABSOLUTE, POINTWISE, ZEROS_LOST = range(3)
PARAMETERS_VERSION = 1


def find_plugin() -> Path | None:
    """The package's own; or else one on HDF5's path, or that of the checkout that holds the package."""
    package = Path(__file__).resolve().parent
    folders = [package / "plugins",
               *map(Path, filter(None, os.environ.get("HDF5_PLUGIN_PATH", "").split(":"))),
               *sorted((package / "../../../build").resolve().glob("*/plugins"))]
    return next((path for folder in folders if (path := folder / "libh5kerndeck.so").exists()), None)


PLUGIN = find_plugin()


def register_filter() -> None:
    """Each wheel has an HDF5 of its own, which is reached through the extension that links it."""
    if not PLUGIN:
        return
    describe = ctypes.CDLL(str(PLUGIN)).H5PLget_plugin_info
    describe.restype = ctypes.c_void_p
    for package, extension in (("h5py", "h5z"), ("netCDF4", "_netCDF4")):
        if importlib.util.find_spec(package):
            linked = ctypes.CDLL(importlib.import_module(f"{package}.{extension}").__file__)
            linked.H5Zregister(ctypes.c_void_p(describe()))


def words_of(*reals: float) -> tuple[int, ...]:
    return struct.unpack(f"<{2 * len(reals)}I", struct.pack(f"<{len(reals)}d", *reals))


class Filter(Mapping[str, object]):
    """Keywords for h5py's create_dataset: `**Filter(absolute_error=0.01)`.

    NaN, infinities, the dataset's fill value, `missing_value` and what lies outside `valid_range` come
    back exactly, as zeros do with `keep_zeros`, and no other value comes back as one of those.
    """

    def __init__(self, *, absolute_error: float | None = None, pointwise_error: float | None = None,
                 keep_zeros: bool = True, missing_value: float = math.nan,
                 valid_range: tuple[float, float] = (-math.inf, math.inf)) -> None:
        bounds = [float(bound) for bound in (absolute_error, pointwise_error) if bound is not None]
        if len(bounds) != 1:
            raise ValueError("give one of absolute_error and pointwise_error")
        mode = POINTWISE if absolute_error is None else ABSOLUTE if keep_zeros else ZEROS_LOST
        if not 0 <= bounds[0] < (1 if mode == POINTWISE else math.inf):
            raise ValueError(f"the error must be at least 0 and finite, and a pointwise one below 1, "
                             f"not {bounds[0]}")
        if not PLUGIN:
            raise RuntimeError("the filter has not been built: run make, or pip install the package")
        self._keywords: dict[str, object] = {"compression": FILTER_ID, "compression_opts": (
            mode, *words_of(*bounds), PARAMETERS_VERSION << 24, 0, 0, 0, 0,
            *words_of(math.nan, missing_value, *valid_range))}

    def __getitem__(self, key: str) -> object:
        return self._keywords[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self._keywords)

    def __len__(self) -> int:
        return len(self._keywords)
