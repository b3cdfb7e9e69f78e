"""Tells at which batch a model was exported, where its inputs declare the batch dynamic."""

from collections.abc import Iterator
from pathlib import Path

from onnx import ModelProto

from dims64.analysis import Analysis
from dims64.analysis.result import tensor_facts
from dims64.model.declared import declared_outputs
from dims64.rewrite.batch.inputs import Batch
from dims64.rewrite.source import analyzed, frozen_size, sizes_taken
from dims64.symbolic import TDim

LARGE_BATCH = 1 << 16
"""Past any size that a model could have frozen."""


def size_at_export(model: ModelProto, path: Path, batch: Batch) -> tuple[int, Analysis | None]:
    """Also gives the analysis, if nothing shows a frozen batch. All batches then have a meaning."""
    if not batch.is_declared_dynamic:
        return batch.frozen or 1, None
    analysis = analyzed(model, path)
    if size := frozen_size(analysis, batch.name):
        return size, None
    taken = sizes_taken(analysis, batch.name)
    # A Reshape to [4, -1, 2] runs at other batches too, but then scrambles the rows.
    stated = {
        *_sizes_stated_by_outputs(model, analysis, batch.name),
        *_sizes_resized_to(model, analysis, batch.name),
    }
    if len(stated) == 1 and min(stated) in taken:
        return min(stated), None
    return batch.frozen or next(iter(taken), 1), analysis


def _sizes_stated_by_outputs(model: ModelProto, analysis: Analysis, name: str) -> Iterator[int]:
    """For each extent that is what its output declares at one batch only, that batch."""
    batch, (facts, _) = TDim.symbol(name), tensor_facts(analysis)
    for spec in declared_outputs(model):
        computed = facts[spec.name].shape or ()
        if len(spec.shape or ()) != len(computed):
            continue
        for declared, extent in zip(spec.shape or (), map(TDim, computed), strict=True):
            if declared == name and extent.symbols <= batch.symbols:
                if 0 < (size := extent.evaluate({name: LARGE_BATCH})) < LARGE_BATCH // 2:
                    yield size  # a number, or a Slice's min(N, 4)
            elif isinstance(declared, int) and extent.symbols == batch.symbols:
                for_one = extent.evaluate({name: 1})
                if for_one and declared % for_one == 0 and extent == for_one * batch:
                    yield declared // for_one


def _sizes_resized_to(model: ModelProto, analysis: Analysis, name: str) -> Iterator[int]:
    """A Resize to [4, 3, 8, 8] runs at any batch, by interpolating between the rows."""
    facts, _ = tensor_facts(analysis)
    for node in model.graph.node:
        if node.op_type == "Resize":
            before, after = (facts[side[0]].shape for side in (node.input, node.output))
            if before and after and before[0] == TDim.symbol(name) and isinstance(after[0], int):
                yield after[0]
