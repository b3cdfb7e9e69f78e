"""The options of ONNX Runtime's two TensorRT providers, as JSON."""

import json
from collections.abc import Sequence

from dims64.core.warning import warn
from dims64.profile.checked import Checked
from dims64.profile.export.source import formatted, list_faults, ranged_inputs, refuse
from dims64.profile.importing.onnxruntime import RTX_OPTIONS, TENSORRT_OPTIONS


def tensorrt_provider_options(checked: Checked) -> str:
    options = _options(checked, TENSORRT_OPTIONS)
    if options and len(checked.profiles) > 1:
        warn(
            "ONNX Runtime's TensorRT provider reads several profiles, but has no option to choose "
            "one for a run; put the widest first"
        )
    return json.dumps(options, indent=2)


def rtx_provider_options(checked: Checked) -> str:
    options = _options(checked, RTX_OPTIONS)
    if options and len(checked.profiles) > 1:
        options["nv_multi_profile_enable"] = "1"
    return json.dumps(options, indent=2)


def _options(checked: Checked, keys: Sequence[str]) -> dict[str, str]:
    format_faults = (
        f"ONNX Runtime has no option for the format {buffer.format} of {buffer.name!r}; "
        "leave it LINEAR"
        for buffer in formatted(checked.buffers)
    )
    refuse([*list_faults(checked, "ONNX Runtime", ",:"), *format_faults])
    names = ranged_inputs(checked)
    return {
        key: ",".join(
            f"{name}:{'x'.join(map(str, profile.inputs[name][end]))}"
            for profile in checked.profiles
            for name in names
        )
        for end, key in enumerate(keys)
        if names
    }
