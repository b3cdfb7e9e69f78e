"""Opens the engine that a model is to replace."""

from contextlib import suppress
from os import PathLike
from reprlib import repr as brief
from typing import Any

from dims64.checking.tensorrt.target import Target, read_target
from dims64.core.files import StrPath
from dims64.errors import ShapeTypeError, UsageError
from dims64.manifest import Manifest
from dims64.manifest.paths import engine_and_manifest
from dims64.profile.checked import Checked


def load_manifest(path: StrPath) -> Manifest:
    """The engine itself need not be there. If it is, the two must match."""
    engine, _ = engine_and_manifest(path)
    return Manifest.load(path, verify=engine.exists())


def open_old_engine(against: Any, tensorrt: str | Target | None) -> tuple[Checked, Target]:
    """`against` is a path, a `Manifest`, or what `build` or `check` returns."""
    if isinstance(against, str | PathLike):
        against = load_manifest(against)
    checked = getattr(against, "checked", against)
    if not isinstance(checked, Checked):
        raise ShapeTypeError(f"against is {brief(against)}; give an engine's path, or a Manifest")
    return checked, target_for(getattr(against, "manifest", against), tensorrt)


def target_for(old: Manifest | Checked | None, tensorrt: str | Target | None) -> Target:
    """Whose limits apply. By default, those of the release that built the old engine."""
    if tensorrt is None and isinstance(old, Manifest) and any(map(str.isdigit, old.tensorrt)):
        with suppress(UsageError):
            return read_target(old.tensorrt)
    return read_target(tensorrt)
