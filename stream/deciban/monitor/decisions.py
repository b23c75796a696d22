"""How often each of `output.decisions` was made, and how often rightly: in all, and over time."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

from msgspec import Struct

from deciban.monitor.quality import FIRST_SPAN, MOST_SPANS
from deciban.scoring.results import Results

# By decision and label: those judged. With None for a label, those made; with None for both, all scores.
Counts = Counter[Any]


class Decided(Struct):
    count: int  # of first scores
    share: float
    labels: int  # judged cases whose last score had it
    precision: float | None

    def __str__(self) -> str:
        judged = (
            "none is judged"
            if self.precision is None
            else f"precision {self.precision:.2%} on {self.labels:,} labels"
        )
        return f"was made for {self.count:,} events ({self.share:.2%}): {judged}"


class DecisionSpan(Struct):
    """One decision in one span of the stream. A correction may take back what an earlier span counted."""

    time: float | None  # at its end
    scores: float
    made: float
    yeses: float
    noes: float


class DecisionTally:
    def __init__(self, names: Iterable[str]) -> None:
        self._names = list(names)
        self._totals = Counts()
        self._spans: list[tuple[float | None, Counts]] = []
        self._span_scores = FIRST_SPAN

    def note(self, results: Results, time: float | None) -> None:
        if not self._names:
            return
        made = {(name, None): count for name, count in results.decisions.items()}
        amounts: dict[Any, Any] = {(None, None): results.decidable, **made, **results.decided}
        counts = Counts(amounts)
        self._totals += counts  # never below 0, so a correction takes back only what was counted here
        spans = self._spans
        if spans and spans[-1][1][None, None] < self._span_scores:
            counts.update(spans.pop()[1])
        elif len(spans) == MOST_SPANS:
            for (_, earlier), (_, later) in zip(spans[::2], spans[1::2], strict=True):
                later.update(earlier)
            del spans[::2]
            self._span_scores = max(self._span_scores, 2 * self._totals[None, None] // MOST_SPANS)
        spans.append((time, counts))

    def figures(self) -> dict[str, Decided]:
        figures = {}
        for name in self._names:
            it = _span(name, None, self._totals)
            labels = it.yeses + it.noes
            precision = it.yeses / labels if labels else None
            figures[name] = Decided(round(it.made), it.made / (it.scores or 1), round(labels), precision)
        return figures

    def history(self) -> dict[str, list[DecisionSpan]]:
        return {name: [_span(name, *each) for each in self._spans] for name in self._names}


def _span(name: str, time: float | None, counts: Counts) -> DecisionSpan:
    return DecisionSpan(time, counts[None, None], counts[name, None], counts[name, True], counts[name, False])
