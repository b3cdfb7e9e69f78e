"""Reading and writing users' files, with errors that name the path."""

import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, TypeAlias

from dims64.errors import FileError, UsageError

StrPath: TypeAlias = str | os.PathLike[str]

ENGINE_STARTS = (b"ftrt", b"ptrt", b"vtrt")


@contextmanager
def file_errors(action: str, path: StrPath) -> Iterator[None]:
    """Turns an OSError into "cannot <action> <path>: <cause>"."""
    try:
        yield
    except FileError:
        raise
    except OSError as error:
        ours = FileError(f"cannot {action} {path}: {error.strerror or error}")
        ours.errno = error.errno
        raise ours from error


class StagedFile:
    """A temporary file that `commit` puts in place of `path`. Otherwise it is deleted."""

    def __init__(self, path: StrPath) -> None:
        self._path = path

    def __enter__(self) -> "StagedFile":
        with file_errors("write", self._path), ExitStack() as stack:
            self._temporary, self._target = stack.enter_context(_temporary_beside(self._path))
            self.file = self._temporary.open("wb")
            self._cleanup = stack.pop_all()
        return self

    def __exit__(self, *exception: object) -> None:
        with self._cleanup, suppress(OSError):  # on a full disk, closing fails as writing did
            self.file.close()

    def sync(self) -> None:
        self.file.flush()
        os.fsync(self.file.fileno())

    def commit(self) -> None:
        with file_errors("write", self._path):
            self.sync()
            self.file.close()
            self._temporary.replace(self._target)


@contextmanager
def replacing(path: StrPath) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` only once it is whole and on disk."""
    with StagedFile(path) as staged, file_errors("write", path):
        yield staged.file
        staged.commit()


def write_text(text: str, path: StrPath, *, overwrite: bool) -> None:
    if not overwrite:
        require_absent(path)
    with replacing(path) as file:
        file.write(text.encode())


def require_absent(path: StrPath) -> None:
    if os.path.lexists(path):
        raise FileError(
            f"{path} already exists; name another file, "
            "or replace it with --overwrite (overwrite=True in Python)"
        )


def require_writable(path: StrPath) -> None:
    """Fails now as `replacing` would later, so that no long build is lost to a typo."""
    with StagedFile(path):
        pass


def require_apart(written: Iterable[StrPath], read: Iterable[StrPath]) -> None:
    """Refuses to write over a file that is read, or to write one file twice, under any name."""
    sources = set(map(_identity, read))
    targets: dict[object, StrPath] = {}
    for path in written:
        identity = _identity(path)
        if identity in sources:
            raise UsageError(f"{path} is one of the files to read; name another file to write")
        if identity in targets:
            raise UsageError(
                f"{targets[identity]} and {path} would be written to one file; name two files"
            )
        targets[identity] = path


def _identity(path: StrPath) -> object:
    """Equal for all names of a file, even of one that does not exist yet."""
    target = Path(os.path.realpath(path))
    try:
        status = target.stat()
    except OSError:
        return target
    return (status.st_dev, status.st_ino) if status.st_ino else target  # 0 on some network drives


def require_no_pipe(path: StrPath) -> None:
    """For a file that is mapped or opened twice. Opening a pipe would use up its first bytes."""
    with file_errors("read", path):
        if Path(path).is_fifo() or Path(path).is_socket():
            raise FileError(f"cannot read {path}: it is a pipe; save it to a file, and name that")


@contextmanager
def _temporary_beside(path: StrPath) -> Iterator[tuple[Path, Path]]:
    target = Path(os.path.realpath(path))
    if os.fspath(path).endswith((os.sep, "/")) or (target.exists() and not target.is_file()):
        raise FileError(f"cannot write {path}: it is a folder or a device; name a file")
    if sys.platform == "win32" and target.exists():
        # Windows replaces no file that is read-only or open. Found out only at the end, that
        # would cost the work, and could part an engine from its manifest.
        try:
            target.open("r+b").close()
            target.rename(target)
        except PermissionError as error:
            raise FileError(
                f"cannot replace {path}: it is read-only, or another program has it open"
            ) from error
    temporary = target.with_name(f".dims64-{os.urandom(6).hex()}.tmp")
    temporary.touch(exist_ok=False)
    try:
        if target.exists():
            temporary.chmod(target.stat().st_mode)
        yield temporary, target
    finally:
        temporary.unlink(missing_ok=True)


def likely_cause(head: bytes) -> str | None:
    """What a file that failed to parse probably is, told from its first bytes."""
    if not head:
        return "the file is empty; fetch or write it again"
    if head.startswith(b"version https://git-lfs"):
        return "it is a Git LFS pointer; run `git lfs pull` to fetch the real file"
    if head.lstrip(b"\xef\xbb\xbf \t\r\n").lower().startswith((b"<!doctype", b"<html", b"<?xml")):
        return "it is a web page; download the raw file rather than the page that shows it"
    if head.startswith((b"PK\x03\x04", b"\x1f\x8b")):
        return "it is an archive or a PyTorch checkpoint; unpack or export it first"
    return None
