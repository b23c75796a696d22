# cython: boundscheck=False, wraparound=False, cdivision=True
"""The whole model: score an event, explain the score, and learn from its label. Not safe across threads."""

from collections.abc import Iterator
from typing import Any

from deciban.model import memo, weights
from deciban.model.base_rate import BaseRate
from deciban.model.common import Common
from deciban.model.descent import Descent
from deciban.model.feature import Feature
from deciban.model.pair import Pair
from deciban.model.pairing import Pairing
from deciban.model.reading import Reading
from deciban.model.reasons import Ranking, Reason
from deciban.model.relevance import Width
from deciban.model.settings import Settings
from deciban.model.shares import Shares
from deciban.model.twins import Twins
from deciban.model.vocabulary import Vocabulary


class Learner:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self._decorrelate = settings.decorrelate
        self._searches = settings.pairs == "auto" and settings.decorrelate and not settings.symmetric
        self.base = BaseRate(settings.smoothing, settings.half_life)
        self.shares = Shares()
        self.common = Common(self.shares)
        self.width = Width()
        self.twins = Twins(len(self.shares.core))
        self.pairing = Pairing(self.shares, settings.decorrelate)
        self.vocabulary = Vocabulary(settings.max_values, self.shares, self.pairing, self.twins)
        named_pairs = settings.pairs if isinstance(settings.pairs, tuple) else ()
        self._reading = Reading(self.vocabulary.features, settings.symmetric, named_pairs)
        self.descent = Descent(self._reading, self.shares, self.common, self.width, self.twins, self.pairing)
        self._scored: dict[Any, Any] = {}
        self._weighed = False  # whether the sums below are those of the event in hand
        self.prior = self._log_odds = 0.0

    @property
    def labels(self) -> int:
        return self.base.labels

    @property
    def positives(self) -> float:
        return self.base.yes

    @property
    def negatives(self) -> float:
        return self.base.no

    @property
    def size(self) -> int:
        return self.vocabulary.size()

    @property
    def evictions(self) -> int:
        return self.vocabulary.evictions

    def score(self, x: dict[Any, Any]) -> float:
        """The log-odds. `prior`, `reasons` and `memo` are then about this event."""
        if not (self._weighed and self._reading.holds(x)):
            self.check(x)
            self._weigh()
        self._scored, self._weighed = x, True
        return self._log_odds

    def check(self, x: dict[Any, Any]) -> None:
        """Raise what scoring this event would."""
        self._weighed = False
        self._reading.read(x)

    def _weigh(self) -> None:
        reading, common = self._reading, self.common
        for feature in reading.present:
            feature.weigh(self.base)
        self.twins.stand_in(reading.event)
        evidence = corrections = 0.0
        for feature in reading.present:
            evidence += feature.contribute(common.corrections.share)
            corrections += feature.attention * feature.correction
        for pair in self.pairing.pairs:
            pair.weigh(self.base, reading.event, self.pairing.overlap)
            evidence += pair.contribute(self.width.caution, common.corrections.share)
            corrections += self.width.caution * pair.correction
        common.weigh(corrections)
        self.prior = common.prior(self.base)
        self._log_odds = self.prior + common.sharpness * evidence

    def reasons(self, limit: int) -> list[Reason]:
        """The strongest first; all of them if `limit` is -1."""
        ranking = Ranking(limit)
        for feature in self._reading.present:
            ranking.add_feature(feature, self.base, self.common)
        for pair in self.pairing.pairs:
            ranking.add_pair(pair, self.common)
        return ranking.reasons

    def memo(self) -> bytes:
        return memo.write(self.base.labels, self.descent.terms()) if self._decorrelate else b""

    def learn_scored(self, label: bool) -> float:
        """Learn from the event just scored, and return its log-odds from the updated weights."""
        if not self._weighed:
            self.score(self._scored)
        self._learn(label, 1.0, None)
        return self.score(self._scored)

    def learn(self, x: dict[Any, Any], label: bool, weight: float = 1.0, stood: bytes | None = None) -> None:
        """`stood` is the memo of the event's score, if labels may have been learned since."""
        self.score(x)
        if weight:
            self._learn(label, weight, stood)

    def _learn(self, label: bool, weight: float, stood: bytes | None) -> None:
        self._weighed = False
        reading, base, descent = self._reading, self.base, self.descent
        if self._decorrelate and not self.width.is_settled(len(reading.present) + len(reading.unknown)):
            self._measure_width()
        if reading.unknown:
            self._admit_unknown()
        if self._decorrelate:
            descent.learn(base, 1.0 if label else 0.0, weight, self._log_odds / self.common.sharpness, stood)
        base.count(label, weight)
        for feature in reading.present:
            had_numbers = feature.has_numbers
            self.vocabulary.values += feature.learn(base, label, weight, descent.error, descent.surprise)
            if feature.has_numbers and not had_numbers:
                self.shares.admit(feature.slope)
        self.pairing.learn(base, label, weight, descent.error, descent.repeats)
        if self._searches and descent.repeats:
            self.pairing.search(reading.present, base.labels)
        for first, second in reading.named_pairs:
            self._pin(self.vocabulary.features.get(first), self.vocabulary.features.get(second))
        self.vocabulary.confine(base)

    def _measure_width(self) -> None:
        reading = self._reading
        relevant = len(reading.unknown) * self.width.prior
        for feature in reading.present:
            relevant += feature.relevance
        self.width.observe(len(reading.present) + len(reading.unknown), relevant, self.base.labels + 1)

    def _admit_unknown(self) -> None:
        reading, width = self._reading, self.width
        share = width.first_share() if self._decorrelate else 1.0
        for name in sorted(reading.unknown, key=ascii):
            feature = self.vocabulary.admit(name, share, width.prior * width.caution)
            feature.hold(reading.unknown[name], reading.symmetric)
            feature.event = reading.event
            reading.present.append(feature)

    def _pin(self, first: Feature | None, second: Feature | None) -> None:
        if first is not None and second is not None and (first.has_numbers or second.has_numbers):
            self.pairing.pin(first, second, self.base.labels)

    def weight(self, feature: Feature, value: Any) -> float:
        """What this value adds to the log-odds today."""
        self._hold(feature, value)
        return self.common.sharpness * feature.contribute(self.common.corrections.share)

    def pair_weight(self, pair: Pair, values: tuple[Any, Any]) -> float:
        self._hold(pair.first, values[0])
        self._hold(pair.second, values[1])
        pair.weigh(self.base, self._reading.event, self.pairing.overlap)
        return self.common.sharpness * pair.contribute(self.width.caution, self.common.corrections.share)

    def _hold(self, feature: Feature, value: Any) -> None:
        self._weighed = False
        feature.event = self._reading.event
        feature.hold(value, self._reading.symmetric)
        feature.weigh(self.base)

    def weights(self, name: Any = None) -> Iterator["weights.Weight"]:
        return weights.rows(self, name)

    def strengths(self) -> list[tuple[Any, str, float]]:
        return weights.strengths(self)

    def duplicates(self) -> list[tuple[Any, Any, float]]:
        return weights.duplicates(self)
