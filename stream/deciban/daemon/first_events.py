"""The daemon's look at its first events."""

import logging
from collections.abc import Iterable

from deciban.config.schema import Fields
from deciban.events.doubts import Doubts
from deciban.events.event import Event
from deciban.events.sample import Sample
from deciban_connectors.contract import Record

log = logging.getLogger(__name__)

_EVENTS = 1_000
_EARLY_EVENTS = 100  # so that a quiet stream hears of its values soon
_CELLS = 300_000


class FirstEvents:
    """Logs each doubt once. `decimal` is `input.decimal`."""

    def __init__(self, fields: Fields, decimal: str | None = None) -> None:
        self._fields, self._decimal = fields, decimal
        self._events, self._labels = Sample(), Sample()
        self._said: set[str] = set()
        self._seen: set[Event] = set()  # a batch that was cut short brings its last records again
        self._is_looking = True

    def note(self, records: list[Record]) -> None:
        """They are decoded, so their private values are hashed."""
        for record in records:
            if not self._is_looking:
                return
            event = record.decoded
            sample = self._labels if event.from_labels else self._events
            if event.fields and sample.cells < _CELLS and event not in self._seen:
                self._seen.add(event)
                sample.add(record, event.fields)
                if len(self._events.records) == _EVENTS or self._events.cells >= _CELLS:
                    self.warn()
                elif len(sample.records) == _EARLY_EVENTS and not event.from_labels:
                    self._say(self._doubts().about_values())

    def warn(self) -> None:
        """After enough events, or at the end of the input."""
        self._say(self._doubts().warnings(self._labels.records))
        self._events, self._labels, self._is_looking = Sample(), Sample(), False
        self._seen.clear()

    def _doubts(self) -> Doubts:
        return Doubts(self._events, self._fields, self._decimal)

    def _say(self, warnings: Iterable[str]) -> None:
        for warning in warnings:
            if warning not in self._said:
                self._said.add(warning)
                log.warning("%s", warning)
