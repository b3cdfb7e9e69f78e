"""One rule for each operator, grouped by family. Importing a module registers its rules."""

from dims64.model.analysis.rules import (  # noqa: F401
    attention,
    branches,
    elementwise,
    generators,
    indexing,
    learning,
    loops,
    matrices,
    microsoft,
    normalization,
    quantization,
    recurrent,
    reductions,
    resampling,
    reshaping,
    sequences,
    signals,
    slicing,
    tensorrt,
    windows,
)
