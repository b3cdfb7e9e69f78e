"""The parts of Core ML's and op_profile's schemas that lead to shapes.

They live in a descriptor pool of their own, so the real ones can load in the same process.
"""

from functools import cache
from typing import Any

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory, unknown_fields
from google.protobuf.message import DecodeError

from dims64.messages.framing import FramingError, whole_fields

# For each message, its fields by number.
_MESSAGES = {
    "Tensor": {1: "uint32 rank", 2: "repeated int64 dim_value"},
    "Layer": {
        1: "string name",
        2: "repeated string input",
        3: "repeated string output",
        4: "repeated Tensor input_tensor",
        5: "repeated Tensor output_tensor",
        605: "Branch branch",
        615: "Loop loop",
    },
    "Branch": {1: "Network if_branch", 2: "Network else_branch"},
    "Loop": {3: "Network condition", 4: "Network body"},
    "Network": {1: "repeated Layer layers"},
    "Pipeline": {1: "repeated Model models"},
    "PipelineOwner": {1: "Pipeline pipeline"},
    "Unread": {},
    "Model": {
        1: "int32 specification_version",
        200: "PipelineOwner pipeline_classifier",
        201: "PipelineOwner pipeline_regressor",
        202: "Pipeline pipeline",
        303: "Network regressor",
        403: "Network classifier",
        500: "Network network",
        502: "Unread ml_program",
    },
    "Dimension": {1: "int32 size", 2: "int32 alignment", 3: "string semantics"},
    "Layout": {1: "repeated Dimension dimensions"},
    "Instruction": {2: "string expression", 4: "string category", 5: "Layout layout"},
    "Node": {1: "string name", 3: "repeated Node children", 5: "Instruction xla"},
    "Profile": {
        1: "Node by_category",
        4: "Node by_program",
        5: "string device_type",
        6: "Node by_category_exclude_idle",
        7: "Node by_program_exclude_idle",
        8: "Node by_provenance",
        9: "Node by_provenance_exclude_idle",
    },
}


@cache
def _pool() -> Any:
    file = descriptor_pb2.FileDescriptorProto(name="dims64.proto", syntax="proto3")
    for message_name, declarations in _MESSAGES.items():
        message = file.message_type.add(name=message_name)
        for number, declaration in declarations.items():
            *repeated, kind, name = declaration.split()
            field = message.field.add(name=name, number=number)
            field.label = field.LABEL_REPEATED if repeated else field.LABEL_OPTIONAL
            if kind in _MESSAGES:
                field.type, field.type_name = field.TYPE_MESSAGE, f".{kind}"
            else:
                field.type = getattr(field, f"TYPE_{kind.upper()}")
    pool = descriptor_pool.DescriptorPool()
    pool.AddSerializedFile(file.SerializeToString())
    return pool


@cache
def proto_class(name: str) -> Any:
    return message_factory.GetMessageClass(_pool().FindMessageTypeByName(name))


def unknown_numbers(proto: Any) -> list[int]:
    """The numbers of the message's unknown fields."""
    unknown = unknown_fields.UnknownFieldSet(proto)
    return [unknown[index].field_number for index in range(len(unknown))]


def merge_bytes(proto: Any, data: bytes | memoryview) -> None:
    """`proto.MergeFromString`, with the cause of a failure, which protobuf does not give."""
    try:
        proto.MergeFromString(data)
    except (DecodeError, UnicodeDecodeError) as error:
        for _ in whole_fields(data):
            pass
        raise FramingError(
            "a field is damaged or its text is not UTF-8, or this is another kind of message"
        ) from error
    # protobuf keeps such a field as unknown, and so reads almost any message as an empty one.
    for number in unknown_numbers(proto):
        if field := proto.DESCRIPTOR.fields_by_number.get(number):
            raise FramingError(
                f"field {number} ({field.name}) has the wrong type; this is another kind of message"
            )
