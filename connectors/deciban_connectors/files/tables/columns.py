"""From the survey of each column to the way it is read. What could be read in two ways is refused."""

import functools
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from deciban_connectors.contract import ConnectorError
from deciban_connectors.files.source import Layout
from deciban_connectors.files.tables.dates import read_date
from deciban_connectors.files.tables.numbers import read_number
from deciban_connectors.files.tables.survey import (
    BOOLEANS,
    DATES,
    MISSING,
    MISSING_AMONG_NUMBERS,
    NUMBERS,
    Kind,
    Survey,
)

_NOT_NUMBERS = "or, if it holds no numbers, list it under fields.categorical"


class Column(NamedTuple):
    name: str
    reading: str  # for the user
    read: Callable[[Any], Any]  # a cell's value, or None if it is missing
    warning: str | None = None


def choose_columns(surveys: Mapping[str, Survey], layout: Layout, *, commas_separate: bool) -> list[Column]:
    text = set(layout.text).difference(layout.times)
    numeric = {
        name: survey
        for name, survey in surveys.items()
        if name not in text and survey.mostly(*NUMBERS) and not _has_codes(survey)
    }
    decimal = layout.decimal or _evident_decimal(numeric, commas_separate)
    columns = []
    for name, survey in surveys.items():
        if name in layout.times and name not in numeric and survey.counts:
            columns.append(_dates(name, survey, surveys))
        elif name in numeric:
            columns.append(_numbers(name, survey, decimal, is_time=name in layout.times))
        elif name not in text and survey.mostly(Kind.BOOLEAN):
            columns.append(Column(name, "true or false", _read_boolean))
        else:
            columns.append(_text(name, survey, asked=name in text))
    return columns


def _has_codes(survey: Survey) -> bool:
    """One 02134 makes 90210 a postcode too, and amounts in two currencies are not on one scale."""
    return bool(survey.count(Kind.CODE)) or len(survey.units) > 1


def _evident_decimal(numeric: Mapping[str, Survey], commas_separate: bool) -> str:
    """The point, unless the file holds a 1,234 or a 1.234 and nothing that settles it."""
    if not any(survey.count(Kind.POINT) for survey in numeric.values()):
        doubtful = (Kind.EITHER_COMMA,) if commas_separate else (Kind.EITHER_COMMA, Kind.EITHER_POINT)
        for name, survey in numeric.items():
            if cell := survey.example(*doubtful):
                raise ConnectorError(
                    f"column {name!r} holds {cell!r}, whose mark may part thousands or decimals: "
                    "give the decimal mark with --decimal , or --decimal . (input.decimal in a config)"
                )
    return "."


def _numbers(name: str, survey: Survey, decimal: str, *, is_time: bool) -> Column:
    other, kind, mark = (",", Kind.COMMA, "comma") if decimal == "." else (".", Kind.POINT, "point")
    if cell := survey.example(kind):
        raise ConnectorError(
            f"column {name!r} holds {cell!r}, with a decimal {mark}: "
            f"pass --decimal {other} (input.decimal in a config) {_NOT_NUMBERS}"
        )
    reading, warning = "Unix times" if is_time else "numbers", None
    if cell := survey.example(Kind.TEXT, Kind.MEASURE):
        reading += f", and text in {survey.count(Kind.TEXT, Kind.MEASURE):,} rows (such as {cell!r})"
    first = read_number(survey.example(*NUMBERS) or "", decimal)
    if is_time and first and (25_000 < first.value < 75_000 or 19_000_000 < first.value < 21_000_000):
        warning = f"holds {first.value}, read as seconds since 1970: if that is a date, write it as ISO 8601"
    return Column(name, reading, functools.partial(_read_number, decimal), warning)


def _dates(name: str, survey: Survey, surveys: Mapping[str, Survey]) -> Column:
    if not survey.mostly(*DATES):
        cell = survey.example(*set(Kind).difference(DATES))
        raise ConnectorError(
            f"column {name!r} holds {cell!r}, which is not a date or a Unix time: write it as ISO 8601 or, "
            "if it is not the event's time, rename it or point fields.time elsewhere"
        )
    # One file spells all its dates alike, so another column can settle the order.
    day_first = any(other.count(Kind.DAY_FIRST) for other in surveys.values())
    month_first = any(other.count(Kind.MONTH_FIRST) for other in surveys.values())
    cell = survey.example(Kind.EITHER_DATE, Kind.DAY_FIRST, Kind.MONTH_FIRST)
    if cell and day_first == month_first:
        problem = "some have the day first and some the month" if day_first else "either may come first"
        raise ConnectorError(
            f"column {name!r} holds dates such as {cell!r}, and of day and month {problem}: "
            "write them as ISO 8601 (2024-01-31)"
        )
    order = "" if not cell else ", day first" if day_first else ", month first"
    return Column(name, "dates" + order, functools.partial(_read_date, day_first))


def _text(name: str, survey: Survey, *, asked: bool) -> Column:
    if asked:
        return Column(name, "text", read_text)
    warning = None
    if survey.mostly(Kind.MEASURE):
        warning = f"holds {survey.example(Kind.MEASURE)!r}, read as text: remove the unit to make it a number"
    elif survey.mostly(*NUMBERS) and len(survey.units) > 1:
        warning = f"mixes {' and '.join(sorted(survey.units))}, so it is read as text"
    code = survey.example(Kind.CODE)
    reading = f"text (codes such as {code!r})" if code else "text" if survey.counts else "empty"
    return Column(name, reading, read_text, warning)


def read_text(cell: str | None) -> str | None:
    cell = (cell or "").strip()
    return None if cell in MISSING else cell


def _read_boolean(cell: str | None) -> str | bool | None:
    text = read_text(cell)
    return text and BOOLEANS.get(text.lower(), text)


def _read_date(day_first: bool, cell: str | None) -> str | None:
    text = read_text(cell)
    if text is None or text.lower() in MISSING_AMONG_NUMBERS:
        return None
    return read_date(text, day_first) or text


def _read_number(decimal: str, cell: str | None) -> str | float | None:
    text = read_text(cell)
    if text is None or text.lower() in MISSING_AMONG_NUMBERS:
        return None
    digits = text.removeprefix("-")
    if digits.replace(decimal, "", 1).isdecimal():
        return int(text) if digits.isdecimal() and len(digits) < 20 else float(text.replace(",", "."))
    number = read_number(text, decimal)
    return number.value if number else BOOLEANS.get(text.lower(), text)
