"""`dims64 run`"""

from argparse import ArgumentParser, Namespace

from dims64 import cuda
from dims64.cli import arguments as shared
from dims64.cli.terminal import print_json, print_line, print_table
from dims64.core.array_files import read_array, write_arrays
from dims64.core.files import require_apart, require_writable
from dims64.manifest.paths import engine_and_manifest


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("engine", help="an engine that `dims64 build` wrote, with its manifest beside it")
    add("--input", action="append", default=[], metavar="NAME=FILE.npy", help="one for each input")
    add("-o", "--output", metavar="FILE.npz", help="where to save the outputs")
    add("--device", type=int, default=0, metavar="N", help="the GPU to use (default: 0)")
    add("--plugin", action="append", default=[], metavar="LIBRARY", help="may be repeated")
    shared.add_json(parser)


def run(arguments: Namespace) -> None:
    files = shared.named_values("--input", "FILE.npy", arguments.input, str.partition)
    inputs = {name: read_array(path) for name, path in files.items()}
    if arguments.output is not None:
        engine_files = engine_and_manifest(arguments.engine)
        require_apart([arguments.output], [*engine_files, *files.values(), *arguments.plugin])
        require_writable(arguments.output)
    outputs = cuda.run(arguments.engine, inputs, device=arguments.device, plugins=arguments.plugin)
    if arguments.output is not None:
        write_arrays(arguments.output, outputs)
    rows = [(name, array.dtype.name, list(array.shape)) for name, array in outputs.items()]
    if arguments.json:
        described = [dict(zip(("name", "dtype", "shape"), row, strict=True)) for row in rows]
        print_json({"outputs": described, "path": arguments.output})
        return
    print_table(["output", "type", "shape"], rows)
    print_line(f"wrote {arguments.output}" if arguments.output else "to save them, add -o FILE.npz")
