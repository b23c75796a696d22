"""The main case, against a loop that only reads and writes each line with the standard `json`.

    python -m benchmarks.main_case payments.parquet [--kafka DRIVER]

The first 400,000 payments and their labels, a week later, with two entities, three reasons and a state
folder. Each side is a whole process, start-up included. With --kafka the same records also go through a
broker, exactly once, and that run is timed from its first output.
"""

import argparse
import json
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import polars as pl

from benchmarks.kafka_meters import running, throughput
from benchmarks.raw_events import as_records
from tests.broker.server import Broker

MAIN_CASE = {
    "fields": {"entities": ["customer", "terminal"], "times": ["time"]},
    "labels": {"window": "8d", "on_expiry": "negative"},
}
COPY = """
import json, sys
with open(sys.argv[1]) as lines, open(sys.argv[2], "w") as copy:
    for line in lines:
        copy.write(json.dumps(json.loads(line)) + "\\n")
"""


def timed(*arguments):
    """CPU and elapsed seconds."""
    before, started = resource.getrusage(resource.RUSAGE_CHILDREN), time.monotonic()
    subprocess.run([sys.executable, *arguments], check=True, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime, time.monotonic() - started


def from_file(source, count):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        places = {"input": {"file": str(source)}, "state": {"dir": str(folder / "state")}}
        output = {"file": str(folder / "out.jsonl"), "reasons": 3}
        (folder / "config.yaml").write_text(json.dumps(MAIN_CASE | places | {"output": output}))
        ours = timed("-m", "deciban", "run", folder / "config.yaml")
        with (folder / "out.jsonl").open("rb") as published:
            if (written := sum(1 for _ in published)) != count:
                sys.exit(f"{written:,} records were published for {count:,}")
        return ours, timed("-c", COPY, source, folder / "copy.jsonl")


def through_kafka(lines, driver):
    with Broker(long_run=True) as broker:
        topic = broker.create_topic("events", 1)
        broker.produce(topic, (line.encode() for line in lines), key=lambda value: value.split(b'"', 4)[3])
        with running(broker, "deciban", driver, topic, **MAIN_CASE) as (process, target):
            return throughput(broker, process, target, len(lines))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("file", type=Path)
    parser.add_argument("--events", type=int, default=400_000)
    parser.add_argument("--rounds", type=int, default=3, help="the best of each side counts")
    parser.add_argument("--kafka", choices=["kafka-python", "confluent-kafka"])
    args = parser.parse_args()
    lines = as_records(pl.read_parquet(args.file, n_rows=args.events)).to_list()
    with tempfile.NamedTemporaryFile("w", suffix=".jsonl") as source:
        source.writelines(line + "\n" for line in lines)
        source.flush()
        rounds = [from_file(source.name, len(lines)) for _ in range(args.rounds)]
    (cpu, elapsed), (copy, _) = map(min, zip(*rounds, strict=True))
    each = 1e6 / len(lines)
    print(f"{len(lines):,} records; the copy loop takes {copy * each:.1f} us of CPU each")
    print(f"file:  {len(lines) / elapsed:7,.0f} a second, {cpu * each:.1f} us each: {cpu / copy:.1f} times")
    if args.kafka:
        run = through_kafka(lines, args.kafka)
        ratio = run.cpu_us / each / copy
        print(f"Kafka: {run.rate:7,.0f} a second, {run.cpu_us:.1f} us each: {ratio:.1f} times")


if __name__ == "__main__":
    main()
