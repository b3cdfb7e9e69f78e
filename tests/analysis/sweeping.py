"""What the sweeps share. `DIMS64_SWEEP=full pytest -s tests/analysis` runs them at full size."""

import os
from itertools import product
from pathlib import Path

from onnx.parser import parse_model
from support.oracles import Runtime

from dims64 import analyze
from dims64.model.file import OnnxModel

FULL = os.environ.get("DIMS64_SWEEP") == "full"


def parse(text, opset=18):
    """A graph in ONNX's text syntax, which may use other domains, and functions after it."""
    domains = ", ".join(f'"{name}": 1' for name in ("com.microsoft", "trt", "local"))
    return parse_model(f'<ir_version: 10, opset_import: ["": {opset}, {domains}]>\n{text}')


def analyze_proto(model):
    return analyze(OnnxModel(Path("model.onnx"), model))


def agree(ours, real):
    """Whether a shape that may have unknown parts says nothing false about a real one."""
    return ours is None or (
        len(ours) == len(real) and all(a in (None, b) for a, b in zip(ours, real, strict=True))
    )


def first_refusal(analysis, shapes):
    pairs = (
        pair for name in shapes for pair in zip(analysis.inputs[name], shapes[name], strict=True)
    )
    sizes = {symbol: size for dim, size in pairs for symbol in dim.symbols}
    return next(condition for condition in analysis.conditions if not condition.holds(sizes))


def all_sizes(analysis, **ranges):
    """The input shapes at each combination of the symbols' sizes, which are 1 to 4 if not given."""
    names = sorted(set().union(*(fact.symbols for fact in analysis.inputs.values())))
    for sizes in product(*(ranges.get(name, range(1, 5)) for name in names)):
        values = dict(zip(names, sizes, strict=True))
        yield {
            n: tuple(dim.evaluate(values) for dim in fact) for n, fact in analysis.inputs.items()
        }


def compare_with_runtime(model, fill=1, **ranges):
    """Requires ONNX Runtime's verdict and shapes at every size, from the formulas alone."""
    analysis, runtime = analyze_proto(model), Runtime(model.SerializeToString())
    assert analysis.is_complete, (analysis.unseen, analysis.undecided)
    verdicts = set()
    for shapes in all_sizes(analysis, **ranges):
        real = runtime.output_shapes(shapes, fill=fill)
        verdicts.add(real is not None)
        assert analysis.accepts(shapes) is (real is not None), (shapes, runtime.error)
        assert not real or analysis.output_shapes(shapes) == real, shapes
    assert True in verdicts
    return analysis
