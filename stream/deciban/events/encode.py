"""A record of Python's, numpy's or pandas' values as the JSON that a producer would have sent."""

import json
import sys
from datetime import date, time, timedelta
from decimal import Decimal
from enum import Enum
from typing import Any
from uuid import UUID

from deciban.events.decode import too_deep
from deciban.events.rejects import Rejected


def as_json(record: Any) -> bytes:
    """Raises Rejected."""
    try:
        return _encode(record).encode(errors="backslashreplace")  # which is JSON's escape for a surrogate too
    except RecursionError:
        raise too_deep() from None
    except (TypeError, ValueError) as error:
        raise Rejected("not_json", f"the record cannot be written as JSON: {error}") from None


def plain(value: Any) -> Any:
    """A value of a type that JSON lacks, as one that it has."""
    pandas = sys.modules.get("pandas")
    if pandas and (value is pandas.NA or value is pandas.NaT):
        return None
    if pandas and isinstance(value, (pandas.Interval, pandas.Period)):
        return str(value)
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    if isinstance(value, (date, time)):
        return value.isoformat()
    if isinstance(value, timedelta):
        return value.total_seconds()
    if isinstance(value, Decimal):
        return int(value) if value.as_tuple().exponent == 0 else float(value)
    if isinstance(value, (UUID, Enum)):
        return str(value) if isinstance(value, UUID) else value.value
    if isinstance(value, (set, frozenset)):
        return sorted(value, key=repr)  # a set's order differs from run to run
    if hasattr(value, "items"):
        return dict(value.items())
    if hasattr(value, "dtype") and hasattr(value, "tolist"):
        kind = getattr(value.dtype, "kind", "")
        if kind == "f":  # by way of text, a 32-bit 0.1 stays 0.1
            return value.astype(str).astype(float).tolist()
        return (value.astype(f"{kind}8[us]") if kind in ("M", "m") else value).tolist()
    raise TypeError(f"it holds a {type(value).__name__}")


_encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), default=plain).encode
