"""Says so when TensorRT crashes, where the process would otherwise die in silence."""

import json
from collections.abc import Callable, Sequence
from typing import TypeVar

from dims64 import _native
from dims64.cli.terminal import errors
from dims64.core.text import printable
from dims64.trt.progress import WRITING, Phase, ProgressCallback

_Result = TypeVar("_Result")
_SHOW_CURSOR = "\n\x1b[?25h"  # the progress bar has hidden it


def reporting_crashes(
    build: Callable[[ProgressCallback], _Result], model: str, output: str, as_json: bool
) -> Callable[[ProgressCallback], _Result]:
    """The same build, in which a crash exits with 1. It guards the stack of the calling thread."""
    message = printable(
        f"TensorRT crashed while it built {model}; {output} was not changed\n"
        "  this is a bug in TensorRT or in a plugin; --verbose shows how far it got\n"
        "  try another release of TensorRT, or export the model at another opset"
    )
    document = json.dumps({"ok": False, "errors": [message]}, indent=2) + "\n" if as_json else ""
    text = f"{_SHOW_CURSOR if errors.is_terminal else ''}error: {message}\n"

    def guarded(progress: ProgressCallback) -> _Result:
        def report(phases: Sequence[Phase]) -> None:
            progress(phases)
            if WRITING in phases:  # TensorRT's part is over, and the files are about to change
                _native.release_crashes()

        _native.catch_crashes(document.encode(), text.encode(errors.encoding, "backslashreplace"))
        try:
            return build(report)
        finally:
            _native.release_crashes()

    return guarded
