"""What more workers do to the log loss, and to the CPU time that an event costs, on six partitions."""

import argparse
import itertools
import sys
import tempfile
import time
from functools import partial

import psutil

from benchmarks.kafka_runs import labels_apart, log_loss, outcomes, read_stream, report, send
from tests.broker.server import long_run_cluster
from tests.faults.group import DRIVERS, Group

PARTITIONS = 6
ARRIVALS = {"as a backlog": None, "at 5,000 records a second": 5000}


def quality(broker, scratch, driver, folder):
    streams = {"adult": read_stream(folder, "adult"), "flights": labels_apart(read_stream(folder, "flights"))}
    for name, records in streams.items():

        def loss(workers, rate, records=records, late=name == "flights"):
            with Group(broker, scratch, driver, PARTITIONS, labels_topic=late) as group:
                scores = outcomes(group, records, workers, rate)
            assert len(scores) == sum("label" in record for record in records)
            return log_loss(scores)

        alone = loss(1, None)
        for arrival, rate in ARRIVALS.items():
            three = loss(3, rate)
            line = (
                f"{driver}, {name} {arrival}: log loss {three:.4f} with three workers, {alone:.4f} with one"
            )
            yield report(f"{line} ({three / alone - 1:+.2%})", abs(three / alone - 1) <= 0.02)


def cpu(broker, scratch, driver, folder, event_count):
    rows = itertools.islice(itertools.cycle(read_stream(folder, "adult")), event_count)
    events = [row | {"id": number} for number, row in enumerate(rows)]
    costs = []
    for count in 1, 2, 3:
        with Group(broker, scratch, driver, PARTITIONS) as group:
            workers = [psutil.Process(worker.process.pid) for worker in group.start_together(count)]
            time.sleep(2)
            before = cpu_seconds(workers)
            send(group, events)
            group.catch_up(timeout=600)
            time.sleep(2)  # for the last lessons to reach every worker
            costs.append((cpu_seconds(workers) - before) / len(events) * 1e6)
    print(
        f"{driver}: CPU microseconds an event, over all workers, at 1, 2 and 3 workers:",
        *(f"{cost:.1f}" for cost in costs),
        f"({(costs[2] - costs[0]) / 2:.1f} more for each further worker)",
        flush=True,
    )
    return []


def cpu_seconds(processes):
    return sum(times.user + times.system for times in (process.cpu_times() for process in processes))


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, epilog="example: python -m benchmarks.workers cpu data"
    )
    parser.add_argument("measure", choices=["quality", "cpu"])
    parser.add_argument("folder", help="it holds adult.jsonl.gz and flights.jsonl.gz")
    parser.add_argument("--driver", choices=DRIVERS, help="default: one after the other")
    parser.add_argument("--events", type=int, default=300_000, help="for `cpu`")
    arguments = parser.parse_args()

    measures = {"quality": quality, "cpu": partial(cpu, event_count=arguments.events)}
    measure, results = measures[arguments.measure], []
    with long_run_cluster() as broker, tempfile.TemporaryDirectory() as scratch:
        for driver in [arguments.driver] if arguments.driver else DRIVERS:
            results += measure(broker, scratch, driver, arguments.folder)
    return not all(results)


if __name__ == "__main__":
    sys.exit(main())
