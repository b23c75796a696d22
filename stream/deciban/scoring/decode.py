"""A record's value as a dict."""

from codecs import BOM_UTF8
from typing import Any

import msgspec

from deciban.scoring.limits import MAX_DEPTH, MAX_RECORD_BYTES
from deciban.scoring.rejects import Rejected

_decode_json = msgspec.json.Decoder().decode


def decode(value: bytes | dict[str, Any] | None) -> dict[str, Any]:
    if isinstance(value, dict):
        return value
    if value is None:
        raise Rejected("tombstone", "the record has no value")
    if len(value) > MAX_RECORD_BYTES:
        raise Rejected("too_large", f"the record is over the limit of {MAX_RECORD_BYTES:,} bytes")
    try:
        fields = _decode_json(value.removeprefix(BOM_UTF8))
    except ValueError as error:
        hint = "; write null in place of NaN" if b"NaN" in value else ""
        raise Rejected("not_json", f"the record is not JSON: {error}{hint}") from None
    except RecursionError:
        raise too_deep() from None
    if not isinstance(fields, dict):
        raise Rejected("not_object", "the record is JSON, but not an object")
    return fields


def too_deep() -> Rejected:
    return Rejected("too_deep", f"the record is nested more than {MAX_DEPTH} levels deep")
