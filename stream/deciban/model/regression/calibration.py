# cython: boundscheck=False, wraparound=False, cdivision=True
"""From the sums to the published log-odds: the leaves' share, a curve, and a hedge with the base rate.

All are judged on the scores that were really given. Nothing else learns from them, so they close no loop.
The hedge keeps the scores' total loss, with its fading, within `CREDIT` of the base rate's.
A *lever* is a sum less the base rate's log-odds.
"""

import math

from deciban.model import bounds

SIDE = 4  # pieces of the curve, on either side of the base rate. The outer ones have no end
WIDTH = 2.0  # nats
OFFSET, SHARE = 8, 9  # their places among the values, after the slopes
SIZE = 10
LEAST_SLOPE, MOST_SLOPE = 0.05, 3.0  # so the curve never changes the order of scores
SLOPE_VARIANCE = 0.04  # for each piece that lies between it and the base rate
NEIGHBOURS = 0.6  # the correlation of two slopes side by side: a piece that has no lessons follows the next
OFFSET_VARIANCE = 0.05
MOST_SHARE = 1.5  # of the leaves, which start with none. So the features keep a quarter of their sum
SHARE_VARIANCE = 0.1
MAX_LEVER = 15.0  # one wild score must not decide a slope
MAX_STEP = 1.0  # nats
CREDIT = 12.0  # nats: the lead of a model that has neither gained nor lost lately
SETTLED = 36.0  # nats of lead, at which a float no longer shows the hedge
_TINY = 1e-6


class Calibration:
    def __init__(self) -> None:
        self.values = bounds.zeros(SIZE)
        self.covariance = bounds.zeros(SIZE * SIZE)
        self.lead = 0.0  # nats that the curve's scores have lately saved over the base rate
        self._prior = bounds.zeros(SIZE * SIZE)
        self._inputs = bounds.zeros(SIZE)
        self._gain = bounds.zeros(SIZE)
        for i in range(OFFSET):
            self.values[i] = 1.0
            for j in range(OFFSET):
                reach = math.sqrt((abs(i + 0.5 - SIDE) + 0.25) * (abs(j + 0.5 - SIDE) + 0.25))
                self._prior[i * SIZE + j] = SLOPE_VARIANCE * reach * math.pow(NEIGHBOURS, abs(i - j))
        self._prior[OFFSET * (SIZE + 1)], self._prior[SHARE * (SIZE + 1)] = OFFSET_VARIANCE, SHARE_VARIANCE
        for i in range(SIZE * SIZE):
            self.covariance[i] = self._prior[i]

    def share(self) -> float:
        """How far to go from the features' sum toward that of the leaves."""
        return self.values[SHARE]

    def curve(self, lever: float) -> float:
        total = self.values[OFFSET]
        for piece in range(OFFSET):
            total += self.values[piece] * _within(piece, lever)
        return total

    def published(self, base: float, lever: float) -> float:
        """A Bayesian mixture of the curve's probability and the base rate, weighted by their record."""
        said = base + self.curve(lever)
        if self.lead > SETTLED:
            return said
        trust, doubt = bounds.probability(self.lead), bounds.probability(-self.lead)
        yes = trust * bounds.probability(said) + doubt * bounds.probability(base)
        return math.log(yes / (trust * bounds.probability(-said) + doubt * bounds.probability(-base)))

    def sharpness(self, base: float, lever: float, evidence: float, prior: float) -> float:
        """What scales each part of this much evidence, so that with the published `prior` they add up."""
        if abs(evidence) < _TINY:
            evidence = _TINY
        return (self.published(base, lever + evidence) - prior) / evidence

    def keep_score(self, base: float, curved: float, yeses: float, events: float, pending: float) -> None:
        """Add what the curve's lever saved on a lesson. That is linear in its yeses and events."""
        said = bounds.clip(base + curved, bounds.MAX_LOG_ODDS)
        silence = math.log1p(math.exp(said)) - math.log1p(math.exp(bounds.clip(base, bounds.MAX_LOG_ODDS)))
        # A greater deficit only puts off the model's return, but for what `pending` lessons may give back.
        self.lead = max(-SETTLED - pending, self.lead + yeses * (said - base) - events * silence)

    def fade_score(self, share: float, checked: float) -> None:
        """A quiet spell must not bring doubt on what was learned, if its scores are being `checked`."""
        self.lead += share * (checked * CREDIT - self.lead)

    def learn(
        self, base: float, lever: float, leaves: float, yeses: float, events: float, forgotten: float
    ) -> None:
        """A step of an extended Kalman filter, whose certainty fades by the share `forgotten`.

        `lever` is that of the features, and `leaves` what the leaves would add to it at a share of 1.
        """
        lever = bounds.clip(lever + self.values[SHARE] * leaves, MAX_LEVER)
        for i in range(OFFSET):
            self._inputs[i] = _within(i, lever)
        piece = int(max(0.0, min(OFFSET - 1.0, SIDE + lever / WIDTH)))
        slope = self.values[piece]
        self._inputs[OFFSET], self._inputs[SHARE] = 1.0, slope * bounds.clip(leaves, MAX_LEVER)
        uncertainty = 0.0
        for i in range(SIZE):
            gain = 0.0
            for j in range(SIZE):
                gain += self.covariance[i * SIZE + j] * self._inputs[j]
            self._gain[i] = gain
            uncertainty += gain * self._inputs[i]
        predicted = bounds.probability(base + self.curve(lever))
        variance, uncertainty = predicted * (1.0 - predicted), max(uncertainty, 1e-12)
        damping = 1.0 / (1.0 + max(abs(yeses), abs(events)) * variance * uncertainty)
        step = bounds.clip((yeses - events * predicted) * damping, MAX_STEP / uncertainty)
        shrink = max(events, 0.0) * variance * damping
        for i in range(SIZE):
            value = self.values[i] + self._gain[i] * step
            self.values[i] = value if i >= OFFSET else max(LEAST_SLOPE, min(MOST_SLOPE, value))
            for j in range(SIZE):
                at = i * SIZE + j
                learned = self.covariance[at] - shrink * self._gain[i] * self._gain[j]
                self.covariance[at] = learned + min(forgotten, 1.0) * (self._prior[at] - learned)
        self.values[SHARE] = max(0.0, min(MOST_SHARE, self.values[SHARE]))


def _within(piece: int, lever: float) -> float:
    """How much of the way from 0 to the lever lies in a piece, with the lever's sign."""
    if piece >= SIDE:
        length = max(0.0, lever - (piece - SIDE) * WIDTH)
        return length if piece == OFFSET - 1 else min(length, WIDTH)
    length = max(0.0, -lever - (SIDE - 1 - piece) * WIDTH)
    return -length if piece == 0 else -min(length, WIDTH)
