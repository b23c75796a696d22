"""Requests' turns at the model: one at a time, briefly, and off the event loop."""

import asyncio
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from deciban.daemon.engine import Engine
from deciban.web.pacing import Pacer
from deciban.web.refusal import unavailable

MAX_WAITING = 64
WAIT_SECONDS = 5.0
_TURN_SECONDS = 0.005

T = TypeVar("T")


class Turns:
    def __init__(self, engine: Engine) -> None:
        self._lock = engine.lock
        self._thread = ThreadPoolExecutor(1, "http-model")
        self._pacer = Pacer()
        self._waiting = 0

    async def collect(self, steps: Iterator[T], patience: float | None = None) -> list[T]:
        """Runs a generator. Each step holds the engine's lock, and between two steps the model may learn.

        A long job goes to the back of the queue after each turn, and waits `patience` seconds for the next.
        """
        if self._waiting >= MAX_WAITING:
            raise unavailable(f"{MAX_WAITING} requests are already waiting for the model")
        self._waiting += 1
        try:
            results: list[T] = []
            while True:
                deadline = time.monotonic() + (patience or WAIT_SECONDS)
                if await asyncio.wrap_future(self._thread.submit(self._take_turn, steps, results, deadline)):
                    return results
        finally:
            self._waiting -= 1

    def close(self) -> None:
        self._thread.shutdown(cancel_futures=True)

    def _take_turn(self, steps: Iterator[T], results: list[T], deadline: float) -> bool:
        """Whether the steps are over."""
        self._pacer.rest()
        if not self._lock.acquire(timeout=max(deadline - time.monotonic(), 0)):
            raise unavailable("the model is busy")
        try:
            end = time.monotonic() + _TURN_SECONDS
            for result in steps:
                results.append(result)
                if time.monotonic() > end:
                    return False
            return True
        finally:
            self._lock.release()
