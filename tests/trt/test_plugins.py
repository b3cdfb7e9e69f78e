import shutil
from pathlib import Path

import pytest
import tensorrt_rtx as trt
from support.compilers import compile_file
from support.graphs import RELU, save_graph
from support.versions import RTX_VERSION

from dims64 import FileError, build, create_network
from dims64.trt.plugins import load_plugins

pytestmark = pytest.mark.skipif(RTX_VERSION < (1, 7), reason="the library is written for 1.7")


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    source = Path(__file__).with_name("plugin_library.cpp")
    return compile_file(source, tmp_path_factory.mktemp("plugin") / "a.so", "-shared", "-fPIC")


def test_one_library_may_be_loaded_twice(library, tmp_path):
    (tmp_path / "link.so").symlink_to(library)
    for builder in (create_network().builder, create_network().builder):
        load_plugins(trt, builder, [library, tmp_path / "link.so"])
        load_plugins(trt, builder, [library])
        names = [creator.name for creator in builder.get_plugin_registry().all_creators]
        assert names.count("Dims64Test") == 1
    assert build(save_graph(tmp_path, RELU), {"N": 1}, plugins=[library, library]).data


def test_two_libraries_with_the_same_plugins_are_refused(library, tmp_path):
    copy = shutil.copy(library, tmp_path / "copy.so")
    with pytest.raises(FileError, match=r"copy\.so"):
        build(save_graph(tmp_path, RELU), {"N": 1}, plugins=[library, copy])
