"""Sets of integers, kept as a few arithmetic progressions however many members they have."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from heapq import merge
from math import gcd, isqrt, lcm

_MAX_PERIOD = 2**24


class SizeSet:
    """An immutable set of sizes. `len` counts them, and iteration is in rising order."""

    __slots__ = ("parts",)
    parts: tuple[range, ...]
    """The members, as ranges that share none."""

    def __init__(self, parts: Iterable[range] = ()) -> None:
        """`parts` must rise, and must not share a member."""
        self.parts = tuple(joined(parts))

    def __len__(self) -> int:
        return sum(map(len, self.parts))

    def __contains__(self, size: int) -> bool:
        return any(int(size) in part for part in self.parts)

    def __iter__(self) -> Iterator[int]:
        return iter(merge(*self.parts))

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, SizeSet | range):
            return NotImplemented
        theirs = SizeSet([other]) if isinstance(other, range) else other
        return len(self) == len(theirs) == len(self.union(theirs))

    def __hash__(self) -> int:
        return len(self)

    def __repr__(self) -> str:
        return f"SizeSet({list(self.parts)})"

    @property
    def least(self) -> int:
        """The least member. The set must not be empty."""
        return min(part[0] for part in self.parts)

    @property
    def greatest(self) -> int:
        """The greatest member. The set must not be empty."""
        return max(part[-1] for part in self.parts)

    @property
    def period(self) -> int:
        """A step after which the pattern repeats, away from the ends of the parts."""
        return lcm(*(part.step for part in self.parts if len(part) > 1))

    def between(self, low: int, high: int) -> "SizeSet":
        """The members from `low` to `high`, both included."""
        return SizeSet(
            part[bisect_left(part, low) : bisect_right(part, high)] for part in self.parts
        )

    def at_most(self, size: int) -> int | None:
        """The greatest member that is no larger than `size`, or None."""
        below = (part[: bisect_right(part, size)] for part in self.parts)
        return max((part[-1] for part in below if part), default=None)

    def at_least(self, size: int) -> int | None:
        """The least member that is no smaller than `size`, or None."""
        above = (part[bisect_left(part, size) :] for part in self.parts)
        return min((part[0] for part in above if part), default=None)

    def first_missing(self, whole: range) -> int | None:
        """The least member of `whole` that this set lacks. It must have none between theirs."""
        index = bisect_left(
            range(len(whole)), True, key=lambda k: len(self.between(whole.start, whole[k])) <= k
        )
        return whole[index] if index < len(whole) else None

    def has_every_multiple(self, step: int) -> bool:
        """Whether every multiple of `step` between the least and the greatest is a member."""
        wanted = self.greatest // step - (self.least - 1) // step
        found = sum(len(congruent(part, part.start, part.step, step)) for part in self.parts)
        return found == wanted > 0

    def round_step(self) -> int | None:
        """The least divisor of the period whose every multiple is a member, between the ends."""
        return next(filter(self.has_every_multiple, _divisors(self.period)), None)

    def union(self, other: "SizeSet") -> "SizeSet":
        """The members of either set."""
        extra = list(other.parts)
        for own in self.parts:
            extra = [piece for part in extra for piece in _without(part, own) if piece]
        return SizeSet([*self.parts, *extra])

    def runs(self) -> Iterator[range]:
        """The stretches of consecutive members, in order."""
        start = self.least if self else None
        while start is not None:
            stop = self.first_missing(range(start, self.greatest + 2))
            assert stop is not None  # nothing past the greatest is a member
            yield range(start, stop)
            start = self.at_least(stop)


def joined(parts: Iterable[range]) -> list[range]:
    """The same members, as a single progression if they form one."""
    kept = sorted((part for part in parts if part), key=lambda part: part.start)
    if len(kept) < 2:
        return kept
    low, high = kept[0].start, max(part[-1] for part in kept)
    step = gcd(*(part.start - low for part in kept), *(p.step for p in kept if len(p) > 1))
    whole = range(low, high + 1, step)
    return [whole] if len(whole) == sum(map(len, kept)) else kept


def _without(part: range, other: range) -> list[range]:
    start, stop = bisect_left(part, other[0]), bisect_right(part, other[-1])
    overlap, cycle = part[start:stop], other.step // gcd(part.step, other.step)
    classes = (overlap[offset::cycle] for offset in range(min(cycle, len(overlap))))
    return [part[:start], part[max(start, stop) :], *(c for c in classes if c[0] not in other)]


def congruent(sizes: range, first: int, slope: int, modulus: int) -> range:
    """Each `sizes[k]` for which `first + slope*k` is a multiple of `modulus`."""
    shared = gcd(slope, modulus)
    if first % shared:
        return sizes[:0]
    cycle = abs(modulus) // shared
    return sizes[-first // shared * pow(slope // shared, -1, cycle) % cycle :: cycle]


def _divisors(period: int) -> list[int]:
    if period > _MAX_PERIOD:
        return [period]
    small = [number for number in range(1, isqrt(period) + 1) if period % number == 0]
    return sorted({*small, *(period // number for number in small)})
