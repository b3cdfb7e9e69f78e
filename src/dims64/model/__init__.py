"""Reading ONNX files, and the analysis of their graphs."""
