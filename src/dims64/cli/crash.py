"""Says so when TensorRT crashes, where the process would otherwise die in silence."""

import json
from collections.abc import Iterator
from contextlib import contextmanager

from dims64 import _native
from dims64.cli.terminal import errors
from dims64.core.text import printable

_SHOW_CURSOR = "\n\x1b[?25h"  # the progress bar has hidden it


@contextmanager
def reporting_crashes(model: str, output: str, as_json: bool) -> Iterator[None]:
    """A crash inside exits with 1. Files are replaced only after TensorRT has returned."""
    message = printable(
        f"TensorRT crashed while it built {model}; {output} was not changed\n"
        "  this is a bug in TensorRT or in a plugin; --verbose shows how far it got\n"
        "  try another release of TensorRT, or export the model at another opset"
    )
    document = json.dumps({"ok": False, "errors": [message]}, indent=2) + "\n" if as_json else ""
    text = f"{_SHOW_CURSOR if errors.is_terminal else ''}error: {message}\n"
    _native.catch_crashes(document.encode(), text.encode(errors.encoding, "backslashreplace"))
    try:
        yield
    finally:
        _native.release_crashes()
