"""One pass over a table, in which DuckDB counts the cells of each column that each cast can read."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

from deciban_connectors.files.tables.database import Database


class Survey(NamedTuple):
    """Counts, and then the first cell of each sort."""

    cells: int = 0  # with a value
    numbers: int = 0  # with either decimal mark
    integers: int = 0
    booleans: int = 0
    dates: int = 0  # in either order
    amounts: int = 0  # text around a number: $5, 12 kg
    number: str | None = None
    text: str | None = None  # neither a number nor a date
    code: str | None = None  # 02134, or too many digits for a number
    only_point: str | None = None  # 1.5
    only_comma: str | None = None  # 1,5
    either_mark: str | None = None  # 1,234 or 1.234
    only_day_first: str | None = None  # 31/01/2024
    only_month_first: str | None = None
    either_order: str | None = None  # 01/02/2024

    def mostly(self, count: int) -> bool:
        return 0 < 2 * count >= self.cells


_AMOUNT = r"[-(]?[$€£¥(] ?-?[\d.,]+\)?|-?[\d.,]+( \pL{1,8}| ?[-%$€£])"
_FIGURES = {
    "cells": "count(*)",
    "numbers": "count(coalesce(point, comma))",
    "integers": r"count(*) FILTER (regexp_full_match(cell, '-?\d{1,18}'))",
    "booleans": "count(as_boolean(cell))",
    "dates": "count(coalesce(day, month))",
    "amounts": f"count(*) FILTER (regexp_full_match(cell, '{_AMOUNT}'))",
}
_EXAMPLES = {
    "number": "coalesce(point, comma) IS NOT NULL",
    "text": "coalesce(point, comma) IS NULL AND coalesce(day, month) IS NULL",
    "code": r"regexp_full_match(cell, '0\d+|\d{20,}')",
    "only_point": "point IS NOT NULL AND comma IS NULL",
    "only_comma": "comma IS NOT NULL AND point IS NULL",
    "either_mark": "point != comma",
    "only_day_first": "day IS NOT NULL AND month IS NULL",
    "only_month_first": "month IS NOT NULL AND day IS NULL",
    "either_order": "day != month",
}


def survey(database: Database, cells: Mapping[str, str], times: Collection[str]) -> dict[str, Survey]:
    """`cells` is the SQL for each column's text in the view `body`, by the column's name."""
    if not cells:
        return {}
    names = list(cells)
    figures = _FIGURES | {name: f"first(cell) FILTER ({sort})[:40]" for name, sort in _EXAMPLES.items()}
    # A row for each cell, so that the query is no harder to plan for a wide table.
    sql = f"""
        WITH
        lists AS (SELECT [{", ".join(cells.values())}] AS cells FROM body),
        raw AS (SELECT unnest(range({len(names)})) AS place, unnest(cells) AS raw FROM lists),
        filled AS (SELECT place, but_dash(raw) AS cell, list_contains(?, place) AS is_time FROM raw),
        casts AS (
            SELECT place, cell, with_point(cell) AS point, with_comma(cell) AS comma,
                CASE WHEN is_time AND point IS NULL THEN day_first(cell) END AS day,
                CASE WHEN is_time AND point IS NULL THEN month_first(cell) END AS month
            FROM filled WHERE cell IS NOT NULL
        )
        SELECT place, {", ".join(figures[name] for name in Survey._fields)} FROM casts GROUP BY place
    """
    found = database.all(sql, [place for place, name in enumerate(names) if name in times])
    return dict.fromkeys(names, Survey()) | {names[place]: Survey(*rest) for place, *rest in found}
