"""Where an engine's manifest lies, and which files are either."""

from pathlib import Path

from dims64.files import StrPath, file_errors

FORMAT_NAME = "dims64 engine manifest"

_SUFFIX = ".json"
_ENGINE_SUFFIXES = (".engine", ".plan", ".trt")
_ENGINE_STARTS = (b"ftrt", b"ptrt", b"vtrt")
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
    with file_errors("read", path), Path(path).open("rb") as file:
        head = file.read(_HEAD_BYTES)
    return (
        head.startswith(_ENGINE_STARTS)
        or FORMAT_NAME.encode() in head.replace(b"\0", b"")
        or Path(Path(path).name.lower().removesuffix(_SUFFIX)).suffix in _ENGINE_SUFFIXES
    )
