"""Raw events with late labels, through `deciban init` and `deciban run`.

    python -m benchmarks.raw_events FOLDER [payments flights ...]

FOLDER holds flights.jsonl.gz and a Parquet file for each other stream, with `id`, `time`, `label` and
`label_time`. The daemon gets each event without its label, and the label as a record at `label_time`.
A row with no `label_time` is a no that is never reported. With a trees-raw.json there, which has a peer's
losses as {stream: loss}, it also gives the ratios to those.

The peer in docs/benchmarks.md is LightGBM (31 leaves, a rate of 0.06, early stopping), retrained ten times
over the second half on the latest 200,000 rows that had matured. It has the raw fields, hours, weekdays and
lead times, and for each entity its counts, rates of yeses, last outcomes, ages and usual numbers.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path
from statistics import geometric_mean

import polars as pl
import yaml
from sklearn.metrics import average_precision_score, log_loss

DECIBAN = [sys.executable, "-m", "deciban"]
# The most log loss that each may have on its second half: what it has had, and under 1.03 times the trees'.
LIMITS = {
    "installs": 0.00743,
    "ci_builds": 0.463,
    "retail_returns": 0.0881,
    "pull_requests": 0.37,
    "noshows": 0.3727,
    "bookings": 0.473,
    "traffic_fines": 0.64,
}
FILES = {name: f"{name}.parquet" for name in (*LIMITS, "payments")} | {"flights": "flights.jsonl.gz"}
TEST_WEEK, EARLIER_WEEKS = (8, 8), [(6, 27), (7, 4), (7, 11), (7, 18), (7, 25)]  # their first days, in 2018


def read_table(path):
    return pl.read_parquet(path) if path.suffix == ".parquet" else pl.read_ndjson(path)


def initial_config(path):
    command = [*DECIBAN, "init", path, "--label-time", "label_time"]
    return yaml.safe_load(subprocess.run(command, capture_output=True, check=True).stdout)


def as_records(table):
    """Lines of JSON in time order. At a tie the event comes first, so that it cannot see that label."""
    events = table.drop("label", "label_time")
    labels = table.select("id", pl.col("label_time").alias("time"), "label")
    labels = labels.filter(pl.col("time") <= table["time"].max())  # no other can change a score
    lines = [part.select("time", line=pl.struct(pl.all()).struct.json_encode()) for part in (events, labels)]
    return pl.concat(lines).sort("time", maintain_order=True)["line"]


class Replay:
    """A table as a daemon's input and config, written once to a folder, for any number of runs."""

    def __init__(self, table, config, folder):
        self.table, self.config, self.scores = table, folder / "config.yaml", folder / "out.jsonl"
        events = folder / "in.jsonl"
        with events.open("w") as file:
            file.writelines(line + "\n" for line in as_records(table))
        output = {"file": str(self.scores), "kinds": ["score"], "reasons": 0}
        self.config.write_text(yaml.safe_dump(config | {"input": {"file": str(events)}, "output": output}))

    def scored(self, environment=None):
        """The table, with the probability that was published for each event."""
        run = subprocess.run([*DECIBAN, "run", self.config], env=environment, capture_output=True, text=True)
        if run.returncode:
            sys.exit(run.stderr)
        published = pl.read_ndjson(self.scores, schema={"id": pl.String, "probability": pl.Float64})
        self.scores.unlink()
        if len(published) != len(self.table):
            sys.exit(f"{len(published):,} scores for {len(self.table):,} events")
        return self.table.join(published, on="id", maintain_order="left")


def scored(table, config):
    with tempfile.TemporaryDirectory() as folder:
        return Replay(table, config, Path(folder)).scored()


def handbook_week(table, month, day):
    """The Fraud Detection Handbook's test set: a week, less the customers known by then to be compromised."""
    days = table.with_columns(
        day=(pl.col("time") - pl.datetime(2018, month, day)).dt.total_seconds() // 86400
    )
    frauds = days.filter("label", pl.col("day") >= -14).group_by("customer").agg(known=pl.min("day") + 8)
    week = days.filter(pl.col("day").is_between(0, 6)).join(frauds, on="customer", how="left")
    return week.filter(pl.col("known").is_null() | (pl.col("known") > pl.col("day")))


def precision(table):
    return average_precision_score(table["label"], table["probability"])


def loss(table):
    return log_loss(table["label"], table["probability"])


def payments(table, config):
    table = scored(table, config)
    earlier = [precision(handbook_week(table, *week)) for week in EARLIER_WEEKS]
    test = handbook_week(table, *TEST_WEEK)
    parts = [
        f"average precision {precision(test):.3f} on {len(test):,} rows with {test['label'].sum()} frauds",
        f"a mean of {sum(earlier) / len(earlier):.3f} on five earlier weeks",
        high_scores(table[len(table) // 2 :]),
    ]
    return "; ".join(parts), precision(test) >= 0.7


def second_half(name, losses, table, config):
    judged = scored(table, config)[len(table) // 2 :]
    losses[name] = loss(judged)
    constant = loss(judged.with_columns(probability=pl.col("label").mean()))
    line = f"log loss {loss(judged):.4g} on the second half, and {constant:.4g} for a constant"
    return f"{line}; {high_scores(judged)}", loss(judged) <= LIMITS[name]


def high_scores(table):
    bands = (table.filter(pl.col("probability").is_between(*band, "left")) for band in [(0.5, 0.9), (0.9, 1)])
    said = [
        f"{it['probability'].mean():.2f} said and {it['label'].mean():.2f} seen of {len(it):,}"
        for it in bands
        if len(it)
    ]
    return ", ".join(said) or "no score over 0.5"


def flights(table, config):
    derived, plain = loss(scored(table, config)), loss(scored(table, {}))
    return f"log loss {derived:.4f}, and {plain:.4f} with no config", derived <= plain


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("streams", nargs="*", default=list(FILES))
    arguments = parser.parse_args()
    missed, losses, peer = False, {}, arguments.folder / "trees-raw.json"
    for name in arguments.streams:
        path = arguments.folder / FILES[name]
        judge = {"payments": payments, "flights": flights}.get(name) or partial(second_half, name, losses)
        line, passed = judge(read_table(path), initial_config(path))
        print(f"{'ok    ' if passed else 'MISSED'} {name}: {line}", flush=True)
        missed |= not passed
    if losses and peer.exists():
        theirs = json.loads(peer.read_text())
        ratios = {name: ours / theirs[name] for name, ours in losses.items()}
        each = ", ".join(f"{name} {ratio:.3f}" for name, ratio in ratios.items())
        print(f"over the trees: {each}; geometric mean {geometric_mean(ratios.values()):.3f}")
    return missed


if __name__ == "__main__":
    sys.exit(main())
