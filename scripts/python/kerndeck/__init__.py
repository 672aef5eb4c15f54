"""Opens the results of kerndeck jobs."""

from .executable import KerndeckError
from .output import Output, Retrieved, Step

__all__ = ["KerndeckError", "Output", "Retrieved", "Step"]
