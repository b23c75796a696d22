"""What the readers of JSON Lines and of tables have in common."""

from collections.abc import Callable, Container, Sequence
from pathlib import Path
from typing import Literal, Protocol

from msgspec import Struct

from deciban_connectors.contract import ConnectorError, Record

STANDARD_STREAM = "-"
TABLE_SUFFIXES = (".csv", ".tsv", ".parquet")
JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
LISTED_ROWS = 10
PART = 10**12  # in an export of several files, an offset is so many for each file before, and then the row

Paths = str | Sequence[str]  # of files or folders


class Layout(Struct, frozen=True):
    """What a reader must know of the records beforehand. All but the first two concern tables."""

    max_record_bytes: int = 1 << 20
    encoding: str | None = None  # UTF-8
    decimal: str | None = None
    label: str = "label"  # the row that names it is the header
    label_is_implied: bool = False  # so a table needs no such column
    names: tuple[str, ...] = ()  # spellings for headers that differ only in letter case or spaces
    text: tuple[str, ...] = ()  # columns that are never numbers, such as ids
    numbers: tuple[str, ...] = ()  # columns that are never codes; their other text is left for the caller
    times: tuple[str, ...] = ()  # columns that must hold times, the event's own first; dates become ISO 8601
    other_times: tuple[str, ...] = ()  # the same, but they may turn out to hold none
    own_times: tuple[str, ...] = ()  # columns of times that the caller reads itself, so they stay as written
    find_times: bool = False  # so is any column whose dates can be read in one way only
    sample_rows: int | None = None  # read no more than these
    sole_column: str | None = None  # a plain list is a table too, whose column has this name if it has none


class Omission(Struct, frozen=True):
    """A part of a table that is left out."""

    what: Literal["columns", "rows", "cells"]
    why: str
    column: str | None = None
    count: int = 1
    rows: list[int] = []  # the first LISTED_ROWS


class Reading(Struct):
    """How a table was read."""

    columns: dict[str, str] = {}  # such as "numbers" or "dates, day first", by name
    left_out: list[Omission] = []


class Position(Struct, frozen=True):
    """How much of a file was read, with a checksum of it that tells this file from any other."""

    consumed: int = 0  # bytes of JSON Lines, or records of another format
    checksum: int = 0
    lines: int = 0
    in_long_line: bool = False


class Source(Protocol):
    name: str
    parts: list[str]  # its files, if it has several
    live: bool  # a pipe: it has no position, and its records bear their arrival time
    position: Position  # after the last `read`; kept only by a source opened as resumable
    columns: list[str] | None  # a table's
    warnings: list[str]  # after `prepare`: what may not be read as the user meant
    reading: Reading  # after `prepare`; empty for JSON

    def prepare(self, stopping: Callable[[], bool]) -> None:
        """Do the slow work that comes before the first record. If `stopping()`, only `close` may follow."""

    def read(self) -> list[Record] | None:
        """The next records, within a second. None: the input ended."""

    def skip_to(self, position: Position, stopping: Callable[[], bool]) -> bool:
        """Pass over what an earlier run read. False: the file starts differently, or we are stopping."""

    def progress(self) -> float | None:
        """The share of the input that has been read, where that is known."""

    def close(self) -> None: ...


def format_suffix(path: str) -> str:
    """The ending that names a file's format: '.csv' for 'Export.CSV.gz'."""
    return Path(path.lower().removesuffix(".gz")).suffix


def place(offset: int, parts: Sequence[str]) -> str:
    """The number of a line or a row, as an editor shows it."""
    return f"{offset % PART} of {parts[offset // PART]}" if parts else str(offset)


def listed_paths(paths: Paths) -> list[str]:
    return [paths] if isinstance(paths, str) else list(paths)


def name_of(paths: Paths) -> str:
    first, *others = listed_paths(paths)
    return f"{first} and {len(others):,} more" if others else first


def is_gzipped(path: str) -> bool:
    return path.lower().endswith(".gz")


def lies_in(name: str, paths: Container[str]) -> bool:
    """Whether a dotted name is one of `paths`, or inside one."""
    return name in paths or any(name[:at] in paths for at, letter in enumerate(name) if letter == ".")


def changed_file(name: str) -> ConnectorError:
    is_table = format_suffix(name) in TABLE_SUFFIXES
    way_on = "add the new rows to it" if is_table else "feed the new one through standard input"
    return ConnectorError(
        f"{name} does not start with the records that this state has read: give the same file, {way_on}, "
        "or start a new state folder from this one's model (inspect --export, then state.initial_model)"
    )
