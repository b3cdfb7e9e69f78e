"""`Dims64` and the bridge against `trt.Dims` and TensorRT's bindings, each by its fastest route."""

import tensorrt_rtx as trt
from timing import best_seconds, report

import dims64

extents = (8, 3, 224, 224)
network = dims64.create_network()
names = {
    **{name: getattr(dims64, name) for name in ("get_shape", "set_shape")},
    **{name: getattr(dims64, name) for name in ("get_profile_shape", "set_profile_shape")},
    "Dims64": dims64.Dims64,
    "Dims": trt.Dims,
    "Dims4": trt.Dims4,
    "volume": trt.volume,
    "extents": extents,
    "listed": list(extents),
    "ours": dims64.Dims64(extents),
    "ours_too": dims64.Dims64(extents),
    "theirs": trt.Dims(extents),
    "theirs_too": trt.Dims(extents),
    "tensor": dims64.add_input(network, "x", "float32", extents),
    "profile": network.builder.create_optimization_profile(),
}

CASES = [
    (
        "construct",
        10,
        "Dims64(extents)",
        ["Dims(extents)", "Dims(listed)", "Dims4(8, 3, 224, 224)"],
    ),
    ("index", 10, "ours[2]", ["theirs[2]"]),
    ("len", 10, "len(ours)", ["len(theirs)"]),
    ("equality", 10, "ours == ours_too", ["theirs == extents", "theirs == listed"]),
    ("to_tuple", 10, "ours.to_tuple()", ["theirs[:]", "tuple(theirs)"]),
    ("volume", 100, "ours.volume()", ["volume(theirs)"]),
    ("set a tensor's shape", 2, "set_shape(tensor, ours)", ["tensor.shape = theirs"]),
    ("get a tensor's shape", 2, "get_shape(tensor)", ["tensor.shape"]),
    (
        "set a profile's shapes",
        2,
        "set_profile_shape(profile, 'x', ours, ours, ours)",
        ["profile.set_shape('x', theirs, theirs, theirs)"],
    ),
    ("get a profile's shapes", 2, "get_profile_shape(profile, 'x')", ["profile.get_shape('x')"]),
]

REPEATS = 10  # so that the loop's own cost, a third of the fastest cases, does not count
for label, target, statement, peers in CASES:
    ours, *theirs = best_seconds([f"{each}\n" * REPEATS for each in (statement, *peers)], names)
    report(label, ours / REPEATS, min(theirs) / REPEATS, target)
