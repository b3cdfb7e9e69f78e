"""Imports go one way, and each heavy dependency has one door."""

import ast
from graphlib import TopologicalSorter
from pathlib import Path

import pytest
from support.command import python

import dims64

SOURCE = Path(dims64.__file__).parent
ORDER = [
    *("", "core", "symbolic", "messages", "layout", "signature", "model", "analysis", "rewrite"),
    *("profile", "checking", "manifest", "compatibility", "interop", "traffic"),
    *("trt", "cuda", "cli"),
]
DOORS = {"tensorrt": "trt", "tensorrt_rtx": "trt", "pycuda": "cuda", "rich": "cli"}
MODULES = {
    ".".join(path.relative_to(SOURCE.parent).with_suffix("").parts).removesuffix(".__init__"): path
    for path in SOURCE.rglob("*.py")
}


def imported_by(nodes):
    for node in nodes:
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            inner = (f"{node.module}.{alias.name}" for alias in node.names)
            yield from (name if name in MODULES else node.module for name in inner)


def package_of(module):
    part = [*module.split("."), ""][1]
    return part if (SOURCE / part).is_dir() else ""


@pytest.mark.slow
def test_a_package_imports_only_those_before_it():
    wrong = [
        f"{module} imports {target}"
        for module, path in MODULES.items()
        if module not in ("dims64", "dims64.__main__")
        for target in imported_by(ast.walk(ast.parse(path.read_text())))
        if (
            ORDER.index(package_of(target)) > ORDER.index(package_of(module))
            if target in MODULES
            else DOORS.get(target.partition(".")[0], package_of(module)) != package_of(module)
        )
    ]
    assert wrong == []


@pytest.mark.slow
def test_modules_load_without_a_cycle():
    graph = {
        module: set(imported_by(ast.parse(path.read_text()).body)) & MODULES.keys() - {"dims64"}
        for module, path in MODULES.items()
    }
    assert set(TopologicalSorter(graph).static_order()) == MODULES.keys()


def test_importing_dims64_loads_only_the_extension():
    code = "import sys; old = set(sys.modules); import dims64; print(*set(sys.modules) - old)"
    loaded = {name for name in python(code).out.split() if not name.startswith("dims64")}
    assert loaded <= {"_cffi_backend"}


def test_only_symbolic_sees_the_normal_form():
    outside = {m: p.read_text() for m, p in MODULES.items() if package_of(m) != "symbolic"}
    marks = ("symbolic.terms", "terms_of", "from_terms", "._terms")
    assert [module for module, text in outside.items() if any(m in text for m in marks)] == []


def test_a_server_loads_neither_the_analysis_nor_protobuf():
    manifest = Path(__file__).parents[1] / "manifest" / "stored" / "version-2.json"
    code = """import sys, dims64
dims64.Manifest.load(sys.argv[1]).plan({"image": (2, 3, 64, 8)}, {"k": 5})
print(*sys.modules)"""
    loaded = python(code, manifest).out.split()
    assert {package_of(name) for name in loaded if name.startswith("dims64")} == {
        *("", "core", "symbolic", "layout", "signature", "profile", "manifest")
    }
    assert not {"google", "numpy", "onnx", "dims64.symbolic.prover"} & set(loaded)
