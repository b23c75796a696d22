"""Records' values as dicts. Each is decoded once, as it is fetched."""

import json
from codecs import BOM_UTF8
from typing import TYPE_CHECKING, Any

import msgspec

from deciban.config.registry import SchemaRegistry
from deciban.config.schema import Fields, Input
from deciban.events.connect import DECIMAL, with_decimals
from deciban.events.limits import MAX_DEPTH, MAX_KEY_BYTES, MAX_RECORD_BYTES
from deciban.events.numbers import HUGE
from deciban.events.rejects import Rejected
from deciban_connectors.contract import Record

if TYPE_CHECKING:
    from deciban.events.registry.framing import Framing

# As in the estimator, NaN is missing, and an infinity is a very large number.
_CONSTANTS = {"NaN": None, "Infinity": HUGE, "-Infinity": -HUGE}
_GLUE_STARTS = (b"\3\0", b"\3\5")  # its version, and then no compression or zlib
_decode_json = msgspec.json.Decoder().decode


class Decoder:
    def __init__(self, registry: SchemaRegistry | None, fields: Fields, source: Input | None = None) -> None:
        self._reads_keys = fields.id_from_key
        self._framing: Framing | None = None
        if registry is not None:
            from deciban.events.registry import framing  # HTTP and TLS are slow to import

            self._framing = framing.Framing(registry, fields, source or Input(), _any_json)

    def decode(self, records: list[Record]) -> list[dict[str, Any] | Rejected]:
        """For each record, its fields or the reason that it has none. A framed key becomes its id.

        While a schema cannot be fetched, it raises RetriableError and leaves the records as they are.
        """
        if self._framing is not None:
            return self._decode_framed(records, self._framing)
        # Joined lines would be parsed no faster, and a record could then run into the next.
        decoded: list[dict[str, Any] | Rejected] = []
        for record in records:
            try:
                decoded.append(decode(record.value))
            except Rejected as error:
                decoded.append(_bare(error))
        return decoded

    def _decode_framed(self, records: list[Record], framing: "Framing") -> list[dict[str, Any] | Rejected]:
        decoded: list[dict[str, Any] | Rejected] = []
        keys = []
        framing.start_batch()
        for record in records:
            key = record.key
            try:
                fields = _framed_value(record, framing)
                if key and self._reads_keys and len(key) <= MAX_KEY_BYTES:
                    key = framing.read_key(key, record)
                decoded.append(fields)
            except Rejected as error:
                decoded.append(_bare(error))
            keys.append(key)
        framing.end_batch()
        for record, key in zip(records, keys, strict=True):
            record.key = key
        return decoded


def decode(value: bytes | dict[str, Any] | None) -> dict[str, Any]:
    """JSON text, or a table's row. Raises Rejected."""
    if isinstance(value, dict):
        return value
    if value is None:
        raise Rejected("tombstone", "the record has no value")
    if len(value) > MAX_RECORD_BYTES:
        raise Rejected("too_large", f"the record is over the limit of {MAX_RECORD_BYTES:,} bytes")
    fields = _any_json(value)
    if not isinstance(fields, dict):
        raise Rejected("not_object", "the record is JSON, but not an object")
    if "payload" in fields and DECIMAL.encode() in value:
        fields["payload"] = with_decimals(fields["payload"], fields.get("schema"))
    return fields


def too_deep() -> Rejected:
    return Rejected("too_deep", f"the record is nested more than {MAX_DEPTH} levels deep")


def _framed_value(record: Record, framing: "Framing") -> dict[str, Any]:
    value = record.value
    if not isinstance(value, bytes) or len(value) > MAX_RECORD_BYTES:
        return decode(value)
    fields = framing.read_value(value, record)
    if fields is NotImplemented:
        return decode(value)
    if not isinstance(fields, dict):
        raise Rejected("not_object", "the record fits its schema, but is not an object")
    return fields


def _bare(error: Rejected) -> Rejected:
    """A traceback would lead back to the record, in a cycle that is never collected."""
    error.__traceback__ = error.__context__ = None
    return error


def _any_json(value: bytes) -> Any:
    try:
        return _decode_json(value)
    except (ValueError, RecursionError):
        return _decode_loose_json(value.removeprefix(BOM_UTF8))


def _decode_loose_json(value: bytes) -> Any:
    """What programs write for JSON: Python's NaN, and an emoji that JavaScript has cut in half."""
    if value.startswith(b"\0"):
        raise Rejected(
            "not_json",
            "the record starts with a zero byte, as those written through a schema registry do: "
            "read its topic with input.schema_registry set",
        )
    if value.startswith(_GLUE_STARTS):
        raise Rejected(
            "not_json",
            "the record starts as those written through AWS Glue's schema registry do, which is not "
            "supported: write plain JSON, or through a registry with Confluent's API",
        )
    try:
        text = json.dumps(json.loads(value.decode(), parse_constant=_CONSTANTS.get), ensure_ascii=False)
        # Half of a surrogate pair, such as an emoji that JavaScript has cut, becomes U+FFFD.
        return _decode_json(text.encode("utf-16", "surrogatepass").decode("utf-16", "replace"))
    except UnicodeDecodeError:
        message = "the record is not JSON in UTF-8; give a file's encoding with --encoding (input.encoding)"
        raise Rejected("not_json", message) from None
    except msgspec.DecodeError:
        raise Rejected("not_json", "the record has a number that is out of range") from None
    except ValueError as error:
        raise Rejected("not_json", f"the record is not JSON: {error}") from None
    except RecursionError:
        raise too_deep() from None
