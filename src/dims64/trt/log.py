"""Records what TensorRT logs, which is the only place where it gives the cause of a failure."""

import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from logging import DEBUG, ERROR, INFO, WARNING, getLogger
from types import ModuleType
from typing import Any

_LEVELS = {"INTERNAL_ERROR": ERROR, "ERROR": ERROR, "WARNING": WARNING, "INFO": INFO}
_SOURCE_LOCATION = re.compile(r"\s*\bIn \S+ at \S+:\d+|^\w+\.cpp:\d+: |^\[\S+\.cpp::\S+\] ")
# With no GPU, TensorRT logs this after any other error, and on its own in builds that succeed.
# CUDA's codes for no driver and no device are 35 and 100; TensorRT-RTX 1.4 gives none.
_NO_DRIVER = re.compile(
    r"\[\S+\.cpp::\S+\] Error Code 1: Cuda Runtime "
    r"\(In [\w:]+ at \S+(\)| \(cudaError (35|100):.*)$",
    re.MULTILINE,
)
_ROUTINE = re.compile(
    r"Make sure (in|out)put .* has Int64 binding|strongly typed is enabled by default"
    r"|The logger passed into \w+ differs"
)
_INCONSISTENT = "not self-consistent"
_INCONSISTENT_END = re.compile(rf"k(MIN|OPT|MAX) values are {_INCONSISTENT}")
_ACTIVATION_MEMORY = re.compile(r"Total Activation Memory: (\d+)")

_python_logger = getLogger("dims64.tensorrt")
_loggers: dict[type, Any] = {}  # never dropped: TensorRT keeps a global pointer to its first logger
_one_at_a_time = threading.RLock()  # a message does not say which build it belongs to
_recordings: list["Log"] = []


@dataclass
class Log:
    errors: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    inconsistencies: list[str] = field(default_factory=list)
    """Warnings that a profile's min or max cannot run."""
    failing_ends: dict[tuple[int, str], str] = field(default_factory=dict)
    """The same warnings, by the profile's index and "min", "opt" or "max"."""
    activation_bytes: list[int] = field(default_factory=list)
    """One for each profile."""
    has_messages: bool = False
    """False after a build means that TensorRT logged to another logger."""
    _driver_errors: list[str] = field(default_factory=list)

    def add(self, level: int, message: str) -> None:
        self.has_messages = True
        if level == ERROR:
            if _NO_DRIVER.match(message):
                self._driver_errors.append(_SOURCE_LOCATION.sub("", message))
            else:
                self.errors.append(tidy(message))
        elif level == WARNING:
            if end := _INCONSISTENT_END.search(message):
                # It names no profile, but each profile's messages end with its activation memory.
                self.failing_ends[len(self.activation_bytes), end[1].lower()] = tidy(message)
            (self.inconsistencies if _INCONSISTENT in message else self.warnings).append(
                tidy(message)
            )
        elif memory := _ACTIVATION_MEMORY.match(message):
            self.activation_bytes.append(int(memory[1]))

    def cause(self) -> str:
        messages = self.errors or self._driver_errors or self.warnings
        return "\n  ".join(dict.fromkeys(messages)) or "it logged no cause"

    def cause_of_failed_build(self) -> str:
        """A missing driver follows every error, so alone it is no more than a lead."""
        if self.errors or not self._driver_errors:
            return self.cause()
        return "\n  ".join(
            [*self.warnings, "it logged no cause; this model may build only on a GPU"]
        )


def tidy(message: str) -> str:
    """One line, without the driver's complaint or positions in TensorRT's own source."""
    return " ".join(_SOURCE_LOCATION.sub("", _NO_DRIVER.sub("", message)).split())


@contextmanager
def recording() -> Iterator[Log]:
    with _one_at_a_time:
        _recordings.append(Log())
        try:
            yield _recordings[-1]
        finally:
            ended = _recordings.pop()
            for outer in _recordings[-1:]:
                outer.warnings += ended.warnings


def logger_for(trt: ModuleType) -> Any:
    """An `ILogger` that feeds the open recording, and Python's logger `dims64.tensorrt`."""
    if trt.ILogger not in _loggers:
        severities = trt.ILogger.Severity.__members__
        levels = {each.value: _LEVELS.get(name, DEBUG) for name, each in severities.items()}

        class Logger(trt.ILogger):  # type: ignore[name-defined, misc]
            def log(self, severity: Any, message: str) -> None:
                level = levels[severity.value]
                if level == DEBUG and not _python_logger.isEnabledFor(DEBUG):
                    return  # a small model's build logs ten thousand of these
                if level == WARNING and _ROUTINE.search(message):
                    level = INFO
                for log in _recordings[-1:]:
                    log.add(level, message)
                    level = min(level, INFO)  # the build reports it, so do not print it twice
                if not _NO_DRIVER.match(message):
                    _python_logger.log(level, "%s", message)

        _loggers.setdefault(trt.ILogger, Logger())
    return _loggers[trt.ILogger]
