"""Installed from a wheel, an sdist or a git URL, outside the checkout, dims64 does its main job."""

import os
import shutil
import subprocess
import sys
import tarfile
import zipfile
from pathlib import Path

import pytest
from support import models

ROOT = Path(__file__).parents[2]

pytestmark = [pytest.mark.slow, pytest.mark.network]


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def sources(tmp_path_factory):
    """A repository of the checkout's files as they are now, with none of its build products."""
    clone, dist = tmp_path_factory.mktemp("clone"), tmp_path_factory.mktemp("dist")
    ignored = shutil.ignore_patterns("__pycache__", "*.so", "*.egg-info", "include")
    for name in ("include", "src"):
        shutil.copytree(ROOT / name, clone / name, ignore=ignored)
    for name in ("build_ffi.py", "MANIFEST.in", "pyproject.toml", "README.md", "setup.py"):
        shutil.copy(ROOT / name, clone)
    for step in ("init", "add .", "-c user.name=test -c user.email=test commit -m test"):
        run("git", *step.split(), cwd=clone)
    run(sys.executable, "-m", "build", "--outdir", dist, clone)
    wheel, sdist = next(dist.glob("*.whl")), next(dist.glob("*.tar.gz"))
    return {"wheel": wheel, "sdist": sdist, "git": f"git+file://localhost{clone}"}


@pytest.fixture(scope="module")
def environment(tmp_path_factory):
    """Has nothing but what dims64 declares. The installs share it, since TensorRT is large."""
    folder = tmp_path_factory.mktemp("venv")
    run(sys.executable, "-m", "venv", folder)
    yield folder / "bin"
    shutil.rmtree(folder)


def test_the_header_and_the_stubs_are_shipped(sources):
    with zipfile.ZipFile(sources["wheel"]) as wheel, tarfile.open(sources["sdist"]) as sdist:
        for names in (wheel.namelist(), sdist.getnames()):
            for wanted in ("include/dims64.h", "dims64/_native.pyi", "dims64/py.typed"):
                assert any(name.endswith(wanted) for name in names)


def test_the_wheel_passes_auditwheel(sources):
    verdict = " ".join(run(sys.executable, "-m", "auditwheel", "show", sources["wheel"]).split())
    assert 'consistent with the following platform tag: "manylinux' in verdict


@pytest.mark.parametrize("kind", ["wheel", "sdist", "git"])
def test_an_install_builds_minilm(sources, environment, kind, tmp_path):
    source = sources[kind] if kind == "git" else sources[kind].as_uri()
    clean = {"cwd": tmp_path, "env": {k: v for k, v in os.environ.items() if k != "PYTHONPATH"}}
    run(environment / "pip", "uninstall", "--yes", "dims64", **clean)
    run(environment / "pip", "install", "--no-compile", f"dims64[rtx] @ {source}", **clean)
    ranges = ["--dim", "batch_size=1:8:32", "--dim", "sequence_length=1:128:512"]
    run(environment / "dims64", "build", models.minilm(), *ranges, "-o", "model.engine", **clean)
    assert (tmp_path / "model.engine").stat().st_size > 80e6
    code = "import dims64; print(dims64.get_include())"
    include = Path(run(environment / "python", "-c", code, **clean).strip())
    assert include.is_relative_to(environment.parent)
    assert (include / "dims64.h").read_text() == (ROOT / "include" / "dims64.h").read_text()
