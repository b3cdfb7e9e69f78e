"""`dims64 build`"""

import logging
import re
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from fractions import Fraction
from functools import partial

from dims64.checking.tensorrt.target import BACKENDS
from dims64.cli import arguments as shared
from dims64.cli.crash import reporting_crashes
from dims64.cli.profiles_view import checked_json, engine_line, print_memory, print_profiles
from dims64.cli.progress import InterruptibleBuild
from dims64.cli.terminal import errors, print_json, print_line
from dims64.core.files import require_apart
from dims64.core.text import printable
from dims64.manifest.paths import manifest_of
from dims64.trt.build import BuiltEngine, build, files_written
from dims64.trt.precision import STRONGLY_TYPED, TRTEXEC_FLAGS
from dims64.trt.progress import ProgressCallback

_UNITS = {"B": 1, "K": 2**10, "M": 2**20, "G": 2**30}


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("model", help="an ONNX file")
    parser.add_argument("-o", "--output", required=True, metavar="FILE", help="the engine to write")
    shared.add_ranges(parser)
    shared.add_io_formats(parser)
    shared.add_json(parser)
    add = parser.add_argument_group("builder").add_argument
    add("--workspace", type=_byte_count, metavar="SIZE", help="the most scratch memory, such as 2G")
    add(
        "--memory",
        type=_byte_count,
        metavar="SIZE",
        help="what the engine, its activations and its buffers must fit in, such as 8G",
    )
    add(
        "--memory-axis",
        metavar="NAME",
        help="the axis to lower if they do not (default: the batch)",
    )
    add("--optimization-level", type=int, choices=range(6), help="5 searches longest")
    add(
        "--target",
        action="append",
        default=[],
        metavar="GPU",
        help="a compute capability such as SM89, for TensorRT-RTX; may be repeated",
    )
    add("--timing-cache", metavar="FILE", help="read and updated; TensorRT-RTX has none")
    add("--plugin", action="append", default=[], metavar="LIBRARY", help="may be repeated")
    add("--backend", choices=BACKENDS, help="which to use, if both are installed")
    add("-v", "--verbose", action="store_true", help="print TensorRT's log")
    group = parser.add_argument_group("precision, for TensorRT 10 (default: the model's own types)")
    add = partial(group.add_argument, action="append_const", dest="precision", default=[])
    for name in TRTEXEC_FLAGS:
        add(f"--{name}", const=name, help=f"let TensorRT choose {name.upper()} for any layer")
    add("--strongly-typed", "--stronglyTyped", const=STRONGLY_TYPED, help="keep each layer's type")


def run(arguments: Namespace) -> None:
    if arguments.verbose:
        logger = logging.getLogger("dims64.tensorrt")
        logger.setLevel(logging.DEBUG)
        logger.addHandler(_LogPrinter())
    require_apart(files_written(arguments.output, arguments.timing_cache), arguments.profiles)
    work = partial(_build, arguments)
    guarded = reporting_crashes(work, arguments.model, arguments.output, arguments.json)
    with InterruptibleBuild() as interruptible:
        engine = interruptible.run(guarded)
        _print_result(engine, arguments)


def _build(arguments: Namespace, progress: ProgressCallback) -> BuiltEngine:
    return build(
        arguments.model,
        shared.profiles(arguments),
        arguments.output,
        force=arguments.force,
        io_formats=shared.io_formats(arguments),
        workspace=arguments.workspace,
        optimization_level=arguments.optimization_level,
        targets=[target for text in arguments.target for target in text.split(",")],
        timing_cache=arguments.timing_cache,
        plugins=arguments.plugin,
        backend=arguments.backend,
        precision=arguments.precision,
        memory=arguments.memory,
        memory_axis=arguments.memory_axis,
        stream=True,
        progress=progress,
    )


def _print_result(engine: BuiltEngine, arguments: Namespace) -> None:
    manifest = engine.manifest
    if arguments.json:
        details = {"path": arguments.output} | manifest.to_json()["engine"]
        memory = [use.to_json() for use in manifest.memory]
        print_json(checked_json(engine.checked) | {"engine": details, "memory": memory})
        return
    print_profiles(engine.checked)
    print_line(f"wrote {arguments.output} and {manifest_of(arguments.output)}")
    print_line(engine_line(manifest))
    print_memory(manifest)


def _byte_count(text: str) -> int:
    """A bare number is refused: trtexec would read it as MiB, and TensorRT's API as bytes."""
    size = re.fullmatch(r"\s*(\d{1,19}(?:\.\d{1,9})?)\s*(?:(B)|([KMG])(?:I?B)?)\s*", text.upper())
    if not size:
        raise ArgumentTypeError(
            f"cannot read {text!r}; give a size with its unit, as in 512M or 2G"
        )
    return int(Fraction(size[1]) * _UNITS[size[2] or size[3]])


class _LogPrinter(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        errors.out(printable(record.getMessage()), highlight=False)
