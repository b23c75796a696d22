"""A delimited file's separator and header, from its first lines."""

import csv
import itertools
import re
from collections import Counter
from typing import NamedTuple

from deciban_connectors.contract import ConnectorError
from deciban_connectors.files.source import Layout
from deciban_connectors.files.tables.header import loosely
from deciban_connectors.files.tables.survey import NUMBERS, WHOLE, Kind, kind_of

OPENING_LINES = 120
_TITLE_ROWS = 20
_SEPARATORS = "\t;|, "  # the earlier wins a tie, being the less likely within a cell
_MANY_ROWS = 20

Row = list[str]


class NotATable(ConnectorError):
    pass


class Dialect(NamedTuple):
    separator: str
    above: int  # the rows before the data, but for blank lines
    header: Row
    sample: list[Row]  # the first rows under the header


def find_dialect(path: str, lines: list[str], layout: Layout) -> Dialect:
    label = loosely(layout.label)
    parsed = {separator: _parse(lines, separator) for separator in _SEPARATORS}
    fits = {separator: _fit(rows, separator, label) for separator, rows in parsed.items()}
    separator = max(fits, key=fits.__getitem__)
    rows = parsed[separator]
    if not any(map(any, rows)):
        raise NotATable(f"{path} is empty")
    if not any(fits[separator]) and layout.sole_column is not None:
        cells = [row[0] for row in rows if row[0]]
        has_header = _heads_a_list(cells)
        above = next(at for at, row in enumerate(rows) if row[0]) + has_header
        return Dialect(separator, above, [cells[0] if has_header else layout.sole_column], rows[above:])
    if not any(fits[separator]):
        raise NotATable(
            f"{path} has only one column: no comma, semicolon, tab, bar or space parts its rows evenly"
        )
    at = _naming_label(rows, label)
    if at is None:
        at = _first_full(rows)
    dialect = Dialect(separator, at + 1, rows[at], [row for row in rows[at + 1 :] if any(row)])
    named = {label, *map(loosely, layout.names)}.intersection(map(loosely, dialect.header))
    if not named and _looks_like_data(dialect.header, dialect.sample):
        raise ConnectorError(
            f"{path} has no header: the first row looks like data; add a row above it that names the columns"
        )
    return dialect


def _parse(lines: list[str], separator: str) -> list[Row]:
    rows = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    return [[cell.strip() for cell in row] for row in rows if row]


def _fit(rows: list[Row], separator: str, label: str) -> tuple[bool, bool, float]:
    """Whether it gives a header with the label, whether it is a usual one, and how even it makes the rows."""
    widths = Counter(len(row) for row in rows if any(row))
    width = max((width for width in widths if width > 1), key=widths.__getitem__, default=0)
    even = widths[width] / max(widths.total(), 1)
    at = _naming_label(rows, label)
    has_label = at is not None and len(rows[at]) > 1
    if separator == " ":  # any prose has spaces
        below = [row for row in rows[at or 0 :] if any(row)]
        fits = len(below) > 1 and 2 * sum(len(row) == len(below[0]) > 1 for row in below[1:]) >= len(below)
        return has_label and fits, False, even if fits and (has_label or even == 1) else 0.0
    return has_label, even >= 0.5, even if has_label or widths[width] > 1 or even >= 0.5 else 0.0


def _naming_label(rows: list[Row], label: str) -> int | None:
    naming = [at for at, row in enumerate(rows[:_TITLE_ROWS]) if label in map(loosely, filter(None, row))]
    if not naming:
        return None
    at = max(naming, key=lambda at: _fullness(rows[at]))  # a title may name it too
    # The label's name may be only a value here. A title is rarely as wide as its table.
    row = rows[at]
    has_values = _fullness(row) > 1 or any(kind_of(cell) in NUMBERS for cell in row)
    return None if has_values and any(_fullness(other) >= _fullness(row) for other in rows[:at]) else at


def _fullness(row: Row) -> int:
    return sum(map(bool, row[1:]))  # without the first cell, which over a row index is empty


def _first_full(rows: list[Row]) -> int:
    """The first row that is no title: a title has too few cells, or is one cell padded by a spreadsheet."""
    extents = Counter(max(at for at, cell in enumerate(row, 1) if cell) for row in rows if any(row))
    usual = max(extents, key=lambda extent: (extents[extent], extent))
    filled = [at for at, row in enumerate(rows) if any(row)]
    full = (at for at in filled if len(rows[at]) >= usual and (_fullness(rows[at]) or usual == 1))
    return next(full, filled[0])


def _looks_like_data(header: Row, sample: list[Row]) -> bool:
    columns = [
        (top, [cell for cell in cells if cell])
        for top, *cells in zip(header, *(row for row in sample if len(row) == len(header)), strict=True)
        if top
    ]
    over_numbers = [top for top, cells in columns if 2 * sum(map(_is_figure, cells)) > len(cells)]
    if over_numbers:
        return all(map(_is_figure, over_numbers)) and not _is_series(over_numbers)
    return 2 * sum(top in cells for top, cells in columns) >= len(columns) and header not in sample


def _heads_a_list(cells: list[str]) -> bool:
    """Whether the first is a name. In doubt it is a value, which is at worst reported as matching nothing."""
    first, *values = cells
    has_digit = re.compile(r"\d").search
    is_words = first.islower() or first.isupper() or first.istitle()
    differs = is_words and 2 * sum(map(bool, map(has_digit, values))) > len(values)
    return not has_digit(first) and (differs or first.lower().endswith("id"))


def _is_figure(cell: str) -> bool:
    """A number, an amount of money or a date."""
    return bool(re.fullmatch(r"\W{0,3}\d[\d\W]*(?:[TeE][\d\W]+Z?)?", cell))


def _is_series(names: Row) -> bool:
    """Columns may be named 0, 1, 2 or 2023, 2024."""
    if not all(kind_of(name) is Kind.INTEGER for name in names):
        return False
    steps = {int(right) - int(left) for left, right in itertools.pairwise(names)}
    return steps == {1} and (len(names) > 2 or len(names[0]) == len("2024"))


def is_row_index(cells: list[str]) -> bool:
    """Whether the first cells of a column with no name only number or name the rows."""
    if counts_up(cells):
        return True
    kinds = set(map(kind_of, filter(None, cells)))
    are_names = len(cells) >= _MANY_ROWS and kinds.isdisjoint(NUMBERS)
    return len(set(cells)) == len(cells) and (are_names or kinds <= set(WHOLE))


def counts_up(cells: list[str]) -> bool:
    """Mostly: an export may start again from 0, or end with a footer."""
    numbers = [int(cell) for cell in cells if kind_of(cell) in (Kind.INTEGER, Kind.ZERO_LED)]
    steps = [right - left for left, right in itertools.pairwise(numbers)]
    return 4 * len(numbers) >= 3 * sum(map(bool, cells)) and 4 * steps.count(1) >= 3 * len(steps)
