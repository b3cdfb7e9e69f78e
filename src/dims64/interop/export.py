"""Checked ranges, written as other tools spell them."""

from collections.abc import Callable
from dataclasses import replace

from dims64.checking.tensorrt.target import Target, read_target
from dims64.core.text import choices
from dims64.errors import UsageError
from dims64.interop.c_header import c_header
from dims64.interop.onnxruntime import rtx_provider_options, tensorrt_provider_options
from dims64.interop.polygraphy import polygraphy_flags, polygraphy_profiles
from dims64.interop.source import Source, checked_of
from dims64.interop.torch_export import dynamic_shapes
from dims64.interop.torch_tensorrt import torch_inputs
from dims64.interop.triton import triton_config, warn_of_rtx
from dims64.interop.trtexec import trtexec_flags
from dims64.profile.checked import Checked

__all__ = ["TOOLS", "export", "polygraphy_profiles"]

TOOLS: dict[str, Callable[[Checked], str]] = {
    "trtexec": trtexec_flags,
    "polygraphy": polygraphy_flags,
    "onnxruntime": tensorrt_provider_options,
    "onnxruntime-rtx": rtx_provider_options,
    "triton": triton_config,
    "torch-tensorrt": torch_inputs,
    "torch-export": dynamic_shapes,
    "c": c_header,
}


def target_of(tool: str, tensorrt: str | None = None) -> Target:
    """The TensorRT that a tool runs, unless `tensorrt` names another."""
    target = read_target(tensorrt or ("rtx" if tool.endswith("-rtx") else "tensorrt"))
    falls_back = tool.startswith(("onnxruntime", "torch"))
    return replace(target, falls_back=falls_back, fixes_axes=tool in ("triton", "c"))


def export(checked: Source, to: str, *, batching: bool = True, prefix: str | None = None) -> str:
    """The text to paste into a tool: flags, provider options, a `config.pbtxt`, or source code.

    Args:
        checked: What `check` or `build` returns, or a `Manifest`.
        to: The tool, as `dims64 export --to` names it.
        batching: With False, Triton does not take axis 0 for a batch.
        prefix: For "c", what the header's names start with. The default is "model".

    Raises:
        ProfileError: With all that the tool cannot spell.
        UsageError: There is no such tool, or an option does not suit it.
    """
    tool = str(to).strip().lower().replace("_", "-")
    if tool not in TOOLS:
        raise UsageError(f"cannot export to {to!r}; {choices(tool, TOOLS)}")
    if tool == "triton":
        warn_of_rtx(checked)
    if tool == "c" and batching:
        return c_header(checked, prefix)
    if prefix is not None and tool != "c":
        raise UsageError(f"only a C header has a prefix; leave that out for {tool}")
    if batching:
        return TOOLS[tool](checked_of(checked))
    if tool != "triton":
        raise UsageError(f"only Triton has batching to turn off; leave that out for {tool}")
    return triton_config(checked_of(checked), batching=False)
