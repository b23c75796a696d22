"""Exact metrics of a finished run. Ranking needs every prediction, at 26 bytes each."""

from array import array
from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

import numpy as np
from msgspec import Struct
from numpy.typing import ArrayLike, NDArray

from deciban.monitor.quality import FIRST_SPAN, MOST_SPANS, Point
from deciban.monitor.tally import CLIP, UPPER_EDGES, Bin

# Until it has learned so many yeses and so many noes, a model's scores say little but where it started.
WARM_UP = 10

Floats = NDArray[np.float64]


class Metrics(Struct):
    labels: int
    positives: int
    base_rate: float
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
            ("Labels", f"{self.labels:,} ({self.base_rate:.2%} positive)"),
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

    def __init__(
        self, scores: Floats, labels: NDArray[np.bool_], weights: Floats, keys: ArrayLike = ()
    ) -> None:
        self.scores, self.labels, self.weights = scores, labels, weights
        self.keys = np.asarray(keys, np.int64)  # from `score_key`
        self.base_rate = float(np.average(labels, weights=weights))
        self.mean_probability = float(np.average(scores, weights=weights))

    def rescored(self, scores: Floats) -> "Predictions":
        """The same events. Unless the scores are probabilities, only their ranking means anything."""
        return Predictions(scores, self.labels, self.weights)

    def part(self, rows: NDArray[np.intp]) -> "Predictions":
        return Predictions(self.scores[rows], self.labels[rows], self.weights[rows])

    @cached_property
    def ranking(self) -> Ranking:
        order = np.argsort(-self.scores, kind="stable")
        descending, weights = self.scores[order], self.weights[order]
        last = np.append(descending[1:] != descending[:-1], True)  # of each run of equal probabilities
        caught = np.cumsum(weights * self.labels[order])
        return Ranking(descending[last], np.cumsum(weights)[last], caught[last])

    @cached_property
    def metrics(self) -> Metrics:
        probabilities, labels, weights = self.scores, self.labels, self.weights
        ranked = labels.any() and not labels.all()
        tenths = np.searchsorted(np.arange(1, 10) / 10, probabilities)
        gaps = np.bincount(tenths, weights * (probabilities - labels))
        return Metrics(
            labels=len(labels),
            positives=int(labels.sum()),
            base_rate=self.base_rate,
            log_loss=self._log_loss(probabilities),
            brier=float(np.average(self.squared_errors(), weights=weights)),
            roc_auc=self.ranking.roc_auc() if ranked else None,
            pr_auc=self.ranking.average_precision() if ranked else None,
            calibration_error=float(np.abs(gaps).sum() / weights.sum()),
            base_rate_log_loss=self._log_loss(np.full(len(labels), self.base_rate)),
            last_label_log_loss=self._log_loss(self._after_last_label()),
        )

    def calibration(self) -> list[Bin]:
        bins, weights = np.searchsorted(UPPER_EDGES, self.scores), self.weights
        sums = (np.bincount(bins, weights * each) for each in (1, self.scores, self.labels))
        return [
            Bin(int(labels), float(predicted / weight), float(observed / weight))
            for labels, weight, predicted, observed in zip(np.bincount(bins), *sums, strict=True)
            if labels
        ]

    def history(self, times: Floats | None) -> list[Point]:
        """The loss over each span of labels, beside that of the base rate so far. `times` ascend."""
        count = len(self.labels)
        spans = np.arange(count) * min(max(count // FIRST_SPAN, 1), MOST_SPANS) // count
        weights = np.bincount(spans, self.weights)
        rates = np.bincount(spans, self.weights * self.labels).cumsum() / weights.cumsum()
        losses = (
            np.bincount(spans, self.weights * it.log_losses()) / weights
            for it in (self, self.rescored(rates[spans]))
        )
        sizes, yeses = np.bincount(spans), np.bincount(spans, self.labels).cumsum().astype(int)
        # A span's middle, since a wild time would lie at an end.
        middles = [None] * len(sizes) if times is None else times[sizes.cumsum() - 1 - sizes // 2].tolist()
        return list(
            map(Point, sizes.cumsum().tolist(), yeses.tolist(), middles, *(it.tolist() for it in losses))
        )

    def log_losses(self) -> Floats:
        clipped = np.clip(self.scores, CLIP, 1 - CLIP)
        return -np.where(self.labels, np.log(clipped), np.log1p(-clipped))

    def squared_errors(self) -> Floats:
        return (self.scores - self.labels) ** 2

    def _log_loss(self, probabilities: Floats) -> float:
        return float(np.average(self.rescored(probabilities).log_losses(), weights=self.weights))

    def _after_last_label(self) -> Floats:
        """Repeating a label outright would lose infinitely, so it is trusted as far as it proved right."""
        probabilities = np.full(len(self.labels), self.base_rate)
        for previous in True, False:
            after = np.append(False, self.labels[:-1] == previous)
            if after.any():
                probabilities[after] = np.average(self.labels[after], weights=self.weights[after])
        return probabilities


def score_key(case_id: str | None, version: int) -> int:
    """Tells one judged score from another: one with no id is learned at once, so ends its model's version."""
    return hash((case_id, version))


class Recorder:
    """Every judged score of a run, and whether it was given after warm-up."""

    def __init__(self) -> None:
        self._probabilities, self._weights, self._keys = array("d"), array("d"), array("q")
        self._labels, self._warm = bytearray(), bytearray()
        self._lessons = self._yeses = self._noes = 0  # counted until it is warm

    def add(
        self,
        lessons: Iterable[tuple[float, float]],
        judged: Iterable[tuple[str | None, int, float, bool, float]],
    ) -> None:
        """As in `Results`. The last judgement of a score stands."""
        for yeses, events in lessons:
            if self._is_warm(self._lessons):
                break
            self._lessons += 1
            self._yeses += (yeses > 0) - (yeses < 0)
            self._noes += (events > yeses) - (events < yeses)
        for case_id, version, probability, label, weight in judged:
            self._keys.append(score_key(case_id, version))
            self._probabilities.append(probability)
            self._labels.append(label)
            self._weights.append(weight)
            self._warm.append(self._is_warm(version))

    def predictions(self, *, after_warm_up: bool = False) -> Predictions | None:
        keys, weights = np.array(self._keys), np.array(self._weights)
        chosen = np.sort(len(keys) - 1 - np.unique(keys[::-1], return_index=True)[1])
        chosen = chosen[
            (weights[chosen] > 0) & (np.array(self._warm, np.bool_)[chosen] | (not after_warm_up))
        ]
        columns = np.array(self._probabilities)[chosen], np.array(self._labels, np.bool_)[chosen]
        return Predictions(*columns, weights[chosen], keys[chosen]) if len(chosen) else None

    def _is_warm(self, version: int) -> bool:
        return min(self._yeses, self._noes) >= WARM_UP and version >= self._lessons


def _spread(count: int, most: int) -> NDArray[np.intp]:
    """Up to `most` indices below `count`. Their gaps grow, since the top of a ranking matters most."""
    if count <= most:
        return np.arange(count)
    return np.unique(np.geomspace(1, count, most).round().astype(np.intp) - 1)


def _plain(weight: float) -> float:
    return int(weight) if float(weight).is_integer() else float(weight)
