"""Pairs an old engine's inputs or outputs with a new model's, and compares types and ranks."""

from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from itertools import islice
from typing import NamedTuple

from dims64.compatibility.changes import Change
from dims64.profile.buffers import Buffer


class Matching(NamedTuple):
    pairs: list[tuple[Buffer, Buffer]]
    """Old and new, for those whose extents can be compared one by one."""
    changes: list[Change]
    notes: list[str]


def match_tensors(role: str, old: Sequence[Buffer], new: Sequence[Buffer]) -> Matching:
    """`role` is "input" or "output"."""
    result = Matching([], [], [])
    by_name, old_names = {each.name: each for each in new}, [each.name for each in old]
    added = [each for each in new if each.name not in old_names]
    for before in old:
        subject = f"{role} {before.name!r}"
        after = by_name.get(before.name) or _likely_successor(before, added)
        if after is None:
            result.changes.append(Change("missing", before.name, f"{subject} is missing"))
            continue
        if after.name != before.name:
            added.remove(after)
            message = f"{subject} is missing; it seems to have been renamed {after.name!r}"
            result.changes.append(Change("renamed", before.name, message))
        found = [
            Change(kind, before.name, f"{subject} {how}") for kind, how in _differ(before, after)
        ]
        result.changes.extend(found)
        if all(each.kind == "type" for each in found):
            result.pairs.append((before, after))
    for after in added:
        subject = f"{role} {after.name!r}, {after.dtype} {after.shape}, is new"
        if role == "input":
            result.changes.append(Change("added", after.name, f"{subject}, and no client sends it"))
        else:
            result.notes.append(f"{subject}; a client that calls TensorRT must give it a buffer")
    places = {name: index for index, name in enumerate(by_name)}
    moved = (
        f"{role} {name!r} was at index {index}, and is now at {places[name]}; "
        "this matters to a client that goes by index, as one of the C header may"
        for index, name in enumerate(old_names)
        if places.get(name, index) != index
    )
    result.notes.extend(islice(moved, 1))
    return result


def _likely_successor(before: Buffer, added: Sequence[Buffer]) -> Buffer | None:
    """Of the new tensors of its type and rank, the one whose name is most like its own."""
    alike = [each for each in added if not any(_differ(before, each))]
    return max(alike, key=lambda b: SequenceMatcher(a=before.name, b=b.name).ratio(), default=None)


def _differ(before: Buffer, after: Buffer) -> Iterator[tuple[str, str]]:
    if before.dtype and after.dtype and before.dtype != after.dtype:
        yield "type", f"was {before.dtype}, and is now {after.dtype}"
    ranks = before.shape.rank, after.shape.rank
    if None not in ranks and ranks[0] != ranks[1]:
        yield "rank", f"had rank {ranks[0]}, {before.shape}, and now has {ranks[1]}, {after.shape}"
    elif before.is_shape_tensor != after.is_shape_tensor:
        now = "is now" if after.is_shape_tensor else "is no longer"
        yield "shape_tensor", f"{now} a shape tensor, whose values TensorRT reads on the host"
    elif before.is_shape_tensor and before.shape != after.shape:
        yield "shape_tensor", f"is a shape tensor that was {before.shape}, and is now {after.shape}"
