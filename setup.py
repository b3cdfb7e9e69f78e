"""The two things that pyproject.toml cannot say: the CFFI module, and its header beside it."""

from pathlib import Path

from setuptools import setup
from setuptools.command.build_ext import build_ext


class BuildWithHeader(build_ext):
    def run(self) -> None:
        super().run()
        folder = Path(self.get_ext_fullpath("dims64._native")).parent / "include"
        self.mkpath(str(folder))
        self.copy_file("include/dims64.h", str(folder))


setup(cffi_modules=["build_ffi.py:builder"], cmdclass={"build_ext": BuildWithHeader})
