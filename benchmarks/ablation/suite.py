"""The streams, prepared once, and what a build of deciban scores on them."""

import pickle
import random
import subprocess
import sys
from statistics import fmean
from typing import NamedTuple

from benchmarks import raw_events
from benchmarks.streams import read_examples
from benchmarks.useless_features import thinned

TABLES = [
    *("adult", "bananas", "diamonds", "electricity", "flights", "mammography"),
    *("movies", "mushrooms", "phishing", "shuttle", "sms", "weather"),
]
THINNED = {f"{name}-rare": name for name in ("adult", "diamonds", "flights", "movies", "shuttle")}
THINNED_RATE = 0.005
# The rows to play of each raw stream. Where labels take months, its first rows would be all cold start.
LATE = {
    "bookings": slice(0, None, 5),
    "ci_builds": slice(20_000),
    "flights-late": slice(15_000),
    "noshows": slice(0, None, 5),
    "pull_requests": slice(20_000),
    "retail_returns": slice(0, None, 10),
    "traffic_fines": slice(0, None, 5),
}
RARE = {"installs": slice(60_000), "payments": slice(150_000)}
RAW = LATE | RARE
GROUPS = {"tables": TABLES, "late labels": [*LATE], "rare yeses": [*RARE, *THINNED]}
STREAMS = [*TABLES, *THINNED, *RAW]


class Result(NamedTuple):
    loss: float
    scores: int  # a hash of them all
    precision: float | None = None  # on the Handbook's test week, if the stream reaches it


class Suite:
    def __init__(self, data, names, rows, folder):
        """Each stream is cut to its first `rows`: None for the usual cut, and 0 for no cut."""
        self.tables, self.replays, tables = folder / "tables.pickle", {}, {}
        for name in names:
            if name in RAW:
                path = data / ("flights.jsonl.gz" if name == "flights-late" else f"{name}.parquet")
                table = raw_events.read_table(path)[RAW[name] if rows is None else slice(rows or None)]
                (folder / name).mkdir()
                self.replays[name] = raw_events.Replay(table, raw_events.initial_config(path), folder / name)
            else:
                examples = read_examples(data / f"{THINNED.get(name, name)}.jsonl.gz")
                examples = thinned(examples, THINNED_RATE, random.Random(0)) if name in THINNED else examples
                tables[name] = examples[: rows or None]
        self.tables.write_bytes(pickle.dumps(tables))

    def results(self, environment):
        command = [sys.executable, "-m", "benchmarks.ablation.tables", self.tables]
        tables = pickle.loads(subprocess.check_output(command, env=environment))
        results = {name: Result(fmean(losses), hash(tuple(losses))) for name, losses in tables.items()}
        return results | {name: judged(name, it.scored(environment)) for name, it in self.replays.items()}


def judged(name, table):
    precision = None
    if name == "payments":
        week = raw_events.handbook_week(table, *raw_events.TEST_WEEK)
        precision = raw_events.precision(week) if week["day"].max() == 6 else None
    return Result(raw_events.loss(table[len(table) // 2 :]), hash(tuple(table["probability"])), precision)
