"""Two numbers with a sharp edge between them. Regret is the loss over the true probabilities'."""

import pytest

from deciban import AgreementClassifier
from deciban.model.learner import Learner
from deciban.model.settings import Settings
from tests.model.streams import draw, log_loss, play, play_shuffled

pytestmark = pytest.mark.long


def sharp(rng, _):
    x = {name: rng.random() for name in "abc"}
    return x, 3 if (x["a"] > 0.37) == (x["b"] > 0.79) else -3


def rare_corner(rng, _):
    """Under 1% of yeses."""
    x = {"amount": rng.lognormvariate(0, 1), "age": rng.random(), "noise": rng.random()}
    return x, 0 if x["amount"] > 4 and x["age"] < 0.08 else -6


def compared(rng, _):
    asked = rng.uniform(100, 1000)
    x = {"asked": asked, "paid": asked + rng.gauss(0, 2), "noise": rng.random()}
    return x, 3 if x["paid"] < x["asked"] else -3


@pytest.mark.parametrize("delay", [0, 1000])
@pytest.mark.parametrize(
    ("event", "count", "pair", "most"),
    [
        (sharp, 20_000, ["a", "b"], 0.025),
        (rare_corner, 80_000, ["age", "amount"], 0.002),
        (compared, 10_000, ["asked", "paid"], 0.025),
    ],
)
def test_a_sharp_edge_is_found(event, count, pair, most, delay):
    learner, stream = Learner(Settings()), draw(count, event)
    said, stream = play_shuffled(learner, stream, delay)[count // 2 :], stream[count // 2 :]
    assert log_loss(said, stream) - log_loss([p for _, _, p in stream], stream) < most
    assert pair in [reason.feature for reason in learner.score(stream[-1][0]).reasons()]


@pytest.mark.parametrize("event", [sharp, compared])
def test_such_a_pair_adds_up_and_is_saved(event, tmp_path):
    model, stream = AgreementClassifier(), draw(6000, event)
    play(model, stream[:4000])
    explanation = model.explain_one(stream[0][0])
    assert explanation.prior + sum(r.log_odds for r in explanation.reasons) == pytest.approx(
        explanation.log_odds
    )
    model.save(tmp_path / "model")
    assert play(AgreementClassifier.load(tmp_path / "model"), stream[4000:]) == play(model, stream[4000:])


def test_a_difference_is_said_as_one():
    model = AgreementClassifier()
    play(model, draw(6000, compared))
    reason = model.explain_one({"asked": 500.0, "paid": 497.0, "noise": 0.5}).reasons[0]
    assert (reason.feature, reason.log_odds > 1) == (["asked", "paid"], True)
    assert float(reason.text.removeprefix("asked minus paid over ")) == pytest.approx(0, abs=0.1)


def test_an_edge_that_moves_is_followed():
    def event(rng, index):
        x = {"a": rng.random(), "b": rng.random()}
        return x, 3 if (x["a"] > (0.37 if index < 15_000 else 0.55)) == (x["b"] > 0.79) else -3

    stream = draw(35_000, event)
    said, stream = play(AgreementClassifier(), stream)[-8000:], stream[-8000:]
    assert log_loss(said, stream) - log_loss([p for _, _, p in stream], stream) < 0.04
