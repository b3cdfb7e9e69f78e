"""The examples and the docs' code run, each beside examples/ and MiniLM as model.onnx."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from support import models
from support.command import python

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


def files_shown(page):
    """A block that starts with ```toml title="NAME" is a file that the reader is to save."""
    return re.findall(r'^```\w+ title="(.*?)"\n(.*?)^```', page.read_text("utf-8"), re.M | re.S)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.M)
    return {re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings}


def expected_status(command, shown):
    """What a closing `# exit status 2` says; or else 1 if an error is shown, and 0 if none is."""
    if stated := re.search(r"# exit status (\d+)$", command):
        return int(stated[1])
    return 1 if re.search(r"^error:", shown, re.M) else 0


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "model.onnx").symlink_to(models.minilm())
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    return tmp_path


@pytest.mark.parametrize("example", sorted(ROOT.glob("examples/*.py")), ids=lambda path: path.name)
@pytest.mark.slow
@pytest.mark.network
def test_an_example_runs(example, folder):
    command = [sys.executable, example, "model.onnx"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert done.stdout


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if blocks(page, "(?:console|python)")],
    ids=lambda path: path.name,
)
@pytest.mark.slow
@pytest.mark.network
def test_a_pages_commands_and_then_its_python_run(page, folder):
    for name, content in files_shown(page):
        (folder / name).write_text(content)
    run_commands(page, folder)
    result = python("\n".join(blocks(page, "python")), cwd=folder)
    assert result.status == 0, result.err


def run_commands(page, folder):
    """A line of `...`, or `...` inside a line, stands for any text."""
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    sessions = "".join(blocks(page, "console"))
    for command, shown in re.findall(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", sessions, re.M):
        done = subprocess.run(
            ["bash", "-o", "pipefail", "-c", command],
            cwd=folder,
            env=os.environ | {"PATH": path},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        printed = done.stdout
        assert done.returncode == expected_status(command, shown), f"$ {command}\n{printed}"
        pattern = ".*".join(re.escape(part.strip("\n")) for part in shown.split("..."))
        assert re.fullmatch(pattern, printed.strip("\n"), re.S), f"$ {command}\n{printed}"


@pytest.mark.parametrize("page", PAGES, ids=lambda path: path.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`.*?`", "", page.read_text("utf-8"), flags=re.S)
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / (path or page.name)
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"
