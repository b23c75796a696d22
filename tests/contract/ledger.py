"""The simplest state that a connector can store: lists of what it was told. It also drives the loop."""

import time

import msgspec

from deciban_connectors.contract import Commit

DEADLINE = 90


class Ledger:
    """Each record is one lesson and one case, and is echoed as a score, or as a reject if it says "bad"."""

    def __init__(self, padding=0):
        self.padding = b" " * padding  # makes journal entries large, and snapshots small
        self.records = []
        self.fresh_starts = 0
        self.replayed = 0

    def reset(self, shards, shard_count):
        self.model = None
        self.cases = {shard: [] for shard in shards}

    def load_model(self, snapshot):
        self.fresh_starts += snapshot is None
        self.model = [] if snapshot is None else msgspec.json.decode(snapshot)

    def learn(self, lessons):
        self.replayed += 1
        self.model += msgspec.json.decode(lessons)

    def load_cases(self, shard, entry):
        self.cases[shard] += msgspec.json.decode(entry)

    def dump_model(self):
        return msgspec.json.encode(self.model)

    def dump_cases(self, shard):
        cases = self.cases[shard]
        return (msgspec.json.encode(cases[at : at + 7]) for at in range(0, len(cases), 7))

    def event_time(self, record):
        return record.timestamp

    def process(self, batch):
        commit = Commit()
        for record in batch.records:
            value = record.value if isinstance(record.value, bytes) else msgspec.json.encode(record.value)
            self.records.append(record)
            if b"bad" in value:
                commit.rejects.append((record.shard, None, value))
                continue
            commit.scores.append((record.shard, None, value))
            self.model.append(value.decode())
            self.cases[record.shard].append(value.decode())
            entry = msgspec.json.encode([value.decode()]) + self.padding
            commit.lessons.append(entry)
            commit.case_changes.append((record.shard, entry))
        return commit

    def drive(self, connector, records=None):
        """Poll and commit until so many records have been seen in all, or the input ends."""
        deadline = time.monotonic() + DEADLINE
        while (records is None or len(self.records) < records) and (batch := connector.poll()) is not None:
            assert connector.commit(self.process(batch))
            assert time.monotonic() < deadline, f"only {len(self.records)} records came"
