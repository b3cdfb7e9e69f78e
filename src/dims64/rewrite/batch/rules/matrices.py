"""Matrix products."""

from string import ascii_letters

import numpy as np

from dims64.rewrite.batch.layout import STACKED, Tensor
from dims64.rewrite.batch.site import ALL, Labels, Site, rule
from dims64.rewrite.findings import BlockedError


@rule("MatMul MatMulInteger QLinearMatMul com.microsoft::MatMulIntegerToFloat")
def matmul(site: Site) -> None:
    second = 3 if site.operator == "QLinearMatMul" else 1
    left, right = site.rank(0), site.rank(second)
    if site.operator != "MatMul" and site.has_rows(second) and min(left, right) < 3:
        raise BlockedError("multiplies two quantized tensors that have no batch axis")
    of_vector_rows = (left == 1 and site.has_rows(0)) or (right == 1 and site.has_rows(second))
    if of_vector_rows and (right > 2 or site.has_rows(second)):
        _with_vector(site)
        return
    stack = list(range(max(left, right) - 2))
    rows, columns = ["row"] * (left > 1), ["column"] * (right > 1)
    operands: dict[int, Labels] = {
        0: [*stack, "row", None] if rows else [None],
        second: [*stack, None, "column"] if columns else [None],
    }
    site.align(operands, [[*stack, *rows, *columns]], broadcasts=ALL, stacks=True)


def _with_vector(site: Site) -> None:
    """A batch of vectors would be read as one matrix, so each becomes a matrix of its own."""
    if site.frozen != 1 or site.operator != "MatMul":
        raise BlockedError("sums over the rows of the batch")
    for index, tensor in site.operands.items():
        if tensor.layout and len(tensor.shape) == 1:
            site.require_frozen(index, 0)
    mover, rank, names = site.mover, max(site.rank(0), site.rank(1), 2), []
    for index, tensor in site.operands.items():
        shape = (*tensor.shape, 1) if index and len(tensor.shape) == 1 else tensor.shape
        if tensor.layout:
            tensor, shape = mover.move(tensor, STACKED), (1,) * (rank - len(shape)) + shape
            shape = (mover.batch, *shape)
        names.append(mover.reshape(tensor.name, mover.shape(tensor), shape))
    shape = site.result_shape()
    name = mover.reshape(site.editor.add("MatMul", *names), (), (mover.batch, *shape))
    site.results, site.change = [Tensor(name, shape, STACKED)], "kept within a row"


@rule("com.microsoft::FusedMatMul")
def fused_matmul(site: Site) -> None:
    rank = len(site.result_shape())
    if min(site.rank(0), site.rank(1)) < 2:
        raise BlockedError("multiplies a vector")
    stack, operands = list(range(rank - 2)), {}
    moved = [site.attribute(flag) for flag in ("transBatchA", "transBatchB")]
    for index, (first, last) in _matrix_labels(site).items():
        operands[index] = [first, *stack, last] if moved[index] else [*stack, first, last]
    site.align(operands, [[*stack, "row", "column"]], broadcasts=ALL, stacks=not any(moved))


def _matrix_labels(site: Site) -> dict[int, Labels]:
    return {
        0: [None, "row"] if site.attribute("transA") else ["row", None],
        1: ["column", None] if site.attribute("transB") else [None, "column"],
    }


@rule("com.microsoft::FusedGemm com.microsoft::QGemm")
def fused_gemm(site: Site) -> None:
    second, bias = (3, 6) if site.operator == "QGemm" else (1, 2)
    matrices, labels = _matrix_labels(site), ["row", "column"]
    site.require_shared([second])
    # Only rows may carry the batch, since each column may have a scale of its own.
    site.align({0: matrices[0], bias: labels}, [["row", None]], broadcasts=(bias,))


@rule("Gemm")
def gemm(site: Site) -> None:
    labels = ["row", "column"]
    operands = {**_matrix_labels(site), 2: labels}
    try:
        site.align(operands, [labels], broadcasts=(2,))
        return
    except BlockedError:  # rows on both sides, or on the summed axis: only a MatMul takes those
        site.align(operands, [labels], broadcasts=(2,), stacks=True, stacks_shared=False)
    editor, dtype = site.editor, site.source.facts[site.node.output[0]].dtype

    def matrix(index: int, flag: str) -> str:
        name, order = site.operands[index].name, [0, 2, 1] if site.has_rows(index) else [1, 0]
        return editor.add("Transpose", name, perm=order) if site.attribute(flag) else name

    def scaled(name: str, factor: str) -> str:
        if (value := site.attribute(factor, 1.0)) == 1:
            return name
        return editor.add(
            "Mul", name, editor.constant(value, dtype.numpy_dtype() if dtype else np.float32)
        )

    name = scaled(editor.add("MatMul", matrix(0, "transA"), matrix(1, "transB")), "alpha")
    if 2 in site.operands:
        name = editor.add("Add", name, scaled(site.operands[2].name, "beta"))
    site.results, site.change = [Tensor(name, site.result_shape(), STACKED)], "kept within a row"


@rule("Einsum")
def einsum(site: Site) -> None:
    equation = site.attribute("equation").replace(" ", "")
    inputs, arrow, output = equation.partition("->")
    spare = [letter for letter in ascii_letters if letter not in equation]
    terms = inputs.split(",")
    widths = [site.rank(i) - len(term.replace("...", "")) for i, term in enumerate(terms)]
    dots = "".join(spare[1 : 1 + max(widths)])
    if not arrow:
        output = "..." + "".join(sorted(c for c in inputs if c.isalpha() and inputs.count(c) == 1))
    output = output.replace("...", dots)
    terms = [t.replace("...", dots[len(dots) - n :]) for t, n in zip(terms, widths, strict=True)]
    free = {c for c in output if all(term.count(c) < 2 for term in terms)}
    operands = {i: [c if c in free else None for c in term] for i, term in enumerate(terms)}
    outputs = [[c if c in free else None for c in output]]
    if site.align(operands, outputs, stacks=True, stacks_shared=False).is_stacked:
        stacked = [spare[0] * site.has_rows(i) + term for i, term in enumerate(terms)]
        site.attributes["equation"] = f"{','.join(stacked)}->{spare[0]}{output}"
        site.change = "kept within a row"
