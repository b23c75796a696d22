"""`init` finds the time however it is written, says how, and says what is lost without one."""

import random
from pathlib import Path

import pytest

from deciban import Scorer
from tests.evaluation.exports import DAY, PAYMENTS, PLAIN, START, essence, rewritten, spelled
from tests.files.helpers import write_lines

pytestmark = pytest.mark.long


def as_(pattern, kind=str):
    return lambda row: kind(spelled(row["time"], pattern))


FORMS = {
    "hours": ({"time": as_("%Y%m%d%H")}, {"time": "%Y%m%d%H"}),
    "short hours": ({"hour": as_("%y%m%d%H")}, {"hour": "%y%m%d%H"}),
    "compact": ({"created": as_("%Y%m%d%H%M%S")}, {"created": "%Y%m%d%H%M%S"}),
    "day first": (
        {"Paid On": as_("%d/%m/%Y %H:%M"), "Order Date": as_("%d/%m/%Y")},
        {"Paid On": "day_first"},
    ),
    "basic": ({"time": as_("%Y%m%dT%H%M%SZ")}, {}),
    "sas": ({"txn_dt": as_("%d%b%Y:%H:%M:%S")}, {"txn_dt": "%d%b%Y:%H:%M:%S"}),
    "milliseconds": ({"ts": lambda it: 1000 * it["time"]}, {"ts": "milliseconds"}),
    "spreadsheet": ({"date": lambda it: it["time"] / DAY + 25_569}, {"date": "spreadsheet"}),
    "from an origin": ({"TransactionDT": lambda it: it["time"] - START}, {"TransactionDT": "seconds"}),
    "hours from an origin": ({"hour": lambda it: (it["time"] - START) // 3600}, {"hour": "hours"}),
    "date and clock": ({"txn_date": as_("%Y-%m-%d"), "txn_time": as_("%I:%M %p")}, {}),
    "date and time": ({"date": as_("%m/%d/%Y"), "time": as_("%H:%M:%S")}, {"date": "month_first"}),
    "date and hour": ({"date": as_("%Y%m%d"), "hour": as_("%H", int)}, {"date": "%Y%m%d", "hour": "hours"}),
    "both compact": (
        {"order_date": as_("%Y%m%d"), "order_time": as_("%H%M%S", int)},
        {"order_date": "%Y%m%d", "order_time": "%H%M%S"},
    ),
    "calendar": (
        {"Year": as_("%Y"), "Month": as_("%b"), "Day": as_("%d", int), "Clock": as_("%H:%M")},
        {"Year": "%Y", "Month": "%b", "Day": "%d"},
    ),
}


def inputs():
    """Of the histories, which no origin changes."""
    lines = [line.split(",") for line in Path("inputs.csv").read_text().splitlines()]
    return [
        [cell for name, cell in zip(lines[0], line, strict=True) if name.startswith("card:s")]
        for line in lines
    ]


@pytest.mark.parametrize("form", FORMS)
def test_a_time_is_found_and_its_format_written(judged, form):
    columns, formats = FORMS[form]
    judged(PLAIN, config=True)
    judged("table0.csv", "--config", "config.yaml", "--features", "inputs.csv")
    expected = inputs()
    judged(rewritten(PLAIN, "time", **columns), config=True)
    fields = judged.config["fields"]
    assert fields["entities"] == ["card"] and formats.items() <= fields.get("time_formats", {}).items()
    figures = judged("table0.csv", "--config", "config.yaml", "--features", "inputs.csv")
    assert inputs() == expected and len(expected[0]) > 1 and figures["warnings"] == []

    # The same config reads JSON, and with none the rows are still put in order.
    rows = rewritten(PLAIN, "time", **columns)
    judged(write_lines(Path("rows.jsonl"), rows), "--config", "config.yaml", "--features", "inputs.csv")
    assert inputs() == expected
    assert essence(judged(rows[::-1])) == essence(judged(rows))


@pytest.mark.parametrize("pattern", [None, "%Y%m%d%H%M%S"])
def test_a_column_that_is_named_as_the_labels_time_needs_no_times_name(judged, pattern):
    rows = rewritten(
        PAYMENTS, "known", x=lambda it: spelled(it["known"], pattern) if pattern else it["known"]
    )
    expected = essence(judged(PAYMENTS, "--label-time", "known"))
    assert essence(judged(rows, "--label-time", "x")) == expected
    labels = [{"id": it["id"], "label": it["label"], "x": it["x"]} for it in rows]
    assert essence(judged(rewritten(rows, "x", "label"), "--labels", labels, "--label-time", "x")) == expected


def test_a_label_time_shares_the_events_origin_and_minus_one_is_never(judged):
    def rows(origin, never):
        times = {"timestamp": lambda it: it["time"] - origin}
        times["label_timestamp"] = lambda it: it["known"] - origin if it["label"] else never
        return rewritten(PAYMENTS, "time", "known", **times)

    late = "--label-time", "label_timestamp"
    expected = judged(rows(0, ""), *late)
    assert essence(judged(rows(START, -1), *late)) == essence(expected)
    judged(rows(START, -1), config=True)
    assert judged.config["labels"]["on_expiry"] == "negative" and "from an origin" in judged.errors


@pytest.mark.parametrize("order", ["received_at", "card"])
def test_the_clock_of_a_device_is_not_the_time(judged, order):
    times = {"device_timestamp": lambda it: spelled(it["time"] - 365 * DAY * (it["card"] in ("c1", "c2")))}
    rows = rewritten(PLAIN, "time", **times, received_at=lambda it: spelled(it["time"] + 2))
    judged(sorted(rows, key=lambda it: it[order]), config=True)
    assert judged.config["fields"]["time"] == "received_at"


def test_nor_is_the_time_of_a_customers_signup(judged):
    rows = rewritten(
        PLAIN,
        "time",
        purchase_time=lambda it: it["time"],
        signup_time=lambda it: START - 999 * int(it["card"][1:]),
    )
    judged(sorted(rows, key=lambda it: it["signup_time"]), config=True)
    assert judged.config["fields"]["time"] == "purchase_time"


def test_dates_of_birth_around_1970_have_their_columns_unit(judged):
    rng = random.Random(6)
    born = {it["id"]: rng.randrange(-3000, 3000) * DAY for it in PLAIN} | {1: DAY}

    def figures(write):
        rows = rewritten(PLAIN, born_at=lambda it: write(born[it["id"]]))
        return judged(write_lines(Path("rows.jsonl"), rows), config="fields: {times: [born_at]}")

    found = figures(lambda it: 1000 * it)
    assert essence(found) == essence(figures(spelled))
    assert "'born_at' is read as 'milliseconds'" in found["warnings"][0]
    scorer = Scorer({"fields": {"times": ["born_at"]}})
    scorer.process({"id": 1, "time": START, "born_at": 1000 * 400 * DAY})
    assert scorer.case(1)["inputs"]["born_at:days_ahead"] == 400 - START / DAY


def test_what_is_lost_with_no_time_or_no_entity_is_said(judged):
    figures = judged(rewritten(PLAIN, "time"), config=True)
    assert "no time, so there are no histories" in judged.errors and "no histories" in figures["notes"][-1]
    assert "no histories" in judged("table0.csv", config="fields: {entities: [card]}")["warnings"][0]
    judged(rewritten(PLAIN, "card"), config=True)
    assert (
        "fields.entities" in judged.errors
        and "# CHECK: no field looks like a card" in Path("config.yaml").read_text()
    )


def test_a_length_of_time_is_no_time(judged):
    rng = random.Random(7)
    rows = rewritten(
        PLAIN, time=lambda _: rng.randrange(600), response_time=lambda _: rng.randrange(40_000, 50_000)
    )
    judged(rows, config=True)
    assert judged.config["fields"]["time"] == [] and "times" not in judged.config["fields"]


def test_digits_with_a_point_can_be_an_entity_and_retries_make_none(judged):
    columns = {"user_pseudo_id": lambda it: f"4848{it['card'][1:]}.1491946611"}
    columns["token"] = lambda it: f"t{it['id'] - (it['id'] % 15 == 0)}x"
    judged(rewritten(PLAIN, "card", **columns), config=True)
    assert (judged.config["fields"]["entities"], judged.config["fields"]["ignore"]) == (
        ["user_pseudo_id"],
        ["token"],
    )


@pytest.mark.parametrize(
    ("form", "written", "iso"),
    [
        ("%d%m%Y", 1032025, "2025-03-01"),
        ("%Y%m%d", "2025-03-01T09:00Z", "2025-03-01T09:00Z"),
        ("%Y%m%d", 99991231, None),
        ("%Y%m%d", 0, None),
        ("%Y%m%d", 1740787200, ValueError),
        ("day_first", "01/02/2024", "2024-02-01"),
        ("month_first", "01/02/2024", "2024-01-02"),
        ("spreadsheet", 61.5, "1900-03-01T12:00Z"),
        ("days", 20148, "2025-03-01"),
        ("seconds", 1740787200000, ValueError),
        ("milliseconds", 2**63 - 1, None),
    ],
)
def test_a_format_says_how_a_daemon_reads_a_time(form, written, iso):
    def read(value, formats):
        scorer = Scorer({"fields": {"times": ["at"], "time_formats": formats}})
        scorer.process({"id": 1, "time": START, "x": 1, "at": value})
        return scorer.case(1)["inputs"]

    if iso is ValueError:
        with pytest.raises(ValueError, match="time_formats"):
            read(written, {"at": form})
    else:
        assert read(written, {"at": form}) == read(iso, {})


@pytest.mark.parametrize("form", ["yyyyMMdd", "%Q", "%d %d"])
def test_an_unknown_format_is_refused(judged, form):
    assert "must be a pattern such as" in judged(
        PLAIN, config=f"fields: {{time_formats: {{time: '{form}'}}}}"
    )
