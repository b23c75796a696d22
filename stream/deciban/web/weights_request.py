"""`GET /v1/weights`, a page at a time.

A cursor holds its place in one walk over the model, so a page costs the same however deep it lies, and
no row comes twice while the model learns.
"""

import re
import secrets
import time
from collections import deque
from collections.abc import Iterator
from itertools import islice, tee
from typing import Any

from aiohttp import web

from deciban.model.weights import Weight
from deciban.scoring.state.worker import State
from deciban.web.refusal import Refusal
from deciban.web.turns import Turns

DEFAULT_LIMIT = 1_000
MAX_LIMIT = 10_000
MAX_CURSORS = 16  # each may hold a list of one feature's values
CURSOR_SECONDS = 300.0
_PARAMETERS = ("feature", "limit", "cursor")


class WeightPages:
    def __init__(self, state: State, turns: Turns) -> None:
        self._state = state
        self._turns = turns
        self._cursors: dict[str, tuple[Iterator[Weight], float]] = {}  # the oldest first

    async def page(self, request: web.Request) -> dict[str, Any]:
        for name in request.query.keys() - _PARAMETERS:
            raise Refusal(400, f"unknown parameter {name[:60]!r}: use {', '.join(_PARAMETERS)}")
        limit, cursor = _limit(request), request.query.get("cursor")
        rest, ahead = tee(self._walk(requested_feature(request)) if cursor is None else self._resume(cursor))
        rows = await self._turns.collect(islice(ahead, limit + 1))
        following = None
        if len(rows) > limit:
            deque(islice(rest, limit), maxlen=0)  # past the rows just read, which tee has kept
            following = self._keep(rest)
        return {"weights": [row._asdict() for row in rows[:limit]], "next": following}

    def forget_old_cursors(self) -> None:
        now = time.monotonic()
        self._cursors = {cursor: held for cursor, held in self._cursors.items() if held[1] > now}

    def _walk(self, feature: Any) -> Iterator[Weight]:
        yield from self._state.learner.weights(feature)

    def _resume(self, cursor: str) -> Iterator[Weight]:
        """The cursor stays as it is, so that a request can be repeated."""
        if cursor not in self._cursors:
            raise Refusal(410, "the cursor has expired or is another worker's: start again without one")
        walk, deadline = self._cursors[cursor]
        kept, copy = tee(walk)
        self._cursors[cursor] = kept, deadline
        return copy

    def _keep(self, walk: Iterator[Weight]) -> str:
        if len(self._cursors) >= MAX_CURSORS:
            del self._cursors[next(iter(self._cursors))]
        cursor = secrets.token_urlsafe(12)
        self._cursors[cursor] = walk, time.monotonic() + CURSOR_SECONDS
        return cursor


def requested_feature(request: web.Request) -> str | tuple[str, ...] | None:
    names = request.query.getall("feature", [])
    return None if not names else names[0] if len(names) == 1 else tuple(names)


def _limit(request: web.Request) -> int:
    text = request.query.get("limit", str(DEFAULT_LIMIT))
    if not re.fullmatch(r"[0-9]{1,9}", text) or not 1 <= int(text) <= MAX_LIMIT:
        raise Refusal(400, f"limit must be a whole number from 1 to {MAX_LIMIT}")
    return int(text)
