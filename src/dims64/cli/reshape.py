"""`dims64 reshape`"""

from argparse import ArgumentParser, Namespace
from typing import Any

from dims64.cli import arguments as shared
from dims64.cli.terminal import print_json, print_line, print_table
from dims64.rewrite.reshaping import Reshaped, reshape
from dims64.signature.spec import Declared

_NODES_SHOWN = 3


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("model", help="an ONNX file")
    add("-o", "--output", required=True, metavar="FILE.onnx", help="the model to write")
    add("--batch", action="store_true", help="make axis 0 of the inputs a dynamic batch")
    add(
        "--axis",
        action="append",
        default=[],
        metavar="AXIS=NAME|SIZE",
        help="name an axis, which makes it dynamic, or pin it: 'x[2]=height', width=640",
    )
    add(
        "--input",
        action="append",
        default=[],
        metavar="NAME=FILE.npy",
        help="an input to verify with, in place of a made-up one",
    )
    add("--no-verify", action="store_true", help="do not compare the models in ONNX Runtime")
    shared.add_json(parser)


def run(arguments: Namespace) -> None:
    axes = shared.named_values("--axis", "NAME or NAME=SIZE", arguments.axis)
    result = reshape(
        arguments.model,
        arguments.output,
        batch=arguments.batch,
        axes={key: int(text) if text.isdecimal() else text for key, text in axes.items()},
        inputs=shared.named_values("--input", "FILE.npy", arguments.input, str.partition),
        verify=not arguments.no_verify,
    )
    if arguments.json:
        print_json(_as_json(result))
        return
    if result.changes:
        rows = [(kind, len(nodes), _some(nodes)) for kind, nodes in result.changes.items()]
        print_table(["change", "count", "nodes"], rows)
        print_line()
    for side, specs in (("input", result.inputs), ("output", result.outputs)):
        print_table(
            [side, "type", "shape"], [(s.name, s.dtype or "", s.shape_text()) for s in specs]
        )
        print_line()
    print_line(result.verification)
    for path in (*result.weight_files, result.path):
        print_line(f"wrote {path}")


def _some(nodes: tuple[str, ...]) -> str:
    return ", ".join(nodes[:_NODES_SHOWN]) + ", ..." * (len(nodes) > _NODES_SHOWN)


def _as_json(result: Reshaped) -> dict[str, Any]:
    def described(spec: Declared) -> dict[str, Any]:
        return {"name": spec.name, "dtype": spec.dtype and str(spec.dtype), "shape": spec.shape}

    return {
        "path": str(result.path),
        "weight_files": list(map(str, result.weight_files)),
        "inputs": list(map(described, result.inputs)),
        "outputs": list(map(described, result.outputs)),
        "changes": result.changes,
        "verified": result.verified,
        "verification": result.verification,
    }
