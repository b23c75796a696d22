"""Work off a backlog of 5 million records with the default config, and check that memory stays flat."""

import argparse
import itertools
import sys
import tempfile

import psutil

from tests.broker.server import long_run_cluster
from tests.faults.group import DRIVERS, Group
from tests.faults.traffic import traffic

PARTS = 10
SETTLED = 4  # parts; by then the first cases have expired and their ids are forgotten
ALLOWED_GROWTH = 1.10


def soak(group, records):
    """The worker's peak resident memory in each part of the run."""
    items = itertools.islice(traffic(seed=0), records)
    group.cluster.produce(group.events, (item.value for item in items), **{"compression.type": "lz4"})
    process, peaks = psutil.Process(group.start().process.pid), [0] * PARTS

    def sample():
        done = sum(group.committed().values())
        part = min(done * PARTS // records, PARTS - 1)
        peaks[part] = max(peaks[part], process.memory_info().rss)
        return done >= records

    group.wait(sample, "the end of the backlog", timeout=3600, interval=0.2)
    group.catch_up()
    return peaks


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, epilog='example: make soak ARGS="--driver kafka-python"'
    )
    parser.add_argument("--records", type=int, default=5_000_000)
    parser.add_argument("--driver", choices=DRIVERS, help="default: one after the other")
    arguments = parser.parse_args()

    passed = True
    with long_run_cluster() as broker, tempfile.TemporaryDirectory() as folder:
        for driver in [arguments.driver] if arguments.driver else DRIVERS:
            with Group(broker, folder, driver) as group:
                peaks = soak(group, arguments.records)
            outputs = sum(1 for topic in (group.scores, group.rejects) for _ in broker.messages(topic))
            state = [f"{group.name}-{name}" for name in ("model", "lessons", "cases")]
            stored = sum(len(message.value()) for topic in state for message in broker.messages(topic))
            growth = max(peaks[-2:]) / max(peaks[: SETTLED + 1])
            passed &= growth <= ALLOWED_GROWTH and outputs == arguments.records
            print(
                f"{driver}: {outputs:,} outputs of {arguments.records:,} records; state {stored / 1e6:.0f} MB"
            )
            print("  peak MB in each tenth:", *(f"{peak / 1e6:.0f}" for peak in peaks))
            print(f"  last fifth over first half: {growth:.2f} (at most {ALLOWED_GROWTH:.2f})", flush=True)
    sys.exit(0 if passed else "FAILED")


if __name__ == "__main__":
    main()
