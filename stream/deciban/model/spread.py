# cython: boundscheck=False, wraparound=False, cdivision=True
"""A number's recent mean and deviation, which standardise it for its slope."""

import math

from deciban.model import bounds

HORIZON = 5000.0
STANDARD_LIMIT = 3.0
OUTLIER = 10.0  # deviations: a value beyond this moves the estimates as if it were there


class Spread:
    def __init__(self) -> None:
        self.seen = 0
        self.mean = 0.0
        self.deviation = 0.0

    def standardise(self, value: float) -> float:
        standard = (value - self.mean) / self.deviation if self.deviation else 0.0
        return max(-STANDARD_LIMIT, min(STANDARD_LIMIT, standard))

    def learn(self, value: float) -> None:
        self.seen += 1
        if self.seen > HORIZON and not bounds.one_in_eight(self.seen):  # by now a sample does as well
            return
        rate = 8.0 / HORIZON if self.seen > HORIZON else 1.0 / self.seen
        step = value - self.mean
        if self.deviation:
            step = bounds.clip(step, OUTLIER * self.deviation)
        self.mean += rate * step
        self.deviation = math.sqrt((1.0 - rate) * (self.deviation * self.deviation + rate * step * step))

    def confine(self, low: float, high: float) -> None:
        """Recover from an outlier that came too early to be known for one, given where the rest lies."""
        if self.deviation > OUTLIER * (high - low) > 0.0:
            self.mean = (low + high) / 2.0
            self.deviation = (high - low) / 2.0
