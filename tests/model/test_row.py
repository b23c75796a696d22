import random

import pytest

from deciban.model.row import Row, Slots

VALUES = [
    0,
    255,
    256,
    -1,
    2**31 - 1,
    2**31,
    -(2**31),
    2**63 - 1,
    2**64 - 1,
    0.0,
    -0.0,
    1.0,
    1e300,
    float("inf"),
]
VALUES += [True, False, None, "", "é" * 63, "\U0001f600" * 63, "x" * 64, "x" * 70_000, [], ["a", 1, 2.5]]


def stored(features, slots):
    return Row(None, slots, slots.packed(Row(features)))


def test_values_come_back_with_their_types_and_in_their_order():
    draw, one, other = random.Random(0), Slots(), Slots()
    for _ in range(200):
        features = {f"f{draw.randrange(50)}": draw.choice(VALUES) for _ in range(draw.randrange(20))}
        row = stored(features, one)
        assert repr(row.features()) == repr(features)
        assert repr(Row(None, other, other.packed(row)).features()) == repr(features)


def test_a_packed_value_wins_over_a_given_one():
    slots = Slots()
    row = Row({"a": 1, "b": 2}, slots, slots.packed(Row({"b": 3, "c": 4})))
    assert row.features() == Row(None, slots, slots.packed(row)).features() == {"a": 1, "b": 3, "c": 4}


def test_long_names_and_too_many_take_no_slot():
    slots, features = Slots(), {"n" * 129: 1} | {f"f{number}": number for number in range(5000)}
    assert stored(features, slots).features() == features
    assert slots.names == [f"f{number}" for number in range(4096)]


def test_damage_is_an_error_or_another_row_and_never_a_crash():
    draw, slots = random.Random(1), Slots()
    data = slots.packed(Row({"a": 1, "b": 2.5, "c": "text", "d": ["x"], "n" * 200: 70_000}))
    with pytest.raises(ValueError, match="cut short"):
        Row(None, slots, data[:-1]).features()
    refused = 0
    for _ in range(500):
        changed = bytearray(data)
        changed[draw.randrange(40)] = draw.randrange(256)
        try:
            Row(None, slots, bytes(changed)).features()
        except ValueError:
            refused += 1
    assert refused > 100
