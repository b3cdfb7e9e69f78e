"""Runs a build with a progress bar, and answers Ctrl-C at once."""

import os
import signal
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

from dims64.cli.terminal import INTERRUPTED, errors
from dims64.core.text import printable
from dims64.trt.progress import Phase, ProgressCallback

_Result = TypeVar("_Result")


def with_progress(work: Callable[[ProgressCallback], _Result]) -> _Result:
    """The work gets a thread, since Python sees no signal while TensorRT holds the main one."""
    interrupts = 0
    with _bar() as show:

        def report(phases: Sequence[Phase]) -> None:
            if interrupts:
                raise KeyboardInterrupt
            show(phases)

        def on_interrupt(*_: object) -> None:
            nonlocal interrupts
            interrupts += 1
            if interrupts > 1:
                errors.show_cursor()
                os._exit(INTERRUPTED)  # a normal exit would wait for the thread
            errors.print("cancelling after TensorRT's current step; Ctrl-C again quits now")

        previous = signal.signal(signal.SIGINT, on_interrupt)
        try:
            with ThreadPoolExecutor(1) as pool:
                return pool.submit(work, report).result()
        finally:
            signal.signal(signal.SIGINT, previous)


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
