"""Tells which message a file holds.

Only the first bytes are read: that keeps a large ONNX model cheap, and lets a file that is cut
short reach the reader that can say so. Encoders write fields in the order of their numbers.
"""

import re
from contextlib import suppress
from pathlib import Path
from typing import Literal, TypeAlias

from dims64.core.files import StrPath, file_errors, require_no_pipe
from dims64.messages.framing import LENGTH_DELIMITED, VARINT, FramingError, fields
from dims64.messages.opening import HEAD_BYTES

FileKind: TypeAlias = Literal["onnx_tensor", "coreml_model", "op_profile"]

_Key: TypeAlias = tuple[int, int]

_DIM, _PACKED_DIMS, _DATA_TYPE = (1, VARINT), (1, LENGTH_DELIMITED), (2, VARINT)
_SEQUENCE_VALUES = (3, LENGTH_DELIMITED)
_VERSION, _DESCRIPTION, _FEATURE = (1, VARINT), (2, LENGTH_DELIMITED), b"\x0a"
_TREES = {(number, LENGTH_DELIMITED) for number in (1, 4, 6, 7, 8, 9)}
_DEVICE_TYPE = (5, LENGTH_DELIMITED)
_NODE_PARTS = {(number, LENGTH_DELIMITED) for number in (1, 2, 3, 4, 5, 7)} | {(6, VARINT)}
_METRICS = (2, LENGTH_DELIMITED)

# A binary tree of 123 bytes also starts with a newline and a brace, so look for a whole key.
_JSON_START = re.compile(
    rb'(\xef\xbb\xbf|\xff\xfe|\xfe\xff)?[\s\0]*\{[\s\0]*("[\w\0]+"[\s\0]*:|\}[\s\0]*$)'
)
_PROFILE_KEY = re.compile(rb'"(by_?(category|program|provenance)\w*|device_?type)"\s*:', re.I)
_TENSORFLOW_OP = re.compile(rb"[A-Z_]\w+")


def identify_file(path: StrPath) -> FileKind | None:
    """Tells which kind of message the file at `path` holds, from its first bytes.

    Returns:
        "onnx_tensor", "coreml_model" or "op_profile"; None for any other file, even an ONNX model.

    Raises:
        FileError: The file cannot be read.
    """
    path = Path(path)
    require_no_pipe(path)
    with file_errors("read", path), path.open("rb") as file:
        head = file.read(HEAD_BYTES)
    suffix = path.suffix.lower()
    if suffix == ".mlmodel":
        return "coreml_model"
    if is_json(head):
        return "op_profile" if _PROFILE_KEY.search(head.replace(b"\0", b"")) else None
    parts = _leading_fields(head)
    keys = [key for key, _ in parts]
    if _starts_tensor(keys):
        return "onnx_tensor"
    # An ONNX model has its producer's name here. A saved_model.pb starts as Core ML does.
    if keys[:2] == [_VERSION, _DESCRIPTION] and suffix != ".pb":
        return "coreml_model" if parts[1][1].startswith(_FEATURE) else None
    trees = [(key, body) for key, body in parts if key != _DEVICE_TYPE]
    if trees and trees[0][0] in _TREES and _starts_node(trees[0][1]):
        return "op_profile"
    return None


def is_json(data: bytes | memoryview) -> bool:
    return bool(_JSON_START.match(data[:HEAD_BYTES]))


def _leading_fields(head: bytes) -> list[tuple[_Key, bytes]]:
    found = []
    with suppress(FramingError):
        for field in fields(head):
            found.append(((field.number, field.wire_type), head[field.body : field.end]))
    return found


def _starts_tensor(keys: list[_Key]) -> bool:
    if keys[:2] == [_PACKED_DIMS, _DATA_TYPE]:
        return _SEQUENCE_VALUES not in keys  # a SequenceProto's name and type look the same
    return keys[:1] == [_DATA_TYPE] or keys[:2] in ([_DIM, _DIM], [_DIM, _DATA_TYPE])


def _starts_node(head: bytes) -> bool:
    parts = _leading_fields(head)
    # A TensorFlow graph is also a list of named nodes, with an operator's name where metrics go.
    return bool(parts) and all(
        key in _NODE_PARTS and not (key == _METRICS and _TENSORFLOW_OP.fullmatch(body))
        for key, body in parts
    )
