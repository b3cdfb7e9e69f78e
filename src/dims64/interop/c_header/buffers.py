"""The header's functions that give each buffer's shape and bytes."""

from collections.abc import Container, Mapping, Sequence
from contextlib import suppress
from typing import Any

from dims64.errors import ShapeError
from dims64.interop.c_header.contract import Contract
from dims64.interop.c_header.formulas import Expression, Renderer
from dims64.interop.c_header.tables import described
from dims64.interop.c_header.text import comment, guarded, indented
from dims64.layout.formats import padded_bytes, tensor_format
from dims64.profile.buffers import Buffer
from dims64.symbolic import TDim

_UNKNOWN_RANK = "{-1, {-1, -1, -1, -1, -1, -1, -1, -1}}"


def buffer_slots(contract: Contract) -> dict[str, object]:
    checked, names = contract.checked, contract.names
    return {
        "size_inputs": _Sizer(contract, "input", names.inputs).body(checked.inputs),
        "size_outputs": _Sizer(contract, "output", names.outputs).body(checked.outputs),
    }


class _Sizer:
    """Writes a block for each group of buffers that are alike, as a KV cache's many are."""

    def __init__(self, contract: Contract, role: str, constants: Mapping[str, str]) -> None:
        self._contract, self._role, self._constants = contract, role, constants
        self._renderer = contract.renderer()
        self._no_shape = f"return {contract.names.macro}_NO_SHAPE;"
        self._overflow = f"return {contract.names.macro}_OVERFLOW;"

    def body(self, buffers: Sequence[Buffer]) -> list[str]:
        groups: dict[object, list[Buffer]] = {}
        for buffer in buffers:
            groups.setdefault((buffer.shape, buffer.dtype, buffer.format), []).append(buffer)
        lines: list[str] = []
        for group in groups.values():
            lines += [*comment(described(group[0])), "{", *indented(self._block(group)), "}"]
        done = f"return {self._contract.names.macro}_OK;"
        return self._renderer.body([*lines, done], () if buffers else ["plan"])

    def _block(self, group: Sequence[Buffer]) -> list[str]:
        first, is_output = group[0], self._role == "output"
        lines: list[str] = []
        if is_output:
            lines, extents = self._shape(first)
        else:  # an input's extents are axes, which have been checked
            extents = {
                i: self._renderer.value(e) for i, e in enumerate(first.shape) if e and e.symbols
            }
        lines += self._bytes(first, extents)
        for buffer in group:
            index = self._constants[buffer.name]
            lines += [f"plan->outputs[{index}] = shape;"] * is_output
            lines.append(f"plan->{self._role}_bytes[{index}] = bytes;")
        return lines

    def _shape(self, buffer: Buffer) -> tuple[list[str], dict[int, Expression]]:
        """The code that sets and checks `shape`, and its dynamic extents once that has passed."""
        declaration = f"const {self._contract.names.prefix}_dims_t shape ="
        if buffer.shape.rank is None:
            return [f"{declaration} {_UNKNOWN_RANK};"], {}
        values = [None if each is None else self._renderer.value(each) for each in buffer.shape]
        codes = ", ".join(each.code if each else "-1" for each in values)
        lines = [f"{declaration} {{{len(values)}, {{{codes or 0}}}}};"]
        lines += self._checks({flag for each in values if each for flag in each.flags})
        extents = {}
        for axis, (value, formula) in enumerate(zip(values, buffer.shape, strict=True)):
            if value is None or formula is None:
                continue
            low, high = value.bounds
            if low < 0:
                lines += guarded(f"shape.d[{axis}] < 0", self._no_shape)
            if formula.symbols:
                extents[axis] = Expression(f"shape.d[{axis}]", (max(low, 0), max(high, 0)))
        return lines, extents

    def _bytes(self, buffer: Buffer, extents: Mapping[int, Expression]) -> list[str]:
        """The code that sets `bytes`. The layout's own rule gives the formula."""
        kind, format = buffer.dtype, tensor_format(buffer.format)
        is_known = buffer.shape.rank is not None and all(e is not None for e in buffer.shape)
        if not is_known or kind is None or kind.bits is None:
            return ["const int64_t bytes = -1;"]
        renderer = Renderer(self._contract.arithmetic, {str(i): e for i, e in extents.items()})
        shape: list[Any] = [
            TDim.symbol(str(axis)) if axis in extents else extent
            for axis, extent in enumerate(buffer.shape)
        ]
        channel = len(shape) - len(format.axes)
        if format.name == "DLA_HWC4" and channel in extents:  # its padding depends on the channels
            cases = []
            for count in range(format.channel_multiple + 1):
                shape[channel] = count
                with suppress(ShapeError):
                    size = renderer.value(TDim(padded_bytes(format, shape, kind)))
                    cases.append(f"case {count}: bytes = {size.code}; break;")
            switch = f"switch ({extents[channel].code}) {{"
            lines = ["int64_t bytes = 0;", switch, *cases, f"default: {self._no_shape}", "}"]
        else:
            size = renderer.value(TDim(padded_bytes(format, shape, kind)))
            lines = [f"const int64_t bytes = {size.code};"]
        self._renderer.flags |= renderer.flags
        # An empty input's bytes use none of its axes.
        unused = {e.code for i, e in extents.items() if str(i) not in renderer.used}
        return [*lines, *self._checks(renderer.flags), *(f"(void){e};" for e in sorted(unused))]

    def _checks(self, flags: Container[str]) -> list[str]:
        refusals = {"defined": self._no_shape, "fits": self._overflow}
        return [f"if (!{flag}) {refuse}" for flag, refuse in refusals.items() if flag in flags]
