"""The one table of element types, by their names in NumPy, ONNX and TensorRT."""

from typing import TYPE_CHECKING, Any, NamedTuple

from dims64.core.text import choices
from dims64.errors import ShapeError, ShapeTypeError

if TYPE_CHECKING:
    import numpy as np


class ElementType(NamedTuple):
    """A tensor's element type. Look one up with `element_type`."""

    name: str
    """NumPy's name, or that of ml_dtypes where NumPy has none."""
    bits: int | None
    """None for strings, which have no fixed size."""
    onnx_code: int
    onnx_name: str
    tensorrt_name: str | None = None
    """The member of TensorRT's `DataType`, if there is one."""

    def __str__(self) -> str:
        return self.name

    def packed_bytes(self, elements: int) -> int:
        """The size in bytes of `elements` elements. Types of under 8 bits share bytes.

        Raises:
            ShapeError: The type is string, which has no fixed size.
        """
        if self.bits is None:
            raise ShapeError(f"a {self} has no fixed size, so a tensor of them has none")
        return (elements * self.bits + 7) // 8

    def numpy_dtype(self) -> "np.dtype[Any]":
        """NumPy's type. One of under 8 bits takes a whole byte there; strings are objects."""
        import numpy as np

        if self.bits is None:
            return np.dtype(object)
        if self.name == "bool" or hasattr(np, self.name):
            return np.dtype(self.name)
        import ml_dtypes

        scalar: type[np.generic] = getattr(ml_dtypes, self.name)
        return np.dtype(scalar)


ELEMENT_TYPES = (
    ElementType("float32", 32, 1, "FLOAT", "FLOAT"),
    ElementType("uint8", 8, 2, "UINT8", "UINT8"),
    ElementType("int8", 8, 3, "INT8", "INT8"),
    ElementType("uint16", 16, 4, "UINT16"),
    ElementType("int16", 16, 5, "INT16"),
    ElementType("int32", 32, 6, "INT32", "INT32"),
    ElementType("int64", 64, 7, "INT64", "INT64"),
    ElementType("string", None, 8, "STRING"),
    ElementType("bool", 8, 9, "BOOL", "BOOL"),
    ElementType("float16", 16, 10, "FLOAT16", "HALF"),
    ElementType("float64", 64, 11, "DOUBLE"),
    ElementType("uint32", 32, 12, "UINT32"),
    ElementType("uint64", 64, 13, "UINT64"),
    ElementType("complex64", 64, 14, "COMPLEX64"),
    ElementType("complex128", 128, 15, "COMPLEX128"),
    ElementType("bfloat16", 16, 16, "BFLOAT16", "BF16"),
    ElementType("float8_e4m3fn", 8, 17, "FLOAT8E4M3FN", "FP8"),
    ElementType("float8_e4m3fnuz", 8, 18, "FLOAT8E4M3FNUZ"),
    ElementType("float8_e5m2", 8, 19, "FLOAT8E5M2"),
    ElementType("float8_e5m2fnuz", 8, 20, "FLOAT8E5M2FNUZ"),
    ElementType("uint4", 4, 21, "UINT4"),
    ElementType("int4", 4, 22, "INT4", "INT4"),
    ElementType("float4_e2m1fn", 4, 23, "FLOAT4E2M1", "FP4"),
    ElementType("float8_e8m0fnu", 8, 24, "FLOAT8E8M0", "E8M0"),
    ElementType("uint2", 2, 25, "UINT2"),
    ElementType("int2", 2, 26, "INT2"),
    ElementType("float6_e2m3fn", 6, 27, "FLOAT6E2M3"),
    ElementType("float6_e3m2fn", 6, 28, "FLOAT6E3M2"),
)

BY_ONNX_CODE = {kind.onnx_code: kind for kind in ELEMENT_TYPES}

_ARRAY_PACKAGES = ("numpy", "ml_dtypes")

_BY_NAME = {
    name.lower(): kind
    for kind in ELEMENT_TYPES
    for name in (kind.name, kind.onnx_name, kind.tensorrt_name)
    if name
}
_BY_NAME |= {f"fp{bits}": _BY_NAME[f"float{bits}"] for bits in (16, 32, 64)}


def element_type(dtype: Any) -> ElementType:
    """Looks up an element type.

    Args:
        dtype: Its name in NumPy, ONNX or TensorRT, in any case; a dtype of NumPy or torch;
            TensorRT's `DataType`; or an `ElementType`.

    Returns:
        Its row of `ELEMENT_TYPES`.

    Raises:
        ShapeError: No type has that name.
        ShapeTypeError: `dtype` is none of the above.
    """
    if isinstance(dtype, ElementType):
        return dtype
    if isinstance(dtype, type) and dtype.__module__.startswith(_ARRAY_PACKAGES):
        import numpy as np

        dtype = np.dtype(dtype)
    if isinstance(dtype, str):
        name = dtype.strip()
    elif type(dtype).__name__ == "DataType" or type(dtype).__module__.startswith(_ARRAY_PACKAGES):
        is_text = getattr(dtype, "kind", None) in ("O", "S", "T", "U")
        name = "string" if is_text else getattr(dtype, "name", repr(dtype))
    elif type(dtype).__module__ == "torch":
        name = str(dtype).removeprefix("torch.")
    else:
        raise ShapeTypeError(
            f"{dtype!r} is not an element type; give a name such as 'float32', "
            "or NumPy's or TensorRT's type"
        )
    if name.lower() not in _BY_NAME:
        names = [kind.name for kind in ELEMENT_TYPES]
        raise ShapeError(f"there is no element type {name!r}; {choices(name, names)}")
    return _BY_NAME[name.lower()]
