"""Numbers as spreadsheets write them: 1,234.5 or 1.234,5, with an accountant's sign or a currency."""

import re
from typing import NamedTuple

_UNITS = "$€£¥%"
_DRESSED = re.compile(
    rf"(?P<sign>[-+\u2212(]?)(?P<before>[{_UNITS}]?)\s?(?P<inner_sign>[-\u2212]?)"
    r"(?P<digits>[.,]?\d[\d.,'\u2019\s]{0,400}?(?:[eE][-+]?\d{1,3})?)"
    rf"\s?(?P<after>[{_UNITS}]?)(?P<end>[-)]?)"
)
_DIGITS = {
    decimal: re.compile(
        rf"(?:\d*|[1-9]\d{{0,2}}(?P<gap>[{group}'\u2019\s])\d{{3}}(?:(?P=gap)\d{{3}})*)"
        rf"(?:[{decimal}]\d*)?(?:[eE][-+]?\d+)?"
    )
    for decimal, group in (".,", ",.")
}
_INFINITIES = {sign + word for sign in ("", "+", "-") for word in ("inf", "infinity")}


class Number(NamedTuple):
    value: int | float
    unit: str  # a currency, a percent sign, or ""


def read_number(cell: str, decimal: str) -> Number | None:
    """The cell's number where `decimal` is the decimal mark, or None if it is not one.

    >>> read_number("(1.234,5 €)", ",")
    Number(value=-1234.5, unit='€')
    >>> read_number("1,5", ".") is None
    True
    """
    match = _DRESSED.fullmatch(cell)
    if match is None:
        return Number(float(cell), "") if cell.lower() in _INFINITIES else None
    digits = _DIGITS[decimal].fullmatch(match["digits"])
    signs = (match["sign"] + match["inner_sign"] + match["end"]).replace("\u2212", "-")
    if digits is None or signs not in ("", "+", "-", "()"):
        return None
    text = digits[0].replace(digits["gap"] or " ", "").replace(",", ".")
    value = int(text) if text.isdigit() else float(text)
    return Number(-value if signs in ("-", "()") else value, match["before"] + match["after"])
