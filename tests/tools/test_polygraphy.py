"""Polygraphy itself reads what we write, and is the oracle for what we read."""

import json
import shlex
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from polygraphy.backend.trt import Profile as PolygraphyProfile
from polygraphy.exception import PolygraphyException
from polygraphy.tools.args import util
from polygraphy.tools.args.backend.trt.config import parse_profile_shapes

import dims64
from dims64 import Profile, ProfileError, UsageError
from dims64.interop.commands import import_profiles
from dims64.interop.export import export

POLYGRAPHY = Path(sys.executable).with_name("polygraphy")
AWKWARD = ["in:0", "-a", 'it\'s "$(touch a)"', "a b\tc", "x[0]", "*", "a,b", "a?\x1b[0m", "图"]
TWO_PROFILES = [{"N": 1, "k": 2}, {"N": (2, 3, 4), "k": (2, 4, 8)}]

# Polygraphy picks its TensorRT once, on import, so this runs in a process of its own.
BUILD_FROM_OBJECTS = """
import json, sys, dims64
from dims64.interop.export import polygraphy_profiles
from polygraphy.backend.tensorrt_rtx import CreateConfigRTX
from polygraphy.backend.trt import engine_bytes_from_network, network_from_onnx_path
model, profiles = sys.argv[1], json.loads(sys.argv[2])
config = CreateConfigRTX(profiles=polygraphy_profiles(dims64.check(model, profiles)))
print("built", len(bytes(engine_bytes_from_network(network_from_onnx_path(model), config))))
"""


@pytest.fixture
def convert(shell, tmp_path):
    def run(model, flags):
        engine = tmp_path / "polygraphy.engine"
        command = shlex.join(map(str, [POLYGRAPHY, "convert", model, "-v", "-o", engine]))
        log = shell(f"{command} {flags}")
        assert engine.stat().st_size > 1000
        assert "No shapes provided" not in log
        return log

    return run


@pytest.mark.slow
def test_it_builds_from_our_flags(convert, mixed):
    log = convert(mixed, export(dims64.check(mixed, TWO_PROFILES), "polygraphy"))
    assert "x [min=[1, 8], opt=[1, 8], max=[1, 8]]" in log
    assert "x [min=[2, 8], opt=[3, 8], max=[4, 8]]" in log
    assert "shape-tensor value range to: (min=[2], opt=[4], max=[8])" in log


@pytest.mark.slow
def test_each_awkward_name_gets_its_own_range(convert, model_of):
    shapes = {name: [f"N{index}"] for index, name in enumerate(AWKWARD)}
    model = model_of(shapes | {"fixed[0]": [2], "scalar*": []})
    ranges = {f"N{index}": (1, 2, 10 + index) for index in range(len(AWKWARD))}
    log = convert(model, export(dims64.check(model, ranges), "polygraphy"))
    for index in range(len(AWKWARD)):
        assert log.count(f"shapes to: (min=[1], opt=[2], max=[{10 + index}])") == 1


def test_it_takes_our_formats(convert, model_of):
    model = model_of({"x": ["N", 3, 8, 8]})
    flags = export(dims64.check(model, {"N": (1, 2, 4)}, io_formats={"x": "HWC"}), "polygraphy")
    assert flags.endswith(" --tensor-formats 'x:[hwc]'")
    convert(model, flags)


def test_a_negative_value_is_refused_since_it_would_become_1(mixed):
    assert parse_profile_shapes(util.parse_meta([]), [["k:[-2]"]], [], [])[0]["k"][0] == [1]
    with pytest.raises(ProfileError, match="would turn the value -2 of input 'k' into 1"):
        export(dims64.check(mixed, {"N": 1, "k": (-2, 1, 2)}), "polygraphy")


@pytest.mark.slow
def test_create_config_builds_from_our_profiles(shell, mixed):
    words = [sys.executable, "-c", BUILD_FROM_OBJECTS, str(mixed), json.dumps(TWO_PROFILES)]
    log = shell(shlex.join(words))
    assert "x [min=(2, 8), opt=(3, 8), max=(4, 8)]" in log
    assert int(log.rpartition("built")[2]) > 1000


def test_its_profile_objects_are_checked_and_built(model_of):
    model = model_of({"past.0.key": ["N", 2], "past.1.key": ["N", 2], "x[0]": ["S"]})
    theirs = PolygraphyProfile().add("past.*.key", (1, 2), (2, 2), (4, 2)).add("x[[]0]", *[[5]] * 3)
    expected = {"N": (1, 2, 4), "S": (5, 5, 5)}
    assert dims64.check(model, theirs).profiles[0].axes == expected
    engine = dims64.build(model, [{"N": 1, "S": 1}, theirs])
    assert engine.checked.profiles[1].axes == expected


@pytest.mark.parametrize("pattern", ["x[0]", "x?", "*.*"])
def test_other_patterns_are_refused(pattern):
    with pytest.raises(UsageError, match="as a pattern"):
        import_profiles(["--trt-min-shapes", f"{pattern}:[1]"])


entries = st.builds(
    "{}:{}".format, st.sampled_from(["a", "b", "in:0"]), st.lists(st.integers(-1, 9), max_size=2)
)
words = st.lists(entries, min_size=1, max_size=3)
uses = st.lists(words, max_size=3)


@pytest.mark.filterwarnings("ignore:Polygraphy reads")
@given(st.none() | words, uses, uses, uses)
@pytest.mark.slow
def test_our_defaults_are_its_defaults(defaults, low, opt, high):
    command = ["--input-shapes", *defaults] if defaults else []
    for end, groups in (("min", low), ("opt", opt), ("max", high)):
        command += (word for group in groups for word in [f"--trt-{end}-shapes", *group])
    try:
        default_shapes = util.parse_meta(defaults or [], includes_dtype=False)
        expected = parse_profile_shapes(default_shapes, low, opt, high)
    except PolygraphyException:
        with pytest.raises(ProfileError, match="--trt-min-shapes leaves out"):
            import_profiles(command)
    else:
        assert import_profiles(command) == [Profile(inputs=each) for each in expected]
