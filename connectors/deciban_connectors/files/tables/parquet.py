"""The cells of a Parquet file. Its columns have types, so only dates held as text need a survey."""

import json
from collections.abc import Callable, Iterator
from typing import Any

from deciban_connectors.files.source import Layout
from deciban_connectors.files.tables.columns import Column, choose_columns
from deciban_connectors.files.tables.database import Row, query
from deciban_connectors.files.tables.header import column_names
from deciban_connectors.files.tables.survey import Survey

_FILE = "read_parquet($path, hive_partitioning = false)"
_PANDAS_INDEX = "__index_level_"


def _as_it_is(cell: Any) -> Any:
    return cell if cell == cell else None  # NaN is how pandas writes a missing number


def _from_json(cell: str | None) -> Any:
    return cell and json.loads(cell)


def _reading(sql_type: str) -> tuple[str, str, Callable[[Any], Any]]:
    """What to call a type, the SQL that fetches it, and what is left to do to a cell."""
    if sql_type.endswith(("]", ")")) and not sql_type.startswith(("DECIMAL", "ENUM")):
        return "lists or nested fields", "to_json({})", _from_json
    if sql_type.endswith(("INT", "INTEGER")):
        return "numbers", "{}", _as_it_is
    if sql_type.startswith(("DOUBLE", "FLOAT", "DECIMAL")):
        return "numbers", "{}::VARCHAR::DOUBLE", _as_it_is  # by way of text, a 32-bit 0.1 stays 0.1
    if sql_type == "BOOLEAN":
        return "true or false", "{}", _as_it_is
    return "dates" if sql_type.startswith(("DATE", "TIMESTAMP")) else "text", "{}::VARCHAR", _as_it_is


class ParquetTable:
    def __init__(self, path: str, layout: Layout) -> None:
        self._path = path
        self._layout = layout
        described = [row for rows in query(path, f"DESCRIBE FROM {_FILE}") for row in rows]
        names = column_names(path, [row[0] for row in described], layout.names)
        self._columns, self._selection = [], []
        for number, (name, row) in enumerate(zip(names, described, strict=True), 1):
            if name and not name.startswith(_PANDAS_INDEX):
                reading, sql, read = _reading(row[1])
                self._columns.append(Column(name, reading, read))
                self._selection.append(sql.format(f"#{number}"))  # by position: a name is never SQL
        self.names = [column.name for column in self._columns]

    def new_surveys(self) -> dict[str, Survey]:
        texts = [column.name for column in self._columns if column.reading == "text"]
        return {name: Survey(dates=True) for name in texts if name in self._layout.times}

    def columns(self, surveys: dict[str, Survey]) -> list[Column]:
        chosen = {c.name: c for c in choose_columns(surveys, self._layout, commas_separate=True)}
        return [chosen.get(column.name, column) for column in self._columns]

    def rows(self) -> Iterator[list[tuple[int, Row]]]:
        number = 1
        for batch in query(self._path, f"SELECT {', '.join(self._selection)} FROM {_FILE}"):
            yield list(enumerate(batch, number))
            number += len(batch)
