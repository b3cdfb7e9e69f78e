"""`Manifest`: the file `<engine>.json`, and the questions that it answers."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

from dims64.core.compat import Self
from dims64.core.files import StrPath, file_errors, likely_cause, replacing
from dims64.core.record import Record
from dims64.errors import Dims64Error, FileError, FormatError
from dims64.manifest.document import Fields, checked_json, read_checked, upgraded
from dims64.manifest.memory import MemoryUse, memory_use
from dims64.manifest.paths import FORMAT_NAME, engine_and_manifest, manifest_of, require_replaceable
from dims64.manifest.plan import Plan, Planner
from dims64.profile.checked import Checked

FORMAT_VERSION = 2
MAX_MANIFEST_BYTES = 16 * 2**20


class Manifest(Record):
    """What is known of a built engine. `build` makes one, and `Manifest.load` reads it back."""

    checked: Checked
    """The engine's inputs, outputs and profiles, and the conditions of its graph."""
    tensorrt: str
    """The name and version of the TensorRT that built it."""
    targets: tuple[str, ...]
    """The GPUs that were named. Empty for the default."""
    activation_bytes: tuple[int, ...]
    """The memory that TensorRT reported for each profile."""
    engine_bytes: int
    engine_sha256: str
    precision: tuple[str, ...] = ()
    """Either "strongly-typed", or "fp32" and flags such as "fp16". Empty if unknown."""

    @classmethod
    def load(cls, path: StrPath, *, verify: bool = True) -> Self:
        """Reads the manifest of an engine.

        Args:
            path: Either file. A manifest with no engine beside it opens by its own name.
            verify: Also reads the engine, and refuses a manifest that is of another.

        Raises:
            FileError: A file is missing or cannot be read.
            FormatError: The manifest is damaged, too new, or of another engine.
        """
        engine, own = engine_and_manifest(path)
        if engine.suffix.lower() == ".onnx":
            raise FormatError(f"{engine} is a model; make an engine of it with `dims64 build`")
        if engine.is_file() and not own.exists():
            raise FileError(
                f"{engine} has no manifest: {own.name} is missing. Copy it along with the engine, "
                "or build the engine with `dims64 build`, which writes it"
            )
        with file_errors("read", own if engine.exists() else path), own.open("rb") as file:
            data = file.read(MAX_MANIFEST_BYTES + 1)
        try:
            manifest = cls.from_json(_parse(data))
        except Dims64Error as error:
            raise FormatError(f"cannot read {own} as an engine's manifest: {error}") from error
        if verify and (engine.exists() or Path(path) != own):
            from hashlib import sha256  # it loads OpenSSL, which planning does not need

            digest = sha256()
            with file_errors("read", engine), engine.open("rb") as file:
                while block := file.read(2**18):
                    digest.update(block)
                manifest._require(engine, digest.hexdigest(), file.tell())
        return manifest

    def read_engine(self, path: StrPath) -> bytes:
        """The engine's bytes, read from `path`. `FormatError` if they are another engine's."""
        from hashlib import sha256

        engine, _ = engine_and_manifest(path)
        with file_errors("read", engine):
            data = engine.read_bytes()
        self._require(engine, sha256(data).hexdigest(), len(data))
        return data

    def save_with(self, engine: memoryview, path: StrPath) -> None:
        """Writes the engine to `path`, and this beside it. Neither is replaced until both fit.

        Raises:
            FileError: A file cannot be written.
            UsageError: It would replace a model, or a `.json` file that is no manifest.
        """
        with saving_beside(self, path), replacing(path) as file:
            file.write(engine)

    def plan(
        self, shapes: Mapping[str, Sequence[int]], values: Mapping[str, Any] | None = None
    ) -> Plan:
        """Checks a request's input shapes, picks its profile, and sizes every buffer.

        Threads may share a manifest.

        Args:
            shapes: Each input's shape. One may be left out if the others settle its axes.
            values: Each shape tensor's values.

        Returns:
            The `Plan`. Its `is_certain` is False if the graph may still refuse these sizes.

        Raises:
            RequestError: The engine does not take the request. It names each axis that is wrong.
            ShapeError, ShapeTypeError: A name is no input's, or a shape is not integers.
        """
        return self._planner.plan(shapes, values)

    def pad(
        self, shapes: Mapping[str, Sequence[int]], values: Mapping[str, Any] | None = None
    ) -> Mapping[str, tuple[int, ...]]:
        """The least shapes, no smaller than these, that `plan` takes.

        Args:
            shapes: Each input's shape. Axes of one name may differ, and take the largest.
            values: Shape tensors' values, if they are known. They are never changed.

        Returns:
            Every input's shape. Where there is a choice, the one with the fewest elements, or
            after a long search one that cannot be lowered on any one axis.

        Raises:
            RequestError: The engine takes no shapes that large.
            ShapeError, ShapeTypeError: A name is no input's, or a shape is not integers.
        """
        return self._planner.pad(shapes, values)

    @property
    def memory(self) -> tuple[MemoryUse, ...]:
        """For each profile, the bytes of the engine, its activations and its buffers."""
        return memory_use(self.checked, self.engine_bytes, self.activation_bytes)

    def to_json(self) -> dict[str, Any]:
        """The content of the manifest's file."""
        return {
            "format": FORMAT_NAME,
            "version": FORMAT_VERSION,
            "engine": {
                "bytes": self.engine_bytes,
                "sha256": self.engine_sha256,
                "tensorrt": self.tensorrt,
                "targets": list(self.targets),
                "precision": list(self.precision),
                "activation_bytes": list(self.activation_bytes),
            },
            **checked_json(self.checked),
        }

    @classmethod
    def from_json(cls, document: Any) -> Self:
        """Reads what `to_json` gave in any release. `FormatError` names a field that is wrong."""
        if not isinstance(document, dict) or document.get("format") != FORMAT_NAME:
            raise FormatError("it is JSON of another kind, which `dims64 build` did not write")
        version = Fields(document).one("version", int)
        if not 1 <= version <= FORMAT_VERSION:
            raise FormatError(
                f"it has format version {version}, but this dims64 reads up to {FORMAT_VERSION}; "
                "upgrade dims64"
            )
        fields = Fields(upgraded(document) if version == 1 else document)
        engine = fields.table("engine")
        return cls(
            read_checked(fields),
            engine.one("tensorrt", str),
            engine.many("targets", str),
            engine.many("activation_bytes", int),
            engine.one("bytes", int),
            engine.one("sha256", str),
            engine.many("precision", str) if "precision" in engine.raw else (),
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return self.from_json, (self.to_json(),)  # the planner cannot be pickled

    @cached_property
    def _planner(self) -> Planner:
        return Planner(self.checked)

    def _require(self, engine: Path, digest: str, size: int) -> None:
        if digest == self.engine_sha256:
            return
        with file_errors("read", engine), engine.open("rb") as file:
            cause = likely_cause(file.read(64))
        difference = (
            "its checksum differs"
            if size == self.engine_bytes
            else f"it has {size:,} bytes, not {self.engine_bytes:,}"
        )
        raise FormatError(
            f"{manifest_of(engine)} belongs to another engine than {engine}: {difference}\n"
            f"  {cause or 'copy the two files together again, or build the engine again'}"
        )


@contextmanager
def saving_beside(manifest: Manifest, engine: StrPath) -> Iterator[None]:
    """Writes the manifest first, but puts it in place only after the block has saved the engine."""
    require_replaceable(engine)
    with replacing(manifest_of(engine)) as file:
        file.write(json.dumps(manifest.to_json(), indent=2).encode() + b"\n")
        file.flush()
        yield


def _parse(data: bytes) -> Any:
    if len(data) > MAX_MANIFEST_BYTES:
        raise FormatError(f"it passes the limit of {MAX_MANIFEST_BYTES // 2**20} MiB")
    try:
        return json.loads(data)
    except (ValueError, RecursionError) as error:
        damaged = f"it is cut short or damaged ({error}); copy it again"
        raise FormatError(likely_cause(data[:64]) or damaged) from error
