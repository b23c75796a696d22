"""The daemon's derived features, as a river transformer."""

import logging
from collections import OrderedDict
from collections.abc import Mapping, Sequence
from datetime import date
from hashlib import blake2b
from typing import Any, Self

import msgspec
import numpy as np
from river import base
from river.utils import dataframe

from deciban.config.schema import Fields
from deciban.events.features import FeatureReader
from deciban.events.paths import find
from deciban.events.rejects import Rejected
from deciban.events.values import as_text, read_id, read_time
from deciban.histories import Histories, Seen, Visit, sentence
from deciban.mini_batches import frame_of, listed, rows_of
from deciban.model.values import plain_label, plain_value

log = logging.getLogger(__name__)

_DECODED = frozenset([str, int, float, bool, type(None)])
_TEXT = frozenset([str])
_pack = msgspec.msgpack.encode
# An ensemble's members learn an event one after another, so few need be kept. These take about 15 MB.
_MOST_LEARNED = 10_000


class _Event(msgspec.Struct):
    """An event whose features are kept."""

    inputs: bytes  # packed, which takes a quarter of the memory
    visit: Visit | None
    label: bool | None = None  # what the histories have been told


class _Row(msgspec.Struct, gc=False):
    """An event as it was passed, with the keys by which it is known again."""

    fields: dict[str, Any]
    time: Any  # as written
    open_key: str | None  # None: it has neither an id nor a time
    learned_key: str  # narrower, since an id is free for another event once its label is learned
    source: Any  # the dict or frame that it came in
    position: int


class HistoryTransformer(base.Transformer):
    """Turns raw events into features: each entity's history, the parts of times, and the tokens of text.

    An event is counted when it is first transformed, and keeps those features until a while after its label
    is learned. So however late that is, and however many models share the transformer, each lesson uses what
    the score used. An event is known again by its id, or else by its time and content. One with neither an id
    nor a time is counted only when its label is learned.

    Parameters
    ----------
    entities
        The fields, such as a card or a device, for whose every value a history is kept.
    time
        The field with the event's time: a datetime, ISO 8601 or a Unix time.
    id
        The field that tells one event from another.
    times
        Fields that give their hour, weekday and distance from the event's time.
    text
        Fields that are split into tokens.
    numbers
        Fields that are read as numbers, however they are written.
    max_entities
        A cap on the entity values, past which the longest idle go. What outgrows memory goes to disk.
    max_open
        The most events to keep for their labels. Past it the longest idle go, and are new if they return.

    Examples
    --------
    >>> from deciban import HistoryTransformer
    >>> histories = HistoryTransformer(entities=["card"])
    >>> _ = histories.transform_one({"id": 1, "time": "2025-03-01T09:00", "card": "c7", "amount": 20})
    >>> features = histories.transform_one({"id": 2, "time": "2025-03-01T09:01", "card": "c7", "amount": 104})
    >>> features["card:since_last"], features["card:vs_usual:amount"]
    (60, 5.2)
    >>> histories.sentence("card:vs_usual:amount", 5.2)
    "amount is 5.2 times this card's usual"
    """

    def __init__(
        self,
        entities: Sequence[str] = (),
        time: str = "time",
        id: str = "id",
        times: Sequence[str] = (),
        text: Sequence[str] = (),
        numbers: Sequence[str] = (),
        max_entities: int | None = None,
        max_open: int = 1_000_000,
    ) -> None:
        lists = {"entities": entities, "times": times, "text": text, "numbers": numbers}
        fields = msgspec.convert(lists | {"time": time, "id": id}, Fields)
        self.entities = list(entities)  # river cannot clone an empty tuple
        self.time = time
        self.id = id
        self.times = list(times)
        self.text = list(text)
        self.numbers = list(numbers)
        self.max_entities = max_entities
        self.max_open = max_open
        for name in "max_entities", "max_open":
            if (name, getattr(self, name)) != ("max_entities", None) and not getattr(self, name) >= 1:
                raise ValueError(f"{name} must be at least 1, not {getattr(self, name)!r}")
        self._reader = FeatureReader(fields)
        self._histories = Histories.for_fields(fields, max_entities and int(max_entities))
        self._open: OrderedDict[str, _Event] = OrderedDict()
        self._learned: OrderedDict[str, _Event] = OrderedDict()
        # With no id or time, equal content is no proof of the same event. It must be the same object too.
        self._last_source: Any = None
        self._last_rows: dict[int, tuple[str, _Event]] = {}

    def transform_one(self, x: Mapping[Any, Any]) -> dict[Any, Any]:
        features = self._transform(self._row(x, x))
        _trim(self._open, self.max_open)
        return features

    def transform_many(self, X: Any) -> Any:
        """`transform_one` for each row of a pandas, Polars or Arrow frame, as a frame of the same library.

        If a row is refused, none is counted.
        """
        features = []
        for row in self._checked_rows(X):
            features.append(self._transform(row))
            if row.open_key is None and self._known(row) is None:  # asked again, it would see later rows
                self._turn_to(X)
                self._last_rows[row.position] = row.learned_key, _Event(_pack(features[-1]), None)
        _trim(self._open, max(self.max_open, len(features)))  # its lesson must find the whole frame
        return frame_of(features, like=dataframe.into_frame(X))

    def label_one(self, x: Mapping[Any, Any], y: Any) -> None:
        """Tell the histories a label ahead of its lesson, or another in place of the last.

        Where a no is only known after a window, lessons must wait for it, but a yes can act at once.
        """
        key = self._row(x, x).open_key
        if key is None or key not in self._open:
            raise ValueError(
                "this event waits for no label: it needs an id or a time, and transform_one first"
            )
        self._label(self._open[key], plain_label(y))

    def learn_one(self, x: Mapping[Any, Any], y: Any) -> None:
        self._learn([self._row(x, x)], [plain_label(y)])

    def learn_many(self, X: Any, y: Any) -> None:
        """`learn_one` for each row of a frame. If a row is refused, none is learned."""
        rows, labels = self._checked_rows(X), list(map(plain_label, listed(y)))
        if len(rows) != len(labels):
            raise ValueError(f"X has {len(rows)} rows and y has {len(labels)}")
        self._learn(rows, labels)

    @staticmethod
    def sentence(feature: Any, value: Any) -> str | None:
        """A reason's feature and value in plain words. None if the feature is not derived."""
        return sentence(feature, value)

    def clone(self, new_params: dict[str, Any] | None = None, include_attributes: bool = False) -> Self:
        clone = super().clone(new_params)
        if include_attributes:  # river would copy each attribute, and the compiled ones cannot be
            clone.__setstate__(self.__getstate__() | {"arguments": clone._get_params()})
        return clone

    @property
    def _supervised(self) -> bool:
        return True

    def _row(self, x: Mapping[Any, Any], source: Any, position: int = 0) -> _Row:
        fields = _plain(x)
        try:
            key, time = read_id(_present(fields, self.id)), _present(fields, self.time)
        except Rejected as error:
            raise ValueError(str(error)) from None
        if key is not None and time is not None:
            return _Row(fields, time, key, f"{key} {as_text(time)}", source, position)
        content = _digest(_content(fields))
        if time is not None:
            as_written = _digest(fields)  # the key in older pickles
            key = as_written if as_written in self._open else content
        return _Row(fields, time, key, content, source, position)

    def _checked_rows(self, X: Any) -> list[_Row]:
        rows = [self._row(x, X, position) for position, x in enumerate(rows_of(dataframe.into_frame(X)))]
        for row in rows:
            _pack(self._read(row))  # all that can refuse a row
        return rows

    def _known(self, row: _Row) -> _Event | None:
        if row.open_key is None:
            key, event = self._last_rows.get(row.position, (None, None))
            return event if row.source is self._last_source and key == row.learned_key else None
        if row.open_key in self._open:
            self._open.move_to_end(row.open_key)
            return self._open[row.open_key]
        return self._learned.get(row.learned_key)

    def _transform(self, row: _Row) -> dict[Any, Any]:
        if (event := self._known(row)) is not None:
            return msgspec.msgpack.decode(event.inputs, type=dict)
        seen = self._seen(row)
        if row.open_key is not None:
            self._open[row.open_key] = self._count(seen)
        return seen.inputs

    def _learn(self, rows: list[_Row], labels: list[bool]) -> None:
        for row, label in zip(rows, labels, strict=True):
            event = self._known(row)
            if event is None:
                event = self._count(self._seen(row))
            elif row.open_key is None and event.label is None:  # transformed, but not counted
                event.visit = self._count(self._seen(row)).visit
            self._label(event, label)
            self._turn_to(row.source)
            if row.open_key is None:
                self._last_rows[row.position] = row.learned_key, event
            else:
                self._open.pop(row.open_key, None)
                self._learned[row.learned_key] = event
                self._learned.move_to_end(row.learned_key)
        _trim(self._learned, max(min(self.max_open, _MOST_LEARNED), len(rows)))

    def _turn_to(self, source: Any) -> None:
        if source is not self._last_source:
            self._last_source, self._last_rows = source, {}

    def _seen(self, row: _Row) -> Seen:
        return self._histories.read(*self._read(row))

    def _read(self, row: _Row) -> tuple[dict[str, Any], float | None]:
        """The event's own features, and its time."""
        try:
            if row.time is None:
                return self._reader.read(row.fields | {self.time: None}) or {}, None  # it would refuse NaN
            time = read_time(row.time)
            return self._reader.read(row.fields, time) or {}, time
        except Rejected as error:
            raise ValueError(str(error)) from None

    def _count(self, seen: Seen) -> _Event:
        event = _Event(_pack(seen.inputs), seen.visit)
        if seen.update is not None:
            self._histories.apply(seen.update)
            if any(evicted := self._histories.take_evictions()):
                log.info(
                    "past max_entities: %d entity values were evicted, and %d usuals and meetings", *evicted
                )
        return event

    def _label(self, event: _Event, label: bool) -> None:
        if event.visit is not None and event.label != label:
            if event.label is not None:
                self._histories.apply(event.visit.taken_back(event.label))
            self._histories.apply(event.visit.labelled(label))
        event.label = label

    def __getstate__(self) -> dict[str, Any]:
        """Plain data, so that a pickle does not depend on how the classes are laid out."""
        return {
            "arguments": self._get_params(),
            "histories": list(self._histories.dump()),
            "open": _pack(dict(self._open)),
            "learned": _pack(dict(self._learned)),
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        HistoryTransformer.__init__(self, **state["arguments"])
        self._histories.load(state["histories"])
        for name, events in ("open", self._open), ("learned", self._learned):
            if name in state:  # older pickles have no learned events
                events.update(msgspec.msgpack.decode(state[name], type=dict[str, _Event]))


def _trim(events: OrderedDict[str, _Event], most: int) -> None:
    while len(events) > most:
        events.popitem(last=False)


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
    if type(x) is dict and _DECODED.issuperset(map(type, x.values())) and _TEXT.issuperset(map(type, x)):
        return x
    return {
        str(name): value if type(value) in _DECODED else _decoded(name, value) for name, value in x.items()
    }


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
