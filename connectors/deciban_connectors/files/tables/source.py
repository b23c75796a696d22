"""A table's rows as records. It is read once to see what each column holds, and then for the values."""

import logging
import zlib
from collections.abc import Callable, Mapping
from typing import Any

import msgspec

from deciban_connectors.contract import Record
from deciban_connectors.files.source import Layout, Position, format_suffix
from deciban_connectors.files.tables.casts import MACROS
from deciban_connectors.files.tables.columns import Column
from deciban_connectors.files.tables.database import Database, Row, Stopped
from deciban_connectors.files.tables.delimited import DelimitedTable
from deciban_connectors.files.tables.parquet import ParquetTable

log = logging.getLogger(__name__)

_BATCH_CELLS = 1 << 15


class TableSource:
    live = False

    def __init__(self, path: str, layout: Layout, resumable: bool) -> None:
        self.name = path
        self.position = Position()
        self._resumable = resumable
        self._database = Database(path)
        try:
            self._database.all(MACROS)
            kind = ParquetTable if format_suffix(path) == ".parquet" else DelimitedTable
            self._table = kind(self._database, layout)
        except BaseException:
            self._database.close()
            raise
        self._names = list(self._table.cells)
        self.columns: list[str] | None = self._names
        self.warnings: list[str] = []
        self._batch_rows = max(_BATCH_CELLS // max(len(self._names), 1), 1)

    def prepare(self, stopping: Callable[[], bool]) -> None:
        self._database.stopping = stopping
        try:
            [(self._row_count,)] = self._database.all("SELECT count(*) FROM body")
            log.info("%s has %s rows", self.name, f"{self._row_count:,}")
            columns = self._table.columns()
        except Stopped:
            return
        _announce(columns)
        self.warnings = [f"column {name!r} {it.warning}" for name, it in columns.items() if it.warning]
        cells = self._table.cells
        values = [columns[name].sql.format(cell) for name, cell in cells.items()]
        # The checksum is of the cells as written, because rows added later may change how a column is read.
        texts = ", ".join(f"coalesce({cell}::VARCHAR, '')" for cell in cells.values())
        written = f"concat_ws(chr(31), {texts})" if self._resumable else "NULL"
        self._database.start(f"SELECT {', '.join(values)}, {written}, number FROM body")

    def read(self) -> list[Record] | None:
        # Batches end at multiples of their size, wherever a run was resumed.
        rows = self._take(self._batch_rows - self.position.consumed % self._batch_rows)
        return [Record(self._present(row), row[-1]) for row in rows] or None

    def skip_to(self, position: Position, stopping: Callable[[], bool]) -> bool:
        while not stopping() and self._take(
            min(position.consumed - self.position.consumed, self._batch_rows)
        ):
            pass
        return self.position == position

    def progress(self) -> float | None:
        return self.position.consumed / max(int(self._row_count), 1)

    def close(self) -> None:
        self._database.close()

    def _take(self, count: int) -> list[Row]:
        # Rows appended since the survey were not part of it, and wait for the next run.
        count = min(count, self._row_count - self.position.consumed)
        rows = self._database.next(count) if count > 0 else []
        if rows:
            checksum = self.position.checksum
            if self._resumable:
                header = [] if self.position.consumed else [self._names]
                checksum = zlib.crc32(
                    msgspec.json.Encoder().encode_lines(header + [row[-2] for row in rows]), checksum
                )
            self.position = Position(self.position.consumed + len(rows), checksum, lines=rows[-1][-1])
        return rows

    def _present(self, row: Row) -> dict[str, Any]:
        return {name: value for name, value in zip(self._names, row, strict=False) if value is not None}


def _announce(columns: Mapping[str, Column]) -> None:
    by_reading: dict[str, list[str]] = {}
    for name, column in columns.items():
        by_reading.setdefault(column.reading, []).append(repr(name))
    for reading, names in by_reading.items():
        log.info("read as %s: %s", reading, ", ".join(names))
