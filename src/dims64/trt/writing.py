"""Hashes an engine and writes it to disk, while TensorRT or the caller goes on."""

import mmap
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from hashlib import sha256
from pathlib import Path
from types import ModuleType
from typing import Any

from dims64.core.compat import Self
from dims64.core.files import StagedFile, StrPath, file_errors
from dims64.manifest import Manifest
from dims64.manifest.manifest import saving_beside

_BLOCK_BYTES = 2**25
"""A stream is synced after this many, so that little is left to wait for at the end."""


class EngineWriter:
    """Takes an engine in parts. Unless `commit` is called, `output` stays as it was."""

    def __init__(self, output: StrPath | None) -> None:
        self.size, self._output, self._digest = 0, output, sha256()
        self._staged: StagedFile | None = None
        self._cleanup, self._threads = ExitStack(), ThreadPoolExecutor(2)
        self._running: list[Future[None]] = []
        self._block: list[bytes] = []
        self._handed_over = 0
        self._failure: BaseException | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._threads.shutdown()
        self._cleanup.close()

    def add_whole(self, engine: memoryview) -> None:
        self.size = len(engine)
        self._start([engine])

    def stream(self, trt: ModuleType) -> Any:
        """An `IStreamWriter` that feeds this."""
        writer = self

        class Stream(trt.IStreamWriter):  # type: ignore[name-defined, misc]
            def write(self, data: bytes) -> int:
                writer._add_part(data)
                return len(data)

        return Stream()

    def checksum(self) -> str:
        """Waits until all is hashed and written, and raises what went wrong on the way."""
        if self._failure is not None:
            raise self._failure
        self._start(self._block)
        self._wait()
        return self._digest.hexdigest()

    def commit(self, manifest: Manifest) -> None:
        """Puts the engine in place, with its manifest."""
        if self._output is not None and self._staged is not None:
            with saving_beside(manifest, self._output):
                self._staged.commit()

    def mapped(self) -> memoryview:
        """The engine's bytes, from the file that `commit` has put in place."""
        assert self._output is not None
        with file_errors("read", self._output), Path(self._output).open("rb") as file:
            return memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))

    def _add_part(self, part: bytes) -> None:
        """It keeps an exception for later, since TensorRT's callbacks swallow any."""
        if self._failure is None:
            self.size += len(part)
            self._block.append(part)
            try:
                if self.size - self._handed_over >= _BLOCK_BYTES:
                    self._start(self._block)
            except BaseException as error:
                self._failure = error

    def _start(self, parts: list[Any]) -> None:
        """Waits for the parts before these, which keeps the order and bounds the memory."""
        self._wait()
        self._block, self._handed_over = [], self.size
        self._running = [self._threads.submit(job, parts) for job in (self._hash, self._write)]

    def _wait(self) -> None:
        for job in self._running:
            job.result()

    def _hash(self, parts: list[Any]) -> None:
        for part in parts:
            self._digest.update(part)

    def _write(self, parts: list[Any]) -> None:
        if self._output is None:
            return
        if self._staged is None:  # only now, or a crash in the builder would leave it behind
            self._staged = self._cleanup.enter_context(StagedFile(self._output))
        with file_errors("write", self._output):
            self._staged.file.writelines(parts)
            self._staged.sync()
