"""One rule for each operator, grouped by family. Importing a module registers its rules."""

from dims64.model.analysis.rules import (  # noqa: F401
    attention,
    control,
    elementwise,
    generators,
    indexing,
    matrices,
    normalization,
    recurrent,
    reductions,
    resampling,
    reshaping,
    sequences,
    signals,
    slicing,
    windows,
)
