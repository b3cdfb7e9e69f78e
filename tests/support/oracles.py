"""What really happens at a size: ONNX Runtime's output shapes, and TensorRT's builder's verdict.

Both take a serialized model, `shapes` as {input: extents} and `values` as {input: its numbers}.
"""

import numpy as np
import onnxruntime as ort

ort.set_default_logger_severity(4)

_NUMPY_NAMES = {"float": "float32", "double": "float64"}


class Runtime:
    """ONNX Runtime, running the graph as it is written, on one thread."""

    def __init__(self, model):
        options = ort.SessionOptions()
        options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
        options.intra_op_num_threads = 1
        options.enable_mem_reuse = False  # reuse trusts declared shapes, and fails where they lie
        options.log_severity_level = 4
        self.session = ort.InferenceSession(model, options, ["CPUExecutionProvider"])
        self.error = None

    def output_shapes(self, shapes, values=None, fill=1):
        """None if the run fails; `error` then says why."""
        feeds = {}
        for tensor in self.session.get_inputs():
            kind = tensor.type.removeprefix("tensor(").removesuffix(")")
            data = (values or {}).get(tensor.name, fill)
            feeds[tensor.name] = np.full(shapes[tensor.name], data, _NUMPY_NAMES.get(kind, kind))
        try:
            results = self.session.run(None, feeds)
        except Exception as error:  # its errors share no base class
            self.error = str(error)
            return None
        names = (tensor.name for tensor in self.session.get_outputs())
        return {name: np.shape(result) for name, result in zip(names, results, strict=True)}


class Builder:
    """TensorRT's builder, given min = opt = max and stopped once it has checked the shapes.

    Without a model, its `network` is empty, to be filled by hand.
    """

    def __init__(self, model=None):
        import tensorrt_rtx as trt

        class Logger(trt.ILogger):
            def log(_, severity, message):
                if severity <= trt.ILogger.Severity.ERROR:
                    self.errors.append(message)

        class Monitor(trt.IProgressMonitor):
            def phase_start(_, name, parent, steps):
                self.reached |= name == "Timing tactics"

            def step_complete(_, name, step):
                return not self.reached

            def phase_finish(_, name):
                pass

        self.errors, self.reached = [], False
        self.logger, self.monitor = Logger(), Monitor()
        self.builder = trt.Builder(self.logger)
        self.network = self.builder.create_network(0)
        self.parser = trt.OnnxParser(self.network, self.logger)
        self.parsed = model is None or self.parser.parse(model)

    def output_shapes(self):
        """As the parser gives them, so with -1 unless the inputs' shapes are fixed."""
        outputs = map(self.network.get_output, range(self.network.num_outputs))
        return {tensor.name: tuple(tensor.shape) for tensor in outputs}

    def accepts(self, shapes, values=None):
        assert self.parsed, self.errors
        profile = self.builder.create_optimization_profile()
        for index in range(self.network.num_inputs):
            tensor = self.network.get_input(index)
            if tensor.is_shape_tensor:
                numbers = np.ravel(values[tensor.name]).tolist()
                profile.set_shape_input(tensor.name, numbers, numbers, numbers)
            else:
                profile.set_shape(tensor.name, *[tuple(shapes[tensor.name])] * 3)
        config = self.builder.create_builder_config()
        config.add_optimization_profile(profile)
        config.progress_monitor = self.monitor
        self.errors, self.reached = [], False
        engine = self.builder.build_serialized_network(self.network, config)
        return self.reached or engine is not None
