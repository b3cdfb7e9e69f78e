import pytest
from support.graphs import save_graph

_JOIN = """
    joined = Concat<axis = 1>(cache, x)
    y = Concat<axis = 0>(joined, mask)
"""
_DECODER = "g (float[1, past] cache, float[1, sequence] x, float[1, total] mask)"
GRAPHS = {
    "line": "g (float[n] x) => (float[] y) { y = Relu(x) }",
    "text": """g (int64[batch_size, length] ids, int64[batch_size, length] mask) => (int64[] y) {
        y = Add(ids, mask)
    }""",
    "image": "g (float[batch, 3, height, width] x) => (float[] y) { y = Relu(x) }",
    "eights": """g (float[n] x) => (float[] y) {
        shape = Constant<value = int64[2] {-1, 8}>()
        y = Reshape(x, shape)
    }""",
    "broadcast": "g (float[a] x, float[b] z) => (float[] y) { y = Add(x, z) }",
    "tiles": """g (float[h, w] x) => (float[] y) {
        shape = Constant<value = int64[2] {-1, 6}>()
        y = Reshape(x, shape)
    }""",
    "filled": "g (int64[2] size) => (float[] y) { y = ConstantOfShape(size) }",
    "decoder": f"{_DECODER} => (float[] y) {{ {_JOIN} }}",
    # As in a language model, positions come from a table that has 64.
    "bounded": f"""{_DECODER} => (float[] z) {{ {_JOIN}
        size = Constant<value = int64[2] {{1, 64}}>()
        table = ConstantOfShape(size)
        zero = Constant<value = int64[2] {{0, 0}}>()
        end = Shape(joined)
        positions = Slice(table, zero, end)
        z = Concat<axis = 0>(y, positions)
    }}""",
}


@pytest.fixture(scope="session")
def model(tmp_path_factory):
    """Paths of small models, by name."""
    folder = tmp_path_factory.mktemp("models")
    return {name: save_graph(folder, text, name=f"{name}.onnx") for name, text in GRAPHS.items()}
