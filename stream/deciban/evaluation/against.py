"""`--against`: the user's own score beside ours, on the same rows.

Yeses come in bursts, so rows are not independent. The intervals come from drawing whole blocks of time.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from deciban.evaluation.ledger import Entries
from deciban.monitor.exact import Floats, Predictions, Ranking

_BLOCKS, _DRAWS = 30, 1000
_THRESHOLDS = 2000  # of a ranking that is drawn; the interval is then moved to the exact difference
_LOG_LOSS, _BRIER = "log_loss", "brier"
_NAMES = {"roc_auc": "ROC AUC", "pr_auc": "PR AUC", _LOG_LOSS: "log loss", _BRIER: "Brier score"}


class Difference(Struct):
    deciban: float
    against: float
    difference: float
    interval: tuple[float, float]  # 95%


class Comparison(Struct):
    labels: int
    is_probability: bool
    is_reversed: bool  # its low scores are the risky ones
    figures: dict[str, Difference]

    def lead(self, key: str) -> int:
        """1 where deciban is clearly better, -1 where it is clearly worse, and otherwise 0."""
        low, high = self.figures[key].interval
        return ((low > 0) - (high < 0)) * (-1 if key in (_LOG_LOSS, _BRIER) else 1)

    def lines(self) -> Iterator[str]:
        for key, it in self.figures.items():
            low, high = it.interval
            said = ("no clear difference", "deciban is better", "deciban is worse")[self.lead(key)]
            name = measure_name(key)
            yield (
                f"{name[0].upper()}{name[1:]} {it.deciban:.4f} against {it.against:.4f}: "
                f"{it.difference:+.4f}, 95% interval {low:+.4f} to {high:+.4f}, so {said}"
            )


def compare(predictions: Predictions, entries: Entries, budgets: Sequence[float]) -> Comparison | None:
    """None unless the rows that have the user's score are of both classes."""
    rows = np.flatnonzero(~np.isnan(entries.rivals))
    rows = rows[np.argsort(entries.places[rows], kind="stable")]
    labels, scores = predictions.labels[rows], entries.rivals[rows]
    if labels.all() or not labels.any():
        return None
    ours = predictions.part(rows)
    theirs, is_probability = ours.rescored(scores), _are_probabilities(scores)
    turned = ours.rescored(1.0 - scores)
    is_reversed = theirs.ranking.roc_auc() < 0.5 and not (
        is_probability and turned.metrics.brier > theirs.metrics.brier
    )
    theirs = turned if is_reversed else theirs

    count = min(_BLOCKS, len(rows))
    blocks = np.arange(len(rows)) * count // len(rows)
    counts = np.random.default_rng(0).multinomial(count, np.full(count, 1 / count), _DRAWS)
    of_each = [np.bincount(blocks, labels == label) for label in (True, False)]
    draws = np.vstack([np.ones(count), counts[(counts @ of_each[0] > 0) & (counts @ of_each[1] > 0)]])

    measures: dict[str, Callable[[Ranking], float]] = {
        "roc_auc": Ranking.roc_auc,
        "pr_auc": Ranking.average_precision,
    }
    measures |= {recall_key(it): partial(_recall, it) for it in budgets}
    drawn = [_rankings(each, blocks, draws) for each in (ours, theirs)]
    figures = {
        key: _difference(
            measure(ours.ranking), measure(theirs.ranking), [np.array(list(map(measure, it))) for it in drawn]
        )
        for key, measure in measures.items()
    }
    if is_probability:
        for key, losses in (_LOG_LOSS, Predictions.log_losses), (_BRIER, Predictions.squared_errors):
            sums = [draws @ np.bincount(blocks, it.weights * losses(it)) for it in (ours, theirs)]
            means = [it / (draws @ np.bincount(blocks, ours.weights)) for it in sums]
            figures[key] = _difference(float(means[0][0]), float(means[1][0]), means)
    return Comparison(len(rows), is_probability, is_reversed, figures)


def measure_name(key: str) -> str:
    return _NAMES.get(key, key.replace("_", " "))


def recall_key(budget: float) -> str:
    return f"recall_at_{100 * budget:g}%"


def _are_probabilities(scores: Floats) -> bool:
    """A rule's 0 and 1 are none."""
    return bool(((scores >= 0) & (scores <= 1)).all() and ((scores > 0) & (scores < 1)).any())


def _recall(budget: float, ranking: Ranking) -> float:
    """With ties split in proportion, so that a coarse score gets all of its budget too."""
    flagged, caught = np.append(0.0, ranking.flagged), np.append(0.0, ranking.caught)
    return float(np.interp(budget * flagged[-1], flagged, caught) / caught[-1])


def _rankings(predictions: Predictions, blocks: NDArray[np.intp], draws: Floats) -> list[Ranking]:
    thresholds = predictions.ranking.thinned(_THRESHOLDS).thresholds
    cells = blocks * len(thresholds) + np.searchsorted(-thresholds, -predictions.scores)
    flagged, caught = (
        draws
        @ np.bincount(cells, it, draws.shape[1] * len(thresholds)).reshape(-1, len(thresholds)).cumsum(1)
        for it in (predictions.weights, predictions.weights * predictions.labels)
    )
    return [
        Ranking(thresholds[it > 0], it[it > 0], yes[it > 0]) for it, yes in zip(flagged, caught, strict=True)
    ]


def _difference(ours: float, theirs: float, drawn: list[Floats]) -> Difference:
    """The first draw has each block once."""
    differences = drawn[0] - drawn[1]
    low, high = np.quantile(differences - differences[0], [0.025, 0.975]) + (ours - theirs)
    return Difference(ours, theirs, ours - theirs, (float(low), float(high)))
