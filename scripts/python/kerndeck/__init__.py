"""Opens the results of kerndeck jobs, and gives h5py and netCDF4 its filter."""

from .executable import KerndeckError
from .output import Output, Retrieved, Step
from .plugin import FILTER_ID, PLUGIN, Filter, register_filter

__all__ = ["FILTER_ID", "PLUGIN", "Filter", "KerndeckError", "Output", "Retrieved", "Step"]

register_filter()
