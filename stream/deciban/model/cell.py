# cython: boundscheck=False, wraparound=False, cdivision=True
"""What is remembered about one value: its two counts, and a small learned correction."""

import math

from deciban.model.base_rate import BaseRate

CORRECTION_RATE = 0.3
SQUARES_KEPT = 0.999  # AdaGrad that forgets, so that a correction can always change


class Cell:
    __slots__ = ("correction", "level", "no", "squares", "stamp", "yes")

    def __init__(self) -> None:
        self.yes = 0.0
        self.no = 0.0
        self.correction = 0.0
        self.squares = 0.0  # of the errors that moved the correction
        self.stamp = 0  # labels learned when it was last counted: it fades only when it is used
        self.level = -1  # its row or column in the grid of a pair, if it has one

    def evidence(self, base: BaseRate) -> float:
        """ln(P(value | yes) / P(value | no)), drawn toward 0 by the smoothing."""
        kept = base.kept(self.stamp) if base.fading else 1.0
        return math.log(
            (self.yes * kept * base.per_yes + base.smoothing)
            / (self.no * kept * base.per_no + base.smoothing)
        )

    def agreement(self, base: BaseRate) -> float:
        """ln(agreed / disagreed), for a cell that counts agreement as yes."""
        kept = base.kept(self.stamp)
        return math.log((self.yes * kept + base.smoothing / 2.0) / (self.no * kept + base.smoothing / 2.0))

    def faded_correction(self, base: BaseRate) -> float:
        return self.correction * base.kept(self.stamp) if base.fading else self.correction

    def fade(self, base: BaseRate) -> None:
        if base.fading:
            kept = base.kept(self.stamp)
            self.yes *= kept
            self.no *= kept
            self.correction *= kept
            self.squares *= kept
        self.stamp = base.labels

    def learn(self, base: BaseRate, label: bool, weight: float, error: float) -> None:
        self.fade(base)
        if label:
            self.yes += weight
        else:
            self.no += weight
        self.squares *= SQUARES_KEPT
        if error:
            error *= weight
            self.squares += error * error
            self.correction += CORRECTION_RATE * error / math.sqrt(self.squares + 1.0)

    def take_from(self, other: "Cell", part: float) -> None:
        """Move a part of another cell's counts here. Both have just faded."""
        self.yes += part * other.yes
        self.no += part * other.no
        self.squares += part * other.squares
        other.yes *= 1.0 - part
        other.no *= 1.0 - part
