"""A connector that plays a list of events and stores no state."""

import math
import time
from collections.abc import Callable

from deciban.monitor.live import Monitor
from deciban.names import SCORES
from deciban_connectors.contract import Application, Batch, Commit, Record, Status

_POLL_SECONDS = 0.2
_BATCH_RECORDS = 500


class Replay:
    """With a rate it is a live input: events after the `backlog` come at that pace, and it stays open."""

    def __init__(
        self, events: list[bytes], monitor: Monitor, events_per_second: float | None = None, backlog: int = 0
    ) -> None:
        self.published: list[bytes] = []
        self._records = [Record(event, number) for number, event in enumerate(events, 1)]
        self._monitor = monitor
        self._rate = events_per_second
        self._position = 0
        self._backlog = len(events) if events_per_second is None else backlog
        self._caught_up_at: float | None = None

    def open(self, application: Application, stopping: Callable[[], bool]) -> None:
        application.start()
        application.assign(0, 1)
        self._decode = application.decode
        self._caught_up_at = time.monotonic()

    def poll(self, until: float = math.inf, most: int | None = None) -> Batch | None:
        assert self._caught_up_at is not None
        self._monitor.ended = self._position >= len(self._records)
        if self._position < self._backlog:
            due, self._caught_up_at = min(self._position + _BATCH_RECORDS, self._backlog), time.monotonic()
        elif self._rate is None:
            return None
        else:
            time.sleep(_POLL_SECONDS)
            due = self._backlog + int((time.monotonic() - self._caught_up_at) * self._rate)
        start, self._position = self._position, due
        self._decode(records := self._records[start:due])
        return Batch(records)

    def commit(self, commit: Commit) -> bool:
        self.published += [value for _, _, value, _ in commit.outputs.get(SCORES, ()) if value is not None]
        return True

    def status(self) -> Status:
        opened, lag = self._caught_up_at is not None, max(self._backlog - self._position, 0)
        return Status(ready=opened, lag=lag, partitions=(0,), has_state=opened)

    def source_name(self, input_name: str) -> str:
        return "demo"

    def close(self) -> None:
        pass
