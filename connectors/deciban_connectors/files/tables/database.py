"""DuckDB, confined to reading one local file."""

import contextlib
import re
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import duckdb

from deciban_connectors.contract import ConnectorError

Row = tuple[Any, ...]

BATCH_CELLS = 1 << 15
_SETTINGS: dict[str, Any] = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "python_enable_replacements": False,
    "threads": 1,
}
_UNEVEN = "its quotes or line ends are uneven: close every quote, and end all lines alike"
_PLAIN_WORDS = {
    "not utf-8 encoded": "it is not UTF-8 text: save it as CSV UTF-8",
    "Error when sniffing": _UNEVEN,
    "reached an invalid state": _UNEVEN,
}


class QuotedLineBreak(ConnectorError):
    """DuckDB's usual scanner cannot pad short rows in a file that has a line break inside a cell."""


def query(path: str, sql: str, memory_limit: str = "4GB", **parameters: object) -> Iterator[list[Row]]:
    """Stream the rows of `sql`, in which $path is the file, in batches of a bounded size."""
    try:
        with contextlib.ExitStack() as stack:
            link = stack.enter_context(_plain_name(path))
            settings = _SETTINGS | {"memory_limit": memory_limit, "temp_directory": f"{link}.spill"}
            database = stack.enter_context(duckdb.connect(config=settings))
            database.execute("SET enable_progress_bar = false; SET TimeZone = 'UTC'")
            result = database.execute(sql, {"path": link, **parameters})
            size = max(BATCH_CELLS // len(result.description), 1)
            while rows := result.fetchmany(size):
                yield rows
    except (duckdb.Error, UnicodeDecodeError) as error:
        kind = QuotedLineBreak if "in conjunction with quoted new lines" in str(error) else ConnectorError
        raise kind(f"cannot read {path}: {_cause(str(error).replace(link, path))}") from None


@contextlib.contextmanager
def _plain_name(path: str) -> Iterator[str]:
    """A link to the file. DuckDB reads a name as a URL or a glob, and has no escape for every character."""
    with tempfile.TemporaryDirectory(prefix="deciban-") as folder:
        link = Path(folder, "table")
        link.symlink_to(Path(path).absolute())
        yield str(link)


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
