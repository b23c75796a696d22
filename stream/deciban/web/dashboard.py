"""The data behind the live page."""

import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

import msgspec

from deciban.daemon.engine import Engine
from deciban.model.weights import Weight
from deciban.monitor.live import Monitor
from deciban.web.activity import Activity
from deciban.web.learned import FeatureDetail, ModelSummary, describe, summarise
from deciban.web.refusal import Refusal
from deciban.web.turns import Turns
from deciban_connectors.contract import Status

MAX_VALUES_READ = 20_000
_FRESH_SECONDS = 1.0
_PATIENCE_SECONDS = 1.0
_REASONS_SHOWN = 3


class Dashboard:
    def __init__(self, engine: Engine, monitor: Monitor, status: Callable[[], Status], turns: Turns) -> None:
        self._engine = engine
        self._monitor = monitor
        self._status = status
        self._turns = turns
        self._activity = Activity()
        self._model = ModelSummary()
        self._stale_at = 0.0

    def sample(self) -> None:
        """Call this about once a second."""
        self._activity.sample(self._monitor.events, self._status().lag)

    async def overview(self) -> dict[str, Any]:
        await self._refresh_model()
        view, status = self._monitor.view(), self._status()
        return {
            "counts": view.counts,
            "rejects": view.rejects,
            "quality": view.recent,
            "history": view.history,
            "model": self._model,
            "live": {
                "ready": status.ready,
                "problem": status.problem,
                "lag": status.lag,
                "open_cases": self._engine.open_cases,
                "rates": self._activity.rates(),
                "lags": self._activity.lags(),
                "scores": list(map(_brief_score, view.latest_scores)),
            },
        }

    async def feature(self, feature: Any, kind: str) -> FeatureDetail:
        def read() -> Iterator[Weight]:
            yield from islice(self._engine.learner.weights(feature), MAX_VALUES_READ + 1)

        weights = await self._turns.collect(read())
        return describe(feature, kind, weights[:MAX_VALUES_READ], len(weights) <= MAX_VALUES_READ)

    async def _refresh_model(self) -> None:
        """One reading serves every open page. A busy model must not hide the rest, so the last one stays."""

        def read() -> Iterator[ModelSummary]:
            yield summarise(self._engine.learner)

        if time.monotonic() >= self._stale_at:
            self._stale_at = time.monotonic() + _FRESH_SECONDS
            with suppress(Refusal):
                [self._model] = await self._turns.collect(read(), _PATIENCE_SECONDS)


def _brief_score(record: bytes) -> dict[str, Any]:
    score = msgspec.json.decode(record)
    return {
        "id": score["id"],
        "probability": score["probability"],
        "label": score.get("label"),
        "reasons": score["reasons"][:_REASONS_SHOWN],
    }
