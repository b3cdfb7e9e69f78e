"""Writes a profile file."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence

from dims64.core.files import StrPath, write_text
from dims64.core.text import MAX_LINE, printable, shortened
from dims64.errors import ProfileError
from dims64.profile.inputs import input_ranges
from dims64.profile.profile import Profile, Profiles, as_given, read_profiles, symbols_of
from dims64.profile.ranges import Range, ShapeRange
from dims64.profile.spelling import unquoted
from dims64.symbolic import TDim
from dims64.symbolic.tdim import is_symbol


def save_profiles(profiles: Profiles, path: StrPath, *, overwrite: bool = False) -> None:
    """Writes a file that `load_profiles` reads back.

    Args:
        profiles: One `Profile` or several, as `check` takes them.
        path: The TOML file to write.
        overwrite: Whether to replace a file that is there.

    Raises:
        FileError: The file exists, or cannot be written.
        ProfileError: Two profiles have one name.
    """
    write_text(profiles_text(read_profiles(profiles)), path, overwrite=overwrite)


def profiles_text(profiles: Sequence[Profile], heading: Iterable[str] = ()) -> str:
    needs_2 = any(p.derived or any(r.step != 1 for r in p.axes.values()) for p in profiles)
    lines = [*comments(heading), version_line(needs_2)]
    names: set[str | None] = set()
    for profile in profiles:
        if profile.name is not None and profile.name in names:
            raise ProfileError(f"two profiles are named {profile.name!r}; rename one")
        names.add(profile.name)
        lines += _profile_lines(profile)
    return "\n".join(lines) + "\n"


def version_line(has_steps_or_formulas: bool) -> str:
    """The oldest version that will do, so that earlier releases can read the file."""
    return f"version = {2 if has_steps_or_formulas else 1}"


def axis_value(given: Range | TDim) -> str:
    if isinstance(given, TDim):
        text = str(given)
        return quoted(text if text == unquoted(text) else f"({text})")
    return str(given.min) if len(set(given)) == 1 else ends(given.to_json())


def _profile_lines(profile: Profile) -> Iterator[str]:
    yield from ("", "[[profile]]")
    if profile.name is not None:
        yield f"name = {quoted(profile.name)}"
    inputs = {name: _input_value(name, profile) for name in profile.inputs}
    # An axis that stood only in expressions is no axis of the model, once they are worked out.
    worked_out, kept = set[str](), set[str]().union(*(f.symbols for f in profile.derived.values()))
    for name, given in profile.inputs.items():
        (kept if inputs[name].startswith("[") else worked_out).update(symbols_of(given))
    axes = {
        name: axis_value(given)
        for name, given in as_given(profile).items()
        if name in kept or name not in worked_out
    }
    for section, entries in (("axes", axes), ("inputs", inputs)):
        if entries:
            yield from ("", f"[profile.{section}]")
            yield from (f"{key(name)} = {value}" for name, value in entries.items())


def _input_value(name: str, profile: Profile) -> str:
    given = profile.inputs[name]
    if not isinstance(given, ShapeRange):
        if None not in (words := [_plain_extent(extent) for extent in given]):
            return f"[{', '.join(map(str, words))}]"
        given = ShapeRange.of_axes(input_ranges(name, given, profile.axes))
    if len(set(given)) == 1:
        return str(list(given.min))
    return ends({end: list(shape) for end, shape in given._asdict().items()})


def _plain_extent(extent: TDim) -> str | None:
    """A number or a name. A file holds no expressions."""
    if not extent.symbols:
        return str(extent)
    return quoted(min(extent.symbols)) if is_symbol(extent) else None


def ends(values: Mapping[str, object]) -> str:
    return f"{{ {', '.join(f'{end} = {value}' for end, value in values.items())} }}"


def key(name: str) -> str:
    return name if re.fullmatch(r"[A-Za-z0-9_-]+", name) else quoted(name)


def quoted(text: str) -> str:
    return f'"{"".join(map(_escaped, text))}"'


def _escaped(character: str) -> str:
    if character in '"\\':
        return "\\" + character
    if 0xD800 <= (code := ord(character)) <= 0xDFFF:
        raise ProfileError(f"a name holds {character!r}, which is not text; rename it")
    if character.isprintable():
        return character
    return f"\\u{code:04X}" if code <= 0xFFFF else f"\\U{code:08X}"


def comments(texts: Iterable[str]) -> Iterator[str]:
    """No name can end a comment early, whatever it holds."""
    return (
        f"# {line}".rstrip()
        for text in texts
        for line in shortened(printable(text), MAX_LINE - 2).split("\n")
    )
