"""What the exporters read from checked ranges."""

from collections.abc import Iterable, Iterator
from reprlib import repr as brief
from typing import Protocol, TypeAlias

from dims64.errors import ProfileError, ShapeTypeError
from dims64.profile.buffers import Buffer
from dims64.profile.checked import Checked


class _HasChecked(Protocol):
    @property
    def checked(self) -> Checked: ...


Source: TypeAlias = Checked | _HasChecked


def checked_of(source: Source) -> Checked:
    checked = getattr(source, "checked", source)
    if not isinstance(checked, Checked):
        raise ShapeTypeError(
            f"cannot export {brief(source)}; give what `check` or `build` returns, or a Manifest"
        )
    refuse(
        f"the name {buffer.name!r} is empty or has a NUL, which no tool can pass on; rename it"
        for buffer in checked.buffers
        if not buffer.name or "\0" in buffer.name
    )
    return checked


def ranged_inputs(checked: Checked) -> list[str]:
    """The inputs that need a range: those with a dynamic axis, and the shape tensors."""
    return [
        buffer.name
        for buffer in checked.inputs
        if any(isinstance(variable, str) for variable in buffer.variables)
    ]


def numbers_of(checked: Checked, name: str) -> set[int]:
    """Every extent or value that any profile gives an input."""
    return {number for each in checked.profiles for shape in each.inputs[name] for number in shape}


def formatted(buffers: Iterable[Buffer]) -> list[Buffer]:
    return [buffer for buffer in buffers if buffer.format != "LINEAR"]


def list_faults(checked: Checked, tool: str, reserved: str) -> Iterator[str]:
    """What cannot stand in `a:1x3,b:1x3`, where names may hold no `reserved` character."""
    for name in ranged_inputs(checked):
        for character in reserved:
            if character in name:
                yield (
                    f"{tool} cannot spell input {name!r}: it splits at {character!r}, and has no "
                    "escape for it; rename the input"
                )
        if wide := [each for each in numbers_of(checked, name) if not -(2**31) <= each < 2**31]:
            yield (
                f"{tool} reads 32-bit numbers, but input {name!r} has the value "
                f"{max(wide, key=abs)}; narrow its range"
            )


def refuse(faults: Iterable[str]) -> None:
    if found := list(faults):
        raise ProfileError(*found)
