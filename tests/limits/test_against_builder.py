"""`check` against the real builder, so that a new release of TensorRT-RTX shows what changed.

These try a seeded part. `DIMS64_SWEEP=full pytest -s tests/limits` tries all, and prints counts.
"""

import random
import sys
import warnings
from functools import partial
from pathlib import Path

import onnx
import pytest
from analysis.sweeping import FULL
from analysis.test_operator_cases import RUNTIMES_DIFFER
from limits.comparing import INSTALLED, compare
from limits.variants import form_variants, operator_cases, seeds, variants
from limits.written import written_cases
from support import derived_models, models
from support.versions import RTX_VERSION

import dims64
from dims64.analysis.dataflow import Dataflow
from dims64.checking.tensorrt import table
from dims64.checking.tensorrt.limit import Limit
from dims64.checking.tensorrt.limit_check import LimitCheck
from dims64.checking.tensorrt.target import read_target
from dims64.model.file import OnnxModel
from dims64.profile.ranges import Range

pytestmark = [pytest.mark.slow, pytest.mark.damaged_nodes]

SLOW_TO_BUILD = ("test_gru_", "test_lstm_")
ROWS = [
    *table.OF_NODES,
    *table.TYPES,
    *table.OF_8_BITS,
    *(row for _, row in table.VOLUMES),
    *(each for each in vars(table).values() if isinstance(each, Limit)),
]
KNOWN_MISSES = (
    # `check` warns of these.
    *("operator NoSuchOperator", "operator com.microsoft.FastGelu", "vector_times_stacks N"),
    *("attention_by_heads", "attention_decodes"),
    # It passes these.
    *("if_on_shape 2:2:4 Reshape", "if_not_taken Identity", "shape_through 10"),
    *("shape_through_data CastLike", "test_quantizelinear_e4m3fn T2="),
    *("test_rms_normalization_4d_axis0 stash_type=",),
)
if RTX_VERSION < (1, 7):
    KNOWN_MISSES += ("quantize_conv", "test_tensorscatter", "test_stft T2=INT32")
if RTX_VERSION < (1, 6):
    KNOWN_MISSES += ("top_k_inner_axis", "softmax_rank Hardmax", "function_with_own_name DFT")
    KNOWN_MISSES += ("test_top_k at rank 8", "test_argmax_no_keep", "test_argmin_no_keep")
if RTX_VERSION < (1, 5):
    KNOWN_MISSES += ("quantize_out uint8", "quantize_uint8_out")


def part(cases, count):
    if FULL:
        return cases
    quick = [case for case in cases if not case.name.startswith(SLOW_TO_BUILD)]
    return random.Random(12).sample(quick, count)


def builds(builder, seed):
    case = seed.case("stored")
    return builder.verdict(case.model, case.shapes(), case.values).builds


def caught_share(tally):
    print(f"\n{INSTALLED}: {tally}")
    return 1 - len(tally.misses) / tally.failed


def test_onnxs_operator_cases(builder):
    tally = compare(builder, part(operator_cases(), 300))
    assert tally.false_alarms.keys() <= RUNTIMES_DIFFER, tally.false_alarms
    assert caught_share(tally) >= 0.95, tally.misses


def unexpected(tally):
    """The misses besides the known ones. RTX 1.4 fails on int8 only because there is no GPU."""
    print(f"\n{INSTALLED}: {tally}")
    return {
        name: verdict.log
        for name, verdict in tally.misses.items()
        if not name.startswith(KNOWN_MISSES) and "generateForCurrent" not in verdict.log
    }


def test_graphs_written_to_find_each_limit(builder):
    tally = compare(builder, part(written_cases(), 200))
    assert (tally.false_alarms, unexpected(tally)) == ({}, {})


@pytest.mark.parametrize("vary", [variants, form_variants])
def test_variants_of_each_operator(builder, vary):
    operators = sorted({seed.node.op_type for seed in seeds()})
    chosen = operators if FULL else random.Random(12).sample(operators, 16)
    cases = vary(lambda seed: seed.node.op_type in chosen and builds(builder, seed))
    tally = compare(builder, list(cases))
    assert (tally.false_alarms, unexpected(tally)) == ({}, {})


def test_the_builder_refuses_a_model_that_breaks_only_one_row_for_each_row(builder):
    """A row that a release has outgrown fails here, and so does one that nothing tries."""
    target = read_target(INSTALLED)
    untried = {row for row in ROWS if (verdict := row.verdict(target)) and verdict.is_error}
    cases = [*written_cases(), *operator_cases()]
    if FULL:
        cases += variants(partial(builds, builder))
    for case in cases:
        graph = Dataflow(dims64.analyze(OnnxModel(Path("model.onnx"), case.model)))
        axes = {name: Range(*ends) for name, ends in case.ranges.items()}
        broken = LimitCheck(graph, target, [("", axes)]).broken
        errors = {row for row, is_error in broken.items() if is_error}
        # Older releases have broader limits too, so there a row may never be broken alone.
        is_evidence = errors & untried and (len(errors) == 1 or RTX_VERSION < (1, 7))
        if is_evidence and not builder.verdict(case.model, case.shapes(), case.values).builds:
            untried -= errors
    if not FULL:
        untried.difference_update(table.TYPES)
    assert not untried, [(row.operators, row.says) for row in untried]


@pytest.mark.skipif(sys.version_info < (3, 11), reason="onnx for 3.10 lacks the newest operators")
def test_the_table_names_only_operators_that_exist():
    """A typing error would turn a row off."""
    known = {schema.name for schema in onnx.defs.get_all_schemas_with_history()}
    named = {name.rpartition("::")[2] for row in ROWS for name in row.operators.split()}
    assert named - known == set()


@pytest.mark.network
@pytest.mark.parametrize(
    ("model", "ranges"),
    [
        (lambda _: models.minilm(), {"batch_size": (1, 2, 4), "sequence_length": (1, 8, 512)}),
        (lambda _: models.paddle("detector"), {"x[0]": 1, "x[2]": 64, "x[3]": (32, 64, 96)}),
        (lambda _: models.paddle("recogniser"), {"x[0]": 1, "x[2]": 48, "x[3]": (32, 64, 96)}),
        (lambda _: models.paddle("classifier"), {"x[0]": (1, 2, 4), "x[2]": 48, "x[3]": 192}),
        *(
            (lambda folder, name=name: derived_models.classic_cnn(folder, name), None)
            for name in derived_models.CLASSIC_CNNS
        ),
    ],
)
def test_no_real_model_that_builds_is_refused(model, ranges, tmp_path):
    path = model(tmp_path)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        sizes = ranges or _exported_sizes(path)
        assert dims64.check(path, sizes).largest_tensors[0].nbytes > 0


def _exported_sizes(path):
    (image,) = dims64.inspect(path).inputs
    pairs = zip(image.axes, (1, 3, 224, 224), strict=True)
    return {axis: size for axis, size in pairs if isinstance(axis, str)}


@pytest.mark.network
def test_kokoro_is_refused_as_the_parser_refuses_it(builder):
    with pytest.raises(dims64.LimitError):
        dims64.check(models.kokoro(), {"sequence_length": (3, 16, 64)})
    assert not builder.verdict(models.kokoro()).builds
