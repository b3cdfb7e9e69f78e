"""`dims64 inspect`"""

from argparse import ArgumentParser, Namespace

from dims64.cli import arguments as shared
from dims64.cli.terminal import print_json, print_table
from dims64.model.file import read_model


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("file", help="an ONNX model")
    shared.add_json(parser)


def run(arguments: Namespace) -> None:
    model = read_model(arguments.file)
    roles = {"input": model.inputs, "output": model.outputs}
    if arguments.json:
        print_json(
            {
                f"{role}s": [{"name": each.name, "shape": each.shape} for each in tensors]
                for role, tensors in roles.items()
            }
        )
        return
    print_table(
        ["", "name", "type", "shape"],
        [
            (role, each.name, each.dtype, each.shape_text())
            for role, tensors in roles.items()
            for each in tensors
        ],
    )
