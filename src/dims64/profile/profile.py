"""The ranges that a user asks for."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from reprlib import repr as brief
from types import MappingProxyType
from typing import Any, Literal, NamedTuple, Protocol, TypeAlias

from dims64.core.extents import read_axes, read_integer
from dims64.core.text import listing
from dims64.errors import ProfileError, ShapeTypeError
from dims64.profile.polygraphy_names import as_name
from dims64.profile.ranges import Range, ShapeRange, read_ends
from dims64.profile.resolved import ResolvedProfile
from dims64.signature.spec import MAX_SHAPE_TENSOR_VALUES
from dims64.symbolic import TDim

ShapeWriter: TypeAlias = Callable[[Sequence[ResolvedProfile], Sequence[str]], Iterable[str]]
"""Gives a tool's flags for some profiles and the names of their ranged inputs."""


class ToolSpelling(NamedTuple):
    write: ShapeWriter
    takes_dim: bool = False
    """Whether `--dim` may stand among its flags."""


Spelling: TypeAlias = Literal["toml"] | ToolSpelling | None
"""How a profile was written, so that advice can be written the same way. None is `--dim`."""


class Profile:
    """One optimization profile, as given. `check` and `build` hold it against a model.

    Args:
        axes: Maps an axis's name, or `INPUT[AXIS]`, to a size, `(min, opt, max)`,
            `(min, opt, max, step)`, or a formula of other axes such as `"past + seq"`.
        inputs: Maps an input's name to one shape, to `(min, opt, max)` shapes, or to a symbolic
            shape whose names have ranges in `axes`. For a shape tensor, give its values.
        name: What messages and the manifest call it.

    Raises:
        ShapeTypeError: A range is none of those.
        UsageError: A formula cannot be read.
    """

    __slots__ = ("_axes", "_derived", "_inputs", "_name", "_spelling")

    def __init__(
        self,
        axes: Mapping[str, Any] | None = None,
        *,
        inputs: Mapping[str, Any] | None = None,
        name: str | None = None,
    ) -> None:
        if not isinstance(name, str | None):
            raise ShapeTypeError(f"a profile's name is {brief(name)}; give text")
        self._name = name
        self._spelling: Spelling = None
        read = {key: _read_axis(key, given) for key, given in _named(axes, "axes")}
        self._axes = {key: given for key, given in read.items() if isinstance(given, Range)}
        self._derived = {key: given for key, given in read.items() if isinstance(given, TDim)}
        self._inputs = {
            key: _read_input(given, f"the range of input {key!r}", self._axes)
            for key, given in _named(inputs, "inputs")
        }

    @property
    def axes(self) -> Mapping[str, Range]:
        """The axes that were given a range. `suggest` gives one for its derived axes too."""
        return MappingProxyType(self._axes)

    @property
    def derived(self) -> Mapping[str, TDim]:
        """The axes that were given a formula."""
        return MappingProxyType(self._derived)

    @property
    def inputs(self) -> Mapping[str, "ShapeRange | tuple[TDim, ...]"]:
        """The inputs that were given shapes."""
        return MappingProxyType(self._inputs)

    @property
    def name(self) -> str | None:
        """Its name, if it was given one."""
        return self._name

    def __setstate__(self, state: tuple[None, dict[str, Any]]) -> None:
        self._derived, self._spelling = {}, None  # a pickle of the first release lacks these
        for name, value in state[1].items():
            setattr(self, name, value)

    def _values(self) -> tuple[object, ...]:
        parts: tuple[Mapping[str, object], ...] = as_given(self), self.inputs
        return (*(frozenset(part.items()) for part in parts), self.name)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Profile):
            return NotImplemented
        return self._values() == other._values()

    def __hash__(self) -> int:
        return hash(self._values())

    def __repr__(self) -> str:
        axes: dict[str, object] = {key: tuple(r.to_json().values()) for key, r in self.axes.items()}
        axes |= {key: str(formula) for key, formula in self.derived.items()}
        parts = [repr(axes)] if axes else []
        if self.inputs:
            parts.append(f"inputs={ {key: tuple(given) for key, given in self.inputs.items()} }")
        if self.name is not None:
            parts.append(f"name={self.name!r}")
        return f"Profile({', '.join(parts)})"


class PolygraphyProfile(Protocol):
    """`polygraphy.backend.trt.Profile`, which is not a `Mapping`."""

    def items(self) -> Iterable[tuple[str, Any]]: ...
    def to_trt(self, builder: Any, network: Any) -> Any: ...


_OneProfile: TypeAlias = Profile | PolygraphyProfile | Mapping[str, Any]
Profiles: TypeAlias = _OneProfile | Sequence[_OneProfile] | None
"""One profile or several, ours or Polygraphy's. A plain mapping stands for `Profile(mapping)`."""


def profile_label(profiles: Sequence[Profile | ResolvedProfile], index: int) -> str:
    """What a message about one of several profiles starts with."""
    return f"profile {profiles[index].name or index}: " if len(profiles) > 1 else ""


def as_given(profile: Profile) -> dict[str, Range | TDim]:
    """Each axis's range or formula."""
    return {**profile.axes, **profile.derived}


def with_formulas(profile: Profile, formulas: Mapping[str, TDim]) -> Profile:
    """The formulas go before the ranges of those axes, which stay in `axes` to be read."""
    profile._derived |= formulas
    return profile


def spelled(profiles: list[Profile], spelling: Spelling) -> list[Profile]:
    for profile in profiles:
        profile._spelling = spelling
    return profiles


def spelling_of(profile: Profile) -> Spelling:
    return profile._spelling


def read_profiles(profiles: Profiles) -> list[Profile]:
    """At least one profile, since a static model needs no ranges."""
    if profiles is None or isinstance(profiles, Profile | Mapping) or hasattr(profiles, "to_trt"):
        return [_read_profile(profiles)]
    if isinstance(profiles, str) or not isinstance(profiles, Iterable):
        raise ShapeTypeError(
            f"profiles is {brief(profiles)}; give a Profile, or a list of them "
            "(`import_profiles` reads other tools' flags)"
        )
    return [_read_profile(each) for each in profiles] or [Profile()]


def _read_profile(given: Any) -> Profile:
    if hasattr(given, "to_trt"):
        return Profile(inputs={as_name(key): tuple(shapes) for key, shapes in given.items()})
    return given if isinstance(given, Profile) else Profile(given)


def _named(ranges: Any, argument: str) -> Iterable[tuple[str, Any]]:
    if ranges is None:
        return ()
    if not isinstance(ranges, Mapping) or not all(isinstance(key, str) for key in ranges):
        raise ShapeTypeError(f"a profile's {argument} is {brief(ranges)}; give {{name: range}}")
    return ranges.items()


def _read_axis(name: str, given: Any) -> Range | TDim:
    if isinstance(given, str) and not re.fullmatch(r"[\d\s:,.-]*", given):
        given = TDim.parse(given)
    if isinstance(given, TDim) and given.symbols:
        return given
    return Range.read(given, f"the range of {name!r}")


def _read_input(
    given: Any, subject: str, axes: Mapping[str, Range]
) -> ShapeRange | tuple[TDim, ...]:
    if isinstance(given, Mapping):
        given = read_ends(given, subject)
    items = _items(given, subject)
    if any(_is_shape(item) for item in items):
        ends = zip(ShapeRange._fields, read_ends(items, subject), strict=True)
        return ShapeRange(*(_integers(shape, f"the {end} in {subject}") for end, shape in ends))
    if not any(
        isinstance(item, str) or (isinstance(item, TDim) and item.symbols) for item in items
    ):
        return ShapeRange(*[_integers(items, subject)] * 3)
    shape = tuple(
        TDim.symbol(item)
        if isinstance(item, str)
        else item
        if isinstance(item, TDim)
        else TDim(read_integer(item, f"axis {index} of {subject}"))
        for index, item in enumerate(items)
    )
    if missing := sorted({name for extent in shape for name in extent.symbols} - axes.keys()):
        raise ProfileError(f"{subject} uses {listing(missing)}; give each a range in `axes`")
    return shape


def _is_shape(item: Any) -> bool:
    if isinstance(item, str) or getattr(item, "ndim", 1) == 0:
        return False
    return hasattr(item, "__len__") or hasattr(item, "to_dims64")


def _items(given: Any, subject: str) -> tuple[Any, ...]:
    # A shape tensor can have more values than a shape has axes.
    if isinstance(given, list | tuple) and len(given) <= MAX_SHAPE_TENSOR_VALUES:
        return tuple(given)
    if hasattr(given, "to_dims64") and not isinstance(given, Iterable):
        given = given.to_dims64()
    return read_axes(given, subject)


def _integers(given: Any, subject: str) -> tuple[int, ...]:
    return tuple(
        read_integer(item, f"axis {index} of {subject}")
        for index, item in enumerate(_items(given, subject))
    )


def symbols_of(given: ShapeRange | tuple[TDim, ...]) -> set[str]:
    extents = () if isinstance(given, ShapeRange) else given
    return {name for extent in extents for name in extent.symbols}
