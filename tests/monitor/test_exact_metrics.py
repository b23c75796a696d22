"""The metrics of `evaluate`, against scikit-learn's and against a search of every threshold."""

import numpy as np
import pytest
from sklearn import metrics as reference
from sklearn.calibration import calibration_curve

from deciban.monitor.exact import WARM_UP, Recorder


def recorded(probabilities, labels, weights=None, versions=None, batch=777):
    recorder = Recorder()
    weights = np.ones(len(labels)) if weights is None else weights
    versions = range(len(labels)) if versions is None else versions
    columns = [
        list(map(kind, it))
        for kind, it in [(float, probabilities), (bool, labels), (float, weights), (int, versions)]
    ]
    for start in range(0, len(labels), batch):
        said, truth, weighed, seen = (column[start : start + batch] for column in columns)
        ids = map(str, range(start, start + len(said)))
        recorder.add(((float(it), 1.0) for it in truth), zip(ids, seen, said, truth, weighed, strict=True))
    return recorder


@pytest.fixture(params=[(0, None), (-5, None), (3, None), (0, 2)], ids=["even", "rare", "common", "ties"])
def predictions(request):
    bias, decimals = request.param
    random = np.random.default_rng(1)
    log_odds = random.normal(bias, 1.5, 25_000)
    labels = random.random(len(log_odds)) < 1 / (1 + np.exp(-0.7 * log_odds))
    probabilities = 1 / (1 + np.exp(-log_odds))
    return (probabilities.round(decimals) * 0.99 + 0.00333 if decimals else probabilities), labels


@pytest.fixture(params=[False, True], ids=["plain", "weighted"])
def weights(request):
    return np.random.default_rng(2).choice([0.5, 1, 20], 25_000) if request.param else np.ones(25_000)


def test_metrics_equal_scikit_learns(predictions, weights):
    p, y = predictions
    metrics = recorded(p, y, weights).predictions().metrics
    assert (metrics.labels, metrics.positives) == (len(y), y.sum())
    for figure, score in [
        (metrics.log_loss, reference.log_loss),
        (metrics.brier, reference.brier_score_loss),
        (metrics.roc_auc, reference.roc_auc_score),
        (metrics.pr_auc, reference.average_precision_score),
    ]:
        assert figure == pytest.approx(score(y, p, sample_weight=weights), rel=1e-9)
    base_rate = np.full(len(y), np.average(y, weights=weights))
    assert metrics.base_rate_log_loss == pytest.approx(
        reference.log_loss(y, base_rate, sample_weight=weights)
    )


def test_calibration_error_counts_a_weight_as_so_many_events(predictions):
    weights = np.arange(25_000) % 3
    error = recorded(*predictions, weights).predictions().metrics.calibration_error
    p, y = (np.repeat(it, weights) for it in predictions)
    observed, predicted = calibration_curve(y, p, n_bins=10)
    sizes = np.histogram(p, np.linspace(0, 1, 11))[0]
    assert error == pytest.approx(np.average(abs(observed - predicted), weights=sizes[sizes > 0]), rel=1e-9)


def test_a_budget_and_a_precision_get_the_best_threshold_of_all(predictions, weights):
    p, y, w = (it[:1500] for it in (*predictions, weights))
    ranking = recorded(p, y, w).predictions().ranking
    tried = [(it, w[p >= it].sum(), (w * y)[p >= it].sum()) for it in np.unique(p)]
    for target in 0.0001, 0.01, 0.1, 0.29, 0.5, 0.9, 1:
        within = [it for it in tried if it[1] / w.sum() <= target]
        reaching = [it for it in tried if it[2] / it[1] >= target]
        for found, best in [
            (ranking.for_budget(target), min(within, default=None)),
            (ranking.for_precision(target), max(reaching, key=lambda it: (it[2], it[0]), default=None)),
        ]:
            assert (found and (found.threshold, found.flagged, found.true_positives)) == best
            if found:
                assert (found.precision, found.recall) == pytest.approx(
                    (best[2] / best[1], best[2] / (w * y).sum())
                )


def test_a_thinned_curve_is_bounded_and_exact_and_keeps_rare_yeses(predictions):
    p, y = predictions
    ranking = recorded(p, y).predictions().ranking
    thinned = ranking.thinned(4000)
    assert len(thinned.thresholds) <= 4000 and thinned.flagged[-1] == len(y)
    for threshold, flagged, caught in list(zip(*thinned, strict=True))[::97]:
        assert (flagged, caught) == ((p >= threshold).sum(), y[p >= threshold].sum())
    for target in 0.1, 0.3, 0.5:
        assert thinned.for_precision(target).recall == pytest.approx(
            ranking.for_precision(target).recall, rel=0.01
        )


def test_warm_up_ends_with_the_first_score_of_a_model_that_knows_both_classes():
    labels = np.arange(1000) % 20 == 19
    lag = 150
    recorder = recorded(np.full(1000, 0.1), labels, versions=np.maximum(np.arange(1000) - lag, 0), batch=7)
    assert recorder.predictions(after_warm_up=True).metrics.labels == 1000 - 20 * WARM_UP - lag
    assert recorded([0.1] * 1000, labels, versions=[0] * 1000).predictions(after_warm_up=True) is None


def test_a_perfect_ranking_of_rare_events_has_an_area_of_one():
    metrics = recorded([0.001] * 999 + [0.002], [False] * 999 + [True]).predictions().metrics
    assert (metrics.roc_auc, metrics.pr_auc) == (1, 1)


def test_repeating_the_last_label_costs_the_entropy_of_a_change():
    labels = np.arange(100_000) // 10 % 2
    metrics = recorded(np.full(len(labels), 0.5), labels).predictions().metrics
    assert metrics.last_label_log_loss == pytest.approx(-0.1 * np.log(0.1) - 0.9 * np.log(0.9), rel=1e-3)


def test_one_class_has_no_ranking_but_the_other_metrics():
    metrics = recorded([0.25], [True]).predictions().metrics
    assert (metrics.roc_auc, metrics.pr_auc, metrics.log_loss) == (None, None, pytest.approx(np.log(4)))
    assert dict(metrics.rows())["ROC AUC"] == "needs both classes"


def test_no_labels_are_no_predictions():
    assert Recorder().predictions() is None
    assert recorded([0.5], [True], [0]).predictions() is None


def test_the_calibration_bins_count_labels_and_weigh_events():
    p, y, weights = [0.011, 0.019, 0.019, 0.75], [False, True, False, True], [6, 1, 1, 2]
    rare, common = recorded(p, y, weights).predictions().calibration()
    assert (rare.labels, rare.predicted, rare.observed) == (3, pytest.approx(0.013), 1 / 8)
    assert (common.labels, common.predicted, common.observed) == (1, 0.75, 1)
