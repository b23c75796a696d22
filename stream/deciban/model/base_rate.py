# cython: boundscheck=False, wraparound=False, cdivision=True
"""How often the label is yes: the odds before any evidence."""

import math


class BaseRate:
    def __init__(self, smoothing: float, half_life: float | None) -> None:
        self.smoothing = smoothing
        self.fading = math.log(2.0) / half_life if half_life else 0.0  # per label
        self.labels = 0
        self.yes = 0.0
        self.no = 0.0
        self.derive()

    def count(self, label: bool, weight: float) -> None:
        self.labels += 1
        kept = self.kept(self.labels - 1)
        self.yes = self.yes * kept + (weight if label else 0.0)
        self.no = self.no * kept + (0.0 if label else weight)
        self.derive()

    def relative(self, weight: float) -> float:
        """A weight over the mean of all so far, where that mean is above 1."""
        labels = (1.0 - self.kept(0)) / (1.0 - math.exp(-self.fading)) if self.fading > 1e-12 else self.labels
        return weight / max(1.0, (self.yes + self.no + weight) / (labels + 1.0))

    def kept(self, stamp: int) -> float:
        """What is left today of a count made when `stamp` labels had been learned."""
        return math.exp(self.fading * (stamp - self.labels)) if self.fading else 1.0

    def derive(self) -> None:
        yes = self.yes + self.smoothing / 4.0
        no = self.no + self.smoothing / 4.0
        self.rate = yes / (yes + no)
        self.per_yes = (yes + no) / yes  # 1 / rate
        self.per_no = (yes + no) / no  # 1 / (1 - rate), exact also where the rate rounds to 1
        self.log_odds = math.log(yes / no)
