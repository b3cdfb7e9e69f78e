"""Shows what a model or an engine takes and gives, and the sizes that its graph accepts."""

from collections.abc import Sequence

from dims64.checking.inspection import Inspection
from dims64.cli.profiles_view import engine_line, print_profiles
from dims64.cli.terminal import print_json, print_line, print_table
from dims64.manifest import Manifest
from dims64.symbolic import Condition
from dims64.symbolic.sizes import AcceptedSizes, accepted_sizes
from dims64.symbolic.sizes.words import state

_HEADINGS = ("", "name", "type", "shape")
_MOST_RULES = 8


def show_model(inspection: Inspection, as_json: bool) -> None:
    if as_json:
        print_json(inspection.to_json())
        return
    analysis = inspection.analysis
    print_table(
        _HEADINGS,
        [
            (
                "shape tensor" if role == "input" and each.is_shape_tensor else role,
                each.name,
                each.dtype or "unknown",
                shapes[each.name],
            )
            for role, tensors, shapes in (
                ("input", inspection.inputs, analysis.inputs),
                ("output", inspection.outputs, analysis.outputs),
            )
            for each in tensors
        ],
    )
    for name, meaning in inspection.known_after_a_run.items():
        print_line(f"  {name}: {meaning}")
    _print_accepted(inspection.accepted, analysis.is_complete)
    if doubts := inspection.doubts:
        print_line("\nnot known, so other sizes may fail too", "bold")
        print_line("\n".join(f"  {doubt}" for doubt in doubts))


def show_engine(manifest: Manifest, as_json: bool) -> None:
    checked = manifest.checked
    accepted = accepted_sizes(checked.conditions, checked.signature.domains)
    if as_json:
        print_json(manifest.to_json() | accepted.to_json())
        return
    print_line(f"{engine_line(manifest)}\nsha256 {manifest.engine_sha256}\n")
    print_table(
        [*_HEADINGS, "format"],
        [
            (role, each.name, each.dtype, each.shape, each.format)
            for role, buffers in (("input", checked.inputs), ("output", checked.outputs))
            for each in buffers
        ],
    )
    _print_accepted(accepted, checked.conditions_complete)
    print_line()
    print_profiles(checked)
    for warning in checked.warnings:
        print_line(f"warned when built: {warning}")


def _print_accepted(accepted: AcceptedSizes, complete: bool) -> None:
    if not accepted.axes and not accepted.rules:
        print_line("\nno input has a dynamic axis")
        return
    print_line("\naccepted sizes", "bold")
    ruled = {name for rule in accepted.rules for name in rule.symbols}
    for name, axis in accepted.axes.items():
        if axis.causes:
            print_line(f"  {name}: {axis}")
            _print_causes(axis.causes)
        elif name in ruled:
            print_line(f"  {name}: any size that keeps the rules below")
        else:
            print_line(f"  {name}: {axis if complete else 'no limit found'}")
    for rule in accepted.rules[:_MOST_RULES]:
        print_line(f"  {state(rule) if rule.symbols else 'the model cannot run at any size'}")
        _print_causes([rule])
    if hidden := len(accepted.rules[_MOST_RULES:]):
        print_line(f"  and {hidden} more; --json lists all")


def _print_causes(causes: Sequence[Condition]) -> None:
    # The last is the tightest, since each took sizes from what those before it had left.
    more = f" (and {len(causes) - 1} more)" if len(causes) > 1 else ""
    print_line(f"    {causes[-1].explanation}{more}", "dim")
