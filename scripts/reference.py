"""Writes docs/reference.md from the docstrings, and pins the public names for the tests."""

import ast
import inspect
import re
import textwrap
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from public_names import MODULES, RESULTS, members, signature, surface

ROOT = Path(__file__).parents[1]
PAGE, PINNED = ROOT / "docs/reference.md", ROOT / "tests/project/public.txt"

INTRODUCTION = """# Python reference

Every public name, from its docstring; `scripts/reference.py` writes this page.
A name is in `dims64` unless it starts with `cuda.` or `layout.`.
For the commands, run `dims64 COMMAND --help`.
"""
# Each section takes the names that these packages define.
SECTIONS = {
    "Reading and repairing a model": ("analysis", "signature", "rewrite", "checking"),
    "Ranges and checks": ("profile", "compatibility", "traffic", "interop"),
    "Networks and builds": ("trt", "_native"),
    "Serving": ("manifest", "cuda"),
    "Shapes": ("core", "symbolic"),
    "Memory formats and messages": ("layout", "messages"),
    "Errors": ("errors",),
}
# Values have no docstrings of their own.
VALUES = {
    "ELEMENT_TYPES": ("core", "Every `ElementType`, as a tuple."),
    "ffi": ("core", "The extension's `cffi.FFI`, which knows the struct."),
    "lib": ("core", "The helpers of `dims64.h`, to be called through cffi."),
    "layout.FORMATS": ("layout", "Every `Format`, as a tuple."),
}


class Entry(NamedTuple):
    name: str
    package: str
    call: str
    text: str
    owner: str = ""


def markdown(docstring):
    """Turns the sections Args, Returns and Raises into lists and paragraphs."""

    def section(match):
        title, body = match[1], textwrap.dedent(match[2])
        items = [" ".join(item.split()) for item in re.split(r"\n(?=\S)", body)]
        if title == "Returns":
            return f"Returns: {' '.join(items)}\n"
        items = [re.sub(r"^(.*?): ", r"`\1`: ", item) for item in items]
        if title == "Raises":
            return f"Raises {' '.join(items)}\n"
        return "".join(f"- {item}\n" for item in items)

    pattern = r"^(Args|Returns|Raises|Attributes):\n((?: {4}.*\n)+)"
    return re.sub(pattern, section, docstring + "\n", flags=re.M).strip()


def fields(kind):
    """Each annotated attribute's type, and the string below it, which Python does not keep."""
    found = {}
    for base in reversed(kind.__mro__):
        if base.__module__.startswith("dims64."):
            body = ast.parse(inspect.getsource(base)).body[0].body
            for line, below in pairwise([*body, None]):
                if isinstance(line, ast.AnnAssign):
                    text = below.value.value if isinstance(below, ast.Expr) else ""
                    found[line.target.id] = f"(`{ast.unparse(line.annotation)}`) {text}"
    return found


def package_of(value):
    if isinstance(value, type) and issubclass(value, Exception):
        return "errors"
    return value.__module__.partition(".")[2].partition(".")[0] or "core"


def entries():
    seen = set()
    for module in MODULES:
        for short in module.__all__:
            name = f"{module.__name__}.{short}".removeprefix("dims64.")
            value = getattr(module, short)
            if name in VALUES:
                yield Entry(name, VALUES[name][0], "", VALUES[name][1])
            elif value not in seen:  # `Layout` is in two modules
                seen.add(value)
                yield from entries_of(name, value)


def entries_of(name, value):
    package, text = package_of(value), markdown(inspect.getdoc(value) or "")
    if package == "errors":
        bases = " and ".join(f"`{base.__name__}`" for base in value.__bases__)
        yield Entry(name, package, "", f"{text} It derives from {bases}.")
    else:
        yield Entry(name, package, "" if name in RESULTS else signature(value), text)
    if not isinstance(value, type):
        return
    attributes = fields(value)
    for member in members(value):
        if f"- `{member}`: " in text:
            continue  # it is described as an argument
        if member in attributes:
            yield Entry(member, package, "", " ".join(attributes[member].split()), name)
        elif inspect.isroutine(own := getattr(value, member)) or inspect.isdatadescriptor(own):
            yield Entry(member, package, signature(own), markdown(inspect.getdoc(own) or ""), name)


def entry_text(entry):
    if entry.owner:
        text = textwrap.indent(entry.text, "  ").lstrip()
        return f"- **`{entry.name}{entry.call}`** {text}\n"
    call = f"`{entry.name}{entry.call}`\n\n" if entry.call else ""
    return f"\n### `{entry.name}`\n\n{call}{entry.text}\n\n"


def page():
    by_title = {title: [] for title in SECTIONS}
    for entry in entries():
        (title,) = (title for title, packages in SECTIONS.items() if entry.package in packages)
        by_title[title].append(entry)
    contents, sections = "", ""
    for title, own in by_title.items():
        names = (entry.name for entry in own if not entry.owner)
        links = (f"[{name}](#{name.lower().replace('.', '')})" for name in names)
        contents += f"- **{title}:** {', '.join(links)}\n"
        sections += f"\n## {title}\n" + "".join(map(entry_text, own))
    return re.sub(r"\n{3,}", "\n\n", f"{INTRODUCTION}\n{contents}{sections}").rstrip() + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
    PINNED.write_text("".join(f"{line}\n" for line in surface()), "utf-8")
