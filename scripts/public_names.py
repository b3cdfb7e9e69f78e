"""Lists the public names, with their arguments, flags and defaults."""

import contextlib
import inspect
import io
import re
from argparse import SUPPRESS, ArgumentParser
from importlib import import_module

import dims64.cuda
import dims64.layout
from dims64.cli import main

MODULES = (dims64, dims64.cuda, dims64.layout)
RAW = ("ffi", "lib")  # dims64.h documents these
# Users get these from calls, so their constructors are free to change.
RESULTS = ("Analysis", "BuiltEngine", "Checked", "Inspection", "Plan", "Reshaped", "Suggestion")


def signature(function):
    """Without types, which differ between versions of Python."""
    if str(getattr(function, "__text_signature__", "")).startswith(("($self", "($type")):
        return ""  # Python 3.13 makes one up for a method that is written in C
    try:
        parameters = inspect.signature(function).parameters.values()
    except (TypeError, ValueError):  # not callable, or written in C
        return ""
    bare = [each.replace(annotation=each.empty) for each in parameters if each.name != "self"]
    return str(inspect.Signature(bare))


def members(kind):
    ours = [base for base in kind.__mro__ if base.__module__.startswith("dims64")]
    names = {name for base in ours for name in (*vars(base), *inspect.get_annotations(base))}
    return sorted(name for name in names if not name.startswith("_"))


def python_surface():
    for module in MODULES:
        for short in module.__all__:
            name, value = f"{module.__name__}.{short}", getattr(module, short)
            yield name if short in RAW + RESULTS else name + signature(value)
            for member in members(value) if isinstance(value, type) else ():
                yield f"{name}.{member}{signature(getattr(value, member, None))}"


def help_text(*words):
    with contextlib.redirect_stdout(io.StringIO()) as text, contextlib.suppress(SystemExit):
        main([*words, "--help"])
    return text.getvalue()


def command_surface():
    for command in re.findall(r"^    (\w+)", help_text(), re.M):
        import_module(f"dims64.cli.{command}").add_arguments(parser := ArgumentParser())
        for action in parser._actions:
            words = ["dims64", command, *(action.option_strings or [action.dest.upper()])]
            if action.default is not SUPPRESS:
                yield " ".join(words) + (" required" if action.required else f"={action.default!r}")


def surface():
    return [*python_surface(), *command_surface()]
