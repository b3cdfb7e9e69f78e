import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dims64 import Dimension, ShapeError, ShapeOverflowError, ShapeTypeError, nbytes
from dims64.core.element_types import element_type
from dims64.layout import FORMATS, Layout


def up(size, multiple):
    return -(-size // multiple) * multiple


def documented_place(name, shape, index, itemsize):
    """The C array's shape and an element's subscript, as TensorRT's reference states them."""
    if name == "LINEAR":
        return shape, index
    at = len(shape) - (4 if name in ("DHWC", "DHWC8", "CDHW32") else 3)
    (n, c, rest), (i, k, j) = ((v[:at], v[at], v[at + 1 :]) for v in (shape, index))
    if name == "DLA_LINEAR":
        return (*shape[:-1], up(shape[-1], 64 // itemsize)), index
    if name == "DLA_HWC4":
        c = 1 if c == 1 else 4
        return (*n, rest[0], up(rest[1], 64 // c // itemsize), c), (*i, *j, k)
    width = int(name.lstrip("CDHW") or 1)
    if name.startswith("C"):
        return (*n, up(c, width) // width, *rest, width), (*i, k // width, *j, k % width)
    return (*n, *rest, up(c, width)), (*i, *j, k)


@pytest.mark.parametrize("format", FORMATS, ids=str)
@given(data=st.data())
@pytest.mark.slow
def test_every_element_lies_where_tensorrt_documents_it(format, data):
    dtype = element_type(data.draw(st.sampled_from(format.types or ["int64"]))).numpy_dtype()
    shape = data.draw(st.lists(st.integers(1, 3), min_size=len(format.axes), max_size=5))
    if format.axes:
        channels = st.sampled_from([1, 3, 4]) if format.name == "DLA_HWC4" else st.integers(1, 70)
        shape[-len(format.axes)] = data.draw(channels)
    shape = tuple(shape)
    array = np.random.default_rng(0).integers(1, 16, shape).astype(dtype)
    expected = np.zeros(documented_place(format.name, shape, shape, dtype.itemsize)[0], dtype)
    expected[documented_place(format.name, shape, tuple(np.indices(shape)), dtype.itemsize)[1]] = (
        array
    )

    layout = Layout.from_format(shape, dtype, format)
    packed = layout.pack(array)
    assert (packed.shape, packed.dtype) == (expected.shape, dtype)
    assert packed.flags.c_contiguous
    assert packed.tobytes() == expected.tobytes()
    assert layout.nbytes == nbytes(shape, dtype, format.name) == expected.nbytes
    assert layout.waste == pytest.approx(1 - array.size / expected.size)
    for buffer in (packed, packed.ravel(), packed.tobytes()):
        assert np.array_equal(layout.unpack(buffer), array)


@given(st.lists(st.tuples(st.integers(0, 7), st.integers(0, 4)), max_size=4), st.randoms())
def test_strides_find_every_element_of_any_layout(axes, random):
    rank = len(axes)
    order, tiled = random.sample(range(rank), rank), random.sample(range(rank), rank // 2)
    layout = Layout([Dimension(*axis) for axis in axes], "int32", order, tiled)
    array = np.arange(1, np.prod(layout.shape, dtype=int) + 1, dtype=np.int32).reshape(layout.shape)
    tiles = [(axes[axis][1] or 1) if axis in tiled else 1 for axis in range(rank)]
    packed = layout.pack(np.array(array, order="F"))
    for index in np.ndindex(layout.shape):
        within = 0
        for axis in tiled:
            within = within * tiles[axis] + index[axis] % tiles[axis]
        outer = np.dot(np.floor_divide(index, tiles), layout.strides)
        assert packed.flat[int(outer) + within] == array[index]
    assert np.count_nonzero(packed) == array.size
    assert np.array_equal(layout.unpack(packed), array)


@pytest.mark.parametrize("shape", [(2, 3, 300, 301), (1, 2, 2, 200_000)])
def test_arrays_larger_than_the_cache_are_packed_whole(shape):
    array = np.random.default_rng(0).random(shape, np.float32)[..., ::-1]
    packed = Layout.from_format(shape, "float32", "HWC").pack(array.astype(">f4"))
    assert np.array_equal(packed, array.transpose(0, 2, 3, 1))


def test_sub_byte_types_are_packed_low_bits_first():
    layout = Layout.from_format((3,), "int4")
    packed = layout.pack(np.array([1, -2, 3], element_type("int4").numpy_dtype()))
    assert packed.tobytes() == b"\xe1\x03"
    assert layout.unpack(packed).tolist() == [1, -2, 3]


@pytest.mark.parametrize(
    ("arguments", "size"),
    [
        (((1, 13, 2, 1), "float32", "CHW32"), 256),
        (((), np.float16), 2),
        (((5,), "int4"), 3),
        (((5,), "float6_e2m3fn"), 4),
        (((2**63 - 1,), "int8"), 2**63 - 1),
        (((1, 2**40 + 1, 1, 1), "int8", "CHW4"), 2**40 + 4),
        (((2**62, 2**62, 0), "float32", "CHW32"), 0),
    ],
)
def test_sizes_are_exact(arguments, size):
    assert nbytes(*arguments) == size


def test_a_layout_is_an_immutable_value():
    channels = Dimension(13, 32, "feature")
    layout = Layout([channels], "float32", tiled=[0])
    channels.size = layout.dimensions[0].size = 1
    assert layout.shape == (13,)
    assert {layout} == {eval(repr(layout)), pickle.loads(pickle.dumps(layout))}


CHW32 = Layout.from_format((1, 13, 2, 1), "float32", "CHW32")


@pytest.mark.parametrize(
    ("call", "error", "text"),
    [
        (lambda: nbytes((2**61,), "float32"), ShapeOverflowError, "size in bytes"),
        (lambda: nbytes((1, 2**58, 1), "int8", "CHW32"), ShapeOverflowError, "int64"),
        (lambda: Layout.from_format((0, 2**62, 4), "int8").strides, ShapeOverflowError, "stride"),
        (lambda: nbytes((-1, 3), "float32"), ShapeError, "axis 0 of the shape is -1"),
        (lambda: nbytes((1,), "string"), ShapeError, "no fixed size"),
        (lambda: nbytes((1, 2, 4, 4), "int8", "DLA_HWC4"), ShapeError, "axis 1 is 2"),
        (lambda: Layout([Dimension(1)]).nbytes, ShapeError, "no element type"),
        (lambda: Layout([Dimension(1)]).pack([1]), ShapeError, "give it a dtype"),
        (lambda: Layout((1, 2)), ShapeTypeError, "from_format"),
        (lambda: Layout([Dimension(1)], order=[1]), ShapeError, "order is"),
        (lambda: Layout([Dimension(1)], tiled=[0, 0]), ShapeError, "tiled is"),
        (lambda: CHW32.pack(np.zeros((1, 13, 2, 1))), ShapeError, "array is float64"),
        (lambda: CHW32.pack(np.zeros((1, 2, 1, 13), "f")), ShapeError, "logical order"),
        (lambda: CHW32.unpack(bytes(104)), ShapeError, "104 bytes.*takes 256"),
        (lambda: CHW32.unpack(np.zeros(64, np.int32)), ShapeError, "buffer is int32"),
        (
            lambda: Layout.from_format([2**31], "int8").dimensions[0].encode(),
            OverflowError,
            "int32",
        ),
    ],
)
def test_refusals(call, error, text):
    with pytest.raises(error, match=text):
        call()
