"""The header's function that gives the values which an input may hold."""

from functools import reduce

from dims64.core.dims import INT64_MAX
from dims64.interop.c_header.contract import Contract
from dims64.interop.c_header.text import comment, guarded, indented
from dims64.symbolic import TDim


def index_slots(contract: Contract) -> dict[str, object]:
    names, renderer, lines = contract.names, contract.renderer(), list[str]()
    for name, constant in names.inputs.items():
        if not (bounds := [each for each in contract.checked.index_bounds if each.input == name]):
            continue
        least = reduce(TDim.max, (each.low for each in bounds))
        greatest = reduce(TDim.min, (each.end for each in bounds)) - 1
        ends = [renderer.value(_within_int64(each, contract)) for each in (least, greatest)]
        block = [f"const {names.prefix}_values_t values = {{{ends[0].code}, {ends[1].code}}};"]
        flags = " && ".join(sorted(ends[0].flags | ends[1].flags))
        block += guarded(flags, "return values;") if flags else ["return values;"]
        lines += (line for each in bounds for line in comment(each.explanation))
        lines += [f"if (input == {constant}) {{", *indented(block), "}"]
    unused = [] if lines else ["input"]
    return {"index_bounds": renderer.body(lines, unused, owner="plan")}


def _within_int64(end: TDim, contract: Contract) -> TDim:
    """A bound past int64 leaves out no value."""
    low, high = end.bounds(contract.hull)
    return (
        end if low >= -INT64_MAX and high <= INT64_MAX else end.min(INT64_MAX).max(-INT64_MAX - 1)
    )
