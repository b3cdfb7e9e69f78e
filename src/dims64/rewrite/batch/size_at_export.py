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


def size_at_export(model: ModelProto, path: Path, batch: Batch) -> tuple[int, Analysis | None]:
    """Also gives the analysis, if nothing shows a frozen batch. All batches then have a meaning."""
    if not batch.is_declared_dynamic:
        return batch.frozen or 1, None
    analysis = analyzed(model, path)
    if size := frozen_size(analysis, batch.name):
        return size, None
    taken = sizes_taken(analysis, batch.name)
    # A Reshape to [4, -1, 2] runs at other batches too, but then scrambles the rows.
    stated = set(_sizes_stated_by_outputs(model, analysis, batch.name))
    if len(stated) == 1 and (size := stated.pop()) in taken:
        return size, None
    return batch.frozen or next(iter(taken), 1), analysis


def _sizes_stated_by_outputs(model: ModelProto, analysis: Analysis, name: str) -> Iterator[int]:
    """For each extent that is what its output declares at one batch only, that batch."""
    batch, (facts, _) = TDim.symbol(name), tensor_facts(analysis)
    for spec in declared_outputs(model):
        computed = facts[spec.name].shape or ()
        # A Resize to [4, 3, 8, 8] runs at any batch, and after it no extent follows the batch.
        is_lost = facts[spec.name].from_data and all(name not in TDim(n).symbols for n in computed)
        if is_lost and len(computed) > 1 and isinstance(computed[0], int) and computed[0] > 1:
            yield computed[0]
        if len(spec.shape or ()) != len(computed):
            continue
        for declared, extent in zip(spec.shape or (), map(TDim, computed), strict=True):
            if declared == name and (size := extent.as_int()):
                yield size
            elif isinstance(declared, int) and extent.symbols == batch.symbols:
                for_one = extent.evaluate({name: 1})
                if for_one and declared % for_one == 0 and extent == for_one * batch:
                    yield declared // for_one
