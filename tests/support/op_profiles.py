"""xprof's own op_profile classes, fetched on first use and kept in the user's cache."""

import subprocess
import sys
import tempfile
import zipfile
from importlib import import_module
from pathlib import Path

from support.downloads import download

_REQUIREMENT = "xprof==2.24.4"


@download
def op_profile_pb2():
    folder = Path.home() / ".cache" / "dims64-tests" / _REQUIREMENT.replace("==", "-")
    if not (folder / "xprof" / "protobuf" / "op_profile_pb2.py").exists():
        # The generated modules need only protobuf, while the package brings over 40 others.
        with tempfile.TemporaryDirectory() as scratch:
            pip = [sys.executable, "-m", "pip", "download", "--no-deps", "-q", "-d", scratch]
            subprocess.run([*pip, _REQUIREMENT], check=True)
            with zipfile.ZipFile(next(Path(scratch).glob("*.whl"))) as wheel:
                wanted = [name for name in wheel.namelist() if name.startswith("xprof/protobuf/")]
                wheel.extractall(folder, wanted)
    sys.path.append(str(folder))
    return import_module("xprof.protobuf.op_profile_pb2")


def reference_dimension():
    return op_profile_pb2().Node.XLAInstruction.LayoutAnalysis.Dimension


def sample_profile():
    """Three operations with layouts, listed innermost first, and one without; in two trees."""

    def operation(name, *axes):
        dimensions = [{"size": s, "alignment": a, "semantics": text} for s, a, text in axes]
        xla = {"category": "fusion", "expression": f"%{name}", "layout": {"dimensions": dimensions}}
        return {"name": name, "metrics": {"flops": 0.5, "raw_time": 9.0}, "xla": xla}

    operations = [
        operation("snug", (128, 128, "feature"), (7, 0, "spatial")),
        operation("stem", (3, 128, "feature"), (8, 8, "batch")),
        operation("head", (100, 128, "feature"), (4, 8, "batch")),
        operation("idle"),
    ]
    group = {"name": "fusion", "category": {}, "children": operations}
    return op_profile_pb2().Profile(
        by_category={"name": "by_category", "metrics": {"flops": 0.5}, "children": [group]},
        by_program={"name": "by_program", "children": operations[:2]},
        device_type="TPU",
    )
