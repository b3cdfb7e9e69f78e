"""Every operator of TensorRT's parser has a rule, and its own operators agree with its builder."""

import re
from importlib.util import find_spec
from pathlib import Path

import onnx
import pytest
from analysis.sweeping import all_sizes, analyze_proto, parse
from support.oracles import Builder
from support.versions import RTX_VERSION

from dims64.analysis.walk import RULES

# The parser's names for plugins and for a model's own functions.
NOT_OPERATORS = {"FallbackPluginImporter", "LocalFunctionImporter"}


def test_every_operator_that_the_parser_supports_has_a_rule():
    builder = Builder(parse("g (float[1] x) => (float[1] y) { y = Relu(x) }").SerializeToString())
    # The parser cannot list its operators, but it can be asked about each word in its library.
    folder = Path(find_spec("tensorrt_rtx_libs").origin).parent
    library = next(folder.glob("libtensorrt_onnxparser*")).read_bytes()
    names = {word.decode() for word in re.findall(rb"(?=([A-Z]\w{1,40})\0)", library)}
    names |= {schema.name for schema in onnx.defs.get_all_schemas_with_history()}
    supported = set(filter(builder.parser.supports_operator, names)) - NOT_OPERATORS
    assert len(supported) > 150
    assert supported - {name.split("::")[-1] for name in RULES} == set()


CASES = {
    "ScaledTanh<alpha=1.0, beta=1.0>(x)": "float[A, B] x",
    "ParametricSoftplus<alpha=1.0, beta=1.0>(x)": "float[A, B] x",
    "ImageScaler<scale=2.0, bias=[1.0, 1.0]>(x)": "float[A, 2, B, 2] x",
    "TRT_FloorDiv(x, z)": "float[A, 2] x, float[B, 2] z",
    'TRT_MatMul<op_0="transpose", op_1="none">(x, z)': "float[A, 2] x, float[B, 3] z",
    'TRT_MatMul<op_0="none", op_1="vector">(x, z)': "float[2, 3, A] x, float[2, B] z",
    "TRT_Gather<axis=1, nbElementWiseDims=1>(x, i)": "float[A, 3, 2] x, int32[B, 2] i",
    """TRT_Shuffle<first_perm=[1, 0, 2], second_perm=[2, 1, 0], zero_is_placeholder=1,
        reshape_dims=[0, 2, -1]>(x)""": "float[A, 2, B] x",
    "TRT_Slice<start=[1, 0], size=[2, 2], stride=[1, 2]>(x)": "float[A, B] x",
    """TRT_Resize<mode="nearest", coordTransform="asymmetric", resizeSelector="formula",
        round_mode="floor", scales=[1.0, 1.0, 2.0, 1.5]>(x)""": "float[1, 1, A, B] x",
    "TRT_MaxPool<kernel_shape=[2, 2], pads=[1, 1, 0, 0]>(x)": "float[1, 1, A, B] x",
    "TRT_FP4DynamicQuantize<axis=-1, block_size=16>(x, one)": "float[A, W] x",
    "TRT_MXFP8DynamicQuantize(x)": "float[A, W] x",
    "TRT_DynamicQuantize<block_shape=[1, 32], output_type=17, scale_type=1>(x)": "float[A, W] x",
    "TRT_BlockQuantize<block_shape=[1, 32], output_dtype=17>(x, s)": "float[A, W] x, float[B, 2] s",
    'DistCollective<collective_operation="gather", reduce_op="none", root=0, nb_rank=2>(x)': (
        "float[A, B] x"
    ),
    'DistCollective<collective_operation="scatter", reduce_op="none", root=0, nb_rank=2>(x)': (
        "float[A, B] x"
    ),
    "TRT_MoE(x, e, s, up, up, down)": (
        "float[1, A, 16] x, int32[1, B, 2] e, float[1, B, 2] s, float[4, 16, 32] up, "
        "float[4, 32, 16] down"
    ),
    "TRT_Attention(q, k, v)": "float[1, 2, 3, 8] q, float[1, 2, A, 8] k, float[1, 2, B, 8] v",
    "TRT_KVCacheUpdate(c, u, i)": "float[2, 2, 3, 8] c, float[2, 2, A, 8] u, int32[B] i",
}
ADDED_IN = {
    **dict.fromkeys(("TRT_MoE", "TRT_Attention", "TRT_KVCacheUpdate"), (1, 5)),
    "DistCollective": (1, 6),
}


@pytest.mark.parametrize("node", CASES, ids=lambda node: re.match(r"\w+", node)[0])
def test_its_own_operator(node):
    if any(node.startswith(name) and first > RTX_VERSION for name, first in ADDED_IN.items()):
        pytest.skip("this TensorRT-RTX lacks the operator")
    outputs = ("y", "scales") if "DynamicQuantize" in node else ("y",)
    declared = ", ".join(f"float[] {name}" for name in outputs)
    nodes = f"{', '.join(outputs)} = trt.{node}"
    model = parse(f"g ({CASES[node]}) => ({declared}) <float one = {{1}}> {{ {nodes} }}", 23)
    analysis, accepted = analyze_proto(model), 0
    assert analysis.is_complete
    for shapes in all_sizes(analysis, W=(32, 40, 64)):
        for tensor in model.graph.input:
            for dim, size in zip(
                tensor.type.tensor_type.shape.dim, shapes[tensor.name], strict=True
            ):
                dim.dim_value = size
        builder = Builder(model.SerializeToString())
        real = builder.output_shapes() if builder.parsed and builder.accepts(shapes) else None
        assert analysis.accepts(shapes) is (real is not None), (shapes, builder.errors)
        assert not real or analysis.output_shapes(shapes) == real
        accepted += real is not None
    assert accepted
