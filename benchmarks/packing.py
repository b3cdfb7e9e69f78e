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


def pad_and_transpose(array, multiple, channels_last):
    widths = [(0, 0), (0, -array.shape[1] % multiple), *[(0, 0)] * (array.ndim - 2)]
    return transpose(np.pad(array, widths), multiple, channels_last)


def transpose(array, multiple, channels_last):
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
        assert np.array_equal(layout.pack(array), pad_and_transpose(*arguments))
        names = globals() | {"layout": layout, "array": array, "arguments": arguments}
        statements = ["layout.pack(array)", "pad_and_transpose(*arguments)"]
        if not layout.waste:  # np.pad copies even then, so also time NumPy without it
            statements.append("transpose(*arguments)")
        ours, peer, *unpadded = best_seconds(statements, names)
        report(f"{name} {dtype} {'x'.join(map(str, shape))}", ours, peer, target=1)
        for seconds in unpadded:
            print(f"  nothing to pad: {seconds / ours:.2f}x against the transpose alone")


if __name__ == "__main__":
    main()
