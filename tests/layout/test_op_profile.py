import pytest
from google.protobuf.json_format import MessageToJson
from support.op_profiles import op_profile_pb2, sample_profile

from dims64 import FormatError
from dims64.layout.op_profile import read_op_layouts

SPELLINGS = {
    "binary": lambda profile: profile.SerializeToString(),
    "json": lambda profile: MessageToJson(profile).encode(),
    "snake_case": lambda profile: MessageToJson(profile, preserving_proto_field_name=True).encode(),
    "bom": lambda profile: MessageToJson(profile).encode("utf-8-sig"),
    "utf16": lambda profile: MessageToJson(profile).encode("utf-16"),
}


@pytest.fixture
def read(tmp_path):
    def read_bytes(data):
        (tmp_path / "profile").write_bytes(data)
        return read_op_layouts(tmp_path / "profile")

    return read_bytes


@pytest.mark.parametrize("spelling", SPELLINGS)
@pytest.mark.network
def test_each_layout_comes_once_and_the_worst_first(read, spelling):
    found = read(SPELLINGS[spelling](sample_profile()))
    assert [
        (op.name, op.layout.shape, op.layout.padded_shape, op.layout.waste) for op in found
    ] == [
        ("stem", (8, 3), (8, 128), 125 / 128),
        ("head", (4, 100), (8, 128), 624 / 1024),
        ("snug", (7, 128), (7, 128), 0),
    ]
    assert (found[0].category, found[0].expression) == ("fusion", "%stem")


@pytest.mark.parametrize("spelling", ["binary", "json"])
@pytest.mark.network
def test_a_truncated_profile_says_so(read, spelling):
    with pytest.raises(FormatError, match=r"as an op_profile: .*cut short"):
        read(SPELLINGS[spelling](sample_profile())[:-40])


@pytest.mark.network
def test_a_binary_profile_that_starts_with_a_brace_is_not_json(read):
    data = op_profile_pb2().Profile(by_category={"name": "x" * 121}).SerializeToString()
    assert data.startswith(b"\n{\n")
    assert read(data) == ()


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b'{"traceEvents": []}', "no tree of operations"),
        (b'{"byCategory": {"children": 3}}', "does not fit the Profile message"),
        (b'{"byCategory": 3}', "does not fit the Profile message"),
        (b'{"byCategory": ' + b'{"children": [' * 5000, "damaged"),
        (b'{"byProgram": {"name": "a", "xla": {"layout": {"dimensions": [{"size": -1}]}}}}', "'a'"),
        (b"\x08\x02\x10\x01", "another kind of message"),
        (rb'{"a": 1, "\ud800": 1}', "damaged"),
        (b"<!DOCTYPE html>", "web page"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_wrong_bytes_are_named(read, data, cause):
    with pytest.raises(FormatError, match=f"as an op_profile: .*{cause}"):
        read(data)
