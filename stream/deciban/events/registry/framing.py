"""A framed value or key: a zero byte, a schema's id in four bytes, and the payload.

Newer serializers may put the id in a header, as a one and a GUID.
"""

import contextlib
import time
import uuid
from collections.abc import Callable
from typing import Any

import msgspec

from deciban.config.registry import SchemaRegistry
from deciban.config.schema import Fields, Input, parts
from deciban.events.connect import DECIMAL, with_decimals
from deciban.events.paths import both_spellings
from deciban.events.registry.client import Forbidden, RegistryClient, UnusableSchema, no_right_to
from deciban.events.rejects import Rejected
from deciban.events.values import read_id
from deciban.names import EVENTS, LABELS
from deciban_connectors.contract import ConnectorError, Record, RetriableError

Reader = Callable[[bytes], Any]

_ID_BYTES = {b"\0": 5, b"\1": 17}  # by the first
_MAX_ID = 2**31 - 1
_MAX_READERS = 1_000
_UNKNOWN_SECONDS = 5.0  # for which a schema is not asked for again: it may be registered late
_FETCH_SECONDS = 10.0  # for one batch, after which the loop gets a turn


class Framing:
    def __init__(self, settings: SchemaRegistry, fields: Fields, source: Input, read_json: Reader) -> None:
        self._client = RegistryClient(settings)
        self._read_json = read_json
        self._label = fields.label
        named = [*filter(None, [fields.due, fields.weight]), *fields.times, *fields.entities]
        self._roles = {
            *parts(fields.id),
            *parts(fields.time),
            *parts(source.labels_id),
            *parts(source.labels_time),
            *both_spellings(named, fields),
        }
        self._topics = {EVENTS: source.topic, LABELS: source.labels_topic}
        self._readers: dict[tuple[bytes, str], Reader] = {}  # by the bytes that name the schema, and the part
        # By a topic's usual subject: the last frame that had a schema, or b"" after only plain records.
        self._witnesses: dict[str, bytes] = {}
        self._refused: set[str] = set()  # the usual subjects of this batch's records that met a 403
        self._unusable: dict[bytes, UnusableSchema] = {}
        self._unusable_since = 0.0
        self._fetching_since: float | None = None

    def start_batch(self) -> None:
        self._fetching_since = None
        self._refused.clear()

    def end_batch(self) -> None:
        """Nothing is forgotten within a batch, so each try at it gets further.

        Raises ConnectorError if its records were rejected for want of our own rights.
        """
        if self._unusable and time.monotonic() - self._unusable_since > _UNKNOWN_SECONDS:
            self._unusable.clear()
        while len(self._readers) > _MAX_READERS:
            del self._readers[next(iter(self._readers))]
        for subject in sorted(self._refused):
            if not self._may_read(subject):
                raise no_right_to(subject)

    def read_value(self, value: bytes, record: Record) -> Any:
        """NotImplemented, if it is not framed. Raises Rejected, and RetriableError."""
        return self._read(value, record, "value")

    def read_key(self, key: bytes, record: Record) -> bytes | None:
        """The id in a key: its one value, or the JSON of several."""
        value = self._read(key, record, "key")
        if value is NotImplemented:
            return key
        while isinstance(value, dict) and len(value) == 1:
            [value] = value.values()
        if isinstance(value, dict):
            return msgspec.json.encode(value, order="sorted") if value else None
        if isinstance(value, (list, bool)):  # not quoted, as it may be private
            raise Rejected("bad_id", "the key must hold text or a number")
        return None if (text := read_id(value)) is None else text.encode()

    def _read(self, data: bytes, record: Record, part: str) -> Any:
        subject = f"{self._topics.get(record.input)}-{part}"
        if record.headers and (header := dict(record.headers).get(f"__{part}_schema_id")):
            data = header + data
        elif not data.startswith(b"\0"):
            self._witnesses.setdefault(subject, b"")
            return NotImplemented
        end = _ID_BYTES.get(data[:1])
        if end is None or len(data) < end:
            raise Rejected("bad_encoding", "the record's frame is too short, or of an unknown kind")
        frame = data[:end]
        reader = self._readers.get((frame, part)) or self._fetch(frame, part, subject)
        self._witnesses[subject] = frame
        try:
            return reader(data[end:])
        except (ValueError, LookupError, EOFError, ArithmeticError, RecursionError, MemoryError):
            # A library's own words may quote the record, which may be private.
            message = f"the bytes do not fit schema {_schema_id(frame)}, or hold a value that is out of range"
            raise Rejected("bad_encoding", message) from None

    def _fetch(self, frame: bytes, part: str, subject: str) -> Reader:
        schema_id, now = _schema_id(frame), time.monotonic()
        if frame not in self._unusable:
            self._fetching_since = self._fetching_since or now
            if now - self._fetching_since > _FETCH_SECONDS:
                raise RetriableError("the records name many schemas, which are still being fetched")
            try:
                self._readers[frame, part] = reader = self._reader(schema_id, part)
                return reader
            except UnusableSchema as error:
                self._unusable_since = self._unusable_since if self._unusable else now
                self._unusable[frame] = type(error)(str(error))  # its traceback would hold the batch
        if isinstance(self._unusable[frame], Forbidden):
            self._refused.add(subject)
        raise Rejected("unknown_schema", f"schema {schema_id} cannot be used: {self._unusable[frame]}")

    def _reader(self, schema_id: int | str, part: str) -> Reader:
        if isinstance(schema_id, int) and schema_id > _MAX_ID:
            raise UnusableSchema("no registry has such an id")
        schema = self._client.schema(schema_id)
        kind = schema.schema_type or "AVRO"
        try:
            if kind == "JSON" and DECIMAL in schema.schema:
                tree = self._read_json(schema.schema.encode())
                return lambda payload: with_decimals(self._read_json(payload), tree)
            if kind == "JSON":  # its writer has checked it
                return self._read_json
            if kind == "AVRO":
                from deciban.events.registry.avro import avro_reader

                return avro_reader(schema.schema, self._client.references(schema))
            if kind == "PROTOBUF":
                from deciban.events.registry.protobuf import ProtobufReader

                references = self._client.references(schema)
                if part == "key":
                    return ProtobufReader(schema.schema, references).read_key
                return ProtobufReader(schema.schema, references, self._roles, self._label)
        except ImportError as error:
            raise ConnectorError(
                f"schema {schema_id} is {kind.title()}, which needs pip install 'deciban[registry]' ({error})"
            ) from None
        raise UnusableSchema(f"its type {kind!r} is not Avro, Protobuf or JSON")

    def _may_read(self, subject: str) -> bool:
        """Whether the registry now serves a schema of a topic, so that a refusal is of one record alone."""
        witness = self._witnesses.get(subject)
        if witness:  # its subjects may be named otherwise, after their records
            with contextlib.suppress(UnusableSchema):
                self._client.schema(_schema_id(witness))
                return True
        try:
            self._client.latest(subject)
        except Forbidden:
            return False
        except UnusableSchema:
            return witness == b""  # it has no schemas, and needs none
        return True


def _schema_id(frame: bytes) -> int | str:
    return int.from_bytes(frame[1:]) if frame[0] == 0 else str(uuid.UUID(bytes=frame[1:]))
