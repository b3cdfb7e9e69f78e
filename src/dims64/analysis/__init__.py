"""Each tensor's shape in terms of the input axes, and the conditions that operators impose."""

from dims64.analysis.findings import DataDependent, Unseen
from dims64.analysis.queries import (
    affordable_walks,
    all_conditions,
    carried_inputs,
    first_cause,
    for_ranges,
    with_conditions,
    with_ranks_settled,
)
from dims64.analysis.result import Analysis, analyze

__all__ = [
    "Analysis",
    "DataDependent",
    "Unseen",
    "affordable_walks",
    "all_conditions",
    "analyze",
    "carried_inputs",
    "first_cause",
    "for_ranges",
    "with_conditions",
    "with_ranks_settled",
]
