"""Plain numbers as people write them: with either decimal mark, and with their digits in groups."""

import math
import re

DECIMAL_MARKS = (".", ",")
MAX_LENGTH = 400  # the largest double, written in full, is shorter
_GAPS = "'\u2019 \u00a0\u202f\u2009"
_MINUS = "\u2212"


def _grammar(decimal: str, thousands: str) -> re.Pattern[str]:
    gap = f"[{thousands}{_GAPS}]"
    # In threes, or as in India: 12,34,567.
    grouped = rf"[1-9]\d{{0,2}}(?:{gap}\d{{3}})+|[1-9]\d?(?:{thousands}\d\d)+{thousands}\d{{3}}"
    digits = rf"(?=[{decimal}]?\d)(?:\d*|{grouped})([{decimal}]\d*)?"
    return re.compile(rf"[-+{_MINUS}]?{digits}([eE][-+]?\d+)?", re.ASCII)


_GRAMMARS = {".": _grammar(".", ","), ",": _grammar(",", r"\.")}
_PLAIN = {
    ".": str.maketrans(_MINUS, "-", "," + _GAPS),
    ",": str.maketrans(_MINUS + ",", "-.", "." + _GAPS),
}


def read_numeral(text: str, decimal: str) -> int | float | None:
    """None unless all of the text is one finite number with this decimal mark."""
    found = _GRAMMARS[decimal].fullmatch(text) if len(text) <= MAX_LENGTH else None
    if found is None:
        return None
    plain = text.translate(_PLAIN[decimal])
    number = float(plain)
    if not math.isfinite(number):
        return None
    return number if found.lastindex else int(plain)


# As pandas, R and Java write them.
INFINITIES = {
    sign + word: float(sign + word) for sign in ("", "+", "-") for word in ("inf", "Inf", "Infinity")
}
_SPREADSHEET_ERRORS = {"#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!"}
MISSING = {"", "N/A", "n/a", "null", "NULL", "Null", "NaN", "nan", "NaT", "<NA>", r"\N"} | _SPREADSHEET_ERRORS
# Among text these may be values: a dash, or Namibia.
NO_NUMBER = MISSING | {"NA", "-", "\u2013", "\u2014", ".", "?", "na", "None", "none"}
