"""C source text: identifiers, literals, comments and templates. A model's names stay text."""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from textwrap import wrap

from dims64.core.dims import INT64_MAX
from dims64.core.text import shortened
from dims64.errors import UsageError
from dims64.profile.checked import Checked

MAX_LITERAL_BYTES = 4095
"""The longest string that every C11 compiler must take."""
WIDTH = 100
INDENT = "    "

_MAX_SLUG = 40
_MAX_COMMENT = 400
# The innermost `$if NAME`, `$else` and `$end`, each on a line of its own.
_LINES = r"((?:(?!\$(?:if|else|end)\b).*\n)*)"
_CHOICE = re.compile(rf"^\$if (\w+)\n{_LINES}(?:\$else\n{_LINES})?\$end\n", re.M)
_PLACEHOLDERS = re.compile(r"^( *)\$(\w+)\n|\$(\w+)|\b(prefix|PREFIX)_", re.M)


class Names:
    """The identifiers of one header. None can be a keyword or a macro of the user's program."""

    def __init__(self, prefix: str, checked: Checked) -> None:
        if not isinstance(prefix, str) or not re.fullmatch(r"[A-Za-z](_?[A-Za-z0-9])*", prefix):
            raise UsageError(
                f"the prefix {prefix!r} cannot start names in C; use letters and digits, with a "
                "letter first and single underscores between them"
            )
        if prefix.lower() == "dims64":
            raise UsageError(f"the prefix {prefix!r} is that of dims64.h; choose another")
        self.prefix, self.macro = prefix, prefix.upper()
        self.inputs = self._constants("INPUT", (each.name for each in checked.inputs))
        self.outputs = self._constants("OUTPUT", (each.name for each in checked.outputs))
        self.axes = self._constants("AXIS", checked.signature.places)
        self.locals = {name: f"{slug}_" for name, slug in _slugs(self.axes).items()}

    def fill(self, template: str, slots: Mapping[str, object] = {}) -> str:
        """Puts in the prefix and each `$slot`, in one pass. One alone on its line takes a list.

        Lines from `$if slot` to `$end` are kept only if that slot is not empty, so that a header
        has no code for what its engine lacks.
        """
        while _CHOICE.search(template):
            template = _CHOICE.sub(lambda m: m[2] if slots[m[1]] else m[3] or "", template)

        def replace(found: re.Match[str]) -> str:
            indent, block, word, prefix = found.groups()
            if prefix:
                return f"{self.prefix if prefix.islower() else self.macro}_"
            if word:
                return str(slots[word])
            lines = slots[block]
            assert isinstance(lines, list)
            return "".join(f"{part}\n" for line in lines for part in _folded(indent + line))

        return _PLACEHOLDERS.sub(replace, template)

    def _constants(self, kind: str, names: Iterable[str]) -> dict[str, str]:
        return {name: f"{self.macro}_{kind}_{slug.upper()}" for name, slug in _slugs(names).items()}


def template(name: str) -> str:
    return (Path(__file__).with_name("templates") / f"{name}.h.in").read_text(encoding="ascii")


def integer(number: int) -> str:
    return "INT64_MIN" if number < -INT64_MAX else str(number)


def boolean(truth: object) -> str:
    return "true" if truth else "false"


def utf8(text: str) -> bytes:
    return text.encode(errors="backslashreplace")


def string(text: str) -> str:
    """An ASCII literal of its UTF-8. A hex escape would swallow digits, and ?? starts trigraphs."""
    escaped = "".join(
        "\\" + chr(byte) if byte in b'"\\?' else chr(byte) if 32 <= byte < 127 else f"\\{byte:03o}"
        for byte in utf8(text)
    )
    return f'"{escaped}"'


def remark(text: str) -> str:
    """One line of ASCII that can neither end a comment, nor start one, nor hold a trigraph."""
    plain = "".join(c if " " <= c <= "~" else ascii(c)[1:-1] for c in text)
    plain = shortened(plain, _MAX_COMMENT).replace("…", "...")
    return re.sub(r"(?<=\*)(?=/)|(?<=/)(?=\*)|(?<=\?)(?=\?)", " ", plain)


def comment(text: str) -> list[str]:
    first, *rest = wrap(remark(text), WIDTH - 16, break_on_hyphens=False) or [""]
    *lines, last = [f"/* {first}", *(f" * {line}" for line in rest)]
    return [*lines, f"{last} */"]


def indented(lines: Iterable[str]) -> list[str]:
    return [INDENT + line for line in lines]


def guarded(test: str, statement: str) -> list[str]:
    line = f"if ({test}) {statement}"
    return [line] if len(line) + 8 <= WIDTH else [f"if ({test})", INDENT + statement]


def returning(subject: str, values: Mapping[str, str], otherwise: str) -> list[str]:
    """A switch that returns a value for each label."""
    if not values:
        return [f"(void){subject};", f"return {otherwise};"]
    rows = {f"case {label}:": value for label, value in values.items()} | {"default:": otherwise}
    cases = [(label, f"return {value};") for label, value in rows.items()]
    if all(len(f"{INDENT}{label} {action}") <= WIDTH for label, action in cases):
        lines = [" ".join(each) for each in cases]
    else:
        lines = [line for label, action in cases for line in (label, INDENT + action)]
    return [f"switch ({subject}) {{", *lines, "}"]


def _folded(line: str) -> list[str]:
    """Breaks a long line of code at its spaces. One with a string or a comment is left alone."""
    if len(line) <= WIDTH or re.search(r'"|/\*|^ +\* ', line):
        return [line.rstrip()]
    # A break falls only after a comma or an operator.
    glued = re.sub(r"(?<=[\w)\]]) ", "\0", line)
    margin = " " * (len(line) - len(line.lstrip())) + 2 * INDENT
    parts = wrap(
        glued, WIDTH, subsequent_indent=margin, break_long_words=False, break_on_hyphens=False
    )
    return [part.replace("\0", " ") for part in parts]


def _slugs(names: Iterable[str]) -> dict[str, str]:
    """Distinct lower-case words. Where two names give the same, the later gets a number."""
    slugs: dict[str, str] = {}
    taken: set[str] = set()
    for name in names:
        words = "_".join(re.findall(r"[a-z0-9]+", name.lower()))
        slug = stem = words[:_MAX_SLUG].rstrip("_") or "unnamed"
        if stem[0].isdigit():
            slug = stem = f"n{stem}"
        number = 1
        while slug in taken:
            slug = f"{stem}_{(number := number + 1)}"
        slugs[name] = slug
        taken.add(slug)
    return slugs
