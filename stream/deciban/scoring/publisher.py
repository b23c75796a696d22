"""Scores as the `output` section of the config wants them."""

from collections.abc import Iterable
from operator import attrgetter
from typing import Any

import msgspec

from deciban.config.schema import Config
from deciban.errors import NONSENSE, damaged
from deciban.events.features import derivations_of
from deciban.events.limits import MAX_OUTPUT_BYTES
from deciban.histories import sentence
from deciban.model import bounds
from deciban.model.prediction import Prediction
from deciban.model.reasons import Reason
from deciban.scoring.decisions import Decisions
from deciban.scoring.records import Score
from deciban.scoring.results import Results
from deciban.scoring.state.case import Case
from deciban.scoring.state.entries import ENTRY, Details, KeptReason, OtherScore
from deciban.scoring.state.recent import RecentRisks
from deciban_connectors import raw
from deciban_connectors.contract import Headers

_MOST_SENTENCES = 16_384
_NO_REASONS: list[Any] = []
_revision = attrgetter("revision")
_encode_into = msgspec.json.Encoder().encode_into
_decode_copied = msgspec.json.Decoder(dict[str, Any]).decode


class Publisher:
    def __init__(self, config: Config, model_id: str) -> None:
        self.model_id = model_id
        self._buffer = bytearray()  # a new one would be grown several times for each score
        output, fields = config.output, config.fields
        self._reasons = output.reasons
        self._worded = bool(fields.entities or fields.times or fields.due)
        self._derivations = derivations_of(fields)
        self.decisions = Decisions(config)
        self.decides = bool(output.decisions)
        self._kinds = frozenset(output.kinds)
        self._name = output.name
        self.answers = config.input.http  # whether a record that is not published may be a post's answer
        self._inputs: Iterable[str] = ()  # of the score in hand
        self._said: dict[Any, str] = {}
        self._say_one = self._say  # bound once

    def new_score(
        self,
        case_id: str | None,
        time: Any,
        prediction: Prediction,
        copied: dict[str, Any] | None,
        value: float | None,
        recent: RecentRisks | None,
    ) -> Score:
        reasons, self._inputs = _NO_REASONS, prediction.features
        if self._reasons:
            reasons = prediction.reasons(self._reasons, self._say_one if self._worded else None)
            for place in range(len(reasons) if self._worded else 0):
                if (reason := reasons[place]).text is None:
                    reasons[place] = self._in_words(reason)
        log_odds = prediction.log_odds
        score = Score(
            "score",
            case_id,
            time,
            bounds.probability(log_odds),
            log_odds,
            prediction.prior,
            0,
            prediction.version,
            self.model_id,
            reasons,
        )
        if self.decides:
            score.decision, score.let_through = self.decisions.of(score.probability, value, case_id, recent)
        self._complete(score, copied)
        return score

    def last_score(self, kind: str, case_id: str, case: Case, model_version: int) -> Score:
        """The score that a case is judged by, for a record of today's model."""
        score = self._as_published(case_id, case.log_odds, model_version, case.details, case.row)
        score.kind, score.model_id = kind, self.model_id
        score.previous_probability = None
        return score

    def scores(self, case_id: str, case: Case) -> list[Score]:
        """Those that a case has kept, as they were published."""
        scores = [
            self._as_published(case_id, it.log_odds, it.model_version, it, case.features | it.features)
            for it in case.details.others or ()
        ]
        own = self._as_published(case_id, case.log_odds, case.model_version, case.details, case.row)
        return sorted([*scores, own], key=_revision)

    def publish(
        self, results: Results, partition: int, key: bytes | None, score: Score, headers: Headers | None
    ) -> None:
        if self.wants(results, score.kind):  # encoded now, while the score is in the processor's cache
            results.records.append(score)
            results.outputs.append((partition, key, self._as_json(score), headers))

    def wants(self, results: Results, kind: str) -> bool:
        return results.publishes and kind in self._kinds

    def _as_published(
        self, case_id: str, log_odds: float, version: int, kept: Details | OtherScore, inputs: Iterable[str]
    ) -> Score:
        self._inputs = inputs
        score = Score(
            "revision" if kept.revision else "score",
            case_id,
            kept.written_time,
            bounds.probability(log_odds),
            log_odds,
            kept.prior,
            kept.revision,
            version,
            kept.model_id,
            [self._in_words(reason) for reason in kept.reasons],
            kept.previous_probability,
        )
        if kept.model_id is None and self.decides:
            score.decision, score.let_through = self.decisions.of(score.probability, None, case_id, None)
        elif self.decides or kept.decision is not None:
            score.decision, score.let_through = kept.decision, kept.let_through
        self._complete(score, None if kept.copied is None else copied_fields(kept))
        return score

    def _as_json(self, score: Score) -> bytes:
        """Without its weakest reasons, if Kafka would refuse it for its size."""
        _encode_into(score, self._buffer)
        while len(self._buffer) > MAX_OUTPUT_BYTES and score.reasons:
            score.reasons = score.reasons[: len(score.reasons) // 2]
            _encode_into(score, self._buffer)
        return raw.first_bytes(self._buffer, len(self._buffer))

    def _in_words(self, reason: Reason | KeptReason) -> Reason:
        feature, value, text = reason.feature, reason.value, reason.text
        if text is None and self._worded:
            text = self._say(feature, value)
        return Reason(feature, value, reason.log_odds, text)

    def _say(self, feature: Any, value: Any) -> str | None:
        """What the config derives is rounded, so its sentences recur. Others rest on the event's inputs."""
        if type(feature) is str and ":" not in feature:
            return None
        key = (feature, value, type(value)) if type(feature) is str and type(value) is not list else None
        if (text := self._said.get(key)) is None:
            text = sentence(feature, value, self._derivations.among(self._inputs))
            if text is not None and key is not None and self._derivations.configured(feature):
                if len(self._said) >= _MOST_SENTENCES:
                    self._said.clear()
                self._said[key] = text
        return text

    def _complete(self, score: Score, copied: dict[str, Any] | None) -> None:
        if copied is not None:
            score.copied = copied
        if self._name is not None:
            score.name = self._name


def copied_fields(kept: Details | OtherScore) -> dict[str, Any] | None:
    if kept.copied is None:
        return None
    try:
        return _decode_copied(kept.copied)
    except NONSENSE as error:
        raise damaged(ENTRY, error) from None
