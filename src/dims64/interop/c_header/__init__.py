"""Writes an engine's contract as a C header. The code that all engines share is in templates/."""

from dims64.interop.c_header.header import c_header

__all__ = ["c_header"]
