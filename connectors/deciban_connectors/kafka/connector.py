"""The Kafka connector. Whatever goes wrong, it drops its clients and its state, restores and goes on."""

import logging
import time
from collections.abc import Callable
from contextlib import closing

from deciban_connectors.contract import Batch, Commit, ConnectorError, State, Status
from deciban_connectors.kafka.cluster import Cluster
from deciban_connectors.kafka.drivers.interface import Interrupted
from deciban_connectors.kafka.inspection import read_state
from deciban_connectors.kafka.membership import Assignment, Membership
from deciban_connectors.kafka.session import Session
from deciban_connectors.kafka.settings import KafkaSettings, Topics
from deciban_connectors.kafka.topics import prepare_topics

__all__ = ["KafkaConnector", "read_state"]

log = logging.getLogger(__name__)

# Longer than a heartbeat, so that an evicted worker hears of it before it fences its successor.
_PAUSE_SECONDS = 2.0


class KafkaConnector:
    def __init__(self, settings: KafkaSettings, topics: Topics) -> None:
        self._settings = settings
        self._topics = topics
        self._membership: Membership | None = None
        self._assignment: Assignment | None = None
        self._cluster: Cluster | None = None
        self._session: Session | None = None
        self._failing_since: float | None = None
        self._status = Status()

    def open(self, state: State, stopping: Callable[[], bool]) -> None:
        self._state, self._stopping = state, stopping
        try:
            with closing(Cluster(self._settings, stopping)) as cluster:
                prepare_topics(cluster, self._topics)
        except Interrupted as error:
            if not stopping():
                raise ConnectorError(str(error)) from None

    def poll(self) -> Batch:
        while not self._stopping():
            try:
                if self._session is None or self._rebalanced():
                    self._session = self._start_session()
                batch = self._session.poll()
            except Interrupted as error:
                self._recover(error)
            else:
                self._note_health(self._session)
                return batch
        return Batch([])

    def commit(self, commit: Commit) -> bool:
        if self._session is None:
            return False
        try:
            self._session.commit(commit)
        except Interrupted as error:
            self._recover(error)
            return False
        if commit.scores or commit.rejects or not self._session.lag():
            self._failing_since = None
        return True

    def status(self) -> Status:
        return self._status

    def source_name(self, from_labels: bool) -> str:
        return self._topics.inputs[-1] if from_labels else self._topics.events

    def close(self) -> None:
        self._end_session(None)
        self._leave_group()

    def _rebalanced(self) -> bool:
        return self._membership is not None and self._membership.assignment() is not self._assignment

    def _start_session(self) -> Session:
        self._end_session(self._status.problem)
        self._assignment = None
        self._membership = self._membership or Membership(self._settings, self._topics)
        self._assignment = self._membership.wait(self._stopping)
        log.info("restoring partitions %s of %s", list(self._assignment.shards), self._topics.events)
        self._cluster = Cluster(self._settings, lambda: self._stopping() or self._rebalanced())
        return Session(
            self._cluster, self._topics, self._state, self._membership, self._assignment, self._stopping
        )

    def _end_session(self, problem: str | None) -> None:
        self._status = Status(problem=problem)
        if self._cluster is not None:
            self._cluster.close()
        self._cluster = self._session = None

    def _leave_group(self) -> None:
        if self._membership is not None:
            self._membership.leave()
        self._membership = None

    def _note_health(self, session: Session) -> None:
        assert self._assignment is not None
        # A problem stands until records flow again, or there are none to read.
        problem = self._status.problem if self._failing_since is not None else None
        self._status = Status(True, session.lag(), self._assignment.shards, problem)

    def _recover(self, error: Interrupted) -> None:
        if self._stopping() or (self._assignment is not None and self._rebalanced()):
            self._end_session(self._status.problem)
            return
        self._end_session(str(error))
        now = time.monotonic()
        if self._failing_since is not None or self._assignment is None:
            self._leave_group()  # the seat itself may be at fault; leaving sooner would make everyone restore
        self._failing_since = self._failing_since or now
        if now - self._failing_since >= self._settings.give_up_after:
            raise ConnectorError(f"giving up after {now - self._failing_since:.0f} s of failures: {error}")
        log.warning("%s; reconnecting and restoring", error)
        while time.monotonic() < now + _PAUSE_SECONDS and not self._stopping():
            time.sleep(0.05)
