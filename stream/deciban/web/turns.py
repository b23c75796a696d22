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
_SLICE_SECONDS = 0.005

T = TypeVar("T")


class Turns:
    def __init__(self, engine: Engine) -> None:
        self._lock = engine.lock
        self._thread = ThreadPoolExecutor(1, "http-model")
        self._pacer = Pacer()
        self._waiting = 0

    async def collect(self, steps: Iterator[T]) -> list[T]:
        """Runs a generator. Each step holds the engine's lock, and between two steps the model may learn."""
        if self._waiting >= MAX_WAITING:
            raise unavailable(f"{MAX_WAITING} requests are already waiting for the model")
        self._waiting += 1
        try:
            deadline = time.monotonic() + WAIT_SECONDS
            return await asyncio.wrap_future(self._thread.submit(self._collect, steps, deadline))
        finally:
            self._waiting -= 1

    def close(self) -> None:
        self._thread.shutdown(cancel_futures=True)

    def _collect(self, steps: Iterator[T], deadline: float) -> list[T]:
        results = []
        while True:
            self._pacer.rest()
            time_left = deadline - time.monotonic()
            if time_left <= 0 or not self._lock.acquire(timeout=time_left):
                raise unavailable(f"the model was busy for {WAIT_SECONDS:g} seconds")
            try:
                slice_end = time.monotonic() + _SLICE_SECONDS
                for result in steps:
                    results.append(result)
                    if time.monotonic() > slice_end:
                        break
                else:
                    return results
            finally:
                self._lock.release()
