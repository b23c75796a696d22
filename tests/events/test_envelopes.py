"""Each config in docs/formats.md gives the scores of the same events with no envelope."""

import base64
import json
import re
from pathlib import Path

import pytest
import yaml

from deciban import Scorer
from deciban.config import load_config
from deciban.daemon.run import run
from deciban.events.envelopes import recognise
from tests.files.helpers import payments, write_lines

DOCS = (Path(__file__).parents[2] / "docs" / "formats.md").read_text()
ROWS = list(payments(200))


def connect(row):
    return {"schema": {"type": "struct", "fields": [{"field": name} for name in row]}, "payload": row}


def debezium(row, op="r", delay=10**7, before=None):
    after = {name: row[name] for name in row if name != "time"} | {"created_at": row["time"]}
    return {"before": before, "after": after, "op": op, "ts_ms": (row["time"] + delay) * 1000}


def cloud_event(row):
    data = {name: row[name] for name in row if name != "time"}
    return {"specversion": "1.0", "id": "m" + row["id"], "source": "/shop", "time": row["time"], "data": data}


def documented(heading):
    return yaml.safe_load(re.search(rf"### {heading}\n.*?```yaml\n(.*?)```", DOCS, re.DOTALL)[1])


@pytest.fixture
def scored(tmp_path):
    def scored(records, sections):
        source, output = write_lines(tmp_path / "in.jsonl", records), tmp_path / "out.jsonl"
        files = {"input": {"file": str(source)}, "output": {"file": str(output)}}
        scorer = run(load_config(None, files | sections))
        blanked = {"time": None, "model_id": None}
        return [json.loads(line) | blanked for line in output.read_text().splitlines()], scorer

    return scored


@pytest.mark.parametrize(
    ("heading", "wrap"), [("Kafka Connect", connect), ("Debezium", debezium), ("CloudEvents", cloud_event)]
)
def test_an_envelope_changes_no_score(scored, heading, wrap):
    config, records = documented(heading), list(map(wrap, ROWS))
    config.get("labels", {})["window"] = "10m"
    scores, _ = scored(records, config)
    assert scores == scored(ROWS, config | {"fields": {}})[0]
    assert len(scores) == len(ROWS) and scores[-1]["reasons"]
    envelope = recognise(records)
    assert heading in envelope.name and envelope.features == config["fields"]["features"]
    assert envelope.corrections == ("labels" in config)


@pytest.mark.parametrize("has_before", [False, True])
def test_rows_that_turn_true_are_scored_as_events_with_late_yeses(scored, has_before):
    changes, plain = [], []
    for row in ROWS:
        changes.append(inserted := debezium(row | {"label": False}, "c", 0))
        plain.append({name: row[name] for name in row if name != "label"})
        before = inserted["after"] if has_before else None
        changes.append(debezium(row | {"label": False, "city": "moved"}, "u", 0.25, before))
        plain.append({"id": row["id"], "time": row["time"] + 0.25, "city": "moved"})
        if row["label"]:
            changes.append(debezium(row, "u", 0.5, before))
            plain.append({"id": row["id"], "time": row["time"] + 0.5, "label": True})
    config = documented("Debezium")
    config["labels"]["window"] = "10m"
    scores, _ = scored(changes, config)
    assert [score["id"] for score in scores if score["kind"] == "score"] == [row["id"] for row in ROWS]
    assert scores == scored(plain, config | {"fields": {}})[0]


def test_a_row_that_turns_false_again_takes_its_yes_back(scored):
    changes = [debezium(ROWS[0] | {"label": bool(n % 2)}, op, n) for n, op in enumerate("cuu")]
    scores, _ = scored(changes, documented("Debezium"))
    assert [(score["kind"], score.get("label")) for score in scores] == [
        ("score", None),
        ("outcome", True),
        ("correction", False),
    ]


def test_an_insert_is_published_as_a_score_where_its_no_is_a_label_too(scored):
    changes = [debezium(ROWS[0] | {"label": label}, op, label) for label, op in [(False, "c"), (True, "u")]]
    scores, _ = scored(changes, {"fields": documented("Debezium")["fields"]})
    assert [score["kind"] for score in scores] == ["score", "outcome", "correction"]


@pytest.mark.parametrize(
    ("earlier", "unavailable"),
    [
        ("plain", "__debezium_unavailable_value"),
        ("cGxhaW4=", base64.b64encode(b"__debezium_unavailable_value").decode()),
        (["plain"], ["__debezium_unavailable_value"]),
    ],
)
def test_a_column_that_an_update_left_out_keeps_its_value(earlier, unavailable):
    scorer, row = Scorer(documented("Debezium")), {"id": "1", "time": 1_750_000_000}
    scorer.process(debezium(row | {"note": earlier, "amount": 1}, "c", 0))
    scorer.process(debezium(row | {"note": unavailable, "amount": 2}, "u", 1))
    assert scorer.case("1")["inputs"] == {"note": earlier, "amount": 2}


def test_envelopes_nest_and_plain_events_have_none():
    assert recognise([connect(debezium(ROWS[0]))])[1:4] == ("payload.after", None, "payload.ts_ms")
    assert recognise(ROWS) is None and recognise([]) is None
