"""A decoded record, read through the `fields` of the config."""

import math
from hashlib import blake2b
from typing import Any

import msgspec

from deciban.config.schema import Config, parts
from deciban.events.decode import too_deep
from deciban.events.envelopes import change_prefix, updated_at
from deciban.events.features import FeatureReader
from deciban.events.gate import Gate
from deciban.events.labels import Label, LabelReader
from deciban.events.limits import MAX_COPIED_BYTES, MAX_DEPTH, MAX_HEADER_BYTES, MAX_KEY_BYTES
from deciban.events.numbers import HUGE, read_number
from deciban.events.paths import covers, features_path, find, find_all
from deciban.events.private import is_hash
from deciban.events.rejects import CAUSES, Rejected, brief
from deciban.events.sample import flatten
from deciban.events.times import TimeReader, formats_of, read_as
from deciban.events.values import find_id, joined_id, read_id, read_time
from deciban.model.values import MAX_WEIGHT
from deciban.names import LABELS, POSTED
from deciban_connectors.contract import Headers, Record

NEVER = _NEVER = -math.inf  # the time of a record that has none
# Headers that say how a record's own value is encoded would be wrong on ours.
_ABOUT_THE_VALUE = ("__", "ce_", "content-", "contenttype", "apicurio.", "spring_json_")
_encode_sorted = msgspec.json.Encoder(order="sorted", enc_hook=str).encode


class Event:
    """The features are left in `fields` until needed: those of a label are never read."""

    def __init__(self, from_labels: bool) -> None:
        self.from_labels = from_labels
        self.is_posted = False
        self.was_event = False  # where it was first read, though the gate may have left it no feature
        self.error: Rejected | None = None  # why it is unusable; then the rest may be unset
        self.fields: dict[str, Any] | None = None  # private values are hashed
        self.written: Any = None  # the fields before the gate, which are never stored or shown
        self.secrets: list[str] = []  # private values, to check against whatever else of the record is shown
        self.key: bytes | None = None  # that its score has, if it has no id
        self.change: Any = None  # the `op` of a change event
        self.id: str | None = None
        self.label: Label | None = None
        self.time = _NEVER  # Unix seconds, from the time field alone
        self.start = _NEVER  # the same, or else its arrival
        self.written_time: Any = None  # the time field as it came, for the output
        self.due: float | None = None
        self.weight: float | None = None
        self.value: float | None = None  # what is at stake, if a decision needs it
        self.digest: bytes | None = None  # of its fields, with `input.http`
        self.copied: dict[str, Any] | None = None
        self.headers: Headers | None = None


def label_event(
    case_id: str, label: Label, time: float, weight: float | None, headers: Headers | None
) -> Event:
    """A label that was read before."""
    event = Event(True)
    event.id, event.label, event.weight, event.headers = case_id, label, weight, headers
    event.time = event.start = time
    return event


class EventReader:
    def __init__(self, config: Config) -> None:
        fields = config.fields
        formats, labels_time = formats_of(fields), parts(config.input.labels_time or fields.time)
        self._id, self._labels_id = parts(fields.id), parts(config.input.labels_id or fields.id)
        self._id_from_key = fields.id_from_key
        self._time, self._labels_time = (
            TimeReader(parts(fields.time), formats),
            TimeReader(labels_time, formats),
        )
        self._no_verdicts = frozenset([*self._labels_id, *labels_time, *fields.ignore, *parts(fields.weight)])
        self._label = fields.label
        self._due, self._due_format = fields.due, formats.get(fields.due or "", "")
        self._weight = fields.weight
        self._value = fields.value if any(it.at is None for it in config.decisions.values()) else None
        self._decimal, self._digests = config.input.decimal, config.input.http
        self._copy = config.output.copy
        self._inner = features_path(fields) + "."
        self._labels = LabelReader(fields.positive, fields.negative, config.labels.void, config.labels.filled)
        self._implied = config.labels.implied
        self._features = FeatureReader(fields, config.input.decimal)
        self.derivations = self._features.derivations
        self._gate = Gate(config)
        self._change_prefix = change_prefix(features_path(fields))

    def read_all(self, records: list[Record], values: list[dict[str, Any] | Rejected]) -> None:
        """Leave an event and its time on each record."""
        for record, value in zip(records, values, strict=True):
            record.decoded = event = self.read(record, value)
            record.time = None if event.start == _NEVER else event.start

    def read(self, record: Record, value: dict[str, Any] | Rejected) -> Event:
        event = Event(record.input == LABELS)
        event.is_posted = record.input == POSTED
        if record.arrival is not None:
            event.start = record.arrival
        if isinstance(value, dict):
            event.written = value
            try:
                self._fill(event, record, self._gate.admit(value, record.value, event.secrets))
            except Rejected as error:
                event.error, event.start = error.with_traceback(None), NEVER
        else:
            event.error, event.start = value, NEVER
        if record.headers:
            event.headers = self._gate.headers(_passed_on(record.headers), event.secrets)
        return event

    def features(self, event: Event, required: bool) -> dict[str, Any] | None:
        assert event.fields is not None
        time = None if event.start == _NEVER else event.start
        is_written = event.time != _NEVER and not event.from_labels and self._change_prefix is None
        features = self._features.read(event.fields, time, event.was_event, is_written)
        if features is None and event.written is not event.fields and self._has_features(event.written):
            features = self._features.read(event.fields, time, True)  # all of them were placeholders
        if features is None and required:
            raise Rejected("empty", CAUSES["empty"] + "; see fields.features and fields.label")
        return features

    def read_id(self, value: Any) -> str | None:
        """An id that comes apart from its record's fields, as its case has it. It may be a list of parts."""
        if len(self._id) == 1:
            return self._id_part(value, self._id[0])
        if isinstance(value, list) and len(value) == len(self._id):
            return joined_id([self._id_part(value[at], name) for at, name in enumerate(self._id)])
        return read_id(value)

    def _id_part(self, value: Any, name: str) -> str | None:
        text, privacy = read_id(value), self._gate.privacy
        return privacy.hash(text) if text is not None and covers(privacy.names, name) else text

    def _fill(self, event: Event, record: Record, fields: dict[str, Any]) -> None:
        event.fields, key = fields, record.key
        if key is not None and len(key) > MAX_KEY_BYTES:
            raise Rejected("too_large", f"the key is over the limit of {MAX_KEY_BYTES:,} bytes")
        names = self._labels_id if event.from_labels else self._id
        is_keyed = self._id_from_key and not event.is_posted
        event.id = self._key_as_id(key) if is_keyed else find_id(fields, names)
        if key and event.id is None:
            event.key = self._gate.key(key, event.secrets)
        event.label = self._labels.read(find(fields, self._label))
        clock = self._labels_time if event.from_labels else self._time
        event.written_time, time = clock.written(fields), clock.read(fields)
        if event.from_labels and time is not None:
            # It was known by the end of its day, or else by its arrival.
            latest = time + clock.slack(fields, time)
            time = event.start if time <= event.start < latest else latest
        if self._change_prefix is not None:
            event.change = find(fields, self._change_prefix + "op")
            if (updated := updated_at(fields, self._change_prefix)) is not None:
                time = read_time(updated)
        if time is not None:
            event.time = event.start = time
        if self._due is not None:
            event.due = _due(self._find(fields, self._due), self._due_format)
        if self._weight is not None:
            event.weight = _weight(self._find(fields, self._weight))
        if event.from_labels:
            self._complete_label(event)
            return
        if self._value is not None:
            event.value = _at_stake(self._value, self._find(fields, self._value), self._decimal, event.label)
        if self._digests:
            event.digest = _digest(fields, self._id)
        if self._copy:
            event.copied = {path: self._copied(fields, path) for path in self._copy}
            if len(msgspec.json.encode(event.copied)) > MAX_COPIED_BYTES:
                raise Rejected("too_large", f"the fields in output.copy are over {MAX_COPIED_BYTES:,} bytes")

    def _has_features(self, written: dict[str, Any]) -> bool:
        try:
            return self._features.read(written) is not None
        except Rejected:
            return True

    def _find(self, fields: dict[str, Any], path: str) -> Any:
        """A field of the features object may be named from that object."""
        value = find_all(fields, path)
        return find_all(fields, self._inner + path) if value is None else value

    def _copied(self, fields: dict[str, Any], path: str) -> Any:
        value = self._find(fields, path)
        return value.partition(" ")[0] if is_hash(value) else value  # without the hashes of its tokens

    def _key_as_id(self, key: bytes | None) -> str | None:
        try:
            return self.read_id(key.decode()) if key else None
        except UnicodeDecodeError:
            raise Rejected("bad_id", "the key is not UTF-8 text, so it cannot be the id") from None

    def _complete_label(self, event: Event) -> None:
        if event.id is None:
            place = "key" if self._id_from_key else f"{' or '.join(map(repr, self._labels_id))} field"
            raise Rejected("no_id", f"the label has no id: its {place} is missing")
        if event.label is None:
            if not self._implied:
                raise Rejected(
                    "no_label",
                    f"the record has no {self._label!r} field; labels.implied would read it as a yes",
                )
            flat = flatten(event.fields or {})
            name = self._labels.gainsaying(
                {key: flat[key] for key in flat if not covers(self._no_verdicts, key)}
            )
            if name is not None:
                raise Rejected(
                    "no_label",
                    f"the record has no {self._label!r} field, and {brief(name)} says no, so labels.implied "
                    "makes no yes of it: name it in fields.label or, if it is no label, in fields.ignore",
                )
            event.label = True


def _due(written: Any, form: str) -> float | None:
    """One that cannot be read is as good as none: the window applies."""
    try:
        return read_as(written, form)
    except Rejected:
        return None


def _at_stake(name: str, written: Any, decimal: str | None, label: Label | None) -> float | None:
    try:
        number = read_number(name, written, decimal)
    except Rejected:
        if label is not None:  # which may have a field of that name, and needs no decision
            return None
        raise Rejected(
            "bad_feature", f"fields.value, {brief(name)}, is no clear number: {brief(written)}"
        ) from None
    return None if number is None else float(max(-HUGE, min(number, HUGE)))


def _digest(fields: dict[str, Any], id_names: tuple[str, ...]) -> bytes:
    """The same for any order and spacing, with or without nulls, and wherever the id is."""
    try:
        return blake2b(_encode_sorted(_said(fields, "", id_names, MAX_DEPTH)), digest_size=8).digest()
    except RecursionError:
        raise too_deep() from None


def _said(fields: dict[str, Any], prefix: str, id_names: tuple[str, ...], depth: int) -> dict[str, Any]:
    said = {}
    for name, value in fields.items():
        if depth and isinstance(value, dict):
            value = _said(value, f"{prefix}{name}.", id_names, depth - 1) or None
        if value is not None and prefix + name not in id_names:
            said[name] = value
    return said


def _weight(written: Any) -> float | None:
    if written is None:
        return None
    try:
        weight = math.nan if isinstance(written, bool) else float(written)
    except (ValueError, TypeError, OverflowError):
        weight = math.nan
    if not 0.0 <= weight <= MAX_WEIGHT:
        raise Rejected("bad_weight", f"the weight {brief(written)} is not a number from 0 to {MAX_WEIGHT:g}")
    return weight


def _passed_on(headers: Headers) -> Headers | None:
    passed, room = [], MAX_HEADER_BYTES
    for name, value in headers:
        size = len(name) + len(value or b"") + 2  # an empty one takes room too
        if size <= room and not name.lower().startswith(_ABOUT_THE_VALUE):
            passed.append((name, value))
            room -= size
    return passed or None
