"""Which fields are the label, the id and the weight."""

import itertools
import re
from collections.abc import Iterable

from deciban.detection import times
from deciban.events import words
from deciban.events.gate import placeholder
from deciban.events.labels import BLANK, LabelReader
from deciban.events.numbers import disguise
from deciban.events.sample import MOST, Column, Row

ROUNDED_ID = re.compile(r"\d[.,]\d{1,14}E\+\d\d$")  # what a spreadsheet makes of a long number

_MAX_LABEL_VALUES = 8
_SPACED = re.compile(r".*[\s@]")
_MAX_CLASHES = 0.01  # of the records; exports do hold the odd doubled id
_MAX_RECORDS_OF_AN_ID = 5  # on average: an event, its revisions and its labels


def find_label(columns: Iterable[Column], inside: str) -> Column | None:
    """A field with few values and a label's name. `inside` is the path of the user's own fields."""

    def rank(column: Column) -> tuple[bool, ...]:
        own = [word for word in column.words if word not in words.of(inside)]
        is_all = all(word in words.LABEL or word in ("is", "flag") for word in own)
        return "label" in column.words, column.name.startswith(inside), is_all, len(column.counts) <= 2

    named = [
        column
        for column in columns
        if column.says(words.LABEL) and 0 < len(column.counts) <= _MAX_LABEL_VALUES and not column.is_time
    ]
    best = max(named, key=rank, default=None)
    # `merchant_class` is as likely a feature, and a wrong label is worse than none.
    return best if best and (rank(best)[0] or rank(best)[2]) else None


def is_filled(label: Column, rows: int) -> bool:
    """Whether it is a detail that only a yes has, such as its date or its reason."""
    unset = times.unset(label, is_of_labels=label.is_time)
    details = [
        it for it in map(placeholder, label.cells.values()) if not BLANK.fullmatch(it) and it not in unset
    ]
    meanings = set(map(LabelReader(negative=words.NO).meaning, set(details)))
    is_detail = label.is_time or label.ends_in(words.DETAIL)
    return is_detail and len(details) < MOST * rows and None in meanings and False not in meanings


def find_weight(columns: Iterable[Column], label: Column | None) -> Column | None:
    """One that says so, or one that each class has its own of, as where the noes were sampled."""
    for column in columns:
        if column.ends_in({"weight", "weights", "wt"}) and column.mostly(int, float):
            pairs = {(str(label.cells.get(at)), str(it)) for at, it in column.cells.items()} if label else ()
            if column.says({"sample", "sampling"}) or len(pairs) == len(column.counts) == 2:
                return column
    return None


def find_ids(columns: Iterable[Column], rows: list[Row], label: str, *, updates: bool) -> Iterable[Column]:
    """The fields that name one event, the likeliest first: where one repeats, the records agree.

    With `updates`, a record is a row of a database after a change, so any of its values may differ.
    """
    columns = list(columns)
    changing = {label} | {column.name for column in columns if column.is_time or _is_trace(column)}

    def names_one_event(column: Column) -> bool:
        if len(column.cells) > _MAX_RECORDS_OF_AN_ID * len(column.counts):
            return False
        if updates and column.ends_in(words.ID):
            return True
        return not column.repeats or _clashes(column, rows, changing) <= _MAX_CLASHES * len(column.cells)

    def rank(column: Column) -> tuple[bool, ...]:
        is_other = _is_trace(column) or column.says(words.ENTITY)
        return (
            not is_other,
            is_plain_id(column.name),
            column.says(words.EVENT),
            column.ends_in(words.ID),
            column.repeats > 0,
        )

    candidates = [
        column
        for column in columns
        if len(column.cells) >= MOST * len(rows) and column.name != label and _could_be_id(column)
    ]
    return filter(names_one_event, sorted(candidates, key=rank, reverse=True))


def is_plain_id(name: str) -> bool:
    return name.rpartition(".")[2].lower() in ("id", "_id")


def is_running_number(column: Column) -> bool:
    values = list(column.cells.values())
    if not column.is_whole or column.repeats or len(values) < 10 or not column.mostly(int, float):
        return False
    return all(isinstance(last, (int, float)) and it == last + 1 for last, it in itertools.pairwise(values))


def _is_trace(column: Column) -> bool:
    return column.says(words.TRACE)


def _could_be_id(column: Column) -> bool:
    if not (column.is_whole or column.mostly(str)) or column.is_time or column.looks_like(ROUNDED_ID):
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
