"""Open an input with the reader that its name calls for."""

from deciban_connectors.contract import ConnectorError
from deciban_connectors.files.lines import LineSource
from deciban_connectors.files.source import Layout, Source


def open_source(path: str, layout: Layout, *, resumable: bool = False) -> Source:
    try:
        return LineSource(path, layout.max_record_bytes, resumable)
    except OSError as error:
        raise ConnectorError(f"cannot read {path}: {error.strerror}") from None
