"""How well the scores rank in each period of a file, and whether that falls."""

import math
from datetime import UTC, datetime, timedelta
from itertools import pairwise

import numpy as np
from msgspec import Struct

from deciban.monitor.exact import Floats, Predictions

_LEAST_RARER = 30  # labels of the rarer class in a period, which give its ROC AUC to within about 0.05
_MOST_PERIODS = 40
_LEAST_FALL = 0.1
_STANDARD_ERRORS = 4.0  # since every split is tried


class Period(Struct):
    labels: int  # seen by its end
    positives: int  # in it
    start: float | None
    time: float | None  # of its middle
    roc_auc: float


def periods(predictions: Predictions, times: Floats | None) -> list[Period]:
    """The predictions are in the order of their events. Each period has as many of the rarer class."""
    labels, found = predictions.labels, []
    rarer = np.flatnonzero(labels == (2 * labels.sum() < len(labels)))
    count = min(max(len(rarer) // _LEAST_RARER, 1), _MOST_PERIODS)
    for start, end in pairwise([0, *rarer[np.arange(1, count) * len(rarer) // count].tolist(), len(labels)]):
        part = predictions.part(np.arange(start, end))
        if part.labels.any() and not part.labels.all():
            first, middle = (None, None) if times is None else times[[start, (start + end) // 2]].tolist()
            found.append(Period(end, int(part.labels.sum()), first, middle, part.ranking.roc_auc()))
    return found


def fall(periods: list[Period]) -> str | None:
    """Yeses come in bursts, so chance is judged by how the periods vary, and not by their counts."""
    areas, clearest, warning = np.array([it.roc_auc for it in periods]), _STANDARD_ERRORS, None
    for at in range(1, len(areas) if len(areas) > 3 else 0):
        before, after = areas[:at], areas[at:]
        variance = (before.var() * len(before) + after.var() * len(after)) / (len(areas) - 2)
        drop = before.mean() - after.mean()
        errors = drop / math.sqrt((variance + 1e-12) * (1 / len(before) + 1 / len(after)))
        if drop >= _LEAST_FALL and errors > clearest:
            start, clearest = periods[at].start, errors
            when = f"after {periods[at - 1].labels:,} labels" if start is None else f"around {_date(start)}"
            warning = (
                f"ROC AUC falls from {before.mean():.2f} to {after.mean():.2f} {when}, so the figures "
                "mix two different times: check whether a field or the labels changed then"
            )
    return warning


def _date(time: float) -> str:
    return (datetime.fromtimestamp(0, UTC) + timedelta(seconds=time)).date().isoformat()
