"""Seeded random graphs with symbolic inputs, each known to run at one size at least."""

import random

import numpy as np
from onnx import TensorProto, helper, numpy_helper
from support.oracles import Runtime

END = 2**63 - 1


class RandomGraph:
    def __init__(self, seed, steps):
        self.rng = rng = random.Random(seed)
        self.witness = {name: rng.choice((1, 2, 3, 4, 6, 8, 12)) for name in "ABC"}
        self.axes = {
            name: [rng.choice(("A", "B", "C", "A", "B", 1, 4)) for _ in range(rng.randint(2, 4))]
            for name in "xy"
        }
        self.nodes, self.outputs = [], []
        self.shapes = self.input_shapes(self.witness)
        makers = [getattr(self, name) for name in dir(self) if name.startswith("make_")]
        for _ in range(8 * steps):
            if len(self.outputs) < steps:
                self._try(rng.choice(makers))

    def input_shapes(self, sizes):
        return {name: tuple(sizes.get(a, a) for a in axes) for name, axes in self.axes.items()}

    def model(self):
        inputs = [helper.make_tensor_value_info(n, 1, axes) for n, axes in self.axes.items()]
        outputs = [helper.make_tensor_value_info(name, 1, None) for name in self.outputs]
        graph = helper.make_graph(self.nodes, "random", inputs, outputs)
        return helper.make_model(graph, ir_version=10, opset_imports=[helper.make_opsetid("", 19)])

    def _try(self, maker):
        kept = len(self.nodes)
        source = self.rng.choice([*self.shapes, *self.outputs[-2:] * 3])
        self.outputs.append(maker(source, self.shapes[source]))
        try:
            runtime = Runtime(self.model().SerializeToString())
            shapes = runtime.output_shapes(self.input_shapes(self.witness))
        except Exception:  # it refuses the graph itself; its errors share no base class
            shapes = None
        shape = shapes and shapes[self.outputs[-1]]
        if shape and len(shape) <= 5 and 0 < np.prod(shape) <= 3000:
            self.shapes |= shapes
        else:
            del self.nodes[kept:], self.outputs[-1]

    def op(self, operator, *inputs, outputs=1, **attributes):
        names = [value if isinstance(value, str) else self.constant(value) for value in inputs]
        results = [f"t{len(self.nodes)}_{i}" for i in range(outputs)]
        self.nodes.append(helper.make_node(operator, names, results, results[0], **attributes))
        return results[-1]

    def constant(self, value):
        array = np.asarray(value)
        array = array.astype(np.float32) if array.dtype.kind == "f" else array.astype(np.int64)
        return self.op("Constant", value=numpy_helper.from_array(array))

    def other(self):
        return self.rng.choice(list(self.shapes))

    def axis(self, shape):
        return self.rng.randrange(-len(shape), len(shape))

    def size(self, depth=2):
        """A vector of one integer, computed from extents."""
        rng = self.rng
        kind = rng.random()
        if depth == 0 or kind < 0.45:
            source = self.other()
            return self.op("Gather", self.op("Shape", source), [self.axis(self.shapes[source])])
        left = self.size(depth - 1)
        if kind < 0.55:
            real = self.op("Cast", left, to=TensorProto.FLOAT)
            real = self.op(rng.choice(("Mul", "Div")), real, rng.choice((0.5, 0.7, 1.5, 2.0, 3.0)))
            real = self.op(rng.choice(("Floor", "Ceil", "Identity")), real)
            return self.op("Cast", real, to=TensorProto.INT64)
        right = [rng.choice((-2, 1, 2, 3, 5))] if rng.random() < 0.6 else self.size(depth - 1)
        if kind < 0.65:
            test = self.op(rng.choice(("Less", "Equal", "GreaterOrEqual")), left, right)
            return self.op("Where", test, self.size(0), right)
        operator = rng.choice(("Add", "Sub", "Mul", "Min", "Max", "Div", "Mod"))
        return self.op(operator, left, [rng.randint(2, 4)] if operator in ("Div", "Mod") else right)

    def integer(self, *choices):
        return self.size() if self.rng.random() < 0.4 else [self.rng.choice(choices)]

    def vector(self, length, *choices):
        return self.op("Concat", *(self.integer(*choices) for _ in range(length)), axis=0)

    def window(self, rank):
        rng = self.rng
        options = {"strides": [rng.randint(1, 3) for _ in range(rank)]}
        if rng.random() < 0.2:
            return options | {"auto_pad": rng.choice(("SAME_UPPER", "VALID"))}
        pads = [rng.randint(0, 1) for _ in range(2 * rank)]
        return options | {"pads": pads, "dilations": [rng.choice((1, 1, 2))] * rank}

    def make_broadcast(self, x, shape):
        return self.op(self.rng.choice(("Add", "Mul", "Max", "PRelu", "MatMul")), x, self.other())

    def make_constant_operand(self, x, shape):
        return self.op("Add", x, np.ones([self.rng.choice((1, n)) for n in shape[1:]]))

    def make_einsum(self, x, shape):
        equation = self.rng.choice(("...ij,...jk->...ik", "...i,...i", "ab,cb->ca", "abc,cd"))
        return self.op("Einsum", x, self.other(), equation=equation)

    def make_concat(self, x, shape):
        return self.op("Concat", x, self.other(), axis=self.axis(shape))

    def make_transpose(self, x, shape):
        return self.op("Transpose", x, perm=self.rng.sample(range(len(shape)), len(shape)))

    def make_reshape(self, x, shape):
        parts = [self.integer(0, 1, 2, 4) for _ in range(self.rng.randint(1, 3))]
        parts.insert(self.rng.randint(0, len(parts)), self.integer(-1, -1, -1, 2))
        return self.op("Reshape", x, self.op("Concat", *parts, axis=0))

    def make_slice(self, x, shape):
        step = self.rng.choice((1, 1, 1, 2, 3, -1, -2))
        start, end = self.integer(0, 1, -1, -3), self.integer(-1, 5, END if step > 0 else -END)
        return self.op("Slice", x, start, end, [self.axis(shape)], [step])

    def make_pad(self, x, shape):
        mode = self.rng.choice(("constant", "constant", "reflect", "edge"))
        return self.op("Pad", x, self.vector(2, -1, 0, 1, 3), "", [self.axis(shape)], mode=mode)

    def make_split(self, x, shape):
        parts = self.rng.randint(2, 3)
        if self.rng.random() < 0.5:
            return self.op("Split", x, outputs=parts, num_outputs=parts, axis=self.axis(shape))
        return self.op("Split", x, self.vector(2, 1, 2, 4), outputs=2, axis=self.axis(shape))

    def make_rank_change(self, x, shape):
        operator = self.rng.choice(("Squeeze", "Unsqueeze", "ReduceSum", "Flatten"))
        if operator == "Flatten":
            return self.op(operator, x, axis=self.axis(shape))
        return self.op(operator, x, [self.axis(shape)])

    def make_repeat(self, x, shape):
        return self.op(self.rng.choice(("Expand", "Tile")), x, self.vector(len(shape), 1, 1, 2))

    def make_gather(self, x, shape):
        indices = self.integer(0, -1, 2)
        if self.rng.random() < 0.6:
            ends = (self.op("Squeeze", end) for end in (self.integer(0, 1, 5), self.size()))
            indices = self.op("Range", *ends, self.rng.choice((1, 1, 2, -1)))
            indices = self.op(self.rng.choice(("Add", "Sub")), indices, self.integer(0, 1))
        return self.op("Gather", x, indices, axis=self.axis(shape))

    def make_top_k(self, x, shape):
        top = self.op("TopK", x, self.integer(1, 3), outputs=2, axis=self.axis(shape))
        return self.op("Cast", top, to=TensorProto.FLOAT)

    def make_convolution(self, x, shape):
        rank, channels = max(len(shape) - 2, 1), shape[1:2] or (1,)
        weights = np.ones((*channels * 2, *(self.rng.randint(1, 3) for _ in range(rank))))
        return self.op(self.rng.choice(("Conv", "ConvTranspose")), x, weights, **self.window(rank))

    def make_pool(self, x, shape):
        rank = max(len(shape) - 2, 1)
        options = self.window(rank) | {"kernel_shape": [self.rng.randint(2, 3)] * rank}
        operator = self.rng.choice(("MaxPool", "AveragePool"))
        return self.op(operator, x, ceil_mode=self.rng.randint(0, 1), **options)

    def make_resize(self, x, shape):
        if self.rng.random() < 0.5:
            return self.op("Resize", x, "", "", self.vector(len(shape), 1, 4))
        scales = [self.rng.choice((1.0, 1.0, 2.0, 0.5, 1 / 3, 1.3, 0.9)) for _ in shape]
        return self.op("Resize", x, "", scales)

    def make_blocks(self, x, shape):
        return self.op(self.rng.choice(("DepthToSpace", "SpaceToDepth")), x, blocksize=2)

    def make_branch(self, x, shape):
        test = self.op(self.rng.choice(("Less", "Equal")), self.size(), self.integer(2, 4))
        branches = {}
        for name in ("then_branch", "else_branch"):
            start = len(self.nodes)
            result = self.rng.choice((self.make_slice, self.make_concat, self.make_pad))(x, shape)
            output = helper.make_tensor_value_info(result, 1, None)
            branches[name] = helper.make_graph(self.nodes[start:], name, [], [output])
            # Unused constants stand in for the branch's nodes, so that no name is given twice.
            self.nodes[start:] = [
                helper.make_node("Constant", [], [f"unused{i}"], value_int=0)
                for i in range(start, len(self.nodes))
            ]
        return self.op("If", test, **branches)
