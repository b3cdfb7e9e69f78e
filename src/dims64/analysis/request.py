"""The model's inputs, as symbols or at the sizes that a caller asks about."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from reprlib import repr as brief
from typing import Any, TypeAlias

from dims64.analysis.findings import Findings
from dims64.analysis.tensor import TensorFact, count
from dims64.core.extents import read_integer
from dims64.core.text import choices
from dims64.errors import ShapeError, ShapeTypeError
from dims64.signature.spec import Declared
from dims64.symbolic import ShapeFact, TDim
from dims64.symbolic.arithmetic import Extent

Shapes: TypeAlias = Mapping[str, Iterable[int]]
Values: TypeAlias = Mapping[str, int | Iterable[int]]


@dataclass(frozen=True)
class Request:
    symbols: dict[str, int]
    shapes: dict[str, tuple[int, ...]]
    values: dict[str, list[int]]


def require_input_names(given: object, inputs: Collection[str], also: Collection[str] = ()) -> None:
    if not isinstance(given, Mapping):
        raise ShapeTypeError(f"give a mapping from inputs' names, not {brief(given)}")
    for name in given:
        if name not in inputs and name not in also:
            raise ShapeError(f"there is no input {name!r}; {choices(str(name), inputs)}")


def read_request(
    declared: Mapping[str, Declared], weights: Collection[str], shapes: Shapes, values: Values
) -> Request | None:
    """None if the sizes contradict what the inputs declare."""
    for given in (shapes, values):
        require_input_names(given, declared, weights)
    request = Request(
        {},
        {name: _read_shape(name, shapes[name]) for name in shapes if name in declared},
        {name: _read_values(name, values[name]) for name in values if name in declared},
    )
    pairs: list[tuple[int | str, int]] = []
    for name, shape in request.shapes.items():
        if (axes := _axes(declared[name])) is not None:
            if len(axes) != len(shape):
                return None
            pairs += zip(axes, shape, strict=True)
    for name, numbers in request.values.items():
        if (symbols := _value_symbols(declared[name])) is not None:
            if len(symbols) != len(numbers):
                raise ShapeError(f"{name!r} holds {len(symbols)} values, not {len(numbers)}")
            pairs += zip(symbols, numbers, strict=True)
    for variable, number in pairs:
        fixed = (
            request.symbols.setdefault(variable, number) if isinstance(variable, str) else variable
        )
        if fixed != number:
            return None
    return request


def input_tensor(declared: Declared, findings: Findings, request: Request | None) -> TensorFact:
    request = request or Request({}, {}, {})

    def extent(variable: int | str) -> Extent:
        if isinstance(variable, int):
            return variable
        if variable in request.symbols:
            return request.symbols[variable]
        findings.input_symbols.add(variable)
        return TDim.symbol(variable)

    axes = request.shapes.get(declared.name, _axes(declared))
    shape = None if axes is None else tuple(map(extent, axes))
    for dim in shape or ():
        findings.learn_at_most(0, dim)
        findings.input_extents |= TDim(dim).symbols
    values = request.values.get(declared.name, _value_symbols(declared))
    if values is None:
        return TensorFact(shape, from_data=True)
    if len(values) != count(shape):
        raise ShapeError(f"{len(values)} values do not fill {declared.name!r}; give its shape too")
    return TensorFact(shape, [extent(value) for value in values])


def _axes(declared: Declared) -> tuple[int | str, ...] | None:
    if declared.shape is None:
        return None
    return tuple(
        declared.slot(i) if axis is None else axis for i, axis in enumerate(declared.shape)
    )


def _value_symbols(declared: Declared) -> tuple[int | str, ...] | None:
    return declared.variables if declared.is_shape_tensor else None


def _read_shape(name: str, shape: Any) -> tuple[int, ...]:
    if type(shape) is tuple and all(type(n) is int and 0 <= n < 2**63 for n in shape):
        return shape
    try:
        extents = ShapeFact(shape).as_finite()
    except (ShapeError, ShapeTypeError) as error:
        raise type(error)(f"in the shape of {name!r}: {error}") from None
    if extents is None:
        raise ShapeError(f"the shape of {name!r} is {brief(shape)}; give every axis a size")
    return extents


def _read_values(name: str, values: Any) -> list[int]:
    values = values.tolist() if hasattr(values, "tolist") else values
    listed = values if isinstance(values, Iterable) else [values]
    return [read_integer(value, f"value {i} of {name!r}") for i, value in enumerate(listed)]
