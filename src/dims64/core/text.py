"""Phrases that error messages share."""

from collections.abc import Iterable

MAX_LINE = 200
_MOST_LISTED = 30


def a(value: object) -> str:
    """The name of its type, with an article: "an int"."""
    name = type(value).__name__
    return f"{'an' if name.lower().startswith(('a', 'e', 'i', 'o', 'nd')) else 'a'} {name}"


def listing(names: Iterable[str]) -> str:
    """`'a', 'b' and 'c'`, cut short if there are very many."""
    quoted = [repr(name) for name in names]
    if len(quoted) > _MOST_LISTED:
        quoted[_MOST_LISTED:] = [f"{len(quoted) - _MOST_LISTED} more"]
    *most, last = quoted or ["none"]
    return f"{', '.join(most)} and {last}" if most else last


def choices(wrong: str, known: Iterable[str]) -> str:
    """Lists the known names, after the one that is nearest to a wrong one."""
    from difflib import get_close_matches

    names = list(known)
    folded = {name.lower(): name for name in names}
    nearest = get_close_matches(wrong.lower(), folded, n=1, cutoff=0.5)
    guess = f"did you mean {folded[nearest[0]]!r}? " if nearest else ""
    return f"{guess}known: {listing(names)}"


def printable(text: str) -> str:
    """Escapes what a terminal would act on, since names come from files that others wrote."""
    return "".join(c if c.isprintable() or c == "\n" else repr(c)[1:-1] for c in text)


def is_unicode(text: str) -> bool:
    """False for a file name or argument whose bytes were not UTF-8."""
    return text.encode(errors="ignore").decode() == text


def shortened(text: str, limit: int = MAX_LINE) -> str:
    """Cuts the middle out of each line that is longer than `limit`."""
    head, tail = limit * 2 // 3, limit - limit * 2 // 3 - 3
    lines = text.split("\n")
    return "\n".join(
        f"{each[:head]} … {each[-tail:]}" if len(each) > limit else each for each in lines
    )


def with_short_explanation(message: str) -> str:
    """Keeps a message's first line whole, and shortens those below it."""
    first, newline, rest = message.partition("\n")
    return first + newline + shortened(rest)


def byte_size(count: int | None) -> str:
    if count is None:
        return "unknown"
    for unit, size in (("GiB", 2**30), ("MiB", 2**20), ("KiB", 2**10)):
        if count >= size:
            return f"{count / size:.1f} {unit}"
    return f"{count} B"
