"""The events that a `HistoryTransformer` has met: each is counted once, and keeps its features."""

import logging
from collections import OrderedDict
from collections.abc import Iterable, Mapping
from datetime import date
from hashlib import blake2b
from typing import Any

import msgspec
import numpy as np

from deciban.config.schema import Fields
from deciban.events.features import FeatureReader
from deciban.events.paths import find
from deciban.events.rejects import Rejected
from deciban.events.values import as_text, read_id, read_time
from deciban.histories.histories import Histories, Seen
from deciban.histories.updates import Visit
from deciban.model.row import Row, Slots
from deciban.model.values import plain_value

log = logging.getLogger("deciban.transformer")

_pack, _unpack = msgspec.msgpack.Encoder().encode, msgspec.msgpack.Decoder(dict).decode
# An ensemble's members learn an event one after another, so few need be kept. These take about 10 MB.
MOST_LEARNED = 10_000


class _Pickled(msgspec.Struct):
    inputs: bytes
    visit: Visit | None
    label: bool | None = None


class Known:
    """An event whose features are kept: its own as MessagePack, and the derived ones as a row's data."""

    def __init__(self, given: bytes, derived: bytes, slots: Slots | None, visit: Visit | None) -> None:
        self.given, self.derived, self.slots, self.visit = given, derived, slots, visit
        self.label: bool | None = None  # what the histories have been told

    def features(self) -> dict[str, Any]:
        return Row(_unpack(self.given), self.slots, self.derived).features()


class Passed:
    """An event as it was passed, with the keys by which it is known again."""

    def __init__(self, fields: dict[str, Any], source: Any, position: int) -> None:
        self.fields = fields
        self.source, self.position = source, position  # the dict or frame that it came in
        self.time: Any = None  # as written
        self.open_key: str | None = None  # None: it has neither an id nor a time
        self.learned_key = ""  # narrower, since an id is free for another event once its label is learned


class KnownEvents:
    def __init__(self, fields: Fields, time: str, id: str, max_entities: int | None, max_open: float) -> None:
        self._time, self._id, self._is_capped, self._max_open = time, id, max_entities is not None, max_open
        self._reader = FeatureReader(fields)
        self._histories = Histories.for_fields(fields, max_entities)
        self._open: OrderedDict[str, Known] = OrderedDict()
        self._learned: OrderedDict[str, Known] = OrderedDict()
        # With no id or time, equal content is no proof of the same event. It must be the same object too.
        self._last_source: Any = None
        self._last_rows: dict[int, tuple[str, Known]] = {}

    def transform_one(self, x: Mapping[Any, Any]) -> dict[Any, Any]:
        features = self._transform(self._passed(x, x, 0))
        _trim(self._open, self._max_open)
        return features

    def transform_many(self, events: list[Passed]) -> list[dict[Any, Any]]:
        features = []
        for event in events:
            features.append(self._transform(event))
            if event.open_key is None and self._known(event) is None:  # asked again, it would see later rows
                self._turn_to(event.source)
                self._last_rows[event.position] = (
                    event.learned_key,
                    Known(_pack(features[-1]), b"", None, None),
                )
        _trim(self._open, max(self._max_open, len(events)))  # its lesson must find the whole frame
        return features

    def label_one(self, x: Mapping[Any, Any], label: bool) -> None:
        key = self._passed(x, x, 0).open_key
        if key is None or key not in self._open:
            raise ValueError(
                "this event waits for no label: it needs an id or a time, and transform_one first"
            )
        self._label(self._open[key], label)

    def learn_one(self, x: Mapping[Any, Any], label: bool) -> None:
        self._learn(self._passed(x, x, 0), label)
        _trim(self._learned, min(self._max_open, MOST_LEARNED))

    def learn_many(self, events: list[Passed], labels: list[bool]) -> None:
        for event, label in zip(events, labels, strict=True):
            self._learn(event, label)
        _trim(self._learned, max(min(self._max_open, MOST_LEARNED), len(events)))

    def checked(self, rows: Iterable[Mapping[Any, Any]], frame: Any) -> list[Passed]:
        events = [self._passed(x, frame, position) for position, x in enumerate(rows)]
        for event in events:
            _pack(self._read(event))  # all that can refuse a row
        return events

    def dump(self) -> dict[str, Any]:
        """Plain data, so that a pickle does not depend on how the classes are laid out."""
        state: dict[str, Any] = {"histories": list(self._histories.dump())}
        for name, events in ("open", self._open), ("learned", self._learned):
            pickled = {}
            for key, known in events.items():
                pickled[key] = _Pickled(_pack(known.features()), known.visit, known.label)
            state[name] = _pack(pickled)
        return state

    def load(self, state: dict[str, Any]) -> None:
        self._histories.load(state["histories"])
        for name, events in ("open", self._open), ("learned", self._learned):
            if name in state:  # older pickles have no learned events
                for key, pickled in msgspec.msgpack.decode(state[name], type=dict[str, _Pickled]).items():
                    events[key] = known = Known(pickled.inputs, b"", None, pickled.visit)
                    known.label = pickled.label

    def _passed(self, x: Mapping[Any, Any], source: Any, position: int) -> Passed:
        fields = _plain(x)
        event = Passed(fields, source, position)
        try:
            event.open_key, event.time = read_id(_present(fields, self._id)), _present(fields, self._time)
        except Rejected as error:
            raise ValueError(str(error)) from None
        if event.open_key is not None and event.time is not None:
            event.learned_key = f"{event.open_key} {as_text(event.time)}"
            return event
        event.learned_key = _digest(_content(fields))
        if event.time is not None:
            as_written = _digest(fields)  # the key in older pickles
            event.open_key = as_written if as_written in self._open else event.learned_key
        return event

    def _known(self, event: Passed) -> Known | None:
        if event.open_key is None:
            key, known = self._last_rows.get(event.position, (None, None))
            return known if event.source is self._last_source and key == event.learned_key else None
        if event.open_key in self._open:
            self._open.move_to_end(event.open_key)
            return self._open[event.open_key]
        return self._learned.get(event.learned_key)

    def _transform(self, event: Passed) -> dict[Any, Any]:
        known = self._known(event)
        if known is not None:
            return known.features()
        seen = self._seen(event)
        if event.open_key is not None:
            self._open[event.open_key] = self._count(seen)
        row = seen.row
        return row.features() if row.data else row.features().copy()  # which may be part of the event

    def _learn(self, event: Passed, label: bool) -> None:
        known = None if event.open_key is None else self._open.pop(event.open_key, None)
        if known is None:
            known = self._known(event)
        if known is None:
            known = self._count(self._seen(event))
        elif event.open_key is None and known.label is None:  # transformed, but not counted
            known.visit = self._count(self._seen(event)).visit
        self._label(known, label)
        self._turn_to(event.source)
        if event.open_key is None:
            self._last_rows[event.position] = event.learned_key, known
        else:
            self._learned[event.learned_key] = known
            self._learned.move_to_end(event.learned_key)

    def _turn_to(self, source: Any) -> None:
        if source is not self._last_source:
            self._last_source, self._last_rows = source, {}

    def _seen(self, event: Passed) -> Seen:
        features, time = self._read(event)
        return self._histories.read(features, time)

    def _read(self, event: Passed) -> tuple[dict[str, Any], float | None]:
        """The event's own features, and its time."""
        try:
            if event.time is None:
                return self._reader.read(event.fields | {self._time: None}) or {}, None  # it would refuse NaN
            time = read_time(event.time)
            return self._reader.read(event.fields, time) or {}, time
        except Rejected as error:
            raise ValueError(str(error)) from None

    def _count(self, seen: Seen) -> Known:
        row, update = seen.row, seen.update
        known = Known(_pack(row.given), row.data, row.slots, seen.visit)
        if update is not None:
            self._histories.apply(update)
            if self._is_capped and any(evicted := self._histories.take_evictions()):
                log.info(
                    "past max_entities: %d entity values were evicted, and %d usuals and meetings", *evicted
                )
        return known

    def _label(self, known: Known, label: bool) -> None:
        if known.visit is not None and known.label != label:
            if known.label is not None:
                self._histories.apply(known.visit.taken_back(known.label))
            self._histories.apply(known.visit.labelled(label))
        known.label = label


def _trim(events: OrderedDict[str, Known], most: float) -> None:
    while len(events) > most:
        events.popitem(False)


def _present(fields: dict[str, Any], path: str) -> Any:
    value = find(fields, path)
    return value if value == value else None  # NaN is how pandas writes a gap


def _content(value: Any) -> Any:
    """Without what a frame changes: it fills gaps with None or NaN, and makes floats of whole numbers."""
    if type(value) is dict:
        return {name: _content(v) for name, v in sorted(value.items()) if v is not None and v == v}
    if type(value) is list:
        return list(map(_content, value))
    return int(value) if type(value) is float and value.is_integer() else value


def _digest(fields: dict[str, Any]) -> str:
    return blake2b(repr(sorted(fields.items())).encode(), digest_size=16).hexdigest()


def _plain(x: Mapping[Any, Any]) -> dict[str, Any]:
    """An event as the daemon would have decoded it."""
    if type(x) is dict and _is_plain(x):
        return x
    return {str(name): value if _is_scalar(value) else _decoded(name, value) for name, value in x.items()}


def _is_plain(fields: dict[Any, Any]) -> bool:
    for name, value in fields.items():  # noqa: SIM110 (a generator would not compile to C)
        if type(name) is not str or not _is_scalar(value):
            return False
    return True


def _is_scalar(value: Any) -> bool:
    kind = type(value)
    return kind is str or kind is int or kind is float or kind is bool or value is None


def _decoded(name: Any, value: Any) -> Any:
    if isinstance(value, Mapping):
        return _plain(value)
    if isinstance(value, (list, tuple, np.ndarray)):
        return [_decoded(name, item) for item in value]
    if isinstance(value, (set, frozenset)):
        return sorted([_decoded(name, item) for item in value], key=repr)
    if isinstance(value, np.datetime64):
        return None if np.isnat(value) else str(value)
    if isinstance(value, date):
        return value.isoformat() if value == value else None  # pandas' NaT is a date
    return value if isinstance(value, int) else plain_value(name, value)
