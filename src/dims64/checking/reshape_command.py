"""Writes the `dims64 reshape` command that a message offers."""

from collections.abc import Mapping
from pathlib import Path

from dims64.core.shell import joined


def reshape_command(
    model: Path, label: str, axes: Mapping[str, int | str], *, batch: bool = False
) -> str:
    """Its result goes beside the model, as `<model>.<label>.onnx`."""
    words = [_as_word(model), *["--batch"] * batch]
    for text in (f"{key}={value}" for key, value in axes.items()):
        words += [f"--axis={text}"] if text.startswith("-") else ["--axis", text]
    output = model.parent / f"{model.stem}.{label}.onnx"
    return joined(["dims64", "reshape", *words, "-o", _as_word(output)])


def _as_word(path: Path) -> str:
    return f"./{path}" if str(path).startswith("-") else str(path)
