"""The Kafka connector. Whatever goes wrong, it drops its clients and its partitions, restores and goes on."""

import logging
import math
import sys
import time
from collections.abc import Callable
from contextlib import closing, suppress

from msgspec.structs import replace

from deciban_connectors.contract import Application, Batch, Commit, ConnectorError, RetriableError, Status
from deciban_connectors.disk.table import DamagedError
from deciban_connectors.kafka.clients.cluster import Cluster
from deciban_connectors.kafka.clients.membership import Membership
from deciban_connectors.kafka.session import Session
from deciban_connectors.kafka.state.disk import Disk
from deciban_connectors.kafka.topics import prepare_topics
from deciban_connectors.settings import KafkaSettings, Topics

log = logging.getLogger(__name__)

# Longer than a heartbeat, so that an evicted worker hears of it before it fences its successor.
_PAUSE_SECONDS = 2.0


class KafkaConnector:
    def __init__(self, settings: KafkaSettings, topics: Topics, state_dir: str | None = None) -> None:
        self._settings = settings
        self._topics = topics
        self._state_dir = state_dir
        self._disk: Disk | None = None
        self._membership: Membership | None = None
        self._cluster: Cluster | None = None
        self._session: Session | None = None
        self._failure: str | None = None  # it stands until records flow again, or there are none to read
        self._failing_since: float | None = None
        self._status = Status()

    def open(self, application: Application, stopping: Callable[[], bool]) -> None:
        self._application, self._stopping = application, stopping
        for option in self._settings.options.keys() - self._settings.client_options.keys():
            log.warning("kafka.options.%s is ignored: workers that share it would fence each other", option)
        try:
            with closing(Cluster(self._settings, stopping)) as cluster:
                prepare_topics(cluster, self._topics, first=True)
        except RetriableError as error:
            if not stopping():
                raise ConnectorError(str(error)) from None
        self._disk = Disk(self._state_dir)

    def poll(self, until: float = math.inf, most: int | None = None) -> Batch:
        assert self._disk
        while not self._stopping():
            try:
                if self._session is None:
                    self._cluster = Cluster(self._settings, self._cancelled)
                    self._session = Session(self._cluster, self._disk, self._topics, self._application)
                self._membership = self._membership or Membership(self._settings, self._topics)
                batch = self._session.poll(until, most) if self._session.settle(self._membership) else None
            except (RetriableError, DamagedError) as error:
                self._recover(error)
                continue
            self._note_health(self._session.status())
            if batch is not None:
                return batch
        self._end_session()  # what it was doing may be half done
        return Batch([], alone=False)

    def commit(self, commit: Commit) -> bool:
        if self._session is None:
            return False
        try:
            self._session.commit(commit)
        except (RetriableError, DamagedError) as error:
            self._recover(error)
            return False
        if any(commit.outputs.values()) or not self._status.lag or self._session.status().problem:
            self._failure = self._failing_since = None
        return True

    def status(self) -> Status:
        session = self._session
        if session and (silence := session.silent_seconds()) > self._settings.stall_timeout / 3:
            servers = ",".join(self._settings.servers)
            return replace(self._status, problem=f"Kafka at {servers} has not answered for {silence:.0f} s")
        return self._status

    def source_name(self, input_name: str) -> str:
        return self._topics.inputs[input_name]

    def close(self) -> None:
        if self._session:
            with suppress(RetriableError, ConnectorError):
                self._session.finish()
        self._drop_clients()
        self._leave_group()
        if self._disk:
            if isinstance(sys.exception(), DamagedError):  # the application met it, so the worker is ending
                self._disk.remove_all()
            self._disk.close()

    def _cancelled(self) -> bool:
        """Every long wait asks this."""
        if membership := self._membership:
            membership.keep_alive()
        return self._stopping()

    def _note_health(self, status: Status) -> None:
        has_state = status.has_state or self._status.has_state
        self._status = replace(status, problem=status.problem or self._failure, has_state=has_state)

    def _drop_clients(self) -> None:
        self._note_health(Status())
        if self._cluster is not None:
            self._cluster.close()
        if self._membership is not None:
            self._membership.release()
        self._cluster = self._session = None

    def _end_session(self) -> None:
        if self._session is not None:
            self._session.revoke()
        self._drop_clients()

    def _leave_group(self) -> None:
        if self._membership is not None:
            self._membership.leave()
        self._membership = None

    def _recover(self, error: RetriableError | DamagedError) -> None:
        self._failure = None if self._stopping() else str(error)
        self._end_session()
        if isinstance(error, DamagedError) and self._disk:
            self._disk.remove_all()
        if self._stopping():
            return
        now = time.monotonic()
        if self._failing_since is not None or not (self._membership and self._membership.assignment):
            self._leave_group()  # the membership itself may be at fault; leaving sooner would move partitions
        self._failing_since = self._failing_since or now
        if now - self._failing_since >= self._settings.give_up_after:
            raise ConnectorError(f"giving up after {now - self._failing_since:.0f} s of failures: {error}")
        log.warning("%s; reconnecting and restoring", error)
        while time.monotonic() < now + _PAUSE_SECONDS and not self._stopping():
            time.sleep(0.05)
