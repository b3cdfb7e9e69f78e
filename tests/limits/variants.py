"""Models to ask the builder about: onnx's operator cases, and variants of them.

A variant changes one thing: an element type, where an input comes from, which axis is dynamic, an
attribute, a rank or the opset.
"""

import re
import warnings
from dataclasses import dataclass, field, replace
from functools import cache

import numpy as np
import onnx
import onnxruntime
from analysis.sweeping import analyze_proto
from analysis.test_operator_cases import as_array, prepared
from onnx import TensorProto, helper, numpy_helper
from onnx.backend.test.loader import load_model_tests

TYPES = "FLOAT FLOAT16 BFLOAT16 DOUBLE INT8 UINT8 INT32 INT64 BOOL FLOAT8E4M3FN".split()  # noqa: SIM905
RANK_CHANGES = {
    "as a scalar": lambda array: array.flat[0],
    "as a vector": np.ravel,
    "with an axis less": lambda array: array[..., 0],
    "with an axis more": lambda array: array[..., None],
    "at rank 8": lambda array: array.reshape(array.shape + (1,) * (8 - array.ndim)),
}


@dataclass(frozen=True)
class Case:
    name: str
    model: onnx.ModelProto
    ranges: dict = field(default_factory=dict)
    """For each dynamic axis, its min, opt and max."""
    values: dict = field(default_factory=dict)
    """For each input that may be a shape tensor, its min, opt and max values."""

    def shapes(self):
        """For each input, its min, opt and max shapes."""
        declared = {each.name: each.type.tensor_type.shape.dim for each in self.model.graph.input}
        return {
            name: [
                [self.ranges[d.dim_param][end] if d.dim_param else d.dim_value for d in dims]
                for end in range(3)
            ]
            for name, dims in declared.items()
            if any(d.dim_param for d in dims)
        }


@cache
def _loaded():
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore")
        cases = load_model_tests(kind="node")
    return [
        case
        for case in cases
        if all(
            v.type.HasField("tensor_type")
            for v in (*case.model.graph.input, *case.model.graph.output)
        )
    ]


def operator_cases(expanded=False):
    """With their small integer inputs made constant. An expanded one spells out a function."""
    chosen = (case for case in _loaded() if ("_expanded" in case.name) == expanded)
    return [Case(case.name, prepared(case)[0]) for case in chosen]


@dataclass(frozen=True)
class Seed:
    """One node, an array for each of its inputs, and how each reaches it."""

    name: str
    node: onnx.NodeProto
    opsets: list
    arrays: dict
    sources: dict
    """Each is "input", "initializer", or an operator that passes an initializer on."""
    dynamic: tuple = ()
    """An input, one of its axes, and by how much that axis may grow."""

    def case(self, label):
        nodes, inputs, weights, ranges, values = [], [], [], {}, {}
        for name, array in self.arrays.items():
            source, shape = self.sources[name], list(array.shape)
            if source == "input":
                if self.dynamic[:1] == (name,):
                    _, axis, growth = self.dynamic
                    ranges["n"], shape[axis] = (shape[axis], shape[axis], shape[axis] + growth), "n"
                kind = helper.np_dtype_to_tensor_dtype(array.dtype)
                inputs.append(helper.make_tensor_value_info(name, kind, shape))
                if array.dtype.kind == "i" and array.size <= 64:
                    values[name] = [array.ravel().tolist()] * 3
            elif source == "initializer":
                weights.append(numpy_helper.from_array(array, name))
            else:
                weights.append(numpy_helper.from_array(array, f"{name}_stored"))
                nodes.append(helper.make_node(source, [f"{name}_stored"], [name]))
                if source == "Transpose" and shape:
                    nodes[-1].attribute.append(helper.make_attribute("perm", range(len(shape))))
        outputs = [onnx.ValueInfoProto(name=name) for name in self.node.output if name]
        graph = helper.make_graph([*nodes, self.node], "g", inputs, outputs, weights)
        model = onnx.shape_inference.infer_shapes(
            helper.make_model(graph, opset_imports=self.opsets)
        )
        for output in model.graph.output:
            output.type.tensor_type.ClearField("shape")
        return Case(f"{self.name} {label}", model, ranges, values)

    def with_source(self, name, source):
        return replace(self, sources=self.sources | {name: source})

    @property
    def schema(self):
        version = max(each.version for each in self.opsets if not each.domain)
        return onnx.defs.get_schema(self.node.op_type, version)

    def runs(self):
        """Whether ONNX Runtime runs it. Only then is a failed build one of TensorRT's limits."""
        options = onnxruntime.SessionOptions()
        options.log_severity_level, options.intra_op_num_threads = 4, 1
        model = self.case("").model
        model.ir_version = 10
        feeds = {name: a for name, a in self.arrays.items() if self.sources[name] == "input"}
        try:
            onnx.shape_inference.infer_shapes(model, strict_mode=True)
            onnxruntime.InferenceSession(model.SerializeToString(), options).run(None, feeds)
        except Exception:  # ONNX Runtime's errors share no other base
            return False
        return True

    def with_attribute(self, name, value):
        node = onnx.NodeProto()
        node.CopyFrom(self.node)
        kept = [each for each in self.node.attribute if each.name != name]
        del node.attribute[:]
        node.attribute.extend([*kept, helper.make_attribute(name, value)])
        return replace(self, node=node)

    def other_forms(self):
        """Labels and seeds with another attribute, rank or opset. Not all are valid."""
        own = {each.name: helper.get_attribute_value(each) for each in self.node.attribute}
        first = next(iter(self.arrays.values()), np.zeros(()))
        for name, attribute in sorted(self.schema.attributes.items()):
            for value in _values_of(attribute, own.get(name), first.ndim):
                yield f"{name}={value}", self.with_attribute(name, value)
        for label, change in RANK_CHANGES.items():
            alike = {n: a for n, a in self.arrays.items() if a.shape == first.shape and a.size}
            if alike and first.ndim:
                changed = {name: np.asarray(change(array)) for name, array in alike.items()}
                yield label, replace(self, arrays=self.arrays | changed)
        for each in onnx.defs.get_all_schemas_with_history():
            is_older = 7 <= each.since_version < self.schema.since_version
            if each.name == self.node.op_type and not each.domain and is_older:
                opsets = [helper.make_opsetid("", each.since_version)]
                yield f"opset {each.since_version}", replace(self, opsets=opsets)

    def form_variants(self):
        return (seed.case(label) for label, seed in self.other_forms() if seed.runs())

    def type_variants(self):
        if self.node.op_type == "Scan":  # its body would need the new types too
            return
        schema = self.schema
        formal = [each.type_str for each in schema.inputs]
        formal += formal[-1:] * len(self.node.input)
        for constraint in schema.type_constraints:
            pairs = zip(self.node.input, formal, strict=False)
            names = [name for name, kind in pairs if name and kind == constraint.type_param_str]
            for kind in TYPES if names else ():
                if f"tensor({kind.lower()})" in constraint.allowed_type_strs:
                    dtype = helper.tensor_dtype_to_np_dtype(getattr(TensorProto, kind))
                    with np.errstate(all="ignore"):
                        cast = {name: self.arrays[name].astype(dtype) for name in names}
                    variant = replace(self, arrays=self.arrays | cast)
                    yield variant.case(f"{constraint.type_param_str}={kind}")
                    if len(names) > 1:
                        variant = replace(
                            variant, sources=self.sources | dict.fromkeys(names, "input")
                        )
                        yield variant.case(f"{constraint.type_param_str}={kind}, as inputs")
            if len(names) > 1 and self.arrays[names[1]].dtype == np.float32:
                half = {names[1]: self.arrays[names[1]].astype(np.float16)}
                mixed = replace(self, arrays=self.arrays | half)
                yield mixed.case(f"{names[1]} is float16")
                yield mixed.with_source(names[1], "input").case(f"{names[1]} is a float16 input")

    def source_variants(self):
        for index, name in enumerate(self.arrays):
            for source in ("input", "Identity", "Transpose") if index else ("initializer",):
                yield self.with_source(name, source).case(f"{name} from {source}")

    def axis_variants(self):
        for name, array in self.arrays.items():
            for axis in range(array.ndim if array.dtype.kind != "i" or array.ndim > 1 else 0):
                for growth in (0, 2):
                    variant = replace(self.with_source(name, "input"), dynamic=(name, axis, growth))
                    case = variant.case(f"{name}[{axis}] grows by {growth}")
                    # TensorRT builds for many a max that cannot run, which is no limit of its own.
                    if not analyze_proto(case.model).broken_at({"n": case.ranges["n"][2]}):
                        yield case


def _values_of(attribute, own, rank):
    """Values to try. The words that a string may be are among those of its description."""
    kinds = onnx.defs.OpSchema.AttrType
    if attribute.type == kinds.INT:
        return [value for value in (-1, 0, 1, 2, 3) if value != own]
    if attribute.type == kinds.FLOAT:
        return [0.0, -1.5]
    if attribute.type == kinds.STRING:
        quoted = re.findall(r"""["'`](\w+)["'`]|\b([A-Z_]{3,})\b""", attribute.description)
        listed = re.findall(
            r"\b(?:reflect|edge|wrap|reverse|add|mul|max|min)\b", attribute.description
        )
        return sorted({*map("".join, quoted), *listed})
    if attribute.type == kinds.INTS:
        count = len(own or ()) or max(rank - 2, 1) * (1 + (attribute.name == "pads"))
        return [[1] * count, [2] * count, [2, *[1] * (count - 1)], [*[0] * (count - 1), 3]]
    return []


@cache
def seeds():
    """Every case of one node, with all but its first input stored, as exporters write them."""
    found = []
    for case in _loaded():
        model = case.model
        if "_expanded" not in case.name and len(model.graph.node) == 1:
            node, given = model.graph.node[0], case.data_sets[0][0]
            arrays = {
                v.name: np.asarray(as_array(a))
                for v, a in zip(model.graph.input, given, strict=False)
            }
            sources = {name: "initializer" if i else "input" for i, name in enumerate(arrays)}
            if not node.domain and not model.graph.initializer:
                found.append(Seed(case.name, node, list(model.opset_import), arrays, sources))
    return found


def variants(builds):
    for seed in _best_seeds(builds):
        yield from (*seed.type_variants(), *seed.source_variants(), *seed.axis_variants())


def form_variants(builds):
    """With other attributes, ranks and opsets."""
    return (case for seed in _best_seeds(builds) for case in seed.form_variants())


def _best_seeds(builds):
    """One seed for each operator: of those that `builds`, one with most inputs, of floats."""

    def preference(seed):
        arrays = list(seed.arrays.values())
        is_float = bool(arrays) and arrays[0].dtype == np.float32
        return -len(arrays) * (len(arrays) < 6), not all(a.size for a in arrays), not is_float

    chosen = {}
    for seed in sorted(seeds(), key=preference):
        if seed.node.op_type not in chosen and builds(seed):
            chosen[seed.node.op_type] = seed
    return chosen.values()
