"""Reads a request's shapes and values, and gives each dynamic axis its size."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from reprlib import repr as brief
from typing import Any

from dims64.core.extents import read_integer, read_shape
from dims64.core.text import choices, listing
from dims64.errors import ShapeError, ShapeTypeError
from dims64.signature.spec import Declared


def listed(values: Any) -> tuple[Any, ...]:
    """A shape tensor's values, from one number, a sequence or an array."""
    values = values.reshape(-1).tolist() if hasattr(values, "reshape") else values
    return tuple(values) if isinstance(values, Iterable) else (values,)


class Binder:
    def __init__(self, inputs: Sequence[Declared]) -> None:
        self._inputs = {each.name: each for each in inputs}
        self._axes = {
            each.name: (each.shape or ()) if each.is_shape_tensor else each.variables
            for each in inputs
        }
        self._places: dict[str, tuple[Declared, int]] = {}
        for declared in inputs:
            for index, variable in enumerate(declared.variables):
                if isinstance(variable, str):
                    self._places.setdefault(variable, (declared, index))

    def bind(self, shapes: Mapping[str, Any], values: Mapping[str, Any]) -> dict[str, int]:
        """Raises `ShapeError` with all that contradicts the inputs, or is left out."""
        for given in (shapes, values):
            if not isinstance(given, Mapping):
                raise ShapeTypeError(f"give a mapping from inputs' names, not {brief(given)}")
        sizes: dict[str, int] = {}
        faults: list[str] = []
        for name, shape in shapes.items():
            axes = self._axes[name] if name in self._axes else self._declared(name).variables
            if type(shape) is not tuple or {*map(type, shape)} - {int}:
                if isinstance(shape, Iterator):  # looking for it in the cache has used it up
                    raise ShapeTypeError(f"the shape of {name!r} is an iterator; give a tuple")
                shape = read_shape(shape, f"input {name!r}", dynamic=False)
            if len(shape) != len(axes):
                faults.append(
                    f"input {name!r} is {list(shape)}, but must have rank {len(axes)}: "
                    f"{self._inputs[name].shape_text()}"
                )
                continue
            for index, axis in enumerate(axes):
                size = shape[index]
                if size != (sizes.setdefault(axis, size) if type(axis) is str else axis):
                    why = f"must be {axis}"
                    if type(axis) is str:
                        why = f"{axis} is {sizes[axis]} in an earlier axis, and they must be equal"
                    faults.append(f"axis {index} of input {name!r} is {size}, but {why}")
        for name, numbers in values.items():
            sizes.update(self._values(self._declared(name), listed(numbers)))
        if faults or len(sizes) < len(self._places):
            raise ShapeError("\n".join(faults or self._missing(sizes)))
        return sizes

    def place(self, variable: str) -> str:
        """Where a dynamic axis stands, in words."""
        declared, index = self._places[variable]
        return declared.place(index)

    def _declared(self, name: str) -> Declared:
        if name not in self._inputs:
            raise ShapeError(f"there is no input {name!r}; {choices(str(name), self._inputs)}")
        return self._inputs[name]

    def _values(self, declared: Declared, numbers: Sequence[Any]) -> Iterator[tuple[str, int]]:
        if not declared.is_shape_tensor:
            raise ShapeError(f"input {declared.name!r} is no shape tensor; give only its shape")
        if len(numbers) != declared.value_count:
            raise ShapeError(
                f"input {declared.name!r} holds {declared.value_count} value(s), not {len(numbers)}"
            )
        for index, number in enumerate(numbers):
            yield declared.slot(index), read_integer(number, declared.place(index))

    def _missing(self, sizes: dict[str, int]) -> Iterator[str]:
        owners = {owner: None for name, (owner, _) in self._places.items() if name not in sizes}
        for is_shape_tensor, what in ((False, "shape"), (True, "`values`")):
            if names := [each.name for each in owners if each.is_shape_tensor == is_shape_tensor]:
                yield f"the request lacks the {what} of {listing(names)}"
