"""Each config in docs/formats.md gives the scores of the same events with no envelope."""

import json
import re
from pathlib import Path

import pytest
import yaml

from deciban.config import load_config
from deciban.daemon.run import run
from deciban.events.envelopes import recognise
from tests.files.helpers import payments, write_lines

DOCS = (Path(__file__).parents[2] / "docs" / "formats.md").read_text()
ROWS = list(payments(200))


def connect(row):
    return {"schema": {"type": "struct", "fields": [{"field": name} for name in row]}, "payload": row}


def debezium(row, before=None):
    after = {name: row[name] for name in row if name != "time"}
    return {"before": before, "after": after, "op": "u" if before else "c", "ts_ms": row["time"] * 1000}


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
        return [json.loads(line) | {"time": None} for line in output.read_text().splitlines()], scorer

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


def test_a_row_that_is_updated_to_true_is_learned_as_a_yes(scored):
    records = []
    for row in ROWS:
        records.append(inserted := debezium(row | {"label": False}))
        records += [debezium(row, inserted["after"])] * row["label"]
    scores, scorer = scored(records, documented("Debezium"))
    yeses = [row["id"] for row in ROWS if row["label"]]
    assert [score["id"] for score in scores if score["kind"] == "correction"] == yeses
    learned = [row for row in scorer.state.learner.weights() if row.feature == "city"]
    assert sum(row.positives for row in learned) == pytest.approx(len(yeses), rel=0.05)


def test_envelopes_nest_and_plain_events_have_none():
    assert recognise([connect(debezium(ROWS[0]))])[1:4] == ("payload.after", None, "payload.ts_ms")
    assert recognise(ROWS) is None and recognise([]) is None
