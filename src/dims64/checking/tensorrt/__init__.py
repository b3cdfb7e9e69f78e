"""What TensorRT will not build, though the graph itself is sound. Nothing here loads TensorRT."""
