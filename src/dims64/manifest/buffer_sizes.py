"""Every buffer's shape and bytes at a request's sizes, quickly even with hundreds of buffers."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from math import prod
from operator import itemgetter
from typing import Any, NoReturn, TypeAlias

from dims64.layout.formats import padded_bytes, tensor_format
from dims64.profile.buffers import Buffer
from dims64.symbolic.tdim import TDim, is_symbol

_MANY = 4  # buffers in a group, on average
Shape: TypeAlias = tuple[int | None, ...]
_Sizer: TypeAlias = Callable[[Mapping[str, int]], tuple[Shape | None, int | None]]


class ReadOnly(dict[str, Any]):
    """Every later request of its shape gets the same plan. JSON and pickle take this as a dict."""

    __slots__ = ()

    def _refuse(self, *arguments: object, **keywords: object) -> NoReturn:
        raise TypeError("a plan is shared between requests; copy this with dict() to change it")

    __setitem__ = __delitem__ = __ior__ = clear = pop = popitem = setdefault = update = _refuse

    def __reduce__(self) -> tuple[Any, ...]:
        return ReadOnly, (dict(self),)


class BufferSizes:
    """Buffers that are alike, as a KV cache's many are, form a group that is sized once."""

    def __init__(self, inputs: Sequence[Buffer], outputs: Sequence[Buffer]) -> None:
        groups: dict[tuple[Any, ...], int] = {}
        self._sizers: list[_Sizer] = []
        self._unknown: dict[int, Shape | None] = {}
        """For each group of outputs, its shape where the formulas do not hold."""
        members: list[dict[str, int]] = [{}, {}]
        for is_output, buffers in enumerate((inputs, outputs)):
            for buffer in buffers:
                key = (is_output, buffer.shape, buffer.dtype, buffer.format)
                group = members[is_output][buffer.name] = groups.setdefault(key, len(groups))
                if group == len(self._sizers):
                    self._sizers.append(_sizer(buffer))
                    if is_output:
                        rank = buffer.shape.rank
                        self._unknown[group] = None if rank is None else (None,) * rank
        self._input_counts = Counter(members[0].values())
        self._inputs, self._outputs = map(_spreader, members)
        self._all = _spreader(members[0] | members[1])

    def at(
        self, axes: Mapping[str, int], formulas_hold: bool
    ) -> tuple[ReadOnly, ReadOnly, ReadOnly]:
        """The inputs' shapes, the outputs' shapes, and the bytes of both."""
        shapes, sizes = [], []
        for group, sizer in enumerate(self._sizers):
            is_known = formulas_hold or group not in self._unknown
            shape, size = sizer(axes) if is_known else (self._unknown[group], None)
            shapes.append(shape)
            sizes.append(size)
        return self._inputs(shapes), self._outputs(shapes), self._all(sizes)

    def input_shapes(self, axes: Mapping[str, int]) -> ReadOnly:
        return self._inputs([self._sizers[group](axes)[0] for group in self._input_counts])

    def input_elements(self, axes: Mapping[str, int]) -> int:
        """Of all inputs together. An empty axis counts as 1, so that the others still matter."""
        return sum(
            count * prod(extent or 1 for extent in self._sizers[group](axes)[0] or ())
            for group, count in self._input_counts.items()
        )


def _spreader(group_of: dict[str, int]) -> Callable[[list[Any]], ReadOnly]:
    """A function from a value for each group to a value for each buffer."""
    members, counts = list(group_of.items()), Counter(group_of.values())

    def spread_by_name(values: list[Any]) -> ReadOnly:
        return ReadOnly({name: values[group] for name, group in members})

    if len(members) <= _MANY * len(counts):
        return spread_by_name
    largest, *others = (group for group, _ in counts.most_common())
    names = {group: {name: None for name, own in members if own == group} for group in others}

    def spread_by_group(values: list[Any]) -> ReadOnly:
        # Given a dict, `fromkeys` neither hashes the names again nor grows its result.
        result = dict.fromkeys(group_of, values[largest])
        for group, own in names.items():
            result.update(dict.fromkeys(own, values[group]))
        return ReadOnly(result)

    return spread_by_group


def _sizer(buffer: Buffer) -> _Sizer:
    if buffer.shape.rank is None:
        return lambda _: (None, None)
    fixed: list[Any] = [None if each is None else each.as_int() for each in buffer.shape]
    varying = [
        (axis, _evaluator(each)) for axis, each in enumerate(buffer.shape) if each and each.symbols
    ]
    kind = buffer.dtype if all(each is not None for each in buffer.shape) else None
    format = tensor_format(buffer.format)

    def size(axes: Mapping[str, int]) -> tuple[Shape | None, int | None]:
        shape = fixed.copy()
        for axis, evaluate in varying:
            shape[axis] = evaluate(axes)
        return tuple(shape), None if kind is None else padded_bytes(format, shape, kind)

    return size


def _evaluator(extent: TDim) -> Callable[[Mapping[str, int]], int]:
    return itemgetter(*extent.symbols) if is_symbol(extent) else extent.evaluate
