"""What `suggest` found, as figures, as a report and as a profile file."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from dims64.core.files import StrPath, write_text
from dims64.profile.file.writing import profiles_text
from dims64.profile.profile import Profile, as_given
from dims64.traffic.cells import Integers

_MOST_REASONS = 10


@dataclass(frozen=True)
class Choice:
    """Some profiles, and how they serve the requests that the model can run.

    A request goes to the profile with the nearest opt among those that hold it, the first on a tie.
    """

    profiles: tuple[Profile, ...]
    served: tuple[int, ...]
    """How many requests go to each profile."""
    coverage: float
    """The share of requests that some profile holds."""
    cost: float
    """The mean, over those requests, of the sum over logged axes of |size - opt|."""

    def to_json(self) -> dict[str, Any]:
        """The profiles and their figures."""
        profiles = [
            {
                "name": profile.name,
                "axes": {name: given.to_json() for name, given in profile.axes.items()},
                "derived": {name: str(formula) for name, formula in profile.derived.items()},
                "requests": requests,
            }
            for profile, requests in zip(self.profiles, self.served, strict=True)
        ]
        return {"profiles": profiles, "coverage": self.coverage, "cost": self.cost}

    def summary(self) -> str:
        """One line of profiles, coverage and cost. Coverage is rounded down, so 100% is all."""
        percent = int(self.coverage * 10_000 + 1e-9) / 100
        profiles = _counted(len(self.profiles), "profile")
        return f"{profiles}: coverage {percent:g}%, cost {self.cost:,.2f}"


@dataclass(frozen=True, eq=False)
class Refusal:
    """The requests that the model cannot run for one reason."""

    reason: str
    explanation: str
    requests: int
    places: Integers
    """Each request's line, counted from 1; for an array or a list, its row, counted from 0."""
    examples: Mapping[int, str]
    """A few distinct requests as text, by line or row."""


@dataclass(frozen=True)
class Suggestion(Choice):
    """The profiles that `suggest` chose, and how well they serve the log."""

    single: Choice
    """What one profile does for the same requests."""
    requests: int
    """All that were logged, the refused ones too."""
    distinct_shapes: int
    """Among those that can run."""
    refused: tuple[Refusal, ...]
    is_optimal: bool
    """Whether no other profiles that hold the same requests can have a lower cost."""
    conditions_complete: bool
    """False if part of the graph could not be analysed, so that it may refuse other sizes."""
    unit: str
    """What a refusal's places count: "line" or "row"."""
    counted_by: str | None
    """The column that said how many requests each row stands for, if there was one."""

    def save(self, path: StrPath, *, overwrite: bool = False) -> None:
        """Writes the profiles as a profile file.

        Args:
            path: The file to write.
            overwrite: Replace the file if it exists.

        Raises:
            FileError: It exists, or cannot be written.
        """
        write_text(self.to_toml(), path, overwrite=overwrite)

    def to_toml(self) -> str:
        """The text of the profile file."""
        origin = f"Chosen by `dims64 suggest` for {_counted(self.requests, 'request')}."
        return profiles_text(self.profiles, [origin, *self._figures()])

    def to_json(self) -> dict[str, Any]:
        """The report, as `dims64 suggest --json` prints it."""
        refused = [
            {
                "reason": each.reason,
                "explanation": each.explanation,
                "requests": each.requests,
                f"{self.unit}s": each.places.tolist(),
            }
            for each in self.refused
        ]
        return super().to_json() | {
            "single": self.single.to_json(),
            "requests": self.requests,
            "distinct_shapes": self.distinct_shapes,
            "refused": refused,
            "is_optimal": self.is_optimal,
            "conditions_complete": self.conditions_complete,
        }

    def __str__(self) -> str:
        runnable = self.requests - sum(each.requests for each in self.refused)
        shapes = _counted(self.distinct_shapes, "distinct shape")
        lines = [f"{_counted(self.requests, 'request')}; {runnable:,} can run, with {shapes}"]
        if self.counted_by is not None:
            lines.append(f"each {self.unit} stands for as many as its {self.counted_by!r} says")
        lines += refusal_lines(self.refused, self.unit)
        lines.append("")
        for profile, requests in zip(self.profiles, self.served, strict=True):
            ranges = "  ".join(f"{name}={given}" for name, given in as_given(profile).items())
            lines.append(f"{profile.name}: {ranges}  ({_counted(requests, 'request')})")
        return "\n".join([*lines, "", *self._figures()])

    def _figures(self) -> Iterator[str]:
        how = "the least possible" if self.is_optimal else "the least found, not proved the least"
        yield f"{self.summary()} ({how})"
        if len(self.profiles) > 1:
            yield self.single.summary()
        yield "Coverage is of the requests that can run. Cost is a request's mean distance from its"
        yield "profile's opt, summed over axes. It is not latency, which was not measured."
        if not self.conditions_complete:
            yield "Part of the graph could not be analysed, so other sizes may fail too."


def refusal_lines(refused: tuple[Refusal, ...], unit: str) -> Iterator[str]:
    for each in refused[:_MOST_REASONS]:
        yield f"{each.requests:,} cannot run: {each.reason}"
        yield f"  {each.explanation}"
        yield from (f"  {unit} {place}: {text}" for place, text in each.examples.items())
        if more := len(each.places) - len(each.examples):
            yield f"  and {_counted(more, f'more {unit}')}"
    if rest := refused[_MOST_REASONS:]:
        yield f"{sum(each.requests for each in rest):,} cannot run for other reasons"


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
