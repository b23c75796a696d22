"""How many cells of each kind a column of text holds."""

import enum
import itertools
import re
from collections import Counter
from collections.abc import Callable, Sequence

from msgspec import Struct

from deciban_connectors.dates import ISO, TIME_OF_DAY, read_date
from deciban_connectors.files.source import LISTED_ROWS
from deciban_connectors.numerals import INFINITIES, MISSING, NO_NUMBER, read_numeral

_EXAMPLE_LENGTH = 40
_DATE_TRIES = 100  # in a column that need not hold dates


class Kind(enum.IntEnum):
    EMPTY = enum.auto()
    MISSING = enum.auto()  # null, #N/A
    NA = enum.auto()
    DASH = enum.auto()  # missing, except among text
    INTEGER = enum.auto()
    ZERO_LED = enum.auto()  # 02134
    LONG = enum.auto()  # too many digits for a number
    UNMARKED = enum.auto()  # another number with no decimal mark: 1e3, +3
    POINT = enum.auto()  # 1.5
    COMMA = enum.auto()  # 1,5
    EITHER_MARK = enum.auto()  # 1,234 or 1.234
    BOOLEAN = enum.auto()
    CAPITALS = enum.auto()  # NO, EMEA
    TEXT = enum.auto()
    DATE = enum.auto()  # the same in either order
    DAY_FIRST = enum.auto()  # 31/01/2024
    MONTH_FIRST = enum.auto()
    EITHER_ORDER = enum.auto()  # 01/02/2024
    TIME_OF_DAY = enum.auto()


BLANKS = (Kind.MISSING, Kind.NA, Kind.DASH)
WHOLE = (Kind.INTEGER, Kind.ZERO_LED, Kind.LONG)
NUMBERS = (*WHOLE, Kind.UNMARKED, Kind.POINT, Kind.COMMA, Kind.EITHER_MARK)
DATES = (Kind.DATE, Kind.DAY_FIRST, Kind.MONTH_FIRST, Kind.EITHER_ORDER)
WORDS = (Kind.BOOLEAN, Kind.CAPITALS, Kind.TEXT, Kind.TIME_OF_DAY)

_BLANKS = dict.fromkeys(NO_NUMBER, Kind.DASH) | dict.fromkeys(MISSING, Kind.MISSING)
_BLANKS |= {"": Kind.EMPTY, "NA": Kind.NA}
_SIMPLE = re.compile(
    r"(?P<LONG>\d{20,})|(?P<ZERO_LED>0\d+)|(?P<INTEGER>-?\d{1,19})|(?P<BOOLEAN>(?i:true|false))"
    r"|(?P<CAPITALS>[A-Z]{2,5})|(?P<TEXT>[^-+\u2212.,\d].*)",
    re.ASCII | re.DOTALL,
)
_SHAPE = str.maketrans("023456789", "1" * 9)


class Tally(Struct):
    example: str
    count: int = 0
    rows: list[int] = []  # the first LISTED_ROWS


class Survey:
    def __init__(self, place: Callable[[int], str], is_time: bool, may_be_time: bool) -> None:
        self._place = place
        self._tallies: dict[Kind, Tally] = {}
        self._is_time = is_time
        self.may_be_time = may_be_time
        self.widths: set[int] = set()  # of its whole numbers, in digits

    def add(self, cells: Sequence[str], rows: Sequence[int]) -> None:
        # Cells of one shape are of one kind, and a column has few shapes.
        shapes = _shapes(cells)
        samples = dict(zip(shapes, cells, strict=True))
        by_shape = {shape: kind_of(cell) for shape, cell in samples.items()}
        self.widths.update(min(len(samples[it]), 20) for it, kind in by_shape.items() if kind in WHOLE)
        if self._is_time or self.may_be_time:
            by_shape |= {shape: Kind.DATE for shape, cell in samples.items() if ISO.fullmatch(cell)}
        kinds = list(map(by_shape.__getitem__, shapes))
        if Kind.TEXT in by_shape.values() and self._looks_for_dates(cells, kinds):
            kinds = [
                _date_kind(cell) if it is Kind.TEXT else it for cell, it in zip(cells, kinds, strict=True)
            ]
        for kind, count in Counter(kinds).items():
            if kind not in self._tallies:
                self._tallies[kind] = Tally(cells[kinds.index(kind)][:_EXAMPLE_LENGTH])
            tally = self._tallies[kind]
            tally.count += count
            found = (row for row, other in zip(rows, kinds, strict=True) if other is kind)
            tally.rows += itertools.islice(found, LISTED_ROWS - len(tally.rows))

    def count(self, *kinds: Kind) -> int:
        return sum(tally.count for kind, tally in self._tallies.items() if kind in kinds)

    def rows(self, *kinds: Kind) -> list[int]:
        tallies = [tally for kind, tally in self._tallies.items() if kind in kinds]
        return sorted(row for tally in tallies for row in tally.rows)[:LISTED_ROWS]

    def first_row(self, *kinds: Kind) -> str:
        return f"row {self._place(self.rows(*kinds)[0])}"

    def examples(self, *kinds: Kind) -> list[str]:
        """One of each of these kinds that it has, the earliest first."""
        return [tally.example for kind, tally in self._tallies.items() if kind in kinds]

    def example(self, *kinds: Kind) -> str | None:
        return next(iter(self.examples(*kinds)), None)

    @property
    def values(self) -> int:
        return self.count(*NUMBERS, *DATES, *WORDS)

    @property
    def holds_dates(self) -> bool:
        return (self._is_time or self.may_be_time) and self.mostly(*DATES)

    def mostly(self, *kinds: Kind) -> bool:
        return 0 < 2 * self.count(*kinds) >= self.values

    def _looks_for_dates(self, cells: Sequence[str], kinds: list[Kind]) -> bool:
        if self._is_time or not self.may_be_time or self.count(*DATES):
            return self._is_time or self.may_be_time
        texts = (cell for cell, kind in zip(cells, kinds, strict=True) if kind is Kind.TEXT)
        self.may_be_time = any(_date_kind(cell) in DATES for cell in itertools.islice(texts, _DATE_TRIES))
        return self.may_be_time


def kind_of(cell: str) -> Kind:
    """A date is TEXT here."""
    if cell in _BLANKS:
        return _BLANKS[cell]
    if cell in INFINITIES:
        return Kind.UNMARKED
    if simple := _SIMPLE.fullmatch(cell):
        return Kind[simple.lastgroup or ""]
    point, comma = read_numeral(cell, "."), read_numeral(cell, ",")
    if point is None:
        return Kind.TEXT if comma is None else Kind.COMMA
    return Kind.POINT if comma is None else Kind.UNMARKED if point == comma else Kind.EITHER_MARK


def _shapes(cells: Sequence[str]) -> Sequence[str]:
    """Each cell with 1 for every digit, and a mark for a leading zero."""
    joined = ("\0" + "\0".join(cells)).replace("\0" + "0", "\0\1").replace("\0-0", "\0-\1")
    shapes = joined.translate(_SHAPE).split("\0")[1:]
    return shapes if len(shapes) == len(cells) else cells


def _date_kind(cell: str) -> Kind:
    by_day = read_date(cell, day_first=True)
    if by_day is not None and cell[:4].isdigit():
        return Kind.DATE
    by_month = read_date(cell, day_first=False)
    if by_day is None and by_month is None:
        return Kind.TIME_OF_DAY if TIME_OF_DAY.fullmatch(cell) else Kind.TEXT
    if by_day is None or by_month is None:
        return Kind.MONTH_FIRST if by_day is None else Kind.DAY_FIRST
    return Kind.DATE if by_day == by_month else Kind.EITHER_ORDER
