"""Works out which axes of which inputs a call to `reshape` is about."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from operator import index
from pathlib import Path

from onnx import ModelProto

from dims64.analysis import Analysis
from dims64.core.text import a, choices
from dims64.errors import ShapeTypeError, UsageError
from dims64.model.declared import declared_inputs
from dims64.rewrite.batch.inputs import BATCH, Batch, InputAxis, choose_batch
from dims64.rewrite.source import analyzed, frozen_size, sizes_taken
from dims64.signature.limits import MAX_EXTENT
from dims64.signature.signature import Signature, require_mapping
from dims64.signature.spec import NO_NAMES, is_batch_name


@dataclass
class Plan:
    """The steps, in the order in which they are taken."""

    relabelled: dict[InputAxis, int | str] = field(default_factory=dict)
    """Dynamic axes that are renamed or pinned, which needs no change to the nodes."""
    freed: dict[InputAxis, str] = field(default_factory=dict)
    """Axes other than the batch that become dynamic."""
    frozen: dict[str, int] = field(default_factory=dict)
    """The size that each of those had."""
    batch: Batch | None = None
    pinned_again: dict[str, int] = field(default_factory=dict)
    """Axes that are made dynamic only to be given another size."""


def declare(model: ModelProto, name: str, axes: Mapping[int, int | str]) -> None:
    (value,) = (value for value in model.graph.input if value.name == name)
    for axis, extent in axes.items():
        dim = value.type.tensor_type.shape.dim[axis]
        setattr(dim, "dim_value" if isinstance(extent, int) else "dim_param", extent)


def plan(model: ModelProto, path: Path, batch: bool, axes: Mapping[str, int | str]) -> Plan:
    planner = _Planner(model, path, batch)
    planner.read(axes)
    planner.free_to_pin()
    planner.choose_batch()
    planner.relabel_or_free()
    return planner.result


class _Planner:
    def __init__(self, model: ModelProto, path: Path, batch: bool) -> None:
        self.result = Plan()
        self._model, self._path, self._batch = model, path, batch
        self._specs = {spec.name: spec for spec in declared_inputs(model)}
        self._wanted: dict[InputAxis, int | str] = {}

    @cached_property
    def _analysis(self) -> Analysis:
        return analyzed(self._model, self._path)

    def _declared(self, axis: InputAxis) -> int | str:
        return (self._specs[axis.input].axes or ())[axis.position]

    def _frozen(self, axis: InputAxis) -> int | None:
        """Its size, whether the input fixes it or the graph does."""
        declared = self._declared(axis)
        return declared if isinstance(declared, int) else frozen_size(self._analysis, declared)

    def _is_first(self, axis: InputAxis) -> bool:
        return axis == (next(iter(self._specs)), 0)

    def read(self, axes: Mapping[str, int | str]) -> None:
        # An axis of a shape tensor is meant here, not one of its values.
        signature = Signature(replace(s, decides_shapes=False) for s in self._specs.values())
        for key, given in require_mapping(axes).items():
            value = _read_value(key, given)
            is_new_name = key in axes.values() or (self._batch and key == BATCH)
            if key not in signature.spellings and is_new_name and isinstance(value, int):
                self.result.pinned_again[key] = value
                continue
            for axis in _axes_named(signature, key):
                if self._wanted.setdefault(axis, value) != value:
                    raise UsageError(f"{axis.input}[{axis.position}] is given twice; keep one")

    def free_to_pin(self) -> None:
        """A frozen axis gets another size by way of a name."""
        names: dict[tuple[int | None, int], str] = {}
        for axis, size in list(self._wanted.items()):
            if not isinstance(size, int):
                continue
            declared = self._declared(axis)
            if isinstance(declared, int):
                is_taken = declared == size
            else:
                is_taken = not self._frozen(axis) or size in sizes_taken(self._analysis, declared)
            if is_taken and not (self._batch and self._is_first(axis)):
                continue
            if axis.position == 0 or is_batch_name(declared):
                name = BATCH
            else:
                slot = self._specs[axis.input].slot(axis.position)
                name = names.setdefault((self._frozen(axis), size), slot)
            self._wanted[axis], self.result.pinned_again[name] = name, size

    def choose_batch(self) -> None:
        result, wanted = self.result, self._wanted
        if self._batch:
            # A name for the first axis is the batch's. An N elsewhere then counts something else.
            names = {name for axis, name in wanted.items() if self._is_first(axis)}
            names.update(n for a, n in wanted.items() if a.position == 0 and is_batch_name(n))
            names.update(n for n in wanted.values() if BATCH in str(n).lower())
        else:
            names = set(filter(is_batch_name, wanted.values()))
        names -= result.pinned_again.keys() & {f"{a.input}[{a.position}]" for a in wanted}
        named = {axis: name for axis, name in wanted.items() if name in names}
        # Renaming a dynamic axis is no reason to rewrite the graph.
        if not self._batch and all(self._frozen(axis) is None for axis in named):
            return
        result.batch = choose_batch(self._model, self._specs, named, wanted, self._batch)
        for name, position in result.batch.inputs.items():
            if isinstance(self._declared(axis := InputAxis(name, position)), str):
                result.relabelled[axis] = result.batch.name
            wanted.pop(axis, None)
        if BATCH in result.pinned_again:
            result.pinned_again[result.batch.name] = result.pinned_again.pop(BATCH)

    def relabel_or_free(self) -> None:
        result = self.result
        for axis, value in self._wanted.items():
            if isinstance(self._declared(axis), str):
                result.relabelled[axis] = value
            if isinstance(value, str) and (old := self._frozen(axis)) is not None:
                result.freed[axis] = value
                if result.frozen.setdefault(value, old) != old:
                    raise UsageError(
                        f"axes of {result.frozen[value]} and of {old} cannot both be {value!r}; "
                        "give each a name of its own"
                    )


def _read_value(key: str, value: int | str) -> int | str:
    if isinstance(value, str):
        if value.strip() in NO_NAMES or re.fullmatch(r"[-+\d.:, ]+", value):
            raise UsageError(f"{key} cannot become {value!r}; give it a name, or one size")
        return value
    if isinstance(value, bool) or not hasattr(value, "__index__"):
        raise ShapeTypeError(f"give {key} a name or a size, not {a(value)}")
    if not 0 <= index(value) <= MAX_EXTENT:
        raise UsageError(f"{key} cannot be pinned at {value}; give 0 to {MAX_EXTENT}, or a name")
    return index(value)


def _axes_named(signature: Signature, key: str) -> list[InputAxis]:
    if key not in signature.spellings:
        slots = [s.slot(i) for s in signature.inputs.values() for i in range(len(s.variables))]
        known = dict.fromkeys((*signature.places, *slots))
        raise UsageError(f"there is no axis {key!r}; {choices(str(key), known)}")
    places = signature.places.get(key) or [signature.spellings[key]]
    return [InputAxis(place.owner.name, place.position) for place in places]
