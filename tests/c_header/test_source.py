"""The header as source: compilers, names, versions, the command and the example."""

import hashlib
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from c_header import manifests
from c_header.harness import Program, Status, manifest_of, write_headers
from c_header.manifests import made_up, tensor
from support import models
from support.command import dims64 as command
from support.compilers import EXAMPLES, compile_file, compile_text
from support.graphs import CHUNKED, RELU, save_graph

import dims64
from dims64 import Condition, Manifest, ProfileError, TDim, UsageError

pytestmark = pytest.mark.filterwarnings("ignore::dims64.Dims64Warning")

ODD_NAMES = [
    *("*/ int x; /*", 'a"b\\', "??/", "line\nbreak\x1b[0m", "größe 尺寸 \U0001f600", "%s%n", "é1"),
    *("int", "errno", "a.b", "a_b", "A B", "a_b_2", "0", "$body", "prefix_plan", "{0}", "axes"),
    "long" * 1000,
]
STRICTER = ["-O2", "-Wundef", "-Wcast-qual", "-Wsign-conversion", "-Wswitch-default"]


def with_odd_names():
    inputs = [tensor(name, [TDim.symbol(name)]) for name in ODD_NAMES]
    total = sum(map(TDim.symbol, ODD_NAMES[:-1]))
    limit = Condition("<=", total, 40, explanation=" ".join(ODD_NAMES))
    outputs = [tensor(f"{name}\\", [total]) for name in ODD_NAMES[:3]]
    return made_up(inputs, outputs, [dict.fromkeys(ODD_NAMES, (1, 2, 9))], [limit])


@pytest.fixture(scope="module")
def varied(tmp_path_factory):
    """Headers that between them have every kind of line, and a function that calls them all."""
    folder = tmp_path_factory.mktemp("headers")
    stored = Manifest.load(Path(__file__).parents[1] / "manifest" / "stored" / "version-1.json")
    found = [
        *(stored, with_odd_names(), made_up([], [], [{}])),
        manifest_of(save_graph(folder, RELU.replace("N", "2")), None),
        *(manifests.of_wild_formulas(1), manifests.of_small_formulas(1)),
    ]
    calls = "".join(
        f"{{ m{i}_plan_t plan; sum += m{i}_plan(in, &plan) + m{i}_pad(in, out, &plan);"
        f" sum += (int)m{i}_message(&plan, text, 99);"
        f" sum += m{i}_allowed_values(&plan, 0).max > 9; }}\n"
        for i in range(len(found))
    )
    use = (
        f"int use(const Dims64 *in, Dims64 *out, char *text) {{ int sum = 0; {calls} return sum; }}"
    )
    return folder, write_headers(found, folder), use + "\n"


@pytest.mark.slow
def test_as_c_it_needs_no_library_and_has_no_variables(varied):
    folder, includes, use = varied
    flags = ["-c", "-ffreestanding", "-fno-stack-protector", *STRICTER]
    compiled = compile_text(includes * 2 + use, folder / "a.c", folder / "a.o", *flags)
    symbols = re.findall(r"(\w) (\S+)$", subprocess.check_output(["nm", compiled], text=True), re.M)
    # A compiler may call the first two for a struct, even in a freestanding program.
    allowed = ("memcpy", "memset", "use")
    assert [
        (kind, name) for kind, name in symbols if kind not in "tr" and name not in allowed
    ] == []


@pytest.mark.slow
def test_as_cpp_beside_tensorrts_names(varied):
    folder, includes, use = varied
    before = "namespace nvinfer1 { class Dims64 {}; }\nusing namespace nvinfer1;\n"
    text = f'{before}#define DIMS64_NO_GLOBAL_NAMES\nextern "C" {{\n{includes}}}\n'
    text += use.replace("Dims64", "dims64::Dims64")
    compile_text(text, folder / "a.cpp", folder / "a.o", "-fsyntax-only", *STRICTER)


@pytest.mark.slow
def test_as_cuda_in_a_kernel(varied):
    folder, includes, use = varied
    kernel = "__global__ void serve(Dims64 *in, char *text) { text[0] = (char)use(in, in, text); }"
    text = f"{includes}__host__ __device__ {use}{kernel}\n"
    ptx = compile_text(text, folder / "a.cu", folder / "a.ptx", "--ptx", "-G").read_text()
    assert "serve" in ptx


@pytest.mark.parametrize("compiler", ["clang", "x86_64-w64-mingw32-gcc"])
def test_with_other_compilers(varied, compiler):
    folder, includes, use = varied
    if not shutil.which(compiler):
        pytest.skip(f"{compiler} is not installed")
    (folder / "b.c").write_text(includes + use)
    flags = [
        "-std=c11",
        "-fsyntax-only",
        "-Wall",
        "-Wextra",
        "-Wpedantic",
        "-Wconversion",
        "-Werror",
    ]
    done = subprocess.run(
        [compiler, *flags, f"-I{dims64.get_include()}", folder / "b.c"],
        capture_output=True,
        env=os.environ | {"LD_PRELOAD": ""},
    )
    assert done.returncode == 0, done.stderr.decode()


@pytest.mark.slow
def test_any_name_stays_text(tmp_path):
    manifest = with_odd_names()
    text = write_headers([manifest], tmp_path)
    text += """#include <stdio.h>
        int main(void) { for (int i = 0; i < M0_NUM_INPUTS; i++)
            printf("%s%c%s%c", m0_input(i).name, 0, m0_axis_name(i), 0); }\n"""
    program = compile_text(text, tmp_path / "names.c", tmp_path / "names")
    printed = subprocess.check_output([program]).decode().split("\0")
    assert printed[:-1:2] == printed[1::2] == ODD_NAMES
    requests = [[[size]] * len(ODD_NAMES) for size in (2, 3)]
    taken, refused = Program([manifest], tmp_path).ask(0, requests)
    assert (taken.outputs, refused.status) == ([[36]] * 3, Status.BROKEN_CONDITION)
    assert refused.message.isprintable()


@pytest.mark.slow
def test_a_refusal_says_where_and_why(tmp_path):
    profiles = [{"T": (32, 32, 96)}, {"T": (128, 128, 256, 64)}]
    manifest = manifest_of(save_graph(tmp_path, CHUNKED), profiles)
    requests = [[[1]], [[2, 32]], [[1, -(2**63)]], [[1, 160]], [[1, 50]]]
    refusals = Program([manifest], tmp_path).ask(0, requests)
    assert [each[:4] for each in refusals] == [
        (Status.WRONG_RANK, 0, -1, 1),
        (Status.WRONG_EXTENT, 0, 0, 2),
        (Status.WRONG_EXTENT, 0, 1, -(2**63)),
        (Status.OUT_OF_RANGE, 0, 1, 160),
        (Status.BROKEN_CONDITION, -1, -1, 0),
    ]
    numbers = [set(map(int, re.findall(r"-?\d+", each.message))) for each in refusals]
    expected = [{1, 2}, {0, 2, 1}, {1, -(2**63)}, {160, 32, 96, 128, 256, 64}, {50, 32}]
    assert all(wanted <= found for wanted, found in zip(expected, numbers, strict=True))
    assert manifest.checked.conditions[-1].explanation in refusals[-1].message


def test_a_header_has_no_code_for_what_its_engine_lacks(tmp_path):
    def parts(graph, profiles):
        header = dims64.export(manifest_of(save_graph(tmp_path, graph), profiles), "c")
        optional = ("derive", "formulas_hold", "broken_condition", "refused_sizes", "search_below")
        return [name for name in optional if f"model_{name}(" in header]

    assert parts(RELU, {"N": (1, 2, 8)}) == []
    assert parts(CHUNKED, {"T": (32, 64, 128)}) == ["broken_condition", "search_below"]


@pytest.mark.parametrize("edit", ["MAJOR 2", "MAJOR_GONE 1"])
def test_another_version_of_dims64_h_does_not_compile(tmp_path, edit):
    header = (Path(dims64.get_include()) / "dims64.h").read_text()
    (tmp_path / "dims64.h").write_text(header.replace("VERSION_MAJOR 1", f"VERSION_{edit}"))
    text = write_headers([made_up([], [], [{}])], tmp_path)
    with pytest.raises(AssertionError, match="#error"):
        compile_text(text, tmp_path / "a.c", tmp_path / "a.o", "-fsyntax-only")


def test_two_engines_cannot_share_a_prefix(tmp_path):
    pair = (made_up([tensor("x", [n])], [], [{}]) for n in (1, 2))
    text = "".join(dims64.export(each, "c") + "\n" for each in pair)
    with pytest.raises(AssertionError, match="model_plan_t"):
        compile_text(text, tmp_path / "a.c", tmp_path / "a.o", "-fsyntax-only")


@pytest.mark.parametrize(
    "prefix", ["", "2b", "my-model", "_m", "m_", "a__b", "é", "DIMS64", "m\n", 3]
)
def test_a_prefix_must_be_able_to_start_a_name(prefix):
    with pytest.raises(UsageError):
        dims64.export(made_up([], [], [{}]), "c", prefix=prefix)


@pytest.mark.parametrize(
    "manifest",
    [
        made_up([tensor("x" * 5000, [1])], [], [{}]),
        made_up([], [tensor("y", [1] * 9)], [{}]),
        made_up([tensor("k", [1], "int64", is_shape_tensor=True)], [], [{"k[0]": (0, 0, 2**63)}]),
        made_up(
            [tensor("x", ["N"])], [tensor("y", [TDim.symbol("N") * 2**1100])], [{"N": (1, 1, 1)}]
        ),
    ],
    ids=["name", "rank", "range", "bits"],
)
def test_what_c_cannot_hold_is_refused(manifest):
    with pytest.raises(ProfileError):
        dims64.export(manifest, "c")


def test_the_command_takes_a_model_and_refuses_stray_options(tmp_path):
    words = ["export", save_graph(tmp_path, RELU), "--dim", "N=1:2:8", "--to"]
    result = command(*words, "c")
    assert (result.status, 'MODEL_ENGINE_SHA256 ""' in result.out) == (0, True)
    assert command(*words, "c", "--no-batching").status == 2
    assert command(*words, "trtexec", "--prefix", "m").status == 2


@pytest.mark.slow
@pytest.mark.network
def test_the_example_server(tmp_path):
    ranges = {"batch_size": (1, 8, 32), "sequence_length": (16, 128, 512, 16)}
    built = dims64.build(models.minilm(), ranges, engine := tmp_path / "model.engine")
    header = command("export", engine, "--to", "c", "--prefix", "minilm").out
    assert header == dims64.export(built, "c", prefix="minilm") + "\n"
    (tmp_path / "minilm.h").write_text(header)
    source = EXAMPLES.parent / "server" / "server.cpp"
    server = compile_file(source, tmp_path / "server", f"-I{tmp_path}")
    *lines, refusal = subprocess.check_output(
        [server], input="2 16\n2 17\n2 600\n", text=True
    ).splitlines()
    assert lines == [
        f"serving engine {hashlib.sha256(engine.read_bytes()).hexdigest()}",
        "profile 0: 2x16 -> last_hidden_state 2x16x384, 49152 bytes",
        "padded, profile 0: 2x32 -> last_hidden_state 2x32x384, 98304 bytes",
    ]
    assert re.fullmatch(r"refused: .*600.*512.*", refusal)
