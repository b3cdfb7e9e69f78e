import tracemalloc
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

from dims64 import (
    Dims64,
    FileError,
    FormatError,
    OnnxTensor,
    ShapeError,
    ShapeOverflowError,
    ShapeTypeError,
)
from dims64.core.element_types import ELEMENT_TYPES, element_type


def sample(kind, shape):
    values = np.arange(np.prod(shape, dtype=int)).reshape(shape) % 2 + (kind.bits not in (2, None))
    if kind.bits is None:
        return np.array(np.char.add("é", values.astype(str)), object)
    return np.array(values, np.float32).astype(kind.numpy_dtype())


def test_the_table_agrees_with_onnx_and_numpy():
    assert {kind.onnx_name: kind.onnx_code for kind in ELEMENT_TYPES} == {
        name: code for name, code in TensorProto.DataType.items() if code
    }
    for kind in ELEMENT_TYPES:
        assert kind.numpy_dtype() == helper.tensor_dtype_to_np_dtype(kind.onnx_code)
        assert element_type(kind.numpy_dtype()) is kind


@pytest.mark.parametrize("kind", ELEMENT_TYPES, ids=str)
def test_every_type_matches_onnx_raw_and_typed(kind):
    for shape in [(), (0, 2), (1,), (3, 5), (2, 4)]:
        array = sample(kind, shape)
        raw = numpy_helper.from_array(array, "t")
        typed = helper.make_tensor("t", kind.onnx_code, shape, array.ravel())
        assert OnnxTensor.from_numpy(array, "t").to_proto() == raw
        for proto in (raw, typed):
            data = proto.SerializeToString()
            tensor = OnnxTensor.decode(data)
            assert tensor == OnnxTensor.from_proto(proto)
            assert (tensor.encode(), tensor.encoded_len()) == (data, len(data))
            result = tensor.to_numpy()
            assert (result.dtype, result.shape) == (array.dtype, shape)
            assert result.tolist() == array.tolist()


def test_the_tensors_that_ship_with_onnx_load_and_encode_unchanged():
    paths = list((Path(onnx.__file__).parent / "backend/test/data/simple").glob("*/*/input_*.pb"))
    assert paths
    for path in paths:
        tensor = OnnxTensor.load(path)
        assert tensor.encode() == path.read_bytes()
        assert np.array_equal(tensor.to_numpy(), numpy_helper.to_array(onnx.load_tensor(path)))


@pytest.mark.parametrize("name", ["float32", "bfloat16", "float8_e4m3fn", "bool"])
def test_raw_data_is_not_copied(name):
    array = sample(element_type(name), (4, 4))
    tensor = OnnxTensor.from_numpy(array)
    assert np.shares_memory(tensor.to_numpy(), array)
    assert not tensor.to_numpy().flags.writeable
    data = tensor.encode()
    assert np.shares_memory(OnnxTensor.decode(data).to_numpy(), np.frombuffer(data, np.uint8))


def test_a_receive_buffer_can_be_reused_after_decoding():
    buffer = bytearray(OnnxTensor.from_numpy(np.int8([1, 2])).encode())
    tensor = OnnxTensor.decode(buffer)
    buffer.clear()
    assert tensor.to_numpy().tolist() == [1, 2]


@pytest.mark.parametrize(
    "array",
    [np.arange(6).reshape(2, 3).T, np.arange(3, dtype=">i4"), np.float32(2), np.array(["a", "bc"])],
)
def test_arrays_in_any_order_keep_their_values(array):
    assert OnnxTensor.from_numpy(array).to_numpy().tolist() == array.tolist()


def test_merging_and_other_fields_follow_protobuf():
    first = TensorProto(name="a", dims=[1], raw_data=b"1", doc_string="kept", float_data=[1])
    second = TensorProto(dims=[2], data_type=3, raw_data=b"22", float_data=[2])
    tensor = OnnxTensor.from_proto(first)
    tensor.merge(second.SerializeToString())
    first.MergeFrom(second)
    assert tensor.to_proto() == first
    twice = second.SerializeToString() + TensorProto(raw_data=b"last").SerializeToString()
    assert OnnxTensor.decode(twice).raw_data == b"last"


def test_fields_can_be_set_and_a_bad_value_changes_nothing():
    tensor = OnnxTensor("w", TensorProto.FLOAT, [1], float_data=[0.5])
    tensor.dims, tensor.float_data = [2], np.float32([1, 2])
    with pytest.raises(ShapeTypeError, match="float_data of the ONNX tensor 'w'"):
        tensor.float_data = ["x"]
    with pytest.raises(ShapeError, match="int32_data"):
        tensor.int32_data = [2**40]
    assert repr(tensor) == "OnnxTensor(name='w', data_type=1, dims=[2], float_data=[1.0, 2.0])"


def test_a_tensor_without_data_describes_an_input():
    tensor = OnnxTensor("x", "float16", [-1, 3])
    assert (Dims64(tensor), tensor.dtype.name) == ((-1, 3), "float16")


@pytest.mark.parametrize(
    ("fields", "error", "text"),
    [
        ({"dims": [2**40], "raw_data": b"1234"}, FormatError, "4,398,046,511,104 bytes.*has 4"),
        ({"dims": [2**30], "float_data": [1]}, FormatError, "values of float_data, but it has 1"),
        ({"dims": [1], "raw_data": b"12345678"}, FormatError, "4 bytes of raw_data, but it has 8"),
        ({"dims": [1]}, FormatError, "but it has 0"),
        ({"dims": [1], "int64_data": [1]}, FormatError, "has data in int64_data"),
        ({"dims": [1], "raw_data": b"1234", "float_data": [1]}, FormatError, "one field only"),
        ({"dims": [-1, -1], "raw_data": b"1234"}, ShapeError, "axis 0"),
        ({"dims": [2**62, 4]}, ShapeOverflowError, "does not fit int64"),
        ({"dims": [2**62, 4, 0]}, FormatError, "cannot be an array"),
        ({"data_type": 22, "dims": [3], "raw_data": b"123"}, FormatError, "int4.*2 bytes"),
        ({"data_type": 8, "string_data": [b"\xff"]}, FormatError, "utf-8"),
        ({"data_type": 0}, ShapeError, "no element type"),
        ({"data_type": 99}, ShapeError, "data_type is 99"),
    ],
)
def test_data_that_disagrees_is_refused_before_allocation(fields, error, text):
    tensor = OnnxTensor(**{"data_type": 1} | fields)
    tracemalloc.start()
    try:
        with pytest.raises(error, match=text):
            tensor.to_numpy()
        assert tracemalloc.get_traced_memory()[1] < 1e6
    finally:
        tracemalloc.stop()


def test_files_round_trip_and_every_truncation_is_refused(tmp_path):
    path, tensor = tmp_path / "t.pb", OnnxTensor.from_numpy(np.float32([[1, 2]]), "t")
    tensor.save(path)
    assert OnnxTensor.load(path) == tensor == OnnxTensor.from_proto(onnx.load_tensor(path))
    for end in range(tensor.encoded_len()):
        path.write_bytes(tensor.encode()[:end])
        with pytest.raises(FormatError, match=r"cannot read .*t\.pb as an ONNX tensor: "):
            OnnxTensor.load(path)


@pytest.fixture
def folder(tmp_path):
    """A model's folder, with the same weights inside it and beside it."""
    (tmp_path / "model").mkdir()
    for path in (tmp_path / "model" / "w.bin", tmp_path / "outside.bin"):
        path.write_bytes(bytes([9, 1, 2, 3]))
    (tmp_path / "model" / "link.bin").symlink_to(tmp_path / "outside.bin")
    return tmp_path / "model"


def external(**entries):
    listed = [{"key": key, "value": str(value)} for key, value in entries.items()]
    return TensorProto(dims=[3], data_type=3, data_location="EXTERNAL", external_data=listed)


def test_external_data_is_read_from_the_folder(folder):
    proto = external(location="w.bin", offset=1, length=3)
    onnx.save_tensor(proto, folder / "t.pb")
    expected = OnnxTensor.from_numpy(np.int8([1, 2, 3]))
    assert OnnxTensor.from_proto(proto, folder) == OnnxTensor.load(folder / "t.pb") == expected
    with pytest.raises(FormatError, match="giving the model's folder"):
        OnnxTensor.from_proto(proto).to_numpy()


def test_external_data_stays_inside_the_folder(folder):
    for location in ("../outside.bin", folder.parent / "outside.bin", "link.bin"):
        with pytest.raises(FormatError, match="leads outside"):
            OnnxTensor.from_proto(external(location=location, offset=1), folder)


@pytest.mark.parametrize(
    ("entries", "error", "text"),
    [
        ({"location": "gone.bin"}, FileError, "gone.bin: No such file"),
        ({"location": "."}, FileError, "a folder"),
        ({}, FormatError, "names no file"),
        ({"location": "w.bin"}, FormatError, "3 bytes of raw_data, but it has 4"),
        ({"location": "w.bin", "offset": 2, "length": 3}, FormatError, "cut short"),
        ({"location": "w.bin", "offset": -1}, FormatError, "offset '-1'"),
    ],
)
def test_bad_external_data_is_named(folder, entries, error, text):
    with pytest.raises(error, match=text):
        OnnxTensor.from_proto(external(**entries), folder)


def test_a_value_too_wide_for_its_type_is_refused():
    with pytest.raises(FormatError, match="holds 300, which does not fit its int8"):
        OnnxTensor("a", "int8", [2], int32_data=[1, 300]).to_numpy()
