"""DuckDB, confined to reading one local file."""

import contextlib
import glob
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import duckdb

from deciban_connectors.contract import ConnectorError

Row = tuple[Any, ...]

_BATCH_CELLS = 1 << 15
_SETTINGS: dict[str, Any] = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "python_enable_replacements": False,
    "temp_directory": "",
    "threads": 1,
}
_UNEVEN = "its quotes or line ends are uneven: close every quote, and end all lines alike"
_PLAIN_WORDS = {
    "not utf-8 encoded": "it is not UTF-8 text: save it as CSV UTF-8",
    "Error when sniffing": _UNEVEN,
    "reached an invalid state": _UNEVEN,
}


def query(path: str, sql: str, **parameters: object) -> Iterator[list[Row]]:
    """Stream the rows of `sql`, in which $path is the file, in batches of a bounded size."""
    # DuckDB reads a relative name as a URL or a home folder where it can, and any name as a glob.
    literal_path = glob.escape(str(Path(path).absolute()))
    try:
        with contextlib.closing(duckdb.connect(config=_SETTINGS)) as database:
            database.execute("SET enable_progress_bar = false; SET TimeZone = 'UTC'")
            result = database.execute(sql, {"path": literal_path, **parameters})
            size = max(_BATCH_CELLS // len(result.description), 1)
            while rows := result.fetchmany(size):
                yield rows
    except (duckdb.Error, UnicodeDecodeError) as error:
        raise ConnectorError(f"cannot read {path}: {_cause(str(error))}") from None


def _cause(message: str) -> str:
    """One line of DuckDB's page of advice, without the row itself, which may be private."""
    line = re.search(r"CSV Error on Line: (\d+)", message)
    for phrase, cause in _PLAIN_WORDS.items():
        if phrase in message:
            return cause
    if line is None:
        return message.split("Error: ")[-1].splitlines()[0]
    fault = re.search(r"^(Expected Number of Col|Value with unterminated|Maximum line size).*", message, re.M)
    return f"line {line[1]} is malformed" + (f" ({fault[0].rstrip('.')})" if fault else "")
