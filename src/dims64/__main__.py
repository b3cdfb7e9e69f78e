"""The `dims64` process."""

import gc
import sys
from typing import NoReturn


def run() -> NoReturn:
    """Runs the command and exits. It tunes the cycle collector, which `main` leaves alone."""
    gc.set_threshold(20_000)  # nearly all that a command allocates lives until it ends
    from dims64.cli import main

    status = main()
    gc.freeze()  # or Python would search every object for cycles on its way out
    sys.exit(status)


if __name__ == "__main__":
    run()
