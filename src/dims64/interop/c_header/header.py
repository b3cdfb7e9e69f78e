"""Puts a header together from its templates."""

from zlib import crc32

from dims64.interop.c_header.buffers import buffer_slots
from dims64.interop.c_header.conditions import condition_slots
from dims64.interop.c_header.contract import Contract
from dims64.interop.c_header.indices import index_slots
from dims64.interop.c_header.padding import padding_slots
from dims64.interop.c_header.tables import table_slots
from dims64.interop.c_header.text import string, template
from dims64.interop.source import Source, checked_of
from dims64.manifest import Manifest

DEFAULT_PREFIX = "model"
NEEDED_VERSION = {"major": 1, "minor": 0}
"""The oldest dims64.h that has all that the templates use."""


def c_header(source: Source, prefix: str | None = None) -> str:
    contract = Contract(checked_of(source), DEFAULT_PREFIX if prefix is None else prefix)
    names, manifest = contract.names, getattr(source, "manifest", source)
    built = manifest if isinstance(manifest, Manifest) else None
    slots = {
        "sha256": string(built.engine_sha256 if built else ""),
        "engine_bytes": built.engine_bytes if built else 0,
        **NEEDED_VERSION,
        **table_slots(contract),
        **condition_slots(contract),
        **buffer_slots(contract),
        **index_slots(contract),
        **padding_slots(contract),
    }
    parts = [names.fill(template(name), slots) for name in ("engine", "plan", "pad", "message")]
    body = "\n".join([contract.arithmetic.source(), *parts]).strip()
    # Two engines under one prefix then fail to compile, rather than one hiding the other.
    guard = f"{names.macro}_PLAN_{crc32((body + str(slots['sha256'])).encode()):08X}_H"
    return names.fill(template("interface"), slots | {"body": [body], "guard": guard}).rstrip()
