"""Shows the shapes in other systems' files. Each reader loads only for its own kind of file."""

from collections.abc import Callable
from dataclasses import asdict

from dims64.cli.terminal import print_json, print_line, print_table, shape_text
from dims64.core.text import byte_size
from dims64.messages.identify import FileKind


def _show_tensor(path: str, as_json: bool) -> None:
    from dims64.messages.tensor_file import read_tensor_summary

    tensor = read_tensor_summary(path)
    if as_json:
        print_json({"tensor": asdict(tensor) | {"dtype": tensor.dtype.name}})
        return
    row = tensor.name, tensor.dtype, list(tensor.shape), byte_size(tensor.nbytes), tensor.field
    print_table(["", "name", "type", "shape", "size", "stored in"], [("tensor", *row)])


def _show_coreml(path: str, as_json: bool) -> None:
    from dims64.messages.coreml import read_coreml_layers

    layers = read_coreml_layers(path)
    if as_json:
        print_json({"layers": [asdict(layer) for layer in layers]})
        return
    print_table(
        ["layer", "", "name", "shape"],
        [
            (layer.name, role, blob.name, shape_text(blob.shape))
            for layer in layers
            for role, blobs in (("input", layer.inputs), ("output", layer.outputs))
            for blob in blobs
        ],
    )


def _show_op_profile(path: str, as_json: bool) -> None:
    from dims64.layout.op_profile import read_op_layouts

    operations = [
        {
            "name": each.name,
            "category": each.category,
            "expression": each.expression,
            "shape": list(each.layout.shape),
            "padded_shape": list(each.layout.padded_shape),
            "semantics": [axis.semantics for axis in each.layout.dimensions],
            "waste": each.layout.waste,
        }
        for each in read_op_layouts(path)
    ]
    if as_json:
        print_json({"operations": operations})
    elif not operations:
        print_line("no operation in this op_profile records a layout")
    else:
        print_table(
            ["padding", "operation", "category", "shape", "padded shape"],
            [
                (f"{op['waste']:.1%}", op["name"], op["category"], op["shape"], op["padded_shape"])
                for op in operations
            ],
        )


VIEWS: dict[FileKind, Callable[[str, bool], None]] = {
    "onnx_tensor": _show_tensor,
    "coreml_model": _show_coreml,
    "op_profile": _show_op_profile,
}
