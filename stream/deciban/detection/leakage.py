"""Target leakage: a feature that gives the label away, such as a refund reason that only frauds have.

Each feature is tried alone, in three simple ways, on up to a few hundred events of each class.
"""

import math
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable
from typing import Any, TypeVar

from deciban.detection.outcomes import Case
from deciban.events.rejects import brief
from deciban.events.sample import Column, Row

T = TypeVar("T")

# Balanced accuracies, the mean of the two classes'. Honest features seldom reach even the lower one.
LEAK = 0.99
NEAR_LEAK = 0.95

_FEWEST, _MOST = 10, 500  # events of each class


def chosen(events: Iterable[tuple[T, bool | None]]) -> list[tuple[T, bool | None]]:
    """An even choice of each class."""
    events = list(events)
    classes = ([event for event in events if event[1] is label] for label in (True, False))
    return [event for each in classes for event in each[:: math.ceil(len(each) / _MOST) or 1]]


def accuracies(events: Iterable[tuple[Row, bool | None]]) -> dict[str, float]:
    """The features that alone reach NEAR_LEAK on these events and labels, each with its balanced accuracy."""
    events = chosen(events)
    yeses, noes = ([features for features, label in events if label is it] for it in (True, False))
    sizes = len(yeses), len(noes)
    if min(sizes) < _FEWEST:
        return {}
    positives, negatives = _by_feature(yeses), _by_feature(noes)
    found = {}
    for name in positives | negatives:
        yes, no = positives.get(name, []), negatives.get(name, [])
        by_presence = (1 + abs(len(yes) / sizes[0] - len(no) / sizes[1])) / 2
        accuracy = max(by_presence, _by_value(yes, no, sizes), _by_threshold(yes, no, sizes))
        if accuracy >= NEAR_LEAK:
            found[name] = accuracy
    return found


def orders(columns: Iterable[Column], labels: list[tuple[Case, bool | None]]) -> dict[str, bool]:
    """Fields whose rows follow each other and have one label, as the items of an order do.

    Each is given with whether those rows also have one moment.
    """
    by_row, found = {case.at: (case.time, label) for case, label in labels}, {}
    pairs = [
        (at, by_row[at - 1], it)
        for at, it in by_row.items()
        if at - 1 in by_row and by_row[at - 1][1] == it[1]
    ]
    for column in columns:
        if len(column.counts) >= 2 * _FEWEST and column.repeats >= _FEWEST:
            alike = [
                (one, other)
                for at, one, other in pairs
                if column.cells.get(at, at) == column.cells.get(at - 1)
            ]
            yeses = sum(label is True for (_, label), _ in alike)
            if len(alike) >= NEAR_LEAK * column.repeats and _FEWEST <= yeses <= len(alike) - _FEWEST:
                found[column.name] = all(one[0] is not None and one == other for one, other in alike)
    return found


def warning(name: str, accuracy: float) -> str:
    how = "alone gives" if accuracy >= LEAK else "nearly gives"
    return (
        f"{brief(name)} {how} the label away (it is right {accuracy:.0%} of the time): if it is not known "
        "when the event is scored, list it under fields.ignore in a config"
    )


def _by_feature(events: Iterable[Row]) -> dict[str, list[Any]]:
    values: dict[str, list[Any]] = {}
    for event in events:
        for name, value in event.items():
            values.setdefault(name, []).append(str(value) if isinstance(value, list) else value)
    return values


def _by_value(yes: list[Any], no: list[Any], sizes: tuple[int, int]) -> float:
    """Each event is judged by the others that have its value, so a unique id predicts nothing."""
    counts = Counter(yes), Counter(no)
    accuracy = 0.0
    for own, other in (0, 1), (1, 0):
        for value, count in counts[own].items():
            if (count - 1) / sizes[own] > counts[other][value] / sizes[other]:
                accuracy += count / sizes[own] / 2
    return accuracy


def _by_threshold(yes: list[Any], no: list[Any], sizes: tuple[int, int]) -> float:
    yes, no = (sorted(value for value in values if isinstance(value, (int, float))) for values in (yes, no))
    best = 0.0
    for cut in set(yes + no):
        low_yes, low_no = bisect_right(yes, cut), bisect_right(no, cut)
        yes_is_low = low_yes / sizes[0] + (len(no) - low_no) / sizes[1]
        yes_is_high = (len(yes) - low_yes) / sizes[0] + low_no / sizes[1]
        best = max(best, yes_is_low / 2, yes_is_high / 2)
    return best
