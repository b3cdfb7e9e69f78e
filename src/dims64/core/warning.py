"""Issues a `Dims64Warning` at the caller's own line."""

import sys
import traceback
import warnings
from itertools import takewhile

from dims64.errors import Dims64Warning


def warn(message: str) -> None:
    frames = traceback.walk_stack(sys._getframe())
    modules = (frame.f_globals.get("__name__", "") for frame, _ in frames)
    ours = list(takewhile(lambda name: name.startswith("dims64."), modules))
    warnings.warn(message, Dims64Warning, stacklevel=len(ours) + 1)
