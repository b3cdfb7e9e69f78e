"""Shapes whose extents are expressions, conditions on them, and the prover.

Only this package sees the normal form in `terms.py`. Others read a formula with `fold`.
"""

from dims64.symbolic.condition import Condition
from dims64.symbolic.fact import ShapeFact
from dims64.symbolic.tdim import TDim, fold
from dims64.symbolic.terms import Function, nearest_float32

__all__ = ["Condition", "Function", "ShapeFact", "TDim", "fold", "nearest_float32"]
