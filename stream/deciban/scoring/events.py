"""A record, read through the `fields` of the config."""

from typing import Any

from deciban.config.schema import Fields
from deciban.scoring.decode import decode
from deciban.scoring.labels import LabelReader
from deciban.scoring.limits import MAX_KEY_BYTES
from deciban.scoring.paths import covers, find
from deciban.scoring.private import Privacy
from deciban.scoring.rejects import Rejected
from deciban.scoring.values import read_id, read_time
from deciban_connectors.contract import Record


class Event:
    """The features are left in `fields` until needed: those of a label are never read."""

    fields: dict[str, Any]  # private values are hashed
    id: str | None
    label: bool | None
    time: float | None  # Unix seconds, from the time field alone
    written_time: Any  # the time field as it came, for the output


class EventReader:
    def __init__(self, fields: Fields, implied: bool = False) -> None:
        self._id = fields.id
        self._id_from_key = fields.id_from_key
        self._time = fields.time
        self._label = fields.label
        self._labels = LabelReader(fields.positive, fields.negative)
        self._implied = implied
        self.privacy = Privacy(fields) if fields.private else None

    def read(self, record: Record) -> Event:
        key = record.key
        if key is not None and len(key) > MAX_KEY_BYTES:
            raise Rejected("too_large", f"the key is over the limit of {MAX_KEY_BYTES:,} bytes")
        fields = decode(record.value)
        if self.privacy is not None:
            fields = self.privacy.mask(fields)
        event = Event()
        event.fields = fields
        event.id = self._key_as_id(key) if self._id_from_key else read_id(find(fields, self._id))
        event.label = self._labels.read(find(fields, self._label))
        event.written_time = written = find(fields, self._time)
        event.time = None if written is None else read_time(written)
        if record.from_labels:
            self._complete_label(event)
        return event

    def _key_as_id(self, key: bytes | None) -> str | None:
        try:
            text = read_id(key.decode()) if key else None
        except UnicodeDecodeError:
            raise Rejected("bad_id", "the key is not UTF-8 text, so it cannot be the id") from None
        if text is not None and self.privacy is not None and covers(self.privacy.names, self._id):
            return self.privacy.hash(text)
        return text

    def _complete_label(self, event: Event) -> None:
        if event.id is None:
            place = "key" if self._id_from_key else f"{self._id!r} field"
            raise Rejected("no_id", f"the label has no id: its {place} is missing")
        if event.label is None:
            if not self._implied:
                raise Rejected(
                    "no_label",
                    f"the record has no {self._label!r} field; labels.implied would read it as a yes",
                )
            event.label = True
