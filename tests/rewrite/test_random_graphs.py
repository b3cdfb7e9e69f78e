"""Random frozen graphs are repaired and compared by value. DIMS64_SWEEP=full takes 3,000 each."""

import os

import onnx
import pytest
from rewrite.frozen_graphs import FrozenGraph
from rewrite.rows import assert_same_rows, keeps_rows_apart

import dims64

COUNT = 3000 if os.environ.get("DIMS64_SWEEP") == "full" else 120


@pytest.mark.slow
@pytest.mark.parametrize(("frozen", "least_share"), [(1, 0.98), (2, 0.9), (3, 0.9)])
def test_no_result_is_wrong(tmp_path, frozen, least_share):
    """At a batch of 1 no rows can mix. At more, half of these graphs mix them, and do not count."""
    original, output, repaired = tmp_path / "frozen.onnx", tmp_path / "dynamic.onnx", 0
    missed = 0
    for seed in range(COUNT):
        onnx.save(FrozenGraph(seed, frozen).model(), original)
        try:
            dims64.reshape(original, output, batch=True, verify=False)
        except dims64.ReshapeError:
            missed += frozen == 1 or keeps_rows_apart(original, frozen)
            continue
        try:
            onnx.checker.check_model(output, full_check=True)
            assert_same_rows(original, output, frozen)
        except Exception as error:
            raise AssertionError(f"seed {seed}") from error
        repaired += 1
    print(f"\nfrozen at {frozen}: {repaired} of {COUNT} repaired, {missed} refused needlessly")
    assert repaired >= least_share * (repaired + missed) > COUNT / 3
