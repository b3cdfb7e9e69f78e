"""Shapes whose extents are expressions, and conditions on them."""

from dims64.symbolic.condition import Condition
from dims64.symbolic.fact import ShapeFact
from dims64.symbolic.tdim import TDim

__all__ = ["Condition", "ShapeFact", "TDim"]
