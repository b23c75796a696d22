"""The data behind the live page."""

import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

import msgspec

from deciban.events.rejects import CAUSES, Reject
from deciban.monitor.live import Monitor
from deciban.scoring.records import Score
from deciban.scoring.state.worker import State
from deciban.web.activity import Activity
from deciban.web.learned import FeatureDetail, FeatureReading, ModelSummary, summarise
from deciban.web.refusal import Refusal
from deciban.web.turns import Turns
from deciban_connectors.contract import Status

_FRESH_SECONDS = 1.0
_PATIENCE_SECONDS = 1.0
_REASONS_SHOWN = 50
_EXAMPLE_LENGTH = 300


class Dashboard:
    def __init__(self, state: State, monitor: Monitor, status: Callable[[], Status], turns: Turns) -> None:
        self._state = state
        self._monitor = monitor
        self._status = status
        self._turns = turns
        self._activity = Activity()
        self._model: ModelSummary | None = None
        self._stale_at = 0.0

    def sample(self) -> None:
        """Call this about once a second."""
        self._activity.sample(self._monitor.events, self._status().lag)

    async def overview(self) -> dict[str, Any]:
        with suppress(Refusal):  # a busy model must not hide the rest, so its last summary stays
            await self._turns.collect(self._refresh_model(), _PATIENCE_SECONDS)
        monitor, view, status = self._monitor, self._monitor.view(), self._status()
        return {
            "counts": view.counts,
            "rejects": describe_rejects(view.rejects, view.reject_examples),
            "quality": view.recent,
            "history": view.history,
            "model": self._model,
            "live": {
                "about": monitor.about,
                "ended": monitor.ended,
                "ready": status.ready,
                "has_state": status.ready or status.has_state,
                "problem": status.problem,
                "now": time.time(),
                "warnings": monitor.warnings.latest(),
                "changed_inputs": len(monitor.watch.changed),
                "lag": status.lag,
                "open_cases": self._state.open_cases,
                "rates": self._activity.rates(),
                "lags": self._activity.lags(),
                "scores": list(map(_brief_score, view.latest_scores)),
            },
        }

    async def features(self, search: str) -> ModelSummary:
        def read() -> Iterator[ModelSummary]:
            yield summarise(self._state.learner, search)

        [summary] = await self._turns.collect(read())
        return summary

    async def feature(self, feature: Any, kind: str, search: str) -> FeatureDetail:
        def read() -> Iterator[FeatureDetail | None]:
            learner = self._state.learner
            parse = self._state.derivations.among(learner.feature_names())
            reading = FeatureReading(learner, parse, feature, kind, search)
            for number, weight in enumerate(learner.weights(feature), 1):
                reading.add(weight)
                if number % 100 == 0:
                    yield None
            yield reading.detail()

        *_, detail = await self._turns.collect(read())
        assert detail is not None
        return detail

    def _refresh_model(self) -> Iterator[None]:
        """One reading serves every open page. Each still takes a turn, which is what paces a flood."""
        if time.monotonic() >= self._stale_at:
            self._model, self._stale_at = summarise(self._state.learner), time.monotonic() + _FRESH_SECONDS
        yield


def describe_rejects(counts: dict[str, int], examples: dict[str, Reject]) -> list[dict[str, Any]]:
    """The commonest cause first."""
    return [
        {"cause": cause, "meaning": CAUSES.get(cause), "count": count, "example": _brief(examples.get(cause))}
        for cause, count in sorted(counts.items(), key=lambda item: -item[1])
    ]


def _brief(reject: Reject | None) -> Reject | None:
    if reject is None:
        return None
    value = reject.value or reject.value_base64 or ""
    return msgspec.structs.replace(
        reject,
        source=reject.source.encode(errors="backslashreplace").decode(),
        value=value[:_EXAMPLE_LENGTH],
        value_base64=None,
        truncated=len(value) > _EXAMPLE_LENGTH,
    )


def _brief_score(score: Score) -> Score:
    return msgspec.structs.replace(score, reasons=score.reasons[:_REASONS_SHOWN])
