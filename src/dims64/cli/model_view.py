"""Shows what a model or an engine takes and gives, and the sizes that its graph accepts."""

from collections.abc import Iterable, Sequence

from dims64.checking.inspection import Inspection
from dims64.cli.profiles_view import engine_line, print_inputs, print_memory, print_profiles
from dims64.cli.terminal import print_json, print_line, print_table
from dims64.core.layer_names import folded_by_layer
from dims64.core.text import printable, shortened
from dims64.manifest import Manifest
from dims64.symbolic import Condition
from dims64.symbolic.sizes import AcceptedSizes, accepted_sizes
from dims64.symbolic.sizes.words import state_briefly

_HEADINGS = ("", "name", "type", "shape")
_MOST_CONDITIONS = 8
_LONGEST_NAME, _LONGEST_SHAPE = 60, 96


def show_model(inspection: Inspection, as_json: bool) -> None:
    if as_json:
        print_json(inspection.to_json())
        return
    analysis = inspection.analysis
    _print_tensors(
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
        _print_short(f"  {name}: {meaning}")
    print_inputs(inspection.index_bounds, inspection.unused_inputs)
    _print_accepted(inspection.accepted, analysis.is_complete)
    if doubts := inspection.doubts:
        print_line("\nnot known, so other sizes may fail too", "bold")
        _print_short("\n".join(f"  {doubt}" for doubt in doubts))


def show_engine(manifest: Manifest, as_json: bool) -> None:
    checked = manifest.checked
    accepted = accepted_sizes(checked.conditions, checked.signature.domains)
    if as_json:
        print_json(manifest.to_json() | accepted.to_json(checked.conditions_complete))
        return
    print_line(f"{engine_line(manifest)}\nsha256 {manifest.engine_sha256}\n")
    _print_tensors(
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
    print_memory(manifest)
    if not checked.assumptions_recorded:
        print_line(
            "this manifest is of version 1: if the graph scales sizes by floats, build again"
        )
    for warning in checked.warnings:
        _print_short(f"warned when built: {warning}")


def _print_accepted(accepted: AcceptedSizes, complete: bool) -> None:
    if not accepted.axes and not accepted.rules:
        print_line("\nno input has a dynamic axis")
        return
    print_line("\naccepted sizes", "bold")
    rows = [
        (n, accepted.sentence(n, complete), _causes(a.causes)) for n, a in accepted.axes.items()
    ]
    for name, sentence, causes in folded_by_layer(rows, 0):
        _print_short(f"  {name}: {sentence}")
        _print_short(causes, "dim")
    for condition in accepted.rules[:_MOST_CONDITIONS]:
        never = "the model cannot run at any size"
        _print_short(f"  {state_briefly(condition) if condition.symbols else never}")
        _print_short(_causes([condition]), "dim")
    if hidden := len(accepted.rules[_MOST_CONDITIONS:]):
        print_line(f"  and {hidden} more; --json lists all")


def _causes(causes: Sequence[Condition]) -> str:
    # The last is the tightest, since each took sizes from what those before it had left.
    more = f" (and {len(causes) - 1} more)" if len(causes) > 1 else ""
    return f"    {causes[-1].explanation}{more}" if causes else ""


def _print_short(text: str, style: str = "") -> None:
    if text:
        print_line(shortened(printable(text)), style)


def _print_tensors(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """A long name or formula is cut, so that a row stays one line. `--json` has it whole."""
    print_table(
        headings,
        [
            (role, shortened(name, _LONGEST_NAME), dtype, shortened(shape, _LONGEST_SHAPE), *rest)
            for role, name, dtype, shape, *rest in folded_by_layer(rows, 1)
        ],
    )
