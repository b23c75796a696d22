import contextlib
import errno
import os
import random
import sqlite3
import threading

import pytest

from deciban_connectors.contract import ConnectorError
from deciban_connectors.files.connector import FileConnector, read_state
from tests.contract.ledger import Ledger
from tests.files.helpers import echo


class Run:
    def __init__(self, folder, name="in.jsonl"):
        self.source, self.output, self.folder = folder / name, folder / "out.jsonl", folder / "st ate?#"
        self.database = self.folder / "state.db"

    def __call__(self, appended=b"", state=None):
        with self.source.open("ab") as file:
            file.write(appended)
        return echo(self.source, self.output, state, state_dir=self.folder)


@pytest.fixture
def run(tmp_path):
    return Run(tmp_path)


def test_a_line_still_being_written_waits_for_the_next_run(run, caplog):
    run(b'{"n":1}\n{"n"')
    assert run.output.read_bytes() == b'{"n":1}\n' and "line 2" in caplog.text
    run(b":2}")  # whole, though its line end has not come
    assert run.output.read_bytes() == b'{"n":1}\n{"n":2}\n'
    state = run(b'\n{"n":3}\n')
    assert [(record.offset, record.value) for record in state.records] == [(3, b'{"n":3}')]


def test_a_table_that_has_grown_goes_on(tmp_path):
    run = Run(tmp_path, "in.csv")
    run(b"a,b\n1,x\n2,y\n")
    assert [(record.offset, record.value) for record in run(b"3,z\n").records] == [(4, {"a": 3, "b": "z"})]
    assert run().records == []


@pytest.mark.parametrize("name", ["in.jsonl", "in.csv"])
@pytest.mark.parametrize("change", ["middle", "first", "shorter"])
def test_a_different_file_is_refused_and_nothing_is_touched(tmp_path, name, change):
    run = Run(tmp_path, name)
    content = b"a,b\n" + b"1,x\n" * 100 + b"2,y\n" + b"1,x\n" * 100
    run(content)
    written = run.output.read_bytes()
    changed = {"middle": content.replace(b"y", b"z"), "first": b"c" + content[1:], "shorter": content[:-4]}
    run.source.write_bytes(changed[change])
    with pytest.raises(ConnectorError, match="does not start with the records"):
        run()
    assert run.output.read_bytes() == written


def test_output_past_the_last_commit_is_cut_off(run):
    run(b"{}\n")
    run.output.write_bytes(b'{}\n{"half')
    run(b"[]\n")
    assert run.output.read_bytes() == b"{}\n[]\n"


def test_another_output_file_is_refused_but_a_new_one_is_started(run, caplog):
    run(b"{}\n")
    run.output.write_bytes(b"someone else's\n")
    with pytest.raises(ConnectorError, match="not the file that this state has been writing"):
        run(b"[]\n")
    assert run.output.read_bytes() == b"someone else's\n"
    run.output.unlink()
    run()
    assert run.output.read_bytes() == b"[]\n" and "only the records from here on" in caplog.text


def test_a_run_into_a_pipe_does_not_forget_the_output_file(run):
    run(b"{}\n")
    echo(run.source, "/dev/null", state_dir=run.folder)
    run(b"[]\n")
    assert run.output.read_bytes() == b"{}\n[]\n"


def test_a_state_that_wrote_only_to_a_pipe_replaces_no_file(run):
    run.source.write_bytes(b"{}\n")
    echo(run.source, "/dev/null", state_dir=run.folder)
    run.output.write_bytes(b"someone else's\n")
    with pytest.raises(ConnectorError, match="not the file that this state has been writing"):
        run()
    assert run.output.read_bytes() == b"someone else's\n"


def test_a_second_user_of_the_folder_is_refused_before_it_touches_the_output(run):
    run(b"{}\n")
    first = FileConnector({"events": str(run.source)}, {"scores": "-"}, state_dir=str(run.folder))
    with contextlib.closing(first):
        first.open(Ledger(), lambda: False)
        with pytest.raises(ConnectorError, match="in use by another process"):
            run(b"[]\n")
        assert run.output.read_bytes() == b"{}\n"
    assert run().model == ["{}", "[]"]


@pytest.mark.parametrize(
    ("statement", "cause"),
    [
        ("PRAGMA user_version = 99", "newer release.*upgrade"),
        ("DELETE FROM head", "damaged.*backup"),
        ("DELETE FROM model WHERE number = 2", "damaged.*backup"),
        ("DELETE FROM cases_journal WHERE number = 1", "damaged.*backup"),
        ("UPDATE model SET content = x'5b325d' WHERE number = 2", "damaged.*backup"),
        ("DROP TABLE cases_journal", "damaged.*backup"),
    ],
)
def test_changed_state_is_refused_and_never_reset(run, statement, cause):
    run(b"1\n2\n3\n")
    with contextlib.closing(sqlite3.connect(run.database)) as database, database:
        database.execute(statement)
    for _ in range(2):
        with pytest.raises(ConnectorError, match=cause):
            run()
    assert run.output.read_bytes() == b"1\n2\n3\n"


def test_a_damaged_database_is_refused_or_reads_as_it_was(run):
    expected = run(b"".join(b"%d\n" % number for number in range(300))).model
    intact, rng = run.database.read_bytes(), random.Random(5)
    cut = [intact[:size] for size in (0, 10, 4096, len(intact) // 2)]
    places = [*range(100), *rng.sample(range(len(intact)), 300)]
    flipped = [intact[:at] + bytes([intact[at] ^ 0x41]) + intact[at + 1 :] for at in places]
    refused = 0
    for content in cut + flipped:
        run.database.write_bytes(content)
        try:
            read_state(str(run.folder), state := Ledger())
        except ConnectorError as error:
            assert "backup" in str(error) or "upgrade" in str(error)
            refused += 1
        else:
            assert content not in cut and state.model == state.cases[0] == expected
    assert refused > 50


def test_the_folder_does_not_grow_with_the_age_of_the_stream(run):
    for _ in range(40):
        run(b"1\n", Ledger(padding=300_000))  # 12 MB of rows that stay, and as much of the model's journal
    assert sum(path.stat().st_size for path in run.folder.iterdir()) < 12_000_000 + 3_000_000
    assert run().model == ["1"] * 40


@pytest.mark.parametrize("fails", [False, True])
def test_a_commit_that_nobody_awaits_is_stored_or_fails_by_the_close(run, monkeypatch, fails):
    run(b'{"n": 1}\n')
    with run.source.open("ab") as file:
        file.write(b'{"n": 2}\n')
    connector = FileConnector(
        {"events": str(run.source)}, {"scores": str(run.output)}, state_dir=str(run.folder)
    )
    connector.open(state := Ledger(), lambda: False)
    commit, disk_is_ready = state.process(connector.poll()), threading.Event()

    def flush(_):
        assert disk_is_ready.wait(30)
        if fails:
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", flush)
    commit.is_awaited = False
    assert connector.commit(commit)
    assert read_state(str(run.folder), Ledger())["input_lines"] == 1  # never ahead of its output
    disk_is_ready.set()
    with pytest.raises(ConnectorError, match="No space left") if fails else contextlib.nullcontext():
        connector.close()
    monkeypatch.undo()
    assert read_state(str(run.folder), Ledger())["input_lines"] == 2 - fails
    run()
    assert run.output.read_bytes().count(b"\n") == 2
