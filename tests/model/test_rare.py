"""Rare regions of a number, and rare yeses."""

import math
import random

import pytest

from deciban import AgreementClassifier
from deciban.model.learner import Learner
from deciban.model.settings import Settings
from tests.model.streams import draw, play, play_shuffled

pytestmark = pytest.mark.long

CERTAIN, USUAL = 30.0, math.log(0.005 / 0.995)
# How a value is drawn, whether it is always a yes (one in 2,000 at each place), values inside and beside.
REGIONS = {
    "both ends": (
        lambda rng: rng.lognormvariate(0, 1),
        lambda value: abs(math.log(value)) > 3.29,
        [0.001, 0.03, 31, 800],
        [0.045, 1, 22],
    ),
    "the middle": (lambda rng: rng.random(), lambda value: 0.4 < value < 0.4005, [0.4002], [0.3997, 0.4008]),
    "among zeros": (
        lambda rng: rng.randrange(1, 101) if rng.random() < 0.05 else 0,
        lambda value: value == 37,
        [37],
        [0, 36, 38],
    ),
    "a code": (
        lambda rng: -9999 if rng.random() < 0.0005 else rng.gauss(50, 10),
        lambda value: value == -9999,
        [-9999],
        [10, 20, 50],
    ),
}


def with_region(name, count=100_000):
    value_of, is_inside, *_ = REGIONS[name]

    def event(rng, _):
        value = value_of(rng)
        return {"x": value, "noise": rng.random()}, CERTAIN if is_inside(value) else USUAL

    return draw(count, event)


@pytest.mark.parametrize("delay", [0, 2000])
@pytest.mark.parametrize("name", REGIONS)
def test_a_rare_region_is_resolved(name, delay):
    learner, (*_, inside, beside) = Learner(Settings()), REGIONS[name]
    play_shuffled(learner, with_region(name), delay)
    assert min(learner.score({"x": x, "noise": 0.5}).probability for x in inside) >= 0.8
    assert max(learner.score({"x": x, "noise": 0.5}).probability for x in beside) <= 0.1


def test_a_rare_region_outlasts_a_long_wait_and_saving(tmp_path):
    model, rng = AgreementClassifier(), random.Random(1)
    stream = with_region("both ends", 60_000)
    play(model, stream)
    model.save(tmp_path / "model")
    loaded = AgreementClassifier.load(tmp_path / "model")
    assert play(loaded, stream[:5000]) == play(model, stream[:5000])
    for _ in range(100_000):
        model.learn_one({"x": rng.uniform(0.5, 2), "noise": rng.random()}, rng.random() < 0.005)
    (reason,) = model.explain_one({"x": 800}).reasons
    assert model.predict_proba_one({"x": 800})[True] >= 0.8
    assert reason.feature == "x"


def test_a_region_that_turns_harmless_is_unlearned():
    model = AgreementClassifier()
    play(model, with_region("a code", 60_000))
    assert model.predict_one({"x": -9999})
    stream = draw(8000, lambda rng, index: ({"x": rng.gauss(50, 10) if index % 100 else -9999}, USUAL))
    play(model, stream)
    assert model.predict_proba_one({"x": -9999})[True] < 0.1


def test_one_yes_in_2000_is_calibrated():
    def event(rng, _):
        x = {"a": rng.gauss(0, 1), "b": rng.lognormvariate(0, 1), "user": f"u{rng.randrange(2000)}"}
        return x, -8.8 + 1.3 * x["a"] + 0.8 * math.log(x["b"])

    stream = draw(400_000, event)
    said, stream = play(AgreementClassifier(), stream)[100_000:], stream[100_000:]
    assert sum(said) == pytest.approx(sum(y for _, y, _ in stream), rel=0.08)
    highest = sorted(zip(said, (p for _, _, p in stream), strict=True))[-1000:]
    assert sum(ours for ours, _ in highest) == pytest.approx(sum(true for _, true in highest), rel=0.25)
