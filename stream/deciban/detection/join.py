"""Which columns join a file of labels to its events. The values must match, and the labels come after."""

import itertools
from collections.abc import Collection, Iterator
from contextlib import suppress
from statistics import median
from typing import NamedTuple

from deciban.config.schema import parts
from deciban.detection import roles
from deciban.detection.labels_file import LabelsFile
from deciban.errors import DecibanError
from deciban.events import words
from deciban.events.rejects import Rejected
from deciban.events.sample import MOST, Sample
from deciban.events.times import DAY
from deciban.events.values import find_id

Names = tuple[str, ...]

_MOST_COLUMNS = 12  # of each file, that are tried
_MOST_PARTS = 3
_FEWEST = 10  # labels, to show that they count up


class Join(NamedTuple):
    events: Names
    labels: Names

    def __str__(self) -> str:
        own, of_labels = (" with ".join(map(repr, names)) for names in self)
        return f"the labels' {of_labels} to the events' {own}"


class _Evidence(NamedTuple):
    join: Join
    matches: set[tuple[int, int]]  # the rows of each event and its label
    share: float  # that match, of the labels whose event could be in the sample; 0 if it is no join
    delay: float  # the median


def find_join(events: Sample, times: dict[int, float], file: LabelsFile, given: Join) -> Join:
    """`times` are the events', by row. Either side of `given` may be empty."""
    if all(given):
        return given
    joins = [*_of_one_column(events, file, given), *_of_several(events, file, given)]
    ids = {names: _ids(events, names) for names in {join.events for join in joins}}
    found = [_evidence(join, ids[join.events], times, file) for join in joins]
    best = max([it.share for it in found], default=0.0)
    found = [it for it in found if it.share > best / 2]
    # Several columns do not match by chance, so one alone must agree with them.
    for several in [it for it in found if len(it.join.events) > 1]:
        found = [it for it in found if len(it.matches & several.matches) >= MOST * len(it.matches)]
    if found:
        return _likeliest(found, file)
    # The sample may end before the first event that has a label.
    named = [it for it in _of_one_column(events, file, given) if it.events == it.labels]
    if named and not events.is_whole:
        return named[0]
    raise DecibanError(
        f"no column of {file.sample.name} matches an id of the events (it has "
        f"{', '.join(map(repr, itertools.islice(file.sample.columns, 20)))}): "
        "an id must name one row, be written alike in both, and have its event before its label. "
        "See fields.id and input.labels_id"
    )


def _of_one_column(events: Sample, file: LabelsFile, given: Join) -> list[Join]:
    unique = [it for it in events.columns.values() if len(it.counts) >= MOST * len(events.rows)]
    found = roles.find_ids(events.columns.values(), events.rows, "", updates=events.has_updates)
    names = [it.name for it in found] + [it.name for it in unique if it.name in file.candidates]
    own = [given.events] if given.events else [(it,) for it in dict.fromkeys(names)][:_MOST_COLUMNS]
    theirs = [given.labels] if given.labels else [(name,) for name in file.candidates[:_MOST_COLUMNS]]
    return [Join(*it) for it in itertools.product(own, theirs) if len(it[0]) == len(it[1])]


def _of_several(events: Sample, file: LabelsFile, given: Join) -> list[Join]:
    """The fewest columns of both files that together name one event."""
    if given.events:
        return [Join(given.events, given.events)] * (len(given.events) > 1)
    shared = [it for it in file.sample.columns if it in events.columns and not roles.is_plain_id(it)]
    for count in range(2, _MOST_PARTS + 1):
        for names in itertools.combinations(shared[:_MOST_COLUMNS], count):
            if not given.labels and len(_ids(events, names)) >= 0.99 * len(events.rows):
                return [Join(names, names)]
    return []


def _ids(sample: Sample, names: Names) -> dict[str, int]:
    """The first row of each."""
    return dict(reversed(list(_each_id(sample, names))))


def _each_id(sample: Sample, names: Names) -> Iterator[tuple[str, int]]:
    for at, row in enumerate(sample.rows):
        with suppress(Rejected):
            if (found := find_id(row, names)) is not None:
                yield found, at


def _evidence(join: Join, ids: dict[str, int], times: dict[int, float], file: LabelsFile) -> _Evidence:
    labels = _ids(file.sample, join.labels)
    # Serial numbers outside the sample's range say nothing either way.
    within = _within(labels, ids)
    matches = {(ids[it], at) for it, at in labels.items() if it in ids}
    known = file.sample.columns[file.time].seconds if file.time and file.time not in join.labels else {}
    delays = [known[label] - times[event] for event, label in matches if label in known and event in times]
    are_after = 2 * sum(delay > -DAY for delay in delays) >= len(delays)
    # A list's own serial numbers would make yeses of most of the first events, and of no others.
    spanned = _within(ids, labels)
    are_serial = sum(map(str.isdecimal, labels.keys() & ids.keys())) >= _FEWEST
    is_own = are_serial and len(matches) > (MOST if 2 * spanned > len(ids) else 0.5) * spanned
    has_others = any(not it.is_time and name not in join.labels for name, it in file.sample.columns.items())
    is_join = are_after and not (is_own and has_others and file.label is None)
    return _Evidence(join, matches, is_join * len(matches) / max(within, 1), median(delays or [0.0]))


def _within(ids: Collection[str], others: Collection[str]) -> int:
    """How many lie between the least and the greatest of the others."""
    span = sorted((len(it), it) for it in others)
    return sum(span[0] <= (len(it), it) <= span[-1] for it in ids) if span else 0


def _likeliest(found: list[_Evidence], file: LabelsFile) -> Join:
    """Serial numbers of any kind match serial ids, so then the name decides, and next the shorter delay."""

    def rank(evidence: _Evidence) -> tuple[float, ...]:
        [own, *more], [theirs, *_] = evidence.join
        column = file.sample.columns[theirs]
        is_named = column.ends_in(words.ID) and not column.says(
            words.AFTERWARDS | {"review", "report", "row"}
        )
        is_same = theirs == own and not roles.is_plain_id(own)
        return not more, is_same, column.says(words.EVENT), -evidence.delay, is_named

    best = max(found, key=rank)
    [name, *_] = best.join.labels
    is_serial = file.sample.columns[name].is_whole or str(file.sample.columns[name].tried[0]).isdigit()
    for other in found:
        if is_serial and rank(other) == rank(best) and other.join.labels != best.join.labels:
            raise DecibanError(
                f"both {name!r} and {parts(other.join.labels)[0]!r} in {file.sample.name} match the events' "
                "ids: name the one that is meant in input.labels_id in a --config"
            )
    return best.join
