"""Which types an engine computes in.

TensorRT 11 and TensorRT-RTX are strongly typed: every layer keeps the model's type. TensorRT 10 is
so only on request. Otherwise it computes in FP32, and in what its builder's flags allow.
"""

from collections.abc import Collection, Iterable
from pathlib import Path
from types import ModuleType
from typing import Any, TypeAlias

from dims64.core.shell import joined
from dims64.core.text import choices
from dims64.core.warning import warn
from dims64.errors import UsageError
from dims64.model.file import OnnxModel
from dims64.model.precisions import lower_precisions
from dims64.trt.runtime import describe, is_rtx, version

Precision: TypeAlias = tuple[str, ...]
"""`("strongly-typed",)`, or "fp32" and the types that TensorRT may choose instead."""

STRONGLY_TYPED = "strongly-typed"
TRTEXEC_FLAGS = ("fp16", "bf16", "fp8", "int8", "int4")
_FLAGS = (*TRTEXEC_FLAGS, "fp4")
"""In upper case, these are members of TensorRT 10's `BuilderFlag`."""

_NAMES = (STRONGLY_TYPED, "fp32", *TRTEXEC_FLAGS)
_HALVES = frozenset(("fp16", "bf16"))
_EXCLUSIVE = frozenset(("fp8", "int8"))
_FIRST_WITHOUT_FLAGS = 11


def read_precision(given: Iterable[str]) -> Precision:
    """The names that were asked for. Those that clash are treated as trtexec treats them."""
    asked = {str(name).strip().lower().replace("_", "-") for name in given}
    for name in sorted(asked.difference(_NAMES)):
        raise UsageError(f"there is no precision {name!r}; {choices(name, _NAMES)}")
    if STRONGLY_TYPED in asked and (ignored := sorted(asked - {STRONGLY_TYPED})):
        warn(f"a strongly typed network keeps its own types, so {', '.join(ignored)} is not used")
        return (STRONGLY_TYPED,)
    if asked >= _EXCLUSIVE:
        raise UsageError("TensorRT cannot use fp8 and int8 together; keep one")
    return tuple(name for name in _NAMES if name in asked)


def choose_precision(
    asked: Collection[str], in_model: Collection[str], offered: Collection[str], configured: bool
) -> Precision:
    """How to build a model.

    Args:
        asked: What `read_precision` returned.
        in_model: The `_FLAGS` whose types the model already has.
        offered: The `_FLAGS` that this TensorRT has.
        configured: Whether a `configure` hook will run. It may set a flag, which a strongly typed
            network refuses, and it runs only after the network has been made.

    Raises:
        UsageError: It would take the flags for both fp8 and int8, which exclude each other.
    """
    if not offered or STRONGLY_TYPED in asked or (in_model and not asked and not configured):
        return (STRONGLY_TYPED,)
    # Q/DQ layers need their flag. A 16-bit type needs none, if it is to be computed in FP32.
    flags = {*asked, *(set(in_model) - _HALVES if "fp32" in asked else in_model)}
    if flags >= _EXCLUSIVE:
        if not asked:
            return (STRONGLY_TYPED,)
        raise UsageError(
            "with the model's own types, this needs both fp8 and int8, which TensorRT allows only "
            "in a strongly typed network; leave out the precision flags"
        )
    return ("fp32", *filter(flags.__contains__, offered))


def offered_flags(trt: ModuleType) -> Precision:
    if is_rtx(trt) or version(trt)[0] >= _FIRST_WITHOUT_FLAGS:
        return ()
    return tuple(flag for flag in _FLAGS if flag.upper() in trt.BuilderFlag.__members__)


def model_precision(
    trt: ModuleType, model: OnnxModel, asked: Precision, configured: bool
) -> Precision:
    """The choice for an ONNX file. Refuses a type that only converting the model can give."""
    offered = offered_flags(trt)
    in_model = lower_precisions(model.proto) if asked or offered else set()
    for flag in filter(_FLAGS.__contains__, asked):
        if flag in offered:
            if flag not in {*_HALVES, *in_model} and not configured:
                cause = f"{flag} needs scales, but {model.path.name} is not quantized; "
                if flag == "int8":  # the builder would fail; it passes over the other flags
                    raise UsageError(cause + _conversion(model.path, flag))
                warn(cause + _conversion(model.path, flag))
        elif flag in in_model:
            warn(f"{describe(trt)} has no {flag} flag; the engine keeps the model's own {flag}")
        else:
            raise UsageError(
                f"{describe(trt)} has no {flag} flag, since it keeps the model's own types; "
                + _conversion(model.path, flag)
            )
    chosen = choose_precision(asked, in_model, offered, configured)
    halves = " and ".join(sorted(_HALVES.intersection(in_model)))
    if halves and "fp32" in asked and not offered:
        warn(f"{describe(trt)} keeps the model's own {halves}, so fp32 is not used")
    elif halves and not asked and STRONGLY_TYPED not in chosen:
        warn(
            f"`configure` may set flags, so the network is weakly typed, and any layer may run in "
            f'{halves}; precision="{STRONGLY_TYPED}" keeps the type of each'
        )
    return chosen


def network_precision(
    trt: ModuleType, network: Any, model: OnnxModel, asked: Precision
) -> Precision:
    """A network's typing was settled when it was made, so `asked` can only agree with it."""
    strong = _is_strongly_typed(trt, network)
    offered = () if strong else offered_flags(trt)
    if STRONGLY_TYPED in asked and not strong:
        raise UsageError(
            "the network is weakly typed; make it with create_network(strongly_typed=True)"
        )
    for flag in asked:
        if flag in _FLAGS and flag not in offered:
            raise UsageError(
                f"{describe(trt)} has no {flag} flag for this network; give its inputs and "
                "weights that type, or add cast or quantize layers"
            )
    in_network = lower_precisions(model.proto) if offered else set()
    return choose_precision(asked, in_network, offered, configured=True)


def network_flags(trt: ModuleType, precision: Precision) -> int:
    """The argument of `create_network`."""
    if STRONGLY_TYPED in precision and offered_flags(trt):
        return 1 << int(trt.NetworkDefinitionCreationFlag.STRONGLY_TYPED)
    return 0


def set_precision(trt: ModuleType, config: Any, precision: Precision) -> None:
    for flag in filter(_FLAGS.__contains__, precision):
        config.set_flag(trt.BuilderFlag.__members__[flag.upper()])


def precision_of(trt: ModuleType, network: Any, config: Any) -> Precision:
    """What the builder was given in the end, which a `configure` hook may have changed."""
    if _is_strongly_typed(trt, network):
        return (STRONGLY_TYPED,)
    members = trt.BuilderFlag.__members__
    return ("fp32", *(f for f in offered_flags(trt) if config.get_flag(members[f.upper()])))


def _is_strongly_typed(trt: ModuleType, network: Any) -> bool:
    return not offered_flags(trt) or bool(
        network.get_flag(trt.NetworkDefinitionCreationFlag.STRONGLY_TYPED)
    )


def _conversion(model: Path, flag: str) -> str:
    """Advice that ends in the commands of NVIDIA's Model Optimizer."""
    if flag in _HALVES:
        tool, options = "autocast", ["--low_precision_type", flag]
    else:
        tool = "quantization"
        options = ["--quantize_mode", flag, "--calibration_data_path", "data.npz"]
    files = ["--onnx_path", str(model), "--output_path", str(model.with_suffix(f".{flag}.onnx"))]
    commands = [
        ["pip", "install", "nvidia-modelopt[onnx]"],
        ["python", "-m", f"modelopt.onnx.{tool}", *files, *options],
    ]
    advice = "convert the model, and build the result without the flag"
    if tool == "quantization":
        advice += " (data.npz holds real inputs, by name)"
    return "\n  ".join([advice, *map(joined, commands)])
