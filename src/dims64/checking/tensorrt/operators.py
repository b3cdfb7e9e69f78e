"""Which operators TensorRT's parser knows. It goes by the name, whatever the domain."""

IMPORTED = """Abs Acos Acosh Add And ArgMax ArgMin Asin Asinh Atan Atanh Attention AveragePool
    BatchNormalization BlackmanWindow Cast CastLike Ceil Celu Clip Concat Constant ConstantOfShape
    Conv ConvTranspose Cos Cosh CumSum DepthToSpace DequantizeLinear DistCollective Div Dropout
    Einsum Elu Equal Erf Exp Expand EyeLike Flatten Floor Gather GatherElements GatherND Gelu Gemm
    GlobalAveragePool GlobalLpPool GlobalMaxPool Greater GreaterOrEqual GridSample
    GroupNormalization GRU HammingWindow HannWindow Hardmax HardSigmoid HardSwish Identity If
    ImageScaler InstanceNormalization IsInf IsNaN LayerNormalization LeakyRelu Less LessOrEqual Log
    LogSoftmax Loop LpNormalization LpPool LRN LSTM MatMul Max MaxPool Mean
    MeanVarianceNormalization Min Mish Mod Mul Neg NonMaxSuppression NonZero Not OneHot Or Pad
    ParametricSoftplus Pow PRelu QuantizeLinear RandomNormal RandomNormalLike RandomUniform
    RandomUniformLike Range Reciprocal ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMax
    ReduceMean ReduceMin ReduceProd ReduceSum ReduceSumSquare Relu Reshape Resize ReverseSequence
    RMSNormalization RNN RoiAlign RotaryEmbedding Round ScaledTanh Scan Scatter ScatterElements
    ScatterND Selu Shape Shrink Sigmoid Sign Sin Sinh Size Slice Softmax Softplus Softsign
    SpaceToDepth Split Sqrt Squeeze STFT Sub Sum Swish Tan Tanh TensorScatter ThresholdedRelu Tile
    TopK Transpose Trilu Unsqueeze Upsample Where Xor"""
"""Some release has each of these, and those whose names start with TRT_."""

REFUSED = """AffineGrid Bernoulli BitShift BitwiseAnd BitwiseNot BitwiseOr BitwiseXor CenterCropPad
    Col2Im Compress ConcatFromSequence ConvInteger Det DynamicQuantizeLinear ImageDecoder
    MatMulInteger MaxRoiPool MaxUnpool MelWeightMatrix Multinomial NegativeLogLikelihoodLoss
    Optional OptionalGetElement OptionalHasElement QLinearConv QLinearMatMul RegexFullMatch
    SequenceAt SequenceConstruct SequenceEmpty SequenceErase SequenceInsert SequenceLength
    SequenceMap SoftmaxCrossEntropyLoss SplitToSequence StringConcat StringNormalizer StringSplit
    TfIdfVectorizer Unique"""
"""The parser refuses these by name, so neither a plugin nor a function can stand in."""

LEFT_TO_PLUGINS = """BitCast CausalConvWithState CumProd DequantizePacked Expm1 GeGLU GroupedMatMul
    LinearAttention Log1p LogCumSumExp Pack SwiGLU Unpack ArrayFeatureExtractor Binarizer CastMap
    CategoryMapper DictVectorizer FeatureVectorizer Imputer LabelEncoder LinearClassifier
    LinearRegressor Normalizer OneHotEncoder Scaler SVMClassifier SVMRegressor TreeEnsemble
    TreeEnsembleClassifier TreeEnsembleRegressor ZipMap Adagrad Adam FlexAttention Gradient
    Momentum"""
"""ONNX's operators that the parser looks for among the plugins, where TensorRT brings none."""

REDUCTIONS = """ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMax ReduceMean ReduceMin
    ReduceProd ReduceSum ReduceSumSquare"""

OF_ONE_TYPE = """Add Concat Conv ConvTranspose Div Einsum Equal Gemm Greater GreaterOrEqual
    GridSample GroupNormalization InstanceNormalization LayerNormalization Less LessOrEqual MatMul
    Max Mean Min Mod Mul PRelu Sub Sum"""

WITHOUT_UINT8 = """Abs Add ArgMax ArgMin Clip Concat DepthToSpace Div Einsum Expand EyeLike Flatten
    Gather GatherElements GatherND Greater GreaterOrEqual GridSample Less LessOrEqual Max MaxPool
    Min Mod Mul OneHot Pad ReduceMax ReduceMin Reshape Resize ReverseSequence Scatter
    ScatterElements ScatterND Shrink Sign Slice SpaceToDepth Split Squeeze Sub Tile TopK Transpose
    Trilu Unsqueeze Upsample Where"""

WITHOUT_STORED_INT8 = """Add Cast CastLike Concat Div Einsum Equal Gather Greater GreaterOrEqual
    Less LessOrEqual Max Min Mod Mul OneHot Pad Pow Reshape Scatter ScatterElements ScatterND Sub
    Transpose Where"""

OF_FLOATS = """Acos Acosh Asin Asinh Atan Atanh Ceil Cos Cosh Erf Exp Floor Log LogSoftmax
    Reciprocal ReduceLogSum ReduceLogSumExp Round Sin Sinh Softmax Sqrt Tan"""

ARITHMETIC = "Add Div Greater GreaterOrEqual Less LessOrEqual Max Min Mul Sub"

ALSO_ON_HOST = """Atan Cos Dropout Elu Erf Exp Gelu Gemm HardSigmoid HardSwish IsNaN LeakyRelu Log
    MatMul Mean Pad ReduceL2 ReduceMean Relu Sigmoid Sin Softplus Tanh Trilu"""
"""Besides those that exporters compute shapes with, the builder traces a shape back through these.
It stops at others, such as Conv and Softmax, and then takes the shape from a run."""
