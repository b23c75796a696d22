"""The state folder: one SQLite database that holds both journals and how far the run has come."""

import contextlib
import fcntl
import sqlite3
import zlib
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import msgspec
from msgspec import Struct, field

from deciban_connectors.contract import Commit, ConnectorError, State
from deciban_connectors.files.sink import Mark
from deciban_connectors.files.source import Position

FORMAT = 1
DATABASE = "state.db"
_SMALLEST_JOURNAL_BYTES = 1 << 20  # a shorter journal is never worth a new snapshot
_MODEL, _CASES = "model", "cases"
_SCHEMA = f"""
    PRAGMA auto_vacuum = FULL;
    PRAGMA user_version = {FORMAT};
    CREATE TABLE head (checksum INTEGER, content BLOB);
    CREATE TABLE {_MODEL} (number INTEGER PRIMARY KEY, checksum INTEGER, content BLOB);
    CREATE TABLE {_CASES} (number INTEGER PRIMARY KEY, checksum INTEGER, content BLOB);
"""


class Progress(Struct, frozen=True):
    """Where the input and the outputs stood at a commit."""

    position: Position = field(default_factory=Position)
    scores: Mark = field(default_factory=Mark)
    rejects: Mark = field(default_factory=Mark)


class _Journal(Struct):
    checksum: int = 0  # runs on through all entries, so that a lost one shows too
    snapshot_bytes: int = 0
    later_bytes: int = 0


class _Head(Struct):
    progress: Progress
    journals: dict[str, _Journal]


class Store:
    """The one writer of a state folder."""

    def __init__(self, folder: str, state: State) -> None:
        self._folder = Path(folder)
        self._state = state
        self._journals = {_MODEL: _Journal(), _CASES: _Journal()}
        self._resources = contextlib.ExitStack()

    def restore(self) -> Progress:
        """Lock the folder and load its state, or store the starting one."""
        path = self._folder / DATABASE
        with _explained(self._folder):
            self._lock()
            if not path.exists():
                self._create(path)
            self._database = self._resources.enter_context(_connect(path, "rw"))
            head = _load(self._database, self._folder, self._state)
            self._database.execute("PRAGMA journal_mode = WAL")  # so that a reader holds up no commit
            self._database.execute("PRAGMA journal_size_limit = 16777216")
            self._database.execute("PRAGMA synchronous = FULL")
        self._journals = head.journals
        return head.progress

    def commit(self, commit: Commit, progress: Progress) -> None:
        with _explained(self._folder), self._database:
            self._extend(_MODEL, commit.lessons, lambda: [self._state.dump_model()])
            self._extend(_CASES, [entry for _, entry in commit.case_changes], self._dump_cases)
            self._write_head(progress)

    def close(self) -> None:
        self._resources.close()

    def _lock(self) -> None:
        self._folder.mkdir(parents=True, exist_ok=True)
        lock = self._resources.enter_context((self._folder / "lock").open("ab"))
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise ConnectorError(
                f"the state folder {self._folder} is in use by another process: stop it or use another folder"
            ) from None

    def _create(self, path: Path) -> None:
        """Build the database under another name, so that an empty one is always damage and never a start."""
        if path.with_name(f"{DATABASE}-wal").exists():
            raise _damaged(self._folder, f"{DATABASE} is missing")
        self._state.reset([0], 1)
        self._state.load_model(None)
        draft = path.with_suffix(".new")
        draft.unlink(missing_ok=True)
        with _connect(draft, "rwc") as self._database, self._database:
            self._database.executescript("PRAGMA journal_mode = OFF;" + _SCHEMA)
            self._replace(_MODEL, [self._state.dump_model()])
            self._write_head(Progress())
        draft.rename(path)

    def _dump_cases(self) -> Iterator[bytes]:
        return self._state.dump_cases(0)

    def _extend(self, name: str, entries: list[bytes], snapshot: Callable[[], Iterable[bytes]]) -> None:
        journal = self._journals[name]
        journal.later_bytes += sum(map(len, entries))
        if journal.later_bytes > max(journal.snapshot_bytes, _SMALLEST_JOURNAL_BYTES):
            self._replace(name, snapshot())
        else:
            self._append(name, entries)

    def _replace(self, name: str, snapshot: Iterable[bytes]) -> None:
        self._database.execute(f"DELETE FROM {name}")
        journal = self._journals[name] = _Journal()
        journal.snapshot_bytes = self._append(name, snapshot)

    def _append(self, name: str, entries: Iterable[bytes]) -> int:
        journal, size = self._journals[name], 0
        for entry in entries:
            journal.checksum = zlib.crc32(entry, journal.checksum)
            self._database.execute(f"INSERT INTO {name} VALUES (NULL, ?, ?)", (journal.checksum, entry))
            size += len(entry)
        return size

    def _write_head(self, progress: Progress) -> None:
        content = msgspec.msgpack.encode(_Head(progress, self._journals))
        self._database.execute("DELETE FROM head")
        self._database.execute("INSERT INTO head VALUES (?, ?)", (zlib.crc32(content), content))


def read(folder: str, state: State) -> Progress:
    """Load the last commit without the lock, beside a running daemon if need be."""
    path = Path(folder) / DATABASE
    with _explained(path.parent):
        if not path.exists():
            raise ConnectorError(f"there is no state in {folder}: a run with this state folder creates it")
        with _connect(path, "ro") as database:
            return _load(database, path.parent, state).progress


def _connect(path: Path, mode: str) -> contextlib.closing[sqlite3.Connection]:
    return contextlib.closing(sqlite3.connect(f"{path.absolute().as_uri()}?mode={mode}", uri=True))


def _load(database: sqlite3.Connection, folder: Path, state: State) -> _Head:
    with database:
        database.execute("BEGIN")  # all that follows sees one commit
        (version,) = database.execute("PRAGMA user_version").fetchone()
        if version > FORMAT:
            raise ConnectorError(
                f"the state in {folder} has format {version}, from a newer release "
                f"(this one reads up to {FORMAT}): upgrade deciban"
            )
        checksum, content = database.execute("SELECT checksum, content FROM head").fetchone() or (None, None)
        if not isinstance(content, bytes) or zlib.crc32(content) != checksum:
            raise _damaged(folder, "wrong checksum in its head")
        head = msgspec.msgpack.decode(content, type=_Head)
        state.reset([0], 1)
        for number, entry in enumerate(_entries(database, folder, _MODEL, head)):
            (state.learn if number else state.load_model)(entry)
        for entry in _entries(database, folder, _CASES, head):
            state.load_cases(0, entry)
        return head


def _entries(database: sqlite3.Connection, folder: Path, name: str, head: _Head) -> Iterator[bytes]:
    running = 0
    for checksum, entry in database.execute(f"SELECT checksum, content FROM {name} ORDER BY number"):
        if not isinstance(entry, bytes) or (running := zlib.crc32(entry, running)) != checksum:
            raise _damaged(folder, f"wrong checksum in its {name}")
        yield entry
    if running != head.journals[name].checksum:
        raise _damaged(folder, f"part of its {name} is missing")


def _damaged(folder: Path, cause: str) -> ConnectorError:
    return ConnectorError(
        f"the state in {folder} is damaged ({cause}): restore the folder from a backup, "
        "or move it away to start again"
    )


@contextlib.contextmanager
def _explained(folder: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, sqlite3.Error, UnicodeDecodeError) as error:
        code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_CORRUPT) & 0xFF
        if isinstance(error, OSError):
            cause = error.strerror
        elif code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR):
            raise _damaged(folder, ascii(str(error))[1:-1]) from None
        else:
            cause = str(error)
        raise ConnectorError(
            f"cannot use the state folder {folder} ({cause}): its last commit is intact, "
            "so check the disk's free space and the folder's permissions, and run again"
        ) from None
