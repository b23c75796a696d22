"""One commit: outputs, state and input offsets in a single Kafka transaction."""

from collections.abc import Callable, Mapping
from concurrent import futures

from deciban_connectors.contract import Commit
from deciban_connectors.kafka.cluster import Cluster
from deciban_connectors.kafka.drivers.interface import Offsets, TopicInfo
from deciban_connectors.kafka.membership import Assignment
from deciban_connectors.kafka.settings import Topics
from deciban_connectors.kafka.store import Writes
from deciban_connectors.kafka.watchdog import in_background, wait_for

_SHUTDOWN_GRACE_SECONDS = 5.0


class Transactions:
    def __init__(
        self,
        cluster: Cluster,
        topics: Topics,
        described: Mapping[str, TopicInfo],
        assignment: Assignment,
        stopping: Callable[[], bool],
    ) -> None:
        self._settings = cluster.settings
        self._topics = topics
        self._described = described
        self._token = assignment.token
        self._stopping = stopping
        self._writer = cluster.writer(assignment.shards)
        self._opening: futures.Future[Offsets] | None = None

    def open_soon(self, offsets: Offsets) -> None:
        """Take the next transaction's first round trips while its batch is being scored."""
        if self._settings.exactly_once and self._opening is None:
            self._opening = in_background(lambda: self._open(offsets))

    def commit(self, commit: Commit, writes: Writes, offsets: Offsets) -> None:
        steps = self._atomically if self._settings.exactly_once else self._at_least_once
        running = in_background(lambda: steps(commit, writes, offsets))
        try:
            wait_for(running, "commit", self._settings.stall_timeout, self._stopping, _SHUTDOWN_GRACE_SECONDS)
        except Exception:
            if running.done() and self._settings.exactly_once:
                # A courtesy to readers, who would otherwise wait until the next owner fences this writer.
                futures.wait([in_background(self._writer.abort)], timeout=1)
            raise

    def _open(self, offsets: Offsets) -> Offsets:
        self._writer.begin()  # 1
        self._writer.send_offsets(offsets, self._token)  # 2: refused if the group has moved on
        return offsets

    def _atomically(self, commit: Commit, writes: Writes, offsets: Offsets) -> None:
        writer, opening, self._opening = self._writer, self._opening, None
        sent = self._open(offsets) if opening is None else opening.result()
        if unsent := dict(offsets.items() - sent.items()):
            writer.send_offsets(unsent, self._token)
        for partition, records in (writes.model | writes.cases).items():  # 3
            writer.append(partition, records)
        self._publish(commit)  # 4: last, so that the partitions are registered meanwhile
        writer.flush()  # 5
        writer.commit()  # 6

    def _at_least_once(self, commit: Commit, writes: Writes, _offsets: Offsets) -> None:
        self._publish(commit)
        for stage in (writes.model, writes.cases):  # cases carry the input positions, so they go last
            for partition, records in stage.items():
                self._writer.append(partition, records)
            self._writer.flush()

    def _publish(self, commit: Commit) -> None:
        for topic, records in (
            (self._topics.scores, commit.scores),
            (self._topics.rejects, commit.rejects),
            (self._topics.weights, [(0, key, value) for key, value in commit.weights]),
        ):
            if topic is not None and records:
                self._writer.publish(topic, self._described[topic].partitions, records)
