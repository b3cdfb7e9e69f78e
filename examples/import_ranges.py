"""Checks ranges that were written for other tools against MiniLM. Takes the model's path."""

import sys

import dims64

deployed = {
    "trtexec": "trtexec --onnx=model.onnx --minShapes=input_ids:1x1 --maxShapes=input_ids:32x512",
    "Polygraphy": "--trt-min-shapes input_ids:[1,1] --trt-max-shapes input_ids:[32,512]",
    "ONNX Runtime": {
        "trt_profile_min_shapes": "input_ids:1x1,attention_mask:1x1,token_type_ids:1x1",
        "trt_profile_opt_shapes": "input_ids:8x128,attention_mask:8x128,token_type_ids:8x128",
        "trt_profile_max_shapes": "input_ids:8x1024,attention_mask:8x1024,token_type_ids:8x1024",
    },
}

# The first two give the same min and max, but their tools choose opposite ends for opt.
for tool, source in deployed.items():
    try:
        (profile,) = dims64.check(sys.argv[1], dims64.import_profiles(source)).profiles
        print(f"{tool}:", *(f"{axis}={sizes}" for axis, sizes in profile.axes.items()))
    except dims64.ProfileError as error:
        print(f"{tool}: refused: {error}")
