"""`Signature`: a model's inputs, and the one place where requests are bound to their axes."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property, lru_cache
from operator import itemgetter
from reprlib import repr as brief
from typing import Any, NamedTuple, TypeAlias

from dims64.core.dims import INT64_MAX
from dims64.core.extents import read_axes, read_integer
from dims64.core.text import choices, listing
from dims64.errors import ShapeError, ShapeTypeError
from dims64.signature.limits import MAX_EXTENT
from dims64.signature.spec import TensorSpec
from dims64.symbolic import ShapeFact

Shapes: TypeAlias = Mapping[str, Iterable[int]]
Values: TypeAlias = Mapping[str, Any]

# 0 is left out of what is said of an axis, since few graphs take it and few users ask for it.
_EXTENTS = range(1, MAX_EXTENT + 1)
_VALUES = range(-MAX_EXTENT - 1, MAX_EXTENT + 1)
_PLAIN = (tuple, list)


class Place(NamedTuple):
    """One axis of one input, or one value of a shape tensor."""

    owner: TensorSpec
    position: int

    @property
    def variable(self) -> int | str:
        return self.owner.variables[self.position]

    def __str__(self) -> str:
        return self.owner.place(self.position)


class Mismatch(NamedTuple):
    """Something in a request that contradicts what an input declares."""

    message: str
    input: str
    axis: int | None = None
    """None for a wrong rank."""
    size: int | None = None
    expected: int | None = None


class Request(NamedTuple):
    """Shapes and values, as far as they were given, bound to the inputs' axes."""

    sizes: dict[str, int]
    shapes: Mapping[str, tuple[int, ...]] = {}
    """Those of inputs that declare no shape, and so have no axes to bind."""
    values: Mapping[str, tuple[int, ...]] = {}
    """Those of inputs that are not shape tensors."""
    faults: Sequence[Mismatch] = ()


class Signature:
    """A model's inputs, with their dynamic axes by name."""

    def __init__(self, inputs: Iterable[TensorSpec]) -> None:
        self.inputs = {spec.name: spec for spec in inputs}
        self.places: dict[str, list[Place]] = {}
        """For each dynamic axis and shape-tensor value, everywhere that it stands."""
        for spec in self.inputs.values():
            for position, variable in enumerate(spec.variables):
                if isinstance(variable, str):
                    self.places.setdefault(variable, []).append(Place(spec, position))
        # Inputs with the same axes, as a KV cache's many have, share a number.
        numbers: dict[object, int] = {}
        self._group = {
            name: numbers.setdefault(spec.axes, len(numbers))
            for name, spec in self.inputs.items()
            if spec.axes is not None
        }
        self._group_count = len(numbers)
        self._pickers = lru_cache(maxsize=16)(self._find_pickers)

    @cached_property
    def domains(self) -> dict[str, range]:
        """The sizes to consider for each dynamic axis, and the values for each shape tensor."""
        return {
            name: _VALUES if first.owner.is_shape_tensor else _EXTENTS
            for name, (first, *_) in self.places.items()
        }

    @cached_property
    def spellings(self) -> dict[str, Place]:
        """Every way to name an axis: its own name, `INPUT[i]` or `INPUT[-i]`.

        A shape tensor that has one value also goes by the input's name.
        """
        spellings = {}
        for spec in self.inputs.values():
            count = len(spec.variables)
            for position in range(count):
                place = Place(spec, position)
                spellings[spec.slot(position)] = spellings[spec.slot(position - count)] = place
            if spec.is_shape_tensor and count == 1:
                spellings[spec.name] = Place(spec, 0)
        return spellings | {name: first for name, (first, *_) in self.places.items()}

    def input(self, name: str) -> TensorSpec:
        if name not in self.inputs:
            raise ShapeError(f"there is no input {name!r}; {choices(str(name), self.inputs)}")
        return self.inputs[name]

    def bind(self, shapes: Shapes, values: Values, *, padding: bool = False) -> Request:
        """Gives each axis its size. A wrong size is a `Mismatch`; a wrong name or type raises.

        With `padding`, extents are lower bounds, so an axis takes the largest that it is given.
        """
        sizes: dict[str, int] = {}
        faults: list[Mismatch] = []
        unranked, other_values = {}, {}
        group_of = self._group
        bound: list[object] = [None] * self._group_count
        for name, given in require_mapping(shapes).items():
            try:
                group = group_of[name]
            except KeyError:
                unranked[self.input(name).name] = _read_shape(name, given)
                continue
            if type(given) not in _PLAIN or given != bound[group]:
                shape = _read_shape(name, given)
                if found := _bind_shape(self.inputs[name], shape, sizes, padding):
                    faults += found
                elif type(given) in _PLAIN:
                    bound[group] = given
        for name, given in require_mapping(values).items():
            spec = self.input(name)
            numbers = tuple(
                read_integer(number, f"value {index} of input {name!r}")
                for index, number in enumerate(flattened(given))
            )
            if not spec.is_shape_tensor:
                other_values[name] = numbers
            elif len(numbers) != spec.value_count:
                raise ShapeError(
                    f"input {name!r} holds {spec.value_count} value(s), not {len(numbers)}"
                )
            else:
                sizes.update(zip(map(str, spec.variables), numbers, strict=True))
        return Request(sizes, unranked, other_values, faults)

    def without_repeats(self, shapes: Shapes) -> Shapes:
        """The same request, with one input for each group whose shapes all agree.

        It runs no Python for each input, which is what keeps a decoder's hundreds quick.
        """
        try:
            firsts, spread = self._pickers(tuple(shapes))
            given = tuple(shapes.values())
            if spread(given) == given:
                return {name: shapes[name] for name in firsts}
        except (AttributeError, KeyError, TypeError, ValueError):  # binding will say what is wrong
            pass
        return shapes

    def _find_pickers(self, names: tuple[str, ...]) -> tuple[list[str], Callable[..., object]]:
        """The first name of each group, and a function that repeats its shape."""
        firsts: dict[int, int] = {}
        places = [firsts.setdefault(self._group[name], i) for i, name in enumerate(names)]
        return [names[index] for index in firsts.values()], itemgetter(*places)

    def __reduce__(self) -> tuple[Any, ...]:
        return Signature, (list(self.inputs.values()),)

    def missing(self, sizes: Mapping[str, int]) -> Iterator[str]:
        """What a request must add for every axis to have a size."""
        owners = {at[0].owner: None for name, at in self.places.items() if name not in sizes}
        for is_shape_tensor, what in ((False, "shape"), (True, "`values`")):
            if names := [each.name for each in owners if each.is_shape_tensor == is_shape_tensor]:
                yield f"the request lacks the {what} of {listing(names)}"


def require_mapping(given: Any) -> Mapping[str, Any]:
    if type(given) is not dict and not isinstance(given, Mapping):
        raise ShapeTypeError(f"give a mapping from inputs' names, not {brief(given)}")
    return given


def flattened(values: Any) -> tuple[Any, ...]:
    """A tensor's values in row-major order, from one number, nested sequences or an array."""
    values = values.tolist() if hasattr(values, "tolist") else values
    if isinstance(values, str) or not isinstance(values, Iterable):
        return (values,)
    return tuple(value for part in values for value in flattened(part))


def _read_shape(name: str, shape: Any) -> tuple[int, ...]:
    if type(shape) in _PLAIN:
        for size in shape:
            if type(size) is not int or not 0 <= size <= INT64_MAX:
                break
        else:
            return tuple(shape)
    subject = f"input {name!r}"
    if hasattr(shape, "to_dims64") and not isinstance(shape, Iterable):
        shape = shape.to_dims64()
    # ONNX allows more axes than TensorRT, whose limit `read_axes` would enforce.
    axes = shape if isinstance(shape, tuple | list | ShapeFact) else read_axes(shape, subject)
    shape = [read_integer(size, f"axis {i} of {subject}") for i, size in enumerate(axes)]
    for index, size in enumerate(shape):
        if not 0 <= size <= INT64_MAX:
            raise ShapeError(
                f"axis {index} of input {name!r} is {size}; give every axis a size, from 0 up"
            )
    return tuple(shape)


def _bind_shape(
    spec: TensorSpec, shape: Sequence[int], sizes: dict[str, int], padding: bool
) -> list[Mismatch]:
    """Adds to `sizes`, and gives what contradicts the input's axes or the sizes so far."""
    axes, name = spec.axes or (), spec.name
    if len(shape) != len(axes):
        rank = f"must have rank {len(axes)}: {spec.shape_text()}"
        return [Mismatch(f"input {name!r} is {list(shape)}, but {rank}", name)]
    faults = []
    for index, axis in enumerate(axes):
        size = shape[index]
        expected = sizes.setdefault(axis, size) if isinstance(axis, str) else axis
        if size == expected or (padding and size < expected):
            continue
        if padding and isinstance(axis, str):
            sizes[axis] = size
            continue
        why = f"must be {axis}"
        if isinstance(axis, str):
            why = f"{axis} is {expected} in an earlier axis, and they must be equal"
        message = f"axis {index} of input {name!r} is {size}, but {why}"
        faults.append(Mismatch(message, name, index, size, expected))
    return faults
