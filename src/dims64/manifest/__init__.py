"""What is known of a built engine. TensorRT itself cannot read an engine without a GPU."""

from dims64.manifest.manifest import Manifest
from dims64.manifest.paths import is_engine
from dims64.manifest.plan import Plan

__all__ = ["Manifest", "Plan", "is_engine"]
