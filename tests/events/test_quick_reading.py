"""What is done to read quickly gives what the plain way gives."""

import json
import random
import subprocess
import sys
from datetime import UTC, datetime, timedelta, timezone

import pytest

from deciban.config import load_config
from deciban.events.decode import Decoder
from deciban.events.event import NEVER, EventReader
from deciban.events.features import FeatureReader
from deciban.events.rejects import Rejected
from deciban.events.sample import flatten
from deciban.events.values import read_time
from deciban.names import EVENTS, LABELS
from deciban_connectors.contract import Record


def moments(rng, count):
    for _ in range(count):
        start, days = rng.choice([(datetime(2, 1, 1), 3_650_000), (datetime(1965, 1, 1), 30_000)])
        moment = start + timedelta(
            rng.randrange(days), rng.choice([0, 3600, rng.randrange(86_400)]), rng.choice([0, 999_999, 1234])
        )
        yield moment.replace(tzinfo=rng.choice([None, UTC, timezone(timedelta(minutes=-210))]))


def test_a_time_is_its_timestamp_to_the_last_bit_and_has_its_hour_and_weekday():
    rng = random.Random(0)
    reader = FeatureReader(load_config({"fields": {"times": ["at"]}}, need_io=False).fields)
    for moment in moments(rng, 5000):
        text = moment.isoformat(rng.choice("Tt ")).replace("+00:00", rng.choice("Zz")) + rng.choice(["", " "])
        utc = moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
        assert read_time(text) == read_time(moment) == utc.timestamp()
        if 1965 <= utc.year < 2050:  # further off, a float has no microseconds
            assert reader.read({"at": text}) == {"at:hour": utc.hour, "at:weekday": utc.ctime()[:3]}


@pytest.mark.parametrize(
    "fields",
    [
        {"times": ["time"], "entities": ["card"]},
        {"times": ["time", "due"], "time_formats": {"time": "days"}},
        {"times": ["features.time"]},
        {"times": ["time"], "time": "features.time"},
        {"times": ["clock", "due"], "time": ["time", "clock"]},
        {"times": ["time"], "time": "after.time", "features": "after"},
    ],
)
def test_the_time_that_was_read_gives_the_features_that_reading_it_again_does(fields):
    rng, config = random.Random(1), load_config({"fields": fields}, need_io=False)
    reader, again = EventReader(config), FeatureReader(config.fields)
    times = [it.isoformat() for it in moments(rng, 20)] + ["2024-03-01", 19_000, "", "soon", "9999-12-31"]

    def some():
        values = {"time": rng.choice(times), "due": rng.choice(times), "clock": "10:30", "card": "c", "n": 1}
        return {name: value for name, value in values.items() if rng.random() < 0.7}

    def outcome(read, *arguments):
        try:
            return json.dumps(read(*arguments))
        except Rejected as error:
            return str(error)

    compared = 0
    for _ in range(2000):
        value = {"id": "a", "label": True, "op": rng.choice("cu"), "ts_ms": 1.7e12} | some()
        value |= {name: some() for name in ("features", "after") if rng.random() < 0.6}
        records = [Record(value, 1, arrival=rng.choice([None, 1.6e9]), input=rng.choice([EVENTS, LABELS]))]
        reader.read_all(records, Decoder(None, config.fields).decode(records))
        if (event := records[0].decoded).error is None:
            time, compared = None if event.start == NEVER else event.start, compared + 1
            assert outcome(reader.features, event, False) == outcome(again.read, value, time)
    assert compared > 500


def test_a_flat_row_is_flattened_as_it_would_be_inside_an_object():
    rng = random.Random(2)
    for _ in range(1000):
        row = {rng.choice(["a", "b", "c", ""]): rng.choice([0, 1.5, False, "x", "", None, []]) for _ in "abc"}
        assert flatten(row) == {name[2:]: value for name, value in flatten({"o": row}).items()}


def test_a_run_on_json_lines_imports_nothing_heavy(tmp_path):
    (tmp_path / "in.jsonl").write_text('{"id": "a", "amount": 1, "label": true}\n')
    script = """
import sys
from deciban.cli import main
main(["run", "--input", "in.jsonl", "--output", "out.jsonl", "--state", "state"])
sys.exit(sorted({"numpy", "duckdb", "river", "narwhals", "aiohttp", "kafka"} & sys.modules.keys()) or 0)
"""
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
