"""Shows checked profiles: each buffer's shapes, and its bytes at opt and at max."""

from collections.abc import Sequence
from typing import Any

from dims64.cli.terminal import print_line, print_table, print_wrapped, shape_text
from dims64.core.layer_names import folded_by_layer
from dims64.core.text import byte_size, listing
from dims64.manifest import Manifest
from dims64.manifest.document import findings_json
from dims64.profile.buffers import Buffer
from dims64.profile.checked import Checked
from dims64.profile.ranges import Range
from dims64.profile.resolved import ResolvedProfile
from dims64.signature.index_bound import IndexBound

_ENDS = Range._fields


def checked_json(checked: Checked) -> dict[str, Any]:
    return {
        "inputs": [buffer.to_json() for buffer in checked.inputs],
        "outputs": [buffer.to_json() for buffer in checked.outputs],
        "profiles": [_profile_json(profile, checked) for profile in checked.profiles],
        "warnings": checked.warnings,
        **findings_json(checked),
    }


def _profile_json(profile: ResolvedProfile, checked: Checked) -> dict[str, Any]:
    def sizes(buffers: Sequence[Buffer]) -> dict[str, Any]:
        return {
            buffer.name: {
                **dict(zip(_ENDS, _shapes(buffer, profile), strict=True)),
                "opt_bytes": buffer.nbytes_at(profile.axes, "opt"),
                "max_bytes": buffer.nbytes_at(profile.axes, "max"),
                "bytes_bound": buffer.nbytes_of(buffer.shape_bound(profile.axes)),
            }
            for buffer in buffers
        }

    return {
        "name": profile.name,
        "axes": {name: given.to_json() for name, given in profile.axes.items()},
        "derived": {name: str(formula) for name, formula in profile.derived.items()},
        "inputs": sizes(checked.inputs),
        "outputs": sizes(checked.outputs),
    }


def print_profiles(checked: Checked) -> None:
    for index, profile in enumerate(checked.profiles):
        given = {name: profile.derived.get(name, sizes) for name, sizes in profile.axes.items()}
        ranges = "".join(f"  {name}={text}" for name, text in folded_by_layer(given.items(), 0))
        print_line(f"profile {profile.name or index}{ranges}", "bold")
        print_table(
            ["", "name", "type", *_ENDS, "bytes at opt", "bytes at max"],
            folded_by_layer(
                [
                    *(_row("input", buffer, profile) for buffer in checked.inputs),
                    *(_row("output", buffer, profile) for buffer in checked.outputs),
                ],
                1,
            ),
        )
        if checked.largest_tensors and (largest := checked.largest_tensors[index]):
            size = f"{byte_size(largest.nbytes)} at max, {shape_text(largest.shape)}"
            print_wrapped(f"largest inner tensor: {size}, from {largest.node}")
            print_line("  fusion may spare the engine from holding it", "dim")
        print_line()
    if checked.index_bounds or checked.unused_inputs:
        print_inputs(checked.index_bounds, checked.unused_inputs)
        print_line()


def print_inputs(bounds: Sequence[IndexBound], unused: Sequence[str]) -> None:
    """What the inputs' values must be, and which are never read."""
    lines = [f"{bound}: {bound.explanation}" for bound in bounds]
    if unused:
        lines.append(f"unused inputs, which an engine still takes: {listing(unused)}")
    for line in lines:
        print_wrapped(line)


def print_memory(manifest: Manifest) -> None:
    for index, (profile, use) in enumerate(
        zip(manifest.checked.profiles, manifest.memory, strict=True)
    ):
        print_wrapped(f"profile {profile.name or index} needs {use}")
        for caveat in use.caveats:
            print_wrapped(f"  {caveat}", "dim")


def engine_line(manifest: Manifest) -> str:
    targets = f" for {', '.join(manifest.targets)}" if manifest.targets else ""
    types = f" in {'+'.join(manifest.precision)}" if "fp32" in manifest.precision else ""
    activations = ", ".join(map(byte_size, manifest.activation_bytes or [None]))
    return (
        f"{byte_size(manifest.engine_bytes)}, built by {manifest.tensorrt}{targets}{types}; "
        f"activations take {activations}"
    )


def _row(role: str, buffer: Buffer, profile: ResolvedProfile) -> list[str]:
    values = "values " if buffer.is_shape_tensor else ""
    format = "" if buffer.format == "LINEAR" else f" {buffer.format}"
    at_max = buffer.nbytes_at(profile.axes, "max")
    bound = buffer.nbytes_of(buffer.shape_bound(profile.axes))
    larger = at_max is not None and bound is not None and bound > at_max
    return [
        role,
        buffer.name,
        f"{buffer.dtype or 'unknown'}{format}",
        *(values + shape_text(shape) for shape in _shapes(buffer, profile)),
        byte_size(buffer.nbytes_at(profile.axes, "opt")),
        byte_size(at_max) + (f"; elsewhere up to {byte_size(bound)}" if larger else ""),
    ]


def _shapes(buffer: Buffer, profile: ResolvedProfile) -> Sequence[Sequence[int | None] | None]:
    if buffer.is_shape_tensor:
        return profile.inputs[buffer.name]
    return [buffer.shape_at(profile.axes, end) for end in _ENDS]
