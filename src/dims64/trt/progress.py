"""A build's progress, and cancelling it."""

import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from types import FrameType, ModuleType
from typing import Any, NamedTuple, TypeAlias


class Phase(NamedTuple):
    """A stage of a build, of whose `steps` the first `done` are finished."""

    name: str
    done: int
    steps: int


ProgressCallback: TypeAlias = Callable[[Sequence[Phase]], None]
"""Gets the open phases, outermost first. An exception from it cancels the build."""

WRITING = Phase("Writing the engine", 0, 1)
"""The last phase, which puts the files in place. Once it is reported, it is too late to cancel."""


class BuildWatcher:
    """Reports progress. It keeps an exception for later, since TensorRT's callbacks swallow any."""

    def __init__(self, callback: ProgressCallback | None) -> None:
        self._callback = callback
        self._phases: dict[str, Phase] = {}
        self._pending: BaseException | None = None

    def raise_pending(self) -> None:
        if self._pending is not None:
            raise self._pending

    def last_chance_to_cancel(self) -> None:
        self._phases = {WRITING.name: WRITING}
        self._report()
        self.raise_pending()

    @contextmanager
    def deferring_interrupts(self) -> Iterator[None]:
        """Ctrl-C is raised by `raise_pending` or at the end of the block, and nowhere else."""
        previous = signal.getsignal(signal.SIGINT)
        catching = callable(previous) and threading.current_thread() is threading.main_thread()

        def on_interrupt(number: int, frame: FrameType | None) -> None:
            if callable(previous):
                self._guard(previous, number, frame)

        if catching:
            signal.signal(signal.SIGINT, on_interrupt)
        try:
            yield
        finally:
            if catching:
                signal.signal(signal.SIGINT, previous)
            self.raise_pending()

    def monitor(self, trt: ModuleType) -> Any:
        watch, phases = self, self._phases

        class Monitor(trt.IProgressMonitor):  # type: ignore[name-defined, misc]
            def phase_start(self, phase_name: str, parent_phase: str, num_steps: int) -> None:
                phases[phase_name] = Phase(phase_name, 0, num_steps)
                watch._report()

            def step_complete(self, phase_name: str, step: int) -> bool:
                if phase_name in phases:
                    phases[phase_name] = phases[phase_name]._replace(done=step + 1)
                watch._report()
                return watch._pending is None

            def phase_finish(self, phase_name: str) -> None:
                phases.pop(phase_name, None)

        return Monitor()

    def _report(self) -> None:
        if self._callback is not None and self._pending is None:
            self._guard(self._callback, tuple(self._phases.values()))

    def _guard(self, function: Callable[..., object], *arguments: object) -> None:
        try:
            function(*arguments)
        except BaseException as error:
            self._pending = self._pending or error
