import random

import pytest

from deciban.model import snapshot
from deciban.model.learner import Learner
from deciban.model.row import Row, Slots
from deciban.model.settings import Settings
from tests.model.streams import draw, mixed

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
    assert b"hidden" not in Slots().packed(Row({"b": "hidden"}, slots, row.data))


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


def as_row(x, rng, slots):
    """Some values given, some packed, and some both, where the packed one is to win."""
    given = {name: value for name, value in x.items() if rng.random() < 0.3}
    packed = {name: value for name, value in x.items() if name not in given}
    given |= {name: rng.choice([7, "other", None, object()]) for name in packed if rng.random() < 0.05}
    return Row(given or None, slots, slots.packed(Row(packed)))


@pytest.mark.parametrize(
    "settings", [{}, {"max_values": 150}, {"pairs": [("country", "new"), ("amount", "age")]}]
)
def test_a_row_is_scored_and_learned_as_its_dict_is(settings):
    by_row, by_dict = Learner(Settings(**settings)), Learner(Settings(**settings))
    rng, slots, spare = random.Random(0), Slots(), None
    odd = [*VALUES[:-3], float("nan"), ["a", 1, 2.5]]
    for index, (x, y, _) in enumerate(draw(400, mixed)):
        x |= {"whole": rng.randrange(300) + 200 * y, rng.choice(["odd", "n" * 200]): rng.choice(odd)}
        row = as_row(x, rng, slots)
        spare, expected = by_row.score(row, spare), by_dict.score(row.features())
        assert spare.features is row
        assert repr(spare.reasons()) == repr(expected.reasons())  # so a whole number stays one
        assert (spare.log_odds, spare.inputs()) == (expected.log_odds, expected.inputs())
        if index % 2:
            assert by_row.learn_and_rescore(spare, y) == by_dict.learn_and_rescore(expected, y)
        else:
            by_row.teach(row, float(y), 1.0, spare.inputs(), True)
            by_dict.teach(row.features(), float(y), 1.0, expected.inputs(), True)
            assert by_row.log_odds(row) == by_dict.score(row.features()).log_odds
    assert snapshot.dump(by_row) == snapshot.dump(by_dict)


def test_a_row_of_signs_is_scored_as_its_dict_is():
    learner, slots = Learner(Settings(symmetric=True)), Slots()
    learner.learn(stored({"a": 1, "b": False}, slots), True)
    assert (
        learner.score(stored({"a": 0, "b": True}, slots)).reasons()
        == learner.score({"a": 0, "b": True}).reasons()
    )
    with pytest.raises(ValueError, match="symmetric"):
        learner.score(stored({"a": 2}, slots))


def test_a_damaged_row_is_refused_and_teaches_nothing():
    learner, slots = Learner(Settings()), Slots()
    with pytest.raises(ValueError, match="cut short"):
        learner.teach(Row(None, slots, slots.packed(Row({"a": 2.5}))[:-1]), 1.0, 1.0, None, True)
    assert (learner.labels, learner.feature_names()) == (0, [])
