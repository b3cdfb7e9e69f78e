"""Whose limits apply: a release of TensorRT or TensorRT-RTX, or several if it is left open."""

import re
import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache
from importlib.machinery import ModuleSpec
from importlib.util import find_spec
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from dims64.errors import UsageError

BACKENDS = {"tensorrt": "tensorrt", "rtx": "tensorrt_rtx"}
"""Each backend's name, which is also its extra, and its module."""

_TITLES = {"tensorrt": "TensorRT", "rtx": "TensorRT-RTX"}
_FIRST_MAJOR = {"tensorrt": 10, "rtx": 1}
_SPELLING = r"(?:tensorrt|trt)?[-_ ]?(rtx)?[-_ ]?v?(?:(\d{1,3})(?:\.(\d{1,3}|x))?[.\d]*)?"


class Release(NamedTuple):
    backend: str
    major: int
    minor: int

    def __str__(self) -> str:
        return f"{_TITLES[self.backend]} {self.major}.{self.minor}"


KNOWN = (
    *(Release("tensorrt", 10, minor) for minor in range(17)),
    *(Release("tensorrt", 11, minor) for minor in range(6)),
    *(Release("rtx", 1, minor) for minor in range(4, 8)),
)
"""The releases that the table of limits describes, each backend's oldest first."""


@cache
def releases(*spans: str) -> frozenset[Release]:
    """The known releases in spans such as "10.0-10.10", "10.12-", "rtx" and "rtx 1.4"."""
    chosen: set[Release] = set()
    for span in spans:
        backend = "rtx" if span.startswith("rtx") else "tensorrt"
        first, dash, last = span.removeprefix(backend).strip().partition("-")
        low, high = (tuple(map(int, filter(None, end.split(".")))) for end in (first, last))
        high = high if dash else low
        own = (each for each in KNOWN if each.backend == backend)
        chosen.update(each for each in own if low <= each[1:] and each[1:][: len(high)] <= high)
    return frozenset(chosen)


def nearest_known(release: Release) -> Release:
    own = [each for each in KNOWN if each.backend == release.backend]
    return max((each for each in own if each <= release), default=own[0])


def release_names(chosen: Iterable[Release]) -> list[str]:
    """As "TensorRT 10.0 to 10.10" and "TensorRT-RTX". Every known release is just "TensorRT"."""
    chosen = set(chosen)
    if chosen.issuperset(KNOWN):
        return ["TensorRT"]
    names = [str(each) for each in sorted(chosen.difference(KNOWN))]
    for (backend, is_chosen), group in groupby(KNOWN, lambda each: (each.backend, each in chosen)):
        if is_chosen and (run := set(group)) == releases(backend):
            names.append("TensorRT-RTX" if backend == "rtx" else "TensorRT proper")
        elif is_chosen:
            names.append(span_name(run))
    return names


def span_name(run: Iterable[Release]) -> str:
    """As "TensorRT-RTX 1.4 to 1.7", for consecutive releases of one backend."""
    first, *rest = sorted(run)
    return f"{first} to {rest[-1].major}.{rest[-1].minor}" if rest else str(first)


@dataclass(frozen=True)
class Target:
    releases: tuple[Release, ...] = KNOWN
    """All that it may be."""
    has_plugin: Callable[[str], bool] | None = None
    """Whether a plugin of some name is there. Only a build can tell."""
    has_own_settings: bool = False
    """Whether a build names its GPUs or changes the builder's settings, which decide kernels."""
    falls_back: bool = False
    """Whether a tool runs it that leaves to others the nodes that TensorRT does not take."""
    fixes_axes: bool = True
    """Whether dims64 builds the engine, and so can fix an axis of one size for the parser."""

    def __str__(self) -> str:
        return (
            "any TensorRT" if self.releases == KNOWN else " and ".join(release_names(self.releases))
        )


def read_target(text: str | Target | None) -> Target:
    """Reads "10.3", "11", "rtx", "rtx-1.4" or "tensorrt". What it leaves open is as installed."""
    if isinstance(text, Target):
        return text
    if text is None:
        release = installed_release()
        return Target((release,) if release else KNOWN)
    spelled = str(text).strip().lower()
    match = re.fullmatch(_SPELLING, spelled) if spelled and not isinstance(text, float) else None
    if match is None:
        raise UsageError(
            f"cannot read {text!r} as a TensorRT; write the text 10.3, 11, rtx or rtx-1.4"
        )
    backend, major, minor = match[1] or "tensorrt", match[2], match[3]
    if major and int(major) < _FIRST_MAJOR[backend]:
        raise UsageError(
            f"dims64 knows TensorRT from 10 on, not {text!r}; for TensorRT-RTX, write rtx-1.4"
        )
    if minor not in (None, "x"):
        return Target((Release(backend, int(major), int(minor)),))
    if (own := installed_release(backend)) and (not major or own.major == int(major)):
        return Target((own,))
    fitting = releases(f"{backend} {major or ''}")
    return Target(tuple(sorted(fitting)) or (Release(backend, int(major), 0),))


def installed_module(backend: str | None = None) -> str | None:
    """The module that a build imports: one that is already imported, or the first installed."""
    return spec.name if (spec := _installed_spec(backend)) else None


def _installed_spec(backend: str | None) -> ModuleSpec | None:
    modules = [BACKENDS[backend]] if backend else BACKENDS.values()
    specs = map(find_spec, sorted(modules, key=lambda name: name not in sys.modules))
    return next(filter(None, specs), None)


def installed_release(backend: str | None = None) -> Release | None:
    """The one that a build would use, found without loading it."""
    if not (spec := _installed_spec(backend)) or not spec.origin:
        return None
    module = spec.name
    version = getattr(sys.modules.get(module), "__version__", "") or _metadata_version(
        module, spec.origin
    )
    numbers = re.match(r"(\d+)\.(\d+)", version)
    name = next(name for name, each in BACKENDS.items() if each == module)
    return Release(name, int(numbers[1]), int(numbers[2])) if numbers else None


@cache
def _metadata_version(module: str, origin: str) -> str:
    """From its folder's name, since importlib.metadata takes longer to load than a check takes."""
    folders = sorted(each.name for each in Path(origin).parents[1].glob(f"{module}*-info"))
    own = (re.match(rf"{module}(?:_cu\d+)?-(.*)", name) for name in folders)
    return next((match[1] for match in own if match), "")
