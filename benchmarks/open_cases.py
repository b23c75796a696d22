"""What open cases cost: memory, time an event as their number grows, and a snapshot and its restore.

    python -m benchmarks.open_cases flights.jsonl.gz

The stream's features are repeated under new ids, ten events a second, so that all stay within the window.
"""

import argparse
import gzip
import json
import resource
import sys
import tempfile
import time
from collections.abc import Iterator
from itertools import count, cycle, islice
from pathlib import Path
from typing import Any

import msgspec
import psutil

from deciban.config import load_config
from deciban.daemon.engine import Engine
from deciban.names import CASES
from deciban.scoring.state.changelog import CasesStore
from deciban_connectors.contract import Batch, Record

BATCH = 1000
PROBE = 20_000


def events(rows: list[dict[str, Any]]) -> Iterator[dict[str, Any]]:
    for number, row in zip(count(), cycle(rows)):
        yield {"id": f"event-{number}", "time": 1_700_000_000 + number // 10, "features": row["features"]}


def feed(engine: Engine, values: Iterator[dict[str, Any]]) -> float:
    """CPU microseconds a record, changelog included."""
    seconds, records = 0.0, 0
    while batch := [Record(msgspec.json.encode(value), 0) for value in islice(values, BATCH)]:
        started = time.process_time()
        engine.decode(batch)
        _, results = engine.process(Batch(batch))
        seconds += time.process_time() - started
        records += len(batch)
        if results.rejected:
            sys.exit(results.rejected[0][2].message)
    return seconds * 1e6 / max(records, 1)


def probe(engine: Engine, source: Iterator[dict[str, Any]], rows: list[dict[str, Any]]) -> None:
    """Open some more cases, and label them."""
    held = engine.scorer.state.open_cases
    opened = list(islice(source, PROBE))
    opening = feed(engine, iter(opened))
    labels = ({"id": event["id"], "label": row["label"]} for event, row in zip(opened, cycle(rows)))
    labelling = feed(engine, labels)
    resident = psutil.Process().memory_info().rss / 1e6
    print(f"{held:>12,}{opening:>12.1f}{labelling:>12.1f}{resident:>12.0f}")


def restore(engine: Engine) -> None:
    held = engine.scorer.state.open_cases
    with tempfile.TemporaryFile() as file:
        started = time.process_time()
        sizes = [file.write(part) for part in CasesStore(engine.scorer.state.partitions[0]).snapshot()]
        print(f"snapshot: {sum(sizes) / 1e6:.0f} MB in {time.process_time() - started:.1f} CPU seconds")
        engine.revoke(0)
        file.seek(0)
        started = time.process_time()
        engine.prepare(0, 1)[CASES].restore(map(file.read, sizes))
        engine.assign(0, 1)
        feed(engine, iter([{"id": "one more", "features": {}}]))
        print(f"restore, to the first score: {time.process_time() - started:.1f} CPU seconds")
    if engine.scorer.state.open_cases != held + 1:
        sys.exit(f"{engine.scorer.state.open_cases - 1:,} of {held:,} cases were restored")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("stream", type=Path)
    parser.add_argument("--cases", type=int, default=1_000_000)
    args = parser.parse_args()
    with (gzip.open if args.stream.suffix == ".gz" else open)(args.stream, "rb") as lines:
        rows = [json.loads(line) for line in islice(lines, PROBE)]
    sections = {"input": {"file": "-"}, "state": {"dir": "unused"}, "labels": {"max_open": 2 * args.cases}}
    engine = Engine(load_config(None, sections))
    engine.start()
    engine.assign(0, 1)
    feed(engine, ({"features": row["features"], "label": row["label"]} for row in rows))
    source = events(rows)
    print(f"{'open cases':>12}{'event, µs':>12}{'label, µs':>12}{'process, MB':>12}")
    for size in args.cases // 100, args.cases // 10, args.cases:
        feed(engine, islice(source, size - engine.scorer.state.open_cases))
        probe(engine, source, rows)
    restore(engine)
    print(f"peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e6:.0f} MB")


if __name__ == "__main__":
    main()
