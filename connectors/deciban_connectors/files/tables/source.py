"""A table's rows as records. It is read once to see what each column holds, and then for the values."""

import logging
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import repeat
from types import NoneType
from typing import Any

from deciban_connectors.contract import ConnectorError, Record
from deciban_connectors.dates import as_iso, read_date
from deciban_connectors.files.counted import CountedSource
from deciban_connectors.files.source import Layout, Omission, Reading, format_suffix, place
from deciban_connectors.files.tables.columns import TIMES_OF_DAY, Column, choose_columns
from deciban_connectors.files.tables.delimited import DelimitedTable
from deciban_connectors.files.tables.header import loosely
from deciban_connectors.files.tables.survey import Kind, Survey
from deciban_connectors.files.tables.table import Table

log = logging.getLogger(__name__)

_TIME_OF_DAY = "time_of_day"


class TableSource(CountedSource):
    def __init__(self, path: str, layout: Layout, resumable: bool, table: Table | None = None) -> None:
        """A `table` is read in place of a file."""
        super().__init__(path, resumable)
        self._layout = layout
        self._table = table or open_table(path, layout)
        self._header = self._table.header
        self._names = {name: name for name in self._table.names}  # in a record, by the column's own
        self.columns = list(self._names)
        self._row_count = 0
        self._chosen: dict[str, Column] = {}
        # The event's time may be parted into this column and a time of day.
        self._date = next((name for name in self._names if loosely(name) == "date"), None)
        self._clock: str | None = None

    def prepare(self, stopping: Callable[[], bool]) -> None:
        surveys = self._survey(stopping)
        if stopping():
            return
        log.info("%s has %s rows", self.name, f"{self._row_count:,}")
        self._choose(surveys)
        table, chosen = self._table, self._chosen
        readings = table.types | {name: column.reading for name, column in chosen.items()}
        self.reading = Reading({new: readings[name] for name, new in self._names.items()}, table.left_out)
        self.columns = list(self.reading.columns)
        self.warnings += table.warnings
        for name, column in chosen.items():
            if column.warning:
                self.warnings.append(f"column {name!r} {column.warning}")
            if count := (found := surveys[name]).count(*column.blanks):
                why = f"{', '.join(map(repr, found.examples(*column.blanks)))} is read as missing"
                self.reading.left_out.append(Omission("cells", why, name, count, found.rows(*column.blanks)))
        _announce(self.reading)
        self._batches = self._read_batches()

    def progress(self) -> float | None:
        return self.position.consumed / max(self._row_count, 1)

    def close(self) -> None:
        self._table.close()

    def _survey(self, stopping: Callable[[], bool]) -> dict[str, Survey]:
        layout, types = self._layout, self._table.types
        times = {*layout.times, *layout.other_times}
        surveys = {}
        for name in self._names:
            may_be_time = layout.find_times or name == self._date
            if types.get(name) == "dates":
                is_surveyed = name == self._date
            else:
                is_surveyed = not types or (types[name] == "text" and (may_be_time or name in times))
            if is_surveyed and not (types and name in layout.own_times):
                surveys[name] = Survey(partial(place, parts=self.parts), name in times, may_be_time)
        for block in self._table.survey_blocks(list(surveys), stopping):
            for name, survey in surveys.items():
                survey.add(_texts(block.cells[name]), block.numbers)
            self._row_count += len(block.numbers)
            if layout.sample_rows is not None and self._row_count >= layout.sample_rows:
                self._row_count = layout.sample_rows
                break
            if stopping():
                break
        return surveys

    def _choose(self, surveys: dict[str, Survey]) -> None:
        layout, table = self._layout, self._table
        times = {*layout.times, *layout.other_times}
        has_clock = any(surveys[name].mostly(Kind.TIME_OF_DAY) for name in layout.times if name in surveys)
        if self._date in surveys and not has_clock and not layout.find_times:
            surveys[self._date].may_be_time = False
        if table.types:  # its text stays text, unless it holds times
            surveys = {name: it for name, it in surveys.items() if name in times or it.holds_dates}
        self._chosen = chosen = choose_columns(surveys, layout, commas_separate=table.commas_separate)
        clock = next((name for name, column in chosen.items() if column.reading == TIMES_OF_DAY), None)
        if clock is not None and self._date in chosen and chosen[self._date].is_dates:
            self._clock = clock
            chosen[clock] = chosen[clock]._replace(reading=f"{TIMES_OF_DAY} on the days in {self._date!r}")
            if self._date not in (*times, *layout.names):
                del self._names[self._date]
        elif clock is not None:
            if _TIME_OF_DAY in self._names:
                raise ConnectorError(f"column {clock!r} holds times of day: rename it, or set fields.time")
            self._names[clock] = _TIME_OF_DAY
            chosen[clock] = chosen[clock]._replace(
                warning=f"holds times of day, so it is read as the feature {_TIME_OF_DAY!r}, and the events "
                "have no time: to give them one, list a column of dates and this one in fields.time"
            )

    def _read_batches(self) -> Iterator[tuple[list[Record], list[str]]]:
        names, left = list(self._names.values()), self._row_count
        blocks = self._table.blocks(written=self._resumable)
        # Rows appended since the survey were not part of it, and wait for the next run.
        while left > 0 and (block := next(blocks, None)):
            cells = block.cells | {
                name: it.cast(_texts(block.cells[name])) for name, it in self._chosen.items()
            }
            if self._clock and self._date:
                cells[self._clock] = list(map(_joined, cells[self._date], cells[self._clock]))
            columns = [cells[name] for name in self._names]
            rows = list(map(dict, map(zip, repeat(names), zip(*columns, strict=True))))
            for name, values in zip(names, columns, strict=True):
                if NoneType in set(map(type, values)):  # far quicker than comparing each value
                    for row, value in zip(rows, values, strict=True):
                        if value is None:
                            del row[name]
            yield list(map(Record, rows[:left], block.numbers)), block.written
            left -= len(rows)


def open_table(path: str, layout: Layout) -> Table:
    if format_suffix(path) != ".parquet":
        return DelimitedTable(path, layout)
    from deciban_connectors.files.tables.parquet import ParquetTable  # DuckDB is slow to import

    return ParquetTable(path, layout)


def _texts(cells: Sequence[Any]) -> list[str]:
    return [cell.strip() if cell else "" for cell in cells]


def _joined(day: str | None, clock: str | None) -> str | None:
    if day is None or clock is None:
        return day
    text = f"{day.removesuffix('T00:00:00').removesuffix(' 00:00:00')} {clock}"
    return as_iso(moment) if (moment := read_date(text, day_first=False)) else text


def _announce(reading: Reading) -> None:
    by_reading: dict[str, list[str]] = {}
    for name, how in reading.columns.items():
        by_reading.setdefault(how, []).append(repr(name))
    for how, names in by_reading.items():
        log.info("read as %s: %s", how, ", ".join(names))
