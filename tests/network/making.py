"""Shorthand for networks that are made by hand."""

import numpy as np
import tensorrt_rtx as trt
from support.oracles import Builder

import dims64


class Net:
    """`net.reduce(...)` calls `add_reduce(...)`, sets the keywords on it, and gives its output."""

    def __init__(self):
        self.builder = Builder()
        self.network = self.builder.network

    def __getattr__(self, kind):
        def add(*arguments, inputs=None, **settings):
            layer = getattr(self.network, f"add_{kind}")(*arguments)
            assert layer is not None, self.builder.errors
            for name, value in settings.items():
                setattr(layer, name, value)
            for index, tensor in (inputs or {}).items():
                layer.set_input(index, tensor)
            self.last = layer
            return layer.get_output(0) if layer.num_outputs else None

        return add

    def input(self, *shape, dtype="float32", name=None):
        name = name or "xyzuvw"[self.network.num_inputs]
        return dims64.add_input(self.network, name, dtype, shape)

    def constant(self, value, dtype="int64"):
        return dims64.add_constant(self.network, np.array(value, dtype))

    def ones(self, *shape, dtype="float32"):
        return self.constant(np.ones(shape), dtype)

    def size(self, tensor, axes):
        return self.gather(self.shape(tensor), self.constant(axes), 0)

    def apply(self, operation, left, right):
        return self.elementwise(left, right, getattr(trt.ElementWiseOperation, operation))

    def reshape(self, tensor, *extents, **settings):
        return self.shuffle(tensor, reshape_dims=extents, **settings)

    def finish(self, *outputs):
        for index, tensor in enumerate(outputs):
            tensor.name = f"out{index or ''}"
            self.network.mark_output(tensor)
        return self.network


def weights(count):
    return np.ones(count, np.float32)
