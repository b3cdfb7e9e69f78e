"""Tests that concern one operator each, for the table of limits."""

from math import prod

from dims64.analysis.dataflow import Dataflow
from dims64.analysis.node import Node
from dims64.analysis.tensor import Shape, shape_text
from dims64.checking.tensorrt.limit import Needs
from dims64.checking.tensorrt.predicates import (
    PASSED_ON,
    dynamic_extents,
    given,
    mixed_types,
    not_constant,
    takes,
)
from dims64.symbolic import TDim
from dims64.symbolic.arithmetic import Extent, plain

MAX_WINDOW = 100_000
_FUSED_HEAD_SIZES = range(9, 257)
_INTERPOLATED_AXES = {"linear": 3, "cubic": 2}


def branch_ranks(node: Node, graph: Dataflow) -> str | Needs | None:
    if len(node.bodies) != 2:
        return None
    for then, otherwise in zip(node.bodies[0].outputs, node.bodies[1].outputs, strict=False):
        first, second = then.shape, otherwise.shape
        if first is not None and second is not None and len(first) != len(second):
            detail = f"gives {shape_text(first)} or {shape_text(second)}"
            test = next(iter(node.input(0).values or ()), None)
            if isinstance(test, TDim):
                return Needs(test, None, detail)
            return detail if node.input(0).from_data else None
    return None


def branch_shapes(node: Node, graph: Dataflow) -> str | None:
    if len(node.bodies) != 2:
        return None
    for then, otherwise in zip(*(body.outputs for body in node.bodies), strict=False):
        pairs = zip(then.shape or (), otherwise.shape or (), strict=False)
        if any(isinstance(a, int) and isinstance(b, int) and a != b for a, b in pairs):
            return f"gives {shape_text(then.shape)} or {shape_text(otherwise.shape)}"
    return None


def squeezes_in_a_branch(node: Node, graph: Dataflow) -> Needs | None:
    if node.guard == 1 or not node.scope.depth:
        return None
    shape = node.shape()
    extents = (
        shape[axis] for axis in node.constants(1, "axes") if -len(shape) <= axis < len(shape)
    )
    detail = f"removes an axis of {shape_text(shape)}"
    return next((Needs(extent, 1, detail) for extent in extents if extent != 1), None)


def squeezes_dynamic_axes(node: Node, graph: Dataflow) -> str | None:
    is_blind = not node.has(1) and not node.integers("axes")
    if is_blind and dynamic_extents(node.input(0), graph):
        return f"names no axes of {shape_text(node.shape())}"
    return None


def squeezes_a_dynamic_one(node: Node, graph: Dataflow) -> Needs | None:
    if not (detail := squeezes_dynamic_axes(node, graph)):
        return None
    least = TDim.min(*dynamic_extents(node.input(0), graph))
    return Needs(plain(least), 2, detail, ">=")


def state_changes_shape(node: Node, graph: Dataflow) -> str | None:
    """The first walk of the body is the one that starts from the states' first shapes."""
    for body in node.bodies:
        starts = [tensor and tensor.shape for tensor in node.inputs[2:]]
        for start, state, result in zip(starts, body.inputs[2:], body.outputs[1:], strict=False):
            before, after = state.shape, result.shape
            if before == start and before is not None and after is not None:
                steps = (plain(TDim(b) - a) for a, b in zip(before, after, strict=False))
                if len(before) != len(after) or any(_is_not_zero(each, graph) for each in steps):
                    return f"takes a state from {shape_text(before)} to {shape_text(after)}"
    return None


def _is_not_zero(step: Extent, graph: Dataflow) -> bool:
    """A sum of extents counts, since it is 0 only for an empty tensor."""
    if isinstance(step, int) or not graph.findings.is_of_inputs(step):
        return isinstance(step, int) and step != 0
    low, high = step.bounds(dict.fromkeys(step.symbols, (1, 2**31)))
    return low > 0 or high < 0


def collects_without_a_count(node: Node, _: Dataflow) -> str | None:
    collects = len(node.outputs) > len(node.inputs) - 2
    return "has scan outputs, and no trip count" if collects and not node.has(0) else None


def slices_by_its_counter(node: Node, graph: Dataflow) -> str | None:
    """Inside a Loop, the symbols that depend on data and name the Loop are its counters."""
    for extent in (node.scope.depth and node.outputs[0] and node.outputs[0].shape) or ():
        origins = map(graph.findings.data_dependent.get, TDim(extent).symbols)
        if any(each and each.operator == "Loop" for each in origins):
            given_symbols = set[str]().union(*(TDim(each).symbols for each in node.shape()))
            if not TDim(extent).symbols <= given_symbols:
                return "gives a shape that depends on the iteration"
    return None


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


def strided_and_dilated(node: Node, _: Dataflow) -> str | None:
    strides, dilations = node.integers("strides"), node.integers("dilations")
    is_both = any(a > 1 and b > 1 for a, b in zip(strides, dilations, strict=False))
    return f"has the strides {strides} and the dilations {dilations}" if is_both else None


def resizes_outer_axes(node: Node, _: Dataflow) -> str | None:
    mode, output = node.text("mode", "nearest"), node.outputs[0]
    by_sizes = node.has(3)
    if mode not in _INTERPOLATED_AXES or not output or (by_sizes and mode == "cubic"):
        return None
    pairs = list(zip(node.shape(), output.shape or (), strict=False))[: -_INTERPOLATED_AXES[mode]]
    if any(isinstance(a, int) and isinstance(b, int) and a != b for a, b in pairs):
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


def vector_times_stack(node: Node, _: Dataflow) -> str | None:
    left, right = node.input(0).shape, node.input(1).shape
    if left and right and len(left) == 1 and any(extent != 1 for extent in right[:-2]):
        return f"multiplies {shape_text(left)} by {shape_text(right)}"
    return None


def capital_letters(node: Node, _: Dataflow) -> str | None:
    equation = node.text("equation")
    return f"has the equation {equation}" if equation != equation.lower() else None


def ellipsis(node: Node, _: Dataflow) -> str | None:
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


def zero_point_is_not_zero(node: Node, graph: Dataflow) -> str | None:
    if not node.has(2) or (proto := graph.stored_proto(node, 2)) is None:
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


def dequantizes_bytes(node: Node, graph: Dataflow) -> str | None:
    """After QuantizeLinear, the parser makes int8 of a uint8."""
    source = graph.source(node.input(0), PASSED_ON[:1])
    is_outside = source in graph.inputs or graph.is_stored(source)
    if str(source.dtype) == "uint8" and is_outside:
        return f"is given {node.proto.input[0]!r}, which is uint8"
    return None


def dequantizes_a_stored_scalar(node: Node, graph: Dataflow) -> str | None:
    source = node.input(0)
    is_one = source.shape == () and str(source.dtype) == "int8" and graph.is_stored(source)
    return f"is given {node.proto.input[0]!r}" if is_one else None


def zero_point_comes_in(node: Node, graph: Dataflow) -> str | Needs | None:
    """That of FP8 is not read at all."""
    is_read = node.has(2) and str(node.input(2).dtype) != "float8_e4m3fn"
    return not_constant(2)(node, graph) if is_read else None


def odd_count_of_nibbles(node: Node, _: Dataflow) -> str | None:
    tensor = node.input(0)
    fixed = [extent for extent in node.shape() if isinstance(extent, int)]
    is_odd = len(fixed) == len(node.shape()) and prod(fixed) % 2
    if is_odd and tensor.dtype and tensor.dtype.bits == 4:
        return f"is given {prod(fixed)} elements of {tensor.dtype}"
    return None


def cache_is_not_an_output(node: Node, graph: Dataflow) -> str | None:
    is_inner = not node.scope.depth and node.outputs[0] not in graph.outputs
    return f"gives {node.proto.output[0]!r}, an inner tensor" if is_inner else None


def scales_for_some_axes(node: Node, graph: Dataflow) -> str | None:
    axes = node.integers("axes")
    if node.has(2) and axes and axes != list(range(len(node.shape()))):
        return next((f"gets {name} as an input" for name, t in given(node, 2) if t.from_data), None)
    return None


def _by_heads(node: Node, index: int) -> Shape:
    """As [batch, heads, length, head size]."""
    shape = node.shape(index)
    if len(shape) != 3:
        return node.shape(index, rank=4)
    heads = node.integer("kv_num_heads" if index else "q_num_heads")
    return shape[0], heads, shape[1], plain(shape[2] // max(heads, 1))


def attends_to_one_tensor(node: Node, _: Dataflow) -> str | None:
    same = node.input(0) is node.input(1)
    return f"has {node.proto.input[0]!r} as both its queries and its keys" if same else None


def head_sizes_differ(node: Node, _: Dataflow) -> str | None:
    keys, values = _by_heads(node, 1)[3], _by_heads(node, 2)[3]
    differ = isinstance(keys, int) and isinstance(values, int) and keys != values
    return f"has keys of size {keys} and values of size {values}" if differ else None


def causal_and_masked(node: Node, _: Dataflow) -> str | None:
    return "has a mask and is_causal" if node.has(3) and node.integer("is_causal", 0) else None


def mask_type_differs(node: Node, graph: Dataflow) -> str | Needs | None:
    is_added = node.has(3) and str(node.input(3).dtype) != "bool"
    return mixed_types(0, 3)(node, graph) if is_added else None


def _outside_fused_kernels(node: Node) -> str | None:
    kind, size = str(node.input(0).dtype), _by_heads(node, 0)[3]
    is_outside = kind == "float32" or (isinstance(size, int) and size not in _FUSED_HEAD_SIZES)
    return f"has {kind} heads of size {size}" if is_outside else None


def has_no_kernel(node: Node, graph: Dataflow) -> str | None:
    """Other kernels take some nodes: those with one query, and plain ones that split heads off."""
    _, heads, queries, _ = _by_heads(node, 0)
    is_plain = not (node.has(3) or node.integer("is_causal", 0)) and heads == _by_heads(node, 1)[1]
    may_split = len(node.shape()) == 3 or node.input(0) not in graph.inputs
    if not (detail := _outside_fused_kernels(node)) or queries == 1 or (is_plain and may_split):
        return None
    return detail


def may_have_no_kernel(node: Node, graph: Dataflow) -> str | None:
    return None if has_no_kernel(node, graph) else _outside_fused_kernels(node)
