"""A table's rows as records. It is read twice: to see what each column holds, then for the values."""

import itertools
import logging
import time
import zlib
from collections.abc import Callable
from typing import Any

import msgspec

from deciban_connectors.contract import ConnectorError, Record
from deciban_connectors.files.source import Layout, Position, format_suffix
from deciban_connectors.files.tables.columns import Column
from deciban_connectors.files.tables.database import BATCH_CELLS, Row
from deciban_connectors.files.tables.delimited import DelimitedTable
from deciban_connectors.files.tables.parquet import ParquetTable

log = logging.getLogger(__name__)

_LOG_SECONDS = 10.0


class TableSource:
    live = False

    def __init__(self, path: str, layout: Layout, resumable: bool) -> None:
        self.name = path
        self.position = Position()
        self._resumable = resumable
        self._table = (ParquetTable if format_suffix(path) == ".parquet" else DelimitedTable)(path, layout)
        self.columns: list[str] | None = self._table.names
        self._batch_rows = max(BATCH_CELLS // len(self._table.names), 1)
        self._row_count = 0

    def prepare(self, stopping: Callable[[], bool]) -> None:
        surveys = self._table.new_surveys()
        logged_at = time.monotonic()
        for rows in self._table.rows():
            if stopping():
                return
            if time.monotonic() - logged_at > _LOG_SECONDS:
                log.info("surveying the columns of %s: %s rows so far", self.name, f"{self._row_count:,}")
                logged_at = time.monotonic()
            self._row_count += len(rows)
            for name, cells in zip(self._table.names, _by_column(rows), strict=False):
                if name in surveys:
                    surveys[name].add(cells)
        try:
            self._readers = self._table.columns(surveys)
        except ConnectorError as error:
            raise ConnectorError(f"{self.name}: {error}") from None
        self._announce()
        # Rows appended since the survey were not part of it, and wait for the next run.
        self._rows = itertools.islice(itertools.chain.from_iterable(self._table.rows()), self._row_count)

    def read(self) -> list[Record] | None:
        # Batches end at multiples of their size, wherever a run was resumed.
        rows = self._take(self._batch_rows - self.position.consumed % self._batch_rows)
        if not rows:
            return None
        names = self._table.names
        values = [_read_cells(*pair) for pair in zip(self._readers, _by_column(rows), strict=True)]
        return [
            Record(_present(names, row) if None in row else dict(zip(names, row, strict=True)), number)
            for (number, _), row in zip(rows, zip(*values, strict=True), strict=True)
        ]

    def skip_to(self, position: Position, stopping: Callable[[], bool]) -> bool:
        while not stopping() and self._take(
            min(position.consumed - self.position.consumed, self._batch_rows)
        ):
            pass
        return self.position == position

    def progress(self) -> float | None:
        return self.position.consumed / max(self._row_count, 1)

    def close(self) -> None:
        self._rows = itertools.islice((), 0)  # dropping the query closes its database

    def _take(self, count: int) -> list[tuple[int, Row]]:
        rows = list(itertools.islice(self._rows, count))
        if rows:
            checksum = self.position.checksum
            if self._resumable:
                header = [] if self.position.consumed else [self._table.names]
                checksum = zlib.crc32(msgspec.json.Encoder().encode_lines(header + rows), checksum)
            self.position = Position(self.position.consumed + len(rows), checksum, lines=rows[-1][0])
        return rows

    def _announce(self) -> None:
        by_reading: dict[str, list[str]] = {}
        for column in self._readers:
            by_reading.setdefault(column.reading, []).append(repr(column.name))
        log.info("%s has %s rows", self.name, f"{self._row_count:,}")
        for reading, names in by_reading.items():
            log.info("read as %s: %s", reading, ", ".join(names))
        for column in self._readers:
            if column.warning:
                log.warning("column %r %s", column.name, column.warning)


def _by_column(rows: list[tuple[int, Row]]) -> "zip[Row]":
    return zip(*[row for _, row in rows], strict=True)


def _read_cells(column: Column, cells: Row) -> list[Any]:
    values = {cell: column.read(cell) for cell in set(cells)}
    return [values[cell] for cell in cells]


def _present(names: list[str], row: Row) -> dict[str, Any]:
    return {name: value for name, value in zip(names, row, strict=True) if value is not None}
