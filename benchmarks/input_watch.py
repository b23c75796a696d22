"""Whether the watch on the input stays quiet on real streams, how soon it names a break, and its cost.

    python -m benchmarks.input_watch adult.jsonl.gz payments.parquet ...

Each stream goes through the daemon's engine as it is, a table with its labels at `label_time` and the
config that `deciban init` writes. The watch's sample is then played again with one of the three strongest
fields broken from the middle on. No model needs to see that, since the watch judges a field by its past.
"""

import argparse
import logging
import statistics
import subprocess
import sys
import tempfile
import time
from types import SimpleNamespace

import duckdb
import msgspec

from benchmarks.streams import read_rows, stream_name
from deciban.config import load_config
from deciban.daemon.engine import Engine
from deciban.events.derived import by_spelling, sources
from deciban.monitor.watch import Watch
from deciban.scoring.results import WATCH_EVERY
from deciban_connectors.contract import Batch, Record

BATCH = 500
GIVE_UP = 6_000  # events
BREAKS = {  # for numbers, and for other values
    "missing": (lambda value: None, lambda value: None),
    "type": (str, lambda value: len(str(value))),
    "unit or spelling": (lambda value: 100 * value, lambda value: f"x{value}"),
}


class Count(logging.Handler):
    def __init__(self):
        super().__init__(logging.WARNING)
        self.messages = []

    def emit(self, record):
        self.messages.append(record.getMessage())


def opened(path, limit):
    """A config, and the records in the order of their arrival."""
    if not path.endswith(".parquet"):
        rows = [{"features": row["features"], "label": row["label"]} for row in read_rows(path)]
        return load_config(None, {}, need_io=False), rows[:limit]
    with tempfile.NamedTemporaryFile(suffix=".yaml") as written:
        command = [sys.executable, "-m", "deciban", "init", path, "--label-time", "label_time"]
        subprocess.run(command, stdout=written, stderr=subprocess.DEVNULL, check=True)
        config = load_config(written.name, {}, need_io=False)
    table, timeline = duckdb.read_parquet(path).limit(limit), []
    for values in table.fetchall():
        row = dict(zip(table.columns, values, strict=True))
        label = {"id": row["id"], "time": row.pop("label_time"), "label": row.pop("label")}
        timeline += [row, label] if label["time"] is not None else [row]  # some noes are never reported
        end = row["time"]
    return config, sorted((row for row in timeline if row["time"] <= end), key=lambda row: row["time"])


def run(config, rows):
    """For each batch the sample and the model's ranking, and the share of CPU time that the watch took."""
    engine, watch, batches, watching, scoring = Engine(config), Watch(), [], 0.0, 0.0
    engine.start()
    engine.assign(0, 1)
    learner, derivations = engine.scorer.state.learner, engine.scorer.state.derivations
    for first in range(0, len(rows), BATCH):
        records = [Record(msgspec.json.encode(row), first) for row in rows[first : first + BATCH]]
        started = time.process_time()
        engine.decode(records)
        _, results = engine.process(Batch(records))
        scored = time.process_time()
        watch.observe(results.watched, results.decisions, learner, derivations)
        scoring, watching = scoring + scored - started, watching + time.process_time() - scored
        counts = {name: getattr(learner, name) for name in ("labels", "positives", "negatives")}
        model = SimpleNamespace(**counts, summaries=learner.summaries().copy, derivations=derivations)
        batches.append((results.watched, model))
    return batches, watching / scoring


def strongest_fields(sample, model):
    names = [row.feature for row in model.summaries() if isinstance(row.feature, str)]
    fields = dict.fromkeys(field for name in names for field in sources(name, by_spelling) or [name])
    return [field for field in fields if any(field in features for features, _ in sample)][:3]


def events_to_notice(batches, field, break_number, break_other):
    def broken(value):
        if isinstance(value, list):
            return [each for each in map(broken, value) if each is not None]
        return (break_number if type(value) in (int, float) else break_other)(value)

    watch, events = Watch(), 0
    for number, (sample, model) in enumerate(batches):
        if number >= len(batches) // 2:
            sample = [(x | {field: broken(x[field])} if field in x else x, score) for x, score in sample]
            events += WATCH_EVERY * len(sample)
        watch.observe(sample, {}, model, model.derivations)
        if events > GIVE_UP:
            break
        if events and any(each.feature == field for each in watch.changed):
            return events
    return None


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("streams", nargs="+")
    parser.add_argument("--limit", type=int, default=10**9, help="events of each stream")
    args = parser.parse_args()
    logging.getLogger("deciban.monitor.watch").addHandler(count := Count())
    print(
        f"{'stream':<13}{'records':>11}{'warnings':>10}{'cost':>7}{'breaks named':>14}{'median events':>15}"
    )
    for path in args.streams:
        config, rows = opened(path, args.limit)
        count.messages = warnings = []
        batches, cost = run(config, rows)
        count.messages = []
        line = f"{stream_name(path):<13}{len(rows):>11,}{len(warnings):>10}{cost:>7.1%}"
        if len(rows) >= 10_000:  # a past, and then room for the break
            fields = strongest_fields(*batches[len(batches) // 2])
            delays = [events_to_notice(batches, field, *how) for field in fields for how in BREAKS.values()]
            named = [delay for delay in delays if delay]
            line += f"{f'{len(named)} of {len(delays)}':>14}{statistics.median(named or [0]):>15,.0f}"
        print(line, *warnings, sep="\n    ", flush=True)


if __name__ == "__main__":
    main()
