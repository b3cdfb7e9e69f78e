"""Operators whose specification gives them a batch axis."""

from dims64.model.graphs import all_graphs, all_nodes, operator_of
from dims64.rewrite.batch.layout import Layout, quotient
from dims64.rewrite.batch.site import MIXES, Labels, Site, free_except, only, rule
from dims64.rewrite.findings import BlockedError

# For each operator, the inputs that start with the batch, and those of them that may broadcast.
_BATCH_FIRST: dict[str, tuple[tuple[int, ...], tuple[int, ...]]] = {
    **dict.fromkeys(
        """Col2Im ConvInteger DepthToSpace GroupNormalization ImageScaler LRN Multinomial
        QLinearConv SpaceToDepth STFT com.microsoft::QLinearAveragePool
        com.microsoft::QLinearGlobalAveragePool
        """.split(),  # noqa: SIM905
        ((0,), ()),
    ),
    "CausalConvWithState": ((0, 3), ()),
    "GridSample": ((0, 1), ()),
    "LinearAttention": ((0, 1, 2, 3, 4, 5), ()),
    "TensorScatter": ((0, 1, 2), ()),
    "com.microsoft::FusedConv": ((0, 3), ()),
    "DeformConv": ((0, 2, 4), ()),
    "com.microsoft::EmbedLayerNormalization": ((0, 1, 7, 8), (8,)),
    "com.microsoft::GroupQueryAttention": ((0, 1, 2, 3, 4, 5, 9, 10), (10,)),
}


def _batch_first(site: Site, indices: tuple[int, ...], broadcasts: tuple[int, ...] = ()) -> None:
    operands = {i: only(site.rank(i)) for i in indices if i in site.operands}
    site.align(operands, _outputs(site), broadcasts=broadcasts)


def _outputs(site: Site, *axes: int) -> list[Labels]:
    """`axes` has each output's batch axis, where that is not the first."""
    return [
        only(len(site.result_shape(i)) if name else 4, axes[i] if i < len(axes) else 0)
        for i, name in enumerate(site.node.output)
    ]


@rule(" ".join(_BATCH_FIRST))
def batch_first(site: Site) -> None:
    _batch_first(site, *_BATCH_FIRST[operator_of(site.node)])


@rule("AveragePool GlobalAveragePool GlobalLpPool GlobalMaxPool LpPool")
def pool(site: Site) -> None:
    """Channels are pooled apart, so they may hold the rows too."""
    labels = free_except(site.rank(), range(2, site.rank()))
    site.align({0: labels}, [labels] * len(site.node.output))


@rule("InstanceNormalization")
def instance_normalization(site: Site) -> None:
    """Where each row has a scale of its own, the rows lie among the channels."""
    labels = free_except(site.rank(), range(2, site.rank()))
    site.align({0: labels, 1: [1], 2: [1]}, [labels])


@rule("BatchNormalization")
def batch_normalization(site: Site) -> None:
    if any(site.node.output[1:]) or site.attribute("training_mode"):
        raise BlockedError("takes its statistics from the whole batch; export it in eval mode")
    _batch_first(site, (0,))


@rule("MaxPool")
def max_pool(site: Site) -> None:
    """Its indices count through the whole batch, so only MaxUnpool may read them."""
    indices = set(site.node.output[1:]) & site.source.read
    graph = site.source.model.graph
    readers = [n for n in all_nodes(graph) if not indices.isdisjoint(n.input)] if indices else []
    graphs = all_graphs(graph) if indices else ()
    is_output = any(value.name in indices for each in graphs for value in each.output)
    if is_output or any(node.op_type != "MaxUnpool" for node in readers):
        raise BlockedError("gives indices that depend on a row's place in the batch")
    if indices:
        _batch_first(site, (0,))
    else:
        pool(site)


@rule("MaxUnpool")
def max_unpool(site: Site) -> None:
    pool = site.source.producers.get(site.node.input[1])
    is_pools = pool is not None and pool.op_type == "MaxPool" and site.has_rows(1)
    if not pool or not is_pools or site.source.shape(pool.input[0]) != site.result_shape():
        raise BlockedError("takes indices that may point into other rows")
    site.require_shared([2])
    indices = site.operands[1]
    _batch_first(site, (0, 1))
    if site.operands[1] != indices or not indices.layout:
        raise BlockedError("takes indices that may point into other rows")
    if 2 in site.operands:
        sizes = indices.layout.shape(site.result_shape(), site.mover.batch)
        site.set_input(2, site.editor.vector(sizes))
        site.change = "sizes made dynamic"


@rule("AffineGrid")
def affine_grid(site: Site) -> None:
    _batch_first(site, (0,))
    layout, sizes = site.layouts[0], site.result_shape()[1:-1]
    assert layout is not None
    site.set_input(1, site.editor.vector([layout.extent(site.mover.batch), 1, *sizes]))
    site.change = "sizes made dynamic"


@rule("DFT")
def fourier_transform(site: Site) -> None:
    default = 1 if site.editor.opset < 20 else -2
    (axis,) = site.axes(2, site.rank()) or [site.axis(default)]
    labels = free_except(site.rank(), (axis, site.rank() - 1))
    site.align({0: labels}, [labels])


@rule("RNN GRU LSTM")
def recurrent(site: Site) -> None:
    axis = 0 if site.attribute("layout") else 1
    for index in (5, 6):  # a first state of zeros is the default, which fits any batch
        state = site.source.value(site.node.input[index]) if index in site.operands else None
        if state is not None and not state.any():
            del site.operands[index]
            site.change = "zero state left out"
    operands = {0: only(3, axis), 4: only(1), 5: only(3, axis), 6: only(3, axis)}
    outputs = [only(4, 2 * axis), only(3, axis), only(3, axis)]
    site.align(operands, outputs[: len(site.node.output)])


@rule("ReverseSequence")
def reverse_sequence(site: Site) -> None:
    labels = only(site.rank(), site.attribute("batch_axis", 1))
    site.align({0: labels, 1: only(1)}, [labels])


@rule("Attention")
def attention(site: Site) -> None:
    operands = {i: only(4 if i == 3 else site.rank(i)) for i in site.operands}
    site.align(operands, _outputs(site), broadcasts=(3,))


@rule("RotaryEmbedding")
def rotary_embedding(site: Site) -> None:
    _batch_first(site, (0, 3) if 3 in site.operands else (0, 1, 2))


@rule("com.microsoft::RotaryEmbedding")
def microsoft_rotary_embedding(site: Site) -> None:
    _batch_first(site, (0, 1) if site.rank(1) == 2 else (0,))  # or one first position for all


@rule("com.microsoft::Attention")
def microsoft_attention(site: Site) -> None:
    _require_mask_by_row(site, 3)
    axes = {0: 0, 3: 0, 4: 1, 5: 0}  # its past holds keys and values on a first axis
    operands = {i: only(site.rank(i), axis) for i, axis in axes.items() if i in site.operands}
    site.align(operands, _outputs(site, 0, 1), broadcasts=(5,))


@rule("com.microsoft::MultiHeadAttention")
def multi_head_attention(site: Site) -> None:
    _require_mask_by_row(site, 4)
    _batch_first(site, (0, 1, 2, 4, 5, 6, 7), (5,))


def _require_mask_by_row(site: Site, index: int) -> None:
    if index in site.operands and site.shape(index)[0] != site.shape(0)[0]:
        raise BlockedError("takes a mask that packs several lists of the batch into one")


@rule("com.microsoft::SkipLayerNormalization com.microsoft::SkipSimplifiedLayerNormalization")
def skip_layer_normalization(site: Site) -> None:
    labels = only(site.rank())
    outputs = [labels] * len(site.node.output)
    site.align({0: labels, 1: labels}, outputs, broadcasts=(1,) if site.rank() == 3 else ())


@rule("com.microsoft::MoE com.microsoft::QMoE")
def mixture_of_experts(site: Site) -> None:
    """Its scores have one line for each token, in the order of the tokens."""
    site.require_shared(site.operands.keys() - {0, 1})
    for index in (0, 1):
        if (inner := quotient(site.shape(index)[0], site.frozen)) is None:
            raise BlockedError(MIXES)
        site.operands[index] = site.scope.as_rows(site.operands[index], Layout(0, 1, inner))
    site.layouts = [site.operands[0].layout]


@rule("com.microsoft::BiasGelu com.microsoft::FastGelu com.microsoft::MatMulNBits")
def along_last_axis(site: Site) -> None:
    labels = free_except(site.rank(), [site.rank() - 1])
    site.align({0: labels}, [labels], stacks=True)
