"""The connector for files and pipes.

A commit with a state folder has three steps, and a kill between any two loses and doubles nothing:

1. Append the outputs to their files.
2. Flush them to the disk.
3. Store the changes to the stores, the inputs' positions and the outputs' lengths in one transaction.

If nobody awaits it, the disk's part of 2 and 3 overlaps the next batch.
A resumed run cuts the files back to the stored lengths and reads on from the stored positions.
"""

import contextlib
import logging
import math
import time
from collections.abc import Callable, Container, Mapping
from pathlib import Path

from deciban_connectors.contract import (
    Application,
    Batch,
    Commit,
    ConnectorError,
    Record,
    RetriableError,
    Rewritten,
    Status,
)
from deciban_connectors.files import store
from deciban_connectors.files.inputs import Inputs
from deciban_connectors.files.paths import refuse_shared_files
from deciban_connectors.files.reading import open_source
from deciban_connectors.files.sink import Mark, Sink
from deciban_connectors.files.source import (
    TABLE_SUFFIXES,
    Layout,
    Paths,
    Source,
    format_suffix,
    lies_in,
    name_of,
)

log = logging.getLogger(__name__)

_RETRY_SECONDS = 0.5
_BATCH_SECONDS = 0.4  # with its commit, which grows with it once the state outgrows memory
_FEWEST_RECORDS, _MOST_RECORDS = 500, 1_000_000


class FileConnector:
    """Each input and output has a path, or "-". An output with None goes to standard error.

    The inputs named in `unsorted` need not be in the order of their times.
    """

    def __init__(
        self,
        inputs: Mapping[str, Paths],
        outputs: Mapping[str, str | None],
        *,
        state_dir: str | None = None,
        layout: Layout | None = None,
        unsorted: Container[str] = (),
    ) -> None:
        self._input_paths = inputs
        self._output_paths = outputs
        self._state_dir = state_dir
        self._layout = layout or Layout()
        self._unsorted = unsorted
        self._folder: store.StateFolder | None = None
        self._status = Status()
        self._limit, self._handed_out, self._handed_out_at = _MOST_RECORDS, 0, 0.0
        self._batch: list[Record] = []
        self._resources = contextlib.ExitStack()

    def open(self, application: Application, stopping: Callable[[], bool]) -> None:
        self._check_paths()
        with contextlib.ExitStack() as resources:
            # Refused state leaves a pipe untouched, and a missing input makes no folder.
            has_state = self._state_dir and Path(self._state_dir, store.DATABASE).exists()
            stored = self._restore(application, resources) if has_state else None
            sources = {name: self._open_source(path, resources) for name, path in self._input_paths.items()}
            self._live = any(source.live for source in sources.values())
            self._stored = stored or self._restore(application, resources)
            for source in sources.values():
                source.prepare(stopping)
            self._inputs = Inputs(sources, application.decode, self._unsorted)
            if not stopping():
                self._warn(list(sources.values()))
                self._inputs.resume(self._stored.inputs, stopping)
            if not stopping():
                self._open_sinks(stopping, resources)
                self._store_commit(Commit())  # an output may be new, and must be known before it is written
                self._note_health(None)
            self._resources = resources.pop_all()

    def poll(self, until: float = math.inf, most: int | None = None) -> Batch | None:
        self._handed_out = 0
        try:
            records = self._inputs.read(most or self._limit, most is not None) if self._status.ready else None
        except RetriableError as error:
            self._note_health(str(error))
            time.sleep(_RETRY_SECONDS)
            return Batch([])
        if records is None:
            self._settle()
            return None
        self._note_health(None)
        self._batch, self._handed_out, self._handed_out_at = records, len(records), time.monotonic()
        quiet = self._live and not records and len(self._input_paths) == 1
        return Batch(records, caught_up=(0,) if quiet else ())

    def commit(self, commit: Commit) -> bool:
        if commit.left:
            self._inputs.put_back(self._batch[-commit.left :])
        self._batch = []
        self._settle()
        for name, sink in self._sinks.items():
            sink.write(commit.outputs.get(name, []))
        has_moved = self._handed_out and not self._live
        if commit or has_moved or (self._folder and self._folder.has_changes):  # quiet costs the disk nothing
            self._store_commit(commit)
        if self._handed_out >= _FEWEST_RECORDS:
            rate = self._handed_out / max(time.monotonic() - self._handed_out_at, 1e-3)
            self._limit = min(max(int(rate * _BATCH_SECONDS), _FEWEST_RECORDS), _MOST_RECORDS)
        return True

    def status(self) -> Status:
        return self._status

    def source_name(self, input_name: str) -> str:
        return name_of(self._input_paths[input_name])

    def close(self) -> None:
        self._status = Status()
        with self._resources:
            self._settle()

    def _note_health(self, problem: str | None) -> None:
        if problem and not self._status.problem:
            log.warning("%s; the input waits", problem)
        self._status = Status(ready=True, partitions=(0,), problem=problem, has_state=True)

    def _check_paths(self) -> None:
        (_, source), *other_inputs = self._input_paths.items() or [("", ())]
        (_, output), *other_outputs = self._output_paths.items()
        outputs = {"output": output} | {f"{name} file": path for name, path in other_outputs}
        for role, path in outputs.items():
            if path and format_suffix(path) in TABLE_SUFFIXES:
                raise ConnectorError(f"the {role} is written as JSON Lines: name it .jsonl, not {path}")
        database = self._state_dir and str(Path(self._state_dir, store.DATABASE))
        inputs = {f"{name} file": name_of(path) for name, path in other_inputs}
        refuse_shared_files(source, {**inputs, **outputs, "state": database})

    def _open_source(self, path: Paths, resources: contextlib.ExitStack) -> Source:
        source = open_source(path, self._layout, resumable=bool(self._state_dir))
        resources.callback(source.close)
        if source.live and self._state_dir and len(self._input_paths) > 1:
            raise ConnectorError(
                f"{source.name} is a pipe, so a stop would lose the records that wait to be merged with "
                "the other input: save it as a file, or run without a state folder"
            )
        return source

    def _restore(self, application: Application, resources: contextlib.ExitStack) -> store.Progress:
        if not self._state_dir:
            application.start()
            application.assign(0, 1)
            return store.Progress()
        self._folder = store.StateFolder(self._state_dir, application)
        resources.callback(self._folder.close)
        return self._folder.restore()

    def _warn(self, sources: list[Source]) -> None:
        for source in sources:
            for warning in source.warnings:
                log.warning("%s", warning)
        columns, label = sources[-1].columns if sources else None, self._layout.label
        if columns is not None and not (lies_in(label, columns) or self._layout.label_is_implied):
            listed = ", ".join(map(repr, columns))
            log.warning("no column is %r, so nothing is learned: set --label to one of %s", label, listed)

    def _open_sinks(self, stopping: Callable[[], bool], resources: contextlib.ExitStack) -> None:
        self._sinks: dict[str, Sink] = {}
        for name, path in self._output_paths.items():
            sink = Sink.open(path, stopping) if path else Sink.on_descriptor(2, "standard error", stopping)
            self._sinks[name] = resources.enter_context(contextlib.closing(sink))
        for name, sink in self._sinks.items():
            sink.rewind(self._stored.outputs.get(name, Mark()))

    def _store_commit(self, commit: Commit) -> None:
        if self._folder:
            inputs = self._stored.inputs | self._inputs.bookmarks()
            outputs = {name: sink.mark() for name, sink in self._sinks.items()}
            self._folder.commit(commit, store.Progress(inputs, outputs), self._flush_outputs)
            if commit.is_awaited or self._live:
                self._settle()

    def _flush_outputs(self) -> None:
        for sink in self._sinks.values():
            sink.sync()

    def _settle(self) -> None:
        if self._folder:
            self._folder.settle()


def read_state(state_dir: str, application: Application) -> dict[str, int]:
    """Load a folder's last commit, and say how far it had come. Disturbs no running daemon."""
    progress = store.read(state_dir, application)
    lines = sum(bookmark.position.lines + bookmark.records for bookmark in progress.inputs.values())
    return {"input_lines": lines, "output_bytes": next(iter(progress.outputs.values()), Mark()).length}


def rewrite_state(state_dir: str, application: Application, change: Callable[[], None]) -> Rewritten:
    """Load a stopped daemon's folder, call `change`, and store the result. Says what became of the old."""
    with contextlib.closing(store.StateFolder(state_dir, application)) as folder:
        progress = folder.restore(create=False)
        change()
        if folder.rewrite(progress):
            return Rewritten(True, f"The old state is gone from {state_dir}.")
    stays = f"Another process is reading {state_dir}, so the old state stays in its files until the next run."
    return Rewritten(False, stays)
