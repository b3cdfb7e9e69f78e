"""Fourier transforms and their windows."""

from dims64.analysis.node import Node, axis_index, replaced, rule
from dims64.analysis.rules.generators import given_shape
from dims64.analysis.tensor import Shape
from dims64.symbolic.arithmetic import Extent, plain


@rule("BlackmanWindow HammingWindow HannWindow")
def window(node: Node) -> Shape:
    return given_shape(node, 0)


@rule("MelWeightMatrix")
def mel_weights(node: Node) -> Shape:
    (bins,), (length,) = given_shape(node, 0), given_shape(node, 1)
    return _one_side(length), bins


@rule("DFT", "transforms {0}")
def fourier(node: Node) -> Shape:
    shape = node.shape()
    (axis,) = node.constants(2) if node.has(2) else [1 if node.scope.opset < 20 else -2]
    axis = axis_index(node.integer("axis", axis), len(shape))
    one_sided = node.integer("onesided", 0)
    to_real = one_sided and node.integer("inverse", 0)
    natural = plain(2 * (shape[axis] - 1)) if to_real else shape[axis]
    (length,) = node.extents(1) if node.has(1) else [natural]
    node.not_empty((length, shape[axis], shape[-1]))
    node.at_most(shape[-1], 2)
    bins = _one_side(length) if one_sided and not to_real else length
    return (*replaced(shape, axis, bins)[:-1], 1 if to_real else 2)


@rule("STFT")
def short_time_fourier(node: Node) -> Shape:
    batch, samples, *parts = node.shape()
    node.does = "takes {0} as real or complex samples"
    for extent in parts:
        node.not_empty((extent,))
        node.at_most(extent, 2)
    (step,) = node.extents(1)
    (frame,) = node.extents(3) if node.has(3) else node.shape(2)
    node.does = lambda: f"cuts {samples} samples into frames of {frame}, in steps of {step}"
    node.expect(2, (frame,))
    node.not_empty((step, frame))
    node.at_most(frame, samples)
    bins = _one_side(frame) if node.integer("onesided", 1) else frame
    return batch, (samples - frame) // (step or 1) + 1, bins, 2


def _one_side(length: Extent) -> Extent:
    return length // 2 + 1
