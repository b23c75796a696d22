"""DuckDB, confined to reading one local file."""

import contextlib
import re
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path
from typing import Any

import duckdb

from deciban_connectors.contract import ConnectorError

Row = tuple[Any, ...]

FILE = "getvariable('file')"  # the file's name, in SQL
_SETTINGS: dict[str, Any] = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "python_enable_replacements": False,
    "threads": 1,
}
UNEVEN = "its quotes or line ends are uneven: close every quote, and end all lines alike"
_PLAIN_WORDS = {
    "not utf-8 encoded": "it is not UTF-8 text: save it as CSV UTF-8",
    "Error when sniffing": UNEVEN,
    "reached an invalid state": UNEVEN,
}


class Stopped(Exception):
    """A query was given up, because the run is stopping."""


class Database:
    def __init__(self, path: str) -> None:
        self.path = path
        self.stopping: Callable[[], bool] = lambda: False
        # DuckDB reads a name as a URL or a glob, and has no escape for every character. So it gets a link.
        self._folder = tempfile.TemporaryDirectory(prefix="deciban-")
        self._link = Path(self._folder.name, "table")
        self._link.symlink_to(Path(path).absolute())
        self._connection = duckdb.connect(config=_SETTINGS | {"temp_directory": f"{self._link}.spill"})
        # Our queries are plain scans, and optimising one takes minutes when it has a thousand columns.
        self._connection.execute("PRAGMA disable_optimizer")
        self._connection.execute("SET enable_progress_bar = false; SET TimeZone = 'UTC'")
        self._connection.execute("SET VARIABLE file = ?", [str(self._link)])

    def all(self, sql: str, *parameters: object) -> list[Row]:
        """The whole of a small result, which may take a pass over the file. Raises Stopped."""
        with self._explained(), ThreadPoolExecutor(1) as pool:
            result = pool.submit(lambda: self._connection.execute(sql, parameters).fetchall())
            try:
                while not wait([result], timeout=0.1).done:
                    if self.stopping():
                        raise Stopped
            finally:
                while not result.done():
                    self._connection.interrupt()
                    wait([result], timeout=0.1)
            return result.result()

    def start(self, sql: str) -> None:
        """Begin a result that `next` streams."""
        with self._explained():
            self._connection.execute(sql)

    def next(self, count: int) -> list[Row]:
        with self._explained():
            return self._connection.fetchmany(count)

    def close(self) -> None:
        self._connection.close()
        self._folder.cleanup()

    @contextlib.contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (duckdb.Error, UnicodeDecodeError) as error:
            cause = _cause(str(error).replace(str(self._link), self.path))
            raise ConnectorError(f"cannot read {self.path}: {cause}") from None


def _cause(message: str) -> str:
    """One line of DuckDB's page of advice, without the row itself, which may be private."""
    for phrase, cause in _PLAIN_WORDS.items():
        if phrase in message:
            return cause
    line = re.search(r"CSV Error on Line: (\d+)", message)
    if line is None:
        return message.split("Error: ")[-1].splitlines()[0]
    fault = re.search(r"^(Expected Number of Col|Value with unterminated|Maximum line size).*", message, re.M)
    return f"line {line[1]} is malformed" + (f" ({fault[0].rstrip('.')})" if fault else "")
