"""`IndexBound`: the values that an input may hold, because it indexes a table."""

from collections.abc import Mapping
from typing import Any

from dims64.core.record import Record
from dims64.symbolic import TDim


class IndexBound(Record):
    """An input's values must be at least `low`, and below `end`.

    TensorRT does not check indices, so past these an engine gives wrong results in silence.
    """

    input: str
    low: TDim
    """Negative where ONNX counts an index from the table's end."""
    end: TDim
    explanation: str
    """One line that starts with the node that reads the table."""

    def at(self, sizes: Mapping[str, int]) -> range:
        """The values that it allows when the axes have these sizes."""
        return range(self.low.evaluate(sizes), self.end.evaluate(sizes))

    def to_json(self) -> dict[str, Any]:
        """Its entry in a manifest. A bound is a number, or a formula that `TDim.parse` reads."""
        low, end = (str(each) if each.symbols else int(each) for each in (self.low, self.end))
        return {"input": self.input, "low": low, "end": end, "explanation": self.explanation}

    def __str__(self) -> str:
        return f"{self.input} must be below {self.end}"
