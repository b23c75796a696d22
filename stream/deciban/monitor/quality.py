"""The quality of the published probabilities, recently and since the start, in bounded memory."""

from collections import deque
from collections.abc import Sequence

from msgspec import Struct

from deciban.monitor.tally import Bin, Tally, constant_loss

_BLOCK_LABELS = 500
_RECENT_BLOCKS = 20
# A history's spans start so short, and are joined in twos whenever there are so many.
FIRST_SPAN, MOST_SPANS = 50, 128


class Summary(Struct):
    labels: int
    positives: int
    log_loss: float
    base_rate_log_loss: float  # of always predicting these labels' own share of positives
    calibration_error: float
    calibration: list[Bin]


class Point(Struct):
    """The mean loss over one span of the history."""

    labels: int  # seen by the end of the span
    positives: int  # likewise
    time: float | None
    log_loss: float
    base_rate_log_loss: float  # of predicting the share of positives so far


class _Span(Struct):
    labels: int = 0
    positives: int = 0
    loss: float = 0.0
    time: float = 0.0


class Quality:
    def __init__(self) -> None:
        self._blocks = deque([Tally()], maxlen=_RECENT_BLOCKS)  # the recent labels
        self._spans = [_Span()]
        self._span_labels = FIRST_SPAN

    def add(self, probabilities: Sequence[float], labels: Sequence[bool], time: float) -> None:
        start = 0
        while start < len(labels):
            self._make_room()
            block, span = self._blocks[-1], self._spans[-1]
            end = start + min(_BLOCK_LABELS - block.labels, self._span_labels - span.labels)
            part = labels[start:end]
            positives_before = block.positives
            span.loss += block.add(probabilities[start:end], part)
            span.labels += len(part)
            span.positives += block.positives - positives_before
            span.time = time
            start = end

    def withdraw(self, probability: float, label: bool) -> None:
        """A label was corrected. If its score has left the recent ones, a like one goes in its place."""
        if any(block.withdraw(probability, label) for block in reversed(self._blocks)):
            for span in reversed(self._spans):
                if span.positives if label else span.labels - span.positives:
                    span.labels, span.positives = span.labels - 1, span.positives - label
                    span.loss -= constant_loss(label, 1, probability)
                    return

    def recent(self) -> Summary | None:
        """Over about the last 10,000 labels."""
        return _summary(list(self._blocks))

    def history(self) -> list[Point]:
        points: list[Point] = []
        labels = positives = 0
        for span in self._spans:
            # A span that has hardly begun would make the end of the line jump about.
            if span.labels and (span.labels * 2 >= self._span_labels or not points):
                labels += span.labels
                positives += span.positives
                baseline = constant_loss(span.positives, span.labels, positives / labels)
                losses = span.loss / span.labels, baseline / span.labels
                points.append(Point(labels, positives, span.time, *losses))
        return points

    def _make_room(self) -> None:
        if self._blocks[-1].labels == _BLOCK_LABELS:
            self._blocks.append(Tally())
        if self._spans[-1].labels == self._span_labels:
            if len(self._spans) == MOST_SPANS:
                self._spans = [
                    _Span(a.labels + b.labels, a.positives + b.positives, a.loss + b.loss, b.time)
                    for a, b in zip(self._spans[::2], self._spans[1::2], strict=True)
                ]
                self._span_labels *= 2
            self._spans.append(_Span())


def _summary(tallies: list[Tally]) -> Summary | None:
    total = Tally()
    for tally in tallies:
        total.merge(tally)
    if not total.labels:
        return None
    baseline = constant_loss(total.positives, total.labels, total.positives / total.labels)
    return Summary(
        labels=total.labels,
        positives=total.positives,
        log_loss=total.loss / total.labels,
        base_rate_log_loss=baseline / total.labels,
        calibration_error=total.calibration_error(),
        calibration=total.bins(),
    )
