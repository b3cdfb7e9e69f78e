"""What the parts of one header share."""

from collections.abc import Iterator

from dims64.core.dims import INT64_MAX, MAX_RANK
from dims64.interop.c_header.formulas import Arithmetic, Expression, Renderer
from dims64.interop.c_header.text import MAX_LITERAL_BYTES, Names, utf8
from dims64.interop.source import refuse
from dims64.manifest.profile_limits import ProfileLimits
from dims64.profile.checked import Checked


class Contract:
    def __init__(self, checked: Checked, prefix: str) -> None:
        self.checked, self.names = checked, Names(prefix, checked)
        refuse(_faults(checked))
        self.arithmetic = Arithmetic(self.names)
        self.limits = [ProfileLimits(checked, index) for index in range(len(checked.profiles))]
        needed = {c for each in self.limits for c in each.requirements.conditions}
        self.conditions = [each for each in dict.fromkeys(checked.conditions) if each in needed]
        """Those that may fail inside some profile."""
        ends = {n: [end for p in checked.profiles for end in p.axes[n]] for n in self.names.axes}
        self.hull = {name: (min(each), max(each)) for name, each in ends.items()}
        """Each axis's least and greatest size in any profile."""
        self._axes = {n: Expression(local, self.hull[n]) for n, local in self.names.locals.items()}

    def renderer(self) -> Renderer:
        """For the body of one function, whose argument `axes` lies inside some profile."""
        return Renderer(self.arithmetic, self._axes)


def _faults(checked: Checked) -> Iterator[str]:
    for name in (*(each.name for each in checked.buffers), *checked.signature.places):
        if len(utf8(name)) > MAX_LITERAL_BYTES or "\0" in name:
            yield (
                f"a string of C cannot hold the name {name[:40]!r}, which has a NUL or more than "
                f"{MAX_LITERAL_BYTES:,} bytes; rename it"
            )
    for buffer in checked.buffers:
        if (buffer.shape.rank or 0) > MAX_RANK:
            yield f"{buffer.name!r} has rank {buffer.shape.rank}, but a Dims64 holds {MAX_RANK}"
    for profile in checked.profiles:
        for name, given in profile.axes.items():
            if given.min < -INT64_MAX - 1 or max(given.max, given.step) > INT64_MAX:
                yield f"the range of {name!r}, {given}, does not fit int64; narrow it"
