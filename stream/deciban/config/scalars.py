"""Reading one value as the type that its key has, and saying in words what a type allows."""

import math
import re
from decimal import Decimal
from typing import Any

from msgspec import inspect

_NUMBER = re.compile(r"[-+]?(\d{1,30}(_\d{3})*(\.\d{0,30})?|\.\d{1,30})([eE][-+]?\d{1,3})?", re.ASCII)
_LEADING_ZERO = re.compile(r"[-+]?0\d")
_DURATION_PART = re.compile(r"(\d{1,30}(?:\.\d{1,30})?) ?(ms|[smhdw]) ?", re.ASCII)
_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400, "w": 7 * 86400}
_BOOLEANS = {
    "true": True,
    "yes": True,
    "on": True,
    "1": True,
    "false": False,
    "no": False,
    "off": False,
    "0": False,
}


def read_scalar(text: str, kind: inspect.Type) -> Any:
    """The value, or None where the text is not one of this kind."""
    match kind:
        case inspect.StrType():
            return text if re.search(kind.pattern or "", text) else None
        case inspect.BoolType():
            return _BOOLEANS.get(text.strip().lower())
        case inspect.LiteralType():
            return next((value for value in kind.values if str(value).lower() == text.lower()), None)
        case inspect.IntType():
            # Much of the world writes a thousand as 1.000, so that is not taken for 1.
            number = None if re.search(r"\.\d{3}", text) else _number(text)
            return _within(int(number), kind) if number is not None and number == int(number) else None
        case inspect.FloatType():
            number = _number(text)
            return None if number is None else _within(float(number), kind)
        case inspect.Metadata(type=inspect.FloatType() as bounds) if is_duration(kind):
            seconds = _duration(text)
            return None if seconds is None else _within(seconds, bounds)
        case inspect.Metadata():
            return read_scalar(text, kind.type)
    return None


def read_untyped(text: str) -> str | int | float | bool:
    """A value whose key takes any type: only JSON's spellings are not text."""
    if text.lower() in ("true", "false"):
        return text.lower() == "true"
    number = _number(text)
    if number is None or _LEADING_ZERO.match(text):
        return text
    return int(number) if text.lstrip("+-").replace("_", "").isdigit() else float(number)


def is_duration(kind: inspect.Type) -> bool:
    return isinstance(kind, inspect.Metadata) and bool((kind.extra or {}).get("duration"))


def describe(kind: inspect.Type) -> str:
    match kind:
        case inspect.StrType():
            return f"text that matches {kind.pattern}" if kind.pattern else "text"
        case inspect.BoolType():
            return "true or false"
        case inspect.LiteralType():
            return " or ".join(f'"{value}"' for value in kind.values)
        case inspect.IntType():
            return "a whole number" + _describe_bounds(kind)
        case inspect.FloatType():
            return "a number" + _describe_bounds(kind)
        case inspect.Metadata(type=inspect.FloatType() as bounds) if is_duration(kind):
            return f"a duration{_describe_bounds(bounds, 's')} with a unit, such as 500ms, 30s, 5m, 12h or 7d"
        case inspect.Metadata():
            return describe(kind.type)
        case inspect.UnionType():
            return " or ".join(map(describe, kind.types))
        case inspect.NoneType():
            return "null"
        case inspect.CollectionType():
            return "a list"
        case inspect.TupleType():
            return f"a list of {len(kind.item_types)}"
        case inspect.StructType():
            return "a section with the keys " + ", ".join(field.encode_name for field in kind.fields)
        case inspect.DictType():
            return "a section of `key: value` lines"
    return "a single value"


def _number(text: str) -> Decimal | None:
    return Decimal(text.strip()) if _NUMBER.fullmatch(text.strip()) and math.isfinite(float(text)) else None


def _duration(text: str) -> float | None:
    """A bare number is refused: Kafka's users would mean milliseconds, and others seconds or days."""
    if text.strip() == "0":
        return 0.0
    if not text.strip() or _DURATION_PART.sub("", text.strip()):
        return None
    return sum(float(amount) * _SECONDS[unit] for amount, unit in _DURATION_PART.findall(text))


def _within(number: float, kind: inspect.IntType | inspect.FloatType) -> float | None:
    fits = (
        (kind.gt is None or number > kind.gt)
        and (kind.ge is None or number >= kind.ge)
        and (kind.lt is None or number < kind.lt)
        and (kind.le is None or number <= kind.le)
    )
    return number if fits else None


def _describe_bounds(kind: inspect.IntType | inspect.FloatType, unit: str = "") -> str:
    bounds = {"above": kind.gt, "at least": kind.ge, "below": kind.lt, "at most": kind.le}
    given = [f"{words} {bound:.12g}{unit}" for words, bound in bounds.items() if bound is not None]
    return f" ({', '.join(given)})" if given else ""
