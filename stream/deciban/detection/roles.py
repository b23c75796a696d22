"""Which fields are the label, the id, the event's time and the label's time."""

import itertools
import re
from collections.abc import Iterable
from statistics import median

from deciban.detection import words
from deciban.events.numbers import disguise
from deciban.events.sample import MOST, Column, Row, seconds_of

ROUNDED_ID = re.compile(r"\d[.,]\d{1,14}E\+\d\d$")  # what a spreadsheet makes of a long number

_MAX_LABEL_VALUES = 8
_UNIX_TIMES = 946_684_800, 4_102_444_800  # the years 2000 to 2100
_SPACED = re.compile(r".*[\s@]")
_MAX_CLASHES = 0.01  # of the records; exports do hold the odd doubled id
_MAX_RECORDS_OF_AN_ID = 5  # on average: an event, its revisions and its labels


def find_label(columns: Iterable[Column], inside: str) -> Column | None:
    """A field with few values and a label's name. `inside` is the path of the user's own fields."""

    def rank(column: Column) -> tuple[bool, ...]:
        own = [word for word in column.words if word not in Column(inside).words]
        is_all = all(word in words.LABEL or word in ("is", "flag") for word in own)
        return "label" in column.words, column.name.startswith(inside), is_all, len(column.counts) <= 2

    named = [
        column
        for column in columns
        if column.says(words.LABEL) and 0 < len(column.counts) <= _MAX_LABEL_VALUES and not column.is_dates
    ]
    best = max(named, key=rank, default=None)
    # `merchant_class` is as likely a feature, and a wrong label is worse than none.
    return best if best and (rank(best)[0] or rank(best)[2]) else None


def is_time(column: Column) -> bool:
    """Dates, or Unix times. A number alone could be a telephone's, so it needs a time's name as well."""
    if column.is_dates:
        return True
    if not column.says(words.TIME | words.AFTERWARDS) or column.ends_in(words.CODE):
        return False
    seconds = map(seconds_of, column.tried)
    within = sum(time is not None and _UNIX_TIMES[0] <= time < _UNIX_TIMES[1] for time in seconds)
    return within >= MOST * len(column.tried)


def find_time(columns: dict[str, Column], records: int) -> Column | None:
    """Of the times that nearly all records have, the one by which they are sorted."""
    usual = columns.get("time")
    is_readable = usual is not None and len(usual.seconds) >= MOST * len(usual.cells)
    if usual and is_readable and (is_time(usual) or sorted_share(usual) >= MOST):
        return usual  # seconds since the export began will do

    def rank(column: Column) -> tuple[float, ...]:
        is_sorted = sorted_share(column) >= MOST and len(column.counts) > 1
        return (
            not column.says(words.AFTERWARDS),
            is_sorted,
            column.says(words.EVENT_TIME),
            round(sorted_share(column), 2),
            len(column.counts),
        )

    times = [column for column in columns.values() if 2 * len(column.cells) >= records and is_time(column)]
    best = max(times, key=rank, default=None)
    # A table of customers has dates of birth and no event's time.
    return best if best and (rank(best)[1] or best.says(words.EVENT_TIME) or len(best.words) == 1) else None


def sorted_share(column: Column) -> float:
    """The share of its times that are not before the one above."""
    steps = [later >= earlier for earlier, later in itertools.pairwise(column.seconds.values())]
    return sum(steps) / len(steps) if steps else 1.0


def find_label_time(times: Iterable[Column], time: Column, label: str) -> Column | None:
    """A time that follows the event's, and is named after the label or its outcome."""
    of_label = {word for word in Column(label).words if word != "is"}
    later = [
        column
        for column in times
        if column is not time and column.says(words.AFTERWARDS | of_label) and follows(column, time)
    ]
    return max(later, key=lambda column: (column.says(of_label), column.says({"label"})), default=None)


def follows(column: Column, time: Column) -> bool:
    """Whether it is mostly after the event, and seldom over a day before: a date may lack its hour."""
    delays = [seconds - time.seconds[at] for at, seconds in column.seconds.items() if at in time.seconds]
    return (
        bool(delays) and sum(delay > -86400 for delay in delays) >= MOST * len(delays) and median(delays) >= 0
    )


def find_id(columns: dict[str, Column], rows: list[Row], label: str, *, updates: bool) -> Column | None:
    """The field that names one event: where it repeats, the records are about the same event.

    With `updates`, a record is a row of a database after a change, so any of its values may differ.
    """
    changing = {label} | {name for name, column in columns.items() if is_time(column) or _is_trace(column)}

    def names_one_event(column: Column) -> bool:
        if len(column.cells) > _MAX_RECORDS_OF_AN_ID * len(column.counts):
            return False
        if updates and column.ends_in(words.ID):
            return True
        return not column.repeats or _clashes(column, rows, changing) <= _MAX_CLASHES * len(column.cells)

    def rank(column: Column) -> tuple[bool, ...]:
        is_plain = column.name.rpartition(".")[2].lower() in ("id", "_id")
        is_other = _is_trace(column) or column.says(words.ENTITY)
        return not is_other, is_plain, column.says(words.EVENT), column.ends_in(words.ID), column.repeats > 0

    candidates = [
        column
        for column in columns.values()
        if len(column.cells) >= MOST * len(rows) and column.name != label and _could_be_id(column)
    ]
    return next(filter(names_one_event, sorted(candidates, key=rank, reverse=True)), None)


def is_running_number(column: Column) -> bool:
    values = list(column.cells.values())
    if not column.is_whole or column.repeats or len(values) < 10 or not column.mostly(int, float):
        return False
    return all(isinstance(last, (int, float)) and it == last + 1 for last, it in itertools.pairwise(values))


def _is_trace(column: Column) -> bool:
    return column.says(words.TRACE)


def _could_be_id(column: Column) -> bool:
    if not (column.is_whole or column.mostly(str)) or is_time(column) or column.looks_like(ROUNDED_ID):
        return False
    if column.ends_in(words.ID) or (column.says(words.EVENT) and column.ends_in(words.CODE)):
        return True
    if column.is_whole:
        return is_running_number(column)
    is_named = column.says(words.ENTITY | words.TEXT)
    return not (is_named or column.looks_like(_SPACED, 1 - MOST) or disguise(column.tried))


def _clashes(column: Column, rows: list[Row], changing: set[str]) -> int:
    """The records that have an earlier record's value of this field, and differ from it in another."""
    first: dict[object, Row] = {}
    clashes = 0
    for at, value in column.cells.items():
        earlier = first.setdefault(str(value), rows[at])
        clashes += any(earlier.get(name, it) != it for name, it in rows[at].items() if name not in changing)
    return clashes
