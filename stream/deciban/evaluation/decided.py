"""How often each of `output.decisions` was made, and how often rightly."""

from collections import Counter

from msgspec import Struct

from deciban.config.schema import Config
from deciban.scoring.results import Results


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


class DecisionTally:
    def __init__(self, config: Config) -> None:
        self._names = list(config.output.decisions)
        self._scores, self._made, self._judged = 0, Counter[str](), Counter[tuple[str, bool]]()

    def note(self, results: Results) -> None:
        self._scores += results.scores
        self._made.update(results.decisions)
        self._judged.update(results.decided)

    def figures(self) -> dict[str, Decided]:
        figures = {}
        for name in self._names:
            count, yeses = self._made[name], self._judged[name, True]
            labels = yeses + self._judged[name, False]
            figures[name] = Decided(
                count, count / max(self._scores, 1), labels, yeses / labels if labels else None
            )
        return figures
