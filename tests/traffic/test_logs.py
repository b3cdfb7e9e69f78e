import io
import json
import os
import random
import threading

import numpy as np
import pytest

from dims64 import Dims64, FormatError
from dims64.traffic import logs, suggest

ROWS = [(1, 16), (8, 1024), (1, 16), (2, 300)]
CSV = "batch_size,length\n1,16\n8,1024\n1,16\n2,300\n"


def lines(template, header=""):
    return header + "".join(template.format(*row) + "\n" for row in ROWS)


def npy(array):
    np.save(file := io.BytesIO(), array)
    return file.getvalue()


JSONL = lines('{{"batch_size": {}, "length": {}}}')


@pytest.fixture
def read(model, tmp_path):
    def read(content, name="text", count=8):
        path = tmp_path / "shapes"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return suggest(model[name], path, count)

    return read


def requests(found):
    """With a profile for each distinct shape, the opts are what was read."""
    return sorted(
        tuple(given.opt for given in profile.axes.values())
        for profile, count in zip(found.profiles, found.served, strict=True)
        for _ in range(count)
    )


@pytest.mark.parametrize(
    "content",
    [
        CSV,
        CSV.rstrip(),
        "\ufeff" + CSV.replace("\n", "\r\n"),
        CSV.replace("\n", "\r"),
        CSV.replace("\n", "\n\n") + ",\n  \n",
        *(CSV.replace(",", delimiter) for delimiter in (";", "\t", "|", " ", " , ")),
        "sep=;\n" + CSV.replace(",", ";"),
        "Requests by batch_size and length\n\n" + CSV + "# the end\n",
        CSV.replace("8,", "\ufeffbatch_size,length\n8,"),
        CSV.replace("batch_size,length", "Batch Size, LENGTH "),
        CSV.replace("batch_size,length", "ids[0],mask[-1]"),
        CSV.replace("1024", '"1,024"'),
        lines('"{}","{}"', '"batch_size","length"\n'),
        lines("{}.0,{}.00", "batch_size,length\n"),
        lines("{},0;{},0", "batch_size;length\n"),
        lines("{:.18e} {:.18e}", "# batch_size length\n"),
        lines("{},{},,", "batch_size,length,,\n"),
        lines('7,"a,\nb",{1},José,{0}', ",note,length,who,batch_size\n").encode("cp1252"),
        lines("{0}x{1},2026-01-02T03:04:05", "ids,time\n"),
        lines('"[{0}, {1}]","torch.Size([{0}, {1}])"', "ids,mask\n"),
        "batch_size,length,count\n1,16,2\n8,1024,1\n2,300,1\n5,5,0\n",
        lines("day,{},{}", "when,batch_size,length\n") + "Total,12,1356\n",
        f"```csv\n{CSV}```\n",
        JSONL,
        f"```json\n// requests\n{JSONL}```\n",
        "\ufeff\n" + JSONL.replace("\n", "\r\n\r\n"),
        lines('{{"length": "{1}", "ms": 1.5, "batch_size": {0}.0}}'),
        lines('{{"ids": [{0}, {1}], "mask": [{0}, {1}]}}'),
        npy(np.array(ROWS)),
        npy(np.asfortranarray(ROWS, ">u2")),
        npy(np.array(ROWS, np.float32)),
        npy(
            np.array(
                [(n, 0.5, b) for b, n in ROWS],
                [("length", int), ("ms", float), ("batch_size", int)],
            )
        ),
    ],
    ids=lambda content: ascii(content)[-40:],
)
def test_every_spelling_reads_alike(read, content):
    assert requests(read(content)) == sorted(ROWS)


def test_requests_that_a_program_holds(model):
    for shapes in (
        ({"batch_size": np.int32(b), "length": n} for b, n in ROWS),
        [{"ids": Dims64(row), "mask": np.array(row)} for row in ROWS],
    ):
        assert requests(suggest(model["text"], shapes, 8)) == sorted(ROWS)


def test_an_array_of_whole_shapes(read):
    found = read(npy([(1, 3, 20, 30), (1, 4, 20, 30)]), "image")
    assert requests(found) == [(1, 20, 30)]
    assert [(each.reason, each.examples) for each in found.refused] == [
        ("x[1] must be 3", {1: "x=[1, 4, 20, 30]"})
    ]


def test_a_pipe(model, tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    threading.Thread(target=pipe.write_text, args=[CSV], daemon=True).start()
    assert requests(suggest(model["text"], pipe, 8)) == sorted(ROWS)


def test_what_cannot_run_is_listed_by_line(read):
    shapes = [([1, 5], [1, 5]), ([1, 5], [1, 6]), ([5], [5]), ([1, -1],) * 2, ([2**40, 1],) * 2]
    found = read("\n\n".join(json.dumps({"ids": a, "mask": b}) for a, b in shapes))
    assert {each.reason: each.places.tolist() for each in found.refused} == {
        "mask[1] must equal ids[1]": [3],
        "ids must have 2 axes": [5],
        "length must be at least 0": [7],
        "batch_size must be at most 2147483647": [9],
    }
    assert (found.requests, found.coverage) == (5, 1)


@pytest.mark.parametrize("chunk", [64, 300, 5000])
@pytest.mark.parametrize(
    ("header", "usual", "unusual"),
    [
        ("t,a,b\n", "12:{0},{0},{1}", ['"x\ny",{0},{1}', ",{0}.0,{1}", "\n1,{0},{1}"]),
        ("", '{{"a": {0}, "b": {1}}}', ['{{"b": {1}, "a": {0}}}', '\n{{"a": {0}e0, "b": {1}}}']),
        ("", '{{"x[0]": {0}, "z": [{1}], "x[5]": 9}}', ['{{"x[5]": 9, "z": [{1}], "x[0]": {0}}}']),
    ],
)
def test_text_reads_as_an_array_does_however_it_is_chunked(
    model, read, monkeypatch, chunk, header, usual, unusual
):
    monkeypatch.setattr(logs, "_CHUNK", chunk)
    rng = random.Random(0)
    sizes = [rng.randrange(2, 10 ** rng.randint(1, 9)) for _ in range(600)]
    rows = [(size, size + (rng.random() < 0.1)) for size in sizes]
    text, refused = header, []
    for row in rows:
        line = (rng.choice(unusual) if rng.random() < 0.05 else usual).format(*row)
        refused += [text.count("\n") + 1 + line.startswith("\n")] * (row[0] != row[1])
        text += line + "\n"
    found, expected = read(text, "broadcast"), suggest(model["broadcast"], np.array(rows), 8)
    assert (found.profiles, found.cost) == (expected.profiles, expected.cost)
    assert found.refused[0].places.tolist() == refused


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        ("\n\n", "no rows"),
        ("batch_size,length\n", "no requests"),
        ("version https://git-lfs.github.com/spec/v1\n", "Git LFS"),
        ("<!DOCTYPE html>\n<p>batch_size,length", "web page"),
        (b"PK\x03\x04", "save it as CSV"),
        (CSV.encode("utf-16"), "UTF-16"),
        (CSV[:-5], "line 5 has 1 of the header's 2 columns; the file may be cut short"),
        (CSV + '1,"2', "line 6 is never closed; the file may be cut short"),
        (JSONL[:-5], "line 4 .* cut short"),
        (npy(np.array(ROWS))[:-9], "cut short"),
        (npy(np.array(ROWS))[:20], "cut short"),
        (npy(np.zeros(1, [("length", "U1")])), "field 'length' holds <U1"),
        (npy(np.array([{}])), "Python objects"),
        (npy(np.ones((2, 3))), "a column for 'batch_size' and 'length' in that order"),
        (npy([(1, 2), (1, np.nan)]), "row 1, 'length' is nan"),
        (npy(np.array([(1, 2**63)], np.uint64)), "does not fit int64"),
        (CSV.replace("length", "lenght"), "no column for 'length'.*if 'lenght' is 'length'"),
        (CSV.partition("\n")[2], "header line"),
        ('{"shapes": {}}', "no column for .*; it has 'shapes'"),
        (CSV.replace("length", "length,length"), "2 columns are named 'length'"),
        (CSV + "1," + "9" * 30, "line 6, 'length' does not fit int64"),
        (CSV + "1,2.5", "line 6, 'length' is '2.5'; give a whole number"),
        (CSV + "1,1.000", "decimal point or part thousands"),
        (CSV + "1,", "line 6, 'length' is empty"),
        (CSV + "1,1,024", "line 6 has 3 columns"),
        (JSONL + '{"length": 1}', "line 5 has no 'batch_size'"),
        (JSONL + '{"length": 1, "batch_size": true}', "'batch_size' is True"),
        ('{"ids": [18], "mask": "?x8"}', "line 1, 'mask' is .*; give a shape"),
        (JSONL + "3", "line 5 is 3"),
        (f"[{JSONL}]", "one object on each line"),
        ("ids,count\n1x2,-1", "a count is from 0"),
        ("{" + "x" * 2**21, "a line is over the limit"),
        (CSV + "1\n" * (logs.MAX_ROWS + 1), "more than 10,000,000 rows"),
    ],
    ids=lambda value: ascii(value[-30:]),
)
def test_the_cause_is_named(read, content, message):
    with pytest.raises(FormatError, match=message):
        read(content)


def test_a_huge_file_is_refused_unread(model, tmp_path):
    with (tmp_path / "huge").open("w") as file:
        file.write(CSV * 100)
        file.truncate(logs.MAX_BYTES + 1)
    with pytest.raises(FormatError, match="over the limit of 1,073,741,824 bytes"):
        suggest(model["text"], tmp_path / "huge")


def test_a_row_whose_first_cell_says_mean_is_a_request(read):
    assert requests(read(lines("mean,{},{}", "pooling,batch_size,length\n"))) == sorted(ROWS)


def test_a_key_that_comes_late_is_refused(read):
    with pytest.raises(FormatError, match="line 5 has 'count', but the first request does not"):
        read(JSONL + '{"batch_size": 1, "length": 2, "count": 1000}\n')


USERS = lines("alice,{},{}", "user,batch_size,length\n")


@pytest.mark.parametrize(
    "row",
    [
        "# 10:02,64,500",
        "  // old,64,500",
        "alice Total,3,24",
        " Grand Total ,3,24",
        "Sub-total,3,24",
    ],
)
def test_comments_and_totals_of_the_headers_width_are_skipped(read, row):
    assert requests(read(f"{USERS}{row}\n")) == sorted(ROWS)


def test_a_total_after_empty_cells_is_skipped(read):
    log = lines("monday,alice,{},{}", "day,user,batch_size,length\n") + ",Total,3,24\n"
    assert requests(read(log)) == sorted(ROWS)


@pytest.mark.parametrize("first", ["#17", "//server/x", "what is the total", "totally"])
def test_text_that_only_looks_like_those_is_a_request(read, first):
    assert requests(read(lines(first + ",{},{}", "id,batch_size,length\n"))) == sorted(ROWS)


@pytest.mark.parametrize("chunk", [16, 5000])
@pytest.mark.parametrize(
    "row", ["#10:02,64,500,7", "bob,3,24,Total", "Total for bob,3,24,7", "64,500,7", "bob,500,7"]
)
def test_a_row_that_may_be_no_request_is_refused_with_its_line(read, monkeypatch, row, chunk):
    monkeypatch.setattr(logs, "_CHUNK", chunk)
    with pytest.raises(FormatError, match="line 6 "):
        read(lines("alice,{},{},9", "user,batch_size,length,ms\n") + row + "\n")
