import copy
import operator
import pickle
import random
from math import inf

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.fuzzing import rounds

from dims64 import Dims64, Dims64Error, ShapeError, ShapeOverflowError, TDim, UsageError

x, y, H = map(TDim.symbol, "xyH")
ARITHMETIC = (operator.add, operator.sub, operator.mul, operator.floordiv, operator.mod)
OPERATIONS = [
    *((function, function) for function in ARITHMETIC),
    (TDim.ceil_div, lambda a, b: -(-a // b)),
    (TDim.min, min),
    (TDim.max, max),
]


def random_expression(rng, depth):
    """A TDim, and a function that computes the same with Python's integers."""
    if depth == 0 or rng.random() < 0.1:
        name = rng.choice("xyz")
        return TDim.symbol(name), lambda values: values[name]
    ours, theirs = rng.choice(OPERATIONS)
    number = rng.randint(-9, 9) or 32
    operands = [
        random_expression(rng, depth - 1),
        (number, lambda _: number) if rng.random() < 0.6 else random_expression(rng, depth - 1),
    ]
    (a, first), (b, second) = operands[:: -1 if rng.random() < 0.2 else 1]
    return ours(TDim(a), b if b != 0 else 1), lambda v: theirs(first(v), second(v) if b != 0 else 1)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.slow
def test_agrees_with_python_integers(seed):
    rng = random.Random(seed)
    compared = 0
    for _ in range(400):
        dim, reference = random_expression(rng, rng.randint(1, 5))
        assert TDim.parse(str(dim)) == dim
        assert hash(pickle.loads(pickle.dumps(dim))) == hash(dim)
        for _ in range(6):
            values = {name: rng.randint(-40, 40) for name in "xyz"}
            try:
                expected = reference(values)
            except ZeroDivisionError:
                continue
            compared += 1
            assert dim.evaluate(values) == expected
            assert dim.substitute({"x": values["x"]}).substitute(values) == expected
            ranges = {
                name: (value - rng.choice((0, 3, inf)), value + rng.choice((0, 50, inf)))
                for name, value in values.items()
            }
            low, high = dim.bounds(ranges)
            assert low <= expected <= high
    assert compared > 2000


@pytest.mark.parametrize(
    ("text", "canonical"),
    [
        ("y + x - y", "x"),
        ("(x + 1)*(x - 1)", "x*x - 1"),
        ("-x + 512", "512 - x"),
        ("x//2//3", "x//6"),
        ("(4*x + 2)//8", "x//2"),
        ("(6*x + 7)//3", "2*x + 2"),
        ("-(-x//4)", "ceil(x/4)"),
        ("floor(x/4)", "x//4"),
        ("x - 3*(x//3)", "x % 3"),
        ("x % 3 % 3", "x % 3"),
        ("32*x % 8", "0"),
        ("(x*y + 2*y)//(x + 2)", "y"),
        ("6*x*y//(4*y)", "x + x//2"),
        ("min(512, x, 600)", "min(x, 512)"),
        ("min(x + 1, 513)", "min(x, 512) + 1"),
        ("max(max(x, y), x)", "max(x, y)"),
        ("max(x, x + 1)", "x + 1"),
        ("max(x, 0)", "max(x, 0)"),
        ("broadcast(y, 1, broadcast(x, y))", "broadcast(x, y)"),
        ("'x[0]' + 'past + 1'", "'past + 1' + x[0]"),
    ],
)
def test_identity(text, canonical):
    assert str(TDim.parse(text)) == canonical


def test_five_strided_stages_and_their_upsampling():
    height = H
    for _ in range(5):
        height = (height + 2 - 3) // 2 + 1
    assert str(height * 32) == "32*ceil(H/32)"


@given(st.text() | st.sampled_from(["min", "ceil", "1", "a b", "'\"\\", "\ud800", "x[0]", "x\n"]))
def test_any_text_is_a_name(name):
    dim = TDim.symbol(name).min(7) // 2
    assert TDim.parse(str(dim)) == dim
    assert dim.symbols == {name}
    assert dim.evaluate({name: 5}) == 2
    assert str(dim).isprintable()


@given(st.text("xy1 +-*/%(),'\\minceil"))
def test_any_text_parses_or_is_refused(text):
    try:
        dim = TDim.parse(text)
    except Dims64Error:
        return
    assert TDim.parse(str(dim)) == dim


def mutated(rng, text):
    pieces = [
        *"xyz0179 +-*/%(),'\"\\[]._\n\0é²٣\ud800",
        "//",
        "min(",
        "ceil(",
        "floor(",
        "broadcast(",
    ]
    pieces += ["\\U0010ffff", "\\ud800", "\\x", "9" * 400, "(" * 60, "*(x + y + 1)" * 4]
    for _ in range(rng.randint(0, 3)):
        start, other = rng.randint(0, len(text)), rng.randint(0, len(text))
        piece = rng.choice(pieces) if rng.random() < 0.8 else text[other : other + 12]
        text = text[:start] + piece * rng.randint(0, 2) + text[start + rng.randint(0, 2) :]
    return text


@pytest.mark.slow
def test_fuzzed_text_parses_or_is_refused():
    rng = random.Random(0)
    seeds = [str(random_expression(rng, rng.randint(0, 4))[0]) for _ in range(500)]
    seeds += ["broadcast(x, 'a b', 2)", 'floor((x + 1)/2) - "it\'s"', "x[0]*-y.z"] * 20
    trials, parsed = rounds(5000), 0
    for _ in range(trials):
        text = mutated(rng, rng.choice(seeds))
        try:
            dim = TDim.parse(text)
        except Dims64Error:
            continue
        parsed += 1
        assert TDim.parse(str(dim)) == dim, text
    assert trials / 10 < parsed < trials * 0.9


def test_a_constant_works_as_its_int():
    assert {5: "found"}[TDim(5)] == "found"
    assert Dims64([TDim(2), x - x + 3]) == (2, 3)
    assert (TDim(5).as_int(), x.as_int()) == (5, None)
    assert copy.deepcopy(x) == x != 5
    assert eval(repr(x // 2)) == x // 2


def test_numpy_values_do_not_wrap():
    assert (x * x).evaluate({"x": np.int32(2**30)}) == 2**60


def test_substitution_is_simultaneous():
    assert (x - 2 * y).substitute({"x": y, "y": x}) == y - 2 * x


def test_broadcast_has_no_value_for_extents_that_clash():
    assert [x.broadcast(y).evaluate({"x": 1, "y": n}) for n in (0, 1, 7)] == [0, 1, 7]
    with pytest.raises(ShapeError, match="2 and 3 do not broadcast"):
        x.broadcast(y).evaluate({"x": 2, "y": 3})


@pytest.mark.parametrize(
    ("text", "column", "cause"),
    [
        ("x + * 2", 4, "expected a number"),
        ("H/32", 1, "ceil"),
        ("mni(x, 2)", 0, "did you mean 'min'"),
        ("(x + 1", 6, "found the end"),
        ("x + 'y", 4, "not closed"),
        ("1.5", 1, "expected an operator"),
    ],
)
def test_a_parse_error_points_at_the_character(text, column, cause):
    with pytest.raises(UsageError, match=cause) as caught:
        TDim.parse(text)
    assert str(caught.value).splitlines()[1:] == [f"  {text}", f"  {' ' * column}^"]


@pytest.mark.parametrize(
    ("action", "error", "message"),
    [
        (lambda: (x + y).evaluate({"x": 1}), ShapeError, "needs a value for 'y'"),
        (lambda: x.evaluate({"x": 1.5}), TypeError, "integers"),
        (lambda: (x // y).evaluate({"x": 1, "y": 0}), ZeroDivisionError, "divides by 0"),
        (lambda: x % 0, ZeroDivisionError, "divided by 0"),
        (lambda: TDim(True), TypeError, "bool"),
        (lambda: TDim("x"), TypeError, "TDim.parse"),
        (lambda: int(x), TypeError, "not a constant"),
        (lambda: TDim.parse("(" * 10_000), UsageError, "nest at most"),
        (lambda: TDim.parse("9" * 10_000), UsageError, "4096 bits"),
        (lambda: TDim.parse("x*" * 99 + "x"), ShapeOverflowError, "64 factors"),
        (lambda: TDim.parse("x" + "//y" * 99), ShapeOverflowError, "48 deep"),
        (
            lambda: TDim.parse("*".join(f"(a{i} + 1)" for i in range(40))),
            ShapeOverflowError,
            "1024 terms",
        ),
    ],
)
def test_refusals(action, error, message):
    with pytest.raises(error, match=message) as caught:
        action()
    assert isinstance(caught.value, Dims64Error)


def test_float32_rounds_as_numpy_does():
    rounded, rng = TDim.parse("float32(3*n)"), random.Random(0)
    for n in [
        2**24 + 1,
        *(rng.randint(-(2**bits), 2**bits) for bits in range(1, 50) for _ in range(40)),
    ]:
        real = int(np.float32(3 * n))
        assert rounded.evaluate({"n": n}) == rounded.substitute({"n": n}) == real
        assert rounded.bounds({"n": (n, n)}) == (real, real)
    assert TDim.parse("float32(float32(12*n))") == 4 * rounded
