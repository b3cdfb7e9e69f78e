"""Compiles headers under ASan and UBSan, and holds their answers against `Manifest`'s."""

import json
import os
import random
import subprocess
from array import array
from collections import Counter
from enum import IntEnum
from math import prod
from pathlib import Path
from typing import NamedTuple

from support.compilers import compile_text

import dims64
from dims64 import Manifest, RequestError, ShapeError

INT64_MIN, INT64_MAX = -(2**63), 2**63 - 1
EXTREMES = (INT64_MIN, INT64_MIN + 1, -(2**31), -1, 0, 1, 2**31 - 1, 2**31, 2**32, INT64_MAX)
Status = IntEnum(
    "Status",
    "OK WRONG_RANK WRONG_EXTENT UNEQUAL_AXES OUT_OF_RANGE BROKEN_CONDITION REFUSED_SIZES NO_SHAPE "
    "OVERFLOW NO_PADDING GAVE_UP",
    start=0,
)


class Refusal(NamedTuple):
    status: int
    input: int
    axis: int
    size: int
    message: str


class Answer(NamedTuple):
    status: int
    profile: int
    is_certain: int
    axes: list
    inputs: list
    outputs: list
    input_bytes: list
    output_bytes: list
    allowed_values: list


def manifest_of(model, profiles, **options):
    """A header does not read the engine, so none is built."""
    return Manifest(dims64.check(model, profiles, force=True, **options), "TensorRT", (), (), 0, "")


def write_headers(manifests, folder):
    """Gives the lines that include them all. Their prefixes are m0, m1 and so on."""
    for index, manifest in enumerate(manifests):
        text = dims64.export(manifest, "c", prefix=f"m{index}")
        (folder / f"m{index}.h").write_text(text + "\n", encoding="ascii")
    return "".join(f'#include "m{index}.h"\n' for index in range(len(manifests)))


class Program:
    """A request is a list with each input's shape, or a shape tensor's values."""

    def __init__(self, manifests, folder, *flags):
        self.manifests = manifests
        text = '#include "driver.h"\n' + write_headers(manifests, folder)
        for i in range(len(manifests)):
            text += f'#define NAME(x) m{i}_##x\n#define MACRO(x) M{i}_##x\n#include "driver.c"\n'
        servers = ", ".join(f"m{i}_serve" for i in range(len(manifests)))
        text += f"""int main(void) {{
            void (*servers[])(FILE *, int64_t) = {{{servers}}};
            const int64_t index = next(stdin);
            servers[index](stdin, next(stdin));
        }}\n"""
        flags += "-fsanitize=address,undefined", "-fno-sanitize-recover=all"
        include = f"-I{Path(__file__).parent}"
        self._path = compile_text(text, folder / "main.c", folder / "main", include, *flags)

    def ask(self, index, requests, pads=False):
        inputs, numbers = self.manifests[index].checked.inputs, array("q", [index, len(requests)])
        for request in requests:
            numbers.append(pads)
            for entry in _entries(inputs, request):
                numbers.extend([len(entry), *entry, *[INT64_MIN] * 8][:9])
        environment = os.environ | {"LD_PRELOAD": "", "ASAN_OPTIONS": "detect_leaks=0"}
        done = subprocess.run(
            [self._path], input=numbers.tobytes(), capture_output=True, env=environment
        )
        assert done.returncode == 0, done.stderr.decode()
        rows = map(json.loads, done.stdout.splitlines())
        return [Refusal(*row) if row[0] else Answer(*row) for row in rows]

    def compare(self, index, requests, pads=False):
        """Requires Python's answer to each request, and counts the statuses."""
        manifest, tally = self.manifests[index], Counter()
        for request, answer in zip(requests, self.ask(index, requests, pads), strict=True):
            tally[Status(answer.status).name] += 1
            (_compare_padding if pads else _compare_plan)(manifest, request, answer)
        return tally


def _entries(inputs, request):
    firsts, further = [], []
    for buffer, given in zip(inputs, request, strict=True):
        is_split = len(given) == len(buffer.variables) > 8
        firsts.append(given[:8] if is_split else given)
        rest = given if is_split else [0] * len(buffer.variables)
        further += (rest[start : start + 8] for start in range(8, len(rest), 8))
    return firsts + further


def arguments(manifest, request):
    pairs = list(zip(manifest.checked.inputs, request, strict=True))
    shapes = {buffer.name: given for buffer, given in pairs if not buffer.is_shape_tensor}
    return shapes, {buffer.name: given for buffer, given in pairs if buffer.is_shape_tensor}


def request_at(manifest, sizes):
    return [[sizes.get(v, v) for v in buffer.variables] for buffer in manifest.checked.inputs]


def elements(manifest, request):
    return sum(prod(n or 1 for n in shape) for shape in arguments(manifest, request)[0].values())


def _compare_plan(manifest, request, answer):
    checked, context = manifest.checked, (request, answer)
    try:
        plan = manifest.plan(*arguments(manifest, request))
    except ShapeError as error:
        assert answer.status not in (Status.OK, Status.NO_PADDING, Status.GAVE_UP), context
        is_one_range = len(checked.profiles) == 1 and answer.status == Status.OUT_OF_RANGE
        if isinstance(error, RequestError) and is_one_range:
            blamed = error.input, error.axis, error.size
            assert (checked.inputs[answer.input].name, answer.axis, answer.size) == blamed, context
        return
    extents = [n for shape in plan.output_shapes.values() for n in shape or () if n is not None]
    numbers = extents + [n for n in plan.nbytes.values() if n is not None]
    # Python's integers hold what a buffer cannot have, and C refuses.
    faults = {Status.NO_SHAPE} if min(extents, default=0) < 0 else set()
    faults |= {Status.OVERFLOW} if max(map(abs, numbers), default=0) > INT64_MAX else set()
    assert answer.status in (faults or {Status.OK}), context
    if faults:
        return

    def known(values):
        return [-1 if each is None else each for each in values]

    shapes = [plan.output_shapes[each.name] for each in checked.outputs]
    assert (answer.profile, answer.is_certain) == (plan.profile, plan.is_certain), context
    assert answer.axes == [plan.axes[name] for name in checked.signature.places], context
    assert answer.outputs == [None if each is None else known(each) for each in shapes], context
    sizes = known(plan.nbytes[each.name] for each in checked.buffers)
    assert answer.input_bytes + answer.output_bytes == sizes, context
    for buffer, allowed in zip(checked.inputs, answer.allowed_values, strict=True):
        ranges = [each.at(plan.axes) for each in checked.index_bounds if each.input == buffer.name]
        least = max([INT64_MIN, *(each.start for each in ranges)])
        assert allowed == [least, min([INT64_MAX, *(each.stop - 1 for each in ranges)])], context


def _compare_padding(manifest, request, answer):
    shapes, values = arguments(manifest, request)
    try:
        padded = manifest.pad(shapes, values)
        expected = [list(values.get(b.name, padded[b.name])) for b in manifest.checked.inputs]
    except ShapeError:
        expected = None
    if answer.status:
        if expected is not None:  # then it is the plan for those shapes that must have failed
            _compare_plan(manifest, expected, answer)
        return
    found = request_at(
        manifest, dict(zip(manifest.checked.signature.places, answer.axes, strict=True))
    )
    assert answer.inputs == _entries(manifest.checked.inputs, found)
    _compare_plan(manifest, found, answer)
    assert found == expected, request


def random_requests(manifest, count, seed=0):
    """Most lie inside a profile. The rest are just outside one, far outside, or malformed."""
    rng = random.Random(seed)
    return [_random_request(manifest, rng) for _ in range(count)]


def _random_request(manifest, rng):
    profile, sizes = rng.choice(manifest.checked.profiles), {}
    for name, given in profile.axes.items():
        steps = (given.max - given.min) // given.step
        index = rng.randint(0, steps >> rng.choice((0, 0, rng.randint(0, steps.bit_length()))))
        inside = given.min + index * given.step
        sizes[name] = rng.choice(given) if rng.random() < 0.3 else inside
    for name, formula in profile.derived.items():
        if rng.random() < 0.9 and formula.bounds({n: (s, s) for n, s in sizes.items()})[1] < 2**63:
            try:
                sizes[name] = formula.evaluate(sizes)
            except ShapeError:
                continue

    def spoilt(size):
        near = min(max(size + rng.choice((-2, -1, 1, 2)), INT64_MIN), INT64_MAX)
        return rng.choice((near, near, rng.choice(EXTREMES), rng.randint(INT64_MIN, INT64_MAX)))

    if sizes and rng.random() < 0.2:
        name = rng.choice(list(sizes))
        sizes[name] = spoilt(sizes[name])
    request = request_at(manifest, sizes)
    if request and rng.random() < 0.1:
        entry = rng.choice(request)
        if entry and rng.random() < 0.7:
            position = rng.randrange(len(entry))
            entry[position] = spoilt(entry[position])
        elif len(entry) <= 8:
            entry[:] = [*entry, *[1] * 9][: rng.randint(0, 9)]
    return request
