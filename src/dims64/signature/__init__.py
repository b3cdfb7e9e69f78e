"""A model's interface: its named, typed inputs and outputs."""
