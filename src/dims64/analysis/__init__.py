"""Each tensor's shape in terms of the input axes, and the conditions that operators impose."""

from dims64.analysis.findings import DataDependent, Unseen
from dims64.analysis.result import Analysis, analyze, first_cause, for_ranges

__all__ = ["Analysis", "DataDependent", "Unseen", "analyze", "first_cause", "for_ranges"]
