"""The header's functions that judge sizes: derived axes, assumptions and conditions."""

from dims64.core.dims import INT64_MAX
from dims64.core.text import printable, shortened
from dims64.interop.c_header.contract import Contract
from dims64.interop.c_header.text import comment, guarded, indented, integer, returning, string
from dims64.profile.checked import RefusedSizes
from dims64.symbolic import Condition
from dims64.symbolic.sizes.words import state_briefly

_MAX_EXPLANATION = 600


def condition_slots(contract: Contract) -> dict[str, object]:
    """A function's body is empty if the engine has no need of it."""
    return {
        "derive": _derive(contract),
        "assumptions": _assumptions(contract),
        "conditions": _conditions(contract),
        "refused_sizes": _refused_sizes(contract),
        "is_complete": all(each.requirements.complete for each in contract.limits),
        "explanations": _explanations(contract),
    }


def _derive(contract: Contract) -> list[str]:
    renderer, lines = contract.renderer(), list[str]()
    for index, profile in enumerate(contract.checked.profiles):
        for name, formula in profile.derived.items():
            test = f"profile == {index} && axis == {contract.names.axes[name]}"
            lines += guarded(test, f"*size = {renderer.value(formula).code};")
    result = " && ".join(sorted(renderer.flags)) or "true"
    return lines and renderer.body([*lines, f"return {result};"])


def _assumptions(contract: Contract) -> list[str]:
    renderer, lines = contract.renderer(), list[str]()
    for each in contract.checked.assumptions:
        lines += [*_source(each), *guarded(renderer.is_broken(each), "return false;")]
    return lines and renderer.body([*lines, "return true;"])


def _conditions(contract: Contract) -> list[str]:
    renderer, lines = contract.renderer(), list[str]()
    for index, each in enumerate(contract.conditions):
        lines += [*_source(each), *guarded(renderer.is_broken(each), f"return {index};")]
    return lines and renderer.body([*lines, "return -1;"])


def _source(condition: Condition) -> list[str]:
    return comment(condition.explanation or str(condition))


def refused_sizes(contract: Contract) -> list[RefusedSizes]:
    """Those that a request can equal."""
    return [
        each
        for each in contract.checked.refused_sizes
        if each.sizes.keys() == contract.names.axes.keys()
        and all(-INT64_MAX - 1 <= size <= INT64_MAX for size in each.sizes.values())
    ]


def _refused_sizes(contract: Contract) -> list[str]:
    renderer, lines = contract.renderer(), list[str]()
    for index, (sizes, explanation) in enumerate(refused_sizes(contract)):
        tests = [f"{renderer.symbol(name).code} == {integer(n)}" for name, n in sizes.items()]
        lines += [*comment(explanation), *guarded(" && ".join(tests) or "axes", f"return {index};")]
    return lines and renderer.body([*lines, "return -1;"])


def _explanations(contract: Contract) -> list[str]:
    texts = {
        "BROKEN_CONDITION": [
            f"{state_briefly(c)} ({c.explanation})" if c.explanation else state_briefly(c)
            for c in contract.conditions
        ],
        "REFUSED_SIZES": [each.explanation for each in refused_sizes(contract)],
    }
    lines: list[str] = []
    for status, own in texts.items():
        literals = {
            str(index): string(shortened(printable(text).replace("\n", " "), _MAX_EXPLANATION))
            for index, text in enumerate(own)
        }
        if literals:
            cases = indented(returning("condition", literals, '""'))
            lines += [f"if (status == {contract.names.macro}_{status}) {{", *cases, "}"]
    return lines
