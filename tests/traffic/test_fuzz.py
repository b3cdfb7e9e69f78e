"""Only our own errors come out of the shape-log readers."""

import io
from contextlib import suppress

import numpy as np
import pytest
from support.fuzzing import damaged, rounds

from dims64 import Dims64Error, analyze
from dims64.model.file import read_model
from dims64.traffic import logs, observations
from dims64.traffic.columns import Vocabulary
from dims64.traffic.constraints import Constraints


def npy(array):
    np.save(file := io.BytesIO(), array)
    return file.getvalue()


SAMPLES = {
    "csv": [
        b"batch_size,length\n" + b"1,16\n8,512\n" * 6,
        b'title\nids;count;note\n1x8;2.0;"a\nb"\n"[2, 4]";1e1;\n(3,);1,024;#\n',
    ],
    "jsonl": [
        b'{"batch_size": 1, "length": 16, "x1": "2"}\n' * 3,
        b'{"ids": [1, 8], "mask": "1x8", "count": 2.0}\n{"ids": [[1]], "mask": {}, "count": 1}\n',
        b'{"ids": [1, 8]}\n' * 7,
    ],
    "npy": [
        npy(np.array([(1, 16), (8, 512)])),
        npy(np.array([(1, 16)], np.float16)),
        npy(np.array([((1, 2), 3, "4")], [("ids", "u2", 2), ("count", "f4"), ("length", "U1")])),
    ],
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kind", SAMPLES)
@pytest.mark.slow
def test_fuzz_shape_logs(model, tmp_path, monkeypatch, kind):
    monkeypatch.setattr(logs, "_CHUNK", 40)
    opened = read_model(model["text"])
    rules = Constraints(opened.inputs, analyze(opened), {})
    # For speed, one vocabulary serves every input.
    vocabulary = Vocabulary(opened.inputs, rules.axes)
    monkeypatch.setattr(observations, "Vocabulary", lambda *_: vocabulary)
    path, count, read = tmp_path / "log", rounds(3000) // len(SAMPLES) + 1, 0
    with path.open("wb", buffering=0) as file:
        for data in damaged(SAMPLES[kind], count):
            file.seek(0)
            file.truncate(file.write(data))
            with suppress(Dims64Error):
                read += observations.observe(path, opened.inputs, rules).points.total > 0
    assert 0 < read < count
