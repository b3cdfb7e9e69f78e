"""Finds the node that froze a size, and offers `dims64 reshape` where a dry run succeeds.

Only that dry run loads the rewriter, and with it NumPy, so a sound model never pays for it.
"""

import logging
import re
from collections.abc import Mapping, Sequence
from functools import cached_property

from dims64.analysis import Analysis
from dims64.analysis.node import node_name
from dims64.checking.reshape_command import reshape_command
from dims64.checking.review import Review, Reviewer
from dims64.errors import Dims64Error
from dims64.model.file import OnnxModel
from dims64.model.schema import ModelProto, NodeProto
from dims64.profile.ranges import Range, sizes_at
from dims64.signature.signature import Place
from dims64.signature.spec import Declared, is_batch_name
from dims64.symbolic import TDim
from dims64.symbolic.condition import first_broken

_HOLD_SIZES = frozenset(("ConstantOfShape", "Expand", "Range", "Reshape", "Resize", "Tile"))


class FrozenSizes:
    """What `check` has to say about a model's frozen sizes, given the user's ranges."""

    def __init__(
        self, model: OnnxModel, analysis: Analysis, reviewer: Reviewer, reviews: Sequence[Review]
    ) -> None:
        self._model, self._analysis = model, analysis
        self._signature, self._accepted = reviewer.signature, reviewer.accepted
        self._reviews = reviews
        self._resolutions = [review.resolution for review in reviews]

    @cached_property
    def _is_file(self) -> bool:
        """Only a file can be reshaped. A network or a `ModelProto` is its caller's to edit."""
        return not self._model.is_network and self._model.path.is_file()

    @cached_property
    def _producers(self) -> dict[str, NodeProto]:
        return {name: node for node in self._model.proto.graph.node for name in node.output}

    def warnings(self) -> list[str]:
        """Of the first output whose declared shape is wrong at a min, opt or max."""
        ends = [sizes_at(each.axes, end) for each in self._resolutions for end in Range._fields]
        found = ((spec, self._disagreement(spec, ends)) for spec in self._model.outputs)
        if not (wrong := [(spec, why) for spec, why in found if why]):
            return []
        spec, (declared, computed) = wrong[0]
        note = f"output {spec.name!r} is declared {spec.shape_text()}, "
        note += f"but is {self._analysis.outputs[spec.name]}"
        if len(wrong) > 1:
            note += f"; {len(wrong) - 1} more differ from what they declare"
        size = None if computed is None else computed.as_int()
        if isinstance(declared, str) and size is not None:
            if blame := self._blame([spec.name], declared, size):
                note += blame + self._offer_for_axis(declared)
        elif isinstance(declared, int) and computed is not None and size is None:
            note += f"\n  {declared} holds at one size only; size its buffer by {computed}"
        return [note]

    def _disagreement(
        self, spec: Declared, ends: Sequence[Mapping[str, int]]
    ) -> tuple[int | str | None, TDim | None] | None:
        """The first declared extent that is wrong, and the computed one."""
        computed = self._analysis.outputs[spec.name].dims
        if not spec.shape or computed is None:
            return None
        if len(spec.shape) != len(computed):
            return None, None
        for declared, extent in zip(spec.shape, computed, strict=True):
            if extent is None or declared is None:
                continue
            claimed = TDim.symbol(declared) if isinstance(declared, str) else TDim(declared)
            for sizes in ends if claimed != extent else ():
                # A name that no input has is the output's own, and claims nothing.
                is_known = claimed.symbols | extent.symbols <= sizes.keys()
                if (
                    is_known
                    and _differ(claimed, extent, sizes)
                    and not self._analysis.broken_at(sizes)
                ):
                    return declared, extent
        return None

    def faults(self, review: Review) -> list[str]:
        """Its faults, with the cure for those that ask more of an axis than the input declares."""
        return [fault + self._cures.get((review, fault), "") for fault in review.faults]

    @cached_property
    def _cures(self) -> dict[tuple[Review, str], str]:
        """One command serves all profiles, so it follows the last fault that it cures."""
        cures = self._for_fixed_axes()
        for review in self._reviews:
            cures |= self._for_tied_axes(review)
        return cures

    def _for_fixed_axes(self) -> dict[tuple[Review, str], str]:
        fixed: list[tuple[Review, str]] = []
        on_batch: list[tuple[Review, str]] = []
        names: dict[tuple[object, Range, int], str] = {}
        axes: dict[str, str] = {}
        for review in self._reviews:
            unknown = review.resolution.unknown_axes
            on_batch += ((review, fault) for key, fault in unknown.items() if is_batch_name(key))
            for place, (fault, sizes) in review.resolution.fixed_axes.items():
                fixed.append((review, fault))
                if place.position == 0:
                    on_batch.append((review, fault))
                elif _slot(place) not in axes:
                    key = place.variable, sizes, place.position
                    axes[_slot(place)] = names.setdefault(key, _new_name(place))
        ranges = {name: key[1] for key, name in names.items()}
        if axes and (offer := self._offer(bool(on_batch), axes, ranges)):
            return {fixed[-1]: offer}
        other_way = "export the model with" if self._is_file else "make"
        cures = dict.fromkeys(fixed, f", or {other_way} this axis dynamic")
        if on_batch and (offer := self._offer(True, {}, {})):
            cures |= dict.fromkeys(on_batch, "") | {on_batch[-1]: offer}
        return cures

    def _for_tied_axes(self, review: Review) -> dict[tuple[Review, str], str]:
        resolution = review.resolution
        names: dict[tuple[object, Range], str] = {}
        axes = {
            _slot(place): names.setdefault((place.variable, sizes), _new_name(place))
            for place, (_, sizes) in resolution.tied_axes.items()
            if place != self._signature.places[str(place.variable)][0]
        }
        ranges = resolution.axes | {name: key[1] for key, name in names.items()}
        if not axes or not (offer := self._offer(False, axes, ranges, "to untie them")):
            return {}
        fault, _ = list(resolution.tied_axes.values())[-1]
        return {(review, fault): f"\n  only the name ties them, and the graph does not{offer}"}

    def with_advice(self, advice: Mapping[int, str]) -> dict[int, str]:
        """The lines that end each profile's refusals, by its index, with any frozen size's cause.

        A command that frees the axis is better than other ranges, and takes their place.
        """
        result, last = dict(advice), dict[str, int]()
        for index, review in enumerate(self._reviews):
            if review.graph and review.graph.faults:
                last |= dict.fromkeys(sorted(review.graph.refused), index)
        cured: set[int] = set()
        for name, index in last.items():
            if not (broken := self._frozen_inside(name, self._reviews[index])):
                continue
            node = next((n for n in self._producers.values() if node_name(n) == broken), None)
            blame = ""
            if node is not None and node.op_type not in _HOLD_SIZES:
                blame = self._blame(node.input, name, self._accepted.axes[name].sizes.greatest)
            offer = self._offer_for_axis(name)
            rest = "" if offer and index not in cured else result.get(index, "")
            result[index] = blame + offer + rest
            if offer:
                cured.add(index)
        return result

    def _frozen_inside(self, name: str, review: Review) -> str | None:
        """The node that fails, if this axis is dynamic only in name."""
        taken = self._accepted.axes[name].sizes
        # A constant that is broadcast against the axis also lets it be 1.
        if not taken or len(taken) > 1 + (1 in taken):
            return None
        wrong = [size for size in review.resolution.axes[name] if size not in taken]
        # The other causes are TensorRT's limits, which `reshape` does not lift.
        of_graph = {each.explanation for each in self._analysis.conditions}
        own = [each for each in self._accepted.axes[name].causes if each.explanation in of_graph]
        broken = first_broken(own, {name: wrong[-1]}) if wrong else None
        return broken.node if broken else None

    def _blame(self, tensors: Sequence[str], axis: str, size: int) -> str:
        """Follows a tensor that has `size` in place of the axis back to where that size is made."""
        symbol, blamed = TDim.symbol(axis), ""
        while suspects := [name for name in tensors if self._is_frozen(name, symbol, size)]:
            name = next((each for each in suspects if each in self._producers), suspects[0])
            node, shape = self._producers.get(name), self._analysis.shape(name)
            if node is None or node.op_type == "Constant":
                is_input = name in self._signature.inputs
                return "" if is_input else f"\n  {size} is frozen in the constant {name!r}, {shape}"
            tensors = node.input[:1] if node.op_type in _HOLD_SIZES else node.input
            if node.op_type in _HOLD_SIZES:
                blamed = (
                    f"\n  {size} is frozen in {node.input[-1]!r}, "
                    f"from which {node_name(node)} makes {shape}"
                )
            else:
                blamed = ""
        return blamed

    def _is_frozen(self, tensor: str, symbol: TDim, size: int) -> bool:
        extents = (self._analysis.shape(tensor).dims or ()) if tensor else ()
        return TDim(size) in extents and symbol not in extents

    def _offer_for_axis(self, name: str) -> str:
        is_first = all(place.position == 0 for place in self._signature.places[name])
        if is_first or is_batch_name(name):
            return self._offer(True, {}, {}, must_free=name)
        asked = [each.axes[name] for each in self._resolutions if name in each.axes]
        return self._offer(False, {name: name}, {name: asked[-1]} if asked else {})

    def _offer(
        self,
        batch: bool,
        axes: Mapping[str, str],
        ranges: Mapping[str, Range],
        purpose: str = "to make it dynamic",
        must_free: str | None = None,
    ) -> str:
        """A line with the command, if its result would run over `ranges`."""
        if not self._is_file:
            return ""
        from dims64.rewrite.steps import rewritten

        path, copy = self._model.path, ModelProto()
        copy.CopyFrom(self._model.proto)
        try:
            result = rewritten(copy, path, batch, axes)
        except Dims64Error:
            return ""
        except Exception:  # a bug in optional advice must not take the place of the verdict
            logging.getLogger("dims64").debug("the dry run of reshape failed", exc_info=True)
            return ""
        if must_free and (not result.plan.batch or result.plan.batch.name != must_free):
            return ""
        points = (sizes_at(ranges, end) for end in Range._fields)
        known = [each for each in result.analysis.conditions if each.symbols <= ranges.keys()]
        if any(first_broken(known, point) for point in points):
            return ""
        return f"\n  {purpose}: {reshape_command(path, 'dynamic', axes, batch=batch)}"


def _differ(first: TDim, second: TDim, sizes: Mapping[str, int]) -> bool:
    try:
        return first.evaluate(sizes) != second.evaluate(sizes)
    except Dims64Error:  # a forced range may hold sizes at which a formula has no value
        return False


def _slot(place: Place) -> str:
    return place.owner.slot(place.position)


def _new_name(place: Place) -> str:
    return re.sub(r"\W|batch", "_", f"{place.owner.name}_{place.position}", flags=re.IGNORECASE)
