"""TensorRT's tensor shapes, and engine builds that are checked before they start."""

from dims64 import _moved
from dims64.core.dims import Dims64, ffi, get_include, lib
from dims64.errors import (
    BuildError,
    Dims64Error,
    Dims64Warning,
    FileError,
    FormatError,
    GpuError,
    LimitError,
    MissingDependencyError,
    ModelError,
    ProfileError,
    ReshapeError,
    ShapeError,
    ShapeOverflowError,
    ShapeTypeError,
    UsageError,
)

# The extension holds these only once `dims64.core.dims` has set it up.
# isort: split
from dims64._native import get_profile_shape, get_shape, set_profile_shape, set_shape

TYPE_CHECKING = False  # `typing` alone takes longer to load than the extension does
if TYPE_CHECKING:
    from dims64.analysis import Analysis, analyze
    from dims64.checking.inspection import Inspection, inspect
    from dims64.checking.template import profile_template
    from dims64.compatibility.changes import Change, IncompatibleError
    from dims64.compatibility.check import check
    from dims64.core.array import DimsArray
    from dims64.core.cell import DimsCell
    from dims64.core.element_types import ELEMENT_TYPES, ElementType, element_type
    from dims64.core.foreign import CDims64, get_cdef
    from dims64.interop.commands import import_profiles
    from dims64.interop.export import export, polygraphy_profiles
    from dims64.layout import Layout, nbytes
    from dims64.layout.bulk import byte_sizes
    from dims64.layout.op_profile import read_op_layouts
    from dims64.manifest import Manifest, Plan
    from dims64.manifest.refusals import RequestError
    from dims64.messages import Dimension, OnnxTensor, Tensor
    from dims64.messages.coreml import read_coreml_layers
    from dims64.messages.identify import identify_file
    from dims64.messages.tensor_file import read_tensor_summary
    from dims64.profile.buffers import Buffer
    from dims64.profile.checked import Checked
    from dims64.profile.file.reading import load_profiles
    from dims64.profile.file.writing import save_profiles
    from dims64.profile.profile import Profile
    from dims64.profile.ranges import Range, ShapeRange
    from dims64.profile.resolved import ResolvedProfile
    from dims64.rewrite.reshaping import Reshaped, reshape
    from dims64.signature.spec import Declared
    from dims64.symbolic import Condition, ShapeFact, TDim
    from dims64.symbolic.streaming import ShapeInfo, StreamInfo
    from dims64.traffic import Suggestion, suggest
    from dims64.trt.build import BuiltEngine, build
    from dims64.trt.constants import add_constant
    from dims64.trt.network import create_network
    from dims64.trt.progress import Phase
    from dims64.trt.route import force_python_route, route
    from dims64.trt.shapes import add_input

_LOADED_ON_FIRST_USE = {
    "analysis": ("Analysis", "analyze"),
    "checking.inspection": ("Inspection", "inspect"),
    "checking.template": ("profile_template",),
    "compatibility.changes": ("Change", "IncompatibleError"),
    "compatibility.check": ("check",),
    "core.array": ("DimsArray",),
    "core.cell": ("DimsCell",),
    "core.element_types": ("ELEMENT_TYPES", "ElementType", "element_type"),
    "core.foreign": ("CDims64", "get_cdef"),
    "interop.commands": ("import_profiles",),
    "interop.export": ("export", "polygraphy_profiles"),
    "layout": ("Layout", "nbytes"),
    "layout.bulk": ("byte_sizes",),
    "layout.op_profile": ("read_op_layouts",),
    "manifest": ("Manifest", "Plan"),
    "manifest.refusals": ("RequestError",),
    "messages": ("Dimension", "OnnxTensor", "Tensor"),
    "messages.coreml": ("read_coreml_layers",),
    "messages.identify": ("identify_file",),
    "messages.tensor_file": ("read_tensor_summary",),
    "profile.buffers": ("Buffer",),
    "profile.checked": ("Checked",),
    "profile.file.reading": ("load_profiles",),
    "profile.file.writing": ("save_profiles",),
    "profile.profile": ("Profile",),
    "profile.ranges": ("Range", "ShapeRange"),
    "profile.resolved": ("ResolvedProfile",),
    "rewrite.reshaping": ("Reshaped", "reshape"),
    "signature.spec": ("Declared",),
    "symbolic": ("Condition", "ShapeFact", "TDim"),
    "symbolic.streaming": ("ShapeInfo", "StreamInfo"),
    "traffic": ("Suggestion", "suggest"),
    "trt.build": ("BuiltEngine", "build"),
    "trt.constants": ("add_constant",),
    "trt.network": ("create_network",),
    "trt.progress": ("Phase",),
    "trt.route": ("force_python_route", "route"),
    "trt.shapes": ("add_input",),
}

__all__ = [
    "ELEMENT_TYPES",
    "Analysis",
    "Buffer",
    "BuildError",
    "BuiltEngine",
    "CDims64",
    "Change",
    "Checked",
    "Condition",
    "Declared",
    "Dimension",
    "Dims64",
    "Dims64Error",
    "Dims64Warning",
    "DimsArray",
    "DimsCell",
    "ElementType",
    "FileError",
    "FormatError",
    "GpuError",
    "IncompatibleError",
    "Inspection",
    "Layout",
    "LimitError",
    "Manifest",
    "MissingDependencyError",
    "ModelError",
    "OnnxTensor",
    "Phase",
    "Plan",
    "Profile",
    "ProfileError",
    "Range",
    "RequestError",
    "ReshapeError",
    "Reshaped",
    "ResolvedProfile",
    "ShapeError",
    "ShapeFact",
    "ShapeInfo",
    "ShapeOverflowError",
    "ShapeRange",
    "ShapeTypeError",
    "StreamInfo",
    "Suggestion",
    "TDim",
    "Tensor",
    "UsageError",
    "add_constant",
    "add_input",
    "analyze",
    "build",
    "byte_sizes",
    "check",
    "create_network",
    "element_type",
    "export",
    "ffi",
    "force_python_route",
    "get_cdef",
    "get_include",
    "get_profile_shape",
    "get_shape",
    "identify_file",
    "import_profiles",
    "inspect",
    "lib",
    "load_profiles",
    "nbytes",
    "polygraphy_profiles",
    "profile_template",
    "read_coreml_layers",
    "read_op_layouts",
    "read_tensor_summary",
    "reshape",
    "route",
    "save_profiles",
    "set_profile_shape",
    "set_shape",
    "suggest",
]

__version__: str


def __dir__() -> list[str]:
    return __all__


if not TYPE_CHECKING:  # so that a type checker still catches a misspelt name

    def __getattr__(name: str) -> object:
        from importlib import import_module

        if name == "__version__":
            return import_module("importlib.metadata").version("dims64")
        for module, names in _LOADED_ON_FIRST_USE.items():
            if name in names:
                value = globals()[name] = getattr(import_module(f"dims64.{module}"), name)
                return value
        if name == "cuda" or _moved.new_homes(f"dims64.{name}"):
            return import_module(f"dims64.{name}")
        raise AttributeError(f"module 'dims64' has no attribute {name!r}")
