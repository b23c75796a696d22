"""Counted leaves. Regret is the loss over that of the true probabilities."""

import math
import random
import re
import struct

import pytest

from deciban import AgreementClassifier, Scorer
from deciban.model import snapshot
from deciban.model.learner import Learner
from deciban.model.settings import Settings
from deciban.model.weights import LeafWeight
from tests.model.streams import draw, log_loss, mixed, play, play_shuffled, regret

long = pytest.mark.long


def three_together(width):
    def event(rng, _):
        x = {f"n{i}": rng.random() for i in range(width)}
        x |= {
            "amount": rng.uniform(0, 600),
            "device": rng.choice(["new", "known"]),
            "hour": rng.randrange(24),
        }
        return x, 3 if x["amount"] > 300 and x["device"] == "new" and x["hour"] < 12 else -3

    return event


def parity(rng, _):
    x = {name: rng.random() < 0.5 for name in "abcdefgh"}
    return x, 2 if x["b"] ^ x["e"] ^ x["g"] else -2


@pytest.fixture(scope="module")
def model():
    model = AgreementClassifier()
    play(model, draw(3000, mixed))
    return model


def joint(rows):
    return [row for row in rows if isinstance(row.feature, tuple | list)]


@long
@pytest.mark.parametrize("delay", [0, 500])
def test_three_features_that_tell_nothing_in_twos(delay):
    stream = draw(8000, parity)
    said, stream = play_shuffled(Learner(Settings()), stream, delay)[4000:], stream[4000:]
    assert log_loss(said, stream) - log_loss([p for _, _, p in stream], stream) < 0.03  # a coin: 0.33


@long
def test_three_conditions_are_found_among_300_features_and_said():
    model, stream = AgreementClassifier(), draw(6000, three_together(297))
    assert regret(model, stream, last=2000) < 0.02
    x = stream[0][0] | {"amount": 500.0, "device": "new", "hour": 3}
    reason = joint(model.explain_one(x).reasons)[0]
    assert dict(zip(reason.feature, reason.value, strict=True)) == {"amount": 500, "device": "new", "hour": 3}
    amount, device, hour = sorted(reason.text.split(", and "))
    assert float(amount.removeprefix("amount over ")) == pytest.approx(300, abs=10)
    assert (device, hour) == ("device is new", "hour up to 11.5")


@long
def test_leaves_go_when_they_stop_paying():
    model = AgreementClassifier(half_life=2000)
    play(model, draw(4000, parity))
    x = dict.fromkeys("abcdefgh", True)
    assert sum(reason.log_odds for reason in joint(model.explain_one(x).reasons)) > 1.5
    play(model, draw(30_000, lambda rng, index: (parity(rng, index)[0], 0), seed=1))
    assert sum(abs(reason.log_odds) for reason in joint(model.explain_one(x).reasons)) < 0.1


def a_stray_number(rng, index):
    x = {"size": rng.choice("abcd"), "amount": rng.uniform(0, 100)}
    return x | {"size": 42} if index == 1000 else x, 3 if (x["size"] in "ab") == (x["amount"] > 50) else -3


def a_new_value(rng, index):
    is_new, amount = rng.random() < 0.5, rng.uniform(0, 100)
    device = f"d{index}" if is_new else f"k{rng.randrange(50)}"
    return {"device": device, "amount": amount}, 3 if is_new == (amount > 50) else -3


def seconds_apart(rng, index):
    opened, wait = 1.7e9 + 60 * index, rng.uniform(0, 30)
    return {"opened": opened, "paid": opened + wait}, 3 if wait < 10 else -3


def tuples_for_names(rng, _):
    x = {(name, 1): rng.random() < 0.5 for name in "ab"}
    return x, 3 if len(set(x.values())) == 1 else -3


@long
@pytest.mark.parametrize("event", [a_stray_number, a_new_value, seconds_apart, tuples_for_names])
def test_leaves_are_found_in_fields_of_any_kind(event):
    assert regret(AgreementClassifier(), draw(4000, event), last=1500) < 0.04


def test_a_list_is_said_by_its_telling_tokens():
    def event(rng, _):
        x = {"words": ["dear", "sir", "or", rng.choice(["urgent", "thanks"])], "amount": rng.uniform(0, 100)}
        return x, 3 if "urgent" in x["words"] and x["amount"] > 50 else -3

    model = AgreementClassifier()
    play(model, draw(1500, event))
    reason = joint(model.explain_one({"words": ["dear", "sir", "or", "urgent"], "amount": 90}).reasons)[0]
    assert "words has urgent" in reason.text


def test_leaves_are_looked_up_by_their_features_in_any_order(model):
    rows = list(model._learner.weights(("new", "amount")))
    assert len(rows) > 10
    assert rows == [row for row in model.weights() if row.feature == ("amount", "new")]


def test_what_a_reason_says_is_true_of_its_event(model):
    checked = 0
    for x, _, _ in draw(200, mixed, seed=1):
        for reason in joint(model.explain_one(x).reasons):
            assert [x.get(name) for name in reason.feature] == reason.value
            for name, low, high in re.findall(
                r"(\w+) (?=over|up to)(?:over (\S+\d))?(?: and )?(?:up to (\S+\d))?", reason.text
            ):
                if name != "and":
                    assert float(low or "-inf") < x[name] <= float(high or "inf")
                    checked += 1
    assert checked > 1000


def test_a_leaf_counts_each_label_and_moves_with_it():
    model = AgreementClassifier()
    play(model, draw(3000, three_together(0)))
    x = {"amount": 500.0, "device": "new", "hour": 3}
    before = {(row.feature, row.value): row for row in joint(model.weights())}
    model.learn_one(x, False)
    changed = [(before[row[:2]], row) for row in joint(model.weights()) if row[2:4] != before[row[:2]][2:4]]
    assert len(changed) > 10
    for old, new in changed:
        assert (new.positives, new.negatives) == pytest.approx((old.positives, old.negatives + 1))
    assert sum(new.log_odds - old.log_odds for old, new in changed) < 0


def test_a_prediction_keeps_its_reasons_when_its_trees_are_gone():
    learner, stream = Learner(Settings()), draw(1500, mixed)
    for x, y, _ in stream[:500]:
        learner.learn(x, y)
    prediction = learner.score(stream[0][0])
    reasons = prediction.reasons()
    for x, y, _ in stream[500:]:
        learner.learn(x, y)
    assert joint(reasons)
    assert prediction.reasons() == reasons


@pytest.mark.parametrize(("pairs", "allowed"), [(None, set()), ([("amount", "new")], {("amount", "new")})])
def test_only_named_pairs_meet_in_a_leaf(pairs, allowed):
    model = AgreementClassifier()
    play(model, draw(1000, mixed))
    model.pairs = pairs
    play(model, draw(1000, mixed, seed=1))
    assert {row.feature for row in joint(model.weights())} == allowed


@pytest.mark.parametrize("settings", [{"decorrelate": False}, {"symmetric": True}])
def test_the_seed_s_formulas_have_none(settings):
    model = AgreementClassifier(**settings)
    play(model, draw(1000, parity))
    assert joint(model.weights()) == []


@long
def test_the_model_stops_growing():
    learner, rng, sizes = Learner(Settings()), random.Random(0), []
    for _ in range(3):
        for _ in range(20_000):
            learner.learn({name: rng.random() for name in "abc"}, rng.random() < 0.3)
        sizes.append(len(snapshot.dump(learner)))
    assert max(sizes) < 16_384 * (48 + 3 * 8) + 200_000


def test_an_erased_number_or_feature_leaves_the_sample():
    learner, number = Learner(Settings()), 123456.78
    for index, (x, y, _) in enumerate(draw(600, mixed)):
        learner.learn(x | {"amount": number} if index % 50 == 1 else x, y)
    assert snapshot.dump(learner).count(struct.pack("<d", number)) == 12
    learner.forget_value("amount", number)
    assert struct.pack("<d", number) not in snapshot.dump(learner)
    learner.forget_feature("amount")
    assert b"amount" not in snapshot.dump(learner)
    assert math.isfinite(snapshot.load(snapshot.dump(learner)).score({"amount": 1.0, "new": True}).log_odds)


def test_a_feature_that_is_gone_gives_up_its_slot():
    def event(rng, index):
        if index < 300:
            x = {f"old{i}": rng.random() < 0.5 for i in range(70)}
            return x, 2 if x["old0"] else -2
        return three_together(0)(rng, index)

    assert regret(AgreementClassifier(), draw(6000, event), last=2000) < 0.02


def test_a_published_leaf_has_the_words_of_histories_and_is_kept_with_its_case():
    scorer = Scorer({"fields": {"entities": ["card"]}, "output": {"reasons": 20}, "labels": {"window": "1h"}})
    rng, known = random.Random(0), []
    for number in range(3000):
        is_new, amount = not known or rng.random() < 0.5, rng.uniform(0, 600)
        known += [f"c{number}"] * is_new
        card = known[-1] if is_new else rng.choice(known)
        scorer.process({"id": number, "time": number, "card": card, "amount": amount})
        scorer.process({"id": number, "time": number, "label": is_new == (amount > 300)})
    [score] = scorer.process({"id": "x", "time": 3000, "card": "unseen", "amount": 500})
    texts = [reason["text"] for reason in score["reasons"] if isinstance(reason["feature"], list)]
    assert any(re.fullmatch(r"amount over [23][\d.]+, and [\w ]*this card[\w ]*", text) for text in texts)
    assert scorer.case("x")["scores"][0]["reasons"] == score["reasons"]


def test_a_named_pair_s_row_is_its_reason():
    learner = Learner(Settings(pairs=[("size", "amount")]))
    for x, y, _ in draw(600, lambda rng, _: a_stray_number(rng, 0)):
        learner.learn(x, y)
    # With a straight curve and no hedge, neither depends on what else is in the score.
    learner.model.calibration.values, learner.model.calibration.lead = [1.0] * 8 + [0.0, 1.0], 100.0
    rows = [row for row in learner.weights(("size", "amount")) if not isinstance(row, LeafWeight)]
    assert max(abs(row.log_odds) for row in rows) > 0.1
    for row in rows:
        reasons = joint(learner.score(dict(zip(row.feature, row.value, strict=True))).reasons())
        assert [it.log_odds for it in reasons if it.text is None] == [pytest.approx(row.log_odds)]


@long
def test_a_loaded_model_goes_on_alike_once_its_sample_is_full():
    learner, stream = Learner(Settings(half_life=3000)), draw(20_000, mixed)
    for x, y, _ in stream[:17_000]:
        learner.learn(x, y)
    loaded = snapshot.load(snapshot.dump(learner))
    for x, y, _ in stream[17_000:]:
        learner.learn(x, y)
        loaded.learn(x, y)
    assert snapshot.dump(loaded) == snapshot.dump(learner)
