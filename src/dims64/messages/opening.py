"""Opens a file that holds one message."""

import mmap
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from dims64.core.files import StrPath, file_errors, likely_cause, require_no_pipe
from dims64.core.text import a
from dims64.errors import FormatError, ShapeError, ShapeOverflowError, ShapeTypeError
from dims64.messages.framing import MAX_MESSAGE_BYTES, FramingError

HEAD_BYTES = 4096


@contextmanager
def opened(path: StrPath, title: str) -> Iterator[memoryview]:
    """The file's bytes. Any fault found in them becomes "cannot read <path> as <title>"."""
    if not isinstance(path, str | os.PathLike):
        raise ShapeTypeError(f"expected the path of {title}, but got {a(path)}; save it to a file")
    require_no_pipe(path)
    try:
        with file_errors("read", path), Path(path).open("rb") as file:
            if cause := likely_cause(file.read(HEAD_BYTES)):
                raise FramingError(cause)
            if os.fstat(file.fileno()).st_size > MAX_MESSAGE_BYTES:
                raise FramingError(
                    "it passes protobuf's limit of 2 GiB; save it with external data"
                )
            # The map closes with its last view, which a traceback may hold for a while.
            data = memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
        yield data
    except (FramingError, FormatError, ShapeError, ShapeOverflowError) as error:
        raise FormatError(f"cannot read {path} as {title}: {error}") from error
