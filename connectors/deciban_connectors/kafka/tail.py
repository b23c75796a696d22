"""Following the lessons topic while other workers write to it."""

import time

from deciban_connectors.kafka.cluster import Cluster
from deciban_connectors.kafka.drivers.interface import Partition
from deciban_connectors.kafka.lessons import Lessons
from deciban_connectors.kafka.progress import Progress

_TURN_SECONDS = 0.5


class Tail:
    def __init__(self, cluster: Cluster, partition: Partition, lessons: Lessons) -> None:
        self._partition = partition
        self._lessons = lessons
        starts = {partition: lessons.position}
        self._reader = cluster.reader(starts)
        self.progress = Progress(self._reader, starts, cluster.settings.stall_timeout)

    def learn(self, wait_seconds: float) -> None:
        """Learn what has arrived, and wait a while for what is known to be on its way."""
        deadline = time.monotonic() + _TURN_SECONDS
        while True:
            records = self._reader.read(wait_seconds).get(self._partition, [])
            self._lessons.learn(records)
            self.progress.update()
            self._lessons.position = self.progress.positions[self._partition]
            lagging = self.progress.lagging(self._partition)
            if not (records or lagging) or time.monotonic() > deadline:
                return
            wait_seconds = 0.01 if lagging else 0
