"""Matrix products."""

from collections import Counter

from dims64.analysis.node import Node, rule
from dims64.analysis.tensor import Shape, UnsupportedError, shape_text
from dims64.symbolic.arithmetic import Extent


@rule("MatMul MatMulInteger", "multiplies the matrices {0} and {1}")
@rule("QLinearMatMul", "multiplies the matrices {0} and {3}")
def matmul(node: Node) -> Shape:
    return product(node, node.shape(0), node.shape(3 if node.operator == "QLinearMatMul" else 1))


def swapped(shape: Shape) -> Shape:
    """With its matrices transposed."""
    return (*shape[:-2], *shape[-2:][::-1])


def product(node: Node, left: Shape, right: Shape) -> Shape:
    node.same(left[-1], right[-min(len(right), 2)])
    columns = right[-1:] if len(right) > 1 else ()
    return (*node.broadcast(left[:-2], right[:-2]), *left[-2:-1], *columns)


@rule("Gemm", "multiplies the matrices {0} and {1}")
def gemm(node: Node) -> Shape:
    *rows, depth = swapped(node.shape(0)) if node.integer("transA", 0) else node.shape(0)
    other_depth, columns = node.shape(1, rank=2)[:: -1 if node.integer("transB", 0) else 1]
    node.same(depth, other_depth)
    result = (*rows, columns)
    if node.has(2):
        node.does = lambda: f"adds {shape_text(node.shape(2))} to {shape_text(result)}"
        node.stretch(node.shape(2), result)
    return result


@rule("GroupedMatMul")
def grouped_matmul(node: Node) -> Shape:
    (tokens, depth), (groups, *matrix) = node.shape(0, rank=2), node.shape(1, rank=3)
    other_depth, columns = matrix[:: -1 if node.integer("transB", 0) else 1]
    node.same(depth, other_depth)
    selected, choices = node.shape(2, rank=2)
    node.expect(3, (groups, columns))
    return node.same(tokens, selected), choices, columns


@rule("Det", "needs square matrices in {0}")
def determinant(node: Node) -> Shape:
    *batch, rows, columns = node.shape()
    node.same(rows, columns)
    return tuple(batch)


@rule("Einsum")
def einsum(node: Node) -> Shape:
    equation, shapes = node.text("equation").replace(" ", ""), node.shapes()
    node.does = lambda: f"computes {equation} over {' and '.join(map(shape_text, shapes))}"
    operands, arrow, wanted = equation.replace("...", ".").partition("->")
    extents: dict[str, Shape] = {}  # the ellipsis, ".", stands for any number of them
    for labels, shape in zip(operands.split(","), shapes, strict=True):
        for label, own in _labelled(node, labels, shape).items():
            extents[label] = node.broadcast(extents.get(label, ()), own)
    if not arrow:
        uses = Counter(operands)
        wanted = "".join(sorted(label for label in extents if label == "." or uses[label] == 1))
    extents.setdefault(".", ())
    # ONNX Runtime crashes on a sum over nothing.
    node.not_empty(n for label, own in extents.items() if label not in wanted for n in own)
    return tuple(extent for label in wanted for extent in extents[label])


def _labelled(node: Node, labels: str, shape: Shape) -> dict[str, Shape]:
    spare = len(shape) - len(labels.replace(".", ""))
    if spare < 0 or (spare and "." not in labels):
        raise UnsupportedError(f"{labels!r} does not fit {shape_text(shape)}")
    found: dict[str, Shape] = {}
    rest: list[Extent] = list(shape)
    for label in labels:
        own = tuple(rest.pop(0) for _ in range(spare if label == "." else 1))
        found[label] = node.same_shape(found.get(label, own), own)
    return found
