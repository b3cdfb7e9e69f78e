"""`dynamic_shapes`. The test with real `torch.export` runs wherever PyTorch is installed."""

import ast

import pytest
from support.graphs import CACHED, SLICED, save_graph

import dims64

IMAGES = """g (float[N, 3, H, "w/2"] x, float[class] v, float[4] k) => (float[] y, float[] z) {
    y = Relu(x) z = Concat<axis = 0>(v, k) }"""
RANGES = {"N": (1, 2, 8), "H": (224, 736, 1088, 32), "w/2": (9, 17, 33, 8), "class": "2*N + 1"}


def assignments(checked):
    tree = ast.parse(dims64.export(checked, "torch-export"))
    return {each.targets[0].id: ast.unparse(each.value) for each in tree.body[1:]}


def test_steps_formulas_and_names(tmp_path):
    assert assignments(dims64.check(save_graph(tmp_path, IMAGES), RANGES)) == {
        "N": "Dim('N_size', min=1, max=8)",
        "H": "32 * Dim('H_steps', min=7, max=34)",
        "w_2": "8 * Dim('w_2_steps', min=1, max=4) + 1",
        "axis_class": "2 * N + 1",
        "dynamic_shapes": "{'x': {0: N, 2: H, 3: w_2}, 'v': {0: axis_class}, 'k': None}",
    }


def test_profiles_are_joined_and_a_sum_is_left_to_torch(tmp_path):
    profiles = [{"past": 0, "sequence": (1, 8, 64)}, {"past": (1, 8, 99), "sequence": 1}]
    checked = dims64.check(
        save_graph(tmp_path, CACHED), [p | {"total": "past+sequence"} for p in profiles]
    )
    found = assignments(checked)
    assert (found["past"], found["total"]) == ("Dim('past', min=0, max=99)", "Dim.DYNAMIC")


def test_a_shape_tensor_is_refused(tmp_path):
    with pytest.raises(dims64.ProfileError, match="shape tensor"):
        dims64.export(dims64.check(save_graph(tmp_path, SLICED), {"k": 3}), "torch-export")


@pytest.mark.slow
def test_torch_exports_with_it(tmp_path):
    torch = pytest.importorskip("torch")

    class Model(torch.nn.Module):
        def forward(self, x, v, k):
            return x.unflatten(2, (-1, 32)), torch.cat([v, k])

    names = {}
    exec(dims64.export(dims64.check(save_graph(tmp_path, IMAGES), RANGES), "torch-export"), names)
    example = torch.zeros(2, 3, 256, 17), torch.zeros(5), torch.zeros(4)
    program = torch.export.export(Model(), example, dynamic_shapes=names["dynamic_shapes"]).module()
    tiles, joined = program(torch.zeros(3, 3, 736, 25), torch.zeros(7), torch.zeros(4))
    assert (tiles.shape, joined.shape) == ((3, 3, 23, 32, 25), (11,))
