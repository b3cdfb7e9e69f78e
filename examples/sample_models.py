"""Writes the three small models that the manual uses. Their weights are random."""

import numpy as np
import onnx
from onnx import numpy_helper, parser

random = np.random.default_rng(0)


def save(path, graph, weights):
    model = parser.parse_model(f'<ir_version: 9, opset_import: ["" : 20]>\n{graph}')
    for name, shape in weights.items():
        values = random.normal(scale=0.1, size=shape).astype(np.float32)
        model.graph.initializer.append(numpy_helper.from_array(values, name))
    onnx.save(model, path)
    print("wrote", path)


def classifier():
    """Like a vision transformer that was exported at a batch of 1."""
    graph = """
    classifier (float[1, 3, 32, 32] image) => (float[1, 10] logits)
        <int64[3] flat_shape = {1, 24, 16}, int64[1] token_axis = {1}> {
        patches = Conv<strides = [8, 8]>(image, filters)
        flat = Reshape(patches, flat_shape)
        tokens = Transpose<perm = [0, 2, 1]>(flat)
        joined = Concat<axis = 1>(class_token, tokens)
        pooled = ReduceMean<keepdims = 0>(joined, token_axis)
        logits = MatMul(pooled, head)
    }"""
    weights = {"filters": (24, 3, 8, 8), "class_token": (1, 1, 24), "head": (24, 10)}
    save("classifier.onnx", graph, weights)


def unet(levels=5):
    """It halves the image five times, then doubles it and adds each level back."""
    nodes = ["down0 = Conv(image, first)"]
    for n in range(levels):
        nodes.append(f"down{n + 1} = Conv<strides = [2, 2], pads = [1, 1, 1, 1]>(down{n}, filters)")
    nodes.append(f"up{levels} = Relu(down{levels})")
    for n in reversed(range(levels)):
        nodes.append(f"wide{n} = Resize(up{n + 1}, , twice) up{n} = Add(wide{n}, down{n})")
    graph = f"""
    unet (float[batch, 3, height, width] image) => (float[batch, 1, height, width] mask)
        <float[4] twice = {{1, 1, 2, 2}}> {{ {" ".join(nodes)} mask = Conv(up0, last) }}"""
    weights = {"first": (8, 3, 1, 1), "filters": (8, 8, 3, 3), "last": (1, 8, 1, 1)}
    save("unet.onnx", graph, weights)


def decoder(layers=4):
    """A language model with a KV cache and 1,024 positions."""
    inputs = ["int64[batch, seq] input_ids", "float[batch, total] attention_mask"]
    outputs = ["float[batch, seq, 500] logits"]
    nodes = """
        cache_shape = Shape("past.0.key")
        ids_shape = Shape(input_ids)
        start = Gather(cache_shape, two)
        length = Gather(ids_shape, one)
        end = Add(start, length)
        position_ids = Range(start, end, one)
        places = Gather(positions, position_ids)
        words = Gather(vocabulary, input_ids)
        x0 = Add(words, places)
        mask = Unsqueeze(attention_mask, head_and_query_axes)
        bias = Log(mask)"""
    for n in range(layers):
        for part in ("key", "value"):
            inputs.append(f'float[batch, 4, past, 8] "past.{n}.{part}"')
            outputs.append(f'float[batch, 4, total, 8] "present.{n}.{part}"')
        nodes += f"""
        split{n} = Reshape(x{n}, by_head)
        heads{n} = Transpose<perm = [0, 2, 1, 3]>(split{n})
        "present.{n}.key" = Concat<axis = 2>("past.{n}.key", heads{n})
        "present.{n}.value" = Concat<axis = 2>("past.{n}.value", heads{n})
        keys{n} = Transpose<perm = [0, 1, 3, 2]>("present.{n}.key")
        scores{n} = MatMul(heads{n}, keys{n})
        masked{n} = Add(scores{n}, bias)
        weights{n} = Softmax(masked{n})
        mixed{n} = MatMul(weights{n}, "present.{n}.value")
        rows{n} = Transpose<perm = [0, 2, 1, 3]>(mixed{n})
        x{n + 1} = Reshape(rows{n}, by_token)"""
    graph = f"""
    decoder ({", ".join(inputs)}) => ({", ".join(outputs)})
        <int64[4] by_head = {{0, 0, 4, 8}}, int64[3] by_token = {{0, 0, 32}},
         int64[2] head_and_query_axes = {{1, 2}}, int64 one = {{1}}, int64 two = {{2}}>
        {{ {nodes} logits = MatMul(x{layers}, head) }}"""
    weights = {"vocabulary": (500, 32), "positions": (1024, 32), "head": (32, 500)}
    save("decoder.onnx", graph, weights)


classifier()
unet()
decoder()
