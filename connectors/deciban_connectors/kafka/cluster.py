"""A set of clients that live and die together. No call through it outlasts the stall timeout."""

import logging
import time
from collections.abc import Callable, Collection
from concurrent import futures
from typing import TypeVar

from deciban_connectors.contract import ConnectorError
from deciban_connectors.kafka.drivers import load_driver
from deciban_connectors.kafka.drivers.interface import (
    CONNECT_SECONDS,
    Admin,
    Bound,
    Client,
    Interrupted,
    Offsets,
    Partition,
    Reader,
    Writer,
)
from deciban_connectors.kafka.settings import KafkaSettings
from deciban_connectors.kafka.watchdog import in_background, wait_for

log = logging.getLogger(__name__)
T = TypeVar("T")
C = TypeVar("C", bound=Client)

_FENCED_AT_ONCE = 8


class Cluster:
    def __init__(self, settings: KafkaSettings, cancelled: Callable[[], bool]) -> None:
        self.settings = settings
        self.cancelled = cancelled
        self._driver = load_driver(settings)
        self._clients: list[Client] = []
        self._trims: list[futures.Future[None]] = []
        self._admin = self._connect(lambda: self._driver.admin(settings))

    def _connect(self, make: Callable[[], C]) -> C:
        connecting = in_background(make)
        try:
            seconds = CONNECT_SECONDS + self.settings.stall_timeout
            client = wait_for(connecting, "connect", seconds, self.cancelled)
        except Interrupted:
            connecting.add_done_callback(lambda late: late.exception() or in_background(late.result().close))
            raise
        self._clients.append(client)
        return client

    def ask(self, what: str, question: Callable[[Admin], T]) -> T:
        """Put a question to the admin client, again and again while leaders move or brokers restart."""
        deadline = time.monotonic() + self.settings.stall_timeout
        cause = f"no answer for {self.settings.stall_timeout:.0f} s"
        while True:
            answer = in_background(lambda: question(self._admin))
            try:
                return wait_for(answer, what, deadline - time.monotonic(), self.cancelled, grace_seconds=1)
            except ConnectorError as error:
                raise ConnectorError(f"cannot {what}: {error}") from None
            except Interrupted as error:
                if answer.done():  # the client's last word says more than our deadline
                    cause = str(error)
            if self.cancelled() or time.monotonic() + 0.5 > deadline:
                raise Interrupted(f"cannot {what} at {','.join(self.settings.servers)}: {cause}")
            time.sleep(0.1)

    def offsets(self, partitions: Collection[Partition], bound: Bound) -> dict[Partition, int]:
        if not partitions:
            return {}
        return self.ask("list offsets", lambda admin: admin.offsets(partitions, bound))

    def trim_soon(self, before: Offsets) -> None:
        """Delete records that a snapshot has replaced. The next snapshot makes up for a failure."""

        def trim() -> None:
            try:
                self._admin.trim(before)
            except (ConnectorError, Interrupted) as error:
                log.warning("cannot trim %s: %s", ", ".join(sorted({topic for topic, _ in before})), error)

        self._trims = [trimming for trimming in self._trims if not trimming.done()] + [in_background(trim)]

    def reader(self, starts: Offsets, labels_topic: str | None = None) -> Reader:
        return self._connect(lambda: self._driver.reader(self.settings, starts, labels_topic))

    def writer(self, shards: tuple[int, ...]) -> Writer:
        """A writer for these shards. Any transaction that a past owner left open is aborted on the way.

        A worker writes under the id of its lowest shard, so the past owners' ids are among those of the
        shards that the group has just handed out.
        """
        if not self.settings.exactly_once:
            return self._connect(lambda: self._driver.writer(self.settings, None))

        def take_over(shard: int) -> Writer:
            return self._driver.writer(self.settings, f"{self.settings.group}-{shard}")

        def fence(shard: int) -> futures.Future[None]:
            return in_background(lambda: take_over(shard).close())

        for first in range(1, len(shards), _FENCED_AT_ONCE):
            for fencing in [fence(shard) for shard in shards[first : first + _FENCED_AT_ONCE]]:
                wait_for(fencing, "fence past owners", self.settings.stall_timeout, self.cancelled)
        return self._connect(lambda: take_over(shards[0]))

    def release(self, client: Client) -> futures.Future[None]:
        self._clients.remove(client)
        return in_background(client.close)

    def close(self) -> None:
        futures.wait(self._trims, timeout=1)
        futures.wait([self.release(client) for client in list(self._clients)], timeout=2)
