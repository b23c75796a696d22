"""The worker's membership of the consumer group, kept on a thread of its own.

A long restore or snapshot therefore never costs the worker its partitions, and kafka-python is polled back
to back, as it must be: it throws away a join that completes between two polls.
"""

import threading
import time
from collections.abc import Collection
from concurrent import futures
from contextlib import closing, suppress
from dataclasses import dataclass
from queue import SimpleQueue

from deciban_connectors.contract import RetriableError
from deciban_connectors.kafka.clients.watchdog import in_background
from deciban_connectors.kafka.drivers import load_driver
from deciban_connectors.kafka.drivers.interface import Member, Offsets, Partition
from deciban_connectors.settings import KafkaSettings, Topics

_HUNG_LOOP_SECONDS = 300.0  # a loop that has given no sign of life for so long leaves the group


@dataclass(frozen=True, eq=False)
class Assignment:
    """The partitions of one generation of the group. Every rebalance makes a new one."""

    partitions: tuple[int, ...]
    token: object


class Membership:
    def __init__(self, settings: KafkaSettings, topics: Topics) -> None:
        self._settings = settings
        self._topics = topics
        self.assignment: Assignment | None = None
        self._alive_at = self._revoked_at = time.monotonic()
        self._released = threading.Event()
        self._released.set()
        self._offsets: SimpleQueue[Offsets] = SimpleQueue()
        self._leaving = False
        self._running = in_background(self._run)

    def hold(self) -> Assignment | None:
        """The assignment, or None during a rebalance. The next one waits for `release`, within reason.

        So a batch in hand is committed in its own generation, and the rebalance is a clean one.
        """
        self.keep_alive()
        if self._running.done():
            self._running.result()
        self._released.clear()
        if (assignment := self.assignment) is None:
            self.release()
            if time.monotonic() - self._revoked_at > self._patience_seconds():
                servers = ",".join(self._settings.servers)
                raise RetriableError(f"cannot join the group {self._settings.group} at {servers}")
        return assignment

    def release(self) -> None:
        self._released.set()

    def keep_alive(self) -> None:
        self._alive_at = time.monotonic()

    def commit_soon(self, offsets: Offsets) -> None:
        """Without transactions the group's offsets only serve lag monitors: positions are in the state."""
        self._offsets.put(offsets)

    def leave(self) -> None:
        self._leaving = True
        self.release()
        futures.wait([self._running], timeout=3)

    def _patience_seconds(self) -> float:
        return self._settings.session_timeout + self._settings.stall_timeout

    def _note(self, partitions: Collection[Partition] | None, token: object) -> None:
        if partitions is not None:
            numbers = sorted(number for topic, number in partitions if topic == self._topics.lead)
            self.assignment = Assignment(tuple(numbers), token)
        elif self.assignment is not None:
            self._revoked_at = time.monotonic()
            self.assignment = None
            self._released.wait(self._settings.session_timeout / 2)  # kafka-python's heartbeats wait too

    def _run(self) -> None:
        driver, inputs = load_driver(self._settings), list(self._topics.inputs.values())
        with closing(driver.member(self._settings, inputs, self._note)) as member:
            try:
                while not self._leaving:
                    if time.monotonic() - self._alive_at > _HUNG_LOOP_SECONDS:
                        raise RetriableError("the worker left its group, because its loop had hung")
                    member.poll(0.5)
                    self._commit_offsets(member)
            finally:
                self.assignment = None

    def _commit_offsets(self, member: Member) -> None:
        offsets: dict[Partition, int] = {}
        while not self._offsets.empty():
            offsets |= self._offsets.get()
        if offsets:
            with suppress(RetriableError):
                member.commit(offsets)
