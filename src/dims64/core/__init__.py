"""`Dims64`'s Python side, element types, and the helpers that every package uses."""
