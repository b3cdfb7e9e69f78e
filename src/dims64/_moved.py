"""Keeps released import paths working, and with them the pickles that name those paths.

A path that has moved imports as a stand-in, which fetches each name from where it lives now.
"""

import sys

TYPE_CHECKING = False  # this module loads with `import dims64`, and `typing` is slow to load
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec
    from types import ModuleType

_MOVED_WHOLE = {
    **{
        name: f"core.{name}"
        for name in (
            *("array", "cell", "dims", "element_types", "extents"),
            *("files", "foreign", "structs", "text", "warning"),
        )
    },
    "model.analysis": "analysis",
    "profile.traffic": "traffic",
}
"""These took their submodules with them."""

_NEW_HOMES = {
    "cli.profile_output": "cli.text_output",
    "cuda.array_files": "core.array_files",
    "manifest.request": "signature.signature",
    "model.analysis.algebra": "symbolic.prover.algebra",
    "model.analysis.knowledge": "symbolic.prover.proofs",
    "model.analysis.request": "analysis.inputs signature.signature",
    "model.analysis.spans": "analysis.value_ranges",
    "profile.traffic.rules": "traffic.constraints",
    "model.analysis.pruning": "symbolic.prover.implication",
    "model.analysis.tensor": "analysis.tensor symbolic.arithmetic",
    "model.named_shape": "signature.named_shape",
    "profile.check": "compatibility.check checking.check profile.checked",
    "profile.export": "interop.export",
    "profile.export.onnxruntime": "interop.onnxruntime",
    "profile.export.polygraphy": "interop.polygraphy",
    "profile.export.shell": "interop.shell",
    "profile.export.source": "interop.source",
    "profile.export.torch_tensorrt": "interop.torch_tensorrt",
    "profile.export.triton": "interop.triton",
    "profile.export.trtexec": "interop.trtexec",
    "profile.file.template": "checking.template",
    "profile.graph_check": "checking.graph_check symbolic.sizes.accepted",
    "profile.importing": "interop",
    "profile.importing.commands": "interop.commands",
    "profile.importing.flags": "interop.flags",
    "profile.importing.onnxruntime": "interop.onnxruntime",
    "profile.importing.polygraphy": "interop.polygraphy",
    "profile.importing.trtexec": "interop.trtexec",
    "profile.inspection": "checking.inspection",
    "profile.limits": "signature.limits",
    "profile.mending": "checking.repair",
    "symbolic.sizes.lines": "symbolic.sizes.tracing",
    "symbolic.extremes": "symbolic.functions",
    "profile.plot": "checking.plot",
}

_NEW_NAMES = {
    "Knowledge": "Prover",
    "Rules": "Constraints",
    "Span": "ValueRange",
    "Step": "Producer",
    "UnseenError": "UnsupportedError",
    "mended": "repaired",
}


def new_homes(module: str) -> list[str]:
    """The modules that hold a released module's names now. Empty if it has not moved."""
    package, _, old = module.partition(".")
    if package != "dims64":
        return []
    if old in _NEW_HOMES:
        return [f"dims64.{new}" for new in _NEW_HOMES[old].split()]
    return [
        f"dims64.{new}{old.removeprefix(start)}"
        for start, new in _MOVED_WHOLE.items()
        if f"{old}.".startswith(f"{start}.")
    ]


class _Importer:
    def find_spec(self, name: str, path: object, target: object = None) -> "ModuleSpec | None":
        if not (homes := new_homes(name)):
            return None
        from importlib.util import find_spec, spec_from_loader

        if find_spec(homes[0]) is None:
            return None
        return spec_from_loader(name, self, is_package=True)  # type: ignore[arg-type]

    def create_module(self, spec: "ModuleSpec") -> None:
        return None

    def exec_module(self, module: "ModuleType") -> None:
        from importlib import import_module

        for home in reversed(new_homes(module.__name__)):
            names = vars(import_module(home))
            vars(module).update(
                (name, value)
                for name, value in names.items()
                if name == "__all__" or not name.startswith("__")
            )
            vars(module).update(
                (old, names[new]) for old, new in _NEW_NAMES.items() if new in names
            )


# First, since Python's own finder would take a stale `__pycache__` folder for an empty package.
sys.meta_path.insert(0, _Importer())
