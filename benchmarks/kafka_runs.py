"""Sending a real stream through a group of daemons, for the checks that use one."""

import math
import time
from pathlib import Path

import msgspec

from benchmarks.streams import read_rows
from tests.broker.cluster import DEADLINE, unique


def read_stream(folder, name):
    return read_rows(Path(folder) / f"{name}.jsonl.gz")


def labels_apart(rows):
    """Each row as an event and, at its `label_time`, a label; all in time order."""
    events = [{key: row[key] for key in ("id", "time", "features")} for row in rows]
    labels = [{"id": row["id"], "time": row["label_time"], "label": row["label"]} for row in rows]
    return sorted(events + labels, key=lambda record: record["time"])


def send(group, records, rate=None):
    """At `rate` a second, or as a backlog: in one transaction, so that it appears all at once."""
    producer = group.cluster.producer(**({} if rate else {"transactional.id": unique("backlog")}))
    if not rate:
        producer.init_transactions()
        producer.begin_transaction()
    started = time.monotonic()
    for count, record in enumerate(records, 1):
        topic = group.events if "features" in record else group.labels
        producer.produce(topic, msgspec.json.encode(record), str(record["id"]))
        if rate and count % 50 == 0:
            time.sleep(max(0, started + count / rate - time.monotonic()))
        if count % 50_000 == 0:
            producer.flush(DEADLINE)
    assert producer.flush(DEADLINE) == 0
    if not rate:
        producer.commit_transaction()


def outcomes(group, records, workers=1, rate=None):
    """The outcomes that so many workers publish for the records."""
    group.start_together(workers)
    time.sleep(2)  # for the restore that follows the last rebalance
    send(group, records, rate)
    group.catch_up(timeout=600)
    assert not group.cluster.read(group.rejects), "records were rejected"
    return [score for score in group.cluster.read_json(group.scores) if score["kind"] == "outcome"]


def log_loss(scores):
    likelihoods = (score["probability"] if score["label"] else 1 - score["probability"] for score in scores)
    return -math.fsum(map(math.log, likelihoods)) / len(scores)


def report(line, passed):
    print(f"{'ok    ' if passed else 'MISSED'} {line}", flush=True)
    return passed
