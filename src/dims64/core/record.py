"""Frozen dataclasses that do not load `dataclasses` until something asks for it.

That module and its generated code took a third of the time in which a server loads a manifest.
"""

from functools import cache
from typing import TYPE_CHECKING, Any, ClassVar, NoReturn, TypeVar

if TYPE_CHECKING:
    from typing_extensions import dataclass_transform
else:

    def dataclass_transform(**_: object) -> Any:
        return lambda kind: kind


_Record = TypeVar("_Record", bound="Record")


@cache
def _as_dataclass(kind: Any) -> type:
    from dataclasses import field, make_dataclass

    fields: list[Any] = []
    for name, annotation in kind._annotations.items():
        if isinstance(default := getattr(kind, name, None), dict):
            default = field(default_factory=default.copy)
        fields.append((name, annotation, default) if hasattr(kind, name) else (name, annotation))
    return make_dataclass(kind.__name__, fields, frozen=True)


class _OfDataclass:
    """An attribute that `dataclasses.replace`, `fields` or `inspect.signature` looks for."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, instance: object, kind: Any) -> Any:
        if self._name != "__signature__":
            return getattr(_as_dataclass(kind), self._name)
        from inspect import signature

        return signature(_as_dataclass(kind)) if kind.__init__ is Record.__init__ else None


@dataclass_transform(frozen_default=True)
class Record:
    """A subclass's annotations are its fields, as with `@dataclass(frozen=True)`."""

    _annotations: ClassVar[dict[str, Any]] = {}

    if not TYPE_CHECKING:
        __dataclass_fields__ = _OfDataclass()
        __dataclass_params__ = _OfDataclass()
        __signature__ = _OfDataclass()

    def __init_subclass__(cls) -> None:
        cls._annotations = cls._annotations | cls.__annotations__
        cls.__match_args__ = tuple(cls._annotations)  # type: ignore[attr-defined, misc]

    def __init__(self, *values: Any, **named: Any) -> None:
        if named or len(values) != len(self._annotations):
            kind, fields = type(self), self._annotations
            given = dict(zip(fields, values, strict=False), **named)
            defaults = {name: getattr(kind, name) for name in fields if hasattr(kind, name)}
            if len(given) < len(values) + len(named) or (defaults | given).keys() != fields.keys():
                raise TypeError(f"{kind.__name__} takes each of these once: {', '.join(fields)}")
            values = tuple((defaults | given)[name] for name in fields)
        vars(self).update(zip(self._annotations, values, strict=True))

    def _values(self) -> tuple[Any, ...]:
        """What `==` and `hash` look at."""
        return tuple([getattr(self, name) for name in self._annotations])

    def __replace__(self: _Record, **changes: Any) -> _Record:
        return type(self)(**{name: getattr(self, name) for name in self._annotations} | changes)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Record) or type(other) is not type(self):
            return NotImplemented
        return self._values() == other._values()

    def __hash__(self) -> int:
        return hash(self._values())

    def __repr__(self) -> str:
        fields = ", ".join(f"{name}={getattr(self, name)!r}" for name in self._annotations)
        return f"{type(self).__qualname__}({fields})"

    def __setattr__(self, name: str, value: object = None) -> NoReturn:
        from dataclasses import FrozenInstanceError

        raise FrozenInstanceError(f"cannot change the field {name!r}")

    __delattr__ = __setattr__
