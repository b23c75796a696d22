"""Users' names and values, in the few plain forms that the model holds."""

import hashlib
import math
import sys
import zlib
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from numbers import Real
from typing import Any

MAX_TEXT = 128  # characters; longer text is held as its start and a digest, so memory follows the count
MAX_NUMBER = 1e150  # its square is still finite
MAX_WEIGHT = 1e12
LABELS: dict[Any, bool] = {
    **dict.fromkeys((1, "1", "1.0", "+1", "true", "t", "yes", "y"), True),
    **dict.fromkeys((0, -1, "0", "0.0", "-1", "-1.0", "false", "f", "no", "n"), False),
}


def plain_event(x: Any) -> dict[Any, Any]:
    if not hasattr(x, "items"):
        raise TypeError(f"an event is a dict of features, not a {type(x).__name__}")
    return dict(x.items())


def plain_value(name: Any, value: Any) -> Any:
    """None for a missing value, else a bool, a str, a number, or a list of distinct tokens."""
    if isinstance(value, list | tuple | set | frozenset) or getattr(value, "ndim", 0) == 1:
        tokens = [token for item in value if (token := _token(name, item)) is not None]
        if isinstance(value, set | frozenset):
            tokens.sort(key=repr)  # a set's order differs from run to run
        return list(dict.fromkeys(tokens))
    return _scalar(name, value)


def plain_name(name: Any) -> Any:
    name = _unwrapped(name)
    if isinstance(name, str):
        return plain_text(name)
    if isinstance(name, tuple):
        return tuple(map(plain_name, name))
    if isinstance(name, int):
        return name if name.bit_length() <= 63 else str(name)
    if isinstance(name, float) and not math.isnan(name):
        return name
    raise TypeError(f"a feature's name is a string, a number or a tuple of them, not {name!r}")


def plain_text(text: str) -> str:
    if len(text) <= MAX_TEXT and text.isascii():
        return str.__str__(text) if type(text) is not str else text
    encoded = text.encode(errors="backslashreplace")  # a lone surrogate could not be saved
    text = encoded.decode()
    if len(text) <= MAX_TEXT:
        return text
    return f"{text[: MAX_TEXT - 17]}…{hashlib.blake2b(encoded, digest_size=8).hexdigest()}"


def plain_sign(name: Any, value: Any) -> bool | None:
    """A yes/no value, for the symmetric model."""
    plain = _scalar(name, value)
    if plain is not None and plain not in (1, 0, -1):
        raise ValueError(f"with symmetric=True, {name!r} must be True/False, 1/0 or +1/-1, not {plain!r}")
    return None if plain is None else plain == 1


def plain_label(label: Any) -> bool:
    plain = _unwrapped(label)
    if (
        isinstance(plain, str | Real)
        and (answer := LABELS.get(plain.strip().lower() if isinstance(plain, str) else plain)) is not None
    ):
        return answer
    raise ValueError(f"a label is yes or no (True or False, 1, 0 or -1), not {label!r}")


def plain_weight(weight: Any) -> float:
    plain = _unwrapped(weight)
    if not (isinstance(plain, Real | Decimal) and 0.0 <= float(plain) <= MAX_WEIGHT):
        raise ValueError(f"w must be a number from 0 to {MAX_WEIGHT:g}, not {weight!r}")
    return float(plain)


def input_key(name: Any) -> int:
    """A small name for a term that is the same in every process."""
    return zlib.crc32(ascii(name).encode()) | 8  # the keys without that bit are those of `bias`


def _token(name: Any, item: Any) -> Any:
    if type(item) is str:
        return plain_text(item)
    token = _scalar(name, item)
    return str(token) if isinstance(token, int) and token.bit_length() > 63 else token


def _scalar(name: Any, value: Any) -> Any:
    value = _unwrapped(value)
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, str):
        return plain_text(value)
    if isinstance(value, int):
        return int(value) if abs(value) <= MAX_NUMBER else MAX_NUMBER if value > 0 else -MAX_NUMBER
    if isinstance(value, Real | Decimal):
        number = float(value)
        return None if math.isnan(number) else max(-MAX_NUMBER, min(MAX_NUMBER, number))
    pandas = sys.modules.get("pandas")
    if pandas and (value is pandas.NA or value is pandas.NaT):
        return None
    if isinstance(value, date):
        moment = value if isinstance(value, datetime) else datetime.combine(value, time())
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    if isinstance(value, timedelta):
        return value.total_seconds()
    raise TypeError(
        f"feature {name!r} holds a {type(value).__name__}: "
        "a value is a boolean, a number, a string, or a flat list of them"
    )


def _unwrapped(value: Any) -> Any:
    """A numpy scalar as Python's own."""
    if getattr(value, "ndim", None) != 0:
        return value
    if value.dtype.kind in "Mm":  # finer than microseconds, item() gives a bare integer
        value = value.astype(f"{value.dtype.kind}8[us]")
    return value.item()
