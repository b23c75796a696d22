"""Which time of an event, if any, is the one at which its outcome is settled."""

from collections.abc import Sequence
from statistics import quantiles

from deciban.detection.outcomes import Case
from deciban.events.sample import MOST, Column

_DAY = 86_400.0  # a date may lack its hour
_FEWEST = 20  # labels of a class
_TIGHTER = 3.0  # times, than its labels follow their events
_LATE_IN_THE_WAIT = 0.7  # of the way to that time, which a tenth of the labels reach


def settles(column: Column, cases: Sequence[Case], labels: Sequence[bool | None]) -> bool:
    """Whether one class is reported at this time, or else the labels come up to it and then stop."""
    timed: dict[bool, list[tuple[float, float]]] = {False: [], True: []}  # each one's lead, and its delay
    for case, label in zip(cases, labels, strict=True):
        due = column.seconds.get(case.at)
        if label is not None and due is not None and case.time is not None and case.label_time is not None:
            timed[label].append((due - case.time, case.label_time - case.time))
    classes = [each for each in timed.values() if len(each) >= _FEWEST]
    return any(map(_comes_then, classes)) or (bool(classes) and all(map(_comes_until_then, classes)))


def _comes_then(timed: list[tuple[float, float]]) -> bool:
    offsets = [delay - lead for lead, delay in timed]
    is_tight = _TIGHTER * _spread(offsets) < _spread([delay for _, delay in timed])
    return is_tight and sum(offset > -_DAY for offset in offsets) >= MOST * len(timed)


def _comes_until_then(timed: list[tuple[float, float]]) -> bool:
    """Nearly every label comes before a card expires too, but none near it."""
    reached = [delay / lead for lead, delay in timed if lead > 0]
    in_time = sum(delay <= lead + min(_DAY, max(lead, 0.0)) or lead <= 0 for lead, delay in timed)
    varies = _spread([lead for lead, _ in timed]) > 0  # or else the window says as much
    return (
        varies
        and len(reached) >= _FEWEST
        and in_time >= 0.99 * len(timed)
        and quantiles(reached, n=10)[-1] >= _LATE_IN_THE_WAIT
    )


def _spread(values: list[float]) -> float:
    low, _, high = quantiles(values)
    return high - low
