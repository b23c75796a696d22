"""The daemon's derived features, as a river transformer."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import msgspec
from river import base
from river.utils import dataframe

from deciban.config.schema import Fields
from deciban.histories import sentence
from deciban.known_events import KnownEvents, Passed
from deciban.mini_batches import frame_of, listed, rows_of
from deciban.model.values import plain_label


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
        self._events = KnownEvents(fields, time, id, max_entities and int(max_entities), max_open)

    def transform_one(self, x: Mapping[Any, Any]) -> dict[Any, Any]:
        return self._events.transform_one(x)

    def transform_many(self, X: Any) -> Any:
        """`transform_one` for each row of a pandas, Polars or Arrow frame, as a frame of the same library.

        If a row is refused, none is counted. A column of mixed types is `object` in pandas,
        `Object` in Polars and a union in Arrow.
        """
        return frame_of(self._events.transform_many(self._checked(X)), like=dataframe.into_frame(X))

    def label_one(self, x: Mapping[Any, Any], y: Any) -> None:
        """Tell the histories a label ahead of its lesson, or another in place of the last.

        Where a no is only known after a window, lessons must wait for it, but a yes can act at once.
        """
        self._events.label_one(x, plain_label(y))

    def learn_one(self, x: Mapping[Any, Any], y: Any) -> None:
        self._events.learn_one(x, y if type(y) is bool else plain_label(y))

    def learn_many(self, X: Any, y: Any) -> None:
        """`learn_one` for each row of a frame. If a row is refused, none is learned."""
        rows, labels = self._checked(X), list(map(plain_label, listed(y)))
        if len(rows) != len(labels):
            raise ValueError(f"X has {len(rows)} rows and y has {len(labels)}")
        self._events.learn_many(rows, labels)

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

    def _checked(self, X: Any) -> list[Passed]:
        return self._events.checked(rows_of(dataframe.into_frame(X)), X)

    def __getstate__(self) -> dict[str, Any]:
        return {"arguments": self._get_params()} | self._events.dump()

    def __setstate__(self, state: dict[str, Any]) -> None:
        HistoryTransformer.__init__(self, **state["arguments"])
        self._events.load(state)
