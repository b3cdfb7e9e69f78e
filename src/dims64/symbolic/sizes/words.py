"""Sets of sizes and conditions, in plain words."""

from itertools import islice

from dims64.symbolic.condition import Condition
from dims64.symbolic.sizes.sets import SizeSet
from dims64.symbolic.tdim import TDim, is_symbol

_RUNS_IN_FULL = 6
_MOST_RUNS = 10
_RUNS_BEFORE_DOTS = 3
_LONGEST_SENTENCE = 120
_FAR = 2**20  # a set that comes this near to the end of all sizes has no bound of its own


def describe(sizes: SizeSet, domain: range) -> str:
    """Completes "it must be": "at most 512", "a multiple of 32", "1–4, 29–32, 61–64, …"."""
    if not sizes:
        return "no size"
    low, high = sizes.least, sizes.greatest
    is_open = high > domain[-1] - _FAR
    (part, *others) = sizes.parts
    if others or len(part) < 3 or (part.step > 1 and len(part) <= _RUNS_IN_FULL):
        return _describe_runs(sizes, is_open)
    starts_at_once = low - part.step < domain.start
    bounds = {
        (True, True): "",
        (True, False): f"at most {high}",
        (False, True): f"at least {low}",
        (False, False): f"from {low} to {high}",
    }[starts_at_once, is_open]
    if part.step == 1:
        return bounds or "any size"
    offset = low % part.step
    pattern = f"{f'{offset} more than ' if offset else ''}a multiple of {part.step}"
    return f"{pattern}, {bounds}" if bounds else pattern


def _describe_runs(sizes: SizeSet, is_open: bool) -> str:
    runs = list(islice(sizes.runs(), _MOST_RUNS))
    words = [str(run.start) if len(run) == 1 else f"{run.start}–{run[-1]}" for run in runs]
    if len(runs) <= _RUNS_IN_FULL:
        if is_open:
            words[-1] = f"at least {runs[-1].start}"
        return f"{', '.join(words[:-1])} or {words[-1]}" if len(words) > 1 else words[0]
    # Two periods, or "2, 4, 6, …" would be said of 2, 4, 6, 8, 14, 16, 22, 24.
    shown = max(_RUNS_BEFORE_DOTS, sum(run.start < sizes.least + 2 * sizes.period for run in runs))
    text = f"{', '.join(words[:shown])}, …{'' if is_open else f' {sizes.greatest}'}"
    step = sizes.round_step()
    if step is None:
        return text
    where = "" if is_open and sizes.least <= step else " in between"
    return f"{text} (every multiple of {step}{where} works)"


def state(condition: Condition) -> str:
    """A condition as a sentence: "mask_length must equal past + sequence"."""
    left, right = condition.left, condition.right
    match condition.relation:
        case "divides":
            text = f"{right} must be a multiple of {left}"
        case "<=" if _is_subject(right, left):
            text = f"{right} must be at least {left}"
        case "<=":
            text = f"{left} must be at most {right}"
        case _:
            left, right = (right, left) if _is_subject(right, left) else (left, right)
            either = ", unless one of the two is 1" if condition.relation == "broadcasts" else ""
            text = f"{left} must equal {right}{either}"
    return text if condition.guard == 1 else f"{text}, unless {condition.unless}"


def _is_subject(extent: TDim, other: TDim) -> bool:
    return (is_symbol(extent) and not is_symbol(other)) or not other.symbols


def state_briefly(condition: Condition) -> str:
    """Like `state`, but a formula that nobody could read is left to `inspect --json`."""
    if len(text := state(condition)) <= _LONGEST_SENTENCE:
        return text
    names = " and ".join(sorted(condition.symbols))
    return f"{names} must meet a long formula, which `dims64 inspect --json` gives"
