"""RNN, GRU and LSTM."""

from dims64.analysis.node import Node, Output, rule
from dims64.analysis.value_ranges import require_room
from dims64.symbolic.arithmetic import plain

_GATES = {"RNN": 1, "GRU": 3, "LSTM": 4}


@rule("RNN GRU LSTM", "runs over {0} with the weights {1}")
def recurrent(node: Node) -> list[Output]:
    batch_first = node.integer("layout", 0)
    steps, batch, features = node.shape(rank=3)
    steps, batch = (batch, steps) if batch_first else (steps, batch)
    # TensorRT takes these when empty, and ONNX Runtime aborts.
    node.not_empty({"GRU": (steps, batch), "LSTM": (batch,)}.get(node.operator, ()))
    directions = 2 if node.text("direction") == "bidirectional" else 1
    hidden = node.integer("hidden_size", 0) or node.shape(2, rank=3)[2]
    rows = plain(_GATES[node.operator] * hidden)
    node.expect(1, (directions, rows, features))
    node.expect(2, (directions, rows, hidden))
    node.expect(3, (directions, 2 * rows))
    state = (batch, directions, hidden) if batch_first else (directions, batch, hidden)
    node.does = "runs over {0} with the lengths {4}"
    node.expect(4, (batch,))
    if node.has(4):
        require_room(node, node.input(4), steps, "is given lengths that must fit the steps of {0}")
    for index in (5, 6):
        node.does = f"runs over {{0}} from the state {{{index}}}"
        node.expect(index, state)
    outer = (batch, steps, directions) if batch_first else (steps, directions, batch)
    return [(*outer, hidden), state, state]
