"""Small networks with dynamic axes, for each type of layer. Each gives its output or outputs."""

import tensorrt_rtx as trt
from network.making import weights

CASES = {}
PADDING, SAMPLE, GATHER = trt.PaddingMode, trt.SampleMode, trt.GatherMode
NONE, TRANSPOSE, VECTOR = trt.MatrixOperation.__members__.values()
LINSPACE = trt.FillOperation.LINSPACE


def case(*variants):
    def register(make):
        for index, arguments in enumerate(variants or [()]):
            CASES[f"{make.__name__}-{index}"] = lambda net, given=arguments: make(net, *given)

    return register


WINDOWS = [
    (4, 3, 0, 0, PADDING.EXPLICIT_ROUND_DOWN),
    (5, 1, 1, 1, PADDING.EXPLICIT_ROUND_DOWN),
    (3, 2, 1, 1, PADDING.EXPLICIT_ROUND_DOWN),
    (2, 2, 1, 0, PADDING.EXPLICIT_ROUND_DOWN),
    (2, 3, 1, 1, PADDING.EXPLICIT_ROUND_UP),
    (6, 3, 0, 0, PADDING.EXPLICIT_ROUND_UP),
    (4, 3, 1, 1, PADDING.SAME_UPPER),
    (1, 3, 0, 0, PADDING.SAME_LOWER),
]


def window(stride, before, after, mode):
    padding = {"pre_padding": (0, before), "post_padding": (0, after), "padding_mode": mode}
    return {"stride_nd": (1, stride), **padding}


@case(*WINDOWS)
def pooling(net, size, *rest):
    x = net.input("A", 2, 1, "B")
    return net.pooling_nd(x, trt.PoolingType.MAX, (1, size), **window(*rest))


@case(*WINDOWS)
def convolution(net, size, *rest):
    x = net.input("A", 2, 1, "B")
    return net.convolution_nd(x, 3, (1, size), weights(6 * size), **window(*rest))


@case(*WINDOWS)
def deconvolution(net, size, *rest):
    x = net.input("A", 2, 1, "B")
    return net.deconvolution_nd(x, 3, (1, size), weights(6 * size), **window(*rest))


@case(("convolution_nd",), ("deconvolution_nd",))
def grouped_in_3d(net, kind):
    x = net.input(1, 4, "A", 3, "B")
    return getattr(net, kind)(x, 6, (2, 1, 2), weights(48), num_groups=2, dilation_nd=(1, 1, 2))


@case()
def convolution_with_two_batch_axes(net):
    return net.convolution_nd(
        net.input(2, 3, "A", 3, "B"), 1, (3, 3), weights(18), padding_nd=(1, 1)
    )


@case()
def convolution_with_a_kernel_tensor(net):
    kernel = {1: net.ones(4, 2, 1, 3)}
    return net.convolution_nd(net.input(1, "A", 1, "B"), 4, (1, 3), trt.Weights(), inputs=kernel)


@case()
def shape_keepers(net):
    x = net.activation(net.input("A", 2, "B", 2), trt.ActivationType.RELU)
    x = net.activation(net.unary(x, trt.UnaryOperation.EXP), trt.ActivationType.TANH)
    x = net.cumulative(net.softmax(x, axes=4), net.constant(2), trt.CumulativeOperation.SUM, 0, 0)
    return net.cast(net.identity(x), trt.float16), net.unary(x, trt.UnaryOperation.ISNAN)


@case()
def lrn(net):
    return net.lrn(net.input("A", 4, "B", 2), 3, 1.0, 1.0, 1.0)


@case(("SUM",), ("PROD",), ("LESS",), ("FLOOR_DIV",))
def elementwise(net, operation):
    return net.apply(operation, net.input("A", 3), net.input("B", "C"))


@case()
def select(net):
    return net.select(net.input("A", dtype="bool"), net.input("B"), net.input("C"))


@case()
def parametric_relu(net):
    return net.parametric_relu(net.input("A", 2), net.input("B", 1))


@case((trt.ScaleMode.UNIFORM, 1), (trt.ScaleMode.CHANNEL, 3), (trt.ScaleMode.ELEMENTWISE, 6))
def scale(net, mode, count):
    x = net.input("A", "B", "C", 1)
    return net.scale_nd(x, mode, weights(count), weights(count), weights(count), 1)


@case()
def concatenation(net):
    return net.concatenation([net.input("A", "B"), net.input("C", 2)], axis=0)


@case(((1, -2), (0, -1)), ((0, 2), (1, 0)))
def padding(net, before, after):
    return net.padding_nd(net.input(1, 1, "A", "B"), before, after)


@case(((-1, 4), True), ((0, -1), True), ((0, 2, 3), True), ((0, 3), False), ((), True))
def shuffle(net, target, zero_copies):
    x = net.input("A", "B")
    return net.reshape(x, *target, first_transpose=(1, 0), zero_is_placeholder=zero_copies)


@case((True,), (False,))
def shuffle_to_a_computed_shape(net, zero_copies):
    target = {1: net.concatenation([net.size(net.input("C"), [0]), net.constant([-1])])}
    settings = {"second_transpose": (1, 0), "zero_is_placeholder": zero_copies}
    return net.shuffle(net.input("A", "B"), inputs=target, **settings)


@case(*((op, keep) for op in ("SUM", "MAX", "AVG") for keep in (True, False)))
def reduce(net, operation, keep):
    return net.reduce(net.input("A", "B", 2), getattr(trt.ReduceOperation, operation), 6, keep)


@case((False,), (True,))
def top_k(net, is_dynamic):
    k = {1: net.size(net.input("C"), 0)} if is_dynamic else {}
    values = net.topk(net.input("A", "B"), trt.TopKOperation.MIN, 3, 2, inputs=k)
    return values, net.last.get_output(1)


@case((GATHER.DEFAULT, 0), (GATHER.DEFAULT, 1), (GATHER.ELEMENT, 0))
def gather(net, mode, shared):
    x, indices = net.input("A", "B"), net.input("C", 2, dtype="int32")
    return net.gather_v2(x, indices, mode, axis=1, num_elementwise_dims=shared)


@case((0,), (1,))
def gather_nd(net, shared):
    x, indices = net.input("A", "B", 2), net.input("C", 1, dtype="int32")
    return net.gather_v2(x, indices, GATHER.ND, num_elementwise_dims=shared)


@case()
def scatter_elements(net):
    x, indices, updates = net.input("A", 3), net.input("B", 2, dtype="int32"), net.input("C", 2)
    return net.scatter(x, indices, updates, trt.ScatterMode.ELEMENT, axis=1)


@case()
def scatter_nd(net):
    x, indices, updates = net.input("A", 2), net.input("B", 1, dtype="int32"), net.input("C", 2)
    return net.scatter(x, indices, updates, trt.ScatterMode.ND)


@case((NONE, NONE), (TRANSPOSE, NONE), (NONE, TRANSPOSE))
def matrix_multiply(net, first, second):
    return net.matrix_multiply(net.input("A", "B", 2), first, net.input("C", 2, 2), second)


@case()
def matrix_by_vector(net):
    return net.matrix_multiply(net.input("A", "B"), NONE, net.input("C"), VECTOR)


@case(("ij,jk->ik",), ("ij,ji->i",))
def einsum(net, equation):
    return net.einsum([net.input("A", "B"), net.input("C", 2)], equation)


@case()
def ragged_softmax(net):
    return net.ragged_softmax(net.input(1, "A", "B"), net.input(1, "C", 1, dtype="int32"))


@case(*((mode, 1, 2) for mode in SAMPLE.__members__.values()), (SAMPLE.STRICT_BOUNDS, 4, -1))
def slice_(net, mode, start, stride):
    size = {2: net.shape(net.input("B"))}
    return net.slice(net.input("A"), (start,), (0,), (stride,), mode=mode, inputs=size)


@case((False,), (True,))
def slice_of_some_axes(net, by_tensor):
    axes = {"inputs": {5: net.constant([1])}} if by_tensor else {"axes": (1,)}
    return net.slice(net.input("A", "B"), (1,), (2,), (1,), **axes)


@case(({"scales": (1, 1, 1.5, 0.7)},), ({"shape": (1, 1, 3, 4)},), ({},))
def resize(net, settings):
    return net.resize(net.input(1, 1, "A", "B"), **settings)


@case()
def resize_to_a_computed_shape(net):
    return net.resize(net.input(1, 1, 2, "A"), inputs={1: net.shape(net.input(1, 1, "B", "C"))})


@case()
def grid_sample(net):
    return net.grid_sample(net.input("A", 2, "B", 3), net.input("C", 4, 5, 2))


@case()
def fill(net):
    given = {0: net.shape(net.input("A", "B")), 1: net.constant(1), 2: net.constant([2, 3])}
    return net.fill((1, 1), LINSPACE, trt.int64, inputs=given)


@case()
def fill_as_a_shape(net):
    target = net.fill((2,), LINSPACE, trt.int64, alpha=2, beta=-3)
    return net.shuffle(net.input("A"), inputs={1: target})


@case()
def one_hot(net):
    indices = net.input("A", "B", dtype="int32")
    return net.one_hot(indices, net.ones(2), net.constant(5, "int32"), 1)


@case()
def reverse_sequence(net):
    x, lengths = net.input("A", "B"), net.input("C", dtype="int32")
    return net.reverse_sequence(x, lengths, batch_axis=0, sequence_axis=1)


@case((None,), ([1],))
def squeeze(net, axes):
    return net.squeeze(net.input("A", "B", 1), axes and net.constant(axes))


@case()
def unsqueeze(net):
    return net.unsqueeze(net.input("A", "B"), net.constant([0, -1]))


@case()
def layer_normalization(net):
    return net.normalization_v2(net.input("A", "B"), net.ones(1, 3), net.ones(1, 3), 2)


@case()
def instance_normalization(net):
    return net.normalization_v2(net.input(1, "A", 2), net.input(1, "B", 1), net.input(1, "C", 1), 4)


@case(("normalization", 2), ("normalization_v2", 6))
def group_normalization(net, kind, count):
    parameters = net.ones(1, count, 1), net.ones(1, count, 1)
    return getattr(net, kind)(net.input("A", "B", 2), *parameters, 4, num_groups=2)


@case(((),), ((3,),))
def quantize(net, scales):
    x = net.quantize(net.input("A", 3, "B"), net.ones(*scales), trt.int8, axis=1)
    return net.dequantize(x, net.ones(*scales), trt.float32, axis=1)


@case()
def dynamic_quantize(net):
    x = net.dynamic_quantize(net.input("A", 32), 1, 16, trt.fp4, trt.fp8, inputs={1: net.ones()})
    scales = net.dequantize(net.last.get_output(1), net.ones(), trt.float32)
    return net.dequantize(x, scales, trt.float32, axis=1), scales


@case((0,), (1,), (2,), (3,))
def attention(net, axis):
    shapes = ([*(1, 2, 4)[:axis], name, *(1, 2, 4, 16)[axis + 1 :]] for name in "ABC")
    query, keys, values = (net.input(*shape, dtype="float16") for shape in shapes)
    softmax = trt.AttentionNormalizationOp.SOFTMAX
    return net.attention(query, keys, values, softmax, False, decomposable=True)


@case()
def masked_attention(net):
    x, mask = net.input(2, 2, "A", 16, dtype="float16"), net.input("B", 1, "A", "C", dtype="bool")
    softmax = trt.AttentionNormalizationOp.SOFTMAX
    return net.attention(x, x, x, softmax, False, decomposable=True, mask=mask)


@case()
def rotary_embedding(net):
    x, table = net.input("A", 2, "B", 8), net.input("C", "B", 4)
    return net.rotary_embedding(x, table, table, False, 0)


@case()
def rotary_embedding_at_positions(net):
    x, table = net.input("A", 2, "B", 8), net.ones(16, 4)
    positions = {3: net.input("A", "C", dtype="int64")}
    return net.rotary_embedding(x, table, table, False, 0, inputs=positions)


@case()
def mixture_of_experts(net):
    x = net.input(1, "A", 16, dtype="float16")
    experts, scores = net.input(1, "B", 2, dtype="int32"), net.input(1, "C", 2, dtype="float16")
    result = net.moe(x, experts, scores)
    up, down = net.ones(4, 16, 32, dtype="float16"), net.ones(4, 32, 16, dtype="float16")
    net.last.set_gated_weights(up, up, down, trt.MoEActType.SILU)
    return result


@case()
def kv_cache_update(net):
    cache, update = net.input("A", 2, 3, 8), net.input("B", 2, "C", 8)
    return net.kv_cache_update(cache, update, net.input("A", dtype="int32"), trt.KVCacheMode.LINEAR)


@case(("EQUAL", False), ("EQUAL", True), ("LESS", False), ("GREATER", True))
def assertion(net, comparison, negated):
    x = net.input("A")
    test = net.apply(comparison, net.shape(x), net.shape(net.input("B")))
    net.assertion(net.unary(test, trt.UnaryOperation.NOT) if negated else test, "no")
    return net.identity(x)


@case(("FLOOR_DIV", -2), ("DIV", -2), ("MIN", 2**31 - 1), ("MAX", 2), ("POW", 2))
def shape_arithmetic(net, operation, number):
    x = net.input("A")
    size = net.apply(operation, net.shape(x), net.constant([number]))
    size = net.unary(size, trt.UnaryOperation.ABS)
    return net.slice(x, (0,), (0,), (1,), mode=SAMPLE.FILL, inputs={2: size})


@case((True,), (False,))
def conditional(net, by_size):
    x, y, both = net.input("A"), net.input("B"), net.network.add_if_conditional()
    test = net.apply("LESS", net.size(x, 0), net.constant(3))
    both.set_condition(test if by_size else net.input(dtype="bool"))
    first, second = (both.add_input(each).get_output(0) for each in (x, y))
    return both.add_output(net.reshape(net.reshape(first, -1, 2), -1), second).get_output(0)


@case()
def loop(net):
    x, start, loop = net.input("A", "B"), net.input("C"), net.network.add_loop()
    row, total = loop.add_iterator(x).get_output(0), loop.add_recurrence(start)
    total.set_input(1, net.apply("SUM", total.get_output(0), row))
    every = loop.add_loop_output(row, trt.LoopOutput.REVERSE, 1)
    every.set_input(1, net.size(x, 0))
    last = loop.add_loop_output(total.get_output(0), trt.LoopOutput.LAST_VALUE)
    loop.add_trip_limit(net.size(x, 0), trt.TripLimit.COUNT)
    return every.get_output(0), last.get_output(0)


@case()
def while_loop(net):
    loop = net.network.add_loop()
    state = loop.add_recurrence(net.input("A"))
    now = state.get_output(0)
    state.set_input(1, net.apply("SUM", now, net.input("B")))
    total = net.reduce(now, trt.ReduceOperation.SUM, 1, False)
    loop.add_trip_limit(net.apply("LESS", total, net.ones()), trt.TripLimit.WHILE)
    return loop.add_loop_output(now, trt.LoopOutput.LAST_VALUE).get_output(0)


@case()
def nested_loops(net):
    x, outer, inner = net.input("A", "B", 2), net.network.add_loop(), net.network.add_loop()
    outer.add_trip_limit(net.size(x, 0), trt.TripLimit.COUNT)
    inner.add_trip_limit(net.size(x, 1), trt.TripLimit.COUNT)
    row = inner.add_iterator(outer.add_iterator(x).get_output(0)).get_output(0)
    result = net.apply("SUM", row, net.input("C"))
    for loop, axis in ((inner, 1), (outer, 0)):
        collected = loop.add_loop_output(result, trt.LoopOutput.CONCATENATE)
        collected.set_input(1, net.size(x, axis))
        result = collected.get_output(0)
    return result


@case()
def loop_with_a_counter(net):
    x, loop = net.input("A", "B"), net.network.add_loop()
    loop.add_trip_limit(net.size(x, 0), trt.TripLimit.COUNT)
    counter = loop.add_recurrence(net.constant(0))
    counter.set_input(1, net.apply("SUM", counter.get_output(0), net.constant(1)))
    rows = loop.add_loop_output(net.gather(x, counter.get_output(0), 0), trt.LoopOutput.CONCATENATE)
    rows.set_input(1, net.size(x, 0))
    return rows.get_output(0)


@case()
def shape_as_an_output(net):
    return net.cast(net.shape(net.input("A", "B")), trt.int32)


@case(("MIN",), ("PROD",), ("SUM",))
def reduced_shape(net, operation):
    x = net.input("A", "B")
    size = net.reduce(net.shape(x), getattr(trt.ReduceOperation, operation), 1, True)
    return net.shuffle(x, inputs={1: size})


@case()
def unused_layers(net):
    x = net.input("A")
    net.reshape(x, -1, 4)
    return net.identity(x)
