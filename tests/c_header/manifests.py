"""Manifests to export: of small graphs, of random graphs, and of random formulas."""

import random
from contextlib import suppress

import onnx
from analysis.random_graphs import RandomGraph
from c_header.harness import INT64_MAX, INT64_MIN, manifest_of
from manifest.test_agreement import RESIZED, THROUGH_FLOATS
from support.graphs import (
    CACHED,
    CHUNKED,
    LIMITED,
    PATCHES,
    RELU,
    SLICED,
    SQUARE,
    save_decoder,
    save_graph,
    save_unet,
)

from dims64 import Buffer, Checked, Condition, Dims64Error, Manifest, ShapeFact, TDim, element_type
from dims64.layout.formats import FORMATS
from dims64.profile.ranges import stepped
from dims64.profile.resolved import resolved_profile
from dims64.signature.signature import Signature

FLATTENED = "g (float[H, W] x) => (float[] y) <int64[2] s = {-1, 12}> { y = Reshape(x, s) }"
WRAPS_INT32 = """g (bool[W] x) => (float[] y) <int32[1] k = {65536}> {
    s = Shape(x) i = Cast<to=6>(s) m = Mul(i, k) q = Div(m, k) l = Cast<to=7>(q)
    y = ConstantOfShape(l) }"""
TEN_VALUES = """g (int64[10] k, float[N] x) => (float[] y, int64[] z) <int64[1] a = {7},
    int64[1] b = {10}> { s = Slice(k, a, b) y = ConstantOfShape(s) z = NonZero(x) }"""
LOOKUPS = """g (int64[N] ids, float[R] rows, int64[1] k) => (float[] y, float[] z, float[] w)
    <float[3] table = {1, 2, 3}, int64 one = {1}> { moved = Sub(ids, one)
    y = Gather(table, moved) z = Gather(rows, ids) w = ConstantOfShape(k) }"""


def of_small_graphs(folder):
    divided = THROUGH_FLOATS.format(steps="a = Div(f, k) g = Ceil(a)", k=0.707)
    cases = [
        (RELU, [{"N": (1, 2, 3)}, {"N": (2, 4, 8, 2)}, {"N": (0, 4, 2**31 - 1)}]),
        (RELU.replace("N", "2"), None),
        (CHUNKED, {"T": (32, 64, 4096)}),
        (SLICED, {"k": (-20, 2, 2**31 - 1)}),
        (SQUARE, {"T": (4, 16, 17)}),
        (PATCHES, {"H": (8, 32, 140), "W": (8, 32, 140)}),
        (CACHED, {"past": (0, 8, 60), "sequence": (1, 1, 9), "total": (1, 9, 69)}),
        (LIMITED, {"P": (1, 2, 30), "S": (2, 2, 29, 3)}),
        (FLATTENED, [{"H": (2, 4, 12, 2), "W": "H + 1"}, {"H": 3, "W": (4, 4, 12, 4)}]),
        (RESIZED, {"W": (8, 64, 30_000)}),
        (divided, {"W": (1, 8, 2**31 - 1)}),
        (WRAPS_INT32, {"W": (1, 8, 65539)}),
        (LOOKUPS, {"N": (1, 2, 3), "R": (1, 2, 9), "k": (0, 1, 5)}),
        (TEN_VALUES, {"N": (1, 2, 3)} | {f"k[{i}]": (0, i, 99) for i in range(10)}),
    ]
    found = [manifest_of(save_graph(folder, graph), profiles) for graph, profiles in cases]
    found.append(manifest_of(save_unet(folder), dict.fromkeys("HW", (32, 64, 256))))
    shared = {"batch": (1, 2, 8), "total": "past + seq"}
    phases = [{"seq": (1, 8, 64), "past": 0}, {"seq": 1, "past": (1, 64, 127)}]
    return [*found, manifest_of(save_decoder(folder), [shared | each for each in phases])]


def of_random_graphs(folder, seeds):
    for seed in seeds:
        graph = RandomGraph(seed, steps=1 + seed % 6)
        names = sorted({a for axes in graph.axes.values() for a in axes if isinstance(a, str)})
        if graph.outputs:
            onnx.save(graph.model(), folder / "model.onnx")
            profiles = [
                {name: (low, graph.witness[name], high) for name in names}
                for low, high in ((1, 12), (0, 20))[: 1 + seed % 2]
            ]
            yield manifest_of(folder / "model.onnx", profiles)


def made_up(inputs, outputs, profiles, conditions=(), assumptions=()):
    """A profile maps an axis to a range, or to a range and a formula."""
    signature, resolved = Signature(inputs), []
    for given in profiles:
        axes = {
            name: stepped(*(n for n in given[name] if type(n) is int)) for name in signature.places
        }
        derived = {name: each[-1] for name, each in given.items() if type(each[-1]) is TDim}
        resolved.append(resolved_profile(None, axes, derived, signature))
    parts = inputs, outputs, resolved, conditions
    return Manifest(Checked(*map(tuple, parts), True, (), tuple(assumptions)), "", (), (), 0, "")


def tensor(name, shape, dtype="float32", format="LINEAR", is_shape_tensor=False):
    return Buffer(name, element_type(dtype), ShapeFact(shape), format, is_shape_tensor)


def of_every_format():
    for format in FORMATS:
        kinds = format.types or ("int4", "bool", "float6_e2m3fn", "int64")
        shape = ["N", *(format.axes or "CHW")]
        grown = [TDim.symbol(name) + int(name in "HW") for name in shape]
        inputs = [tensor(f"x{kind}", shape, kind, format.name) for kind in kinds]
        outputs = [tensor(f"y{kind}", grown, kind, format.name) for kind in kinds]
        channels = {"C": (1, 3, 4)} if format.name == "DLA_HWC4" else {}
        yield made_up(inputs, outputs, [dict.fromkeys(shape, (0, 3, 70)) | channels])


def random_formula(rng, names, depth, constants):
    if depth == 0 or rng.random() < 0.15:
        return TDim.symbol(rng.choice(names)) if rng.random() < 0.7 else TDim(rng.choice(constants))
    forms = ("{} + {}", "{} - {}", "{} * {}", "{} // {}", "{} % {}", "min({}, {})", "max({}, {})")
    form = rng.choice((*forms, *forms[:4], "broadcast({}, {})", "float32({})"))
    while True:
        with suppress(Dims64Error):  # it divides by 0, or constants do not broadcast
            parts = [random_formula(rng, names, depth - 1, constants) for _ in range(2)]
            return TDim.parse(form.format(*(f"({part})" for part in parts)))


def random_condition(rng, formula):
    relation = rng.choice(("==", "<=", "<=", "<=", "divides", "broadcasts"))
    return Condition(relation, formula(), formula(), formula() if rng.random() < 0.3 else 1)


def of_wild_formulas(seed):
    """Two shape-tensor values that span int64, or small ones, through every operation."""
    rng, names = random.Random(seed), ["k[0]", "k[1]", "N"]
    constants = (1, 2, 3, -1, -7, 1000, 2**24 + 1, INT64_MAX, INT64_MIN, 2**70 + 3)

    def formula(depth=2):
        return random_formula(rng, names, depth, constants)

    ends = [(INT64_MIN, 0, INT64_MAX), (INT64_MIN, INT64_MIN, INT64_MAX - 3, 4), (-9, 1, 9)]
    ends = ends if seed % 2 else [(-9, 1, 9), (0, 5, 2**26), (-(2**30), 0, 2**30)]
    profiles = [
        {"k[0]": rng.choice(ends), "k[1]": rng.choice(ends), "N": (0, 1, 2**31 - 1)}
        for _ in range(rng.randint(1, 3))
    ]
    # A remainder shows a value however large it is, and an unknown extent keeps the bytes out.
    outputs = [tensor(f"y{i}", [formula(3) % (2**61 - 1), None]) for i in range(3)]
    if (extent := formula()).symbols and seed % 3 == 0:  # a number might be no extent at all
        outputs.append(tensor("z", [extent, "N"]))
    inputs = [tensor("k", [2], "int64", is_shape_tensor=True), tensor("x", ["N"])]
    conditions, assumptions = ([random_condition(rng, formula)] * (seed % n == 1) for n in (3, 5))
    return made_up(inputs, outputs, profiles, conditions, assumptions)


def of_small_formulas(seed):
    """Three axes with so few sizes that every request can be tried."""
    rng = random.Random(seed)

    def formula(names="ABC"):
        return random_formula(rng, names, rng.randint(1, 2), (1, 2, 3, 5, 12))

    profiles = []
    for _ in range(rng.randint(1, 2)):
        profiles.append({n: rng.choice(((0, 2, 8), (1, 3, 7), (2, 4, 8, 2))) for n in "ABC"})
        if rng.random() < 0.4:
            profiles[-1]["C"] = (
                0,
                2,
                8,
                TDim.parse(rng.choice(("(A + B)//2", "8 - A", "A*B % 9"))),
            )
    inputs = [tensor("x", ["A", "B"]), tensor("w", ["C", 3])]
    conditions = [random_condition(rng, formula) for _ in range(rng.randint(1, 2))]
    assumptions = [random_condition(rng, formula)] * (seed % 4 == 0)
    return made_up(inputs, [tensor("y", ["A"])], profiles, conditions, assumptions)
