"""The one table of TensorRT's limits, by backend and version.

A row holds for TensorRT-RTX 1.4 to 1.7 unless `seen` says otherwise, so run tests/limits on each
of those for a new row. `read` adds the releases of TensorRT proper for which a source says so.
"""

from dims64.checking.tensorrt import attention
from dims64.checking.tensorrt import control_flow as flow
from dims64.checking.tensorrt import operators as ops
from dims64.checking.tensorrt import special_cases as case
from dims64.checking.tensorrt.limit import Limit, Stage
from dims64.checking.tensorrt.predicates import (
    attribute,
    attribute_below,
    dynamic,
    either,
    from_opset,
    gives,
    gives_inner_uint8,
    mixed_types,
    not_constant,
    not_stored,
    one_output,
    rank,
    takes,
    takes_stored_int8,
    takes_uint8,
    value_at_most,
)
from dims64.signature.limits import MAX_TOP_K, MAX_VOLUME
from dims64.signature.spec import MAX_SHAPE_TENSOR_VALUES

PLUGIN, BUILDER, KERNELS = Stage.PLUGIN, Stage.BUILDER, Stage.KERNELS
PROPER = "tensorrt"
"""Every release of TensorRT proper."""
HEADERS, CHANGELOG = "TensorRT's headers", "TensorRT's CHANGELOG.md"
PARSER_SOURCE = "the source of onnx-tensorrt 10.1"
ON_RTX = "builds with TensorRT-RTX"
LIKE_THIS = "builds of graphs like this one"

REPLACE = "replace it with other operators, or rename it and load a plugin with --plugin"
USE_PROPER = "TensorRT proper has it: check with --tensorrt 11, and build with --backend tensorrt"
UPGRADE = "use a later TensorRT, or export at an older opset, which spells the operator out"
CAST = "put a Cast to float32 before the node"
STORE = "make it an initializer; folding constants, as onnxslim does, may do that"
PIN = "give the axis one size"
EXPORT = "change the model, and export it again"
SMALL_FLOATS = "float8_e4m3fn float4_e2m1fn float8_e8m0fnu int4"
POOLS = "AveragePool LpPool MaxPool"
QUANTIZERS = "QuantizeLinear DequantizeLinear"

# One row a limit reads better than the formatter's one line an argument.
# fmt: off
MISSING_OPERATORS = (
    Limit(ops.REFUSED, None, "has no {op}", REPLACE, read=PROPER),
    Limit(ops.LEFT_TO_PLUGINS, None, "has no {op}", REPLACE, read=PROPER, stage=PLUGIN),
    Limit("DFT", None, "has no {op}", REPLACE, read="10.0-11.1", stage=PLUGIN),
    Limit("DeformConv", None, "has no {op}", USE_PROPER, stage=PLUGIN),
    Limit("RoiAlign", None, "has no {op}", USE_PROPER, only_rtx=True),
    Limit("NonMaxSuppression NonZero", None, "has no {op}", USE_PROPER, stage=BUILDER),
    Limit("NonZero", case.is_unused, "has no {op}", "remove the node, as onnxslim does",
          seen="rtx 1.6-1.7", only_rtx=True),
    Limit("com.microsoft::RotaryEmbedding", None,
          "takes ONNX Runtime's {op} for ONNX's, whose inputs differ", "use TensorRT-RTX 1.5",
          seen="rtx 1.4"),
    Limit("com.microsoft::Attention", None,
          "takes ONNX Runtime's {op} for ONNX's, whose inputs differ",
          "export the model without ONNX Runtime's optimizations"),
    Limit("BlackmanWindow HammingWindow HannWindow", None, "has no {op}", UPGRADE,
          seen="", read="10.0-10.3", source=CHANGELOG),
    Limit("STFT", None, "has no {op}", REPLACE, seen="", read="10.0-10.4", source=CHANGELOG),
    Limit("Attention", None, "has no {op}", UPGRADE,
          seen="", read="10.0-10.13", source=CHANGELOG, stage=PLUGIN),
    Limit("RMSNormalization RotaryEmbedding TensorScatter", None, "has no {op}", UPGRADE,
          seen="", read="10.0-10.14", source=CHANGELOG, stage=PLUGIN),
    Limit("Swish", None, "has no {op}", UPGRADE,
          seen="rtx 1.4", read="10", source=CHANGELOG, stage=PLUGIN),
)

# These tests look at the element types of a node's tensors, and at nothing else.
TYPES = (
    Limit(ops.OF_ONE_TYPE, mixed_types(), "needs one type for the inputs of {op}",
          "put a Cast before one of them", read=PROPER, source=HEADERS),
    Limit("Where", mixed_types(1, 2), "needs one type for the inputs of {op}",
          "put a Cast before one of them", read=PROPER, source=HEADERS),
    Limit("Scatter ScatterElements ScatterND", mixed_types(0, 2),
          "needs one type for the data and updates of {op}", "put a Cast before one of them"),
    Limit("GRU LSTM RNN RotaryEmbedding", mixed_types(0, 1, 2),
          "needs one type for the inputs of {op}", "put a Cast before one of them"),
    Limit("Attention", mixed_types(0, 1, 2), "needs one type for the inputs of {op}",
          "put a Cast before one of them", stage=BUILDER),
    Limit("Einsum Gemm MatMul PRelu", takes("int32 int64"), "has no {op} of integers", CAST,
          read=PROPER),
    Limit("GridSample ReduceL2 Resize Upsample QuantizeLinear", takes("int32 int64"),
          "has no {op} of integers", CAST),
    Limit(ops.OF_FLOATS, takes("int32 int64"), "has no {op} of integers", CAST),
    Limit(ops.ARITHMETIC, takes("bool"), "has no {op} of bool",
          "put a Cast to int32 before the node"),
    Limit("Relu", takes("int32"), "has no {op} of int32", "use Max with 0", only_rtx=True),
    Limit("DequantizeLinear", takes("int32"), "has no {op} of int32",
          "leave biases unquantized", read=PROPER),
    Limit("DepthToSpace GridSample ReduceMax ReduceMin Resize SpaceToDepth Upsample", takes("bool"),
          "has no {op} of bool", CAST, read=PROPER),
    Limit("STFT", takes("float16 bfloat16"), "has no {op} of 16-bit floats", CAST,
          seen="rtx 1.4-1.5", read=PROPER),
    Limit("RandomNormalLike RandomUniformLike", gives("float16"), "has no {op} of float16",
          "ask for float32", seen="rtx 1.4-1.5", stage=BUILDER),
    Limit("TensorScatter", takes("bool float8_e4m3fn int8 int32 int64 uint8"),
          "has {op} only of floats", CAST),
    Limit("TensorScatter", mixed_types(0, 1), "needs one type for the data and updates of {op}",
          "put a Cast before one of them"),
    Limit("Einsum Mod", takes("int8"), "has no {op} of int8", CAST, stage=BUILDER),
    Limit("Celu MeanVarianceNormalization Range", takes("float16 bfloat16"),
          "has no {op} of 16-bit floats", CAST),
    Limit("GlobalLpPool GRU HardSwish LpNormalization LpPool Mish", takes("bfloat16"),
          "has no {op} of bfloat16", CAST),
    Limit("ConvTranspose", takes("bfloat16"), "has no {op} of bfloat16", CAST, stage=BUILDER),
    Limit("RandomNormal RandomNormalLike RandomUniform RandomUniformLike", gives("float64"),
          "has no {op} of float64", "ask for float32"),
    Limit("ConstantOfShape", gives("uint8"), "has no {op} of uint8", "fill it with int32"),
    Limit("ConstantOfShape", gives("int8"), "has no {op} of int8", "fill it with int32",
          stage=BUILDER),
    Limit("Cast CastLike", either(takes(SMALL_FLOATS), gives(SMALL_FLOATS)),
          "has no {op} to or from a quantized type", "use QuantizeLinear or DequantizeLinear",
          read=PROPER, stage=BUILDER),
    Limit("IsInf IsNaN Pad Squeeze Unsqueeze", takes("float8_e4m3fn"), "has no {op} of FP8",
          "put DequantizeLinear before the node", stage=BUILDER),
    Limit("Pow", takes("int32 int64"), "has no {op} of integers", CAST,
          seen="", read="10.0-10.11", source=CHANGELOG),
)

# These are tried only on nodes that have an int8 or a uint8.
OF_8_BITS = (
    Limit(ops.WITHOUT_UINT8, takes_uint8, "takes uint8 only as an input or an output of the model",
          "put a Cast to int32 or float32 straight after the input", read=PROPER),
    Limit("Cast CastLike Identity", gives_inner_uint8,
          "takes uint8 only as an input or an output of the model", "use int32 or bool",
          read=PROPER),
    Limit("DequantizeLinear", case.dequantizes_uint8, "has no {op} of uint8",
          "quantize to int8, symmetrically", read=PROPER),
    Limit("MaxPool", case.pools_int8_in_3d, "has no 3-D pooling of int8", CAST),
    Limit("Clip", case.clips_int8, "clips int8 only with a stored min", CAST),
    Limit(ops.WITHOUT_STORED_INT8, takes_stored_int8,
          "takes a stored int8 only straight into DequantizeLinear",
          "store it as int32, or dequantize it first", stage=BUILDER),
)

ATTRIBUTES = (
    Limit("Clip", case.clip_types_differ, "needs one type for the inputs of {op}",
          "put a Cast before one of them"),
    Limit("Slice", case.slices_without_axes, "needs the axes of a {op} that leaves some whole",
          "give the Slice its axes"),
    Limit(POOLS, attribute("dilations", 1), "has no dilated pooling", EXPORT, read=PROPER),
    Limit("MaxPool LayerNormalization", one_output, "gives only the first output of {op}",
          "drop the other outputs", read=PROPER),
    Limit(POOLS, case.window_too_large,
          f"pools fewer than {case.MAX_WINDOW:,} elements at once", "use a global pooling"),
    Limit("ConvTranspose", case.strided_and_dilated,
          "has no {op} with both a stride and a dilation", EXPORT, stage=BUILDER),
    Limit("LpNormalization LpPool", attribute("p", 1, 2), "has {op} only for p = 1 or 2", EXPORT),
    Limit("LRN", attribute("size", *range(1, 16, 2)), "has LRN only of an odd size up to 15",
          EXPORT),
    Limit("LRN", either(attribute_below("bias", 1e-5), attribute_below("beta", 0.01)),
          "has LRN only from a bias of 1e-5 and a beta of 0.01 up", EXPORT),
    Limit(f"Conv ConvTranspose {POOLS}", case.pads_twice, "takes pads or auto_pad, but not both",
          "remove the attribute pads"),
    Limit("InstanceNormalization", case.normalizes_one_element, "has no {op} over one element",
          "use its bias, which is all that it gives", stage=BUILDER),
    Limit("ReverseSequence", either(attribute("batch_axis", 0, 1), attribute("time_axis", 0, 1)),
          "has {op} only on the axes 0 and 1", "count the axes from the start"),
    Limit("BlackmanWindow HammingWindow HannWindow", attribute("output_datatype", 1),
          "has {op} only of float32", "put a Cast after the node"),
    Limit("BatchNormalization", attribute("training_mode", 0), "does not train",
          "export the model in evaluation mode"),
    Limit("Dropout", either(not_stored(2), case.trains), "does not train",
          "export the model in evaluation mode", read=PROPER),
    Limit("Mod", case.float_modulo, "has Mod with fmod = 0 only for int32 and int64", EXPORT),
    Limit("Einsum", case.capital_letters, "takes only small letters in an Einsum", "rename them"),
    Limit("Einsum", case.ellipsis_or_diagonal, "has no Einsum with an ellipsis or a diagonal",
          UPGRADE, seen="", read="10.0-10.11", source=CHANGELOG),
    Limit("GRU RNN", case.starts_from_float32, "starts a 16-bit {op} from a state of float32",
          "give it initial_h", seen="rtx 1.4"),
    Limit("GRU LSTM RNN", case.masks_16_bits, "takes sequence_lens only for a float32 {op}",
          "drop sequence_lens, or keep the node in float32"),
    Limit("Slice", case.steps_by_computed_int32, "needs int64 for the computed steps of {op}",
          "put a Cast to int64 before the steps"),
    Limit("ConvTranspose", case.output_shape_is_unreachable,
          "takes an output_shape only for 2 or 3 fixed axes", "give the node its pads instead"),
    Limit("LSTM", attribute("input_forget", 0), "has no coupled gates", EXPORT, read=PROPER),
    Limit("GRU LSTM RNN", case.directions_differ, "needs the same activations in both directions",
          "use one node for each direction", read=PROPER),
    Limit("Resize", attribute("antialias", 0), "does not antialias",
          "export with antialias=False", read=PROPER),
    Limit("Resize", attribute("keep_aspect_ratio_policy", "stretch"),
          "does not keep an aspect ratio", "compute the sizes in the graph", read=PROPER),
    Limit("Resize", attribute("coordinate_transformation_mode", "align_corners", "asymmetric",
                              "half_pixel", "pytorch_half_pixel", "tf_half_pixel_for_nn"),
          "lacks this mode of Resize", "use half_pixel, asymmetric or align_corners", read=PROPER),
    Limit("Resize", case.scales_for_some_axes, "needs a scale for every axis", STORE, read=PROPER),
    Limit("Resize Upsample", case.resizes_outer_axes,
          "resizes linearly only on the last 3 axes, and cubically on the last 2",
          "transpose those axes to the end", read=PROPER, source=PARSER_SOURCE, stage=BUILDER),
    Limit("ScatterND", attribute("reduction", "none"), "has no ScatterND with a reduction",
          EXPORT, read=PROPER),
    Limit("ScatterElements", attribute("reduction", "none"),
          "has no ScatterElements with a reduction", USE_PROPER, only_rtx=True),
    Limit("TensorScatter", attribute("mode", "linear"), "has no circular cache", EXPORT),
    Limit("TensorScatter", case.cache_is_not_an_output, "updates only a cache that is an output",
          "make it an output of the model", stage=BUILDER),
    Limit("STFT", case.complex_signal, "has STFT only for real signals", EXPORT, read=PROPER),
)

RANKS = (
    Limit("Gemm", rank(2, 2, 0, 1), "has Gemm only for matrices", "use MatMul"),
    Limit("MatMul", case.vector_times_fixed_stack,
          "cannot multiply a vector by a stack of matrices", "unsqueeze the vector to a row"),
    Limit("MatMul", case.vector_times_other_stack,
          "drops the wrong axis when it multiplies a vector by a stack of matrices",
          "unsqueeze the vector to a row", seen="", read="rtx", source=LIKE_THIS),
    Limit("Conv ConvTranspose AveragePool MaxPool", rank(3, 5), "has {op} on 1 to 3 axes", EXPORT),
    Limit("LpPool", rank(4, 5), "has {op} on 2 or 3 axes", "add an axis of extent 1"),
    Limit("LRN", rank(4), "has {op} from rank 4 up", "add an axis of extent 1"),
    Limit("InstanceNormalization", rank(3), "has {op} from rank 3 up", "add an axis of extent 1"),
    Limit("TensorScatter", rank(4, 4), "has {op} only at rank 4", "add an axis of extent 1"),
    Limit("GridSample", rank(4, 5), "has {op} on 2 or 3 axes", EXPORT, read=PROPER),
    Limit("GridSample", rank(0, 4), "has {op} only on 2 axes",
          "use TensorRT 11.2 or TensorRT-RTX 1.6", seen="rtx 1.4-1.5", read="10.0-11.1"),
    Limit("ArgMax ArgMin", rank(2), "has {op} from rank 2 up", "add an axis of extent 1",
          only_rtx=True),
    Limit("Hardmax LogSoftmax Softmax", from_opset(13, rank(2)), "has {op} from rank 2 up",
          "add an axis of extent 1", only_rtx=True),
    Limit(ops.REDUCTIONS, case.reduces_a_scalar, "has no {op} of a scalar", "use Identity"),
)

CONSTANTS = (
    Limit(ops.REDUCTIONS, not_stored(1), "needs stored axes for {op}", STORE, read=PROPER),
    Limit(ops.REDUCTIONS, not_stored(1, through=()), "needs stored axes for {op}", STORE,
          seen="rtx 1.4-1.5"),
    Limit("Expand Reshape", dynamic(1), "needs a rank that does not depend on the sizes", PIN,
          read=PROPER, source=HEADERS),
    Limit("ConstantOfShape", dynamic(0), "needs a rank that does not depend on the sizes", PIN,
          read=PROPER, source=HEADERS),
    Limit("Squeeze Unsqueeze", not_constant(1), "needs constant axes for {op}", STORE, read=PROPER),
    Limit("STFT", either(not_stored(1, 3, through=()), not_constant(2)),
          "needs a stored step, window and length for STFT", STORE, read=PROPER),
    Limit("CumSum", not_stored(1), "needs a stored axis for {op}", STORE,
          seen="", read="10.0-10.7", source=CHANGELOG),
    Limit("Pad", not_stored(3), "needs stored axes for {op}", STORE,
          seen="", read="10.0-10.3", source=CHANGELOG),
    Limit("Slice", not_constant(3), "needs constant axes for {op}", STORE,
          seen="", read="10.0-10.2", source=CHANGELOG),
    Limit("Conv ConvTranspose", dynamic(1), "needs a kernel of fixed shape", PIN,
          read=PROPER, source=PARSER_SOURCE),
    Limit("ConvTranspose", dynamic(0, slice(1, 2)), "needs a fixed number of channels", PIN),
    Limit("TensorScatter", dynamic(0, slice(2, 3)), "needs a cache of fixed length", PIN),
    Limit("RotaryEmbedding", either(*(dynamic(index, slice(-1, None)) for index in range(3))),
          "needs a fixed head size for {op}", PIN),
    Limit("Resize", dynamic(2), "needs a fixed number of scales", PIN, stage=BUILDER),
    Limit("Upsample", dynamic(1), "needs a fixed number of scales", PIN, stage=BUILDER),
    Limit("EyeLike", dynamic(0), "needs a fixed shape for EyeLike", PIN, read=PROPER),
    Limit("GatherND", dynamic(1, slice(-1, None)), "needs a fixed number of coordinates", PIN,
          read=PROPER, source=HEADERS),
    Limit("ScatterND", case.coordinates, "needs a constant number of coordinates", PIN,
          stage=BUILDER),
    Limit("Hardmax", case.hardmax_extent, "needs a constant extent for Hardmax", PIN,
          read=PROPER, stage=BUILDER),
    Limit("OneHot", value_at_most(1, None, "depth"), "needs a constant depth for OneHot", PIN,
          read=PROPER, stage=BUILDER),
    Limit("TopK", value_at_most(1, MAX_TOP_K, "K", "k"), f"takes a K of at most {MAX_TOP_K}",
          "lower K, or sort outside the engine", read=PROPER, source=HEADERS, stage=BUILDER),
)

CONTROL_FLOW = (
    Limit("If", flow.branch_ranks, "needs one rank from both branches, unless the ranges decide",
          "give both branches one rank", read=PROPER, stage=BUILDER),
    Limit("If", flow.branch_shapes, "needs one shape from both branches", "use TensorRT 10.11",
          seen="", read="10.0-10.10", source="the release notes of TensorRT 10.11"),
    Limit("Squeeze", flow.squeezes_in_a_branch, "checks the shapes in a branch that does not run",
          "PyTorch exports `squeeze` so on a dynamic axis: drop the call, or index with [..., 0]"),
    Limit("Squeeze", flow.squeezes_a_dynamic_one,
          "does not squeeze a dynamic axis unless it is named",
          "give Squeeze its axes, as in `squeeze(1)`", read=PROPER, source=ON_RTX, stage=BUILDER),
    Limit("Squeeze", flow.squeezes_dynamic_axes, "needs the axes to squeeze a dynamic shape",
          "give Squeeze its axes, as in `squeeze(1)`",
          seen="rtx 1.4-1.6", read="10.0-10.6", source=PARSER_SOURCE),
    Limit("Loop", flow.state_changes_shape, "needs a loop's state to keep its shape",
          "give the state its final size, and write into it", read=PROPER, stage=BUILDER),
    Limit("Loop", flow.collects_without_a_count, "needs a trip count for a loop's scan outputs",
          "give the Loop the most iterations that it may take", read=PROPER),
    Limit("If", flow.branch_types, "needs one type from both branches",
          "put a Cast at the end of one of them"),
    Limit("ConstantOfShape Range Slice", flow.shape_follows_counter,
          "needs the same shapes and slices in every iteration",
          "use Gather, or a mask", stage=BUILDER),
)

QUANTIZATION = (
    Limit(QUANTIZERS, case.zero_point_is_not_zero, "needs a zero point of 0",
          "quantize symmetrically", read=PROPER),
    Limit(QUANTIZERS, case.zero_point_comes_in, "needs a stored zero point", STORE,
          read=PROPER, source=HEADERS, stage=BUILDER),
    Limit(QUANTIZERS, case.scale_is_not_positive, "needs positive scales", "calibrate again"),
    Limit("DequantizeLinear", case.dequantizes_a_stored_scalar,
          "does not dequantize a stored scalar", "leave it unquantized, or give it the shape [1]",
          stage=BUILDER),
    Limit("DequantizeLinear", case.dequantizes_a_copy,
          "takes a stored int8 only straight into {op}", "remove the Identity, as onnxslim does",
          stage=BUILDER),
    Limit("DequantizeLinear", case.odd_count_of_4_bits, "needs an even count of 4-bit elements",
          "pad the tensor"),
)

DECOMPOSE = "export at opset 22 or lower, which spells attention out"
FUSED = "fuses {op} only for 16-bit floats, and heads of size 9 to 256"
FIXED_AND_DYNAMIC = "does not match a fixed axis with a dynamic one in {op}"
ATTENTION = (
    Limit("Attention", one_output, "gives only the first output of {op}", DECOMPOSE, read=PROPER),
    Limit("Attention", either(attribute("softcap", 0), attribute("softmax_precision")),
          "lacks this setting of {op}", DECOMPOSE, read=PROPER),
    Limit("Attention", attention.extends_a_cache, "takes no past keys or values in {op}",
          "append to the cache with Concat, before the node"),
    Limit("Attention", attention.head_sizes_differ, "needs keys and values of one size", DECOMPOSE),
    Limit("Attention", attention.causal_and_masked, "takes a mask or is_causal, but not both",
          "fold the causal mask into the other"),
    Limit("Attention", attention.attends_to_one_input, "crashes on such an {op}", DECOMPOSE,
          seen="rtx 1.7"),
    Limit("Attention", attention.attends_to_one_tensor, "crashes on such an {op}", DECOMPOSE,
          seen="rtx 1.4"),
    Limit("Attention", attention.mask_type_differs, "needs a mask of bool or of the queries' type",
          "put a Cast before the mask", stage=BUILDER),
    Limit("Attention", attention.attention_mixes_axes, FIXED_AND_DYNAMIC, PIN),
    Limit("RotaryEmbedding", attention.rotation_mixes_axes, FIXED_AND_DYNAMIC, PIN),
    Limit("RotaryEmbedding com.microsoft::RotaryEmbedding", attention.lacks_head_count,
          "needs num_heads for a {op} of rank 3", "give the node that attribute"),
    Limit("Attention", attention.has_no_kernel, FUSED, DECOMPOSE, stage=KERNELS),
    Limit("Attention", attention.plain_has_no_kernel, FUSED, DECOMPOSE,
          seen="rtx 1.4-1.6", read="rtx 1.7", source=LIKE_THIS, stage=KERNELS),
    Limit("Attention", attention.one_query_has_no_kernel, FUSED, DECOMPOSE,
          seen="", read="rtx", source=LIKE_THIS, stage=KERNELS),
)

# Limits on every tensor, which breaches.py applies.
UNKNOWN_TYPE = Limit("", None, "lacks this element type", "use int32, int64 or a float instead",
                     read=PROPER, source=HEADERS, is_in_api=True)
RANK = Limit("", None, "allows a rank of at most 8", "merge some axes",
             read=PROPER, source=HEADERS, is_in_api=True)
OUTPUT_TYPE = Limit("", None, "gives this output as int32, and refuses to call it anything else",
                    "put a Cast before the output")
UNTYPED_OUTPUT = Limit("", None, "needs the type of each output", "declare it in the model")
QUANTIZED_INPUT = Limit("", None, "takes no input of int8 or FP8", "feed it as float16 or int32",
                        seen="rtx 1.4", stage=BUILDER)
INT8_WITHOUT_GPU = Limit("", None, "builds int8 only where there is a GPU",
                         "build on a machine with one, or use TensorRT-RTX 1.5",
                         seen="", read="rtx 1.4", source="builds with no GPU", stage=BUILDER)
SHAPE_INPUT = Limit("", None, "computes shapes only from inputs of int32 or int64",
                    "store the value in the model, pass the sizes as int64, or make an axis of the "
                    "input dynamic", read=PROPER, source=HEADERS)
LARGE_SHAPE_INPUT = Limit("", None, f"takes at most {MAX_SHAPE_TENSOR_VALUES} values of an input "
                          "that decides shapes", "make an axis of the input dynamic",
                          read=PROPER, source=HEADERS, stage=BUILDER)
VOLUMES = (
    (MAX_VOLUME, Limit("", None, "allows at most 2^40 elements in a tensor", "lower the max",
                  read=PROPER, source=ON_RTX, stage=BUILDER)),
    (2**31 - 1, Limit("", None, "allows fewer than 2^31 elements in a tensor",
                      "lower the max, or use TensorRT 10.11", seen="", read="10.0-10.10",
                      source=HEADERS)),
)

OTHER_FORMAT = "use HWC8, CHW2 or LINEAR"
FORMATS = {
    ("CHW4", "float16"): Limit("", None, "has no float16 in CHW4", OTHER_FORMAT,
                               seen="", read="10.12-", source=HEADERS),
    ("CHW4", "bfloat16"): Limit("", None, "has no bfloat16 in CHW4", OTHER_FORMAT,
                                seen="", read="10.0-10.8, 10.12-", source=HEADERS),
    ("HWC", "float16"): Limit("", None, "has no float16 in HWC", OTHER_FORMAT,
                              seen="rtx 1.4-1.6", read="10.0-10.4, 10.9-", source=HEADERS),
}
# fmt: on

OF_NODES = (
    *MISSING_OPERATORS,
    *ATTRIBUTES,
    *RANKS,
    *CONSTANTS,
    *CONTROL_FLOW,
    *QUANTIZATION,
    *ATTENTION,
)
