import hashlib
import json
import random
import shutil
from contextlib import suppress
from pathlib import Path

import pytest
from support.fuzzing import damaged, rounds
from support.graphs import RELU, save_graph

from dims64 import Dims64Error, FileError, FormatError, Manifest, Profile, build
from dims64.manifest.manifest import FORMAT_VERSION, MAX_MANIFEST_BYTES

STORED = Path(__file__).with_name("stored")


@pytest.fixture
def engine(tmp_path):
    profile = Profile({"N": (1, 2, 8)}, name="small")
    build(save_graph(tmp_path, RELU), profile, tmp_path / "a.engine", targets="SM89")
    return tmp_path / "a.engine"


def test_what_a_build_writes_reads_back_equal(tmp_path):
    text = 'g (float[?, "a + b"] x, float s) => (float[] y) { y = Mul(x, s) }'
    built = build(save_graph(tmp_path, text), {"x[0]": 2, "a + b": (1, 2, 3)}, tmp_path / "e")
    assert Manifest.load(tmp_path / "e") == Manifest.load(tmp_path / "e.json") == built.manifest


def test_it_describes_its_engine(engine):
    manifest = Manifest.load(engine)
    assert manifest.engine_sha256 == hashlib.sha256(engine.read_bytes()).hexdigest()
    assert manifest.tensorrt.startswith("TensorRT-RTX 1.")
    assert (manifest.targets, manifest.checked.profiles[0].name) == (("SM89",), "small")


def test_a_manifest_of_another_engine_is_noticed(engine):
    data = engine.read_bytes()
    for other, words in [(data[:-1] + b"\x55", "checksum differs"), (data[:99], "has 99 bytes")]:
        engine.write_bytes(other)
        for path in (engine, f"{engine}.json"):
            with pytest.raises(FormatError, match=f"belongs to another engine.*{words}"):
                Manifest.load(path)
        with pytest.raises(FormatError, match=words):
            Manifest.load(engine, verify=False).read_engine(engine)


def test_one_file_without_the_other(engine):
    shutil.move(engine, moved := engine.with_name("b.engine"))
    assert Manifest.load(f"{engine}.json").plan({"x": (2, 4)}).profile == 0
    with pytest.raises(FileError, match=r"cannot read .*a\.engine: No such file"):
        Manifest.load(engine)
    with pytest.raises(FileError, match=r"has no manifest: b\.engine\.json is missing"):
        Manifest.load(moved)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_as_an_editor_on_windows_saves_it(engine, encoding):
    before, path = Manifest.load(engine), Path(f"{engine}.json")
    path.write_text(path.read_text(), encoding, newline="\r\n")
    assert Manifest.load(engine) == before


@pytest.mark.parametrize(
    ("edit", "words"),
    [
        (lambda text: "", "is empty"),
        (lambda text: text[:300], "cut short"),
        (lambda text: "<!DOCTYPE html>", "web page"),
        (lambda text: "version https://git-lfs.github.com/spec/v1", "Git LFS"),
        (lambda text: "[" * 100_000, "damaged"),
        (lambda text: text + " " * MAX_MANIFEST_BYTES, "limit of 16 MiB"),
        (lambda text: "{}", "JSON of another kind"),
        (lambda text: text.replace('"version": 2', '"version": 3'), "upgrade dims64"),
        (lambda text: text.replace('"max": 8', '"max": "8"'), r"axes\.N\.max is '8'"),
        (lambda text: text.replace('"max": 8', '"max": 9'), "disagree with its axes"),
    ],
)
def test_a_damaged_manifest_gets_its_cause(engine, edit, words):
    path = Path(f"{engine}.json")
    path.write_text(edit(path.read_text()))
    with pytest.raises(FormatError, match=words):
        Manifest.load(engine)


def holds_all_of(written, stored):
    """A later version may add keys, but loses and changes none."""
    if isinstance(stored, dict):
        return all(holds_all_of(written[key], value) for key, value in stored.items())
    if isinstance(stored, list):
        return all(holds_all_of(*pair) for pair in zip(written, stored, strict=True))
    return written == stored


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_a_manifest_of_every_release_opens_whole(version):
    path = STORED / f"version-{version}.json"
    manifest = Manifest.load(path)
    assert holds_all_of(manifest.to_json() | {"version": version}, json.loads(path.read_text()))
    assert Manifest.from_json(manifest.to_json()) == manifest
    plan = manifest.plan({"image": (2, 3, 64, 8)}, {"k": 5})
    assert (plan.profile, plan.output_shapes) == (1, {"tiles": (2, 3, 2, 32, 8), "head": (5,)})
    assert plan.is_certain is (version > 1)
    assert plan.nbytes["image"] == 2 * 32 * 64 * 8 * 4


@pytest.mark.slow
def test_fuzz():
    text = (STORED / f"version-{FORMAT_VERSION}.json").read_text()
    compact, rng, opened = json.dumps(json.loads(text)).encode(), random.Random(0), 0
    odd = [None, True, -1, 0, 2**70, 1.5, "", "1//0", "H", "H*H - 99", "\ud800", [], [[]], {}]

    def with_an_odd_value(node):
        key = rng.choice(list(node) if isinstance(node, dict) else range(len(node)))
        if node[key] and isinstance(node[key], dict | list) and rng.random() < 0.85:
            with_an_odd_value(node[key])
        else:
            node[key] = rng.choice(odd)
        return node

    for index, data in enumerate(damaged([compact], rounds(3000))):
        try:
            document = json.loads(data) if index % 2 else with_an_odd_value(json.loads(compact))
        except ValueError:
            continue
        with suppress(Dims64Error):
            Manifest.from_json(document).plan({"image": (2, 3, 64, 8)}, {"k": 5})
            opened += 1
    assert opened > 50
