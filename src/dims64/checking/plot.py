"""Draws the accepted sizes of one or two axes."""

from collections.abc import Mapping, Sequence
from itertools import islice, product
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dims64.core.files import StrPath, replacing
from dims64.core.text import choices, listing, printable
from dims64.errors import MissingDependencyError, UsageError
from dims64.symbolic.sizes import AcceptedSizes, AxisSizes
from dims64.symbolic.sizes.words import state

MAX_SIZES = {1: 65_536, 2: 1024}
"""The most sizes along each axis, for a picture of one axis and of two."""

_FORMATS = ("png", "svg", "pdf")
_REFUSED, _ACCEPTED = "#ececec", "#1b6ca8"
_RUNS_SHOWN = 9
_MOST_TICKS = 12
_USUAL_WINDOW = 64
_MOST_RULES_IN_TITLE = 3


def draw(
    accepted: AcceptedSizes, path: StrPath, axes: Mapping[str, range | None], *, complete: bool
) -> None:
    format = Path(path).suffix.lower().removeprefix(".")
    if format not in _FORMATS:
        raise UsageError(f"cannot draw to {path}; end its name in .png, .svg or .pdf")
    windows = _windows(accepted, axes or dict.fromkeys(_restricted(accepted)))
    try:
        import matplotlib
    except ImportError as error:
        raise MissingDependencyError(
            "drawing needs matplotlib; install the extra dims64[plot]"
        ) from error
    # Names are text, so a `$` in one must not start a formula.
    with matplotlib.rc_context({"text.parse_math": False}), replacing(path) as file:
        _figure(accepted, windows, complete).savefig(file, format=format, dpi=150)


def accepted_grid(accepted: AcceptedSizes, windows: Mapping[str, range]) -> NDArray[np.bool_]:
    """Whether each size, or pair of sizes, meets the conditions that name no other axis."""
    masks = [
        np.array([size in accepted.axes[name].sizes for size in window])
        for name, window in windows.items()
    ]
    grid = masks[0] if len(masks) == 1 else np.logical_and.outer(*masks)
    if rules := [rule for rule in accepted.rules if rule.symbols <= windows.keys()]:
        sizes = product(*windows.values())
        for index, point in zip(np.ndindex(grid.shape), sizes, strict=True):
            if grid[index]:
                values = dict(zip(windows, point, strict=True))
                grid[index] = all(rule.holds(values) for rule in rules)
    return grid


def _restricted(accepted: AcceptedSizes) -> Sequence[str]:
    if not accepted.axes:
        raise UsageError("no input has a dynamic axis, so there is nothing to draw")
    limited = [name for name, axis in accepted.axes.items() if axis.causes]
    pairs = [sorted(rule.symbols) for rule in accepted.rules if len(rule.symbols) == 2]
    return pairs[0] if pairs and len(limited) < 2 else (limited or list(accepted.axes))[:2]


def _windows(accepted: AcceptedSizes, axes: Mapping[str, range | None]) -> dict[str, range]:
    if len(axes) not in MAX_SIZES:
        raise UsageError(f"a picture has one or two axes, not {listing(axes)}")
    most, windows = MAX_SIZES[len(axes)], {}
    for name, window in axes.items():
        if name not in accepted.axes:
            raise UsageError(f"there is no axis {name!r}; {choices(name, accepted.axes)}")
        axis = accepted.axes[name]
        window = _telling_window(axis)[:most] if window is None else window
        if not window or window[most:] or any(window[i] not in axis.domain for i in (0, -1)):
            raise UsageError(
                f"cannot draw {name} from {window.start} to {window.stop - 1}; give 1 to "
                f"{most:,} sizes between {axis.domain[0]} and {axis.domain[-1]}"
            )
        windows[name] = window
    return windows


def _telling_window(axis: AxisSizes) -> range:
    """From 1 to a little past the last edge, or past the first few of a pattern."""
    runs = islice(axis.sizes.between(1, axis.domain[-1]).runs(), _RUNS_SHOWN)
    edges = [edge for run in runs for edge in (run[0], run[-1]) if edge < axis.domain[-1] // 2]
    return range(1, max(_USUAL_WINDOW, max(edges, default=0) * 5 // 4) + 1)


def _figure(accepted: AcceptedSizes, windows: Mapping[str, range], complete: bool) -> Any:
    from matplotlib.colors import ListedColormap
    from matplotlib.figure import Figure
    from matplotlib.patches import Patch
    from matplotlib.ticker import MultipleLocator

    grid = accepted_grid(accepted, windows)
    names, spans = list(windows), [(each[0] - 0.5, each[-1] + 0.5) for each in windows.values()]
    figure = Figure(figsize=(8, 2.4 if len(names) == 1 else 8.4), layout="constrained")
    plot = figure.subplots()
    if len(names) == 1:
        edges = np.flatnonzero(np.diff(grid, prepend=False, append=False)).reshape(-1, 2)
        bars = [(spans[0][0] + start, stop - start) for start, stop in edges]
        # An outline keeps a lone size visible among thousands.
        plot.broken_barh(bars, (0, 1), color=_ACCEPTED, linewidth=0.5)
        plot.set(xlim=spans[0], ylim=(0, 1), yticks=[], facecolor=_REFUSED)
    else:
        colors, extent = ListedColormap([_REFUSED, _ACCEPTED]), (*spans[0], *spans[1])
        look: dict[str, Any] = {"origin": "lower", "aspect": "auto", "interpolation": "nearest"}
        plot.imshow(grid.T, cmap=colors, vmin=0, vmax=1, extent=extent, **look)
        plot.set_ylabel(printable(names[1]))
    plot.set_xlabel(printable(names[0]))
    for axis, window in zip((plot.xaxis, plot.yaxis), windows.values(), strict=False):
        # Limits and steps are mostly powers of two, so ticks are too.
        axis.set_major_locator(MultipleLocator(2 ** (len(window) // _MOST_TICKS).bit_length()))
    rules = [rule for rule in accepted.rules if rule.symbols <= windows.keys()]
    lines = [f"{name}: {accepted.axes[name]}" for name in names if accepted.axes[name].causes]
    lines += map(state, rules[:_MOST_RULES_IN_TITLE])
    plot.set_title(printable("\n".join(lines) or "no limit found"), loc="left", size=10, wrap=True)
    others = any(r.symbols & windows.keys() and r not in rules for r in accepted.rules)
    label = "accepted" if complete and not others else "not refused by these axes alone"
    keys = [Patch(color=_ACCEPTED, label=label), Patch(color=_REFUSED, label="refused")]
    figure.legend(handles=keys, loc="outside lower right", ncols=2, frameon=False)
    return figure
