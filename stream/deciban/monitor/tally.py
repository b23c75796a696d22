"""Sums over labelled predictions, from which log loss and calibration follow."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from itertools import compress
from math import log, log1p
from operator import neg, not_

from msgspec import Struct, field

# Tenths, split further toward both ends so that rare events get a calibration plot too.
_TAIL = (0.0001, 0.0003, 0.001, 0.003, 0.01, 0.02, 0.05)
UPPER_EDGES = (*_TAIL, *(tenth / 10 for tenth in range(1, 10)), *(1 - edge for edge in reversed(_TAIL)), 1.0)
_TENTH_OF_BIN = (0,) * len(_TAIL) + tuple(range(10)) + (9,) * len(_TAIL)

CLIP = 1e-15  # keeps the loss of a probability rounded to 0 or 1 finite


class Bin(Struct):
    """Predictions of about the same probability, and how they turned out."""

    labels: int
    predicted: float
    observed: float


class Tally(Struct):
    labels: int = 0
    positives: int = 0
    loss: float = 0.0
    bin_labels: list[int] = field(default_factory=lambda: [0] * len(UPPER_EDGES))
    bin_positives: list[int] = field(default_factory=lambda: [0] * len(UPPER_EDGES))
    bin_probabilities: list[float] = field(default_factory=lambda: [0.0] * len(UPPER_EDGES))

    def add(self, probabilities: Sequence[float], labels: Sequence[bool]) -> float:
        """Returns their summed loss. Only built-ins loop over the events, since this is on the hot path."""
        yes = _sorted_and_clipped(probabilities, labels)
        no = _sorted_and_clipped(probabilities, list(map(not_, labels)))
        loss = -sum(map(log, yes)) - sum(map(log1p, map(neg, no)))
        self.labels += len(labels)
        self.positives += len(yes)
        self.loss += loss
        self._add_to_bins(yes, True)
        self._add_to_bins(no, False)
        return loss

    def withdraw(self, probability: float, label: bool) -> bool:
        """Take back a prediction, if one like it is here."""
        index = bisect_left(UPPER_EDGES, probability := _clipped(probability))
        yeses = self.bin_positives[index]
        if not (yeses if label else self.bin_labels[index] - yeses):
            return False
        self.labels, self.positives = self.labels - 1, self.positives - label
        self.loss -= constant_loss(label, 1, probability)
        self.bin_labels[index] -= 1
        self.bin_positives[index] -= label
        self.bin_probabilities[index] -= probability
        return True

    def merge(self, other: "Tally") -> None:
        self.labels += other.labels
        self.positives += other.positives
        self.loss += other.loss
        for index in range(len(UPPER_EDGES)):
            self.bin_labels[index] += other.bin_labels[index]
            self.bin_positives[index] += other.bin_positives[index]
            self.bin_probabilities[index] += other.bin_probabilities[index]

    def bins(self) -> list[Bin]:
        sums = zip(self.bin_labels, self.bin_probabilities, self.bin_positives, strict=True)
        return [
            Bin(labels, total / labels, positives / labels) for labels, total, positives in sums if labels
        ]

    def calibration_error(self) -> float:
        """The mean gap between predicted and observed, over ten bins of equal width."""
        gaps = [0.0] * 10
        for tenth, total, positives in zip(
            _TENTH_OF_BIN, self.bin_probabilities, self.bin_positives, strict=True
        ):
            gaps[tenth] += total - positives
        return sum(map(abs, gaps)) / self.labels

    def _add_to_bins(self, ascending: list[float], label: bool) -> None:
        start = 0
        while start < len(ascending):
            index = bisect_left(UPPER_EDGES, ascending[start])
            end = bisect_right(ascending, UPPER_EDGES[index], start)
            self.bin_labels[index] += end - start
            self.bin_positives[index] += (end - start) * label
            self.bin_probabilities[index] += sum(ascending[start:end])
            start = end


def constant_loss(positives: float, labels: float, probability: float) -> float:
    """The summed log loss of always predicting one probability."""
    probability = _clipped(probability)
    return -positives * log(probability) - (labels - positives) * log1p(-probability)


def _sorted_and_clipped(probabilities: Sequence[float], chosen: Sequence[bool]) -> list[float]:
    ascending = sorted(compress(probabilities, chosen))
    if ascending and (ascending[0] < CLIP or ascending[-1] > 1 - CLIP):
        return list(map(_clipped, ascending))
    return ascending


def _clipped(probability: float) -> float:
    return min(max(probability, CLIP), 1 - CLIP)
