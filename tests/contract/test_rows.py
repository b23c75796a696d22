"""Rows behave as a dict does, whatever is in memory, on disk or in the journal."""

import gc
import random
import sys
import warnings

import pytest

from deciban_connectors.disk import scratch
from deciban_connectors.disk.rows import Rows
from deciban_connectors.disk.table import DamagedError, Extent, Order

BY_SECOND_BYTE = Order(range(1), range(1, 3))


def in_memory():
    return scratch.Connection(":memory:", check_same_thread=False)


def attached(database, extent, cache_bytes=5000):
    rows = Rows(cache_bytes, [BY_SECOND_BYTE])
    rows.attach(database, "cases", extent, "here", "start again")
    return rows


@pytest.mark.parametrize("cache_bytes", [0, 5000, 60_000, 10**9])
@pytest.mark.parametrize("is_stored", [False, True])
def test_rows_agree_with_a_dict_through_commits_and_restarts(cache_bytes, is_stored):
    rng, database, expected = random.Random(cache_bytes), in_memory(), {}
    rows = attached(database, Extent(), cache_bytes) if is_stored else Rows(cache_bytes, [BY_SECOND_BYTE])
    for _ in range(200):
        for _ in range(rng.randrange(20)):
            key = b"%d" % rng.randrange(150)
            front, end = rng.randbytes(rng.choice([9, 90])), key * 300
            expected[key] = rng.choice(
                [None, front, front + end, front + end, front + end[rng.randrange(300) :]]
            )
            rows.put(key, expected[key])
        rows.commit(flush=rng.random() < 0.02)
        assert sum(len(value) for _, value in rows.cached()) <= cache_bytes
        if is_stored and rng.random() < 0.1:
            rows.put(b"1", b"never committed")
            rows = attached(database, rows.extent, cache_bytes)
        assert all(rows.get(key) == value for key, value in expected.items())
    assert list(rows.scan()) == sorted((key, value) for key, value in expected.items() if value)
    assert all(b"2" <= key < b"3" for key, _ in rows.scan(b"2", b"3"))


def test_the_journal_follows_the_rows_and_not_their_age_and_they_need_no_table():
    rows = attached(database := in_memory(), Extent(), 10**9)
    rows.put(b"old", b"value")
    for number in range(200):
        rows.put(b"busy", bytes([number]) * 100_000)
        rows.commit()
    assert database.execute("SELECT sum(length(content)) FROM cases_journal").fetchone()[0] < 2_000_000
    rows = attached(database, rows.extent, 10**9)
    assert (rows.get(b"old"), rows.get(b"busy")[0], rows.on_disk) == (b"value", 199, False)


def test_a_value_whose_front_changes_is_journalled_once():
    rows, end = attached(database := in_memory(), Extent(), 10**9), random.Random(0).randbytes(10_000)
    for number in range(50):
        rows.put(b"case", b"%d" % number + end)
        rows.commit()
    assert database.execute("SELECT sum(length(content)) FROM cases_journal").fetchone()[0] < 12_000
    assert attached(database, rows.extent, 10**9).get(b"case") == b"49" + end


def test_nothing_of_a_commit_stays_in_memory_once_its_rows_are_on_disk():
    rows, alone = Rows(0), {}
    rows.put(b"key", b"value")
    changes = rows.pending
    rows.commit()
    assert sys.getrefcount(changes) == sys.getrefcount(alone)


def test_a_group_on_disk_comes_in_order_by_its_index():
    rows = attached(database := in_memory(), Extent())
    for number in random.Random(1).sample(range(900), 900):
        rows.put(b"%d" % number, bytes([number % 3]) + number.to_bytes(2))
    rows.commit(flush=True)
    asked = []
    database.set_trace_callback(asked.append)
    assert [key for _, key in rows.ordered(BY_SECOND_BYTE, b"\1", (300).to_bytes(2), 3)] == [
        b"301",
        b"304",
        b"307",
    ]
    assert [key for _, key in rows.ordered(BY_SECOND_BYTE, b"\2", None, 2)] == [b"899", b"896"]
    assert rows.ordered(BY_SECOND_BYTE, b"\0", b"", 5) == []
    for query in asked[:2]:
        (plan,) = database.execute(f"EXPLAIN QUERY PLAN {query}").fetchall()
        assert "SEARCH" in plan[-1]


def test_a_changed_row_and_a_lost_commit_are_damage():
    rows = attached(database := in_memory(), Extent())
    for key, flush in (b"on disk", True), (b"in the journal", False):
        rows.put(key, b"value")
        rows.commit(flush)
    database.execute("UPDATE cases_rows SET key = ?", (b"another",))
    with pytest.raises(DamagedError, match=r"here is damaged.*start again"):
        attached(database, rows.extent).get(b"another")
    database.execute("DELETE FROM cases_journal")
    with pytest.raises(DamagedError):
        attached(database, rows.extent)


def test_with_no_folder_rows_go_to_a_disk_and_leave_no_file(tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    monkeypatch.setattr(scratch, "_MOUNTS", mounts := tmp_path / "mounts")
    mounts.write_text("/dev/vda / ext4 rw 0 0\n")
    rows = Rows(0)
    rows.put(b"key", bytes(10**7))
    rows.commit()
    assert scratch.folder() == tmp_path and list(tmp_path.iterdir()) == [mounts]
    assert rows.disk[1] > 10**7 and rows.get(b"key") == bytes(10**7)
    mounts.write_text(f"/dev/vda / ext4 rw 0 0\ntmpfs {tmp_path} tmpfs rw 0 0\n")
    assert scratch.folder() != tmp_path


def test_a_scratch_database_that_is_dropped_is_closed():
    """Only Python 3.13 and later would warn."""
    gc.collect()  # what other tests left
    with warnings.catch_warnings(record=True, action="always", category=ResourceWarning) as caught:
        scratch.database()
        gc.collect()
    assert [str(warning.message) for warning in caught] == []
