"""Holds the analysis of a network against TensorRT's builder, and against that of its file."""

from collections import Counter
from contextlib import contextmanager

from analysis.sweeping import agree
from support.oracles import Runtime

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
    """`builder` is a `support.oracles.Builder`, and `model` the `ModelProto` that it parsed."""

    def __init__(self, builder, model=None):
        self.builder, self.model = builder, model
        self.of_file = None if model is None else analyze(model)
        self.analysis = analyze(builder.network)
        layers = map(builder.network.get_layer, range(builder.network.num_layers))
        self.has_conditional = any(layer.type.name == "CONDITION" for layer in layers)
        self.verdicts, self.excused, self.faults = Counter(), Counter(), []
        for tensor in output_tensors(builder.network):
            if self.analysis.dtype(tensor.name) != dtype_of(tensor):
                self.faults.append((tensor.name, self.analysis.dtype(tensor.name), tensor.dtype))

    def at(self, shapes, values=None):
        verdict = self.analysis.accepts(shapes, values)
        builds = self.builder.accepts(shapes, values)
        self.verdicts[verdict] += 1
        if verdict is False and builds and self._fails_past_a_conditional(shapes):
            self.excused["left to the run"] += 1
        elif verdict and not builds and "Internal Error (Assertion" in self.builder.errors[0]:
            self.excused["the builder's own assertion failed"] += 1
        elif verdict not in (None, builds):
            self.faults.append((shapes, values, verdict, self.builder.errors[:1]))
        elif builds:
            self._compare_shapes(shapes, values, verdict)
        return verdict

    def _fails_past_a_conditional(self, shapes):
        """The builder does not check an extent that a conditional chooses."""
        if not self.has_conditional or self.model is None:
            return False
        return Runtime(self.model.SerializeToString()).output_shapes(shapes) is None

    def _compare_shapes(self, shapes, values, verdict):
        """With TensorRT's own where it gives them, and else with the file's."""
        ours, network = self.analysis.output_shapes(shapes, values), self.builder.network
        with pinned(network, shapes):
            real = {tensor.name: shape_of(tensor) for tensor in output_tensors(network)}
        runs = self.of_file and self.of_file.accepts(shapes, values)
        of_file = self.of_file.output_shapes(shapes, values) if runs else {}
        for name, own in ours.items():
            known = [s for s in (real[name], of_file.get(name)) if s is not None and None not in s]
            if self.has_conditional:  # TensorRT keeps its shape from an earlier pinning
                known.reverse()
            symbols = self.analysis.outputs[name].symbols
            is_exact = verdict and symbols.isdisjoint(self.analysis.data_dependent)
            if known and not (own == known[0] if is_exact else agree(own, known[0])):
                self.faults.append((shapes, values, name, own, known))
