"""What a model takes and gives, and the sizes that it accepts, before any range is chosen."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from dims64.analysis import Analysis, Unseen, all_conditions
from dims64.analysis.dataflow import Dataflow
from dims64.checking.indices import index_bounds
from dims64.core.files import StrPath
from dims64.model.source import ModelSource, load_model
from dims64.profile.buffers import shape_json
from dims64.signature.index_bound import IndexBound
from dims64.signature.signature import Signature
from dims64.signature.spec import Declared
from dims64.symbolic import ShapeFact
from dims64.symbolic.condition import unguarded
from dims64.symbolic.sizes import AcceptedSizes, accepted_sizes
from dims64.symbolic.sizes.words import state_briefly

_MOST_LINES = 5


@dataclass(frozen=True)
class Inspection:
    """What `inspect` found."""

    inputs: tuple[Declared, ...]
    outputs: tuple[Declared, ...]
    analysis: Analysis
    accepted: AcceptedSizes
    """No other size runs. All of these do if `analysis.is_complete`."""

    @property
    def known_after_a_run(self) -> dict[str, str]:
        """Each symbol in the outputs' shapes that depends on data, and what is known of it."""
        facts = [fact for fact in self.analysis.outputs.values() if fact.rank is not None]
        shown = {name for fact in facts for each in fact if each for name in each.symbols}
        return {
            name: f"{found} (from {found.node})"
            for name, found in self.analysis.data_dependent.items()
            if name in shown
        }

    @property
    def index_bounds(self) -> tuple[IndexBound, ...]:
        """The values that inputs may hold, where they index a table."""
        return index_bounds(Dataflow(self.analysis))

    @property
    def unused_inputs(self) -> tuple[str, ...]:
        """The inputs that no node reads."""
        return tuple(Dataflow(self.analysis).unused_inputs())

    @property
    def doubts(self) -> list[str]:
        """Why sizes that are accepted may still fail. Empty if `analysis.is_complete`."""
        whole = {name: (a.domain[0], a.domain[-1]) for name, a in self.accepted.axes.items()}
        undecided = self.analysis.undecided
        of_sizes = [
            unguarded(c, whole) for c in undecided if c.symbols and c.symbols <= whole.keys()
        ]
        return [
            *(
                f"input {each.name!r} declares no shape"
                for each in self.inputs
                if each.shape is None
            ),
            *unseen_lines(self.analysis.unseen),
            *(
                f"to be sure to run, {state_briefly(c)}: {c.explanation}"
                for c in of_sizes[:_MOST_LINES]
            ),
            *(
                f"only a run can settle {c.node} ({c.operator})"
                for c in undecided[:1]
                if not of_sizes
            ),
        ]

    def plot(self, path: StrPath, axes: Mapping[str, range | None] | Sequence[str] = ()) -> None:
        """Draws the accepted sizes of one or two axes.

        Args:
            path: A .png, .svg or .pdf file to write.
            axes: Names, each with the sizes to show if wanted. By default, the restricted axes.

        Raises:
            UsageError: An axis, a range of sizes or the file's ending is wrong.
            MissingDependencyError: matplotlib is not installed.
        """
        from dims64.checking.plot import draw

        windows = axes if isinstance(axes, Mapping) else dict.fromkeys(axes)
        draw(self.accepted, path, windows, complete=self.analysis.is_complete)

    def to_json(self) -> dict[str, Any]:
        """What `dims64 inspect --json` prints."""

        def tensor(declared: Declared, shapes: Mapping[str, ShapeFact]) -> dict[str, Any]:
            return {
                "name": declared.name,
                "dtype": declared.dtype and declared.dtype.name,
                "shape": shape_json(shapes[declared.name]),
            }

        return {
            "inputs": [
                tensor(each, self.analysis.inputs) | {"is_shape_tensor": each.is_shape_tensor}
                for each in self.inputs
            ],
            "outputs": [tensor(each, self.analysis.outputs) for each in self.outputs],
            **self.accepted.to_json(self.analysis.is_complete),
            "assumptions": [each.to_json() for each in self.analysis.assumptions],
            "index_bounds": [each.to_json() for each in self.index_bounds],
            "unused_inputs": list(self.unused_inputs),
            "known_after_a_run": self.known_after_a_run,
            "complete": self.analysis.is_complete,
            "doubts": self.doubts,
            "unseen": [vars(each) for each in self.analysis.unseen],
        }


def inspect(model: ModelSource) -> Inspection:
    """What a model takes and gives, and the sizes that it accepts.

    Args:
        model: An ONNX file, a `ModelProto` or an `INetworkDefinition`. The first two need
            neither their weights nor TensorRT.

    Returns:
        An `Inspection`, as `dims64 inspect` shows it.

    Raises:
        FileError, FormatError, ModelError: As `analyze` does.
    """
    opened = load_model(model)
    analysis = Analysis(opened, {each.name: each for each in opened.inputs}, keeps_nodes=True)
    accepted = accepted_sizes(all_conditions(analysis), Signature(opened.inputs).domains)
    return Inspection(opened.inputs, opened.outputs, analysis, accepted)


def unseen_lines(unseen: Sequence[Unseen]) -> list[str]:
    """One line for each operator and reason, since a graph repeats its layers."""
    alike: defaultdict[tuple[str, str], list[Unseen]] = defaultdict(list)
    for node in unseen:
        alike[node.operator, node.reason].append(node)
    lines = [
        f"{first}{f' ({len(others)} more like it)' if others else ''}"
        for first, *others in alike.values()
    ]
    if (hidden := len(lines) - _MOST_LINES) > 1:
        lines[_MOST_LINES:] = [f"and {hidden} other kinds; `inspect --json` lists all"]
    return lines
