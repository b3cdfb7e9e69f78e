"""One row rule for each operator, grouped by family. Importing a module registers its rules."""

from dims64.rewrite.batch.rules import (  # noqa: F401
    along_axes,
    control_flow,
    convolution,
    elementwise,
    indexing,
    layers,
    matrices,
    quantization,
    reshaping,
    slicing,
)
