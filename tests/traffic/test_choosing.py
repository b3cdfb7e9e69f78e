import random
from contextlib import suppress
from itertools import combinations, pairwise

import numpy as np
import onnxruntime
import pytest
from support.graphs import SQUARE, save_graph
from support.oracles import Runtime

from dims64 import Dims64Warning, ModelError, ProfileError, ShapeError, UsageError, analyze, check
from dims64.manifest.plan import Planner
from dims64.traffic import line, suggest

pytestmark = pytest.mark.filterwarnings("ignore:.*(do not run|run\n):dims64.Dims64Warning")


def ranges_of(plan, axis):
    return [tuple(profile.axes[axis]) for profile in plan.profiles]


def least_cost(rows, count):
    """By trying every choice of opts among the observed rows."""
    distances = np.abs(rows[:, None] - np.unique(rows, axis=0)[None]).sum(axis=2)
    choices = combinations(range(distances.shape[1]), min(count, distances.shape[1]))
    return min(distances[:, list(choice)].min(axis=1).mean() for choice in choices)


def replayed(plan, rows):
    """Coverage, cost and each profile's requests, with one request served at a time."""
    served, costs = [0] * len(plan.profiles), []
    for row in rows.tolist():
        options = [
            (sum(abs(size - r.opt) for size, r in pairs), index)
            for index, profile in enumerate(plan.profiles)
            if (pairs := list(zip(row, profile.axes.values(), strict=True)))
            and all(r.min <= size <= r.max for size, r in pairs)
        ]
        if options:
            cost, index = min(options)
            served[index] += 1
            costs.append(cost)
    return len(costs) / len(rows), pytest.approx(np.mean(costs)), tuple(served)


@pytest.mark.slow
def test_one_axis_is_as_good_as_brute_force(model):
    rng = np.random.default_rng(0)
    for _ in range(200):
        sizes = rng.integers(1, rng.choice([12, 100, 10**6]), rng.integers(1, 12))
        rows = np.repeat(sizes, rng.integers(1, rng.choice([2, 30]), len(sizes)))[:, None]
        count = int(rng.integers(1, 6))
        found = suggest(model["line"], rows, count)
        assert (found.coverage, found.is_optimal) == (1, True)
        assert found.cost == pytest.approx(least_cost(rows, count))
        assert found.single.cost == pytest.approx(least_cost(rows, 1))
        assert all(a[2] + 1 == b[0] for a, b in pairwise(ranges_of(found, "n")))


@pytest.mark.parametrize("scale", [1, 10**10])
@pytest.mark.slow
def test_long_lines_agree_with_the_plain_recurrence(monkeypatch, scale):
    monkeypatch.setattr(line, "_QUERIES_AT_ONCE", 37)
    rng = np.random.default_rng(1)
    for _ in range(40):
        monkeypatch.setattr(line, "_CANDIDATES_PER_QUERY", rng.choice([1, 4]))
        x = np.cumsum((1 + rng.pareto(0.8, 120)).clip(0, 10**6).astype(np.int64))
        weights = (1 + rng.pareto(0.7, 120)).clip(0, 10**4).astype(np.int64)
        count = int(rng.integers(2, 12))
        spent = np.abs(x[:, None] - x) * weights  # [centre, point]
        running = np.pad(spent.cumsum(axis=1), ((0, 0), (1, 0)))
        cluster = np.abs(running[:, None, :] - running[:, :, None]).min(axis=0)
        best = cluster[0]
        for _ in range(count - 1):
            best = np.array([(best + cluster[:, end])[: end + 1].min() for end in range(121)])
        centres = line.best_centres(x, weights * scale, count)
        assert spent[centres].min(axis=0).sum() == best[-1]


def test_axes_that_grow_together_are_exact_too(model):
    past = np.random.default_rng(2).integers(0, 500, 12)
    rows = np.column_stack([past, np.ones_like(past), past + 1])
    found = suggest(model["decoder"], rows, 3)
    assert found.is_optimal
    assert found.cost == pytest.approx(least_cost(rows, 3))


def test_several_axes_come_near_brute_force(model):
    rng = np.random.default_rng(3)
    ratios = []
    for _ in range(20):
        rows = rng.integers(1, 200, (16, 2))
        found = suggest(model["text"], rows, 3)
        assert not found.is_optimal
        ratios.append(found.cost / least_cost(rows, 3))
    assert max(ratios) < 1.05


def test_clusters_are_found_among_many_shapes(model):
    rng = np.random.default_rng(4)
    centres = [(4, 224, 224), (8, 480, 640), (16, 1080, 1920)]
    rows = np.concatenate([c + rng.integers(-1, 2, (9000, 3)) * [1, 1, 0] for c in centres])
    rows[:, 2] += np.tile(np.arange(-200, 201), 68)[: len(rows)] // 2
    found = suggest(model["image"], rows, 3)
    assert found.distinct_shapes > 4096
    opts = [[given.opt for given in profile.axes.values()] for profile in found.profiles]
    assert np.abs(np.subtract(opts, centres)).max() <= 3


def random_rows(name, rng):
    count = rng.choice([1, 3, 10, 60])
    rows = []
    for _ in range(count):
        a, b = rng.randrange(0, 50), rng.randrange(1, 30)
        rows.append(
            {
                "decoder": (a, b, a + b + (rng.random() < 0.1)),
                "bounded": (a, b, a + b),
                "broadcast": rng.choice([(b, b), (1, b), (b, 1), (a + 1, b)]),
                "tiles": rng.choice([(2 * a + 2, 3 * b), (b, 6 * a + 6), (a + 1, b)]),
                "eights": (rng.choice([8 * b, b]),),
                "filled": (a - 3, b),
            }[name]
        )
    return np.array(rows)


def feeds(name, row):
    if name == "filled":
        return {"size": np.array(row)}
    shapes = {
        "broadcast": {"x": row[:1], "z": row[1:]},
        "tiles": {"x": row},
        "eights": {"x": row},
    }.get(name) or {key: (1, size) for key, size in zip(("cache", "x", "mask"), row, strict=True)}
    return {key: np.zeros(shape, np.float32) for key, shape in shapes.items()}


@pytest.mark.filterwarnings("ignore:the coverage asked for")
@pytest.mark.parametrize("name", ["decoder", "bounded", "broadcast", "tiles", "eights", "filled"])
@pytest.mark.slow
def test_the_result_passes_check_and_its_figures_are_true(model, name):
    assert analyze(model[name]).conditions
    onnxruntime.set_default_logger_severity(4)
    session = onnxruntime.InferenceSession(model[name])

    def runs(row):
        try:
            return bool(session.run(None, feeds(name, row)))
        except Exception:
            return False

    rng = random.Random(name)
    for _ in range(40):
        rows = random_rows(name, rng)
        good = np.array([runs(row) for row in rows.tolist()])
        if not good.any():
            with pytest.raises(ProfileError, match="none of the requests"):
                suggest(model[name], rows)
            continue
        count, share = rng.randint(1, 5), rng.choice([1, 1, 0.9, 0.5])
        found = suggest(model[name], rows, count, coverage=share)
        refused = sorted(place for each in found.refused for place in each.places)
        assert refused == np.flatnonzero(~good).tolist()
        assert len(found.profiles) <= count
        assert found.coverage >= share or name == "bounded"
        for plan in (found, found.single):
            assert (plan.coverage, plan.cost, plan.served) == replayed(plan, rows[good])
            for profile in check(model[name], plan.profiles).profiles:
                assert all(map(runs, zip(*profile.axes.values(), strict=True)))


def test_the_manifest_picks_as_the_report_says(model):
    rows = np.random.default_rng(5).integers(1, 12, (500, 2))
    found = suggest(model["text"], rows, 5, coverage=0.9)
    planner, served = Planner(check(model["text"], found.profiles)), [0] * len(found.profiles)
    for row in rows.tolist():
        with suppress(ShapeError):
            served[planner.plan({"ids": row, "mask": row}, None).profile] += 1
    assert (tuple(served), sum(served) / len(rows)) == (found.served, found.coverage)


def test_prefill_and_decode_get_a_profile_each(model):
    rows = [(past, 1, past + 1) for past in range(1, 64)] + [(0, n, n) for n in range(2, 65)]
    found = suggest(model["bounded"], np.array(rows), 2)
    assert found.coverage == 1
    maxima = {tuple(given.max for given in p.axes.values()) for p in found.profiles}
    assert maxima == {(63, 1, 64), (0, 64, 64)}
    with pytest.warns(Dims64Warning, match="not reached.*\n.*allow more profiles"):
        assert suggest(model["bounded"], np.array(rows), 1).coverage < 1


def test_no_max_passes_the_limit_on_volume(model):
    found = suggest(model["text"], np.array([(2**30, 1), (1, 2**30), (2**30, 2**30)]), 2)
    assert (found.coverage, found.refused[0].places.tolist()) == (1, [2])
    assert len(check(model["text"], found.profiles).profiles) == 2


def test_ranges_meet_at_sizes_that_the_graph_accepts(model):
    found = suggest(model["eights"], np.array([8, 16, 16, 800, 800, 808]), 2)
    assert ranges_of(found, "n") == [(8, 16, 16), (24, 800, 808)]


def test_coverage_leaves_out_the_largest(model):
    found = suggest(model["line"], np.array([*range(1, 10), 5000]), 1, coverage=0.9)
    assert (ranges_of(found, "n"), found.coverage) == ([(1, 5, 9)], 0.9)
    rows = [(1 + n % 4, 10 + n) for n in range(98)] + [(900, 20), (2, 9000)]
    found = suggest(model["text"], np.array(rows), 1, coverage=0.98)
    assert [given.max for given in found.profiles[0].axes.values()] == [4, 107]


def test_an_axis_that_follows_from_others_need_not_be_logged(model):
    found = suggest(model["decoder"], [{"past": 5, "sequence": 2}, {"past": 0, "sequence": 9}], 1)
    assert ranges_of(found, "total")[0][::2] == (2, 14)
    found = suggest(model["decoder"], [{"total": 7}], ranges={"sequence": 1})
    assert ranges_of(found, "past") == [(6, 6, 6)]


def test_a_given_range_goes_into_every_profile(model):
    found = suggest(model["text"], np.array([4, 90]), 2, ranges={"ids[0]": (1, 8, 32)})
    assert ranges_of(found, "batch_size") == [(1, 8, 32)] * 2
    assert ranges_of(found, "length") == [(4, 4, 4), (5, 90, 90)]


def test_profiles_end_on_sizes_that_run_where_the_graph_has_no_formula(tmp_path):
    path = save_graph(tmp_path, SQUARE)
    found = suggest(path, np.array([4, 9, 16, 144, 169, 196]), 2)
    assert ranges_of(found, "T") == [(4, 9, 16), (16, 169, 196)]
    runtime = Runtime(path.read_bytes())
    assert all(runtime.output_shapes({"x": (t,)}) for r in ranges_of(found, "T") for t in r)


def test_a_logged_size_that_fails_without_a_formula_is_refused(tmp_path):
    found = suggest(save_graph(tmp_path, SQUARE), np.array([4, 16, 200, 17]), 1)
    assert [each.places.tolist() for each in found.refused] == [[2, 3]]
    assert found.profiles[0].axes["T"].max == 16


@pytest.mark.slow
def test_past_its_budget_of_walks_a_failing_end_is_still_not_written(tmp_path):
    with pytest.raises(ProfileError, match=r"(?s)cannot run at T=.*out of the log"):
        suggest(save_graph(tmp_path, SQUARE), np.arange(1, 9000), 1)


@pytest.mark.parametrize(
    ("name", "options", "error", "message"),
    [
        ("line", {"count": 0}, UsageError, "1 to 32"),
        ("line", {"coverage": 99}, UsageError, "as in 0.99"),
        ("line", {"coverage": float("nan")}, UsageError, "as in 0.99"),
        ("line", {"ranges": {"n": 1}}, UsageError, "none is left"),
        ("text", {"ranges": {"batch": 1}}, ProfileError, "did you mean 'batch_size'"),
        ("text", {"ranges": {"batch_size": (3, 2, 1)}}, ProfileError, "min <= opt <= max"),
        ("decoder", {"ranges": {"past": (1, 2, 3)}}, UsageError, "range of its own"),
    ],
)
def test_wrong_options(model, name, options, error, message):
    with pytest.raises(error, match=message):
        suggest(model[name], np.array([1]), **options)


@pytest.mark.parametrize(("shape", "message"), [("[2]", "no profiles"), ("[]", "no shape")])
def test_a_model_with_no_axes_to_choose(tmp_path, shape, message):
    path = save_graph(tmp_path, f"g (float{shape} x) => (float[] y) {{ y = Relu(x) }}")
    with pytest.raises(ModelError, match=message):
        suggest(path, np.array([1]))
