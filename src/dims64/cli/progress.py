"""Runs a build with a progress bar, and answers Ctrl-C at once."""

import os
import signal
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from threading import Lock
from typing import TypeVar

from dims64.cli.terminal import INTERRUPTED, errors
from dims64.core.compat import Self
from dims64.core.text import printable
from dims64.trt.progress import WRITING, Phase, ProgressCallback

_Result = TypeVar("_Result")
_SIGNAL_CHECK_SECONDS = 0.1  # on Windows, Ctrl-C does not interrupt a wait


class InterruptibleBuild:
    """Handles Ctrl-C inside a `with` block: it cancels the build, or says that it is too late."""

    def __init__(self) -> None:
        self._interrupted = False
        # Ctrl-C and the start of writing race for this lock. The winner decides how the build ends.
        self._outcome = Lock()
        self._previous_handler = signal.getsignal(signal.SIGINT)

    def __enter__(self) -> Self:
        if self._previous_handler != signal.SIG_IGN:  # as it is for a script's background job
            signal.signal(signal.SIGINT, self._on_interrupt)
        return self

    def __exit__(self, *exception: object) -> None:
        signal.signal(signal.SIGINT, self._previous_handler)

    def run(self, work: Callable[[ProgressCallback], _Result]) -> _Result:
        """The work gets a thread, since Python sees no signal while TensorRT holds the main one."""
        with _bar() as show, ThreadPoolExecutor(1) as pool:

            def report(phases: Sequence[Phase]) -> None:
                if self._interrupted:
                    raise KeyboardInterrupt
                if WRITING in phases and not self._outcome.acquire(blocking=False):
                    raise KeyboardInterrupt
                show(phases)

            building = pool.submit(work, report)
            while wait([building], _SIGNAL_CHECK_SECONDS).not_done:
                pass
            return building.result()

    def _on_interrupt(self, *_: object) -> None:
        if self._interrupted:
            errors.show_cursor()
            os._exit(INTERRUPTED)  # a normal exit would wait for the thread
        cancels = self._outcome.acquire(blocking=False)
        self._interrupted = True
        if cancels:
            errors.print("cancelling after TensorRT's current step; Ctrl-C again quits now")
        else:
            errors.print("the engine is built, and will be saved; Ctrl-C again quits now")


@contextmanager
def _bar() -> Iterator[ProgressCallback]:
    if not errors.is_terminal:
        yield lambda _: None
        return
    from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

    columns = BarColumn(), TimeElapsedColumn(), TextColumn("{task.description}", markup=False)
    with Progress(*columns, console=errors, transient=True, redirect_stdout=False) as bar:
        task = bar.add_task("Checking and parsing", total=None)

        def update(phases: Sequence[Phase]) -> None:
            if phases:
                done = 0.0
                for phase in reversed(phases):  # an inner phase fills one step of the outer
                    done = min(1, (phase.done + done) / max(phase.steps, 1))
                bar.update(task, total=1, completed=done, description=printable(phases[-1].name))

        yield update
