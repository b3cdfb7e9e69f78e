"""Tensor data that an ONNX file keeps in another file.

Models come from strangers, so bytes are read only from inside the model's own folder. If the model
is itself a link, the folder that it leads to counts too: Hugging Face's cache is laid out that way.
"""

import os
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from dims64.core.compat import Self
from dims64.core.dims import INT64_MAX
from dims64.core.files import StrPath, file_errors, likely_cause
from dims64.errors import FormatError

if TYPE_CHECKING:
    from onnx import TensorProto


def subject(proto: "TensorProto") -> str:
    return f"the ONNX tensor {proto.name!r}" if proto.name else "the ONNX tensor"


class ExternalData(NamedTuple):
    """Where one tensor's bytes lie."""

    owner: str
    """The tensor, as errors name it."""
    location: str
    path: Path
    offset: int
    length: int | None
    """None for the rest of the file."""
    folders: tuple[StrPath, ...]
    """Those that a link may lead into."""

    @classmethod
    def beside(cls, proto: "TensorProto", owner: Path) -> Self:
        """For a tensor that the file `owner` holds."""
        return cls.inside(proto, owner.parent, Path(os.path.realpath(owner)).parent)

    @classmethod
    def inside(cls, proto: "TensorProto", folder: StrPath, *linked: StrPath) -> Self:
        """Reads the tensor's reference, and opens no file. Raises `FormatError` for a bad one."""
        entries = {entry.key: entry.value for entry in proto.external_data}
        owner, location = subject(proto), entries.get("location", "")
        if not isinstance(location, str) or not location or "\0" in location:
            raise FormatError(f"{owner} has external data, but names no file for it")
        path = _path_inside(folder, location)
        if path is None:
            raise _outside(owner, location, folder)
        offset, length = (_byte_count(owner, entries, key) for key in ("offset", "length"))
        return cls(owner, location, path, offset or 0, length, (folder, *linked))

    def size(self) -> int:
        """The number of bytes, once the file is found to hold them all."""
        with file_errors(f"read the data of {self.owner} from", self.path):
            size, end = self.path.stat().st_size, self.offset + (self.length or 0)
            if not self.path.is_file():
                raise OSError("it is a folder or a device")
            if end > size:
                with self.path.open("rb") as file:
                    cause = likely_cause(file.read(64)) or "it is cut short; copy it again"
                raise FormatError(f"{self.path} has {size:,} of {end:,} bytes: {cause}")
        return size - self.offset if self.length is None else self.length

    def readable_path(self) -> Path:
        """The file itself, unless a link leads out of the model's folders."""
        target = Path(os.path.realpath(self.path))
        if not any(target.is_relative_to(os.path.realpath(each)) for each in self.folders):
            raise _outside(self.owner, self.location, self.folders[0])
        return target

    def read(self, count: int) -> bytes:
        """The first `count` bytes."""
        path, count = self.readable_path(), min(count, self.size())
        with file_errors(f"read the data of {self.owner} from", path), path.open("rb") as file:
            file.seek(self.offset)
            return file.read(count)


def _path_inside(folder: StrPath, location: str) -> Path | None:
    """None for a location that spells a way out of the folder. A plain one is not resolved."""
    path = Path(folder, location)
    if location.startswith(("/", "\\")) or ".." in location or ":" in location:
        real_folder, real_path = map(os.path.realpath, (folder, path))
        return path if Path(real_path).is_relative_to(real_folder) else None
    return path


def _outside(owner: str, location: str, folder: StrPath) -> FormatError:
    return FormatError(
        f"{owner} keeps its data in {location!r}, which leads outside {Path(folder).absolute()}; "
        "put the file itself in that folder, and name it by a relative path"
    )


def _byte_count(owner: str, entries: dict[str, str], key: str) -> int | None:
    if (text := entries.get(key)) is None:
        return None
    if not (text.isascii() and text.isdigit() and len(text) <= len(str(INT64_MAX))):
        raise FormatError(f"the external data of {owner} has {key} {text!r}; it must count bytes")
    return int(text)
