import pytest
from support.graphs import save_graph

import dims64


@pytest.fixture
def reshaped(tmp_path):
    """Reshapes a graph in ONNX's text syntax with no verification, and gives both paths."""

    def run(text, opset=18, **options):
        original, output = save_graph(tmp_path, text, opset), tmp_path / "reshaped.onnx"
        dims64.reshape(original, output, verify=False, **(options or {"batch": True}))
        return original, output

    return run
