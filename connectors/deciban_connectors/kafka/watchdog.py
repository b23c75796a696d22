"""Deadlines for client calls that have none of their own, such as kafka-python's commit."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar

from deciban_connectors.kafka.drivers.interface import Interrupted

T = TypeVar("T")


def in_background(action: Callable[[], T]) -> Future[T]:
    """Run on a daemon thread, so that a call which never returns cannot hold up the exit."""
    future: Future[T] = Future()

    def run() -> None:
        try:
            future.set_result(action())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=run, name="deciban-kafka", daemon=True).start()
    return future


def wait_for(
    future: Future[T], what: str, seconds: float, stopping: Callable[[], bool], grace_seconds: float = 0.0
) -> T:
    """The result, unless `seconds` pass, or `grace_seconds` after a request to stop."""
    started = time.monotonic()
    while True:
        try:
            return future.result(0.1)
        except TimeoutError:
            waited = time.monotonic() - started
            if stopping():
                seconds = min(seconds, waited + grace_seconds)
            if waited >= seconds:
                raise Interrupted(f"no answer for {waited:.0f} s while trying to {what}") from None
