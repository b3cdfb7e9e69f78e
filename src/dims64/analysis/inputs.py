"""The model's inputs as the walk sees them: symbols, or the sizes that a caller asks about."""

from dims64.analysis.findings import Findings
from dims64.analysis.tensor import TensorFact, count
from dims64.errors import ShapeError
from dims64.signature.signature import Request
from dims64.signature.spec import TensorSpec
from dims64.symbolic import TDim
from dims64.symbolic.arithmetic import Extent


def input_tensor(spec: TensorSpec, findings: Findings, request: Request) -> TensorFact:
    def extent(variable: int | str) -> Extent:
        if isinstance(variable, int):
            return variable
        if variable in request.sizes:
            return request.sizes[variable]
        findings.input_symbols.add(variable)
        return TDim.symbol(variable)

    axes = request.shapes.get(spec.name, spec.axes)
    shape = None if axes is None else tuple(map(extent, axes))
    for dim in shape or ():
        findings.learn_at_most(0, dim)
        findings.input_extents |= TDim(dim).symbols
    values = request.values.get(spec.name, spec.variables if spec.is_shape_tensor else None)
    if values is None:
        return TensorFact(shape, from_data=True, dtype=spec.dtype)
    if len(values) != count(shape):
        raise ShapeError(f"{len(values)} values do not fill {spec.name!r}; give its shape too")
    return TensorFact(shape, [extent(value) for value in values], dtype=spec.dtype)
