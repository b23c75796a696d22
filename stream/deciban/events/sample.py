"""A stream's first records, in bounded time and memory, and each of their fields as a column."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from functools import cached_property
from typing import Any

from deciban.events import words
from deciban.events.envelopes import Envelope, change_prefix, recognise
from deciban.events.gate import Gate
from deciban.events.limits import MAX_DEPTH, MAX_NAME_LENGTH
from deciban.events.paths import FEATURES, covers, find
from deciban.events.rejects import Rejected
from deciban.events.time_guess import guess_format, seconds_of
from deciban.events.times import DAY
from deciban_connectors.contract import Record

Row = dict[str, Any]  # flat: each value that is present, under its dotted name

MOST = 0.9  # of a column's values, to say what kind of column it is
_CELL_CHARACTERS = 50  # a long text weighs as several cells
_TRIED_VALUES = 500  # of a column, for the tests that parse each value
_SIMPLE = frozenset([str, int, float, bool])


class Sample:
    """`header` is a table's. Its columns and envelope are worked out once, when first asked for."""

    def __init__(self, name: str = "", header: list[str] | None = None) -> None:
        self.name = name
        self.header = header
        self.records: list[dict[str, Any]] = []  # as they were decoded
        self.rows: list[Row] = []
        self.cells = self.taken = 0  # their weight, and their count with those that could not be decoded
        self.is_whole = True  # whether it has all of its file

    def add(self, record: Record, fields: dict[str, Any] | None) -> None:
        """`fields` is the record as decoded, if it could be."""
        row = flatten(fields or {})
        self.taken += 1
        if fields is not None:
            self.records.append(fields)
            self.rows.append(row)
        written = record.value if isinstance(record.value, bytes) else str(record.value)
        self.cells += 1 + max(len(row), len(written) // _CELL_CHARACTERS)

    def past(self, gate: Gate) -> "Sample":
        admitted = Sample(self.name, self.header)
        for record in self.records:
            with suppress(Rejected):
                admitted.add(Record(b"", 0), gate.admit(record, record, []))
        return admitted

    @cached_property
    def columns(self) -> dict[str, "Column"]:
        return columns_of(self.rows)

    @cached_property
    def envelope(self) -> Envelope | None:
        return recognise(self.records)

    @property
    def has_updates(self) -> bool:
        return bool(self.envelope and self.envelope.corrections)

    @cached_property
    def change_prefix(self) -> str | None:
        return change_prefix(self.envelope.features) if self.envelope and self.has_updates else None

    @cached_property
    def changes(self) -> Counter[Any]:
        """The kinds of its change events."""
        column = None if self.change_prefix is None else self.columns.get(self.change_prefix + "op")
        return column.counts if column else Counter()

    @cached_property
    def prefix(self) -> str:
        """Of the features' names."""
        is_wrapped = any(isinstance(record.get(FEATURES), dict) for record in self.records)
        return f"{self.envelope.features}." if self.envelope else f"{FEATURES}." if is_wrapped else ""

    @property
    def names(self) -> Collection[str]:
        return self.header or self.columns.keys()

    def has(self, name: str) -> bool:
        """A table has the columns of its header, even empty ones, and whatever may lie inside them."""
        if self.header is not None:
            return covers(frozenset(self.header), name)
        return any(find(record, name) is not None for record in self.records)


def flatten(
    fields: dict[str, Any], is_leaf: Callable[[Any], bool] | None = None, prefix: str = "", depth: int = 0
) -> Row:
    """An object is opened, unless `is_leaf` says that it is one value."""
    values = fields.values()
    if not prefix and _SIMPLE.issuperset(map(type, values)) and "" not in fields and "" not in values:
        return fields.copy()  # as most of a table's rows are
    row: Row = {}
    for key, value in fields.items():
        if not isinstance(value, dict) or (is_leaf and is_leaf(value)):
            if value is not None and value != "" and key:
                row[prefix + key] = value
        elif depth < MAX_DEPTH and len(prefix) + len(key) <= MAX_NAME_LENGTH:
            row.update(flatten(value, is_leaf, f"{prefix}{key}.", depth + 1))
    return row


class Column:
    """One field's values, by the index of their row."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.cells: dict[int, Any] = {}

    @cached_property
    def words(self) -> list[str]:
        return words.of(self.name)

    def says(self, words: Collection[str]) -> bool:
        return any(word in words for word in self.words)

    def ends_in(self, words: Collection[str]) -> bool:
        return bool(self.words) and self.words[-1] in words

    @cached_property
    def counts(self) -> Counter[Any]:
        """Empty for a column of lists."""
        values = self.cells.values()
        has_lists = list in set(map(type, values))
        return Counter([it for it in values if not isinstance(it, list)] if has_lists else values)

    @cached_property
    def tried(self) -> list[Any]:
        """An even choice of its values."""
        return list(self.cells.values())[:: len(self.cells) // _TRIED_VALUES + 1]

    @property
    def repeats(self) -> int:
        """The cells whose value an earlier cell had."""
        return self.counts.total() - len(self.counts)

    def mostly(self, *types: type) -> bool:
        return sum(type(value) in types for value in self.tried) >= MOST * len(self.tried)

    def looks_like(self, pattern: re.Pattern[str], share: float = MOST) -> bool:
        found = sum(isinstance(value, str) and bool(pattern.match(value[:2000])) for value in self.tried)
        return found >= share * len(self.tried)

    @cached_property
    def is_whole(self) -> bool:
        """Pandas writes whole numbers as 7.0 in a column that has gaps."""
        return all(
            type(value) is int or (type(value) is float and value.is_integer()) for value in self.tried
        )

    @cached_property
    def format(self) -> str | None:
        """How its times are written. Empty if they need no format, and None if they are no times."""
        return guess_format(() if self.ends_in(words.CODE) else self.words, self.tried)

    def read_as(self, form: str) -> None:
        if "seconds" in vars(self) and form != (self.format or ""):
            del self.seconds
        self.format = form

    @property
    def is_time(self) -> bool:
        return self.format is not None

    @property
    def is_days(self) -> bool:
        """Whether its times all fall at midnight."""
        return all(seconds % DAY == 0 for seconds in self.seconds.values())

    @cached_property
    def seconds(self) -> dict[int, float]:
        """Each cell that can be read as a time."""
        form = self.format or ""
        by_value = {value: it for value in self.counts if (it := seconds_of(value, form)) is not None}
        cells = self.cells.items()
        return {at: by_value[it] for at, it in cells if not isinstance(it, list) and it in by_value}


def columns_of(rows: Iterable[Row]) -> dict[str, Column]:
    columns: dict[str, Column] = {}
    for at, row in enumerate(rows):
        for name, value in row.items():
            if (column := columns.get(name)) is None:
                column = columns[name] = Column(name)
            column.cells[at] = value
    return columns
