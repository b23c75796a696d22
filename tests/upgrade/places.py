"""The folder and the Kafka group in which the story is told, by whichever command is given."""

import json
import re
import struct
import subprocess
import uuid
from contextlib import contextmanager, suppress

from confluent_kafka import Consumer, KafkaException, TopicCollection, TopicPartition

from tests.broker.cluster import DEADLINE, unique, wait_until
from tests.upgrade import shop
from tests.upgrade.story import PARTITIONS
from tests.web.harness import Client

STATE_TOPICS = ("model", "lessons", "cases", "histories")


def run_folder(command, folder, sections, records):
    with (folder / "events.jsonl").open("a") as events:
        events.writelines(json.dumps(record) + "\n" for _, record in records)
    files = {"file": "scores.jsonl", "rejects": "rejects.jsonl"}
    config = {"input": {"file": "events.jsonl"}, "output": files, "state": {"dir": "state"}}
    for name, section in sections.items():
        config[name] = config.get(name, {}) | section
    (folder / "config.yaml").write_text(json.dumps(config) + "\n")
    done = subprocess.run([*command, "run", "config.yaml"], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def write_shop_config(folder, group=None, **state):
    """For a state folder, or for a group."""
    config = {"input": {}, "output": {"file": "scores.jsonl"}, "state": {"dir": "state"}}
    if group:
        config = json.loads(group.config_file.read_text())
    for name, section in (
        shop.SECTIONS | {"input": {"http": True}, "http": {"port": 0}, "state": state}
    ).items():
        config[name] = config.get(name, {}) | section
    (folder / "shop.yaml").write_text(json.dumps(config))
    return folder / "shop.yaml"


@contextmanager
def serving(command, config, kill=False):
    """A client of a daemon that runs in the config's folder."""
    log = config.with_name("log")
    with log.open("w") as errors:
        daemon = subprocess.Popen([*command, "run", config.name], cwd=config.parent, stderr=errors)

    def announced():
        assert daemon.poll() is None, log.read_text()
        return re.search(r"serving (\S+/)\n", log.read_text())

    try:
        yield Client(wait_until(announced, "the URL", interval=0.02)[1]).await_readiness()
        if not kill:
            daemon.terminate()
            assert daemon.wait(DEADLINE) == 0, log.read_text()
    finally:
        daemon.kill()
        daemon.wait()


class Group:
    def __init__(self, cluster, folder, driver, sections):
        self.cluster, self.name = cluster, unique("upgrade")
        self.events = cluster.create_topic(name=f"{self.name}-events", partitions=PARTITIONS)
        self.config_file = folder / "config.yaml"
        config = {
            "kafka": {"bootstrap_servers": cluster.bootstrap, "group": self.name, "driver": driver},
            "input": {"topic": self.events},
            "output": {"topic": f"{self.name}-scores", "rejects": f"{self.name}-rejects"},
        }
        self.config_file.write_text(json.dumps(config | sections))

    def send(self, records):
        records = list(records)
        for number in range(PARTITIONS):
            values = [record for partition, record in records if partition == number]
            self.cluster.produce(self.events, values, partition=number)

    def onlooker(self):
        return Consumer(self.cluster.client_settings(**{"group.id": self.name}))

    def events_id(self):
        described = self.cluster.admin.describe_topics(TopicCollection([self.events]))[self.events]
        found = described.result(DEADLINE).topic_id
        halves = struct.pack(">qq", found.get_most_significant_bits(), found.get_least_significant_bits())
        return str(uuid.UUID(bytes=halves))

    def commit_all(self):
        ends, onlooker = enumerate(self.cluster.end_offsets(self.events)), self.onlooker()
        onlooker.commit(
            offsets=[TopicPartition(self.events, *end, "deciban") for end in ends], asynchronous=False
        )
        onlooker.close()

    def run(self, command):
        """One worker, until it has committed all of the input."""
        ends, onlooker = self.cluster.end_offsets(self.events), self.onlooker()
        partitions = [TopicPartition(self.events, number) for number in range(PARTITIONS)]
        worker = subprocess.Popen([*command, "run", self.config_file])

        def caught_up():
            assert worker.poll() is None
            with suppress(KafkaException):  # a new broker has no coordinator yet
                return [each.offset for each in onlooker.committed(partitions, DEADLINE)] == ends

        try:
            wait_until(caught_up, "the end of the input", interval=0.25)
            worker.terminate()
            assert worker.wait(DEADLINE) == 0
        finally:
            worker.kill()
            onlooker.close()
