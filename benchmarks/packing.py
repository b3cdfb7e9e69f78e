"""Packing into TensorRT's formats, against NumPy's own pad-and-transpose."""

import numpy as np
from timing import best_seconds, report

from dims64.layout import Layout, tensor_format

CASES = [
    ("CHW2", "float16", (8, 3, 224, 224)),
    ("CHW4", "int8", (8, 3, 224, 224)),
    ("CHW32", "float32", (1, 3, 224, 224)),
    ("CHW32", "float16", (8, 100, 56, 56)),
    ("CHW32", "int8", (8, 256, 56, 56)),
    ("CHW32", "float32", (1, 13, 2, 1)),
    ("HWC", "uint8", (1, 3, 1080, 1920)),
    ("HWC", "float32", (8, 64, 56, 56)),
    ("HWC8", "float16", (8, 3, 224, 224)),
    ("HWC16", "float16", (8, 100, 56, 56)),
    ("DHWC8", "float16", (1, 4, 64, 64, 64)),
    ("CDHW32", "float16", (1, 48, 32, 32, 32)),
]


def numpy_pack(array, multiple, channels_last):
    """What a user writes by hand. It skips the padding when none is needed."""
    if missing := -array.shape[1] % multiple:
        array = np.pad(array, [(0, 0), (0, missing), *[(0, 0)] * (array.ndim - 2)])
    if channels_last:
        return np.ascontiguousarray(np.moveaxis(array, 1, -1))
    vectors = array.reshape(len(array), -1, multiple, *array.shape[2:])
    return np.ascontiguousarray(np.moveaxis(vectors, 2, -1))


def main():
    for name, dtype, shape in CASES:
        chosen = tensor_format(name)
        array = np.random.default_rng(0).integers(0, 100, shape).astype(dtype)
        layout = Layout.from_format(shape, dtype, chosen)
        arguments = array, chosen.channel_multiple, chosen.channels_last
        assert np.array_equal(layout.pack(array), numpy_pack(*arguments))
        names = {"layout": layout, "array": array, "numpy_pack": numpy_pack, "arguments": arguments}
        ours, peer = best_seconds(["layout.pack(array)", "numpy_pack(*arguments)"], names)
        report(f"{name} {dtype} {'x'.join(map(str, shape))}", ours, peer, target=1)


if __name__ == "__main__":
    main()
