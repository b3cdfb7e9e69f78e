import pytest

from dims64 import Profile, ProfileError, UsageError
from dims64.cli.app import parse
from dims64.cli.arguments import profiles
from dims64.profile.spelling import pasted_words


def read(*words):
    return profiles(parse(["check", "model.onnx", *pasted_words(words)]))


@pytest.mark.parametrize(
    ("text", "shapes"),
    [
        ("onnx::Conv_1:1x3x8x8", {"onnx::Conv_1": (1, 3, 8, 8)}),
        ("'in:0':1x3,in:1:2", {"in:0": (1, 3), "in:1": (2,)}),
        ("'a,b':1", {"a,b": (1,)}),
        ("a:[1,80,1], b:(2, 3),", {"a": (1, 80, 1), "b": (2, 3)}),
        ("a:scalar,b:,c:[]", {"a": (), "b": (), "c": ()}),
        ("“a:1X3\u00d74”", {"a": (1, 3, 4)}),
        ("k:-1x\u22122", {"k": (-1, -2)}),
    ],
)
def test_shapes(text, shapes):
    assert read(f"--shapes={text}") == [Profile(inputs=shapes)]


@pytest.mark.parametrize("dashes", ["--", "–", "—", "––", "-–"])
def test_dashes_pasted_from_a_page(dashes):
    assert read(f"{dashes}dim", "N=1:2:3") == [Profile({"N": (1, 2, 3)})]


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ({"min": 1}, (1, 1, 1)),
        ({"max": 3}, (3, 3, 3)),
        ({"min": 1, "max": 3}, (1, 3, 3)),
        ({"min": 1, "opt": 2}, (1, 2, 2)),
        ({"opt": 2, "max": 3}, (2, 2, 3)),
    ],
)
def test_trtexecs_defaults(given, expected):
    (profile,) = read(*(f"--{end}Shapes=a:{size}" for end, size in given.items()))
    assert profile.inputs["a"] == tuple((size,) for size in expected)


def test_an_input_left_out_of_one_flag_is_not_guessed():
    with pytest.raises(ProfileError, match="--maxShapes leaves out 'b'"):
        read("--minShapes=a:1,b:1", "--maxShapes=a:8")


def test_profile_groups():
    expected = [Profile({"N": 1}), Profile(inputs={"a": (2,)})]
    assert read("--profile=1", "--shapes=a:2", "--profile=0", "--dim", "N=1") == expected
    assert read("--dim", "N=1", "--profile", "1", "--shapes=a:2") == expected


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--dim", "N=1:8"], "'N=1:8'; write NAME=MIN:OPT:MAX"),
        (["--dim", "N=1.5"], "'N=1.5'"),
        (["--dim", "8"], "'8'"),
        (["--shapes=a:1x3,b:1xNx3"], "cannot read 'b:1xNx3' in --shapes; write NAME:1x3"),
        (["--shapes=1x3"], "cannot read '1x3'"),
        (["--dim", "N=1", "--dim", "N=2"], "put --profile=1 between them"),
        (["--profile=1", "--dim", "N=1"], "no --profile=0"),
        (["--profile=fast"], "give a number"),
    ],
)
def test_bad_text_is_shown_beside_the_right_form(words, message):
    with pytest.raises(UsageError, match=message):
        read(*words)
