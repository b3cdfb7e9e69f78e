"""Dims64 to and from the structs of cffi and ctypes, whoever declared them."""

import ctypes
from reprlib import repr as brief
from typing import Any

from dims64.core.dims import MAX_RANK, Dims64, ffi
from dims64.core.extents import STRUCT_BYTES
from dims64.errors import ShapeError, ShapeTypeError


def get_cdef() -> str:
    """The struct's declaration, for the `cdef` of an FFI of your own."""
    members = ffi.typeof("Dims64").fields or ()
    fields = " ".join(f"{ffi.getctype(field.type, name)};" for name, field in members)
    return f"typedef struct Dims64 {{ {fields} }} Dims64;\n"


class CDims64(ctypes.Structure):
    """The struct for ctypes: in `argtypes`, as a `restype`, or as a field.

    Args:
        *extents: As in `CDims64(1, 3, 224)`. That is how ctypes passes on a tuple, and so a
            `Dims64`, that is assigned to a field or to an array's item.
        **fields: `nbDims` or `d`, to set directly.
    """

    _fields_ = (("nbDims", ctypes.c_int32), ("d", ctypes.c_int64 * MAX_RANK))

    def __init__(self, *extents: int, **fields: Any) -> None:
        dims = Dims64(extents)
        super().__init__(**{"nbDims": dims.nbDims, "d": dims.d, **fields})

    @classmethod
    def from_param(cls, shape: Any) -> "CDims64":
        """For ctypes: converts an argument, which is anything that `Dims64` takes."""
        return shape if isinstance(shape, cls) else cls.from_buffer_copy(bytes(Dims64(shape)))

    def to_dims64(self) -> Dims64:
        """A copy as a `Dims64`. Raises `ShapeError` if `nbDims` is outside -1 to 8."""
        return Dims64.from_bytes(self)

    def __eq__(self, other: object) -> bool:
        return self.to_dims64() == (other.to_dims64() if isinstance(other, CDims64) else other)

    def __repr__(self) -> str:
        return f"CDims64(nbDims={self.nbDims}, d={tuple(self.d)})"


def _layout(kind: Any) -> tuple[int, frozenset[tuple[int, int]]]:
    """The size of a cffi or ctypes struct type, and the offset and size of each field."""
    if isinstance(kind, ffi.CType) and kind.kind == "struct" and kind.fields:
        sizeof: Any = ffi.sizeof  # its stubs do not know that it takes a type
        fields = [(field.offset, sizeof(field.type)) for _, field in kind.fields]
        return sizeof(kind), frozenset(fields)
    if isinstance(kind, type) and issubclass(kind, ctypes.Structure):
        members = [getattr(kind, name) for name, *_ in getattr(kind, "_fields_", ())]
        return ctypes.sizeof(kind), frozenset((field.offset, field.size) for field in members)
    raise ShapeTypeError(
        f"{kind!r} is not a struct type with known fields; declare the struct with "
        "dims64.get_cdef() or use dims64.CDims64, and cast an untyped pointer to it"
    )


_, _FIELDS = _layout(ffi.typeof("Dims64"))


def _require_layout(kind: Any) -> None:
    size, fields = _layout(kind)
    if size != STRUCT_BYTES:
        Dims64.from_bytes(bytes(min(size, 2**20)))  # refuses it, and knows TensorRT 9's struct
    if not fields >= _FIELDS:
        raise ShapeError(f"{kind!r} is not laid out as {get_cdef().strip()}")


def address_of(source: Any) -> int:
    """Where a cffi or ctypes struct lies. `source` is the struct, or a typed pointer to it."""
    if isinstance(source, ffi.CData):
        kind = ffi.typeof(source)
        _require_layout(kind.item if kind.kind == "pointer" else kind)
        pointer = source if kind.kind == "pointer" else ffi.addressof(source)
        address = int(ffi.cast("uintptr_t", pointer))
    elif isinstance(source, ctypes._Pointer):
        _require_layout(source._type_)
        address = ctypes.c_void_p.from_buffer_copy(source).value or 0
    elif isinstance(source, ctypes.Structure):
        _require_layout(type(source))
        address = ctypes.addressof(source)
    else:
        raise ShapeTypeError(
            f"{brief(source)} is not a cffi or ctypes struct, nor a typed pointer to one; "
            "cast a bare address to `Dims64 *`, or to POINTER(dims64.CDims64)"
        )
    if not address:
        raise ShapeError("the pointer is NULL, so there is no Dims64; did the native call fail?")
    return address


def from_native(source: Any) -> Dims64:
    return Dims64.from_bytes(ctypes.string_at(address_of(source), STRUCT_BYTES))


def checked_ffi(theirs: Any) -> Any:
    """An FFI whose `Dims64` is laid out as ours is. None stands for dims64's own."""
    if theirs is None:
        return ffi
    if not hasattr(theirs, "typeof"):
        raise ShapeTypeError(f"{brief(theirs)} is not an FFI; give the one that loaded the library")
    try:
        kind = theirs.typeof("Dims64")
    except Exception as error:  # a compiled FFI and a Python one share no error class
        raise ShapeTypeError(
            "this FFI does not declare Dims64; call its cdef with dims64.get_cdef() first"
        ) from error
    _require_layout(kind)
    return theirs


def to_cffi(dims: Dims64, theirs: Any) -> Any:
    pointer = checked_ffi(theirs).new("Dims64 *")
    ffi.memmove(pointer, bytes(dims), STRUCT_BYTES)
    return pointer


def to_ctypes(dims: Dims64, structure: Any) -> Any:
    if structure is None:
        structure = CDims64
    elif not isinstance(structure, type):
        raise ShapeTypeError(f"{brief(structure)} is not a subclass of ctypes.Structure")
    _require_layout(structure)
    return structure.from_buffer_copy(bytes(dims))


def as_parameter(dims: Dims64) -> Any:
    return ctypes.pointer(CDims64.from_buffer_copy(bytes(dims)))
