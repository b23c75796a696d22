"""The stream lends the model to requests, and gets it back."""

import asyncio
import threading
import time

from deciban.scoring.lock import ModelLock
from deciban.web.turns import Turns
from tests.broker.cluster import DEADLINE


class Stream(threading.Thread):
    """One endless batch. Its two counts are equal whenever it gives way."""

    def __init__(self, lock):
        super().__init__(daemon=True)
        self.lock, self.begun, self.ended = lock, 0, 0
        self.holds, self.stop = threading.Event(), threading.Event()

    def run(self):
        with self.lock, self.lock:
            self.holds.set()
            while not self.stop.is_set():
                self.begun += 1
                time.sleep(0.0001)
                self.ended += 1
                self.lock.give_way()

    def __enter__(self):
        self.start()
        assert self.holds.wait(DEADLINE)
        return self

    def __exit__(self, *_):
        self.stop.set()
        self.join(DEADLINE)
        assert not self.is_alive()


def test_requests_are_served_inside_a_batch_and_never_see_half_a_record():
    lock = ModelLock()

    async def look(stream):
        turns = Turns(lock)
        return [await turns.collect((stream.begun, stream.ended) for _ in range(3)) for _ in range(100)]

    with Stream(lock) as stream:
        seen = [counts for job in asyncio.run(look(stream)) for counts in job]
    assert all(begun == ended for begun, ended in seen)
    assert seen[-1] > seen[0]


def test_a_flood_holds_a_busy_stream_for_under_half_the_time():
    lock = ModelLock()

    def steps():
        for _ in range(50):
            started = time.monotonic()
            time.sleep(0.001)
            yield time.monotonic() - started

    with Stream(lock):
        started = time.monotonic()
        held = asyncio.run(Turns(lock).collect(steps()))
        elapsed = time.monotonic() - started
    assert sum(held[:-2]) < elapsed / 2  # no rest follows the last turn


def test_a_single_event_does_not_wait_for_a_long_list():
    async def race():
        lock, order = ModelLock(), []
        turns = Turns(lock)

        async def job(name, steps):
            await turns.collect(time.sleep(0.001) for _ in range(steps))
            order.append(name)

        await asyncio.gather(job("list", 50), job("event", 1))
        return order

    assert asyncio.run(race()) == ["event", "list"]
