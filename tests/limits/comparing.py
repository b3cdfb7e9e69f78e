"""Holds `check` against the real builder."""

import warnings
from copy import deepcopy
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from support.versions import RTX_VERSION

from dims64 import Profile
from dims64.checking.check import check_model
from dims64.checking.tensorrt.target import read_target
from dims64.errors import ProfileError
from dims64.model.file import OnnxModel

INSTALLED = "rtx-{}.{}".format(*RTX_VERSION)


def checked(case):
    """What `check` refuses a case for, and the case as `build` would give it to the parser."""
    model = OnnxModel(Path("model.onnx"), case.model)
    values = {
        spec.name: case.values[spec.name]
        for spec in model.inputs
        if spec.is_shape_tensor and spec.name in case.values
    }
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            profile = Profile(case.ranges, inputs=values)
            fixed = check_model(model, [profile], target=read_target(INSTALLED)).fixed_axes
        except ProfileError as error:
            return error.faults, case
    if fixed:
        case = replace(case, model=deepcopy(case.model))
        for dim in (
            dim for each in case.model.graph.input for dim in each.type.tensor_type.shape.dim
        ):
            if dim.dim_param in fixed:
                dim.dim_value = case.ranges[dim.dim_param][0]
    return (), case


class Tally(NamedTuple):
    built: int
    failed: int
    false_alarms: dict
    """For each case that builds but is refused, the faults."""
    misses: dict
    """For each case that passes but does not build, the builder's log."""

    def __str__(self):
        caught = self.failed - len(self.misses)
        return (
            f"caught {caught} of {self.failed} that do not build; "
            f"refused {len(self.false_alarms)} of {self.built} that do"
        )


def compare(builder, cases):
    built, false_alarms, misses = 0, {}, {}
    for given in cases:
        faults, case = checked(given)
        verdict = builder.verdict(case.model, case.shapes(), case.values)
        built += verdict.builds
        if verdict.builds and faults:
            false_alarms[case.name] = faults
        elif not verdict.builds and not faults:
            misses[case.name] = verdict
    return Tally(built, len(cases) - built, false_alarms, misses)
