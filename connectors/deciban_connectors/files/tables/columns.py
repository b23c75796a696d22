"""How each column of text is read, given its survey. What could be read in two ways is refused."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

from deciban_connectors.contract import ConnectorError
from deciban_connectors.dates import LOCAL_MIDNIGHT, as_iso, read_date
from deciban_connectors.files.source import Layout, lies_in
from deciban_connectors.files.tables.survey import BLANKS, DATES, NUMBERS, WHOLE, WORDS, Kind, Survey
from deciban_connectors.numerals import INFINITIES, MISSING, NO_NUMBER, read_numeral

TIMES_OF_DAY = "times of day"
_BOOLEANS = {"true": True, "false": False}
_ORDERS = (Kind.DAY_FIRST, Kind.MONTH_FIRST)
_CODE_SHARE = 0.05  # of cells with a leading zero, from which they are no slips of the hand
_MIN_CODE_WIDTH = 3  # of a code that is known by its width alone
_SURE_CODE_WIDTH = 4


class Column(NamedTuple):
    reading: str  # for the user
    cast: Callable[[Sequence[str]], Sequence[Any]]  # None for a missing value
    blanks: tuple[Kind, ...] = BLANKS  # the cells that it takes for missing
    warning: str | None = None

    @property
    def is_dates(self) -> bool:
        return self.reading.startswith("dates")


def choose_columns(
    surveys: Mapping[str, Survey], layout: Layout, *, commas_separate: bool
) -> dict[str, Column]:
    times, text, numbers = {*layout.times, *layout.other_times}, set(layout.text), set(layout.numbers)
    orders = {order for order in _ORDERS if any(found.count(order) for found in surveys.values())}
    own_times = set(layout.own_times)
    as_text = {name for name in surveys if name in own_times or (name not in times and lies_in(name, text))}
    numeric = {
        name: found
        for name, found in surveys.items()
        if name not in as_text
        and (lies_in(name, numbers) or (found.mostly(*NUMBERS) and not _holds_codes(found)))
    }
    if layout.decimal is None:
        _require_plain_marks(numeric, commas_separate)
    columns = {}
    for name, found in surveys.items():
        if name in own_times:
            columns[name] = Column("times", _each(str))
        elif name in as_text:  # it may be private, so none of its cells is quoted
            columns[name] = _text(found, may_be_na=name != layout.label)._replace(warning=None)
        elif name in numeric:
            columns[name] = _numbers(
                name, found, layout.decimal, listed=lies_in(name, numbers), is_time=name in times
            )
        elif found.holds_dates and (dates := _dates(name, found, orders, required=name in times)):
            columns[name] = dates
        elif name in layout.times and found.values:
            columns[name] = _times_of_day(name, found, layout)
        elif found.mostly(Kind.BOOLEAN):
            columns[name] = Column("true or false", _each(lambda cell: _BOOLEANS.get(cell.lower())))
        elif found.mostly(*NUMBERS):
            columns[name] = _codes(found)
        else:
            columns[name] = _text(found, may_be_na=name != layout.label)
    return columns


def _each(read: Callable[[str], Any]) -> Callable[[Sequence[str]], list[Any]]:
    """A cast that reads each different cell once. One that it cannot read stays text, as it would in JSON."""

    def cast(cells: Sequence[str]) -> list[Any]:
        values = {cell: cell if (it := read(cell)) is None else it for cell in set(cells) - NO_NUMBER}
        return list(map(values.get, cells))

    return cast


def _holds_codes(found: Survey) -> bool:
    """One 02134 makes 90210 a postcode too, but one 07 among 5 and 120 is only a slip."""
    if found.count(Kind.LONG):
        return True
    led = found.count(Kind.ZERO_LED)
    if not led or 2 * found.count(*WHOLE) < found.values:
        return False
    one_width = len(found.widths) == 1 and min(found.widths) >= _MIN_CODE_WIDTH
    return one_width or led >= max(2, _CODE_SHARE * found.values)


def _codes(found: Survey) -> Column:
    marked = (Kind.ZERO_LED, Kind.LONG)
    code, count = found.example(*marked), found.count(*marked)
    column = _text(found, may_be_na=False)._replace(reading=f"text (codes such as {code!r})", warning=None)
    if count >= _CODE_SHARE * found.values and min(found.widths) >= _SURE_CODE_WIDTH:
        return column
    return column._replace(
        warning=f"is read as codes, not numbers, for {code!r} {_where(found, *marked)}: "
        "list it under fields.numbers if it holds quantities, or else under fields.categorical"
    )


def _require_plain_marks(numeric: Mapping[str, Survey], commas_separate: bool) -> None:
    """A 1,234 or a 1.234 needs another number in the file that shows which mark is the decimal one."""
    if any(found.count(Kind.POINT, Kind.COMMA) for found in numeric.values()):
        return
    for name, found in numeric.items():
        if (cell := found.example(Kind.EITHER_MARK)) and ("," in cell or not commas_separate):
            raise ConnectorError(
                f"column {name!r} holds {cell!r}, whose mark may part thousands or decimals: "
                "give the decimal mark with --decimal , or --decimal . (input.decimal in a config)"
            )


def _numbers(name: str, found: Survey, mark: str | None, *, listed: bool, is_time: bool) -> Column:
    decimal = mark or ("," if listed and found.count(Kind.COMMA) else ".")
    other, kind = (",", Kind.COMMA) if decimal == "." else (".", Kind.POINT)
    if cell := found.example(kind):
        raise ConnectorError(
            f"column {name!r} holds {cell!r} in {found.first_row(kind)}, whose decimal mark is not "
            f"{decimal!r}: pass --decimal {other} (input.decimal in a config) or, if it holds no numbers, "
            "list it under fields.categorical"
        )
    number = int if found.count(Kind.INTEGER, Kind.ZERO_LED) == found.values else float
    carefully = _each(
        lambda cell: INFINITIES.get(cell) if (it := read_numeral(cell, decimal)) is None else number(it)
    )
    # Python's own casts are far quicker, but would take nan, 1_000 and 1e999 too.
    is_plain = not found.count(*WORDS, Kind.MISSING, Kind.LONG, Kind.UNMARKED) and decimal == "."

    def cast(cells: Sequence[str]) -> list[Any]:
        try:
            return [number(cell) if cell else None for cell in cells] if is_plain else carefully(cells)
        except ValueError:
            return carefully(cells)

    warning = None if listed else _doubt_about_numbers(found)
    return Column("Unix times" if is_time else "numbers", cast, warning=warning)


def _doubt_about_numbers(found: Survey) -> str | None:
    if text := found.example(*WORDS, *DATES):
        return f"has text such as {text!r} in {found.count(*WORDS, *DATES):,} of {found.values:,} cells"
    if code := found.example(Kind.ZERO_LED):
        return (
            f"is read as numbers, though it has {code!r} {_where(found, Kind.ZERO_LED)}: "
            "if it holds codes, list it under fields.categorical"
        )
    return None


def _dates(name: str, found: Survey, file_orders: set[Kind], *, required: bool) -> Column | None:
    # One file spells all its dates alike, so another column can settle the order.
    orders = set(filter(found.count, _ORDERS)) or file_orders
    day_first, month_first = (order in orders for order in _ORDERS)
    cell = found.example(Kind.EITHER_ORDER) or found.example(Kind.DAY_FIRST, Kind.MONTH_FIRST)
    if cell and not month_first and cell.count(".") >= 2:  # nobody writes 12.31.2024
        day_first = True
    if cell and day_first == month_first:
        if not required:
            return None
        problem = "some have the day first and some the month" if day_first else "either may come first"
        raise ConnectorError(
            f"column {name!r} holds dates such as {cell!r}, and of day and month {problem}: "
            "write them as ISO 8601 (2024-01-31), or give day_first or month_first in fields.time_formats"
        )
    order = "" if not cell else ", day first" if day_first else ", month first"
    return Column("dates" + order, _each(partial(_in_iso, day_first=day_first)))


def _in_iso(cell: str, day_first: bool) -> str | None:
    """A date stays a date, which says less than its midnight would."""
    if (moment := read_date(cell, day_first=day_first)) is None:
        return None
    if LOCAL_MIDNIGHT.fullmatch(cell):
        return cell
    return as_iso(moment) if ":" in cell or cell[8:9] == "T" else moment.date().isoformat()


def _times_of_day(name: str, found: Survey, layout: Layout) -> Column:
    if name != layout.times[0] or not found.mostly(Kind.TIME_OF_DAY):
        raise ConnectorError(
            f"column {name!r} holds {found.example(*WORDS, *NUMBERS)!r}, which is not a date or a Unix time: "
            "give its pattern in fields.time_formats or, if it is not the event's time, set fields.time"
        )
    return Column(TIMES_OF_DAY, _each(str))


def _text(found: Survey, *, may_be_na: bool) -> Column:
    # Among NO and SE it is Namibia, and among EMEA and APAC it is North America.
    keeps_na = may_be_na and found.mostly(Kind.CAPITALS)
    missing = MISSING if keeps_na else MISSING | {"NA"}
    warning = None
    if found.values and found.count(Kind.NA) and may_be_na and not keeps_na:
        warning = (
            f"has 'NA' {_where(found, Kind.NA)}, read as missing: if it is a value, spell it another way"
        )
    return Column(
        "text" if found.values or found.count(Kind.DASH) else "empty",
        lambda cells: [None if cell in missing else cell for cell in cells],
        (Kind.MISSING,) if keeps_na else (Kind.MISSING, Kind.NA),
        warning,
    )


def _where(found: Survey, *kinds: Kind) -> str:
    cells = found.values + found.count(*(kind for kind in kinds if kind in BLANKS))
    return f"in {found.count(*kinds):,} of {cells:,} cells, first in {found.first_row(*kinds)}"
