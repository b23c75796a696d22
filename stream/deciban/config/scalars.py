"""What one piece of text can mean: a switch, a number, a share, a duration, a size or a time."""

import math
import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from decimal import Decimal
from typing import Any

_NUMBER = re.compile(r"[-+]?(\d{1,30}(_\d{3})*(\.\d{0,30})?|\.\d{1,30})([eE][-+]?\d{1,3})?", re.ASCII)
_DURATION_PART = re.compile(r"(\d{1,30}(?:\.\d{1,30})?) ?(ms|[smhdw]) ?", re.ASCII)
_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400, "w": 7 * 86400}
_SIZE = re.compile(r"(\d{1,30}(?:\.\d{1,2})?) ?([kmgt]?)(i?)b", re.ASCII)
_YES, _NO = ("true", "yes", "on", "1"), ("false", "no", "off", "0")
_UNIX_SECONDS = range(10**8, 10**11)  # 1973 to 5138: a year is below it, and milliseconds are above


def unit_of(kind: Any) -> str | None:
    """The "duration" of `Annotated[float, Meta(extra={"duration": True})]`; likewise the others."""
    return next((unit for meta in getattr(kind, "__metadata__", ()) for unit in meta.extra or ()), None)


def readings(text: str, unit: str | None) -> Iterator[object]:
    word, number = text.strip().lower(), _number(text)
    # Much of the world writes a thousand as 1.000, so that is not taken for the whole number 1.
    whole = number is not None and number == int(number) and not re.search(r"\.\d{3}", text)
    if unit is None:
        if word in _YES + _NO:
            yield word in _YES
        if number is not None:
            yield int(number) if whole else float(number)
    elif unit == "share":
        if (amount := _number(word.removesuffix("%"))) is not None:
            yield float(amount / 100 if word.endswith("%") else amount)
    elif unit == "duration":
        # A bare number is refused: Kafka's users would mean milliseconds, and others seconds or days.
        if word == "0" or (word and not _DURATION_PART.sub("", text.strip())):
            yield sum(float(amount) * _SECONDS[name] for amount, name in _DURATION_PART.findall(text))
    elif number is not None and whole and (unit == "size" or int(number) in _UNIX_SECONDS):
        yield int(number)
    elif unit == "size" and (size := _SIZE.fullmatch(word)):
        yield int(float(size[1]) * (1024 if size[3] else 1000) ** " kmgt".index(size[2] or " "))
    elif unit == "time":
        with suppress(ValueError):
            time = datetime.fromisoformat(word.upper())
            yield time.replace(tzinfo=time.tzinfo or UTC).timestamp()


def written_duration(seconds: float) -> str:
    """Exactly, in the largest of days, hours, minutes and seconds that is whole."""
    for name in "dhm":
        if seconds and seconds % _SECONDS[name] == 0:
            return f"{seconds // _SECONDS[name]:.0f}{name}"
    return f"{Decimal(repr(seconds)).normalize():f}s"


def untyped(text: str) -> str | int | float | bool:
    """A value whose key takes any type: only JSON's spellings are not text."""
    if text.lower() in ("true", "false"):
        return text.lower() == "true"
    number = _number(text)
    if number is None or re.match(r"[-+]?0\d", text):
        return text
    return int(number) if text.lstrip("+-").replace("_", "").isdigit() else float(number)


def _number(text: str) -> Decimal | None:
    return Decimal(text.strip()) if _NUMBER.fullmatch(text.strip()) and math.isfinite(float(text)) else None
