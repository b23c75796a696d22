"""Several files, or a folder of them, as one export."""

import contextlib
import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from urllib.parse import unquote

from deciban_connectors.contract import ConnectorError, Record
from deciban_connectors.files.counted import CountedSource
from deciban_connectors.files.source import (
    JSON_SUFFIXES,
    LISTED_ROWS,
    PART,
    TABLE_SUFFIXES,
    Omission,
    Source,
    format_suffix,
)
from deciban_connectors.files.tables.header import loosely
from deciban_connectors.files.tables.table import Block, Table

_NO_VALUE = "__HIVE_DEFAULT_PARTITION__"


def files_of(paths: Sequence[str]) -> list[str]:
    """Each folder is replaced by its files."""
    files = [file for path in paths for file in (_files_in(Path(path)) if Path(path).is_dir() else [path])]
    kinds = {".json" if (it := format_suffix(file)) in JSON_SUFFIXES else it: file for file in files}
    if len(kinds) > 1:
        raise ConnectorError(f"{' and '.join([*kinds.values()][:2])} differ in format, so are not one export")
    if len({Path(file).resolve() for file in files}) < len(files):
        raise ConnectorError("one of the files is named twice, so its rows would count twice")
    return files


def _files_in(folder: Path) -> list[str]:
    """In the order of their names. As in Hadoop, one that starts with _ or . holds no data."""
    if Path(folder, "_delta_log").exists():
        raise ConnectorError(f"{folder} is a Delta table, whose files hold old versions too: export it")
    files = [
        str(path)
        for path in folder.rglob("*")
        if path.is_file()
        and path.stat().st_size
        and not any(part.startswith(("_", ".")) for part in path.relative_to(folder).parts)
    ]
    known = [file for file in files if format_suffix(file) in TABLE_SUFFIXES + JSON_SUFFIXES]
    if not files:
        raise ConnectorError(f"the folder {folder} holds no file to read")
    return sorted(known or files, key=lambda file: re.sub(r"\d+", lambda it: it[0].zfill(20), file))


class TableInParts:
    """Its columns are surveyed over all parts, so that each is read in one way. One is open at a time."""

    def __init__(self, files: list[str], open_table: Callable[[str], Table]) -> None:
        self._files, self._open = files, open_table
        self.types: dict[str, str] = {}
        self.left_out: list[Omission] = []
        self.warnings: list[str] = []
        self._table: Table | None = None
        # Hive and Spark write a partition's column only into the name of its folder, as date=2025-03-01.
        self._in_paths = [
            dict(unquote(it).split("=", 1) for it in Path(file).parent.parts if "=" in it) for file in files
        ]
        for number, table in self._tables():
            if not number:
                self.header, self.commas_separate = table.header, table.commas_separate
                self._own = table.names
            elif odd := set(map(loosely, table.names)) ^ set(map(loosely, self._own)):
                self.close()
                raise ConnectorError(
                    f"only one of {files[0]} and {files[number]} has the column {min(odd)!r}, "
                    "so they are not one export"
                )
            for name, own in self._spellings(table).items() if table.types else ():
                if self.types.setdefault(name, table.types[own]) != table.types[own]:
                    self.types[name] = "values as they are"
        partitions = dict.fromkeys(name for each in self._in_paths for name in each if name not in self._own)
        self.names = [*self._own, *partitions]
        self.types |= dict.fromkeys(partitions if self.types else (), "text")

    def survey_blocks(self, names: list[str], stopping: Callable[[], bool]) -> Iterator[Block]:
        for number, table in self._tables():
            own = [spelled for name, spelled in self._spellings(table).items() if name in names]
            yield from self._placed(number, table, table.survey_blocks(own, stopping))
            self.warnings += [it for it in table.warnings if it not in self.warnings]
            for it in table.left_out:
                self._leave_out(it, number)

    def blocks(self, *, written: bool) -> Iterator[Block]:
        for number, table in self._tables():
            yield from self._placed(number, table, table.blocks(written=written))

    def close(self) -> None:
        if self._table is not None:
            self._table.close()
        self._table = None

    def _tables(self) -> Iterator[tuple[int, Table]]:
        for number, file in enumerate(self._files):
            self.close()
            self._table = self._open(file)
            yield number, self._table

    def _spellings(self, table: Table) -> dict[str, str]:
        """The part's own name for each column."""
        by_loose = {loosely(name): name for name in table.names}
        return {name: name if name in table.names else by_loose[loosely(name)] for name in self._own}

    def _placed(self, number: int, table: Table, blocks: Iterator[Block]) -> Iterator[Block]:
        spellings, in_path = self._spellings(table), self._in_paths[number]
        for block in blocks:
            cells = {name: block.cells[own] for name, own in spellings.items() if own in block.cells}
            for name in self.names[len(spellings) :]:
                cells[name] = [None if in_path.get(name) == _NO_VALUE else in_path.get(name)] * len(
                    block.numbers
                )
            yield Block([number * PART + row for row in block.numbers], cells, block.written)

    def _leave_out(self, new: Omission, number: int) -> None:
        same = [it for it in self.left_out if (it.what, it.why, it.column) == (new.what, new.why, new.column)]
        rows = [row for it in same for row in it.rows] + [number * PART + row for row in new.rows]
        count = new.count + sum(it.count for it in same if it.what != "columns")
        self.left_out = [it for it in self.left_out if it not in same]
        self.left_out.append(Omission(new.what, new.why, new.column, count, rows[:LISTED_ROWS]))


class JsonInParts(CountedSource):
    def __init__(
        self, name: str, files: list[str], open_file: Callable[[str], Source], resumable: bool
    ) -> None:
        super().__init__(name, resumable)
        self.parts, self._open, self._done = files, open_file, 0
        self._resources = contextlib.ExitStack()
        self._batches = self._read_batches()

    def prepare(self, stopping: Callable[[], bool]) -> None:
        """Find any damage before a part of the export is in stored state."""
        for _ in self._read_batches() if self._resumable else ():
            if stopping():
                return

    def progress(self) -> float | None:
        return self._done / len(self.parts)

    def close(self) -> None:
        self._resources.close()

    def _read_batches(self) -> Iterator[tuple[list[Record], list[str]]]:
        for number, file in enumerate(self.parts):
            self.close()
            self._done = number
            source = self._resources.enter_context(contextlib.closing(self._open(file)))
            for records in filter(None, iter(source.read, None)):
                for record in records:
                    record.offset += number * PART
                yield records, [ascii(record.value) for record in records if self._resumable]
