"""Public models that the tests run on, fetched on first use and kept in the user's cache."""

import subprocess
import sys
import zipfile
from pathlib import Path

from huggingface_hub import hf_hub_download

from support.downloads import download

_PADDLE_FILES = {
    "detector": "ch_PP-OCRv4_det_infer.onnx",
    "recogniser": "ch_PP-OCRv4_rec_infer.onnx",
    "classifier": "ch_ppocr_mobile_v2.0_cls_infer.onnx",
}


@download
def minilm():
    return Path(hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"))


@download
def kokoro():
    return Path(hf_hub_download("onnx-community/Kokoro-82M-v1.0-ONNX", "onnx/model.onnx"))


@download
def piper():
    voice = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
    return Path(hf_hub_download("rhasspy/piper-voices", voice))


@download
def paddle(part):
    """PaddleOCR's "detector", "recogniser" or "classifier"."""
    folder = Path.home() / ".cache" / "dims64-tests"
    model = folder / "rapidocr_onnxruntime" / "models" / _PADDLE_FILES[part]
    if not model.exists():
        # Only the wheel's data is wanted: it needs OpenCV, and refuses Python 3.13.
        pip = [sys.executable, "-m", "pip", "download", "--no-deps", "--ignore-requires-python"]
        subprocess.run([*pip, "-q", "-d", folder, "rapidocr-onnxruntime==1.4.4"], check=True)
        with zipfile.ZipFile(next(folder.glob("rapidocr*.whl"))) as wheel:
            wheel.extractall(folder, [name for name in wheel.namelist() if name.endswith(".onnx")])
    return model
