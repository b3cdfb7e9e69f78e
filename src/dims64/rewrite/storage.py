"""Reads a whole model, and writes the rewritten one with its weight files."""

import filecmp
import os
import shutil
from contextlib import ExitStack
from pathlib import Path

from google.protobuf.message import EncodeError
from onnx import ModelProto, TensorProto

from dims64.core.files import file_errors, replacing, require_apart
from dims64.errors import ReshapeError
from dims64.messages.external_data import ExternalData
from dims64.messages.framing import MAX_MESSAGE_BYTES
from dims64.messages.opening import opened
from dims64.model.weights import stored_tensors

_TOO_LARGE = "the result passes protobuf's limit of 2 GiB; save the model with external data"


def read_whole(path: Path) -> ModelProto:
    """With the weights that the file itself holds. External ones stay on disk."""
    with opened(path, "an ONNX model") as data:
        return ModelProto.FromString(data)  # type: ignore[arg-type]


def serialized(model: ModelProto) -> bytes:
    try:
        content: bytes = model.SerializeToString()
    except EncodeError as error:
        raise ReshapeError(_TOO_LARGE) from error
    if len(content) > MAX_MESSAGE_BYTES:
        raise ReshapeError(_TOO_LARGE)
    return content


def for_runtime(model: ModelProto, source: Path) -> tuple[bytes, Path]:
    """The model, and the folder of its weights. For a model in memory, no link may lead there."""
    if not _external(model):
        return serialized(model), source.parent
    copy = ModelProto()
    copy.CopyFrom(model)
    tensors = _external(copy)
    paths = [ExternalData.beside(tensor, source).readable_path() for tensor in tensors]
    folder = Path(os.path.commonpath([path.parent for path in paths]))
    for tensor, path in zip(tensors, paths, strict=True):
        _relocate(tensor, path.relative_to(folder).as_posix())
    return serialized(copy), folder


def _external(model: ModelProto) -> list[TensorProto]:
    return [each for each in stored_tensors(model) if each.data_location == TensorProto.EXTERNAL]


def _relocate(tensor: TensorProto, location: str) -> None:
    for entry in tensor.external_data:
        if entry.key == "location":
            entry.value = location


def write_model(model: ModelProto, source: Path, output: Path) -> list[Path]:
    """Writes the model last, so that it never names a weight file that is not whole.

    In the folder of `source`, it shares the original's weight files. Elsewhere they are copied,
    and the copies' paths are returned.
    """
    locations: dict[str, str] = {}
    copies: dict[Path, Path] = {}
    for tensor in _external(model):
        data = ExternalData.beside(tensor, source)
        if data.location not in locations:
            location = locations[data.location] = _free_location(data, output)
            if not (output.parent / location).exists():
                copies[output.parent / location] = data.readable_path()
        _relocate(tensor, locations[data.location])
    require_apart([output], [output.parent / location for location in locations.values()])
    content = serialized(model)
    with ExitStack() as undo:
        for target, origin in copies.items():
            with file_errors("write", target):
                target.parent.mkdir(parents=True, exist_ok=True)
            with replacing(target) as file, origin.open("rb") as weights:
                shutil.copyfileobj(weights, file)
            undo.callback(target.unlink)
        with replacing(output) as file:
            file.write(content)
        undo.pop_all()
    return list(copies)


def _free_location(data: ExternalData, output: Path) -> str:
    """The file's own name, unless other weights have that name beside the output."""
    location, attempt = data.location, 0
    while os.path.lexists(path := output.parent / location) and not _is_same(path, data.path):
        attempt += 1
        location = f"{data.location}.{attempt}"
    return location


def _is_same(first: Path, second: Path) -> bool:
    return first.is_file() and (first.samefile(second) or filecmp.cmp(first, second, shallow=False))
