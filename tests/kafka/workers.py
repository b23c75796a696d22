"""The connector under a state that remembers exactly what it was given, so that a test can count it."""

import json
import threading

from msgspec.structs import replace

from deciban_connectors.contract import Commit
from deciban_connectors.kafka.connector import KafkaConnector, read_state
from deciban_connectors.kafka.settings import KafkaSettings, Topics
from tests.broker.cluster import unique, wait_until

DRIVERS = ["kafka-python", "confluent-kafka"]


class Ledger:
    """Each record's value is published, learned as a lesson, and kept as a case of its shard."""

    def __init__(self):
        self.restores = 0
        self.model, self.cases, self.seen = [], {}, []

    def reset(self, shards, shard_count):
        self.restores += 1
        self.model, self.cases = [], {shard: [] for shard in shards}

    def load_model(self, snapshot):
        self.model = snapshot.split(b"\n") if snapshot else []

    def learn(self, lessons):
        self.model += lessons.split(b"\n")

    def load_cases(self, shard, entry):
        self.cases[shard].append(entry)

    def dump_model(self):
        return b"\n".join(self.model)

    def dump_cases(self, shard):
        return iter(self.cases[shard])

    def event_time(self, record):
        return json.loads(record.value).get("time") if record.value.startswith(b"{") else None

    def process(self, batch):
        self.seen += batch.records
        records = [record for record in batch.records if record.value is not None]
        for record in records:
            self.model.append(record.value)
            self.cases[record.shard].append(record.value)
        return Commit(
            scores=[(record.shard, record.key, record.value) for record in records],
            lessons=[b"\n".join(record.value for record in records)] if records else [],
            case_changes=[(record.shard, record.value) for record in records],
        )


class Worker:
    """A connector that a test drives step by step, or leaves running on a thread."""

    def __init__(self, settings, topics):
        self.state = Ledger()
        self.connector = KafkaConnector(settings, topics)
        self.error = None
        self._stop = threading.Event()
        self._thread = None
        self.connector.open(self.state, self._stop.is_set)

    def step(self):
        return self.connector.commit(self.state.process(self.connector.poll()))

    def run_until(self, count):
        """Step until the model holds `count` lessons."""
        wait_until(lambda: self.step() and len(self.state.model) >= count, f"{count} lessons", interval=0)
        return self

    def next_records(self):
        """The next batch that has records, not yet committed."""
        return wait_until(lambda: (batch := self.connector.poll()).records and batch, "records", interval=0)

    def in_background(self):
        def run():
            try:
                while not self._stop.is_set():
                    self.step()
            except Exception as error:
                self.error = error

        self._thread = threading.Thread(target=run)
        self._thread.start()
        return self

    def close(self):
        self._stop.set()
        if self._thread:
            self._thread.join()
        self.connector.close()


class Group:
    """Fresh topics, and workers on them."""

    def __init__(self, broker, driver, partitions=1, labels=False, start="earliest"):
        self.broker = broker
        self.name = unique("group")
        self.settings = KafkaSettings(broker.bootstrap, self.name, driver, session_timeout=6)
        self.events = broker.create_topic(name=f"{self.name}-events", partitions=partitions)
        self.labels = labels and broker.create_topic(name=f"{self.name}-labels", partitions=partitions)
        self.topics = Topics(
            events=self.events, labels=self.labels or None, scores=f"{self.name}-scores", start=start
        )
        self.workers = []
        self.sent = []

    def send(self, count, **options):
        values = [b"event %d" % number for number in range(len(self.sent), len(self.sent) + count)]
        self.broker.produce(self.events, values, key=lambda value: value, **options)
        self.sent += values

    def worker(self, **settings):
        self.workers.append(Worker(replace(self.settings, **settings), self.topics))
        return self.workers[-1]

    def drain(self, **settings):
        """Run one worker over all that was sent, and return its state."""
        worker = self.worker(**settings).run_until(len(self.sent))
        worker.close()
        return worker.state

    def scores(self, count=0):
        return [message.value() for message in self.broker.read(self.topics.scores, count)]

    def stored(self):
        read_state(self.settings, state := Ledger())
        return state

    def close(self):
        for worker in self.workers:
            worker.close()
        errors = [worker.error for worker in self.workers if worker.error]
        assert not errors, errors
