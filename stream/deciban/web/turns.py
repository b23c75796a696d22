"""Requests' turns at the model. They run on the event loop, which never waits for the lock."""

import asyncio
import time
from collections import deque
from collections.abc import Iterator
from typing import Any, Generic, TypeVar

from deciban.scoring.lock import ModelLock
from deciban.web.refusal import unavailable

MAX_WAITING = 256
WAIT_SECONDS = 5.0
_TURN_SECONDS = 0.002  # health checks wait this long at most, behind a long list
# A stream that a turn has held up then has the model for this many times what the server has spent. That
# leaves it over half its rate, the cost of switching threads included.
_STREAM_TIME_RATIO = 2.5
_MAX_SPENT_SECONDS = 0.006  # so that other routes' work cannot put the next turn off for long

T = TypeVar("T")


class _Job(Generic[T]):
    def __init__(self, steps: Iterator[T], patience: float) -> None:
        self.outcome: asyncio.Future[list[T]] = asyncio.get_running_loop().create_future()
        self._steps = steps
        self._results: list[T] = []
        self._patience = patience
        self._stepped_at = time.monotonic()

    def step(self, now: float) -> None:
        self._stepped_at = now
        try:
            self._results.append(next(self._steps))
        except StopIteration:
            self.outcome.set_result(self._results)
        except Exception as error:
            self.outcome.set_exception(error)

    def is_overdue(self) -> bool:
        return time.monotonic() - self._stepped_at > self._patience


class Turns:
    """Jobs take one step each in rotation, so that a single event never waits for a whole list."""

    def __init__(self, lock: ModelLock) -> None:
        self._lock = lock
        self._jobs: deque[_Job[Any]] = deque()
        self._turn_is_coming = False
        self._next_turn_at = 0.0
        self._cpu_seconds = 0.0  # of this thread, at the end of the last turn

    async def collect(self, steps: Iterator[T], patience: float | None = None) -> list[T]:
        """Run a generator. Each step sees a whole model, which may learn between two steps."""
        if len(self._jobs) >= MAX_WAITING:
            raise unavailable(f"{MAX_WAITING} requests are already waiting for the model")
        job = _Job(steps, patience or WAIT_SECONDS)
        self._jobs.append(job)
        if not self._turn_is_coming:
            self._ask()
        return await job.outcome

    def refuse_overdue(self) -> None:
        """Call this about once a second."""
        for job in self._jobs:
            if job.is_overdue() and not job.outcome.done():
                job.outcome.set_exception(unavailable("the model is busy"))
        self._jobs = deque(job for job in self._jobs if not job.outcome.done())

    def close(self) -> None:
        self._lock.stop_waiting()

    def _ask(self) -> None:
        loop, now = asyncio.get_running_loop(), time.monotonic()
        self._turn_is_coming = True
        if now < self._next_turn_at:
            loop.call_later(self._next_turn_at - now, self._ask)
        elif self._lock.borrow(lambda: loop.call_soon_threadsafe(self._take_turn, time.monotonic())):
            self._take_turn(now)

    def _take_turn(self, held_since: float) -> None:
        jobs, now = self._jobs, time.monotonic()
        end = now + _TURN_SECONDS
        while jobs and now < end:
            job = jobs.popleft()
            if not job.outcome.done():  # a request that was cancelled is
                job.step(now)
            if not job.outcome.done():
                jobs.append(job)
            now = time.monotonic()
        earlier, self._cpu_seconds = self._cpu_seconds, time.thread_time()
        if self._lock.stream_waits:
            spent = max(now - held_since, min(self._cpu_seconds - earlier, _MAX_SPENT_SECONDS))
            self._next_turn_at = now + _STREAM_TIME_RATIO * spent
        self._lock.release()
        self._turn_is_coming = bool(jobs)
        if jobs:
            asyncio.get_running_loop().call_soon(self._ask)
