"""The connector for files and pipes.

A commit with a state folder has three steps, and a kill between any two loses and doubles nothing:

1. Append the scores and the rejects to their files.
2. Flush both to the disk.
3. Store the lessons, the changes to cases, the input position and both files' lengths in one transaction.

A resumed run cuts the files back to the stored lengths and reads on from the stored position.
"""

import contextlib
import logging
from collections.abc import Callable
from pathlib import Path

from deciban_connectors.contract import Batch, Commit, ConnectorError, State, Status
from deciban_connectors.files import store
from deciban_connectors.files.paths import refuse_shared_files
from deciban_connectors.files.reading import open_source
from deciban_connectors.files.sink import Sink
from deciban_connectors.files.source import TABLE_SUFFIXES, Layout, changed_file, format_suffix, lies_in

log = logging.getLogger(__name__)


class FileConnector:
    """`source` and `output` are paths, or "-". Rejects go to standard error unless they have a path."""

    def __init__(
        self,
        source: str,
        output: str,
        *,
        rejects: str | None = None,
        state_dir: str | None = None,
        layout: Layout | None = None,
    ) -> None:
        self._source_path = source
        self._output_path = output
        self._rejects_path = rejects
        self._state_dir = state_dir
        self._layout = layout or Layout()
        self._store: store.Store | None = None
        self._status = Status()
        self._resources = contextlib.ExitStack()

    def open(self, state: State, stopping: Callable[[], bool]) -> None:
        self._check_paths()
        with contextlib.ExitStack() as resources:
            self._source = open_source(self._source_path, self._layout, resumable=bool(self._state_dir))
            resources.callback(self._source.close)
            self._stored = self._restore(state, resources)
            if self._resume_source(stopping):
                self._open_sinks(stopping, resources)
                self._store_commit(Commit())  # an output may be new, and must be known before it is written
                self._status = Status(ready=True, shards=(0,))
            self._resources = resources.pop_all()

    def poll(self) -> Batch | None:
        records = self._source.read() if self._status.ready else None
        if records is None:
            return None
        return Batch(records, caught_up=(0,) if self._source.live and not records else ())

    def commit(self, commit: Commit) -> bool:
        self._scores.write(commit.scores)
        self._rejects.write(commit.rejects)
        if not self._source.live or commit != Commit():  # a quiet pipe costs the disk nothing
            self._store_commit(commit)
        return True

    def status(self) -> Status:
        return self._status

    def source_name(self, from_labels: bool) -> str:
        return self._source_path

    def close(self) -> None:
        self._status = Status()
        self._resources.close()

    def _check_paths(self) -> None:
        outputs = {"output": self._output_path, "rejects file": self._rejects_path}
        for role, path in outputs.items():
            if path and format_suffix(path) in TABLE_SUFFIXES:
                raise ConnectorError(f"the {role} is written as JSON Lines: name it .jsonl, not {path}")
        database = self._state_dir and str(Path(self._state_dir, store.DATABASE))
        refuse_shared_files(self._source_path, {**outputs, "state": database})

    def _restore(self, state: State, resources: contextlib.ExitStack) -> store.Progress:
        if not self._state_dir:
            state.reset([0], 1)
            state.load_model(None)
            return store.Progress()
        self._store = store.Store(self._state_dir, state)
        resources.callback(self._store.close)
        return self._store.restore()

    def _resume_source(self, stopping: Callable[[], bool]) -> bool:
        self._source.prepare(stopping)
        position = self._stored.position
        if stopping():
            return False
        self._warn()
        if self._source.live or not position.consumed:
            return True
        log.info("resuming %s after record %d", self._source.name, position.lines)
        if self._source.skip_to(position, stopping):
            return True
        if stopping():
            return False
        raise changed_file(self._source.name)

    def _warn(self) -> None:
        for warning in self._source.warnings:
            log.warning("%s", warning)
        columns, label = self._source.columns, self._layout.label
        if columns is not None and not lies_in(label, columns):
            listed = ", ".join(map(repr, columns))
            log.warning("no column is %r, so nothing is learned: set --label to one of %s", label, listed)

    def _open_sinks(self, stopping: Callable[[], bool], resources: contextlib.ExitStack) -> None:
        self._scores = Sink.open(self._output_path, stopping)
        resources.callback(self._scores.close)
        if self._rejects_path:
            self._rejects = Sink.open(self._rejects_path, stopping)
        else:
            self._rejects = Sink.on_descriptor(2, "standard error", stopping)
        resources.callback(self._rejects.close)
        self._scores.rewind(self._stored.scores)
        self._rejects.rewind(self._stored.rejects)

    def _store_commit(self, commit: Commit) -> None:
        if self._store:
            position = self._stored.position if self._source.live else self._source.position
            self._store.commit(commit, store.Progress(position, self._scores.sync(), self._rejects.sync()))


def read_state(state_dir: str, state: State) -> dict[str, int]:
    """Load a folder's last commit into `state`, and say how far it had come. Disturbs no running daemon."""
    progress = store.read(state_dir, state)
    return {"input_lines": progress.position.lines, "output_bytes": progress.scores.length}
