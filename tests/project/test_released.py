"""Import paths and pickles of earlier releases, which `stored/` holds as each release made them."""

import base64
import copy
import dataclasses
import inspect
import json
import pickle
from importlib import import_module
from pathlib import Path

import pytest

import dims64

STORED = json.loads((Path(__file__).with_name("stored") / "release-1.json").read_text())


def unpickled(name):
    return pickle.loads(base64.b64decode(STORED["pickles"][name]))


@pytest.mark.slow
def test_every_released_module_imports_with_its_public_names():
    for module, names in STORED["modules"].items():
        imported = import_module(module)
        for name in names:
            homes = dims64, import_module("dims64.cuda"), import_module("dims64.layout")
            assert getattr(imported, name) in [getattr(home, name, None) for home in homes], module


def test_a_moved_module_is_an_attribute_as_before():
    assert dims64.element_types.ELEMENT_TYPES is dims64.ELEMENT_TYPES
    with pytest.raises(ModuleNotFoundError):
        import_module("dims64.model.analysis.nothing")


@pytest.mark.parametrize("name", STORED["pickles"])
def test_a_pickle_opens_and_can_be_pickled_again(name):
    value = unpickled(name)
    assert type(value) is getattr(dims64, name)
    assert type(pickle.loads(pickle.dumps(value))) is type(value)


def test_unpickled_results_still_answer():
    for analysis in (unpickled("Analysis"), unpickled("Inspection").analysis):
        assert analysis.output_shapes({"x": (2, 8)})["y"] == (2, 2, 4)
        assert (analysis.accepts({"x": (2, 9)}), str(analysis.dtype("y"))) == (False, "float32")
    assert unpickled("Manifest").plan({"x": (1, 4)}) == unpickled("Plan")
    assert unpickled("Checked").outputs == unpickled("Manifest").checked.outputs
    assert "--maxShapes=x:4x16" in dims64.export(unpickled("Checked"), "trtexec")
    assert [each.shape_text() for each in unpickled("Checked").declared] == ["[N, T]"]
    assert unpickled("Profile") == dims64.Profile({"N": (1, 2, 4), "T": (4, 8, 16)})
    assert "[[profile]]" in unpickled("Suggestion").to_toml()


@pytest.mark.parametrize(
    "name", ["Buffer", "Checked", "Condition", "Declared", "Manifest", "ResolvedProfile"]
)
def test_what_was_a_dataclass_still_acts_as_one(name):
    value = unpickled(name)
    names = [field.name for field in dataclasses.fields(value)]
    assert (
        list(inspect.signature(type(value)).parameters) == list(dataclasses.asdict(value)) == names
    )
    assert dataclasses.replace(value) == value == copy.deepcopy(value)
    with pytest.raises(dataclasses.FrozenInstanceError):
        setattr(value, names[0], None)
