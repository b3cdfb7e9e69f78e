"""Reads the layouts of an XLA op_profile, binary or JSON."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from google.protobuf import json_format

from dims64.core.files import StrPath
from dims64.errors import FormatError, ShapeError
from dims64.layout.layout import Layout
from dims64.messages import Dimension
from dims64.messages.identify import is_json
from dims64.messages.opening import opened
from dims64.messages.schema import merge_bytes, proto_class


@dataclass(frozen=True)
class OpLayout:
    """An XLA operation and the layout of its result."""

    name: str
    category: str
    expression: str
    layout: Layout
    """In logical order, the reverse of the file's. It has no element type, so no `nbytes`."""


def read_op_layouts(path: StrPath) -> tuple[OpLayout, ...]:
    """Reads the layouts in the XLA op_profile at `path`, which is binary or JSON.

    Returns:
        Each operation that has a layout, once, with the largest share of padding first.

    Raises:
        FileError: The file cannot be read.
        FormatError: It is damaged, or no op_profile.
    """
    with opened(path, "an op_profile") as data:
        profile = proto_class("Profile")()
        if is_json(data):
            _merge_json(profile, bytes(data))
        else:
            merge_bytes(profile, data)
        trees = [tree for field, tree in profile.ListFields() if field.message_type]
        if not trees:
            raise FormatError("it has no tree of operations, such as by_category or by_program")
        # Each tree groups the same operations another way.
        operations = dict.fromkeys(found for tree in trees for found in _operations(tree))
    return tuple(sorted(operations, key=lambda operation: -operation.layout.waste))


def _merge_json(profile: Any, text: bytes) -> None:
    try:
        json_format.ParseDict(json.loads(text), profile, ignore_unknown_fields=True)
    except (json_format.ParseError, TypeError) as error:
        raise FormatError(f"its JSON does not fit the Profile message: {error}") from error
    except (ValueError, RecursionError, SystemError) as error:  # upb's, for a key that is not text
        raise FormatError(f"its JSON is cut short or damaged: {error}") from error


def _operations(node: Any) -> Iterator[OpLayout]:
    if listed := node.xla.layout.dimensions:
        dimensions = [Dimension(axis.size, axis.alignment, axis.semantics) for axis in listed]
        try:
            layout = Layout.from_op_profile(dimensions)
        except ShapeError as error:
            raise FormatError(f"in the layout of {node.name!r}, {error}") from error
        yield OpLayout(node.name, node.xla.category, node.xla.expression, layout)
    for child in node.children:
        yield from _operations(child)
