"""What a shard holds for an id until its deadline. These are stored, so fields are only ever appended."""

from typing import Any

import msgspec
from msgspec import Struct


class Case(Struct, tag=0, array_like=True, gc=False):
    """An event's evidence and its last score. With a label it is closed, and its lesson deferred."""

    start: float  # its own time; minus infinity if it has none
    features: dict[str, Any]
    memo: bytes
    written_time: Any
    log_odds: float
    prior: float
    revision: int
    reasons: list[tuple[Any, Any, float]]
    label: bool | None = None


class EarlyLabel(Struct, tag=1, array_like=True, gc=False):
    start: float
    label: bool
    reject: bytes | None  # published if no event comes; None if the event may have missed the sample


Entry = Case | EarlyLabel

pack = msgspec.msgpack.Encoder().encode
unpack = msgspec.msgpack.Decoder(Entry).decode
