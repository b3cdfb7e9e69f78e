"""Seeded random graphs in which every size is frozen. Their operators pick any axis at all."""

from math import prod

import numpy as np
from onnx import TensorProto, helper, numpy_helper

MOST_ELEMENTS = 4000


class FrozenGraph:
    def __init__(self, seed, frozen):
        self.rng, self.frozen = np.random.default_rng(seed), frozen
        self.opset = self.pick([11, 13, 18])
        self.nodes, self.weights, self.shapes = [], [], {}
        self.inputs = {"x": (frozen, *self.some([1, 2, 3, 4, 6], self.pick([1, 2, 2, 3])))}
        self.shapes |= self.inputs
        steps = [getattr(self, name) for name in dir(self) if name.startswith("add_")]
        last = "x"
        for _ in range(self.pick([2, 3, 5, 8] if frozen == 1 else [1, 2, 3, 4])):
            made = None
            while (
                made is None
                or prod(self.shapes[made]) > MOST_ELEMENTS
                or len(self.shapes[made]) > 6
            ):
                made = self.pick(steps)(last, self.shapes[last])
            last = made
        self.output = last

    def model(self):
        def described(name):
            return helper.make_tensor_value_info(name, TensorProto.FLOAT, self.shapes[name])

        sides = [*map(described, self.inputs)], [described(self.output)]
        graph = helper.make_graph(self.nodes, "random", *sides, self.weights)
        opsets = [helper.make_opsetid("", self.opset)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=8)

    def pick(self, options):
        return options[self.rng.integers(len(options))]

    def some(self, options, count):
        return [self.pick(options) for _ in range(count)]

    def subset(self, options):
        return [each for each in options if self.rng.random() < 0.4]

    def constant(self, values, dtype=np.int64):
        name = f"w{len(self.weights)}"
        self.weights.append(numpy_helper.from_array(np.asarray(values, dtype), name))
        return name

    def weight(self, shape):
        """Often the same along some axes, as a constant with the batch baked in is."""
        drawn = self.rng.standard_normal([self.pick([1, n]) for n in shape])
        return self.constant(np.broadcast_to(drawn, shape), np.float32)

    def other(self, shape):
        """A tensor of this shape: an earlier one, reshaped if need be, or a weight."""
        earlier = [name for name, own in self.shapes.items() if prod(own) == prod(shape)]
        if not earlier or self.rng.random() < 0.4:
            return self.weight(shape)
        name = self.pick(earlier)
        return name if self.shapes[name] == tuple(shape) else self.reshaped(name, shape)

    def node(self, operator, inputs, shape, **attributes):
        name = f"t{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, inputs, [name], **attributes))
        if shape is not None:  # only float tensors are used again
            self.shapes[name] = tuple(map(int, shape))
        return name

    def with_axes(self, operator, x, axes, shape, since, **attributes):
        if self.opset >= since:
            return self.node(operator, [x, self.constant(axes)], shape, **attributes)
        return self.node(operator, [x], shape, axes=axes, **attributes)

    def reshaped(self, x, shape):
        target = list(shape)
        if target and self.rng.random() < 0.3:
            target[self.rng.integers(len(target))] = -1
        return self.node("Reshape", [x, self.constant(target)], shape)

    def axis(self, shape):
        return int(self.rng.integers(len(shape)))

    def indices(self, extent, shape):
        """Constant, or computed from the data."""
        if self.rng.random() < 0.5:
            return self.constant(self.rng.integers(-extent, extent, shape))
        scores = self.other((*shape, extent))
        return self.node("ArgMax", [scores], None, axis=-1, keepdims=0)

    def add_reshape(self, x, shape):
        rest, target = prod(shape), []
        while rest > 1 or self.rng.random() < 0.2:
            target.append(self.pick([n for n in range(1, rest + 1) if rest % n == 0]))
            rest //= target[-1]
        return self.reshaped(x, target)

    def add_merge(self, x, shape):
        if len(shape) > 1:
            at = self.axis(shape[1:])
            return self.reshaped(x, (*shape[:at], prod(shape[at : at + 2]), *shape[at + 2 :]))
        return None

    def add_flatten(self, x, shape):
        at = self.axis((*shape, 1))
        return (
            shape and self.node("Flatten", [x], (prod(shape[:at]), prod(shape[at:])), axis=at)
        ) or None

    def add_transpose(self, x, shape):
        order = self.rng.permutation(len(shape)).tolist()
        return self.node("Transpose", [x], [shape[i] for i in order], perm=order) if order else None

    def add_squeeze(self, x, shape):
        ones = [i for i, n in enumerate(shape) if n == 1]
        if axes := self.subset(ones):
            rest = [n for i, n in enumerate(shape) if i not in axes]
            return self.with_axes("Squeeze", x, axes, rest, 13)
        return self.node("Squeeze", [x], [n for n in shape if n != 1])

    def add_unsqueeze(self, x, shape):
        at = self.axis((*shape, 1))
        return self.with_axes("Unsqueeze", x, [at], (*shape[:at], 1, *shape[at:]), 13)

    def add_binary(self, x, shape):
        own = [self.pick([1, n, n]) if n > 1 else self.pick([1, 1, 2]) for n in shape]
        own = self.pick([own, own[1:], [2, *own], shape])
        inputs = [x, self.other(own)][:: self.pick([1, -1])]
        return self.node(
            self.pick(["Add", "Mul", "Sub", "Max"]), inputs, np.broadcast_shapes(shape, own)
        )

    def add_reduction(self, x, shape):
        operator, keeps = self.pick(["ReduceSum", "ReduceMean", "ReduceMax"]), self.pick([0, 1])
        axes = self.subset(range(len(shape)))
        rest = [1 if i in axes or not axes else None for i in range(len(shape))]
        rest = [one or n for one, n in zip(rest, shape, strict=True) if keeps or not one]
        if not axes:
            return self.node(operator, [x], rest, keepdims=keeps)
        return self.with_axes(
            operator, x, axes, rest, 13 if operator == "ReduceSum" else 18, keepdims=keeps
        )

    def add_along_axis(self, x, shape):
        if not shape:
            return None
        axis = self.axis(shape) - self.pick([0, len(shape)])
        if self.rng.random() < 0.5:
            return self.node("CumSum", [x, self.constant(axis)], shape)
        return self.node("Softmax", [x], shape, axis=axis)

    def add_concat(self, x, shape):
        if not shape:
            return None
        axis, own = self.axis(shape), list(shape)
        own[axis] = self.pick([1, own[axis]])
        joined = (*shape[:axis], shape[axis] + own[axis], *shape[axis + 1 :])
        return self.node("Concat", [x, self.other(own)][:: self.pick([1, -1])], joined, axis=axis)

    def add_slice(self, x, shape):
        axes, rest, bounds = self.subset(range(len(shape))), list(shape), []
        for axis in axes:
            n = shape[axis]
            bound = self.pick(
                [(0, n, 1), (n // 2, n, 1), (0, -(-n // 2), 1), (0, n, 2), (-1, -99, -1)]
            )
            rest[axis] = len(range(n)[slice(*bound)])
            bounds.append(bound)
        if not axes:
            return None
        starts, ends, steps = zip(*bounds, strict=True)
        return self.node("Slice", [x, *map(self.constant, (starts, ends, axes, steps))], rest)

    def add_split(self, x, shape):
        if not shape or shape[axis := self.axis(shape)] % 2:
            return None
        half = (*shape[:axis], shape[axis] // 2, *shape[axis + 1 :])
        count = {"num_outputs": 2} if self.opset >= 18 else {}
        first = self.node("Split", [x], half, axis=axis, **count)
        self.nodes[-1].output.append(f"{first}b")
        return self.node("Sub", [first, f"{first}b"], half)

    def add_expand(self, x, shape):
        target = self.pick([[], [2]]) + [self.pick([1, n if n > 1 else 3]) for n in shape]
        return self.node("Expand", [x, self.constant(target)], np.broadcast_shapes(shape, target))

    def add_tile(self, x, shape):
        repeats = self.some([1, 1, 2], len(shape))
        return (
            self.node("Tile", [x, self.constant(repeats)], np.multiply(shape, repeats))
            if shape
            else None
        )

    def add_pad(self, x, shape):
        pads = np.array(self.some([0, 0, 0, 1], 2 * len(shape)))
        if not shape:
            return None
        return self.node("Pad", [x, self.constant(pads)], shape + pads.reshape(2, -1).sum(0))

    def add_matmul(self, x, shape):
        if not shape:
            return None
        own = self.pick(
            [shape[-1:], (shape[-1], 3), (*shape[:-2], shape[-1], 2), (*shape[:-2], *shape[:-3:-1])]
        )
        rest = (np.zeros(shape) @ np.zeros(own)).shape
        return self.node("MatMul", [x, self.other(own)], rest)

    def add_gemm(self, x, shape):
        if len(shape) != 2:
            return None
        flip = self.pick([0, 1])
        rows, inner = shape[::-1] if flip else shape
        columns = self.pick([rows, 3])
        bias = self.other(self.pick([(columns,), (rows, columns)]))
        inputs = [x, self.other((columns, inner)), bias]
        return self.node(
            "Gemm", inputs, (rows, columns), transA=flip, transB=1, alpha=0.5, beta=2.0
        )

    def add_einsum(self, x, shape):
        if self.opset < 12 or not shape:
            return None
        letters = dict(zip("abcdef", shape, strict=False))
        second, kept = ("".join(self.subset(letters)) or "a" for _ in range(2))
        inputs = [x, self.other([letters[c] for c in second])]
        equation = f"{''.join(letters)},{second}->{kept}"
        return self.node("Einsum", inputs, [letters[c] for c in kept], equation=equation)

    def add_conv(self, x, shape):
        if len(shape) not in (3, 4):
            return None
        kernel = self.weight((2, shape[1], *[1] * len(shape[2:])))
        return self.node("Conv", [x, kernel], (shape[0], 2, *shape[2:]))

    def add_resize(self, x, shape):
        if len(shape) != 4 or self.opset < 13:
            return None
        sizes = (*shape[:2], 2 * shape[2], shape[3] + 1)
        return self.node("Resize", [x, "", "", self.constant(sizes)], sizes, mode="linear")

    def add_gather(self, x, shape):
        if not shape:
            return None
        axis, picked = self.axis(shape), self.pick([(), (1,), (2,), shape[:1], shape[:-1]])
        axis = self.pick([axis, len(shape) - 1])
        rest = (*shape[:axis], *picked, *shape[axis + 1 :])
        return self.node("Gather", [x, self.indices(shape[axis], picked)], rest, axis=axis)

    def add_lookup(self, x, shape):
        if not shape:
            return None
        ids, axis = self.node("ArgMax", [x], None, axis=-1, keepdims=0), self.pick([0, 1])
        table = self.weight((3, shape[-1]) if axis else (shape[-1], 3))
        return self.node(
            "Gather", [table, ids], (3, *shape[:-1]) if axis else (*shape[:-1], 3), axis=axis
        )

    def add_gather_elements(self, x, shape):
        if not shape:
            return None
        axis = self.axis(shape)
        rest = (*shape[:axis], self.pick([1, 2]), *shape[axis + 1 :])
        return self.node("GatherElements", [x, self.indices(shape[axis], rest)], rest, axis=axis)

    def coordinates(self, shape):
        """Distinct ones, that run through the first axes and pick a few places on the next."""
        width = self.axis(shape) + 1
        grid = np.moveaxis(np.indices(shape[:width]), 0, -1)
        picked = self.rng.permutation(shape[width - 1])[: self.pick([1, 2])]
        grid = self.pick([grid, grid[..., picked, :]])
        grid = self.pick([grid, grid.reshape(-1, width), grid - np.array(shape[:width])])
        return self.constant(grid), (*grid.shape[:-1], *shape[width:])

    def add_gather_nd(self, x, shape):
        if not shape:
            return None
        if self.opset > 11 and len(shape) > 1 and self.rng.random() < 0.5:
            shared = self.pick([0, 1])
            lead = (shape[0], 1)
            indices = self.indices(shape[shared], lead)
            return self.node(
                "GatherND", [x, indices], (shape[0], *shape[shared + 1 :]), batch_dims=shared
            )
        indices, rest = self.coordinates(shape)
        return self.node("GatherND", [x, indices], rest)

    def add_scatter_nd(self, x, shape):
        if not shape:
            return None
        indices, rest = self.coordinates(shape)
        if rest == shape and self.rng.random() < 0.5:
            return self.node("ScatterND", [self.weight(shape), indices, x], shape)
        return self.node("ScatterND", [x, indices, self.other(rest)], shape)

    def add_filled_like(self, x, shape):
        sizes = self.node("Shape", [x], None)
        if not shape:
            return None
        if self.rng.random() < 0.5:
            filled = self.node("Expand", [self.weight(shape[-1:]), sizes], None)
        else:
            one = numpy_helper.from_array(np.ones(1, np.float32))
            filled = self.node("ConstantOfShape", [sizes], None, value=one)
        return self.node("Add", [x, filled], shape)
