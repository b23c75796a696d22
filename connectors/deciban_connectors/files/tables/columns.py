"""How each column of text is read, given its survey. What could be read in two ways is refused."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

from deciban_connectors.contract import ConnectorError
from deciban_connectors.files.source import Layout
from deciban_connectors.files.tables.casts import NUMBER
from deciban_connectors.files.tables.survey import Survey

_CELL = "but_dash({0})"
_MIXED = "UNION(number DOUBLE, boolean BOOLEAN, text VARCHAR)"


class Column(NamedTuple):
    reading: str  # for the user
    sql: str  # the value, with {0} for the cell
    warning: str | None = None


TEXT = Column("text", "{0}")


def choose_columns(
    surveys: Mapping[str, Survey], layout: Layout, *, commas_separate: bool
) -> dict[str, Column]:
    # One 02134 makes 90210 a postcode too.
    numeric = {
        name: found for name, found in surveys.items() if found.mostly(found.numbers) and not found.code
    }
    if layout.decimal is None:
        _require_plain_marks(numeric, commas_separate)
    columns = {}
    for name, found in surveys.items():
        if name in numeric:
            columns[name] = _numbers(name, found, layout.decimal or ".", is_time=name in layout.times)
        elif name in layout.times and found.cells:
            columns[name] = _dates(name, found, surveys.values())
        elif found.mostly(found.booleans):
            columns[name] = Column("true or false", _or_text(f"as_boolean({_CELL})", found.booleans, found))
        else:
            columns[name] = _text(found)
    return columns


def _require_plain_marks(numeric: Mapping[str, Survey], commas_separate: bool) -> None:
    """A 1,234 or a 1.234 needs another number in the file that shows the point to be the decimal mark."""
    if any(found.only_point or found.only_comma for found in numeric.values()):
        return
    for name, found in numeric.items():
        if found.either_mark and ("," in found.either_mark or not commas_separate):
            raise ConnectorError(
                f"column {name!r} holds {found.either_mark!r}, whose mark may part thousands or decimals: "
                "give the decimal mark with --decimal , or --decimal . (input.decimal in a config)"
            )


def _numbers(name: str, found: Survey, decimal: str, *, is_time: bool) -> Column:
    other, cell = (",", found.only_comma) if decimal == "." else (".", found.only_point)
    if cell:
        raise ConnectorError(
            f"column {name!r} holds {cell!r}, whose decimal mark is not {decimal!r}: pass --decimal {other} "
            "(input.decimal in a config) or, if it holds no numbers, list it under fields.categorical"
        )
    sql = _or_text(f"{NUMBER[decimal]}({_CELL})", found.numbers, found)
    if found.integers == found.cells:
        sql = f"TRY_CAST({_CELL} AS BIGINT)"
    warning = None
    if found.text:
        warning = (
            f"has text such as {found.text!r} in {found.cells - found.numbers:,} of {found.cells:,} cells"
        )
    if is_time and len(digits := (found.number or "").partition(decimal)[0]) in (5, 8) and digits[0] != "0":
        warning = f"holds {found.number}, read as seconds since 1970: if that is a date, write it as ISO 8601"
    return Column("Unix times" if is_time else "numbers", sql, warning)


def _dates(name: str, found: Survey, surveys: Collection[Survey]) -> Column:
    if not found.mostly(found.dates):
        raise ConnectorError(
            f"column {name!r} holds {found.text or found.number!r}, which is not a date or a Unix time: "
            "write it as ISO 8601 or, if it is not the event's time, rename it or set fields.time"
        )
    # One file spells all its dates alike, so another column can settle the order.
    day_first = any(other.only_day_first for other in surveys)
    month_first = any(other.only_month_first for other in surveys)
    cell = found.either_order or found.only_day_first or found.only_month_first
    if cell and not month_first and cell.count(".") >= 2:  # nobody writes 12.31.2024
        day_first = True
    if cell and day_first == month_first:
        problem = "some have the day first and some the month" if day_first else "either may come first"
        raise ConnectorError(
            f"column {name!r} holds dates such as {cell!r}, and of day and month {problem}: "
            "write them as ISO 8601 (2024-01-31)"
        )
    cast = "day_first" if day_first else "month_first"
    order = f", {cast.replace('_', ' ')}" if cell else ""
    return Column("dates" + order, f"coalesce(replace({cast}({_CELL})::VARCHAR, ' ', 'T'), {_CELL})")


def _text(found: Survey) -> Column:
    if found.code:
        return Column(f"text (codes such as {found.code!r})", TEXT.sql)
    if found.mostly(found.numbers + found.amounts):
        return Column("text", TEXT.sql, f"holds {found.text!r}, so it is read as text: write plain numbers")
    return TEXT if found.cells else Column("empty", TEXT.sql)


def _or_text(value: str, count: int, found: Survey) -> str:
    """Where the cast fails, the cell stays text, as it would in JSON."""
    if count == found.cells:
        return value
    text = f"CASE WHEN {_CELL} IS NOT NULL THEN {_CELL}::{_MIXED} END"
    return f"CASE WHEN {value} IS NOT NULL THEN {value}::{_MIXED} ELSE {text} END"
