"""Each row's score and inputs, as frames of the caller's kind."""

import importlib.util
import zlib
from array import array
from collections.abc import Iterable, Iterator
from typing import Any

import msgspec
import narwhals.stable.v2 as nw

from deciban.mini_batches import frame_of
from deciban.names import LABELS
from deciban.scoring.fates import Fate
from deciban_connectors.contract import Record

_LIBRARIES = ("pandas", "polars", "pyarrow")
_REASON = nw.Struct({"feature": nw.String, "value": nw.String, "log_odds": nw.Float64, "text": nw.String})
_COLUMNS = {
    "id": nw.String(),
    "probability": nw.Float64(),
    "decision": nw.String(),
    "reasons": nw.List(_REASON),
}


class Rows:
    """They are kept compressed until asked for, since an event has dozens of inputs."""

    def __init__(self) -> None:
        self._offsets = array("q")  # of every row, in order
        self._only_labels: set[int] = set()
        self._scores: list[bytes] = []
        self._inputs: list[bytes] = []

    def counting(self, records: Iterable[Record]) -> Iterator[Record]:
        for record in records:
            self._offsets.append(record.offset)
            yield record

    def note(self, batch: list[Fate]) -> None:
        scores, inputs = [], []
        for fate in batch:
            record, score = fate.record, fate.score
            if record is None or record.input == LABELS:
                continue
            if score is not None:
                scores.append(
                    (record.offset, fate.id, score.probability, score.decision or None, score.reasons)
                )
                inputs.append((record.offset, fate.inputs))
            elif isinstance(record.value, bytes) and record.decoded.label is not None and not fate.reject:
                self._only_labels.add(record.offset)  # such a line of JSON is no row
        self._scores.append(_packed(scores))
        self._inputs.append(_packed(inputs))

    def scores(self, like: nw.DataFrame[Any] | None, ids: nw.Series[Any] | None) -> Any:
        """`ids` are the caller's own, in place of the text that is published."""
        rows = self._in_order(self._scores, (None, None, None, None))
        like = _blank(len(rows)) if like is None else like
        columns = {name: [row[at] for row in rows] for at, name in enumerate(_COLUMNS)}
        if like.implementation.is_pandas_like():
            frame = nw.get_native_namespace(like).DataFrame(columns, index=nw.maybe_get_index(like))
        else:
            columns["reasons"] = [it and list(map(_in_text, it)) for it in columns["reasons"]]
            frame = nw.from_dict(columns, _COLUMNS, backend=like.implementation).to_native()
        return frame if ids is None else nw.from_native(frame).with_columns(id=ids).to_native()

    def features(self, like: nw.DataFrame[Any] | None) -> Any:
        rows = [inputs for (inputs,) in self._in_order(self._inputs, ({},))]
        return frame_of(rows, _blank(len(rows)) if like is None else like)

    def _in_order(self, parts: list[bytes], unscored: tuple[Any, ...]) -> list[Any]:
        found = {row[0]: row[1:] for part in parts for row in msgspec.msgpack.decode(zlib.decompress(part))}
        return [found.get(offset, unscored) for offset in self._offsets if offset not in self._only_labels]


def _packed(rows: list[Any]) -> bytes:
    return zlib.compress(msgspec.msgpack.encode(rows), 1)


def _in_text(reason: dict[str, Any]) -> dict[str, Any]:
    """A typed column has one type for all features' values, so any that is not text is written as JSON."""
    for key in "feature", "value":
        if not isinstance(reason[key], str | None):
            reason[key] = msgspec.json.encode(reason[key]).decode()
    return reason | {"text": reason.get("text")}


def _blank(length: int) -> nw.DataFrame[Any]:
    """For a file's rows: a frame of the first library that is installed."""
    for name in _LIBRARIES:
        if importlib.util.find_spec(name):
            return nw.from_dict({"row": list(range(length))}, backend=importlib.import_module(name))
    raise ImportError(f"the rows of a file are given as a frame: install one of {', '.join(_LIBRARIES)}")
