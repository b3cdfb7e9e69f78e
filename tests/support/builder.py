"""Whether the real builder makes an engine of a model, asked in a process that may crash.

`DIMS64_VERDICTS=FOLDER` keeps the verdicts between runs, by the model and the builder's version.
"""

import hashlib
import json
import os
import pickle
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple


class Verdict(NamedTuple):
    stage: str
    """"built", or where it ended: "parser", "builder" or "crash"."""
    log: str = ""

    @property
    def builds(self):
        """An engine whose min or max cannot run does not count, as in `dims64 build`."""
        return self.stage == "built" and "not self-consistent" not in self.log


class Builder:
    """Keeps one process for many builds, and starts another after a crash."""

    def __init__(self):
        from importlib.metadata import version

        self._process = None
        folder = os.environ.get("DIMS64_VERDICTS")
        self._folder = folder and Path(folder) / version("tensorrt_rtx")

    def verdict(self, model, shapes=None, values=None):
        """`model` is a `ModelProto` or a path. The others map an input to its min, opt and max."""
        model = str(model) if isinstance(model, os.PathLike) else model.SerializeToString()
        request = (model, shapes or {}, values) if values else (model, shapes or {})
        if not self._folder:
            return self._ask(request)
        self._folder.mkdir(parents=True, exist_ok=True)
        kept = self._folder / hashlib.sha256(repr(request).encode()).hexdigest()
        if not kept.exists():
            kept.write_text(json.dumps(self._ask(request)))
        return Verdict(*json.loads(kept.read_text()))

    def _ask(self, request):
        if self._process is None:
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
            self._process = subprocess.Popen(
                [sys.executable, __file__], stderr=subprocess.DEVNULL, **pipes
            )
        pickle.dump(request, self._process.stdin)
        self._process.stdin.flush()
        try:
            return Verdict(*pickle.load(self._process.stdout))
        except EOFError:
            self.close()
            return Verdict("crash")

    def close(self):
        if self._process is not None:
            self._process.communicate()
            self._process = None


def _serve():
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # TensorRT prints now and then
    import tensorrt_rtx as trt

    errors = []

    class Logger(trt.ILogger):
        def log(self, severity, message):
            if severity <= trt.ILogger.Severity.ERROR or "self-consistent" in message:
                errors.append(message)

    logger = Logger()
    trt.init_libnvinfer_plugins(logger, "")
    builder = trt.Builder(logger)

    def build(model, shapes, values=()):
        network = builder.create_network(0)
        parser = trt.OnnxParser(network, logger)
        if not (parser.parse_from_file if isinstance(model, str) else parser.parse)(model):
            errors[:0] = (parser.get_error(i).desc() for i in range(parser.num_errors))
            return "parser"
        config, profile = builder.create_builder_config(), builder.create_optimization_profile()
        for tensor in map(network.get_input, range(network.num_inputs)):
            if tensor.name in shapes:
                profile.set_shape(tensor.name, *shapes[tensor.name])
            elif tensor.name in values and tensor.is_shape_tensor:
                profile.set_shape_input(tensor.name, *values[tensor.name])
        config.add_optimization_profile(profile)
        return "built" if builder.build_serialized_network(network, config) else "builder"

    while sys.stdin.buffer.peek(1):
        errors.clear()
        stage = build(*pickle.load(sys.stdin.buffer))
        pickle.dump((stage, "\n".join(errors)), answers)
        answers.flush()


if __name__ == "__main__":
    _serve()
