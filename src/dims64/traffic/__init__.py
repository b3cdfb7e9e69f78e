"""From the shapes that real requests had, to profiles that serve them."""

from dims64.traffic.suggesting import suggest
from dims64.traffic.suggestion import Choice, Refusal, Suggestion

__all__ = ["Choice", "Refusal", "Suggestion", "suggest"]
