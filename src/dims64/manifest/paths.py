"""Where an engine's manifest lies, and which files are either."""

from pathlib import Path

from dims64.core.files import ENGINE_STARTS, StrPath, file_errors
from dims64.errors import UsageError

FORMAT_NAME = "dims64 engine manifest"

_SUFFIX = ".json"
_ENGINE_SUFFIXES = (".engine", ".plan", ".trt")
_HEAD_BYTES = 256


def manifest_of(engine: StrPath) -> Path:
    return Path(f"{Path(engine)}{_SUFFIX}")


def engine_and_manifest(either: StrPath) -> tuple[Path, Path]:
    path = Path(either)
    if path.suffix.lower() == _SUFFIX and not manifest_of(path).exists():
        return path.with_suffix(""), path
    return path, manifest_of(path)


def is_engine(path: StrPath) -> bool:
    """Whether the file is an engine or an engine's manifest, even a damaged one."""
    suffix = Path(Path(path).name.lower().removesuffix(_SUFFIX)).suffix
    head = _head(path)
    return head.startswith(ENGINE_STARTS) or _is_manifest(head) or suffix in _ENGINE_SUFFIXES


def require_replaceable(engine: StrPath) -> None:
    """Refuses a name that would cost the user a file which no build wrote."""
    if Path(engine).suffix.lower() == ".onnx":
        raise UsageError(f"{engine} is a model's name; end an engine's in .engine")
    own = manifest_of(engine)
    if own.is_file() and not is_engine(own):
        raise UsageError(
            f"the engine's manifest would replace {own}, which is another kind of file; "
            "move it, or end the engine's name in .engine"
        )


def _head(path: StrPath) -> bytes:
    with file_errors("read", path), Path(path).open("rb") as file:
        return file.read(_HEAD_BYTES)


def _is_manifest(head: bytes) -> bool:
    return FORMAT_NAME.encode() in head.replace(b"\0", b"")
