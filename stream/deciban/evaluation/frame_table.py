"""A pandas, Polars or Arrow frame as a table, whose values are read as a `Scorer` reads them."""

from collections.abc import Callable, Iterator
from datetime import date
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from deciban.errors import DecibanError
from deciban.events.decode import decode
from deciban.events.encode import as_json, plain
from deciban.events.rejects import Rejected
from deciban_connectors.files.source import Omission
from deciban_connectors.files.tables.header import require_narrow
from deciban_connectors.files.tables.table import Block, block_rows

NAME = "the frame"
_NEVER_NAN = frozenset([str, int, bool, type(None)])
_FIRST_SECOND, _LAST_SECOND = np.datetime64("0001-01-01T00:00:00"), np.datetime64("9999-12-31T23:59:59")


def as_frame(given: Any) -> nw.DataFrame[Any]:
    """A named index of pandas becomes a column, as it does in a file."""
    frame = nw.from_native(given, pass_through=True)
    if frame is given and type(given).__module__.startswith("pyarrow") and hasattr(given, "schema"):
        frame = nw.from_arrow(given, backend="pyarrow")  # a batch, or a stream of them
    if isinstance(frame, nw.LazyFrame):
        frame = frame.collect()
    if not isinstance(frame, nw.DataFrame):
        kind = type(given).__name__
        raise TypeError(f"a backtest takes a pandas, Polars or Arrow frame, or a path, and not a {kind}")
    if (index := nw.maybe_get_index(frame)) is None:
        return frame
    levels = [name for name in index.names if name is not None and name not in frame.columns]
    named = {str(name): index.get_level_values(name) for name in levels}
    with_index: nw.DataFrame[Any] = nw.from_native(frame.to_native().assign(**named))
    return with_index


class FrameTable:
    """Its rows are numbered from 1, and its columns keep their very names."""

    commas_separate = True

    def __init__(self, frame: nw.DataFrame[Any]) -> None:
        require_narrow(NAME, len(frame.columns))
        self.names = self.header = list(map(str, frame.columns))
        if len(set(self.names)) < len(self.names):
            raise DecibanError(f"{NAME} has two columns whose names are the same text: give each its own")
        self.left_out: list[Omission] = []
        self.warnings: list[str] = []
        self._columns = dict(zip(self.names, map(frame.get_column, frame.columns), strict=True))
        self._length = len(frame)
        self.types = {name: _type(column) for name, column in self._columns.items()}

    def survey_blocks(self, names: list[str], stopping: Callable[[], bool]) -> Iterator[Block]:
        return self._blocks(names)

    def blocks(self, *, written: bool) -> Iterator[Block]:
        return self._blocks(self.names)

    def close(self) -> None:
        pass

    def _blocks(self, names: list[str]) -> Iterator[Block]:
        step = block_rows(len(names))
        for start in range(0, self._length, step):
            end = min(start + step, self._length)
            yield Block(
                range(start + 1, end + 1), {name: self._cells(name, start, end) for name in names}, []
            )

    def _cells(self, name: str, start: int, end: int) -> list[Any]:
        try:
            return cells(self._columns[name][start:end])
        except Rejected as error:
            raise DecibanError(f"column {name!r} cannot be read ({error}): convert it, or drop it") from None


def cells(column: nw.Series[Any]) -> list[Any]:
    """`cell` of each value, by the whole column where its type allows. Raises Rejected."""
    dtype = column.dtype
    if dtype == nw.Float32:  # by way of text, 0.1 stays 0.1
        numbers = column.to_numpy()
        if numbers.dtype != np.float32 or np.isinf(numbers).any():
            return list(map(cell, numbers))
        return [it if it == it else None for it in numbers.astype(str).astype(float).tolist()]
    if isinstance(dtype, nw.Datetime) and (texts := _in_iso(column, dtype.time_zone)) is not None:
        return texts
    values = column.to_list()
    if (kinds := set(map(type, values))) <= _NEVER_NAN:
        return values
    if kinds - _NEVER_NAN == {float}:
        return [it if it == it else None for it in values]
    return list(map(cell, values))


def cell(value: Any) -> Any:
    """As a scorer reads it, so that the trained one knows the frame's own rows."""
    if type(value) is float or type(value) in _NEVER_NAN:
        return value if value == value else None
    return plain(value) if isinstance(value, date) else decode(as_json({"": value}))[""]


def _in_iso(column: nw.Series[Any], zone: str | None) -> list[Any] | None:
    """As `isoformat` writes them. None: they have another zone, nanoseconds or a year that Python lacks."""
    if zone not in (None, "UTC"):
        return None
    moments = (column.dt.replace_time_zone(None) if zone else column).to_numpy()
    if moments.dtype.kind != "M":
        return None
    known = moments[is_known := ~np.isnat(moments)]
    seconds, exact = known.astype("M8[s]"), known.astype("M8[us]")
    if not ((seconds >= _FIRST_SECOND) & (seconds <= _LAST_SECOND) & (exact == known)).all():
        return None
    texts = np.datetime_as_string(seconds).astype(object)
    has_fraction = exact != seconds
    texts[has_fraction] = np.datetime_as_string(exact[has_fraction])
    written = np.full(len(moments), None)
    written[is_known] = texts + "+00:00" if zone else texts
    return list(written)


def _type(column: nw.Series[Any]) -> str:
    """In the words of a Parquet file's reader."""
    dtype = column.dtype
    if dtype.is_numeric():
        return "numbers"
    if dtype.is_nested():
        return "lists or nested fields"
    if dtype in (nw.Categorical, nw.Enum, nw.String, nw.Object):  # in pandas, these may hold anything
        is_text = set(map(type, column.drop_nulls().to_list())) <= {str}
        return "text" if is_text else "values as they are"
    readings = {nw.Boolean: "true or false", nw.Duration: "seconds", nw.Date: "dates", nw.Datetime: "dates"}
    return readings.get(type(dtype), "values as they are")
