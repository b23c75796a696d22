"""What the demo prints at its end: the loss falling, the strongest weights, and one score."""

from collections.abc import Iterator
from statistics import fmean
from typing import Any

import msgspec

from deciban.model.learner import Learner
from deciban.monitor.live import View
from deciban.monitor.quality import Point
from deciban.scoring.records import Score

_SPAN_ENDS = (50, 150, 350, 750)  # labels; each span is twice the last
_BAR_PER_NAT = 60
_FEATURES_SHOWN = 5


def summary_lines(view: View, learner: Learner) -> Iterator[str]:
    if not view.history:
        return
    yield "\nLog loss (lower is better)\n"
    yield from _loss_lines(view.history)
    yield "\nStrongest weights (log-odds that a value adds; + is toward phishing)\n"
    yield from _weight_lines(learner)
    yield "\nThe last event\n"
    yield from _score_lines(view.latest_scores[0])


def _loss_lines(history: list[Point]) -> Iterator[str]:
    yield f"  {'events':>13}  base rate  deciban"
    start = 0
    for end in (*_SPAN_ENDS, history[-1].labels):
        if points := [point for point in history if start < point.labels <= end]:
            loss = fmean(point.log_loss for point in points)
            baseline = fmean(point.base_rate_log_loss for point in points)
            span = f"{start + 1:,} to {points[-1].labels:,}"
            yield f"  {span:>13}  {baseline:9.3f}  {loss:7.3f}  {'#' * round(loss * _BAR_PER_NAT)}"
        start = end


def _weight_lines(learner: Learner) -> Iterator[str]:
    features = [feature for feature, kind, _ in learner.strengths() if kind == "number"][:_FEATURES_SHOWN]
    width = max(map(len, features))
    for feature in features:
        weights = [f"{row.value:>5g}: {row.log_odds:+.2f}" for row in learner.weights(feature)]
        yield f"  {feature:<{width}} {'  '.join(weights)}"


def _score_lines(record: Score) -> Iterator[str]:
    score = msgspec.to_builtins(record)
    truth = "phishing" if score["label"] else "not phishing"
    yield f"  {score['id']} scored {score['probability']:.1%}, and was {truth}. Its strongest reasons:"
    yield from map(reason_line, score["reasons"])


def reason_line(reason: dict[str, Any]) -> str:
    text = reason.get("text", f"{reason['feature']} = {reason['value']}")
    return f"  {reason['log_odds']:+.2f}  {text}"
