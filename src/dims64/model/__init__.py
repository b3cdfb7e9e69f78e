"""Reading ONNX files and their external data."""
