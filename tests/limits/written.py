"""Reads graphs.txt, whose first lines give its syntax."""

import re
from functools import cache
from itertools import product
from math import prod
from pathlib import Path

from analysis.sweeping import parse
from limits.variants import Case

GRAPHS = Path(__file__).with_name("graphs.txt")
_CHOICE = re.compile(r"\{(?:([A-Z]):)?([^{}]*)\}")
_INITIALIZERS = re.compile(r"(\) => \([^()]*\)\s*)(<[^<>]*>)?")


def _expanded(text):
    """Each label and text that the choices give."""
    found = list(_CHOICE.finditer(text))
    groups = {each[1] or each.start(): range(each[2].count("|") + 1) for each in found}
    for indices in product(*groups.values()):
        chosen = dict(zip(groups, indices, strict=True))
        picks = [each[2].split("|")[chosen[each[1] or each.start()]] for each in found]
        parts = iter(picks)
        yield " ".join(dict.fromkeys(picks)), _CHOICE.sub(lambda _: next(parts), text)  # noqa: B023


def _filled(initializers):
    def ones(match):
        return f"{match[0]} = [{','.join('1' * prod(map(int, match[1].split(','))))}]"

    text = re.sub(r"\[([\d,]+)\] \w+(?=[,>])", ones, initializers)
    return re.sub(r"= \[([^]]*)\]", r"= {\1}", text)


def graph_text(text):
    """ONNX's own syntax, for a graph as graphs.txt writes it."""
    opened = _INITIALIZERS.sub(lambda m: f"{m[1]}{_filled(m[2] or '')} {{", text, count=1)
    opened = re.sub(r"\(\((\d)\)\)", r"{\1}", opened)
    return "g " + opened.replace("(( ", "{ ").replace(" ))", " }") + " }"


@cache
def written_cases(path=GRAPHS):
    lines = path.read_text().replace("\n    ", " ").splitlines()
    cases = []
    for line in (line for line in lines if line and not line.startswith("#")):
        for label, text in _expanded(line):
            head, graph = text.split(": ", 1)
            name, *words = head.split()
            opset = next((int(word) for word in words if word.isdigit()), 20)
            pairs = (word.split("=") for word in words if "=" in word)
            ranges = {axis: tuple(map(int, ends.split(":"))) for axis, ends in pairs}
            values = {n: [[v] for v in ranges.pop(n)] for n in list(ranges) if n.islower()}
            model = parse(graph_text(graph), opset)
            used = {
                d.dim_param for each in model.graph.input for d in each.type.tensor_type.shape.dim
            }
            ranges = {axis: ends for axis, ends in ranges.items() if axis in used}
            cases.append(Case(f"{name} {label}".strip(), model, ranges, values))
    return cases
