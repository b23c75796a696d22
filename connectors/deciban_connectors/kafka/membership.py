"""The worker's seat in the consumer group, kept on a thread of its own.

A long restore or snapshot therefore never costs the seat, and kafka-python is polled back to back, as it
must be: it throws away a join that completes between two polls.
"""

import time
from collections.abc import Callable, Collection
from concurrent import futures
from contextlib import closing, suppress
from dataclasses import dataclass
from queue import SimpleQueue

from deciban_connectors.kafka.drivers import load_driver
from deciban_connectors.kafka.drivers.interface import Interrupted, Member, Offsets, Partition
from deciban_connectors.kafka.settings import KafkaSettings, Topics
from deciban_connectors.kafka.watchdog import in_background

_HUNG_LOOP_SECONDS = 300.0  # a loop that has not looked at its assignment for so long gives up its seat


@dataclass(frozen=True, eq=False)
class Assignment:
    """The shards of one generation of the group. A rebalance makes a new one, even of the same shards."""

    shards: tuple[int, ...]
    token: object


class Membership:
    def __init__(self, settings: KafkaSettings, topics: Topics) -> None:
        self._settings = settings
        self._topics = topics
        self._assignment: Assignment | None = None
        self._last_look = time.monotonic()
        self._offsets: SimpleQueue[Offsets] = SimpleQueue()
        self._leaving = False
        self._running = in_background(self._run)

    def assignment(self) -> Assignment | None:
        self._last_look = time.monotonic()
        return self._assignment

    def wait(self, stopping: Callable[[], bool]) -> Assignment:
        deadline = time.monotonic() + self._settings.session_timeout + self._settings.stall_timeout
        while (assignment := self.assignment()) is None:
            if futures.wait([self._running], timeout=0.02).done:
                self._running.result()
            if stopping() or time.monotonic() > deadline:
                servers = ",".join(self._settings.servers)
                raise Interrupted(f"cannot join the group {self._settings.group} at {servers}")
        return assignment

    def commit_soon(self, offsets: Offsets) -> None:
        """Without transactions the group's offsets only serve lag monitors: positions are in the state."""
        self._offsets.put(offsets)

    def leave(self) -> None:
        self._leaving = True
        futures.wait([self._running], timeout=3)

    def _note(self, partitions: Collection[Partition] | None, token: object) -> None:
        if partitions is None:
            self._assignment = None
        else:
            shards = sorted(shard for topic, shard in partitions if topic == self._topics.events)
            self._assignment = Assignment(tuple(shards), token)

    def _run(self) -> None:
        driver = load_driver(self._settings)
        with closing(driver.member(self._settings, self._topics.inputs, self._note)) as member:
            try:
                while not self._leaving:
                    if time.monotonic() - self._last_look > _HUNG_LOOP_SECONDS:
                        raise Interrupted("the worker left its group, because its loop had hung")
                    member.poll(0.5)
                    self._commit_offsets(member)
            finally:
                self._assignment = None

    def _commit_offsets(self, member: Member) -> None:
        offsets: dict[Partition, int] = {}
        while not self._offsets.empty():
            offsets |= self._offsets.get()
        if offsets:
            with suppress(Interrupted):
                member.commit(offsets)
