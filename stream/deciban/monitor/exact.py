"""Exact metrics of a finished run. Ranking needs every prediction, at nine bytes each."""

from array import array
from collections.abc import Mapping, Sequence

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from deciban.errors import DecibanError
from deciban.monitor.live import Monitor
from deciban.monitor.tally import constant_loss

_THRESHOLDS = (0.001, 0.003, 0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99, 0.999)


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
    flagged: int
    true_positives: int
    precision: float
    recall: float | None


class ExactMonitor(Monitor):
    def __init__(self) -> None:
        super().__init__()
        self._probabilities = array("d")
        self._labels = bytearray()

    def record(
        self,
        counts: Mapping[str, int],
        rejects_by_cause: Mapping[str, int],
        probabilities: Sequence[float],
        labels: Sequence[bool],
        latest_scores: Sequence[bytes],
        commit_seconds: float,
    ) -> None:
        super().record(counts, rejects_by_cause, probabilities, labels, latest_scores, commit_seconds)
        self._probabilities.extend(probabilities)
        self._labels.extend(labels)

    def metrics(self) -> Metrics:
        overall = self.view().overall
        if overall is None:
            raise DecibanError("no event had a usable label, so there is nothing to evaluate")
        probabilities, labels = self._arrays()
        yes, no = np.sort(probabilities[labels]), np.sort(probabilities[~labels])
        ranked = len(yes) > 0 and len(no) > 0
        return Metrics(
            labels=overall.labels,
            positives=overall.positives,
            log_loss=overall.log_loss,
            brier=float(np.mean((probabilities - labels) ** 2)),
            roc_auc=_roc_auc(yes, no) if ranked else None,
            pr_auc=_average_precision(yes, no) if ranked else None,
            calibration_error=overall.calibration_error,
            base_rate_log_loss=overall.base_rate_log_loss,
            last_label_log_loss=_last_label_log_loss(labels),
        )

    def thresholds(self) -> list[Threshold]:
        probabilities, labels = self._arrays()
        positives = int(labels.sum())
        rows = []
        for threshold in _THRESHOLDS:
            outcomes = labels[probabilities >= threshold]
            if flagged := len(outcomes):
                caught = int(outcomes.sum())
                recall = caught / positives if positives else None
                rows.append(Threshold(threshold, flagged, caught, caught / flagged, recall))
        return rows

    def _arrays(self) -> tuple[NDArray[np.float64], NDArray[np.bool_]]:
        return np.frombuffer(self._probabilities, np.float64), np.frombuffer(self._labels, np.bool_)


def _roc_auc(yes: NDArray[np.float64], no: NDArray[np.float64]) -> float:
    """The chance that a positive outranks a negative; a tie counts half."""
    below, not_above = np.searchsorted(no, yes, "left"), np.searchsorted(no, yes, "right")
    return float(np.mean(below + not_above)) / 2 / len(no)


def _average_precision(yes: NDArray[np.float64], no: NDArray[np.float64]) -> float:
    """The mean precision with each positive's own probability as the threshold."""
    caught, false_alarms = len(yes) - np.searchsorted(yes, yes), len(no) - np.searchsorted(no, yes)
    return float(np.mean(caught / (caught + false_alarms)))


def _last_label_log_loss(labels: NDArray[np.bool_]) -> float:
    """Repeating a label outright would have an infinite loss, so it is trusted as far as it proved right."""
    previous, following = labels[:-1], labels[1:]
    loss = constant_loss(int(labels[0]), 1, float(labels.mean()))
    for after in following[previous], following[~previous]:
        if len(after):
            loss += constant_loss(int(after.sum()), len(after), float(after.mean()))
    return loss / len(labels)
