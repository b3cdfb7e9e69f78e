"""`analyze` on MiniLM's network against TensorRT's build of that network, in CPU time.

Each round has a process of its own, so no cache is warm. Neither imports nor the parse count.
"""

import subprocess
import sys
import time

from huggingface_hub import hf_hub_download
from timing import fastest, report

ROUNDS = 3
SHAPES = (1, 1), (8, 128), (32, 512)


def time_once():
    import numpy  # noqa: F401  (TensorRT's bindings would load it to show a constant)
    import tensorrt_rtx as trt

    import dims64.model.network.graph  # noqa: F401  (`analyze` would load it on first use)
    from dims64 import analyze, create_network

    network = create_network("rtx")
    logger = trt.Logger(trt.Logger.INTERNAL_ERROR)
    parser = trt.OnnxParser(network, logger)
    assert parser.parse_from_file(hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"))
    builder = network.builder
    config, profile = builder.create_builder_config(), builder.create_optimization_profile()
    for index in range(network.num_inputs):
        profile.set_shape(network.get_input(index).name, *SHAPES)
    config.add_optimization_profile(profile)

    start = time.process_time()
    assert analyze(network).is_complete
    analysed = time.process_time()
    assert builder.build_serialized_network(network, config) is not None
    print(analysed - start, time.process_time() - analysed)


if sys.argv[1:] == ["once"]:
    time_once()
else:
    outputs = [subprocess.check_output([sys.executable, __file__, "once"]) for _ in range(ROUNDS)]
    runs = [map(float, output.split()) for output in outputs]
    report("analyse MiniLM's network", *fastest(runs), 10)
