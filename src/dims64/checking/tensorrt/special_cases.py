"""Tests that concern one operator each, for the table of limits."""

from math import prod

from dims64.analysis.dataflow import Dataflow
from dims64.analysis.node import Node
from dims64.analysis.tensor import count, shape_text
from dims64.checking.tensorrt.limit import Needs
from dims64.checking.tensorrt.predicates import (
    dynamic_extents,
    mixed_types,
    not_constant,
    not_stored,
    rank,
    takes,
)

MAX_WINDOW = 100_000
_INTERPOLATED_AXES = {"linear": 3, "cubic": 2}


def hardmax_extent(node: Node, _: Dataflow) -> Needs | None:
    shape = node.shape()
    if node.scope.opset < 13:
        return None
    return Needs(shape[node.axis(len(shape), -1)], None, f"is given {shape_text(shape)}")


def coordinates(node: Node, _: Dataflow) -> Needs:
    return Needs(node.shape(1)[-1], None, f"has indices of shape {shape_text(node.shape(1))}")


def window_too_large(node: Node, _: Dataflow) -> str | None:
    window = node.integers("kernel_shape")
    return f"has a window of {window}" if prod(window) >= MAX_WINDOW else None


def pads_twice(node: Node, _: Dataflow) -> str | None:
    mode = node.text("auto_pad", "NOTSET")
    is_both = mode.startswith("SAME") and node.attribute("pads") is not None
    return f"has pads, and auto_pad = {mode}" if is_both else None


def normalizes_one_element(node: Node, _: Dataflow) -> str | None:
    shape = node.shape()
    is_one = len(shape) > 2 and all(extent == 1 for extent in shape[2:])
    return f"is given {shape_text(shape)}" if is_one else None


def strided_and_dilated(node: Node, _: Dataflow) -> str | None:
    strides, dilations = node.integers("strides"), node.integers("dilations")
    is_both = max(strides, default=1) > 1 and max(dilations, default=1) > 1
    return f"has the strides {strides} and the dilations {dilations}" if is_both else None


def resizes_outer_axes(node: Node, _: Dataflow) -> str | None:
    mode, output = node.text("mode", "nearest"), node.outputs[0]
    by_sizes = node.has(3)
    if mode not in _INTERPOLATED_AXES or not output or (by_sizes and mode == "cubic"):
        return None
    outer = slice(-_INTERPOLATED_AXES[mode])
    pairs = list(zip(node.shape(), output.shape or (), strict=False))[outer]
    scales = () if by_sizes or node.integers("axes") else node.tensors()[-1].values or ()
    is_scaled = len(node.inputs) > 1 and any(isinstance(s, float) and s != 1 for s in scales[outer])
    if is_scaled or any(isinstance(a, int) and isinstance(b, int) and a != b for a, b in pairs):
        return f"is {mode}, from {shape_text(node.shape())} to {shape_text(output.shape)}"
    return None


def clips_int8(node: Node, graph: Dataflow) -> str | Needs | None:
    is_computed = (
        (node.has(2) and not node.has(1))
        or not_constant(1)(node, graph)
        or not_constant(2)(node, graph)
    )
    return takes("int8")(node, graph) if is_computed else None


def float_modulo(node: Node, graph: Dataflow) -> str | Needs | None:
    is_floored = not node.integer("fmod", 0)
    return takes("float16 bfloat16 float32 float64 int8")(node, graph) if is_floored else None


def _vector_times_stack(node: Node) -> str | None:
    """The parser makes the vector a row, and then drops axis 0 of the product, not that row's."""
    left, right = node.input(0).shape, node.input(1).shape
    if left and right and len(left) == 1 and any(extent != 1 for extent in right[:-2]):
        return f"multiplies {shape_text(left)} by {shape_text(right)}"
    return None


def vector_times_fixed_stack(node: Node, _: Dataflow) -> str | None:
    detail = _vector_times_stack(node)
    return detail if detail and isinstance(first := node.shape(1)[0], int) and first != 1 else None


def vector_times_other_stack(node: Node, graph: Dataflow) -> str | None:
    return None if vector_times_fixed_stack(node, graph) else _vector_times_stack(node)


def slices_without_axes(node: Node, _: Dataflow) -> str | None:
    if not node.has(1) or node.has(3):
        return None
    starts, shape = count(node.shape(1)), node.shape()
    return (
        f"slices {starts} of the axes of {shape_text(shape)}" if 0 < starts < len(shape) else None
    )


def steps_by_computed_int32(node: Node, graph: Dataflow) -> str | Needs | None:
    is_computed = node.has(4) and any(
        not isinstance(step, int) for step in node.input(4).values or ()
    )
    return takes("int32", 4)(node, graph) if is_computed else None


def reduces_a_scalar(node: Node, graph: Dataflow) -> str | Needs | None:
    return None if node.integer("noop_with_empty_axes", 0) else rank(1)(node, graph)


def masks_16_bits(node: Node, graph: Dataflow) -> str | Needs | None:
    """The parser pads with float32 zeros past each sequence's length."""
    return takes("float16 bfloat16")(node, graph) if node.has(4) else None


def pools_int8_in_3d(node: Node, graph: Dataflow) -> str | Needs | None:
    return takes("int8")(node, graph) if len(node.shape()) == 5 else None


def output_shape_is_unreachable(node: Node, graph: Dataflow) -> str | None:
    """The parser works out the pads from the input's extents, as two or three numbers."""
    if not node.integers("output_shape"):
        return None
    if len(node.shape()) == 3 or dynamic_extents(node.input(0), graph, slice(2, None)):
        return f"has an output_shape, and is given {shape_text(node.shape())}"
    return None


def is_unused(node: Node, graph: Dataflow) -> str | None:
    return None if graph.is_live(node) else "gives values that no output needs"


def clip_types_differ(node: Node, graph: Dataflow) -> str | Needs | None:
    """The parser converts a stored bound, if it clips floats."""
    is_float = "float" in str(node.input(0).dtype)
    bounds = [i for i in (1, 2) if not is_float or not_constant(i)(node, graph)]
    return mixed_types(0, *bounds)(node, graph)


def capital_letters(node: Node, _: Dataflow) -> str | None:
    equation = node.text("equation")
    return f"has the equation {equation}" if equation != equation.lower() else None


def ellipsis_or_diagonal(node: Node, _: Dataflow) -> str | None:
    """Both repeat a character within one term."""
    equation = node.text("equation")
    terms = equation.partition("->")[0].replace(" ", "").split(",")
    return f"has the equation {equation}" if any(len(set(t)) < len(t) for t in terms) else None


def directions_differ(node: Node, _: Dataflow) -> str | None:
    found = node.attribute("activations")
    names = [name.decode(errors="replace") for name in found.strings] if found else []
    half = len(names) // 2
    differ = node.text("direction") == "bidirectional" and names[:half] != names[half:]
    return f"has the activations {', '.join(names)}" if differ else None


def starts_from_float32(node: Node, graph: Dataflow) -> str | Needs | None:
    return None if node.has(5) else takes("float16 bfloat16")(node, graph)


def trains(node: Node, graph: Dataflow) -> str | None:
    return "is in training mode" if node.has(2) and any(node.input(2).values or ()) else None


def complex_signal(node: Node, _: Dataflow) -> str | None:
    shape = node.shape()
    return f"is given {shape_text(shape)}" if len(shape) == 3 and shape[2] != 1 else None


def _reads_zero_point(node: Node) -> bool:
    """The parser ignores that of FP8."""
    return node.has(2) and str(node.input(2).dtype) != "float8_e4m3fn"


def zero_point_is_not_zero(node: Node, graph: Dataflow) -> str | None:
    if not _reads_zero_point(node) or (proto := graph.stored_proto(node, 2)) is None:
        return None
    is_set = any(proto.raw_data) or any(proto.int32_data)
    return f"has {node.proto.input[2]!r}, which is not 0" if is_set else None


def scale_is_not_positive(node: Node, graph: Dataflow) -> str | None:
    scale = node.input(1)
    if graph.is_stored(scale) and str(scale.dtype) == "float32":
        # Scales of 4-bit blocks may be negative.
        is_blocked = node.integer("block_size", 0) or len(scale.shape or ()) > 1
        if not is_blocked and any(isinstance(v, float) and v <= 0 for v in scale.values or ()):
            return f"has {node.proto.input[1]!r}, which is not positive"
    return None


def dequantizes_uint8(node: Node, graph: Dataflow) -> str | None:
    """After QuantizeLinear, the parser makes int8 of a uint8."""
    source = graph.source(node.input(0), ("Gather", "Identity", "Reshape", "Transpose"))
    is_outside = source in graph.inputs or graph.is_stored(source)
    if str(source.dtype) == "uint8" and is_outside:
        return f"is given {node.proto.input[0]!r}, which is uint8"
    return None


def dequantizes_a_copy(node: Node, graph: Dataflow) -> str | None:
    source = graph.source(node.input(0), ("Identity",))
    if source is not node.input(0) and str(source.dtype) == "int8" and graph.is_stored(source):
        return f"is given {node.proto.input[0]!r}, an Identity of a stored int8"
    return None


def dequantizes_a_stored_scalar(node: Node, graph: Dataflow) -> str | None:
    source = node.input(0)
    is_one = source.shape == () and str(source.dtype) == "int8" and graph.is_stored(source)
    return f"is given {node.proto.input[0]!r}" if is_one else None


def zero_point_comes_in(node: Node, graph: Dataflow) -> str | Needs | None:
    return not_constant(2)(node, graph) if _reads_zero_point(node) else None


def odd_count_of_4_bits(node: Node, _: Dataflow) -> str | None:
    tensor = node.input(0)
    fixed = [extent for extent in node.shape() if isinstance(extent, int)]
    is_odd = len(fixed) == len(node.shape()) and prod(fixed) % 2
    if is_odd and tensor.dtype and tensor.dtype.bits == 4:
        return f"is given {prod(fixed)} elements of {tensor.dtype}"
    return None


def cache_is_not_an_output(node: Node, graph: Dataflow) -> str | None:
    is_inner = not node.scope.depth and node.outputs[0] not in graph.outputs
    return f"gives {node.proto.output[0]!r}, an inner tensor" if is_inner else None


def scales_for_some_axes(node: Node, graph: Dataflow) -> str | Needs | None:
    axes = node.integers("axes")
    if node.has(2) and axes and axes != list(range(len(node.shape()))):
        return not_stored(2)(node, graph)
    return None
