"""Why a record could not be used, and the record that says so."""

import base64
import reprlib
from collections.abc import Callable
from typing import Any

import msgspec
from msgspec import Struct

from deciban.errors import DecibanError
from deciban.events.limits import MAX_KEY_BYTES, MAX_OUTPUT_BYTES
from deciban.events.quotes import is_quoted
from deciban_connectors.contract import Record

CAUSES = {
    "tombstone": "the record has no value",
    "not_json": "the value is not JSON in UTF-8",
    "not_object": "the value is JSON, but not an object",
    "unknown_schema": "the registry has no usable schema with the record's id",
    "bad_encoding": "the bytes do not match the record's schema",
    "too_large": "the record, its key, a feature's name or its case is over the size limit",
    "too_deep": "objects are nested past the limit",
    "too_many_features": "the record or its case has more features than the limit",
    "bad_id": "the id is neither text nor a number, or is too long",
    "bad_time": "the time is neither ISO 8601 nor a Unix time",
    "bad_label": "the label is neither yes nor no",
    "bad_weight": "the weight is not a number of 0 or more",
    "bad_feature": "a feature has a value that the model cannot take",
    "empty": "the record has no features and no label",
    "no_id": "a label has no id",
    "no_label": "a record on the labels topic has no label",
    "contradicting_label": "the id already has the opposite label",
    "late_label": "the label came after its case had expired",
    "unmatched_label": "no event with the label's id came within the window",
}

_MAX_MESSAGE_LENGTH = 400
_brief = reprlib.Repr()
_brief.maxstring = 80
_brief.maxlevel = 2


class Rejected(DecibanError):
    """A record is unusable. `cause` is one of CAUSES, unless only a request can be refused so."""

    def __init__(self, cause: str, message: str) -> None:
        super().__init__(message[:_MAX_MESSAGE_LENGTH])
        self.cause = cause


class Reject(Struct, omit_defaults=True):
    cause: str
    message: str
    source: str  # topic or file
    partition: int
    offset: int
    value: str | None = None
    value_base64: str | None = None  # in place of `value`, for bytes that are not UTF-8
    truncated: bool = False
    withheld: bool = False  # it may hold a private value that could not be found and hashed

    def without_record(self) -> "Reject":
        return msgspec.structs.replace(self, value=None, value_base64=None, truncated=False, withheld=True)


class Rejecter:
    """A reject shows all of its record, unless that would give a private value away."""

    def __init__(self, private: bool, source_name: Callable[[str], str]) -> None:
        self._private = private
        self._source_name = source_name

    def key(self, record: Record) -> bytes | None:
        return record.key if not self._private and len(record.key or b"") <= MAX_KEY_BYTES else None

    def reject(
        self, record: Record, admitted: dict[str, Any] | None, secrets: list[str], error: Rejected
    ) -> Reject:
        """`admitted` is the record past the gate, if it came so far. Any field may repeat its `secrets`."""
        source = self._source_name(record.input)
        partition = record.partition if record.source is None else record.source
        reject = Reject(error.cause, str(error), source, partition, record.offset)
        original = record.value
        if original is not None and (self._private or isinstance(original, dict)):
            original = _as_json(admitted)
        if original is not None and is_quoted(secrets, original):
            original, reject.message = None, CAUSES[error.cause]
        if original is None:
            reject.withheld = record.value is not None
        else:
            _show(reject, original)
        return reject


def _as_json(fields: dict[str, Any] | None) -> bytes | None:
    try:
        return None if fields is None else msgspec.json.encode(fields)
    except (RecursionError, TypeError):
        return None


def _show(reject: Reject, original: bytes) -> None:
    """Put the original bytes in, or as many of them as one Kafka record takes."""
    while True:
        try:
            reject.value, reject.value_base64 = original.decode(), None
        except UnicodeDecodeError:
            reject.value, reject.value_base64 = None, base64.b64encode(original).decode()
        if len(msgspec.json.encode(reject)) <= MAX_OUTPUT_BYTES:
            return
        original, reject.truncated = original[: len(original) // 2], True


def brief(value: object) -> str:
    """A user's value as it appears in a message: quoted, escaped and short."""
    return _brief.repr(value)
