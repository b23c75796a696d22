"""Open an input with the reader that its name, or else its first lines, call for."""

import contextlib
import re
import stat
from functools import partial
from pathlib import Path

from deciban_connectors.contract import ConnectorError
from deciban_connectors.files.document import DocumentSource, is_document
from deciban_connectors.files.lines import LineSource
from deciban_connectors.files.parts import JsonInParts, TableInParts, files_of
from deciban_connectors.files.source import (
    JSON_SUFFIXES,
    STANDARD_STREAM,
    TABLE_SUFFIXES,
    Layout,
    Paths,
    Source,
    format_suffix,
    listed_paths,
    name_of,
)
from deciban_connectors.files.tables.dialect import NotATable
from deciban_connectors.files.tables.source import TableSource, open_table
from deciban_connectors.files.text import TextFile, explained

_OPENING_CHARACTERS = 1 << 14
# A line that starts an object, or the frame of a schema registry.
_JSON_LINE = re.compile(r"^[\ufeff \t]*\{|\A\x00", re.MULTILINE)


def open_source(paths: Paths, layout: Layout, *, resumable: bool = False) -> Source:
    name, files = name_of(paths), files_of(listed_paths(paths))
    if files == [name]:
        return _open_file(name, layout, resumable)
    with contextlib.closing(_open_file(files[0], layout, False)) as first:
        if first.columns is None:
            return JsonInParts(name, files, partial(_open_file, layout=layout, resumable=False), resumable)
    source = TableSource(name, layout, resumable, TableInParts(files, partial(open_table, layout=layout)))
    source.parts = files
    return source


def _open_file(path: str, layout: Layout, resumable: bool) -> Source:
    suffix = format_suffix(path)
    with explained(path, layout.encoding):
        is_file = path != STANDARD_STREAM and stat.S_ISREG(Path(path).stat().st_mode)
        if suffix in TABLE_SUFFIXES:
            if not is_file:
                raise ConnectorError(f"cannot read {path}: a table must be a file, not a pipe")
            return TableSource(path, layout, resumable)
        opening = _opening(path, layout.encoding) if is_file else ""
        if is_document(opening):
            return DocumentSource(path, layout, resumable)
        if opening and suffix not in JSON_SUFFIXES and not _JSON_LINE.search(opening):
            with contextlib.suppress(NotATable):
                return TableSource(path, layout, resumable)
        return LineSource(path, layout, resumable)


def _opening(path: str, encoding: str | None) -> str:
    # A gzip file that is cut short may still have whole lines.
    with contextlib.suppress(EOFError), contextlib.closing(TextFile(path, encoding)) as file:
        return file.text.read(_OPENING_CHARACTERS)
    return ""
