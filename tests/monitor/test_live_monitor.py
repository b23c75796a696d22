import math
import pickle
import random

import pytest
from sklearn.metrics import log_loss

from deciban.monitor.live import Monitor
from deciban.monitor.quality import Quality
from deciban_connectors.contract import Status
from tests.web.harness import commit


def predictions(count):
    generator = random.Random(1)
    probabilities = [generator.random() for _ in range(count)]
    return probabilities, [generator.random() < p for p in probabilities]


@pytest.mark.parametrize("batch", [1, 333, 50_000])
def test_figures_do_not_depend_on_how_labels_are_batched(batch):
    probabilities, labels = predictions(14_321)
    quality = Quality()
    for start in range(0, len(labels), batch):
        quality.add(probabilities[start : start + batch], labels[start : start + batch], 0.0)
    recent = quality.recent()
    assert 9_500 < recent.labels <= 10_000
    assert recent.log_loss == pytest.approx(
        log_loss(labels[-recent.labels :], probabilities[-recent.labels :])
    )
    before, point = quality.history()[10:12]
    span = slice(before.labels, point.labels)
    assert point.log_loss == pytest.approx(log_loss(labels[span], probabilities[span]))
    base_rate = [sum(labels[: point.labels]) / point.labels] * len(labels[span])
    assert point.base_rate_log_loss == pytest.approx(log_loss(labels[span], base_rate))


def test_memory_does_not_grow_with_the_stream():
    probabilities, labels = predictions(12_800)
    quality = Quality()
    quality.add(probabilities, labels, 0.0)
    early = len(pickle.dumps(quality))
    for _ in range(100):
        quality.add(probabilities, labels, 0.0)
    assert len(pickle.dumps(quality)) < 1.1 * early
    assert quality.history()[-1].labels == pytest.approx(101 * 12_800, rel=0.01)


def test_rare_events_spread_over_calibration_bins():
    quality = Quality()
    quality.add([0.002] * 1000 + [0.04] * 100, [True] * 2 + [False] * 1093 + [True] * 5, 0.0)
    bins = [(b.labels, round(b.predicted, 9), b.observed) for b in quality.recent().calibration]
    assert bins == [(1000, 0.002, 0.002), (100, 0.04, 0.05)]


def test_a_certain_and_wrong_prediction_has_a_finite_loss():
    quality = Quality()
    quality.add([0.0, 1.0], [True, False], 0.0)
    assert quality.recent().log_loss == pytest.approx(-math.log(1e-15), rel=1e-3)


def test_the_log_line_has_totals_lag_and_loss():
    monitor = Monitor()
    assert monitor.log_line(Status()) == "0 events, 0.0/s, no labels yet"
    for _ in range(2):
        commit(monitor, judged=[(0.9, True), (0.1, False)], causes={"not_json": 2}, events=600)
    line = monitor.log_line(Status(lag=5000))
    assert line.startswith("1,200 events, ")
    assert line.endswith("lag 5,000, 4 rejected, log loss 0.1054 over the last 4 labels (base rate 0.6931)")
    assert monitor.log_line(Status()).startswith("1,200 events, 0.0/s")


def test_a_corrected_label_replaces_the_one_that_was_judged():
    monitor = Monitor()
    commit(monitor, judged=[(0.2, False), (0.6, False), (0.6, True)])
    commit(monitor, withdrawn=[(0.6, False)])
    view = monitor.view()
    assert (view.recent.labels, view.recent.positives) == (2, 1)
    assert view.recent.log_loss == view.history[0].log_loss == pytest.approx(-math.log(0.8 * 0.6) / 2)
