"""The data behind the live page."""

import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import chain, product
from typing import Any

import msgspec

from deciban.events.rejects import CAUSES, Reject
from deciban.histories import sentence
from deciban.monitor.live import Monitor
from deciban.scoring.records import Score
from deciban.scoring.scorer import Scorer
from deciban.scoring.state.worker import State
from deciban.web.activity import Activity
from deciban.web.learned import FeatureDetail, FeatureReading, ModelSummary, parser, summarise
from deciban.web.refusal import Refusal
from deciban.web.turns import Turns
from deciban_connectors.contract import Status

_FRESH_SECONDS = 1.0
_PATIENCE_SECONDS = 1.0
_REASONS_SHOWN = 50
_EXAMPLE_LENGTH = 300


class Dashboard:
    def __init__(self, scorer: Scorer, monitor: Monitor, status: Callable[[], Status], turns: Turns) -> None:
        self._scorer, self._state = scorer, scorer.state
        self._monitor = monitor
        self._status = status
        self._turns = turns
        self._activity = Activity()
        self._model: ModelSummary | None = None
        self._labels: dict[str, bool | None] = {}  # of the riskiest
        self._stale_at = 0.0

    def sample(self) -> None:
        """Call this about once a second."""
        self._activity.sample(self._monitor.events, self._status().lag)

    async def overview(self) -> dict[str, Any]:
        monitor, view, status = self._monitor, self._monitor.view(), self._status()
        with suppress(Refusal):  # a busy model must not hide the rest, so its last summary stays
            await self._turns.collect(self._refresh(view.riskiest.scores), _PATIENCE_SECONDS)
        return {
            "counts": view.counts,
            "rejects": describe_rejects(view.rejects, view.reject_examples),
            "quality": view.recent,
            "history": view.history,
            "decisions": view.decisions,
            "decision_history": view.decision_history,
            "model": self._model,
            "live": {
                "about": monitor.about,
                "ended": monitor.ended,
                "ready": status.ready,
                "has_state": status.ready or status.has_state,
                "problem": status.problem,
                "now": time.time(),
                "warnings": monitor.warnings.latest(),
                "lag": status.lag,
                **self._state.gauges(),
                "delays": _delays(self._state),
                "rates": self._activity.rates(),
                "lags": self._activity.lags(),
                "scores": list(map(_brief_score, view.latest_scores)),
                "riskiest": msgspec.structs.replace(
                    view.riskiest, scores=list(map(self._labelled, view.riskiest.scores))
                ),
            },
        }

    async def features(self, search: str) -> ModelSummary:
        def read() -> Iterator[ModelSummary]:
            yield summarise(self._state, search)

        [summary] = await self._turns.collect(read())
        return summary

    async def feature(self, feature: Any, kind: str, search: str) -> FeatureDetail:
        def read() -> Iterator[FeatureDetail | None]:
            learner = self._state.learner
            reading = FeatureReading(learner, parser(self._state), feature, kind, search)
            for number, weight in enumerate(learner.weights(feature), 1):
                reading.add(weight)
                if number % 100 == 0:
                    yield None
            yield reading.detail()

        *_, detail = await self._turns.collect(read())
        assert detail is not None
        return detail

    def story(self, case: dict[str, Any]) -> dict[str, Any]:
        """A case, with its derived inputs in words, after its own."""
        inputs = case["inputs"] or {}
        parse = self._state.derivations.among(inputs)
        worded = [(name, value, sentence(name, value, parse)) for name, value in inputs.items()]
        return case | {"inputs": sorted(worded, key=lambda it: it[2] is not None)}

    def _labelled(self, score: Score) -> Score:
        label = self._labels.get(score.id or "")
        return _brief_score(score if label is None else msgspec.structs.replace(score, label=label))

    def _refresh(self, riskiest: list[Score]) -> Iterator[None]:
        """One reading serves every open page. Each still takes a turn, which is what paces a flood."""
        if time.monotonic() >= self._stale_at:
            self._model, self._stale_at = summarise(self._state), time.monotonic() + _FRESH_SECONDS
            cases = [self._scorer.case(score.id) for score in riskiest if score.id is not None]
            self._labels = {case["id"]: case["label"] for case in cases if case}
        yield


def _delays(state: State) -> list[dict[str, Any]]:
    """For each class and origin that has had labels: the ages by which equal shares of them come."""
    turns, found = [each.turns for each in state.partitions.values()], []
    for from_due, label in product((False, True), (True, False)):
        if measured := [ages for each in turns if (ages := each.label_ages(from_due, label))]:
            ages = sorted(chain(*measured))[len(measured) // 2 :: len(measured)]
            found.append({"label": label, "from_due": from_due, "timed": state.now is not None, "ages": ages})
    return found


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
