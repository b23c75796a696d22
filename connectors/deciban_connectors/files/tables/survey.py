"""A first pass over a column: how many of its cells are of each kind, in constant memory."""

import enum
import re
from collections import Counter
from collections.abc import Iterable

from deciban_connectors.files.tables.dates import read_date
from deciban_connectors.files.tables.numbers import read_number

MISSING = frozenset(
    {"", "NA", "N/A", "n/a", "null", "NULL", "Null", "NaN", "nan", "NaT", "<NA>", "\\N"}
    | {"#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!"}
)
MISSING_AMONG_NUMBERS = frozenset({"-", "\u2013", "\u2014", ".", "?", "na", "none"})  # else categories
BOOLEANS = {"true": True, "false": False}

# The common cases, which need no closer look.
_PLAIN = re.compile(r"(?P<whole>-?(?:0|[1-9]\d{0,17}))|-?(?:0\.\d+|\d+\.(?:\d\d?|\d{4,}))")
_CODE = re.compile(r"0\d+|\d{20,}")
_MEASURE = re.compile(r"-?\d[\d.,]{0,20} [^\W\d]{1,8}")


class Kind(enum.IntEnum):
    WHOLE = enum.auto()  # a number that reads alike with either decimal mark
    POINT = enum.auto()  # 1.5 or 1,234.5
    COMMA = enum.auto()  # 1,5 or 1.234,5
    EITHER_POINT = enum.auto()  # 1.234
    EITHER_COMMA = enum.auto()  # 1,234
    CODE = enum.auto()  # 02134, or too many digits for a number
    BOOLEAN = enum.auto()
    DATE = enum.auto()  # reads alike in either order
    DAY_FIRST = enum.auto()  # 31/01/2024
    MONTH_FIRST = enum.auto()  # 01/31/2024
    EITHER_DATE = enum.auto()  # 01/02/2024
    MEASURE = enum.auto()  # 12 kg
    TEXT = enum.auto()
    DASH = enum.auto()  # missing among numbers, and text among text


NUMBERS = (Kind.WHOLE, Kind.POINT, Kind.COMMA, Kind.EITHER_POINT, Kind.EITHER_COMMA)
DATES = (Kind.DATE, Kind.DAY_FIRST, Kind.MONTH_FIRST, Kind.EITHER_DATE)


class Survey:
    def __init__(self, *, dates: bool) -> None:
        self.counts: Counter[Kind] = Counter()
        self.units: set[str] = set()
        self._examples: dict[Kind, str] = {}
        self._dates = dates

    def add(self, cells: Iterable[str | None]) -> None:
        counts = self.counts
        for raw, count in Counter(cells).items():
            cell = (raw or "").strip()
            if cell not in MISSING:
                kind = self._kind(cell)
                if kind not in counts:
                    self._examples[kind] = cell[:40]
                counts[kind] += count

    def count(self, *kinds: Kind) -> int:
        return sum(self.counts[kind] for kind in kinds)

    def mostly(self, *kinds: Kind) -> bool:
        return 0 < 2 * self.count(*kinds) >= self.counts.total() - self.counts[Kind.DASH]

    def example(self, *kinds: Kind) -> str | None:
        """The start of the first cell of one of these kinds."""
        return next((cell for kind, cell in self._examples.items() if kind in kinds), None)

    def _kind(self, cell: str) -> Kind:
        if plain := _PLAIN.fullmatch(cell):
            return Kind.WHOLE if plain.lastgroup else Kind.POINT
        lowered = cell.lower()
        if lowered in BOOLEANS:
            return Kind.BOOLEAN
        if lowered in MISSING_AMONG_NUMBERS:
            return Kind.DASH
        if _CODE.fullmatch(cell):
            return Kind.CODE
        kind = (self._dates and _date_kind(cell)) or self._number_kind(cell)
        return kind or (Kind.MEASURE if _MEASURE.fullmatch(cell) else Kind.TEXT)

    def _number_kind(self, cell: str) -> Kind | None:
        point, comma = read_number(cell, "."), read_number(cell, ",")
        number = point or comma
        if number is None:
            return None
        if number.unit:
            self.units.add(number.unit)
        if point is None or comma is None:
            return Kind.POINT if point else Kind.COMMA
        if point == comma:
            return Kind.WHOLE
        return Kind.EITHER_POINT if "." in cell else Kind.EITHER_COMMA


def _date_kind(cell: str) -> Kind | None:
    day_first, month_first = read_date(cell, day_first=True), read_date(cell, day_first=False)
    if day_first and month_first:
        return Kind.DATE if day_first == month_first else Kind.EITHER_DATE
    return Kind.DAY_FIRST if day_first else Kind.MONTH_FIRST if month_first else None
