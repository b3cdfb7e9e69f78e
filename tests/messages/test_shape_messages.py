import copy
import io
import pickle
import subprocess
import sys

import pytest
from coremltools.proto.NeuralNetwork_pb2 import Tensor as ReferenceTensor
from google.protobuf import proto
from hypothesis import given
from hypothesis import strategies as st
from support.op_profiles import reference_dimension

from dims64 import (
    Dimension,
    Dims64,
    FormatError,
    OnnxTensor,
    ShapeError,
    ShapeFact,
    ShapeOverflowError,
    ShapeTypeError,
    Tensor,
)

int32s = st.integers(-(2**31), 2**31 - 1)
extents = st.lists(st.integers(-(2**63), 2**63 - 1), max_size=20)
tensors = st.builds(Tensor, st.integers(0, 2**32 - 1), extents)
dimensions = st.builds(Dimension, int32s, int32s, st.text())
SAMPLES = [
    Tensor(2, [-1, 4]),
    Dimension(3, 128, "feature"),
    OnnxTensor("w", "int8", [2], raw_data=b"\x01\x02"),
]
each_kind = pytest.mark.parametrize("message", SAMPLES, ids=lambda sample: type(sample).__name__)


def reference(message):
    if isinstance(message, Tensor):
        return ReferenceTensor(rank=message.rank, dimValue=message.dim_value)
    fields = {name: getattr(message, name) for name in ("size", "alignment", "semantics")}
    return reference_dimension()(**fields)


@given(tensors | dimensions)
@pytest.mark.slow
@pytest.mark.network
def test_bytes_equal_the_reference_encoders(message):
    theirs, delimited = reference(message).SerializeToString(), io.BytesIO()
    proto.serialize_length_prefixed(reference(message), delimited)
    assert message.encode() == theirs
    assert message.encoded_len() == len(theirs)
    assert message.encode_length_delimited() == delimited.getvalue()
    assert type(message).decode(theirs) == message
    assert type(message).decode_length_delimited(delimited.getvalue()) == message


@given(st.tuples(tensors, tensors) | st.tuples(dimensions, dimensions))
@pytest.mark.network
def test_merging_follows_the_reference(pair):
    first, second = pair
    expected, by_message, delimited = reference(first), first.copy(), first.copy()
    expected.MergeFromString(second.encode())
    first.merge(second.encode())
    by_message.merge(second)
    delimited.merge_length_delimited(second.encode_length_delimited())
    assert reference(first) == expected
    assert first == by_message == delimited


def test_an_explicit_zero_replaces_and_unpacked_and_unknown_fields_are_read():
    tensor = Tensor(2, [1])
    tensor.merge(bytes.fromhex("0800 1005 7801 1006"))
    assert tensor == Tensor(0, [1, 5, 6])


@each_kind
def test_copies_are_equal_and_independent(message):
    for twin in (
        message.copy(),
        copy.copy(message),
        copy.deepcopy(message),
        pickle.loads(pickle.dumps(message)),
    ):
        assert twin == message
        twin.clear()
        assert twin == type(message)() != message
        assert twin.encode() == b""


@given(tensors | dimensions)
def test_repr_rebuilds_the_message(message):
    assert eval(repr(message)) == message


def test_tensor_hashes_by_value():
    assert len({Tensor(1, [2]), Tensor(1, (2,)), Tensor(1, [3])}) == 2


class Trickle(io.BytesIO):
    """Gives short reads, as a pipe does."""

    def read(self, size):
        return super().read(min(size, 2))


@each_kind
def test_a_stream_gives_each_message(message):
    kind, sent = type(message), [message, type(message)(), message]
    data = b"".join(each.encode_length_delimited() for each in sent)
    assert list(kind.decode_stream(data)) == sent
    stream = Trickle(data)
    assert [kind.decode_length_delimited(stream) for _ in sent] == sent
    with pytest.raises(FormatError, match="no bytes left"):
        kind.decode_length_delimited(stream)
    with pytest.raises(FormatError, match=r"message 3 of the stream.*cut short"):
        list(kind.decode_stream(data[:-1]))


@pytest.mark.parametrize(
    ("call", "data", "cause"),
    [
        (Tensor.decode, "0802120bffff", "Core ML Tensor: it is cut short.*field 2 runs to byte 15"),
        (Tensor.decode, "08", "cut short.*inside a number"),
        (Tensor.decode, "08" + "ff" * 11, "never ends"),
        (Tensor.decode, "0000", "no field starts at byte 0"),
        (Tensor.decode, "0a0178", r"field 1 \(rank\) has the wrong type"),
        (Tensor.decode, "1201ff", "a field is damaged"),
        (Dimension.decode, "1a01ff", "op_profile Dimension: .* text is not UTF-8"),
        (Dimension.decode, Tensor(1, [4]).encode().hex(), "another kind of message"),
        (Tensor.decode_length_delimited, "ffffffff7f", "limit of 2 GiB"),
        (OnnxTensor.decode, "4a0401", "ONNX tensor: it is cut short"),
    ],
)
def test_bad_bytes_name_the_message_and_the_cause(call, data, cause):
    with pytest.raises(FormatError, match=cause):
        call(bytes.fromhex(data))


@each_kind
@given(data=st.binary(max_size=24))
def test_any_bytes_merge_or_leave_the_message_as_it_was(message, data):
    target = message.copy()
    try:
        target.merge(data)
    except FormatError:
        assert target == message
    else:
        assert type(message).decode(target.encode()).encode() == target.encode()


@pytest.mark.parametrize(
    ("make", "error", "text"),
    [
        (lambda: Tensor(-1), ShapeOverflowError, "rank is -1.*uint32"),
        (lambda: Tensor(1, [1.5]), ShapeTypeError, "axis 0 of a Tensor's dim_value is 1.5"),
        (lambda: Tensor(1, {1}), ShapeTypeError, "sequence of integers"),
        (lambda: Dimension(2**31), ShapeOverflowError, "size is 2147483648.*int32"),
        (lambda: Dimension(semantics=b"x"), ShapeTypeError, "semantics"),
        (lambda: Dimension(-1, 8).padded_size, ShapeError, "at least 0"),
        (lambda: Tensor.decode("08"), ShapeTypeError, "must be bytes"),
        (lambda: Tensor.decode_length_delimited(io.StringIO()), ShapeTypeError, "'rb'"),
        (lambda: Tensor(3, [1, 2]).to_dims64(), ShapeError, "rank is 3, but dim_value has 2"),
        (lambda: Tensor(3, [1, 2]).to_shape_fact(), ShapeError, "rank is 3"),
        (lambda: Dims64(Tensor(3, [1, 2])), ShapeError, "rank is 3"),
        (lambda: Tensor(1, [-2]).to_dims64(), ShapeError, "axis 0"),
        (lambda: Tensor(9, [1] * 9).to_dims64(), ShapeError, "at most 8"),
        (lambda: Tensor.from_shape_fact(ShapeFact()), ShapeError, "rank is unknown"),
        (lambda: Tensor.from_dims64(Dims64.invalid()), ShapeError, "not a shape"),
    ],
)
def test_bad_values_are_refused(make, error, text):
    with pytest.raises(error, match=text):
        make()


def test_tensor_converts_to_and_from_shapes():
    tensor = Tensor(2, [-1, 4])
    assert tensor.to_dims64() == Dims64(tensor) == (-1, 4)
    assert tensor.to_shape_fact() == ShapeFact([None, 4])
    assert Tensor.from_dims64(Dims64((-1, 4))) == tensor
    assert Tensor.from_shape_fact(ShapeFact(["batch", 4])) == tensor


@pytest.mark.parametrize(
    ("size", "alignment", "padded"), [(3, 8, 8), (8, 8, 8), (5, 0, 5), (0, 8, 0)]
)
def test_padded_size(size, alignment, padded):
    assert Dimension(size, alignment).padded_size == padded


def test_shapes_load_neither_numpy_nor_onnx_and_sizes_need_no_protobuf():
    program = """
import sys, dims64
from dims64.messages.identify import identify_file
assert dims64.nbytes((1, 13, 2, 1), "float32", "chw32") == 256
assert "google.protobuf" not in sys.modules
assert dims64.Dimension(1).encode() == dims64.Tensor(1).encode()
assert not {"numpy", "onnx"} & sys.modules.keys()
"""
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0
