"""The bound in each test is on regret: the loss over that of the stream's true probabilities."""

import math
import random

import pytest
from river import datasets, linear_model, preprocessing

from deciban import AgreementClassifier
from tests.model.streams import draw, log_loss, play, regret

pytestmark = pytest.mark.long

NUMBERS = {
    "heavy tails": lambda z, index: math.exp(8 * z),
    "a large offset": lambda z, index: 1e9 + math.tanh(z),
    "tiny": lambda z, index: 1e-30 * z,
    "a range that moves": lambda z, index: z + (1000 if index > 3000 else 0),
    "a scale that moves": lambda z, index: z * (1e-4 if index > 3000 else 1),
    "sometimes a string": lambda z, index: z if index % 3 else f"level {round(2 * z)}",
}


@pytest.mark.parametrize("shape", NUMBERS)
def test_numbers_of_any_shape(shape):
    def event(rng, index):
        z = rng.gauss(0, 1)
        return {"x": NUMBERS[shape](z, index)}, 2 * z

    model = AgreementClassifier()
    assert regret(model, draw(9000, event), last=3000) < 0.02  # ignoring the feature would cost 0.23
    assert len(model.weights()) < 90


def test_mostly_zeros():
    def event(rng, _):
        x = rng.expovariate(1) if rng.random() < 0.1 else 0
        return {"x": x}, 3 - 2 * x if x else -3

    assert regret(AgreementClassifier(), draw(9000, event), last=3000) < 0.01


def test_sorted_arrival_keeps_what_came_early():
    model = AgreementClassifier(decorrelate=False)
    play(model, draw(9000, lambda _, index: ({"x": index}, 2 if 3000 < index < 6000 else -2)))
    assert [model.predict_one({"x": x}) for x in (1500, 4500, 7500)] == [False, True, False]
    assert len(model.weights()) <= 64


def test_a_steady_trend():
    def event(rng, index):
        z = rng.gauss(0, 1)
        return {"clock": 1.7e9 + index, "x": z + index / 2000}, 2 * z

    assert regret(AgreementClassifier(), draw(12_000, event), last=4000) < 0.03


@pytest.mark.parametrize("settings", [{}, {"half_life": 300, "decorrelate": False}])
def test_the_loss_recovers_after_a_meaning_flips(settings):
    def event(rng, index):
        x = {"flips": rng.choice("ab"), "stays": rng.choice("ab")}
        return x, (2 if (x["flips"] == "a") == (index < 10_000) else -2) + (x["stays"] == "a")

    assert regret(AgreementClassifier(**settings), draw(13_000, event), last=1500) < 0.03


@pytest.mark.parametrize("half_life", [None, 2000])
def test_large_weights_do_not_make_the_model_overconfident(half_life):
    def event(rng, _):
        x = {"a": rng.gauss(0, 1), "b": rng.choice("xyz"), "c": rng.gauss(0, 1)}
        return x, x["a"] + (x["b"] == "x")

    model, stream, said = AgreementClassifier(half_life=half_life), draw(4000, event), []
    for x, y, _ in stream:
        said.append(model.predict_proba_one(x)[True])
        model.learn_one(x, y, w=1e6)
    tail = stream[-2000:]
    assert log_loss(said[-2000:], tail) < log_loss([p for _, _, p in tail], tail) + 0.02


def crossed(rng, _):
    x = {"a": rng.gauss(0, 1), "b": rng.gauss(0, 1), "c": rng.choice("xy"), "d": rng.choice("xy")}
    return x, (2 if x["a"] * x["b"] > 0 else -2) + (1.5 if x["c"] == x["d"] else -1.5)


@pytest.mark.parametrize("pairs", ["auto", [("a", "b"), ("c", "d")]])
def test_pairs_learn_what_no_single_feature_can(pairs):
    model, stream = AgreementClassifier(pairs=pairs), draw(5000, crossed)
    assert regret(model, stream, last=2000) < 0.08
    reasons = model.explain_one({"a": 1.0, "b": 1.0, "c": "x", "d": "y"}).reasons
    assert (reasons[0].feature, reasons[0].value, reasons[0].log_odds > 0) == (["a", "b"], [1, 1], True)
    assert (
        sum(r.log_odds for r in reasons if isinstance(r.feature, list) and {"c", "d"} <= {*r.feature}) < -0.3
    )
    assert regret(AgreementClassifier(pairs=None), stream, last=2000) > 0.25


def test_a_named_pair_of_signs_is_their_product():
    model = AgreementClassifier(symmetric=True, decorrelate=False, pairs=[("a", "b")])
    for a, b in [(1, 1), (1, -1), (-1, 1), (-1, -1)] * 10:
        model.learn_one({"a": a, "b": b}, a == b)
    explanation = model.explain_one({"a": 1, "b": -1})
    assert explanation.log_odds == pytest.approx(math.log(1 / 41))
    assert (explanation.reasons[0].feature, explanation.reasons[0].value) == (["a", "b"], [True, False])


@pytest.mark.parametrize("prior", [-5.5, 0, 3.6])  # base rates of about 1%, 50% and 95%
def test_useless_features_cost_little(prior):
    def narrow(rng, _):
        x = {"a": rng.gauss(0, 1), "b": rng.choice("xyz")}
        return x, prior + 1.2 * x["a"] + 0.7 * ("xyz".index(x["b"]) - 1)

    stream, rng = draw(3000, narrow), random.Random(1)
    wide = [
        (
            x
            | {f"n{i}": rng.gauss(0, 1) if i % 2 else rng.choice("abcde") for i in range(78)}
            | {"k": 1, "id": f"u{i}"},
            y,
            p,
        )
        for i, (x, y, p) in enumerate(stream)
    ]
    assert log_loss(play(AgreementClassifier(), wide), wide) < 1.06 * log_loss(
        play(AgreementClassifier(), stream), stream
    )


@pytest.mark.parametrize(("dataset", "ratio"), [(datasets.Phishing(), 0.7), (datasets.Bananas(), 0.4)])
def test_real_streams_against_logistic_regression(dataset, ratio):
    stream = [(x, y, None) for x, y in dataset]
    peer = preprocessing.StandardScaler() | linear_model.LogisticRegression()
    assert log_loss(play(AgreementClassifier(), stream), stream) < ratio * log_loss(
        play(peer, stream), stream
    )


@pytest.mark.parametrize("left", ["name", "code"])
def test_a_category_and_its_number_speak_for_each_other(left):
    def event(rng, _):
        code = rng.randrange(12)
        return {"name": f"grade {code}", "code": code}, 0.5 * (code - 5.5)

    model = AgreementClassifier()
    play(model, draw(4000, event))
    x = {"name": "grade 10", "code": 10}
    assert model.explain_one({left: x[left]}).log_odds == pytest.approx(2.25, rel=0.15)


@pytest.mark.parametrize("copies", [2, 5])
def test_a_copy_speaks_for_those_that_are_missing(copies):
    def event(rng, _):
        value = rng.choice("ab")
        return {f"copy{i}": value for i in range(copies)} | {"z": rng.gauss(0, 1)}, 2 if value == "a" else -2

    model = AgreementClassifier()
    play(model, draw(2000, event))
    all_of_them = model.explain_one({f"copy{i}": "a" for i in range(copies)})
    one = model.explain_one({"copy1": "a"})
    assert one.log_odds - one.prior == pytest.approx(all_of_them.log_odds - all_of_them.prior, rel=0.1)
    assert {name for row in model._learner.duplicates() for name in row[:2]} == {
        f"copy{i}" for i in range(copies)
    }
