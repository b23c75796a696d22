"""Features that give the label away, such as a refund reason that only frauds have.

Each is tried alone, in three simple ways, on up to a few hundred events of each class.
"""

import contextlib
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

from deciban.config.schema import Fields
from deciban.scoring.events import EventReader
from deciban.scoring.features import FeatureReader
from deciban.scoring.rejects import Rejected
from deciban_connectors.contract import Record

Examples = dict[bool, list[dict[str, Any]]]  # features, by label

_FEWEST, _MOST = 10, 500  # of each class
_SUSPECT_ACCURACY = 0.99  # the mean of the two classes' accuracies


def labelled_examples(rows: Iterable[dict[str, Any]], fields: Fields) -> Examples:
    """An even sample of each class. A label for an earlier event is left out: its fields are no features."""
    events, features = EventReader(fields), FeatureReader(fields)
    examples: Examples = {True: [], False: []}
    unlabelled: set[str] = set()
    for row in rows:
        with contextlib.suppress(Rejected):
            event = events.read(Record(row, 0))
            if event.label is None:
                unlabelled.add(event.id or "")
            elif event.id not in unlabelled and (found := features.read(event.fields)):
                examples[event.label].append(found)
    return {label: found[:: len(found) // _MOST + 1] for label, found in examples.items()}


def giveaways(examples: Examples) -> Iterator[str]:
    sizes = len(examples[True]), len(examples[False])
    if min(sizes) < _FEWEST:
        return
    positives, negatives = by_feature(examples[True]), by_feature(examples[False])
    for name in positives | negatives:
        yes, no = positives.get(name, []), negatives.get(name, [])
        by_presence = (1 + abs(len(yes) / sizes[0] - len(no) / sizes[1])) / 2
        if max(by_presence, _by_value(yes, no, sizes), _by_threshold(yes, no, sizes)) >= _SUSPECT_ACCURACY:
            yield name


def by_feature(events: Iterable[dict[str, Any]]) -> dict[str, list[Any]]:
    values: dict[str, list[Any]] = {}
    for event in events:
        for name, value in event.items():
            values.setdefault(name, []).append(tuple(value) if isinstance(value, list) else value)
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
