"""Makes a height, width or length dynamic, by tracing each frozen constant to it."""
