"""From conditions to the sets of sizes that meet them, and to plain words."""

from dims64.symbolic.sizes.accepted import AcceptedSizes, AxisSizes, accepted_sizes, solve_axis
from dims64.symbolic.sizes.sets import SizeSet

__all__ = ["AcceptedSizes", "AxisSizes", "SizeSet", "accepted_sizes", "solve_axis"]
