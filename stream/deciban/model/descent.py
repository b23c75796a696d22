# cython: boundscheck=False, wraparound=False, cdivision=True
"""One label's lesson for all that is learned by gradient. It comes before the label is counted."""

from deciban.model import bounds, memo
from deciban.model.base_rate import BaseRate
from deciban.model.common import Common
from deciban.model.pairing import Pairing
from deciban.model.reading import Reading
from deciban.model.relevance import Width
from deciban.model.shares import Shares, Term
from deciban.model.twins import Twins

EASY = 5.0  # log-odds on the right side. Such an event has a tiny gradient, so one in 8 steps for all 8
FIRST_EASY = 500  # labels


class Descent:
    def __init__(
        self, reading: Reading, shares: Shares, common: Common, width: Width, twins: Twins, pairing: Pairing
    ) -> None:
        self.reading = reading
        self.shares = shares
        self.common = common
        self.width = width
        self.twins = twins
        self.pairing = pairing
        self.steps = 0
        # What the last label leaves for the counts. With counts alone these never change.
        self.repeats = 0.0  # how many events its step stood for
        self.error = 0.0  # for the corrections
        self.surprise = 1.0  # its error over the typical one

    def learn(
        self, base: BaseRate, target: float, weight: float, log_odds: float, stood: bytes | None
    ) -> None:
        """`log_odds` is today's, before the sharpness. `stood` is the memo of the published score."""
        common = self.common
        weight = base.relative(weight)  # scaling all weights up adds no information
        terms = None
        unused = 0.0
        if stood is not None and memo.is_stale(stood, base.labels):
            terms, corrections = self.terms(), common.corrections.input
            log_odds += memo.recall(stood, base.labels, terms)
            unused = common.corrections.share * (corrections - common.corrections.input)
        predicted = bounds.probability(log_odds)
        error, variance = target - predicted, predicted * (1.0 - predicted)
        base_error, base_variance = target - base.rate, base.rate * (1.0 - base.rate)
        sampled = bounds.one_in_eight(base.labels)
        for feature in self.reading.present:
            if (
                sampled or self.width.prior < 1.0 or feature.learned < FIRST_EASY
            ):  # else all are relevant anyway
                feature.judge(self.width, base_error, base_variance, error, variance)

        self.repeats = 1.0
        if base.labels >= FIRST_EASY and (log_odds if target else -log_odds) > EASY:
            self.repeats = 8.0 if sampled else 0.0
        if self.repeats:
            self._step(base, terms, weight, log_odds, error, variance)
        common.follow(base, target, weight, error)
        if self.repeats:
            common.sharpen(target, self.repeats * weight, log_odds)
        # Late labels come in crowds that share an error, which the corrections must make up for only once.
        left = target - bounds.probability(log_odds + unused) if unused else error
        self.error = self.repeats * left
        self.surprise = abs(left) / (common.typical_error + 1e-12)

    def _step(
        self,
        base: BaseRate,
        stale: list[Term] | None,
        weight: float,
        log_odds: float,
        error: float,
        variance: float,
    ) -> None:
        terms = self.terms() if stale is None else stale
        if self.steps < 256 or (
            self.steps % (2 if self.steps < 2048 else 7) == 0 and bounds.one_in_eight(base.labels)
        ):
            self.twins.observe(self.reading.present, self.reading.event)
        self.pairing.judge(base, self.reading.event, error, variance, self.repeats)
        weight *= self.repeats
        self.shares.step(terms, log_odds, weight * error, weight * variance, stale is None)
        self.steps += 1
        if self.steps % min(64, 1 + self.steps // 64) == 0:  # often at first: seats were given unearned
            self.shares.promote(terms, len(self.common.terms))
        if self.steps % (64 if self.steps < 1024 else 256) == 0:
            self.twins.review()

    def terms(self) -> list[Term]:
        """Those of the event in hand."""
        terms = self.common.terms[:]
        for feature in self.reading.present:
            terms.append(feature.counted)
            if feature.has_numbers:
                terms.append(feature.slope)
        for pair in self.pairing.pairs:
            if pair.placed:
                terms.append(pair.term)
        return terms
