"""Stored state that is damaged behind a valid checksum is refused clearly, or else works."""

import contextlib
import math
import random
import struct
import zlib

import msgspec
import pytest

from deciban import model_file
from deciban.errors import DecibanError, StoredDataError
from tests.scoring.harness import Daemon

pytestmark = pytest.mark.long

TRIALS = 40
CASE_HEADER_BYTES = 47  # with one entity
HEADER = struct.Struct(">8s4sHI")
ODD = [
    None,
    True,
    -1,
    0,
    1,
    70,
    2**31,
    2**63 - 1,
    -1.0,
    0.0,
    1e308,
    math.inf,
    math.nan,
    "",
    "x",
    b"",
    [],
    [[]],
    {},
]
SECTIONS = {
    "fields": {"entities": ["card"], "text": ["note"]},
    "labels": {"window": 3600},
    "output": {"copy": ["card"], "rescore": True},
    "model": {"pairs": [["amount", "shop"]]},
}


def traffic(numbers):
    for number in numbers:
        card, shop, amount = f"c{number % 7}", "abc"[number % 3], number * 37 % 101
        yield {
            "id": number,
            "time": 1e9 + 60 * number,
            "card": card,
            "shop": shop,
            "amount": amount,
            "note": "a gift",
        }
        if number % 4:
            yield {"id": number - 9, "label": number % 5 == 0}


def unpacked_entry(packed):
    with contextlib.suppress(ValueError):
        entry = msgspec.msgpack.decode(packed[CASE_HEADER_BYTES:])
        return entry if isinstance(entry, list) else None


def damaged(value, rng):
    """With one thing changed, at any depth. Frames are opened, and closed again with a valid checksum."""
    if isinstance(value, bytes) and value.startswith(b"deciban\x00"):
        magic, tag, version, _ = HEADER.unpack_from(value)
        body = msgspec.msgpack.encode(damaged(msgspec.msgpack.decode(value[HEADER.size :]), rng))
        return HEADER.pack(magic, tag, version, zlib.crc32(tag + version.to_bytes(2) + body)) + body
    if not isinstance(value, (bytes, list, dict)) or not value or rng.random() < 0.05:
        return rng.choice(ODD)
    if isinstance(value, bytes) and (entry := unpacked_entry(value)) and rng.random() < 0.8:
        return value[:CASE_HEADER_BYTES] + msgspec.msgpack.encode(damaged(entry, rng))
    if isinstance(value, bytes):
        at = rng.randrange(len(value))
        return value[:at] + rng.choice(
            [b"", rng.randbytes(1) + value[at + 1 :], b"\xff" * 8 + value[at + 8 :]]
        )
    keys = list(value) if isinstance(value, dict) else range(len(value))
    [key] = rng.choices(keys, [math.log(2 + len(msgspec.msgpack.encode(value[key]))) ** 2 for key in keys])
    value = value.copy()
    if rng.random() < 0.05:
        del value[key]
    else:
        value[key] = damaged(value[key], rng)
    return value


@pytest.fixture(scope="module")
def whole():
    daemon = Daemon(stored=True, **SECTIONS)
    daemon.send(*traffic(range(100)))
    daemon.snapshot()
    daemon.send(*traffic(range(100, 110)))
    return daemon


def damage_a_row(daemon, name, rng):
    rows = daemon.rows[name]
    key, row = rng.choice(list(rows.scan(b"\xff" * (name != "histories" and rng.random() < 0.3))))
    start = max(row.find(b"deciban\x00"), 0)
    changed = damaged(row[start:], rng)
    rows.put(key, row[:start] + (changed if isinstance(changed, bytes) else b""))
    rows.commit()
    daemon.extents[name] = rows.extent


def restore_and_use(whole, kind, store, seed):
    rng, daemon = random.Random(seed), Daemon(stored=True, **SECTIONS)
    daemon.take_over(whole)
    if kind == "rows":
        damage_a_row(daemon, store, rng)
    else:
        getattr(daemon, kind)[store] = parts = list(getattr(daemon, kind)[store])
        at = rng.randrange(len(parts))
        parts[at] = damaged(parts[at], rng)
    daemon.restart()
    for record in daemon.send(*traffic(range(110, 180))):
        assert 0 < record["probability"] < 1
    list(daemon.state.learner.weights())
    daemon.snapshot()


@pytest.mark.parametrize(
    ("kind", "store"),
    [
        ("snapshots", "model"),
        ("changelogs", "model"),
        ("snapshots", "histories"),
        ("rows", "histories"),
        ("rows", "cases_0"),
    ],
)
@pytest.mark.long
def test_a_damaged_store(whole, kind, store):
    refused = 0
    for seed in range(TRIALS):
        try:
            restore_and_use(whole, kind, store, seed)
        except DecibanError:
            refused += 1
    assert refused


def test_a_damaged_model_file(whole):
    sealed, refused = model_file.dump(whole.state.model_file()), 0
    for seed in range(TRIALS):
        try:
            learner = model_file.load(damaged(sealed, random.Random(seed))).learner
        except StoredDataError:
            refused += 1
        else:
            assert 0 < learner.score({"shop": "a", "amount": 5}).probability < 1
    assert 0 < refused < TRIALS
