import contextlib
import datetime
import decimal
import gzip

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from deciban_connectors.contract import ConnectorError
from deciban_connectors.files.source import Layout
from deciban_connectors.files.tables.database import Database, Stopped
from tests.files.helpers import echo, read_records

CLEAN = "id,amount,zip,city,new,is_fraud\n7,1234.5,02134,Zürich,true,1\n8,-2,90210,,false,0\n"
ROWS = [
    {"id": "7", "amount": 1234.5, "zip": "02134", "city": "Zürich", "new": True, "is_fraud": 1},
    {"id": "8", "amount": -2, "zip": "90210", "new": False, "is_fraud": 0},
]
LAYOUT = {"label": "is_fraud", "names": ("id", "is_fraud", "time"), "text": ("id",), "times": ("time",)}
HEADER, FIRST, SECOND = CLEAN.splitlines(keepends=True)
SAVED = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "no last line end": CLEAN.strip(),
    "title": "Payments, June\n\n" + CLEAN,
    "padded title": "Payments,,,,,\nExported,today,,,,\n,,,,,\n" + CLEAN,
    "title that names the label": "Is fraud\nTarget,is_fraud\n" + CLEAN,
    "excel's hint": "sep=;\n" + CLEAN.replace(",", ";"),
    "empty rows": HEADER + "\n" + FIRST + ",,,,,\n  \n" + SECOND + ",,,,,\n\n",
    "spaces": CLEAN.replace(",", " , "),
    "header in words": CLEAN.replace("is_fraud", "Is Fraud ").replace("id,", "ID,"),
    "quotes": "".join('"' + line.replace(",", '","') + '"\n' for line in CLEAN.splitlines()),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "row index": "," + HEADER + "0," + FIRST + "1," + SECOND,
    "two exports joined": HEADER + FIRST + HEADER + SECOND,
    "NA": CLEAN.replace(",,", ",NA,"),
    "null": CLEAN.replace(",,", ",null,"),
    "mixed line ends": HEADER.replace("\n", "\r\n") + FIRST.replace("\n", "\r") + SECOND,
    "parted by spaces": CLEAN.replace(",,", ",null,").replace(",", "   "),
    "spaces around quotes": CLEAN.replace("Zürich", ' "Zürich" '),
    "footer": CLEAN + "\nClosing balance: 1,200.00\nEnd\n",
    "padded footer": CLEAN + "Exported by finance,,,,,\n",
    "totals": CLEAN + "Total,1232.5,,,,1\n(2 rows)\n",
    "capitals": CLEAN.replace("true", "TRUE").replace("false", "False"),
    "thousands": CLEAN.replace("1234.5", '"1,234.5"'),
    "exponent": CLEAN.replace("1234.5", "1.2345E+03").replace("-2", "\u22122"),
}


@pytest.fixture
def read(tmp_path):
    def read(content, name="in.csv", **layout):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return [record.value for record in read_records(tmp_path / name, **LAYOUT, **layout)]

    return read


@pytest.fixture
def column(read):
    def column(*cells, name="x", **layout):
        rows = read(f"{name};label\n" + "".join(f"{cell};1\n" for cell in cells), **layout)
        return [row.get(name) for row in rows]

    return column


@pytest.mark.parametrize("form", SAVED)
def test_a_table_as_it_is_saved_gives_the_clean_rows(read, form):
    assert read(SAVED[form]) == ROWS


def test_gzip_and_capitals_in_the_name(read):
    assert read(gzip.compress(SAVED["tabs"].encode()), "IN.TSV.GZ") == ROWS


@pytest.mark.parametrize("name", ["a[b].csv", "a*.csv", "a?.csv", "it's; --.csv", "x=1/a.csv", "a\\[b.csv"])
def test_a_name_is_neither_a_pattern_nor_sql(tmp_path, read, name):
    (tmp_path / "x=1").mkdir()
    (tmp_path / "ab.csv").write_text("other,file\n1,2\n")
    assert read(CLEAN, name) == ROWS


@pytest.mark.parametrize("title", ["", "Export\n\n"])
def test_commas_in_cells_are_not_taken_for_the_separator(read, title):
    tags = [",".join("abcdefg"[: 1 + number % 7]) for number in range(30)]
    rows = read(title + "tags;x;is_fraud\n" + "".join(f"{cell};1,5;1\n" for cell in tags), decimal=",")
    assert rows == [{"tags": cell, "x": 1.5, "is_fraud": 1} for cell in tags]


def test_commas_in_every_row_are_not_taken_for_the_separator(read):
    assert read("tags;is_fraud\n" + "a,b,c;1\n" * 30) == [{"tags": "a,b,c", "is_fraud": 1}] * 30


@pytest.mark.parametrize("title", ["Export\n\n", "Export,\n"])
def test_a_title_is_passed_over_in_a_table_with_no_labels(read, title):
    assert read(title + "a,b\n1,x\n") == [{"a": 1, "b": "x"}]


def test_a_column_turns_to_text_or_shows_a_leading_zero_late(read):
    rows = read("n,zip\n" + "5,90210\n" * 25_000 + '"no, thanks",02134\n')
    assert (rows[0], rows[-1]) == ({"n": 5, "zip": "90210"}, {"n": "no, thanks", "zip": "02134"})


@pytest.mark.parametrize(
    ("cells", "mark", "expected"),
    [
        (["1,5", "1.234,5", "1\u00a0234", "-3"], ",", [1.5, 1234.5, 1234, -3]),
        (["1,234", "1.234"], ",", [1.234, 1234]),
        (["1,234", "1.234"], ".", [1234, 1.234]),
        (["1,234", "0.5"], None, [1234, 0.5]),
        (["12", "-", "#DIV/0!", "1_000", "+3"], None, [12, None, None, "1_000", 3]),
        (["12", "inf", "-Infinity", "3"], None, [12, float("inf"), -float("inf"), 3]),
        (["12", "true", "1.5"], None, [12, "true", 1.5]),
        (["A12", "B7", "1E5", "-", "None"], None, ["A12", "B7", "1E5", "-", "None"]),
        (["$5", "€5"], None, ["$5", "€5"]),
        (["9007199254740993", "1"], None, [9007199254740993, 1]),
        (["9" * 5000, "1"], None, ["9" * 5000, "1"]),
    ],
)
def test_numbers(column, cells, mark, expected):
    assert column(*cells, decimal=mark) == expected


@pytest.mark.parametrize(
    ("cells", "mark"), [(["1,5"], None), (["1,234", "7"], None), (["1.234", "7"], None), (["1.5"], ",")]
)
def test_a_doubtful_number_names_the_option(column, cells, mark):
    with pytest.raises(ConnectorError, match=rf"column 'x' holds '{cells[0]}'.*--decimal"):
        column(*cells, decimal=mark)


@pytest.mark.parametrize(
    "cells",
    [
        ["2024-02-01T15:04:00", "2024-01-31"],
        ["2024-02-01 16:04:00+01:00", "2024-01-31 00:00:00 UTC"],
        ["2024-02-01 10:04:00 -0500", "2024-01-31 05:30 +05:30"],
        ["01/02/2024 11:34:00 -0330", "31/01/2024 01:00:00 +01"],
        ["2/1/24 4:04 PM GMT+01:00", "1/31/24 12:00 AM UTC"],
        ["2024-02-01 3:04 PM", "2024.01.31"],
        ["01/02/24 15:04", "31/01/24"],
        ["01/02/2024 15:04", "31/01/2024"],
        ["2/1/24 3:04 PM", "1/31/24"],
        ["01.02.2024 15:04:00", "31.01.2024"],
        ["2024/02/01 15:04", "2024/1/31"],
        ["1 Feb 2024 15:04", "31-Jan-24"],
        ["February 1, 2024, 3:04 pm", "Jan 31, 2024"],
    ],
)
def test_dates(column, cells):
    day = "2024-01-31T00:00:00" if ":" in cells[1] else "2024-01-31"
    assert column(*cells, name="time") == ["2024-02-01T15:04:00", day]


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        (["01/02/2024", "03/04/2024"], "either may come first"),
        (["13/02/2024", "02/13/2024"], "some have the day first"),
        (["Lunch", "Dinner"], "fields.time"),
    ],
)
def test_a_doubtful_time_is_refused(column, cells, cause):
    with pytest.raises(ConnectorError, match=cause):
        column(*cells, name="time")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (CLEAN + "9,1\n" + FIRST, "row 4 has fewer cells than the header"),
        (CLEAN + FIRST.strip() + ",extra\n", "row 4 has a value in a column with no name"),
        ("a,b\n" + "1,2\n" * 25_000 + "1,2,3,4,5\n", "row 25002 has a value in a column with no name"),
        (CLEAN.replace("zip", "city"), "2 columns named 'city'"),
        (CLEAN.replace("zip", "Is Fraud").replace("is_fraud", "IS_FRAUD"), "2 columns named 'is_fraud'"),
        (CLEAN.replace("Zürich", '"Zürich'), "quotes"),
        (CLEAN.encode("latin-1"), "not UTF-8"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
        ("", "is empty"),
        ("amount\n1\n2\n", "only one column"),
        ("note,is_fraud\n" + '"say \\"no\\"",1\n', "quotes of the row on line 2"),
        ("a," * 10_000 + "b\n", "10,001 columns, over the limit"),
    ],
    ids=range(12),
)
def test_a_malformed_table_is_refused_in_one_line(read, content, cause):
    with pytest.raises(ConnectorError, match=cause) as refusal:
        read(content)
    assert "\n" not in str(refusal.value) and "Zürich" not in str(refusal.value)


def test_a_cut_gzip_or_parquet_file_is_refused(read):
    with pytest.raises(ConnectorError, match="cannot read"):
        read(gzip.compress((CLEAN + FIRST * 50).encode())[:-20], "in.csv.gz")
    with pytest.raises(ConnectorError, match="cannot read"):
        read(b"PAR1 and no more", "in.parquet")


def test_digits_after_a_clock_are_not_taken_for_a_fraction(column):
    cells = column("31/01/2024 10:00:00.5", "31/01/2024 10:00", "31/01/2024 10:00:00 0500", name="time")
    assert cells == ["2024-01-31T10:00:00.5", "2024-01-31T10:00:00", "31/01/2024 10:00:00 0500"]


@pytest.mark.parametrize("amount", ["5", "low"])
def test_a_value_that_is_the_labels_name_makes_no_header(read, amount):
    rows = read(f"id,status,amount\na,fine,{amount}\nb,is fraud,{amount}\nc,fine,{amount}\n")
    assert [row["status"] for row in rows] == ["fine", "is fraud", "fine"]


def test_whole_decimals_in_parquet_keep_every_digit(tmp_path):
    ids = [10**37 + 1, 1_700_000_000_000_000_001]
    pq.write_table(pa.table({"id": pa.array(ids, pa.decimal128(38, 0))}), tmp_path / "in.parquet")
    assert [record.value["id"] for record in read_records(tmp_path / "in.parquet", **LAYOUT)] == ids


def test_parquet_keeps_its_types(tmp_path):
    moment = datetime.datetime(2024, 1, 31, 10, tzinfo=datetime.UTC)
    columns = {
        "Time": [moment, None],
        'a "b"; --': ["007", "NA"],
        "price": [decimal.Decimal("12.50"), None],
        "share": pa.array([0.1, float("nan")], pa.float32()),
        "words": [["a", "b"], None],
        "user": [{"age": 3}, {"age": None}],
        "Is Fraud": [True, False],
        "__index_level_0__": [4, 5],
    }
    pq.write_table(pa.table(columns), tmp_path / "in.parquet")
    first, second = (record.value for record in read_records(tmp_path / "in.parquet", **LAYOUT))
    assert datetime.datetime.fromisoformat(first.pop("time")) == moment
    assert list(first.values()) == ["007", 12.5, 0.1, ["a", "b"], {"age": 3}, True]
    assert second == {'a "b"; --': "NA", "user": {"age": None}, "is_fraud": False}


def test_it_says_how_each_column_was_read(tmp_path, caplog):
    caplog.set_level("INFO")
    source = tmp_path / "in.csv"
    source.write_text("weight,zip,n,time\n5 kg,02134,1,45304\n6 kg,90210,2,45305\n7 kg,10001,many,45306\n")
    echo(source, tmp_path / "out.jsonl", layout=Layout(times=("time",)))
    assert "read as text (codes such as '02134'): 'zip'" in caplog.text
    assert "read as numbers: 'n'" in caplog.text
    assert "'n' has text such as 'many' in 1 of 3 cells" in caplog.text
    assert "read as text: 'weight'" in caplog.text
    assert "no column is 'label', so nothing is learned: set --label to one of 'weight', 'zip'" in caplog.text


@pytest.mark.parametrize("before", [0, 200_000])
def test_a_line_break_in_a_cell_loses_and_repeats_no_row(read, before):
    rows = read("n,note\n" + f"0,{'x' * 40}\n" * before + '1,"two\nlines"\n2,last\n')
    assert len(rows) == before + 2
    assert rows[before:] == [{"n": 1, "note": "two\nlines"}, {"n": 2, "note": "last"}]


def test_a_wide_table(read):
    names = [f"f{number}" for number in range(600)]
    rows = read(",".join(names) + "\n" + (",".join(["1.5", "x", "7"] * 200) + "\n") * 100)
    assert rows == [dict(zip(names, [1.5, "x", 7] * 200, strict=True))] * 100


def test_a_request_to_stop_ends_a_long_query(tmp_path):
    with contextlib.closing(Database(str(tmp_path / "in.csv"))) as database, pytest.raises(Stopped):
        database.stopping = lambda: True
        database.all("SELECT max(hash(range)) FROM range(10000000000000)")


def test_columns_inside_a_private_object_are_text_and_stay_out_of_the_log(tmp_path, caplog):
    caplog.set_level("INFO")
    (tmp_path / "in.csv").write_text("card.number,card.pin,label\n0411,1234,1\n")
    [record] = read_records(tmp_path / "in.csv", text=("card",))
    assert record.value == {"card.number": "0411", "card.pin": "1234", "label": 1}
    assert "0411" not in caplog.text
