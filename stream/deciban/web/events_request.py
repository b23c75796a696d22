"""`POST /v1/events`: each record goes to the worker that has its id's partition, which answers it."""

import asyncio
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import msgspec

from deciban.daemon.inbox import Inbox, Outcome, Post
from deciban.names import POSTED
from deciban.scoring.forwarding import Owner, home_of
from deciban.scoring.posts import Refused
from deciban.scoring.scorer import Scorer
from deciban.web import bodies
from deciban.web.peers import Peers, Unreachable
from deciban.web.refusal import unavailable
from deciban.web.turns import WAIT_SECONDS
from deciban_connectors.contract import Record

MAX_POSTS, MAX_RECORDS = 128, 10_000  # that wait for their answers
MAX_DELAY_SECONDS = 1.0  # of the oldest, past which no more are let in. A partition's owner is sought so long
_RETRY_SECONDS = 0.05
# What a worker is asked to do with its part, as whether it checks and whether it takes it.
STEPS = {"check": (True, False), "take": (False, True), "post": (True, True)}


class Poster:
    def __init__(self, scorer: Scorer, inbox: Inbox, peers: Peers) -> None:
        self._scorer, self._inbox, self._peers = scorer, inbox, peers
        self._posts = self._records = self._offset = 0

    async def post(self, body: bytes) -> Any:
        values = bodies.split(body)
        with self._admitted(len(values)):
            records = self._read(body, values)
            answers = await self._answers(body, values, records)
        return answers if bodies.is_list(body) else answers[0]

    async def post_for_peer(self, step: str, body: bytes) -> Outcome:
        values = bodies.split(body)
        with self._admitted(len(values)):
            return await self._here(step, self._read(body, values))

    @contextmanager
    def _admitted(self, count: int) -> Iterator[None]:
        is_full = self._posts >= MAX_POSTS or self._records + count > MAX_RECORDS
        if is_full or self._inbox.delay() > MAX_DELAY_SECONDS:
            raise unavailable("too many posts are waiting to be stored, and this one was not taken")
        self._posts, self._records = self._posts + 1, self._records + count
        try:
            yield
        finally:
            self._posts, self._records = self._posts - 1, self._records - count

    def _read(self, body: bytes, values: list[bytes]) -> list[Record]:
        """A record's offset, which tells one forwarded label from another, is its arrival in µs."""
        now = time.time()
        first = max(int(1e6 * now), self._offset)
        self._offset = first + len(values)
        records = [Record(it, first + index, arrival=now, input=POSTED) for index, it in enumerate(values)]
        self._scorer.read(records)
        for index, record in enumerate(records):
            if (error := record.decoded.error) is not None:
                raise bodies.unusable(body, index, error.cause, str(error))
            if record.decoded.id is None:
                wanted = self._scorer.state.config.fields.id
                raise bodies.unusable(
                    body, index, "no_id", f"it needs an id in {wanted!r}, to be safe to retry"
                )
        return records

    async def _answers(self, body: bytes, values: list[bytes], records: list[Record]) -> list[Any]:
        ids, answers = [record.decoded.id for record in records], dict[int, Any]()
        unanswered, is_checked = list(range(len(ids))), False
        deadline = time.monotonic() + MAX_DELAY_SECONDS

        async def send(step: str, owner: Owner | None, part: list[int]) -> list[Any] | str:
            """A text says why it may help to try again."""
            try:
                if owner is None:
                    outcome = await self._here(step, [records[index] for index in part])
                else:
                    own = bodies.joined([values[index] for index in part])
                    outcome = await self._peers.ask(owner, step, own, WAIT_SECONDS)
            except Unreachable as error:
                return str(error)
            refused = msgspec.convert(outcome, Refused) if isinstance(outcome, dict) else outcome
            if isinstance(refused, Refused):
                raise bodies.unusable(body, part[refused.index], refused.cause, refused.message)
            return "no worker has the partition of its id just now" if refused is None else refused

        while unanswered:
            parts = self._by_owner(ids, unanswered)
            step = "take" if is_checked else "check" if len(parts) > 1 else "post"
            calls = [send(step, owner, part) for owner, part in parts.items()]
            outcomes = await asyncio.gather(*calls) if len(calls) > 1 else [await calls[0]]
            for part, outcome in zip(parts.values(), outcomes, strict=True):
                answers.update(zip(part, outcome, strict=False) if isinstance(outcome, list) else ())
            unanswered = [index for index in unanswered if index not in answers]
            if (problem := next((it for it in outcomes if isinstance(it, str)), None)) is None:
                is_checked = True
            elif time.monotonic() > deadline:
                raise unavailable(f"{problem}. Send the same body again")
            else:
                await asyncio.sleep(_RETRY_SECONDS)
                records = self._read(body, values)  # the loop may have used some up
        return [answers[index] for index in range(len(ids))]

    def _by_owner(self, ids: list[str], indexes: list[int]) -> dict[Owner | None, list[int]]:
        """None is this worker, which also gets those whose owner is not known."""
        count, others, parts = self._peers.partition_count(), self._peers.others(), defaultdict(list)
        for index in indexes:
            parts[others.get(home_of(ids[index], count))].append(index)
        return parts

    async def _here(self, step: str, records: list[Record]) -> Outcome:
        if not (self._inbox.is_attended and self._scorer.state.partitions):
            return None
        self._inbox.put(post := Post(records, *STEPS[step]))
        try:
            async with asyncio.timeout(WAIT_SECONDS):
                return await asyncio.wrap_future(post.committed)
        except TimeoutError:
            self._inbox.withdraw(post)
            message = (
                f"it was not stored within {WAIT_SECONDS:g} seconds, but may yet be: send the same body again"
            )
            raise unavailable(message) from None
