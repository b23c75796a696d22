import pytest

from deciban import AgreementClassifier
from deciban.model.learner import Learner
from deciban.model.settings import Settings
from tests.model.streams import draw, mixed, play


def test_rare_values_go_first_and_are_counted():
    model = AgreementClassifier(max_values=200)
    for number in range(5000):
        model.learn_one({"id": f"u{number}", "shop": f"s{number % 20}"}, number % 3 == 0)
        assert model._learner.size <= 200
    rows = [row for row in model.weights() if isinstance(row.feature, str)]
    assert {row.value: row.positives + row.negatives for row in rows if row.feature == "shop"} == {
        f"s{shop}": 250 for shop in range(20)
    }
    assert model.evictions == 5020 - len(rows)


@pytest.mark.parametrize("value", ["text", 1.5, ["a", "b"]])
@pytest.mark.parametrize(("max_values", "most"), [(100, 100), (100_000, 10_000)])
@pytest.mark.long
def test_ever_new_names_stay_bounded(value, max_values, most):
    model = AgreementClassifier(max_values=max_values)
    for number in range(2400):
        model.learn_one({f"name{number}.{i}": value for i in range(5)} | {"old": "x"}, number % 2)
    rows = model.weights()
    assert len(rows) <= max_values
    assert len({row.feature for row in rows}) <= most
    assert next(row for row in rows if row.feature == "old")[2:4] == (1200, 1200)


@pytest.mark.parametrize("max_values", [1, 5, 60, 200])
def test_a_cap_that_is_too_small_still_holds(max_values):
    model = AgreementClassifier(max_values=max_values, pairs=[("amount", "new"), ("country", "new")])
    for event in draw(600, mixed):
        assert 0 < play(model, [event])[0] < 1
        assert len(model.weights()) <= model._learner.size <= max_values


def test_long_texts_are_held_short_and_apart():
    model = AgreementClassifier()
    model.learn_one({"url": "x" * 100_000 + "a"}, True)
    model.learn_one({"url": "x" * 100_000 + "b"}, False)
    assert [(len(row.value), row.positives) for row in model.weights()] == [(128, 1), (128, 0)]


def test_a_full_model_takes_few_of_a_flood_of_names_and_one_that_recurs():
    learner = Learner(Settings(max_values=100_000))
    learner.learn({f"wide{number}": True for number in range(9000)}, True)
    assert len(learner.feature_names()) == 9000
    for index in range(6):
        before = learner.model.vocabulary.admitted
        learner.learn({f"n{index}_{number}": True for number in range(2999)} | {"zip": "a"}, False)
        assert 499 <= learner.model.vocabulary.admitted - before <= 500
    assert "zip" in learner.feature_names()
