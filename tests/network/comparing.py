"""Holds the analysis of a network against TensorRT's builder, and against that of its file."""

from collections import Counter
from contextlib import contextmanager

from analysis.sweeping import agree

from dims64 import analyze
from dims64.model.network.tensors import dtype_of, input_tensors, output_tensors, shape_of


@contextmanager
def pinned(network, shapes):
    """With its inputs' shapes fixed, TensorRT itself gives a network's output shapes."""
    before = {tensor: tensor.shape for tensor in input_tensors(network)}
    for tensor in before:
        tensor.shape = shapes[tensor.name]
    yield
    for tensor, shape in before.items():
        tensor.shape = shape


class Comparison:
    """`builder` is a `support.oracles.Builder`, and `of_file` the analysis of what it parsed."""

    def __init__(self, builder, of_file=None):
        self.builder, self.of_file = builder, of_file
        self.analysis = analyze(builder.network)
        self.verdicts, self.faults = Counter(), []
        for tensor in output_tensors(builder.network):
            if self.analysis.dtype(tensor.name) != dtype_of(tensor):
                self.faults.append((tensor.name, self.analysis.dtype(tensor.name), tensor.dtype))

    def at(self, shapes, values=None):
        verdict = self.analysis.accepts(shapes, values)
        builds = self.builder.accepts(shapes, values)
        self.verdicts[verdict] += 1
        if verdict not in (None, builds):
            self.faults.append((shapes, values, verdict, self.builder.errors[:1]))
        elif builds:
            self._compare_shapes(shapes, values, verdict)
        return verdict

    def _compare_shapes(self, shapes, values, verdict):
        ours, network = self.analysis.output_shapes(shapes, values), self.builder.network
        with pinned(network, shapes):
            others = [{tensor.name: shape_of(tensor) for tensor in output_tensors(network)}]
        if self.of_file and self.of_file.accepts(shapes, values):
            others.append(self.of_file.output_shapes(shapes, values))
        for other in others:
            known = {name: shape for name, shape in other.items() if None not in (shape or [None])}
            for name, shape in known.items():
                if ours[name] != shape if verdict else not agree(ours[name], shape):
                    self.faults.append((shapes, values, name, ours[name], shape))
