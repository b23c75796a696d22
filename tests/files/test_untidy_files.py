"""Files that could be misread without a word, or that would take all the memory."""

import bz2
import contextlib
import datetime
import gzip
import json
import lzma
import os
import random
import subprocess
import sys

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from deciban_connectors.contract import ConnectorError
from deciban_connectors.files import document, lines
from deciban_connectors.files.reading import open_source
from deciban_connectors.files.source import Layout, Omission, Position
from tests.files.helpers import read_records

EVENTS = [{"n": number, "city": "Zürich", "label": number % 2} for number in range(30)]
TABLE = "n,city,label\n" + "".join(f"{row['n']},Zürich,{row['label']}\n" for row in EVENTS)
LINES = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in EVENTS)


@pytest.fixture
def read(tmp_path):
    """The rows, and the source that has read them."""

    def read(content, name="in.csv", *, resumable=False, **layout):
        path = tmp_path / name
        if isinstance(content, dict):
            pq.write_table(pa.table(content), path := tmp_path / "in.parquet")
        else:
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
        with contextlib.closing(open_source(str(path), Layout(**layout), resumable=resumable)) as source:
            source.prepare(lambda: False)
            values = [record.value for records in iter(source.read, None) for record in records]
        return [json.loads(it) if isinstance(it, bytes) else it for it in values], source

    return read


@pytest.fixture
def column(read):
    """The values of one column, and the warnings."""

    def column(cells, name="x", **layout):
        rows, source = read(f"{name};label\n" + "".join(f"{cell};1\n" for cell in cells), **layout)
        return [row.get(name or "column_1") for row in rows], "\n".join(source.warnings)

    return column


@pytest.mark.parametrize("quantities", [range(1, 200), range(10, 99), range(5, 12)])
def test_one_leading_zero_leaves_quantities_numbers(column, quantities):
    values, warnings = column(["07", *quantities])
    assert values == [7, *quantities]
    assert "'07' in 1 of" in warnings and "first in row 2" in warnings


@pytest.mark.parametrize(
    ("cells", "is_doubtful"),
    [(["02134", "90210", "10001"], False), (["01", "02", "11"], True), (["007", *range(100, 999)], True)],
)
def test_codes_stay_text_unless_they_are_listed_as_numbers(column, cells, is_doubtful):
    values, warnings = column(cells)
    assert values == list(map(str, cells))
    assert ("fields.numbers" in warnings) == is_doubtful
    assert column(cells, numbers=("x",)) == (list(map(int, cells)), "")


def test_a_listed_column_of_numbers_shows_its_own_decimal_mark(column):
    assert column(["1,5", "1.234", "7 €"], numbers=("x",))[0] == [1.5, 1234, "7 €"]


@pytest.mark.parametrize("layout", [{}, {"text": ("x",)}])
@pytest.mark.parametrize("others", [["NO", "SE"], ["EMEA", "APAC"]])
def test_na_is_a_value_among_codes(column, others, layout):
    assert column(["NA", *others, "N/A"], **layout) == (["NA", *others, None], "")


def test_na_is_missing_elsewhere(column, read):
    values, warnings = column(["Oslo", "NA", "Paris"])
    assert values == ["Oslo", None, "Paris"] and "'NA' in 1 of 3 cells, first in row 3" in warnings
    assert column([1, "NA"]) == ([1, None], "")
    assert [row.get("label") for row in read("x,label\n1,YES\n2,NO\n3,NA\n")[0]] == ["YES", "NO", None]


@pytest.mark.parametrize("cells", [["web", "app", "web"], [1.5, 2.25, 7.5], [3, 3, 1, 3]])
def test_an_unnamed_first_column_of_values_is_kept(column, cells):
    values, warnings = column(cells, name="")
    assert values == cells and "'column_1'" in warnings


@pytest.mark.parametrize(("cells", "warns"), [([0, 1, 2, 3, 4, 0, 1], False), ([70, 3, 41], True)])
def test_a_row_index_is_left_out(column, cells, warns):
    values, warnings = column(cells, name="")
    assert values == [None] * len(cells) and ("row index" in warnings) == warns


@pytest.mark.parametrize(
    "content",
    [
        "4,4,64.54,NO,1\n2,2,175.01,NO,1\n",
        "1,64.54,NO,0\n2,175.01,SE,1\n",
        "web,NO,yes\napp,NO,no\nweb,SE,yes\n",
        "2024-01-31T10:00:00Z,$5.00,web\n2024-02-01T10:00:00Z,$7.00,app\n",
    ],
)
def test_a_table_with_no_header_is_refused(read, content):
    with pytest.raises(ConnectorError, match="the first row looks like data"):
        read(content)


@pytest.mark.parametrize("header", ["0,1,2", "size,2023,2024", "a,b,7"])
def test_numbers_may_name_columns(read, header):
    assert read(header + "\n5,6,9\n")[0] == [dict(zip(header.split(","), [5, 6, 9], strict=True))]


@pytest.mark.parametrize(
    "content", ["x,y\n--,-----\n1,--a\n2,-\n", "| x | y |\n|:--|--:|\n| 1 | --a |\n| 2 | - |\n"]
)
def test_a_ruled_line_is_no_row(read, content):
    assert read(content)[0] == [{"x": 1, "y": "--a"}, {"x": 2, "y": "-"}]


@pytest.mark.parametrize(("packer", "name"), [(bz2, "bzip2"), (lzma, "xz")])
def test_another_packing_is_named(read, packer, name):
    with pytest.raises(ConnectorError, match=f"is packed with {name}"):
        read(packer.compress(TABLE.encode()))


def test_a_last_row_that_is_cut_is_no_footer(read):
    with pytest.raises(ConnectorError, match="row 32 has fewer cells"):
        read(TABLE + "30,Zür")


def test_a_note_among_the_rows_is_refused(read):
    with pytest.raises(ConnectorError, match="row 33 has fewer cells"):
        read(TABLE + "\nPage 2\n30,Oslo,1\n")


def test_it_lists_what_was_left_out(read):
    rows, source = read("Export\n,n,label\n0,5,1\n,,\n1,#N/A,0\n,n,label\n2,-,1\nTotal,5,2\n")
    assert rows == [{"n": 5, "label": 1}, {"label": 0}, {"label": 1}]
    assert source.reading.columns == {"n": "numbers", "label": "numbers"}
    assert source.reading.left_out == [
        Omission("columns", "it has no name, and looks like a row index", "the first"),
        Omission("rows", "it is a title above the header", rows=[1]),
        Omission("rows", "it is empty", rows=[4]),
        Omission("rows", "it repeats the header", rows=[6]),
        Omission("rows", "it is a footer", rows=[8]),
        Omission("cells", "'#N/A', '-' is read as missing", "n", 2, [5, 7]),
    ]
    assert "footer from row 8" in source.warnings[0]


TIMES = {"times": ("time",), "names": ("time",)}


def test_a_time_of_day_joins_its_date(read):
    rows, _ = read("Date,Time,label\n31/01/2024,3:04 PM,1\n01/02/2024,00:00:05,0\n", **TIMES)
    assert rows == [{"time": "2024-01-31T15:04:00", "label": 1}, {"time": "2024-02-01T00:00:05", "label": 0}]
    days = {"date": [datetime.date(2024, 1, 31)], "time": [datetime.time(15, 4)]}
    assert read(days, **TIMES)[0] == [{"time": "2024-01-31T15:04:00"}]


def test_a_time_of_day_with_no_plain_date_is_not_the_events_time(read):
    rows, source = read("Date,Time,label\n03/01/2024,00:47:00,1\n", **TIMES)
    assert rows == [{"Date": "03/01/2024", "time_of_day": "00:47:00", "label": 1}]
    assert source.columns == list(rows[0]) and "times of day" in source.warnings[0]


def test_other_dates_are_rewritten_only_on_request(read):
    content = "date,due,label\n31/01/2024,01/02/2024,1\n"
    as_written, as_iso = ["31/01/2024", "01/02/2024", 1], ["2024-01-31", "2024-02-01", 1]
    assert list(read(content)[0][0].values()) == as_written
    assert list(read(content, find_times=True)[0][0].values()) == as_iso
    assert list(read(content, other_times=("date", "due"))[0][0].values()) == as_iso
    assert read("due,label\n01/02/2024,1\n", find_times=True)[0][0]["due"] == "01/02/2024"


def test_a_sample_is_the_first_rows(read):
    assert read(TABLE, sample_rows=7)[0] == EVENTS[:7]
    assert read({"n": range(30), "t": ["a"] * 30}, sample_rows=2)[0] == [{"n": n, "t": "a"} for n in (0, 1)]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("export.txt", TABLE),
        ("export", TABLE.replace(",", "\t")),
        ("events.txt", LINES),
        ("array.json", json.dumps(EVENTS)),
        ("array.txt", "\ufeff" + json.dumps(EVENTS, indent=2)),
        ("array.json", "[" + ",\n".join(LINES.splitlines()) + "]\n"),
        ("indented.json", "\n".join(json.dumps(row, indent=2) for row in EVENTS)),
    ],
    ids=range(7),
)
def test_the_content_tells_the_format_where_the_name_does_not(read, name, content):
    assert read(content, name)[0] == EVENTS
    assert read(gzip.compress(content.encode()), name + ".gz", max_record_bytes=80)[0] == EVENTS


def test_json_lines_may_start_with_a_bad_record(read):
    assert read('[{"a":1}]\n{"a":2}\n', "in.jsonl")[0] == [[{"a": 1}], {"a": 2}]


@pytest.mark.parametrize(
    "end", ["", ",", ', {"a":', ', {"a" 1}]', ', {"a":"' + "x" * 300 + '"}]'], ids=range(5)
)
def test_a_broken_array_is_refused_at_its_record(read, end):
    with pytest.raises(ConnectorError, match=r"record 2 of .* is not JSON"):
        read('[{"a":1}' + end, "in.json", max_record_bytes=100)


@pytest.mark.parametrize(
    ("name", "content"), [("a.csv", TABLE), ("a.json", json.dumps(EVENTS)), ("a.jsonl", LINES)], ids=range(3)
)
def test_a_resumed_read_goes_on_where_it_stopped(tmp_path, monkeypatch, name, content):
    monkeypatch.setattr(document, "_BATCH_CHARACTERS", 100)
    monkeypatch.setattr(lines, "BLOCK_BYTES", 100)
    (tmp_path / name).write_text(content, encoding="utf-16")
    position, records = Position(), []
    while True:
        source = open_source(str(tmp_path / name), Layout(encoding="utf-16"), resumable=True)
        with contextlib.closing(source):
            source.prepare(lambda: False)
            assert source.skip_to(position, lambda: False)
            if (batch := source.read()) is None:
                break
            position, records = source.position, records + batch
    assert [it.value if name == "a.csv" else json.loads(it.value) for it in records] == EVENTS


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "cp1252", "mac-roman"])
@pytest.mark.parametrize(("name", "content"), [("in.csv", TABLE), ("in.jsonl", LINES)], ids=["csv", "jsonl"])
def test_a_named_encoding_is_read(read, name, content, encoding):
    assert read(content.encode(encoding), name, encoding=encoding)[0] == EVENTS


@pytest.mark.parametrize(
    ("encoding", "cause"), [("utf-16", "UTF-16"), ("utf-16-le", "not UTF-8"), ("cp1252", "line 2 of")]
)
def test_an_encoding_is_never_guessed(read, encoding, cause):
    with pytest.raises(ConnectorError, match=f"{cause}.*--encoding"):
        read(TABLE.encode(encoding))


def test_a_pipe_in_another_encoding_gives_each_line_as_it_arrives(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    source = open_source(str(tmp_path / "pipe"), Layout(encoding="cp1252"))
    with contextlib.closing(source), (tmp_path / "pipe").open("wb", buffering=0) as pipe:
        pipe.write('{"a":"€"}\n'.encode("cp1252"))
        assert [record.value.decode() for record in source.read()] == ['{"a":"€"}']


@pytest.mark.parametrize(("name", "content"), [("in.csv.gz", TABLE), ("in.jsonl.gz", LINES)], ids=range(2))
def test_damaged_gzip_data_is_refused_before_any_record(tmp_path, name, content):
    packed, rng = gzip.compress(content.encode(), compresslevel=0), random.Random(1)
    for _ in range(20):
        damaged = bytearray(packed)
        damaged[rng.randrange(15, len(packed))] ^= 1 << rng.randrange(8)
        (tmp_path / name).write_bytes(damaged)
        with pytest.raises(ConnectorError), contextlib.ExitStack() as stack:
            source = open_source(str(tmp_path / name), Layout(), resumable=True)
            stack.callback(source.close)
            source.prepare(lambda: False)


@pytest.mark.parametrize("unit", ["s", "ms", "us", "ns"])
def test_a_duration_is_read_in_seconds(read, unit):
    kind, span = pa.duration(unit), datetime.timedelta(seconds=19)
    columns = {
        "took": pa.array([span, None], kind),
        "call": pa.array([{"took": span, "n": 5}, None], pa.struct({"took": kind, "n": pa.int64()})),
        "waits": pa.array([[span], []], pa.list_(kind)),
    }
    rows, source = read(columns)
    assert rows == [{"took": 19, "call": {"took": 19, "n": 5}, "waits": [19]}, {"waits": []}]
    assert source.reading.columns["took"] == "seconds"


@pytest.mark.parametrize("cell", ["x" * 5000, "é" * 600, '"' + "x\n" * 5000 + '"'], ids=range(3))
def test_a_row_over_the_limit_is_refused_at_its_line(read, cell):
    with pytest.raises(ConnectorError, match=r"row on line 202 .* over the limit of 1,000 bytes"):
        read("a,label\n" + "b,1\n" * 200 + f"{cell},1\n", max_record_bytes=1000)


@pytest.mark.parametrize("cell", ["x" * 2000, ["x" * 600] * 2, {"a": "x" * 2000}, b"x" * 2000], ids=range(4))
def test_a_parquet_row_over_the_limit_is_refused_with_its_column(read, cell):
    with pytest.raises(ConnectorError, match=r"row 3 .* over the limit of 1,000 bytes.*'big'"):
        read({"small": ["a"] * 4, "big": [None, None, cell, None]}, max_record_bytes=1000)


@pytest.mark.parametrize(
    "column",
    [
        lambda: pa.DictionaryArray.from_arrays([0] * 2000, ["x" * 2_000_000]),
        lambda: pa.DictionaryArray.from_arrays([0] * 2000, ["x" * 900_000]),
        lambda: pa.ListArray.from_arrays([0, 5_000_000], pa.repeat(True, 5_000_000)),
        lambda: pa.ListArray.from_arrays(
            [0, 5000], pa.DictionaryArray.from_arrays([0] * 5000, ["x" * 900_000])
        ),
    ],
    ids=["long texts", "many texts", "many items", "a list of long texts"],
)
def test_a_small_parquet_file_cannot_take_all_the_memory(tmp_path, column):
    pq.write_table(pa.table({"big": column()}), tmp_path / "in.parquet", store_schema=False)
    # VmHWM, because getrusage also counts the parent's memory at the fork.
    script = """if True:
        import pathlib, sys, pytest
        from tests.files.helpers import read_records
        with pytest.raises(Exception, match="limit"):
            read_records(sys.argv[1])
        print(pathlib.Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])
    """
    command = [sys.executable, "-c", script, tmp_path / "in.parquet"]
    assert int(subprocess.run(command, capture_output=True, check=True).stdout) < 700_000


def test_a_table_as_wide_as_the_limit(tmp_path):
    row = {f"f{number}": [1.5, "x", 7][number % 3] for number in range(10_000)}
    (tmp_path / "in.csv").write_text(",".join(row) + "\n" + (",".join(map(str, row.values())) + "\n") * 10)
    assert [record.value for record in read_records(tmp_path / "in.csv")] == [row] * 10


def test_a_name_over_the_limit_is_refused(read):
    with pytest.raises(ConnectorError, match="column name of 1,001 characters"):
        read("n" * 1001 + ",label\n1,1\n")


@pytest.mark.parametrize(
    ("content", "checksum"),
    [
        ('T\n,ID,x,label\n0, a ,NA,1\n1,b," q ",0\n\n2,c,#N/A,-\n', 2766056870),
        ({"id": ["a", None], "x": [1.5, 1e20], "l": [[1, 2], None]}, 3384947300),
    ],
    ids=["csv", "parquet"],
)
def test_a_table_has_the_checksum_that_the_first_release_stored(read, content, checksum):
    assert read(content, resumable=True, names=("id",), text=("id",))[1].position.checksum == checksum
