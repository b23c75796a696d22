import base64
import json
import random

import pytest

from deciban.config.schema import Config, Fields
from deciban.daemon.first_events import FirstEvents
from deciban.events.doubts import Doubts
from deciban.events.event import EventReader
from deciban.events.sample import Sample
from deciban_connectors.contract import Record

_rng = random.Random(1)
CENTS = [round(_rng.lognormvariate(8, 1.5)) for _ in range(60)]


def events(form, name="amount"):
    return [{"id": str(n), name: form(it), "country": "NO", "label": "1"} for n, it in enumerate(CENTS)]


def doubts(rows, fields, decimal=None):
    sample = Sample()
    for row in rows:
        sample.add(Record(b"", 0), row)
    return Doubts(sample, fields, decimal)


def first_warnings(*arguments):
    return doubts(*arguments).warnings()


def decoded(rows, name="events"):
    records = [Record(json.dumps(row).encode(), 0, input=name) for row in rows]
    EventReader(Config()).read_all(records, rows)
    return records


def connect_decimal(cents):
    return base64.b64encode(cents.to_bytes(cents.bit_length() // 8 + 1)).decode()


@pytest.mark.parametrize(
    ("rows", "said"),
    [
        (events(str), "as categories, in ['amount']"),
        (events(lambda it: f"${it / 100:.2f}"), "fields.numbers"),
        (events(lambda it: {"$numberLong": str(it % 3)}), "in ['amount']"),
        (events(lambda it: {"value": f"{it}.50", "currency": "EUR"}), "in ['amount.value']"),
        (events(connect_decimal), "Kafka Connect's base64 format"),
        (events(lambda it: json.dumps({"amount": it}), "data"), "'data' holds JSON as text"),
        (events(lambda it: it % 100, "time"), "all times in 'time' fall on 1970-01-01"),
        (events(lambda it: 19_785 + it % 100, "time"), "written as 'days'"),
        (events(lambda it: 45_717.5 + it % 100, "time"), "written as 'spreadsheet'"),
        (events(lambda it: 20_240_101 + it % 28, "time"), "written as '%Y%m%d'"),
        (events(lambda it: 20_240_101_120_000 + it % 60, "time"), "'time' holds 202401011200"),
        (events(lambda it: repr({"amount": it}), "data"), "'data' holds JSON as text"),
        (events(lambda it: base64.b64encode(b'{"n": %d}' % it).decode(), "data"), "'data' holds JSON as"),
        (events(lambda it: [it / 101], "embedding"), "as categories, in ['embedding']"),
        (events(lambda it: [{"price": f"${it}.50"}], "items"), "as categories, in ['items.price']"),
        (events(lambda it: f"{it % 999} {'GM'[it % 2]}B", "size"), "'size' looks like quantities"),
        (events(lambda it: f"{it / 10} m", "distance"), "'distance' looks like quantities"),
        (events(lambda it: "<10" if it < 1000 else f"{it / 100}", "dose"), "'dose' looks like quantities"),
        (events(lambda it: f"{it // 60}m{it % 60}s", "took"), "'took' looks like quantities"),
        (events(lambda it: f"{it // 60}:{it % 60:02}", "took"), "'took' looks like quantities"),
        (events(lambda it: f"Decimal('{it / 100}')", "fee"), "'fee' looks like quantities"),
        (events(lambda it: it.to_bytes(4).decode("latin1")), "'amount' looks like quantities"),
        ([{"schema": {}, "payload": {"n": 1}}], "set fields.features to payload"),
    ],
)
def test_one_warning_names_the_mistake(rows, said):
    [warning] = first_warnings(rows, Fields())
    assert said in warning


@pytest.mark.parametrize(
    "rows",
    [
        events(int),
        events(str, "shopId"),
        events(str, "shop_id"),
        sorted(events(str, "ticket"), key=lambda it: int(it["ticket"])),
        events(lambda it: {"double": it / 100}),
        events(lambda it: f"{it % 9999:04X}", "batch"),
        events(lambda it: f"{it % 40}{'ABCD'[it % 4]}", "seat"),
        events(lambda it: [it, it + 1], "products"),
        events(lambda it: f"10.{it % 200}.0.1", "address"),
        events(lambda it: f"Chrome {it % 90}.0", "browser") * 3,
        events(lambda it: f"{10_000 + it % 80_000}{'-1234' * (it % 5 == 0)}", "postal"),
        events(lambda it: [{"price": it / 101}], "items"),
        events(lambda it: 1_700_000_000 + it, "time"),
        [],
    ],
)
def test_plain_events_get_none(rows):
    assert first_warnings(rows, Fields()) == []


def test_base64_decimals_are_named_though_they_are_listed_as_numbers():
    [warning] = first_warnings(events(connect_decimal), Fields(numbers=("amount",)))
    assert "Kafka Connect's base64 format" in warning
    assert first_warnings(events(lambda it: f"+{100 + it % 900}"), Fields(numbers=("amount",))) == []


@pytest.mark.parametrize("key", ["numbers", "categorical", "ignore", "private", "entities", "text"])
def test_a_field_that_the_config_has_settled_gets_none(key):
    assert first_warnings(events(str), Fields(**{key: ("amount",)})) == []


def test_a_private_value_in_a_wrapper_is_never_shown():
    rows = events(lambda it: {"value": f"{it}.50"})
    assert first_warnings(rows, Fields(private=("amount.value",))) == []


@pytest.mark.parametrize("key", ["entities", "times", "text", "numbers", "due", "weight"])
def test_a_name_that_no_event_has(key):
    [warning] = first_warnings(
        events(int), Fields(**{key: "amont" if key in ("due", "weight") else ("amont",)})
    )
    assert warning.startswith(f"fields.{key} names 'amont', which none of the first 60 events has")


def test_a_name_inside_a_list_of_objects_is_found():
    rows = events(lambda it: [{"price": f"${it}.50"}], "items")
    assert first_warnings(rows, Fields(numbers=("items.price",))) == []


def test_a_point_among_decimal_commas_needs_the_option():
    rows, fields = [{"amount": "64,5"}, {"amount": "1.234"}, {"amount": "3,25"}], Fields(numbers=("amount",))
    assert "set input.decimal to ','" in first_warnings(rows, fields)[0]
    assert first_warnings(rows, fields, ",") == []


def test_disguised_fields_are_named_as_features():
    rows = [{"data": row} for row in events(lambda it: f"{it / 100:.2f} €".replace(".", ","))]
    found = doubts(rows, Fields(features="data", id="data.id", label="data.label")).disguised()
    assert {name: it.decimal for name, it in found.items()} == {"amount": ","}


def test_the_daemon_says_each_thing_once_and_early(caplog):
    first = FirstEvents(Fields(ignore=("reason",)))
    first.note(decoded(events(str) * 2))
    assert len(caplog.records) == 1
    first.note(decoded([{"id": "1", "reason": "stolen"}], "labels"))
    first.note(decoded(events(str) * 20))
    first.warn()
    assert len(caplog.records) == 1


def test_a_deep_object_in_a_wrapper_is_not_followed():
    deep = {}
    for _ in range(5000):
        deep = {"a": deep}
    assert first_warnings([{"amount": {"units": 1, "nanos": 0, "currency": deep}}], Fields()) == []


def test_the_daemon_keeps_few_of_huge_events(caplog):
    FirstEvents(Fields(ignore=("reason",))).note(decoded([{"note": "x" * 900_000}] * 30))
    assert "none of the first 17 events" in caplog.text  # at 18,001 cells each
