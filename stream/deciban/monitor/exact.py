"""Exact metrics of a finished run. Ranking needs every prediction, at 18 bytes each."""

from array import array
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from deciban.monitor.tally import CLIP, UPPER_EDGES, Bin

# Until it has learned so many yeses and so many noes, a model's scores say little but where it started.
WARM_UP = 10

Floats = NDArray[np.float64]


class Metrics(Struct):
    labels: int
    positives: int
    log_loss: float
    brier: float
    roc_auc: float | None  # None where only one class was seen
    pr_auc: float | None  # average precision
    calibration_error: float
    # Both baselines take their rates from the whole run, which can only flatter them.
    base_rate_log_loss: float
    last_label_log_loss: float  # predicts the share of positives that follows the previous label

    def rows(self) -> list[tuple[str, str]]:
        """Names and figures, for people."""
        figures = {
            "Log loss": self.log_loss,
            "  of the base rate": self.base_rate_log_loss,
            "  of repeating the last label": self.last_label_log_loss,
            "Brier score": self.brier,
            "ROC AUC": self.roc_auc,
            "PR AUC": self.pr_auc,
            "Calibration error": self.calibration_error,
        }
        return [
            ("Labels", f"{self.labels:,} ({self.positives / self.labels:.2%} positive)"),
            *(
                (name, "needs both classes" if value is None else f"{value:.4f}")
                for name, value in figures.items()
            ),
        ]


class Threshold(Struct):
    """What acting on every probability at or above the threshold would have done."""

    threshold: float
    flagged: float  # whole, unless events have weights
    flagged_share: float
    true_positives: float
    precision: float
    recall: float | None


class Ranking(NamedTuple):
    """Each distinct probability, the highest first, with the weight of the events and yeses that reach it."""

    thresholds: Floats
    flagged: Floats
    caught: Floats

    def for_budget(self, share: float) -> Threshold | None:
        """The lowest threshold that flags no more than this share. Events that tie are never split."""
        within = np.flatnonzero(self.flagged / self.flagged[-1] <= share)
        return self._at(within[-1]) if len(within) else None

    def for_precision(self, precision: float) -> Threshold | None:
        """Of the thresholds that reach this precision, the highest that catches the most."""
        reaching = np.flatnonzero(self.caught / self.flagged >= precision)
        return self._at(reaching[np.argmax(self.caught[reaching])]) if len(reaching) else None

    def thinned(self, points: int) -> "Ranking":
        """At most so many thresholds: those that catch a yes and an even spread, closest at the top."""
        if len(self.thresholds) <= points:
            return self
        catching = np.flatnonzero(np.diff(self.caught, prepend=0.0))
        catching = catching[_spread(len(catching), points // 2)]
        kept = np.union1d(catching, _spread(len(self.thresholds), points - len(catching)))
        return Ranking(self.thresholds[kept], self.flagged[kept], self.caught[kept])

    def roc_auc(self) -> float:
        """The chance that a yes outranks a no; a tie counts half."""
        yes, no = np.append(0.0, self.caught), np.append(0.0, self.flagged - self.caught)
        return float(np.trapezoid(yes, no) / yes[-1] / no[-1])

    def average_precision(self) -> float:
        """The mean precision with each yes's own probability as the threshold."""
        return float(np.average(self.caught / self.flagged, weights=np.diff(self.caught, prepend=0.0)))

    def _at(self, index: int) -> Threshold:
        flagged, caught = _plain(self.flagged[index]), _plain(self.caught[index])
        recall = caught / float(self.caught[-1]) if self.caught[-1] else None
        share = flagged / float(self.flagged[-1])
        return Threshold(float(self.thresholds[index]), flagged, share, caught, caught / flagged, recall)


class Predictions:
    """Probabilities and their labels, in the order judged. There is at least one, with a weight."""

    def __init__(self, probabilities: Floats, labels: NDArray[np.bool_], weights: Floats) -> None:
        self._probabilities = probabilities
        self._labels = labels
        self._weights = weights
        self.base_rate = float(np.average(labels, weights=weights))
        self.mean_probability = float(np.average(probabilities, weights=weights))

    @cached_property
    def ranking(self) -> Ranking:
        order = np.argsort(-self._probabilities, kind="stable")
        descending, weights = self._probabilities[order], self._weights[order]
        last = np.append(descending[1:] != descending[:-1], True)  # of each run of equal probabilities
        caught = np.cumsum(weights * self._labels[order])
        return Ranking(descending[last], np.cumsum(weights)[last], caught[last])

    @cached_property
    def metrics(self) -> Metrics:
        probabilities, labels, weights = self._probabilities, self._labels, self._weights
        ranked = labels.any() and not labels.all()
        tenths = np.searchsorted(np.arange(1, 10) / 10, probabilities)
        gaps = np.bincount(tenths, weights * (probabilities - labels))
        return Metrics(
            labels=len(labels),
            positives=int(labels.sum()),
            log_loss=self._log_loss(probabilities),
            brier=float(np.average((probabilities - labels) ** 2, weights=weights)),
            roc_auc=self.ranking.roc_auc() if ranked else None,
            pr_auc=self.ranking.average_precision() if ranked else None,
            calibration_error=float(np.abs(gaps).sum() / weights.sum()),
            base_rate_log_loss=self._log_loss(np.full(len(labels), self.base_rate)),
            last_label_log_loss=self._log_loss(self._after_last_label()),
        )

    def calibration(self) -> list[Bin]:
        bins, weights = np.searchsorted(UPPER_EDGES, self._probabilities), self._weights
        sums = (np.bincount(bins, weights * each) for each in (1, self._probabilities, self._labels))
        return [
            Bin(int(labels), float(predicted / weight), float(observed / weight))
            for labels, weight, predicted, observed in zip(np.bincount(bins), *sums, strict=True)
            if labels
        ]

    def _log_loss(self, probabilities: Floats) -> float:
        clipped = np.clip(probabilities, CLIP, 1 - CLIP)
        losses = -np.where(self._labels, np.log(clipped), np.log1p(-clipped))
        return float(np.average(losses, weights=self._weights))

    def _after_last_label(self) -> Floats:
        """Repeating a label outright would lose infinitely, so it is trusted as far as it proved right."""
        probabilities = np.full(len(self._labels), self.base_rate)
        for previous in True, False:
            after = np.append(False, self._labels[:-1] == previous)
            if after.any():
                probabilities[after] = np.average(self._labels[after], weights=self._weights[after])
        return probabilities


class Recorder:
    """Every judged score of a run, and whether it was given after warm-up."""

    def __init__(self) -> None:
        self._probabilities, self._weights = array("d"), array("d")
        self._labels, self._warm = bytearray(), bytearray()
        self._lessons = self._yeses = self._noes = 0  # counted until it is warm
        self._withdrawn: Counter[tuple[float, bool, bool]] = Counter()

    def note_lessons(self, lessons: Iterable[tuple[float, float]]) -> None:
        """The yeses and the events of each."""
        for yeses, events in lessons:
            if self._is_warm(self._lessons):
                return
            self._lessons += 1
            self._yeses += (yeses > 0) - (yeses < 0)
            self._noes += (events > yeses) - (events < yeses)

    def add(
        self,
        probabilities: Sequence[float],
        labels: Sequence[bool],
        weights: Sequence[float],
        versions: Sequence[int],
    ) -> None:
        """`versions`: for each score, how many lessons the model had learned when it gave it."""
        self._probabilities.extend(probabilities)
        self._labels.extend(labels)
        self._weights.extend(weights)
        self._warm.extend(map(self._is_warm, versions))

    def withdraw(self, judged: Iterable[tuple[float, bool, int]]) -> None:
        """Scores whose labels were corrected: the probability, the wrong label and the version of each."""
        self._withdrawn.update((said, label, self._is_warm(version)) for said, label, version in judged)

    def predictions(self, *, after_warm_up: bool = False) -> Predictions | None:
        probabilities, weights = np.array(self._probabilities), np.array(self._weights)
        chosen, withdrawn = weights > 0, self._withdrawn.copy()
        for at in np.flatnonzero(np.isin(probabilities, [said for said, _, _ in withdrawn])).tolist():
            key = self._probabilities[at], bool(self._labels[at]), bool(self._warm[at])
            if withdrawn[key]:
                withdrawn[key] -= 1
                chosen[at] = False
        if after_warm_up:
            chosen &= np.array(self._warm, np.bool_)
        labels = np.array(self._labels, np.bool_)
        return Predictions(probabilities[chosen], labels[chosen], weights[chosen]) if chosen.any() else None

    def _is_warm(self, version: int) -> bool:
        return min(self._yeses, self._noes) >= WARM_UP and version >= self._lessons


def _spread(count: int, most: int) -> NDArray[np.intp]:
    """Up to `most` indices below `count`. Their gaps grow, since the top of a ranking matters most."""
    if count <= most:
        return np.arange(count)
    return np.unique(np.geomspace(1, count, most).round().astype(np.intp) - 1)


def _plain(weight: float) -> float:
    return int(weight) if float(weight).is_integer() else float(weight)
