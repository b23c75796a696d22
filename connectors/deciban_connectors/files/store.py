"""The state folder: one SQLite database, with each store's tables and how far the run has come.

A store with rows has their table and journal, and any snapshot is replaced at each commit. One without has a
snapshot and the changes since.
"""

import contextlib
import fcntl
import sqlite3
import threading
import weakref
import zlib
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent import futures
from pathlib import Path

import msgspec
from msgspec import Struct

from deciban_connectors.contract import Application, Commit, ConnectorError, SharedStore
from deciban_connectors.disk.rows import Rows
from deciban_connectors.disk.table import Extent, explained
from deciban_connectors.files.inputs import Bookmark
from deciban_connectors.files.sink import Mark
from deciban_connectors.files.source import Position

FORMAT = 3
DATABASE = "state.db"
_OWNED = "cases"  # the name of the partition's store
_ADVICE = "restore the folder from a backup, or move it away to start again"
_FLOOR_BYTES = 1 << 20
_SCHEMA = """
    PRAGMA journal_mode = OFF;
    PRAGMA auto_vacuum = FULL;
    CREATE TABLE head (checksum INTEGER, content BLOB);
"""


class Progress(Struct, frozen=True, forbid_unknown_fields=True):
    """Where the inputs and the outputs stood at a commit."""

    inputs: dict[str, Bookmark] = {}
    outputs: dict[str, Mark] = {}


class _Journal(Struct):
    """A store's table: the parts of its snapshot, which fill `snapshot_bytes`, and then its changes."""

    snapshot_bytes: int = 0
    later_bytes: int = 0
    checksum: int = 0  # runs on through all rows, so that a lost one shows too

    def is_heavy(self) -> bool:
        """Replaced then by a snapshot, its size follows the state, and a commit costs what it changed."""
        return self.later_bytes > max(self.snapshot_bytes, _FLOOR_BYTES)


class _Head(Struct):
    progress: Progress
    journals: dict[str, _Journal]
    rows: dict[str, Extent] = {}  # not before format 3


class _Progress1(Struct):
    position: Position
    scores: Mark
    rejects: Mark


class _Head1(Struct):
    """Format 1 had one input and two outputs."""

    progress: _Progress1
    journals: dict[str, _Journal]

    def lifted(self) -> _Head:
        outputs = {"scores": self.progress.scores, "rejects": self.progress.rejects}
        return _Head(Progress({"events": Bookmark(self.progress.position)}, outputs), self.journals)


class StateFolder:
    """The one writer of a state folder. A long edit of the rows is part of the next commit's transaction."""

    def __init__(self, folder: str, application: Application) -> None:
        self._folder = Path(folder)
        self._application = application
        self._journals: dict[str, _Journal] = {}
        self._rows: dict[str, Rows] = {}
        self._snapshots: dict[str, list[bytes] | None] = {}  # the small ones, as they are stored
        self._version = 0
        self._is_edited = False  # in the open transaction
        self._background = futures.ThreadPoolExecutor(1, "commit")
        self._in_use = threading.Lock()  # the connection
        self._ending: futures.Future[None] | None = None
        self._resources = contextlib.ExitStack()

    @property
    def has_changes(self) -> bool:
        return self._is_edited or any(rows.pending for rows in self._rows.values())

    def restore(self, create: bool = True) -> Progress:
        """Lock the folder and load its state, or store the starting one."""
        path = self._folder / DATABASE
        with _explained(self._folder):
            if not create:
                _require_state(self._folder)
            self._lock()
            if not path.exists():
                self._create(path)
            self._database = self._resources.enter_context(contextlib.closing(_connect(path, "rw")))
            head = _read_head(self._database, self._folder)
            self._database.execute("PRAGMA journal_mode = WAL")  # so that a reader holds up no commit
            self._database.execute("PRAGMA journal_size_limit = 67108864")
            self._database.execute("PRAGMA synchronous = FULL")
            self._database.execute("PRAGMA secure_delete = FAST")  # some builds would write each freed page
            self._database.execute("PRAGMA cache_size = -32768")
            self._journals, self._rows = head.journals, {}
            _load(self._database, self._folder, self._application, head, self._attach)
        return head.progress

    def commit(self, commit: Commit, progress: Progress, flush_outputs: Callable[[], None]) -> None:
        """What only waits for the disk goes on in the background. It is stored once `settle` returns."""
        self.settle()
        if commit.erases:
            flush_outputs()
            self.rewrite(progress)
            return
        with _explained(self._folder), self._writing(progress, flush=False):
            # A page that several commits write is then copied once, at a pause that no caller should feel.
            self._database.execute(f"PRAGMA wal_autocheckpoint = {1000 if commit.is_awaited else 15_000}")
            for name, store in self._application.shared.items():
                entries = [change.data for change in commit.changes if change.store == name]
                if journal := self._journals.get(name):
                    journal.later_bytes += sum(map(len, entries))
                if store.rows is not None:
                    parts = list(store.snapshot())
                    if parts != self._snapshots.get(name):
                        self._replace(name, store, parts)
                elif commit.snapshot or not journal or journal.is_heavy():
                    self._replace(name, store)
                else:
                    self._append(name, entries)
        self._ending = self._background.submit(self._end, flush_outputs)

    def settle(self) -> None:
        """Wait for the last commit, and raise its error."""
        ending, self._ending = self._ending, None
        if ending is not None:
            ending.result()

    def rewrite(self, progress: Progress) -> bool:
        """Keep nothing of what was replaced. False: a reader keeps the old pages from being erased yet."""
        with _explained(self._folder):
            self._database.execute("PRAGMA secure_delete = ON")
            with self._database, self._writing(progress, flush=True):
                for name, store in self._application.shared.items():
                    self._replace(name, store)
            self._database.execute("VACUUM")  # pages in use may hold remains of older rows
            busy, _, _ = self._database.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
            self._database.execute("PRAGMA secure_delete = FAST")
        return not busy

    def close(self) -> None:
        with self._resources, self._background:
            self.settle()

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
        draft = path.with_suffix(".new")
        draft.unlink(missing_ok=True)
        with contextlib.closing(_connect(draft, "rwc")) as self._database:
            self._database.executescript(_SCHEMA)
            for name, store in self._application.shared.items():
                if store.rows is not None:
                    self._attach(name, store.rows, Extent())
            self._application.start()
            with self._database, self._writing(Progress(), flush=False):
                for name, store in self._application.shared.items():
                    self._replace(name, store)
        draft.rename(path)

    def _attach(self, name: str, rows: Rows, extent: Extent) -> None:
        def store_pending() -> None:
            self.settle()
            with _explained(self._folder):
                self._begin()
            rows.commit()
            self._is_edited = True

        rows.attach(self._database, name, extent, str(self._folder), _ADVICE, self._in_use)
        rows.store_pending, self._rows[name] = store_pending, rows

    def _begin(self) -> None:
        if not self._database.in_transaction:
            self._database.execute("BEGIN")

    def _end(self, flush_outputs: Callable[[], None]) -> None:
        flush_outputs()
        with _explained(self._folder), self._in_use:
            self._database.commit()
            self._begin()  # or each row that is read would take and release the file's locks

    @contextlib.contextmanager
    def _writing(self, progress: Progress, flush: bool) -> Iterator[None]:
        """All of a transaction but its end. After an error, closing rolls it back."""
        self._is_edited = False
        self._begin()
        yield
        for rows in self._rows.values():
            rows.commit(flush)
        if _OWNED in self._rows and _OWNED in self._journals:  # it has been turned into rows
            del self._journals[_OWNED]
            self._database.execute(f"DROP TABLE {_OWNED}")
        extents = {name: rows.extent for name, rows in self._rows.items()}
        content = msgspec.msgpack.encode(_Head(progress, self._journals, extents))
        self._database.execute("DELETE FROM head")
        self._database.execute("INSERT INTO head VALUES (?, ?)", (zlib.crc32(content), content))
        if self._version != FORMAT:
            self._database.execute(f"PRAGMA user_version = {FORMAT}")
        self._version = FORMAT

    def _replace(self, name: str, store: SharedStore, parts: list[bytes] | None = None) -> None:
        self._snapshots[name] = parts
        columns = "number INTEGER PRIMARY KEY, checksum INTEGER, content BLOB"
        self._database.execute(f"CREATE TABLE IF NOT EXISTS {name} ({columns})")
        self._database.execute(f"DELETE FROM {name}")
        journal = self._journals[name] = _Journal()
        journal.snapshot_bytes = self._append(
            name, filter(None, store.snapshot() if parts is None else parts)
        )

    def _append(self, name: str, entries: Iterable[bytes]) -> int:
        journal, size = self._journals[name], 0
        for entry in entries:
            journal.checksum = zlib.crc32(entry, journal.checksum)
            self._database.execute(f"INSERT INTO {name} VALUES (NULL, ?, ?)", (journal.checksum, entry))
            size += len(entry)
        return size


def read(folder: str, application: Application) -> Progress:
    """Load the last commit without the lock, beside a running daemon if need be. The rows stay as then."""
    path = Path(folder)

    def attach(name: str, rows: Rows, extent: Extent) -> None:
        if extent.last:  # else they are made from an earlier format, on a disk of their own
            rows.attach(database, name, extent, folder, _ADVICE)
            rows.store_pending = lambda: None

    with _explained(path):
        _require_state(path)
        database = _connect(path / DATABASE, "ro")
        weakref.finalize(application, database.close)
        database.execute("BEGIN")  # all that follows sees one commit
        head = _read_head(database, path)
        _load(database, path, application, head, attach)
        if not any(extent.on_disk for extent in head.rows.values()):
            database.close()
    return head.progress


def _require_state(folder: Path) -> None:
    if not (folder / DATABASE).exists():
        raise ConnectorError(f"there is no state in {folder}: a run with this state folder creates it")


def _connect(path: Path, mode: str) -> sqlite3.Connection:
    return sqlite3.connect(f"{path.absolute().as_uri()}?mode={mode}", uri=True, check_same_thread=False)


def _load(
    database: sqlite3.Connection,
    folder: Path,
    application: Application,
    head: _Head,
    attach: Callable[[str, Rows, Extent], None],
) -> None:
    def entries(name: str) -> Generator[bytes, None, None]:
        if name in head.journals:
            yield from _entries(database, folder, name, head.journals[name])

    if unknown := {*head.journals, *head.rows} - {*application.shared, _OWNED}:
        raise ConnectorError(
            f"the state in {folder} has a store {min(unknown)!r} from a newer release: upgrade"
        )
    for name, store in application.shared.items():
        if store.rows is not None:
            attach(name, store.rows, head.rows.get(name, Extent()))
        with contextlib.closing(entries(name)) as stored:  # if it is refused, a half-read table keeps a lock
            store.restore(_first_bytes(stored, head.journals.get(name, _Journal()).snapshot_bytes))
            for change in stored:
                store.apply(change)
    owned = application.prepare(0, 1)
    attach(_OWNED, owned.rows, head.rows.get(_OWNED, Extent()))
    for entry in entries(_OWNED):
        owned.apply(entry)
    application.assign(0, 1)


def _read_head(database: sqlite3.Connection, folder: Path) -> _Head:
    (version,) = database.execute("PRAGMA user_version").fetchone()
    if version > FORMAT:
        raise ConnectorError(
            f"the state in {folder} has format {version}, from a newer release "
            f"(this one reads up to {FORMAT}): upgrade deciban"
        )
    checksum, content = database.execute("SELECT checksum, content FROM head").fetchone() or (None, None)
    if not isinstance(content, bytes) or zlib.crc32(content) != checksum:
        raise _damaged(folder, "wrong checksum in its head")
    try:
        if version == 1:
            return msgspec.msgpack.decode(content, type=_Head1).lifted()
        head = msgspec.msgpack.decode(content, type=_Head)
    except (ValueError, RecursionError) as error:
        raise _damaged(folder, f"its head cannot be read: {error}") from None
    if version < 2 or (version == 2 and head.rows):
        raise _damaged(folder, "its format number is wrong")
    return head


def _entries(database: sqlite3.Connection, folder: Path, name: str, journal: _Journal) -> Iterator[bytes]:
    running = 0
    for checksum, entry in database.execute(f"SELECT checksum, content FROM {name} ORDER BY number"):
        if not isinstance(entry, bytes) or (running := zlib.crc32(entry, running)) != checksum:
            raise _damaged(folder, f"wrong checksum in its {name}")
        yield entry
    if running != journal.checksum:
        raise _damaged(folder, f"part of its {name} is missing")


def _first_bytes(rows: Iterator[bytes], size: int) -> Iterator[bytes]:
    while size > 0 and (row := next(rows, None)) is not None:
        size -= len(row)
        yield row


def _damaged(folder: Path, cause: str) -> ConnectorError:
    return explained(ValueError(cause), str(folder), _ADVICE)


@contextlib.contextmanager
def _explained(folder: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, sqlite3.Error, UnicodeDecodeError) as error:
        raise explained(error, str(folder), _ADVICE) from None
