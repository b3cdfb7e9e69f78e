"""The only package that imports TensorRT."""
