"""Open an input with the reader that its name calls for."""

import stat
from pathlib import Path

from deciban_connectors.contract import ConnectorError
from deciban_connectors.files.lines import LineSource
from deciban_connectors.files.source import TABLE_SUFFIXES, Layout, Source, format_suffix


def open_source(path: str, layout: Layout, *, resumable: bool = False) -> Source:
    try:
        if format_suffix(path) not in TABLE_SUFFIXES:
            return LineSource(path, layout.max_record_bytes, resumable)
        if not stat.S_ISREG(Path(path).stat().st_mode):
            raise ConnectorError(f"cannot read {path}: a table must be a file, not a folder or a pipe")
    except OSError as error:
        raise ConnectorError(f"cannot read {path}: {error.strerror}") from None
    from deciban_connectors.files.tables.source import TableSource  # DuckDB is slow to import

    return TableSource(path, layout, resumable)
