"""A set of clients that live and die together. No call through it outlasts the stall timeout."""

import time
from collections.abc import Callable, Collection, Iterator, Sequence
from concurrent import futures
from contextlib import contextmanager
from functools import partial
from typing import TypeVar

from deciban_connectors.contract import ConnectorError, RetriableError
from deciban_connectors.kafka.clients.watchdog import in_background, wait_for
from deciban_connectors.kafka.drivers import load_driver
from deciban_connectors.kafka.drivers.interface import (
    CONNECT_SECONDS,
    Admin,
    Bound,
    Client,
    GroupOffset,
    Offsets,
    Partition,
    Reader,
    Writer,
)
from deciban_connectors.settings import KafkaSettings

T = TypeVar("T")
C = TypeVar("C", bound=Client)

_FENCED_AT_ONCE = 8


class Cluster:
    """Any thread may use it."""

    def __init__(self, settings: KafkaSettings, stopping: Callable[[], bool]) -> None:
        self.settings = settings
        self._stopping = stopping
        self._closed = False
        self._driver = load_driver(settings)
        self._clients: dict[int, Client] = {}
        self._admin = self._connect(lambda: self._driver.admin(settings))

    def cancelled(self) -> bool:
        return self._closed or self._stopping()

    def _connect(self, make: Callable[[], C]) -> C:
        if self._closed:
            raise RetriableError("the clients were closed")
        connecting = in_background(make)
        try:
            seconds = CONNECT_SECONDS + self.settings.stall_timeout
            client = wait_for(connecting, "connect", seconds, self.cancelled, grace_seconds=1)
        except RetriableError:
            connecting.add_done_callback(lambda late: late.exception() or in_background(late.result().close))
            raise
        self._clients[id(client)] = client
        return client

    def ask(self, what: str, question: Callable[[Admin], T]) -> T:
        """Put a question to the admin client, again and again while leaders move or brokers restart."""
        deadline = time.monotonic() + self.settings.stall_timeout
        cause = f"no answer for {self.settings.stall_timeout:.0f} s"
        while not self._closed:
            answer = in_background(lambda: question(self._admin))
            try:
                return wait_for(answer, what, deadline - time.monotonic(), self.cancelled, grace_seconds=1)
            except ConnectorError as error:
                raise type(error)(f"cannot {what}: {error}") from None
            except RetriableError as error:
                if answer.done():  # the client's last word says more than our deadline
                    cause = str(error)
            if self.cancelled() or time.monotonic() + 0.5 > deadline:
                break
            time.sleep(0.1)
        raise RetriableError(f"cannot {what} at {','.join(self.settings.servers)}: {cause}")

    def offsets(self, partitions: Collection[Partition], bound: Bound) -> dict[Partition, int]:
        def known(admin: Admin) -> dict[Partition, int]:
            # Defect: librdkafka can give -1001, and no error, for a partition whose leader it did not reach.
            found, least = admin.offsets(partitions, bound), 0 if isinstance(bound, str) else -1
            for (topic, number), offset in found.items():
                if offset < least:
                    raise RetriableError(f"partition {number} of {topic} gave no offset")
            return found

        return self.ask("list offsets", known) if partitions else {}

    def offset(self, partition: Partition, bound: Bound) -> int:
        return self.offsets([partition], bound)[partition]

    def group_offsets(self, partitions: Collection[Partition]) -> dict[Partition, GroupOffset]:
        """This waits out a past owner's last transaction. None of its later ones can commit."""
        if not partitions:
            return {}
        what = "read the group's offsets (which wait for open transactions)"
        return self.ask(what, lambda admin: admin.group_offsets(partitions))

    def reader(self, starts: Offsets) -> Reader:
        return self._connect(lambda: self._driver.reader(self.settings, starts))

    def writer(self, partition: int | None = None) -> Writer:
        """With a partition, a writer of transactions under its id. That aborts what the id has open."""
        transactional = partition is not None and self.settings.exactly_once
        transactional_id = f"{self.settings.group}-{partition}" if transactional else None
        return self._connect(lambda: self._driver.writer(self.settings, transactional_id))

    def fence(self, partitions: Sequence[int]) -> None:
        """Abort what their past owners left open: a worker writes under the id of its lowest partition."""
        for first in range(0, len(partitions) * self.settings.exactly_once, _FENCED_AT_ONCE):
            chunk = partitions[first : first + _FENCED_AT_ONCE]
            for fencing in [in_background(partial(self.writer, partition)) for partition in chunk]:
                self.release(fencing.result())

    @contextmanager
    def borrowed(self, client: C) -> Iterator[C]:
        try:
            yield client
        finally:
            self.release(client)

    def release(self, client: Client) -> futures.Future[None]:
        return in_background(client.close if self._clients.pop(id(client), None) else lambda: None)

    def close(self) -> None:
        self._closed = True
        futures.wait([self.release(client) for client in list(self._clients.values())], timeout=2)
