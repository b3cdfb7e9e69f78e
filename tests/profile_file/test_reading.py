from pathlib import Path

import pytest
from support.command import dims64
from support.graphs import save_graph

from dims64 import FileError, FormatError, Profile, ProfileError, check
from dims64.profile.file.reading import MAX_BYTES, load_profiles

STORED = Path(__file__).parent / "stored"
GRAPH = """g (float[batch, length] "tokens:0", int64[2] size) => (float[] y, float[] z) {
    y = Relu("tokens:0")
    z = ConstantOfShape(size)
}"""
CLEAN = '[[profile]]\nname = "a"\n[profile.axes]\nbatch = [1, 8, 32]\n'


@pytest.fixture
def load(tmp_path):
    def load(content):
        path = tmp_path / "profiles.toml"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return load_profiles(path)

    return load


def test_version_2_keeps_opening(tmp_path):
    axes = {"batch": (2, 4, 8, 2), "size[0]": (32, 64, 128, 32), "size[1]": (3, 6, 12, 3)}
    profiles = load_profiles(STORED / "version-2.toml")
    assert profiles == [Profile(axes | {"length": "2*batch + 1"}, name="stepped")]
    (resolved,) = check(save_graph(tmp_path, GRAPH), profiles).profiles
    assert resolved.inputs["tokens:0"] == ((2, 5), (4, 9), (8, 17))


def test_version_1_keeps_opening(tmp_path):
    profiles = load_profiles(STORED / "version-1.toml")
    assert profiles == [
        Profile(
            {"batch": 1, "length": (1, 16, 64), "size[0]": (2, 4, 8), "size[1]": (3, 6, 12)},
            name="queries",
        ),
        Profile(
            inputs={"tokens:0": ((1, 1), (8, 128), (32, 512)), "size": (4, 6)},
            name='long "documents"\n文書',
        ),
        Profile(
            {"n": (1, 2, 4)}, inputs={"tokens:0": ("n", 128), "size": ((1, 1), (2, 2), (3, 3))}
        ),
    ]
    resolved = check(save_graph(tmp_path, GRAPH), profiles).profiles
    assert [each.inputs["size"].max for each in resolved] == [(8, 12), (4, 6), (3, 3)]
    assert [each.inputs["tokens:0"].opt for each in resolved] == [(1, 16), (8, 128), (2, 128)]


@pytest.mark.parametrize(
    "content",
    [
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "  \n\n\t"),
        CLEAN.rstrip(),
        "version = 1\n" + CLEAN,
        CLEAN.replace("[[profile]]", "[profile]"),
        CLEAN.replace("8,", "8.0,"),
        CLEAN.replace("[1, 8, 32]", '"1:8:32"'),
        CLEAN.replace("[1, 8, 32]", '{ max = "32", min = "1", opt = 8 }'),
    ],
)
def test_files_as_people_save_them(load, content):
    assert load(content) == [Profile({"batch": (1, 8, 32)}, name="a")]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("version = 3\nnovelty = 1", "version 3, but this dims64 reads up to 2; upgrade"),
        ('version = "1"', "write version = 2"),
        ("[[profiles]]", "unknown key 'profiles' at the top; did you mean 'profile'"),
        (CLEAN.replace(".axes", ".axis"), "'axis' in profile 'a'; did you mean 'axes'"),
        (CLEAN + "n = {mim = 1, opt = 2, max = 3}", "'mim' in axis 'n' .* did you mean 'min'"),
        (CLEAN + "n = {min = 1, max = 3}", "add 'opt' in axis 'n' of profile 'a'"),
        (CLEAN + "input.1 = 3", "a name with a dot needs quotes"),
        (CLEAN + "x[0] = 3", r'line 5(.|\n)*quote a name such as "x\[0\]"'),
        (CLEAN + "n = 1.5", "in profile 'a', .*'n' is 1.5"),
        (CLEAN + "n = true", "'n' is True"),
        (CLEAN + "n = [1, 2]", "give min, opt and max"),
        (CLEAN + 'n = "1-8"', "the range of 'n' is '1-8'"),
        (CLEAN + CLEAN, "2 profiles are named 'a'"),
        (CLEAN.replace('"a"', "“a”"), "curly quotes"),
        (CLEAN.replace("\n", "\r"), "CR alone"),
        (CLEAN.encode("utf-16"), "UTF-16.*save it as UTF-8"),
        (CLEAN.encode("utf-16-le"), "UTF-16.*save it as UTF-8"),
        ("# nothing", r"no \[\[profile\]\] section"),
        (b"\n" * (MAX_BYTES + 1), "over the limit of 1,048,576 bytes"),
        ("a." * 100_000 + "a = 1", "more than 100 dots"),
        ("a = " + "[" * 100_000, "nests too deeply"),
        (CLEAN + "n = " + "9" * 10_000, "too long"),
        (CLEAN + "n = [1, 0x" + "f" * 10_000 + "]", "does not fit int64"),
    ],
    ids=lambda value: ascii(value)[-30:],
)
def test_the_cause_is_named(load, content, message):
    with pytest.raises(FormatError, match=message):
        load(content)


def test_a_template_says_what_is_left(load):
    with pytest.raises(ProfileError) as raised:
        load(CLEAN + 'n = {min = 1, opt = "?", max = "?"}\nm = ["?", 2, 3]\nk = "?"')
    assert str(raised.value).splitlines()[1:] == [
        "  profile 'a': opt, max of axis 'n'",
        "  profile 'a': min of axis 'm'",
        "  profile 'a': axis 'k'",
    ]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "empty"),
        ("version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 9\n", "Git LFS"),
        ("<!DOCTYPE html><html></html>", "web page"),
        (CLEAN[:-6], "cut short"),
    ],
)
def test_a_wrong_download_exits_2(tmp_path, content, cause):
    (tmp_path / "p.toml").write_text(content)
    assert dims64("check", save_graph(tmp_path, GRAPH), "--profiles", tmp_path / "p.toml")[0] == 2
    with pytest.raises(FormatError, match=cause):
        load_profiles(tmp_path / "p.toml")


def test_a_missing_file(tmp_path):
    with pytest.raises(FileError, match=r"absent\.toml"):
        load_profiles(tmp_path / "absent.toml")
