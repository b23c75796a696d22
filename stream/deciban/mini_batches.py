"""From a pandas, Polars or Arrow frame to rows, and back."""

from collections.abc import Iterator, Sequence
from itertools import accumulate, chain, repeat
from typing import Any

import narwhals.stable.v2 as nw
from narwhals.dtypes import DType

_EXACT = 2**53  # a float holds every integer up to this
_BLOCK_ROWS = 16_384  # that are taken out of pandas at a time, which is slow to slice
_TURNED_ROWS = 128  # that are turned into columns at a time, so that they stay in the cache


def rows_of(frame: nw.DataFrame[Any]) -> Iterator[dict[Any, Any]]:
    if not frame.columns:
        return ({} for _ in range(len(frame)))
    if not frame.implementation.is_pandas():
        return frame.iter_rows(named=True)
    native = frame.to_native()
    blocks = (native.iloc[start : start + _BLOCK_ROWS] for start in range(0, len(frame), _BLOCK_ROWS))
    rows = (zip(*[_values(column) for _, column in block.items()], strict=True) for block in blocks)
    return map(dict, map(zip, repeat(list(native.columns)), chain.from_iterable(rows)))


def _values(column: Any) -> list[Any]:
    """What iterating over a column of pandas gives, which for text is ten times as slow."""
    dtype = getattr(column.dtype, "categories", column).dtype
    is_text = dtype.type is str or dtype == "object"
    values: list[Any] = column.astype(object).tolist() if is_text else list(column)
    return values


def listed(column: Any) -> list[Any]:
    return list(column.to_pylist() if hasattr(column, "to_pylist") else column)  # Arrow yields wrappers


def frame_of(rows: Sequence[dict[str, Any]], like: nw.DataFrame[Any]) -> Any:
    """A frame of `like`'s library, with its index. A key that a row lacks is a missing value."""
    library = nw.get_native_namespace(like)
    columns = _columns(rows)
    if like.implementation.is_pandas_like():
        return library.DataFrame(columns, index=nw.maybe_get_index(like))
    if not columns:
        return like.drop(like.columns).to_native()  # which keeps the number of rows
    if like.implementation.is_polars():
        return library.DataFrame({name: _polars(library, values) for name, values in columns.items()})
    return library.table({name: _arrow(library, values) for name, values in columns.items()})


def _columns(rows: Sequence[dict[str, Any]]) -> dict[str, list[Any]]:
    columns: dict[str, list[Any]] = {}
    for start in range(0, len(rows), _TURNED_ROWS):
        block = rows[start : start + _TURNED_ROWS]
        if not columns.keys() >= set().union(*block):
            new = dict.fromkeys(chain.from_iterable(block))
            columns |= {name: [None] * start for name in new if name not in columns}
        for name, column in columns.items():
            column += map(dict.get, block, repeat(name))
    return columns


def _dtype(values: list[Any]) -> DType | None:
    """None if no one type holds them all: left to guess, a library would turn 1 into "1", or True into 1."""
    kinds = set(map(type, values)) - {type(None)}
    if kinds == {list}:
        inner = _dtype(_tokens(values))
        return None if inner is None else nw.List(inner)
    if kinds == {int, float} and all(abs(value) <= _EXACT for value in values if type(value) is int):
        return nw.Float64()
    if len(kinds) > 1:
        return None
    return {bool: nw.Boolean, int: nw.Int64, float: nw.Float64, str: nw.String}[next(iter(kinds), str)]()


def _tokens(lists: list[Any]) -> list[Any]:
    return [token for tokens in lists for token in tokens or ()]


def _polars(pl: Any, values: list[Any]) -> Any:
    if (dtype := _dtype(values)) is None:
        return pl.Series(values, dtype=pl.Object)
    return nw.new_series("", values, dtype, backend=pl).to_native()


def _arrow(pa: Any, values: list[Any]) -> Any:
    if (dtype := _dtype(values)) is not None:
        return nw.new_series("", values, dtype, backend=pa).to_native().combine_chunks()
    kinds = list(dict.fromkeys(type(value) for value in values if value is not None))
    if kinds == [list]:
        offsets = list(accumulate((len(value or ()) for value in values), initial=0))
        missing = pa.array([value is None for value in values])
        return pa.ListArray.from_arrays(offsets, _arrow(pa, _tokens(values)), mask=missing)
    codes = pa.array([0 if value is None else kinds.index(type(value)) for value in values], pa.int8())
    members = [_arrow(pa, [value if type(value) is kind else None for value in values]) for kind in kinds]
    return pa.UnionArray.from_sparse(codes, members)
