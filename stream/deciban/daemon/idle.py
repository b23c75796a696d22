"""Time passes on a live shard that gets no records, or its cases would never expire."""

import math

from deciban.scoring.scorer import Scorer
from deciban.scoring.shard import Shard
from deciban_connectors.contract import Batch

QUIET_SECONDS = 5.0
# A clock that only ticks is stored this seldom, so that an idle daemon hardly commits.
STORE_SECONDS = 60.0


class IdleShards:
    """A quiet shard's clock runs at the rate of the wall clock, and keeps up with the slowest busy shard."""

    def __init__(self) -> None:
        self._heard_at: dict[int, float] = {}
        self._ticked_at: dict[int, float] = {}
        self._stored_at: dict[int, float] = {}

    def tick(self, batch: Batch, shards: dict[int, Shard], scorer: Scorer, now: float) -> None:
        """Call after the batch's records, before its changes are taken. `now` is monotonic seconds."""
        for number, shard in shards.items():
            if shard.touched or number not in self._heard_at:
                self._heard_at[number] = self._ticked_at[number] = self._stored_at[number] = now
        busy = {number for number, heard_at in self._heard_at.items() if now - heard_at < QUIET_SECONDS}
        slowest = min((shards[number].clock.now for number in busy), default=-math.inf)
        for number in batch.caught_up:
            if number in busy or number not in shards:
                continue
            shard = shards[number]
            scorer.wait(shard, now - self._ticked_at[number], slowest)
            self._ticked_at[number] = now
            if shard.book.size() and now - self._stored_at[number] >= STORE_SECONDS:
                shard.touched, self._stored_at[number] = True, now
