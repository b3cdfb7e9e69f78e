"""The header answers as `Manifest` does. `DIMS64_SWEEP=full` plans over a million requests."""

from collections import Counter
from dataclasses import replace
from itertools import product

import pytest
from analysis.sweeping import FULL
from c_header import manifests
from c_header.harness import (
    INT64_MAX,
    Program,
    Status,
    elements,
    manifest_of,
    random_requests,
    request_at,
)
from support import models
from support.derived_models import classic_cnn, piper_decoder
from support.graphs import CACHED, LIMITED, save_graph

from dims64 import Condition, TDim
from dims64.signature.index_bound import IndexBound

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::dims64.Dims64Warning")]


def sweep(found, folder, plans, pads=0):
    found, planned, padded = list(found), Counter(), Counter()
    program = Program(found, folder)
    for index, manifest in enumerate(found):
        planned += program.compare(index, random_requests(manifest, plans, seed=index))
        if pads:
            padded += program.compare(index, random_requests(manifest, pads, -index), pads=True)
    print(
        f"\n{len(found)} headers, {planned.total():,} plans: {dict(planned)}; pads: {dict(padded)}"
    )
    assert planned["OK"] > planned.total() / 5
    return planned, padded


def test_on_small_graphs(tmp_path):
    counts = (15_000, 1500) if FULL else (500, 100)
    planned, padded = sweep(manifests.of_small_graphs(tmp_path), tmp_path, *counts)
    assert {each.name for each in Status if each <= Status.REFUSED_SIZES} <= planned.keys()
    assert min(padded["OK"], padded["NO_PADDING"]) > 0


@pytest.mark.network
def test_on_real_models(tmp_path):
    image = {"N": (1, 2, 8), "H": (64, 224, 640), "W": (64, 224, 640)}
    text = [{"batch_size": (1, n, 4 * n), "sequence_length": (1, 1024 // n, 512)} for n in (2, 8)]
    detector = {"x[0]": (1, 1, 4), "x[2]": (32, 736, 1280), "x[3]": (32, 736, 1280, 8)}
    cases = [(models.minilm(), text), (models.paddle("detector"), detector)]
    if FULL:
        cases += [(classic_cnn(tmp_path, n), image) for n in ("squeezenet", "densenet121")]
        cases.append((piper_decoder(tmp_path), {"batch": (1, 1, 4), "S": (1, 100, 2000)}))
    found = [manifest_of(*case) for case in cases]
    sweep(found, tmp_path, *((60_000, 3000) if FULL else (1000, 100)))


def test_on_random_graphs(tmp_path):
    found = manifests.of_random_graphs(tmp_path, range(100 if FULL else 10))
    sweep(found, tmp_path, *((3000, 100) if FULL else (300, 40)))


def test_on_every_format(tmp_path):
    planned, _ = sweep(manifests.of_every_format(), tmp_path, 3000 if FULL else 150)
    assert planned["NO_SHAPE"]  # DLA_HWC4 with two channels


def test_on_formulas_that_pass_int64(tmp_path):
    found = map(manifests.of_wild_formulas, range(100 if FULL else 12))
    planned, _ = sweep(found, tmp_path, 2000 if FULL else 300)
    assert min(planned["OVERFLOW"], planned["NO_SHAPE"], planned["BROKEN_CONDITION"]) > 0


def test_padding_is_the_least_of_all_shapes_that_plan_takes(tmp_path):
    found = [manifests.of_small_formulas(seed) for seed in range(100 if FULL else 12)]
    program, grid = Program(found, tmp_path), list(product(range(10), repeat=3))
    for index, manifest in enumerate(found):
        requests = [request_at(manifest, dict(zip("ABC", sizes, strict=True))) for sizes in grid]
        program.compare(index, requests[::7])
        program.compare(index, requests[::7], pads=True)
        plans = zip(grid, requests, program.ask(index, requests), strict=True)
        taken = {sizes: elements(manifest, each) for sizes, each, plan in plans if not plan.status}
        fewest = {}
        for sizes in reversed(grid):
            above = [tuple(n + (i == axis) for i, n in enumerate(sizes)) for axis in range(3)]
            options = [taken.get(sizes), *map(fewest.get, above)]
            fewest[sizes] = min(filter(None, options), default=None)
        for least, answer in zip(grid, program.ask(index, requests, pads=True), strict=True):
            if fewest[least] is None:
                assert answer.status == Status.NO_PADDING, (index, least)
            else:
                assert not answer.status, (index, least)
                assert all(new >= old for new, old in zip(answer.axes, least, strict=True))
                assert taken[tuple(answer.axes)] == fewest[least], (index, least)


def test_a_long_way_is_padded_in_few_tries(tmp_path):
    ranges = {"past": (1, 8, 100_000), "sequence": (1, 1, 400), "total": (2, 9, 100_400)}
    cached = manifest_of(save_graph(tmp_path, CACHED), ranges)
    text = LIMITED.replace("32", "100000")
    limited = manifest_of(save_graph(tmp_path, text), dict.fromkeys("PS", (1, 2, 90_000)))
    budgets = [f"-DM{index}_PAD_MAX_TRIES={n}" for index, n in enumerate((100, 3, 3))]
    program = Program([cached, limited, cached], tmp_path, *budgets)
    request = [[2, 90_000], [2, 9], [2, 0]]
    assert program.ask(0, [request], pads=True)[0].axes == [90_000, 9, 90_009]
    (refusal,) = program.ask(1, [[[60_000], [60_000], [100_000]]], pads=True)
    assert refusal.status == Status.NO_PADDING
    assert program.ask(2, [request], pads=True)[0].status == Status.GAVE_UP


def test_when_the_tries_run_out_a_greedy_search_follows(tmp_path):
    """OPT's exported graph ties its mask to its cache like this, which hides the way to go."""
    past, seq, total = map(TDim.symbol, ("past", "seq", "total"))
    tie = Condition("==", seq.broadcast(total - past.min(total)) + past, total)
    inputs = [manifests.tensor(name, [name]) for name in ("past", "seq", "total")]
    ranges = {"past": (0, 9, 3000), "seq": (1, 1, 500), "total": (1, 10, 3500)}
    found = [manifests.made_up(inputs, [], [ranges], [tie])]
    requests = [[[2400], [89], [20]], [[10], [5], [3400]]]
    answers = Program(found, tmp_path, "-DM0_PAD_MAX_TRIES=30000").ask(0, requests, pads=True)
    assert [each.axes for each in answers] == [[2400, 89, 2489], [3000, 400, 3400]]


def test_the_greedy_search_leaves_the_largest_int64_as_it_is(tmp_path):
    """A Slice's end is often that large."""
    inputs = [manifests.tensor("end", [1], "int64", is_shape_tensor=True)]
    inputs.append(manifests.tensor("x", ["A", "B"]))
    ranges = {"end[0]": (1, 4, INT64_MAX), "A": (2, 2, 9), "B": (2, 2, 9)}
    never = Condition("divides", TDim(11), TDim.parse("A*B"))
    found = [manifests.made_up(inputs, [], [ranges], [never])]
    program = Program(found, tmp_path, "-DM0_PAD_MAX_TRIES=9")
    assert program.ask(0, [[[INT64_MAX], [2, 2]]], pads=True)[0].status == Status.GAVE_UP


def test_a_bound_on_indices_may_pass_int64(tmp_path):
    inputs = [manifests.tensor("ids", ["N"], "int64"), manifests.tensor("x", [1])]
    manifest = manifests.made_up(inputs, [], [{"N": (1, 2, 9)}])
    rows = TDim.symbol("N") * 2**62
    checked = replace(manifest.checked, index_bounds=(IndexBound("ids", -rows, rows, "a table"),))
    program = Program([replace(manifest, checked=checked)], tmp_path)
    requests = [[[size], [1]] for size in (1, 2, 3)]
    assert program.compare(0, requests) == {"OK": 3}
    assert program.ask(0, requests)[0].allowed_values[0] == [-(2**62), 2**62 - 1]
