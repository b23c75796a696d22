"""What a reject shows of its record: all of it, unless that would give a private value away."""

from collections.abc import Callable

import msgspec

from deciban.scoring.decode import decode
from deciban.scoring.limits import MAX_KEY_BYTES
from deciban.scoring.private import Privacy
from deciban.scoring.rejects import Reject, Rejected, encode_reject
from deciban_connectors.contract import Record


class Rejecter:
    def __init__(self, privacy: Privacy | None, source_name: Callable[[bool], str]) -> None:
        self._privacy = privacy
        self._source_name = source_name

    def key(self, record: Record) -> bytes | None:
        return record.key if self._privacy is None and len(record.key or b"") <= MAX_KEY_BYTES else None

    def encode(self, record: Record, error: Rejected) -> bytes:
        original = self._original(record.value)
        source = self._source_name(record.from_labels)
        reject = Reject(error.cause, str(error), source, record.shard, record.offset)
        reject.withheld = original is None and record.value is not None
        return encode_reject(reject, original)

    def _original(self, value: bytes | dict[str, object] | None) -> bytes | None:
        if self._privacy is None and not isinstance(value, dict):
            return value
        try:
            fields = decode(value)
            return msgspec.json.encode(fields if self._privacy is None else self._privacy.mask(fields))
        except (Rejected, RecursionError, TypeError):
            return None
