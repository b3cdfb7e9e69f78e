"""The header's tables of tensors, axes and ranges."""

from collections.abc import Mapping, Sequence

from dims64.core.dims import MAX_RANK
from dims64.interop.c_header.contract import Contract
from dims64.interop.c_header.text import (
    Names,
    boolean,
    comment,
    indented,
    integer,
    remark,
    returning,
    string,
)
from dims64.profile.buffers import Buffer


def table_slots(contract: Contract) -> dict[str, object]:
    checked, names = contract.checked, contract.names
    entries = _entries(checked.inputs, names)
    return {
        "summary": _summary(contract),
        "indices": _indices(names),
        "input_count": len(checked.inputs),
        "output_count": len(checked.outputs),
        "axis_count": len(names.axes),
        "profile_count": len(checked.profiles),
        "request_length": len(entries),
        # C has no empty arrays.
        "input_slots": f"{names.macro}_NUM_INPUTS" if checked.inputs else 1,
        "output_slots": f"{names.macro}_NUM_OUTPUTS" if checked.outputs else 1,
        "axis_slots": f"{names.macro}_NUM_AXES" if names.axes else 1,
        "entries": entries or ["{0, 0, false, {0, {0}}},"],
        "inputs": _tensors(checked.inputs, names.inputs, names),
        "outputs": _tensors(checked.outputs, names.outputs, names),
        "axis_names": returning("axis", {c: string(n) for n, c in names.axes.items()}, "NULL"),
        "ranges": _ranges(contract),
    }


def described(buffer: Buffer) -> str:
    text = f"{buffer.dtype or 'unknown type'} {buffer.shape}"
    return text if buffer.format == "LINEAR" else f"{text} in {buffer.format}"


def _summary(contract: Contract) -> list[str]:
    checked = contract.checked
    return [
        f" *   {role}  "
        + remark(f"{each.name}: {described(each)}")
        + (", a shape tensor" if each.is_shape_tensor else "")
        for role, buffers in (("input ", checked.inputs), ("output", checked.outputs))
        for each in buffers
    ]


def _indices(names: Names) -> list[str]:
    lines: list[str] = []
    for constants, purpose in (
        (names.inputs, "Indices into a request, and into a plan's input_bytes."),
        (names.outputs, "Indices into a plan's outputs and output_bytes."),
        (names.axes, "Indices into a plan's axes: the dynamic axes, and shape tensors' values."),
    ):
        if constants:
            members = indented(f"{each}," for each in constants.values())
            lines += ["", *comment(purpose), "enum {", *members, "};"]
    return lines[1:]


def _tensors(buffers: Sequence[Buffer], constants: Mapping[str, str], names: Names) -> list[str]:
    def tensor(buffer: Buffer) -> str:
        kind, rank = buffer.dtype, buffer.shape.rank
        texts = map(string, (buffer.name, kind.name if kind else "", buffer.format))
        numbers = f"{(kind and kind.bits) or 0}, {-1 if rank is None else rank}"
        fields = ", ".join([*texts, numbers, boolean(buffer.is_shape_tensor)])
        return f"{names.prefix}_tensor({fields})"

    none = f"{names.prefix}_tensor(NULL, NULL, NULL, 0, -1, false)"
    return returning("index", {constants[each.name]: tensor(each) for each in buffers}, none)


def _entries(inputs: Sequence[Buffer], names: Names) -> list[str]:
    """One for each input, and then those for the values that its Dims64 has no room for."""

    def entry(buffer: Buffer, offset: int) -> str:
        slots = [
            f"{names.macro}_DYNAMIC({names.axes[each]})" if isinstance(each, str) else str(each)
            for each in buffer.variables[offset : offset + MAX_RANK]
        ]
        dims = f"{{{len(slots)}, {{{', '.join(slots) or 0}}}}}"
        holds_values = boolean(buffer.is_shape_tensor)
        return f"{{{names.inputs[buffer.name]}, {offset}, {holds_values}, {dims}}},"

    further = [
        entry(each, offset)
        for each in inputs
        for offset in range(MAX_RANK, len(each.variables), MAX_RANK)
    ]
    return [*(entry(each, 0) for each in inputs), *further]


def _ranges(contract: Contract) -> list[str]:
    lines: list[str] = []
    for index, profile in enumerate(contract.checked.profiles):
        rows = []
        for name in contract.names.axes:
            given = profile.axes[name]
            fields = [*map(integer, (*given, given.step)), boolean(name in profile.derived)]
            rows.append(f"{{{', '.join(fields)}}}, /* {remark(name)} */")
        title = remark(f"profile {index}" + (f", {profile.name}" if profile.name else ""))
        lines += [f"{{ /* {title} */", *indented(rows or ["{0, 0, 0, 0, false},"]), "},"]
    return lines
