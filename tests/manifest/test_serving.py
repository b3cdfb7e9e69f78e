"""`Manifest.pad`, and the attributes of a refusal."""

import pickle
import random
from itertools import product
from math import prod

import numpy as np
import pytest
from support.graphs import (
    CACHED,
    CHUNKED,
    LIMITED,
    RELU,
    SLICED,
    save_decoder,
    save_graph,
    save_unet,
)

import dims64
from dims64 import Manifest, RequestError

pytestmark = pytest.mark.filterwarnings("ignore::dims64.Dims64Warning")

FLATTENED = "g (float[H, W] x) => (float[] y) <int64[2] s = {-1, 12}> { y = Reshape(x, s) }"


def manifest_of(model, profiles):
    """Neither `plan` nor `pad` reads the engine, so none is built."""
    return Manifest(dims64.check(model, profiles, force=True), "TensorRT", (), (), 0, "")


def takes(manifest, shapes):
    try:
        return bool(manifest.plan(shapes))
    except RequestError:
        return False


@pytest.mark.parametrize("step", [(), (32,)])
def test_an_image_is_padded_to_what_the_graph_takes(tmp_path, step):
    manifest = manifest_of(save_unet(tmp_path), dict.fromkeys("HW", (224, 736, 1280, *step)))
    assert manifest.pad({"x": (1, 1, 720, 1280)}) == {"x": (1, 1, 736, 1280)}
    assert manifest.pad({"x": [1, 1, 5, 225]}) == {"x": (1, 1, 224, 256)}
    with pytest.raises(RequestError) as caught:
        manifest.pad({"x": (1, 1, 720, 1281)})
    error = caught.value
    assert (error.input, error.axis, error.size, error.allowed.greatest) == ("x", 3, 1281, 1280)


def test_axes_of_one_name_take_the_largest(tmp_path):
    text = "g (float[N, 4] a, float[N, 4] b) => (float[] y) { y = Add(a, b) }"
    manifest = manifest_of(save_graph(tmp_path, text), {"N": (1, 2, 8)})
    assert manifest.pad({"a": (3, 2), "b": (5, 4)}) == {"a": (5, 4), "b": (5, 4)}
    for shapes in ({"a": (3, 5)}, {"a": (3,)}, {}):
        with pytest.raises(RequestError):
            manifest.pad(shapes)


def test_a_shape_tensors_values_are_not_padded(tmp_path):
    manifest = manifest_of(save_graph(tmp_path, SLICED), {"k": (2, 2, 5)})
    assert manifest.pad({"x": (3,)}) == manifest.pad({}, {"k": 3}) == {"x": (9,), "k": (1,)}
    with pytest.raises(RequestError):
        manifest.pad({}, {"k": 1})


def test_a_long_way_to_an_equality(tmp_path):
    ranges = {"past": (1, 8, 4000), "sequence": (1, 1, 400), "total": (2, 9, 4400)}
    manifest = manifest_of(save_graph(tmp_path, CACHED), ranges)
    for total in (2, 3000):
        padded = manifest.pad({"old": (2, 900), "new": (2, 9), "mask": (2, total)})
        assert padded["mask"] == (2, max(total, 909))
        assert takes(manifest, padded)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("graph", "profiles"),
    [
        (FLATTENED, [{"H": (1, 4, 12), "W": (2, 3, 12)}]),
        (FLATTENED, [{"H": (2, 4, 12, 2), "W": "H + 1"}, {"H": 3, "W": (4, 4, 12, 4)}]),
        (CACHED, [{"past": (0, 2, 6), "sequence": (1, 1, 3), "total": (1, 3, 9)}]),
        (CACHED, [{"past": (0, 2, 8, 2), "sequence": (1, 1, 3), "total": "past + sequence"}]),
        (LIMITED.replace("32", "9"), [{"P": (1, 2, 8), "S": (2, 2, 8, 3)}]),
    ],
    ids=range(5),
)
def test_padding_and_allowed_sizes_agree_with_trying_every_shape(tmp_path, graph, profiles):
    manifest, rng = manifest_of(save_graph(tmp_path, graph), profiles), random.Random(0)
    names = list(manifest.checked.profiles[0].axes)

    def shapes_at(sizes):
        axes = dict(zip(names, sizes, strict=True))
        return {b.name: tuple(axes.get(a, a) for a in b.axes) for b in manifest.checked.inputs}

    def elements(shapes):
        return sum(prod(n or 1 for n in shape) for shape in shapes.values())

    grid = list(product(range(14), repeat=len(names)))
    taken = {sizes for sizes in grid if takes(manifest, shapes_at(sizes))}
    for least in rng.sample(grid, 150):
        above = [shapes_at(s) for s in taken if all(a >= b for a, b in zip(s, least, strict=True))]
        if not above:
            with pytest.raises(RequestError):
                manifest.pad(shapes_at(least))
            continue
        padded = manifest.pad(shapes_at(least))
        assert padded in above
        assert elements(padded) == min(map(elements, above)), least
    for sizes in rng.sample(sorted(taken), min(len(taken), 20)):
        for place, size in product(range(len(names)), range(14)):
            request = (*sizes[:place], size, *sizes[place + 1 :])
            if request not in taken and not manifest.checked.profiles[0].derived:
                with pytest.raises(RequestError) as caught:
                    manifest.plan(shapes_at(request))
                at = names.index(caught.value.axis_name)
                real = [n for n in range(14) if (*request[:at], n, *request[at + 1 :]) in taken]
                assert at != place or list(caught.value.allowed) == real, request


@pytest.mark.parametrize(
    ("graph", "profiles", "shape", "expected"),
    [
        (RELU, [{"N": (1, 2, 3)}, {"N": (2, 4, 8, 2)}], (5, 4), (0, "N", 5, [1, 2, 3, 4, 6, 8])),
        (RELU, {"N": (1, 2, 3)}, (2, 5), (1, None, 5, [4])),
        (CHUNKED, {"T": (32, 32, 96)}, (1, 50), (1, "T", 50, [32, 64, 96])),
        (CHUNKED, {"T": (32, 32, 96)}, (1, 500), (1, "T", 500, [32, 64, 96])),
    ],
)
def test_a_refusal_has_attributes(tmp_path, graph, profiles, shape, expected):
    with pytest.raises(dims64.ShapeError) as caught:
        manifest_of(save_graph(tmp_path, graph), profiles).plan({"x": shape})
    for error in (pickle.loads(pickle.dumps(caught.value)), caught.value):
        assert (error.input, str(error)) == ("x", str(caught.value))
        assert (error.axis, error.axis_name, error.size, list(error.allowed)) == expected


def test_a_wrong_mask_is_the_axis_that_is_named(tmp_path):
    ranges = {"batch": 1, "seq": 1, "past": (1, 8, 64), "total": "past + seq"}
    manifest = manifest_of(save_decoder(tmp_path), ranges)
    with pytest.raises(RequestError) as caught:
        manifest.plan({"x": (1, 1, 4), "past.0.key": (1, 9, 4), "mask": (1, 9, 1)})
    assert (caught.value.input, caught.value.axis, list(caught.value.allowed)) == ("mask", 1, [10])


@pytest.mark.parametrize("kind", [tuple, list, np.array])
def test_every_one_of_many_inputs_is_still_checked(tmp_path, kind):
    ranges = {"batch": 1, "seq": 1, "past": (1, 8, 64), "total": "past + seq"}
    manifest = manifest_of(save_decoder(tmp_path, layers=40), ranges)
    shapes = {"x": kind((1, 1, 4))} | {f"past.{i}.key": kind((1, 9, 4)) for i in range(40)}
    plan = manifest.plan(shapes)
    assert list(plan.nbytes) == [each.name for each in manifest.checked.buffers]
    assert (plan.nbytes["past.39.key"], plan.output_shapes["present.39.key"]) == (144, (1, 10, 4))
    shapes["past.17.key"] = kind((1, 12, 4))
    assert manifest.pad(shapes)["past.0.key"] == (1, 12, 4)
    with pytest.raises(RequestError) as caught:
        manifest.plan(shapes)
    assert (caught.value.input, caught.value.size) == ("past.17.key", 12)


@pytest.mark.parametrize("total", [100, 700, 1024])
def test_a_derived_axis_that_needs_two_others_to_grow(tmp_path, total):
    ranges = {"past": (0, 8, 512), "sequence": (1, 1, 512), "total": "past + sequence"}
    manifest = manifest_of(save_graph(tmp_path, CACHED), ranges)
    padded = manifest.pad({"old": (2, 10), "new": (2, 1), "mask": (2, total)})
    assert padded["mask"] == (2, total)
    assert takes(manifest, padded)
