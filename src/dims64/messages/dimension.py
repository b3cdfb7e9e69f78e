"""One axis of a padded layout, as XLA's op_profile describes it."""

from reprlib import repr as brief
from typing import Any, ClassVar

from dims64.errors import ShapeError, ShapeTypeError
from dims64.messages.message import Message, read_field


class Dimension(Message):
    """One axis of a padded layout: the `Dimension` message of XLA's op_profile.

    Args:
        size: The number of elements.
        alignment: The multiple that `size` is padded to.
        semantics: What the axis is, such as "batch" or "feature".

    Raises:
        ShapeTypeError: A field has the wrong type.
        ShapeOverflowError: A number does not fit int32.
    """

    __slots__ = ("alignment", "semantics", "size")
    _TITLE = "an op_profile Dimension"
    _INTEGER: ClassVar[str] = "int32"

    def __init__(self, size: int = 0, alignment: int = 0, semantics: str = "") -> None:
        self.size = size
        self.alignment = alignment
        self.semantics = semantics

    def __setattr__(self, name: str, value: Any) -> None:
        if name in ("size", "alignment"):
            value = read_field(value, self._INTEGER, f"a Dimension's {name}")
        elif name == "semantics":
            try:
                str.encode(value)
            except (TypeError, UnicodeError) as error:
                raise ShapeTypeError(
                    f"a Dimension's semantics is {brief(value)}; it must be Unicode text"
                ) from error
        super().__setattr__(name, value)

    @property
    def padded_size(self) -> int:
        """`size` rounded up to a multiple of `alignment`. An alignment of 0 pads nothing."""
        if self.size < 0 or self.alignment < 0:
            raise ShapeError(f"{self!r} has no padded size: size and alignment must be at least 0")
        return self.size + -self.size % (self.alignment or 1)

    def clear(self) -> None:
        """Sets every field to its default."""
        self.size, self.alignment, self.semantics = 0, 0, ""

    def _values(self) -> tuple[int, int, str]:
        return self.size, self.alignment, self.semantics

    def __eq__(self, other: object) -> bool:
        return self._values() == other._values() if isinstance(other, Dimension) else NotImplemented

    def __repr__(self) -> str:
        return "Dimension(size={}, alignment={}, semantics={!r})".format(*self._values())

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), self._values()

    def _to_proto(self) -> Any:
        from dims64.messages.schema import proto_class

        size, alignment, semantics = Dimension(*self._values())._values()
        return proto_class("Dimension")(size=size, alignment=alignment, semantics=semantics)

    def _assign(self, proto: Any) -> None:
        self.size, self.alignment, self.semantics = proto.size, proto.alignment, proto.semantics


class WideDimension(Dimension):
    """A `Dimension` of a TensorRT tensor, whose extents are int64. Only an int32 one encodes."""

    __slots__ = ()
    _INTEGER = "int64"
