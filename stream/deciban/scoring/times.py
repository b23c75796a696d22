"""A record's time without the cost of reading the rest, for a connector that merges partitions by it."""

from codecs import BOM_UTF8
from typing import Any, TypedDict

import msgspec

from deciban.scoring.paths import find
from deciban.scoring.rejects import Rejected
from deciban.scoring.values import read_time
from deciban_connectors.contract import Record


class TimeReader:
    def __init__(self, path: str) -> None:
        self._path = path
        parts = path.split(".")
        keys = {".".join(parts[: end + 1]): Any for end in range(len(parts))}
        self._decode = msgspec.json.Decoder(TypedDict("Time", keys, total=False)).decode  # type: ignore[operator]

    def read(self, record: Record) -> float | None:
        """A bad record has its timestamp."""
        value = record.value
        try:
            fields = self._decode(value.removeprefix(BOM_UTF8)) if isinstance(value, bytes) else value
            written = find(fields or {}, self._path)
            return record.timestamp if written is None else read_time(written)
        except (ValueError, RecursionError, Rejected):
            return record.timestamp
