"""The metrics of `evaluate`, against scikit-learn's."""

import numpy as np
import pytest
from sklearn import metrics as reference
from sklearn.calibration import calibration_curve

from deciban.errors import DecibanError
from deciban.monitor.exact import ExactMonitor


def monitor_of(probabilities, labels, batch=777):
    monitor = ExactMonitor()
    probabilities, labels = list(map(float, probabilities)), list(map(bool, labels))
    for start in range(0, len(labels), batch):
        monitor.record({}, {}, probabilities[start : start + batch], labels[start : start + batch], [], 0.0)
    return monitor


@pytest.fixture(params=[(0, None), (-5, None), (3, None), (0, 2)], ids=["even", "rare", "common", "ties"])
def predictions(request):
    bias, decimals = request.param
    random = np.random.default_rng(1)
    log_odds = random.normal(bias, 1.5, 25_000)
    labels = random.random(len(log_odds)) < 1 / (1 + np.exp(-0.7 * log_odds))
    probabilities = 1 / (1 + np.exp(-log_odds))
    return (probabilities.round(decimals) * 0.99 + 0.00333 if decimals else probabilities), labels


def test_metrics_equal_scikit_learns(predictions):
    p, y = predictions
    metrics = monitor_of(p, y).metrics()
    assert (metrics.labels, metrics.positives) == (len(y), y.sum())
    assert metrics.log_loss == pytest.approx(reference.log_loss(y, p), rel=1e-9)
    assert metrics.brier == pytest.approx(reference.brier_score_loss(y, p), rel=1e-9)
    assert metrics.roc_auc == pytest.approx(reference.roc_auc_score(y, p), rel=1e-9)
    assert metrics.pr_auc == pytest.approx(reference.average_precision_score(y, p), rel=1e-9)
    assert metrics.base_rate_log_loss == pytest.approx(reference.log_loss(y, np.full(len(y), y.mean())))
    observed, predicted = calibration_curve(y, p, n_bins=10)
    sizes = np.histogram(p, np.linspace(0, 1, 11))[0]
    expected = np.average(abs(observed - predicted), weights=sizes[sizes > 0])
    assert metrics.calibration_error == pytest.approx(expected, rel=1e-9)


def test_thresholds_equal_scikit_learns(predictions):
    p, y = predictions
    rows = monitor_of(p, y).thresholds()
    assert len(rows) > 5
    for row in rows:
        precision, recall, *_ = reference.precision_recall_fscore_support(
            y, p >= row.threshold, average="binary"
        )
        assert (row.precision, row.recall) == pytest.approx((precision, recall))
        assert row.flagged == (p >= row.threshold).sum()


def test_a_perfect_ranking_of_rare_events_has_an_area_of_one():
    metrics = monitor_of([0.001] * 999 + [0.002], [False] * 999 + [True]).metrics()
    assert (metrics.roc_auc, metrics.pr_auc) == (1, 1)


def test_repeating_the_last_label_costs_the_entropy_of_a_change():
    labels = np.arange(100_000) // 10 % 2
    metrics = monitor_of(np.full(len(labels), 0.5), labels).metrics()
    assert metrics.last_label_log_loss == pytest.approx(-0.1 * np.log(0.1) - 0.9 * np.log(0.9), rel=1e-3)


def test_one_class_has_no_ranking_but_the_other_metrics():
    metrics = monitor_of([0.25], [True]).metrics()
    assert (metrics.roc_auc, metrics.pr_auc, metrics.log_loss) == (None, None, pytest.approx(np.log(4)))
    assert dict(metrics.rows())["ROC AUC"] == "needs both classes"


def test_no_labels_is_an_error():
    with pytest.raises(DecibanError, match="no event had a usable label"):
        ExactMonitor().metrics()
