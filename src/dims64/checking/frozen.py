"""Finds the node that froze a size, and offers `dims64 reshape` where a dry run succeeds.

Only that dry run loads the rewriter, and with it NumPy, so a sound model never pays for it.
"""

import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property

from dims64.analysis import Analysis
from dims64.analysis.node import node_name
from dims64.core.warning import warn
from dims64.errors import Dims64Error, ProfileError
from dims64.model.file import OnnxModel
from dims64.model.schema import ModelProto, NodeProto
from dims64.profile.checked import Checked
from dims64.profile.profile import Profile
from dims64.profile.ranges import Range, sizes_at
from dims64.profile.resolve import EXPORT_AGAIN, Resolution
from dims64.signature.signature import Place, Signature
from dims64.signature.spec import Declared, is_batch_name
from dims64.symbolic import TDim
from dims64.symbolic.condition import first_broken
from dims64.symbolic.sizes import accepted_sizes

_COMMAND = "dims64 reshape"
_SURE_TO_BE_SHOWN = 60
"""The characters of an explanation that stay when a long message is cut."""
_HOLD_SIZES = frozenset(("ConstantOfShape", "Expand", "Range", "Reshape", "Resize", "Tile"))


class FrozenSizes:
    """What `check` has to say about a model's frozen sizes, given the user's ranges."""

    def __init__(
        self,
        model: OnnxModel,
        analysis: Analysis,
        inputs: Sequence[Declared],
        profiles: Sequence[Profile],
    ) -> None:
        self._model, self._analysis, self._profiles = model, analysis, profiles
        self._inputs = inputs

    @cached_property
    def _signature(self) -> Signature:
        return Signature(self._inputs)

    @cached_property
    def _resolutions(self) -> list[Resolution]:
        return [Resolution(profile, self._signature) for profile in self._profiles]

    @cached_property
    def _producers(self) -> dict[str, NodeProto]:
        return {name: node for node in self._model.proto.graph.node for name in node.output}

    def with_warnings(self, checked: Checked) -> Checked:
        """Warns of the first output whose declared shape is wrong at a min, opt or max."""
        ends = [sizes_at(each.axes, end) for each in checked.profiles for end in Range._fields]
        found = ((spec, self._disagreement(spec, ends)) for spec in self._model.outputs)
        if not (wrong := [(spec, why) for spec, why in found if why]):
            return checked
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
        warn(note)
        return replace(checked, warnings=(*checked.warnings, note))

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

    def explained(self, error: ProfileError) -> ProfileError:
        """The same faults, with the cause and the cure added to those that a frozen size causes."""
        faults = list(error.faults)
        for part, addition in (*self._fixed_axes(), *self._frozen_inside(), *self._tied_axes()):
            matching = [index for index, fault in enumerate(faults) if part in fault]
            if matching and addition not in faults[matching[-1]]:
                fault = faults[matching[-1]]
                if _COMMAND in addition:  # better than giving up the sizes, or exporting again
                    fault = fault.partition("\n  try: ")[0].removesuffix(EXPORT_AGAIN)
                faults[matching[-1]] = fault + addition
        return type(error)(*faults)

    def _fixed_axes(self) -> Iterator[tuple[str, str]]:
        """Each gives a part of a fault, and what to add to that fault."""
        fixed = {at: each for r in self._resolutions for at, each in r.fixed_axes.items()}
        keys = (key for profile in self._profiles for key in profile.axes)
        unknown = [k for k in keys if is_batch_name(k) and k not in self._signature.spellings]
        firsts = [fault for place, (fault, _) in fixed.items() if place.position == 0]
        firsts += map(repr, unknown)
        others = {place: each for place, each in fixed.items() if place.position}
        names: dict[tuple[object, Range, int], str] = {}
        axes = {
            _slot(place): names.setdefault(
                (place.variable, sizes, place.position), _new_name(place)
            )
            for place, (_, sizes) in others.items()
        }
        ranges = {name: key[1] for key, name in names.items()}
        if axes and (offer := self._offer(bool(firsts), axes, ranges)):
            yield list(others.values())[-1][0], offer
        elif firsts:
            yield firsts[-1], self._offer(True, {}, {})

    def _frozen_inside(self) -> Iterator[tuple[str, str]]:
        accepted = accepted_sizes(self._analysis.conditions, self._signature.domains)
        for name, axis in accepted.axes.items():
            # A constant that is broadcast against the axis also lets it be 1.
            if not axis.sizes or len(axis.sizes) > 1 + (1 in axis.sizes):
                continue
            asked = (r.axes[name] for r in self._resolutions if name in r.axes)
            wrong = [size for sizes in asked for size in sizes if size not in axis.sizes]
            own = [each for each in self._analysis.conditions if each.symbols == {name}]
            if wrong and (broken := first_broken(own, {name: wrong[-1]})):
                node = next(
                    (n for n in self._producers.values() if node_name(n) == broken.node), None
                )
                blame = ""
                if node is not None and node.op_type not in _HOLD_SIZES:
                    blame = self._blame(node.input, name, axis.sizes.greatest)
                yield broken.explanation[:_SURE_TO_BE_SHOWN], blame + self._offer_for_axis(name)

    def _tied_axes(self) -> Iterator[tuple[str, str]]:
        for resolution in self._resolutions:
            names: dict[tuple[object, Range], str] = {}
            axes = {
                _slot(place): names.setdefault((place.variable, sizes), _new_name(place))
                for place, (_, sizes) in resolution.tied_axes.items()
                if place != self._signature.places[str(place.variable)][0]
            }
            ranges = resolution.axes | {name: key[1] for key, name in names.items()}
            if axes and (offer := self._offer(False, axes, ranges, "to untie them")):
                fault, _ = list(resolution.tied_axes.values())[-1]
                yield fault, f"\n  only the name ties them, and the graph does not{offer}"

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
        if all(place.position == 0 for place in self._signature.places[name]) or is_batch_name(
            name
        ):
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
        if not self._model.path.is_file():
            return ""
        from dims64.rewrite.steps import rewritten

        path, copy = self._model.path, ModelProto()
        copy.CopyFrom(self._model.proto)
        try:
            result = rewritten(copy, path, batch, axes)
        except Dims64Error:
            return ""
        if must_free and (not result.plan.batch or result.plan.batch.name != must_free):
            return ""
        points = (sizes_at(ranges, end) for end in Range._fields)
        known = [each for each in result.analysis.conditions if each.symbols <= ranges.keys()]
        if any(first_broken(known, point) for point in points):
            return ""
        words = [_as_word(str(path)), *["--batch"] * batch]
        for text in (f"{key}={name}" for key, name in axes.items()):
            words += [f"--axis={text}"] if text.startswith("-") else ["--axis", text]
        words += ["-o", _as_word(str(path.with_name(f"{path.stem}.dynamic.onnx")))]
        return f"\n  {purpose}: {_COMMAND} {shlex.join(words)}"


def _differ(first: TDim, second: TDim, sizes: Mapping[str, int]) -> bool:
    try:
        return first.evaluate(sizes) != second.evaluate(sizes)
    except Dims64Error:  # a forced range may hold sizes at which a formula has no value
        return False


def _slot(place: Place) -> str:
    return place.owner.slot(place.position)


def _new_name(place: Place) -> str:
    return re.sub(r"\W|batch", "_", f"{place.owner.name}_{place.position}", flags=re.IGNORECASE)


def _as_word(path: str) -> str:
    return f"./{path}" if path.startswith("-") else path
