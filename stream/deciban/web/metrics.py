"""`/metrics`. Nothing here takes the state's lock, so it answers during a restore or a stall."""

from collections.abc import Callable, Iterator
from itertools import accumulate

from prometheus_client import CollectorRegistry, ProcessCollector
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily, Metric
from prometheus_client.registry import Collector

from deciban.events.rejects import CAUSES
from deciban.monitor.live import COMMIT_BUCKET_SECONDS, Monitor, View
from deciban.monitor.quality import Summary
from deciban.monitor.watch import Watch
from deciban.scoring.results import COUNTERS
from deciban.scoring.state.worker import GAUGES, State
from deciban_connectors.contract import Status


def build_registry(state: State, monitor: Monitor, status: Callable[[], Status]) -> CollectorRegistry:
    class DaemonCollector(Collector):
        def collect(self) -> Iterator[Metric]:
            view = monitor.view()
            yield from _totals(view)
            yield from _health(status())
            yield from _of_state(state)
            yield from _decided(view)
            yield from _watched(monitor.watch)
            if view.recent:
                yield from _quality(view.recent)

    registry = CollectorRegistry()
    registry.register(DaemonCollector())
    ProcessCollector(registry=registry)
    return registry


def _totals(view: View) -> Iterator[Metric]:
    # Every series starts at zero, or Prometheus would miss its first increase.
    for name, meaning in COUNTERS.items():
        yield CounterMetricFamily(f"deciban_{name}", meaning, view.counts.get(name, 0))
    rejects = CounterMetricFamily("deciban_rejects", "unusable records", labels=["cause"])
    for cause in CAUSES:
        rejects.add_metric([cause], view.rejects.get(cause, 0))
    yield rejects
    edges = [*map(str, COMMIT_BUCKET_SECONDS), "+Inf"]
    buckets = list(zip(edges, accumulate(view.commits), strict=True))
    yield HistogramMetricFamily(
        "deciban_commit_seconds", "time to commit a batch", buckets, view.commit_seconds
    )


def _health(status: Status) -> Iterator[Metric]:
    yield _gauge("ready", "1 once restored and assigned, and 0 during a rebalance", status.ready)
    yield _gauge("healthy", "0 while there is a problem, such as a stalled partition", status.problem is None)
    yield _gauge("partitions", "input partitions that this worker owns", len(status.partitions))
    if status.lag is not None:
        yield _gauge("lag_records", "input records not yet processed; absent for a pipe", status.lag)


def _of_state(state: State) -> Iterator[Metric]:
    learner = state.learner
    for name, value in state.gauges().items():
        yield _gauge(name, GAUGES[name], value)
    yield _gauge("model_version", "lessons that the model has learned, from all workers", learner.version)
    yield _gauge("model_values", "values that the model holds", learner.size)
    yield CounterMetricFamily("deciban_model_evictions", "values evicted past max_values", learner.evictions)


def _decided(view: View) -> Iterator[Metric]:
    by = ["decision"]
    decisions = CounterMetricFamily("deciban_decisions", "first scores by decision", labels=by)
    labels = GaugeMetricFamily("deciban_decision_labels", "judged cases that had the decision", labels=by)
    precision = GaugeMetricFamily(
        "deciban_decision_precision",
        "the share of yeses among those; one that stops the outcome is judged by what it let through",
        labels=by,
    )
    for name, decided in view.decisions.items():
        decisions.add_metric([name], decided.count)
        labels.add_metric([name], decided.labels)
        if decided.precision is not None:
            precision.add_metric([name], decided.precision)
    yield from (decisions, labels, precision)


def _watched(watch: Watch) -> Iterator[Metric]:
    changed = watch.changed
    features = GaugeMetricFamily(
        "deciban_feature_changed", "1 while a strong feature is unlike its past", labels=["feature", "change"]
    )
    for each in sorted(changed):
        if each.what == "feature":
            features.add_metric([each.feature, each.change], 1)
    yield features
    outputs = GaugeMetricFamily("deciban_output_changed", "1 while it is unlike its past", labels=["output"])
    for output in "scores", "decisions":
        outputs.add_metric([output], any(each.what == output for each in changed))
    yield outputs


def _quality(recent: Summary) -> Iterator[Metric]:
    predicted = sum(each.labels * each.predicted for each in recent.calibration) / recent.labels
    yield _gauge("recent_labels", "labels behind the other recent_ figures, up to 10,000", recent.labels)
    yield _gauge("recent_log_loss", "log loss of the published probabilities", recent.log_loss)
    yield _gauge("recent_base_rate_log_loss", "log loss of the base rate", recent.base_rate_log_loss)
    yield _gauge(
        "recent_calibration_error",
        "mean gap between predicted and observed, in ten bins",
        recent.calibration_error,
    )
    yield _gauge("recent_predicted_ratio", "mean published probability", predicted)
    yield _gauge("recent_positive_ratio", "share of labels that were yes", recent.positives / recent.labels)


def _gauge(name: str, meaning: str, value: float) -> Metric:
    return GaugeMetricFamily(f"deciban_{name}", meaning, value)
