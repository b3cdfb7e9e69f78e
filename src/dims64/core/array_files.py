"""Arrays in NumPy's files, for a run from the command line."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any
from zipfile import ZipFile

from numpy.lib import format as npy
from numpy.typing import NDArray

from dims64.core.files import StrPath, file_errors, likely_cause, replacing
from dims64.errors import FormatError


def read_array(path: StrPath) -> NDArray[Any]:
    """Maps a `.npy` file, so that a wrong shape is refused before its data is read."""
    with file_errors("read", path), Path(path).open("rb") as file:
        head = file.read(64)
        try:
            array: NDArray[Any] = npy.open_memmap(path, "r")
        except (ValueError, OverflowError) as error:
            cause = likely_cause(head) or f"{error}; save one array of numbers with numpy.save"
            raise FormatError(f"cannot read {path} as a .npy file: {cause}") from error
    return array


def write_arrays(path: StrPath, arrays: Mapping[str, NDArray[Any]]) -> None:
    """Writes a `.npz` file. Unlike `numpy.savez`, it takes any name, such as "file"."""
    with replacing(path) as file, ZipFile(file, "w") as archive:
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                npy.write_array(member, array, allow_pickle=False)
