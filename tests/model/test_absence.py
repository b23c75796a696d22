import math
from statistics import fmean

import pytest

from deciban import AgreementClassifier
from deciban.model.learner import Learner
from deciban.model.settings import Settings
from tests.model.streams import draw, play, play_shuffled, sigmoid

pytestmark = pytest.mark.long

OTHERS = {"a": 0.1, "b": "x", "c": 0.2, "d": 0.3}


def applications(count, without, usual=-2.0):
    """One in ten has no income, and then has the log-odds `without`. The rest is noise."""

    def event(rng, _):
        x = {"a": rng.gauss(0, 1), "b": rng.choice("xyz"), "c": rng.gauss(0, 1), "d": rng.gauss(0, 1)}
        return (x, without) if rng.random() < 0.1 else (x | {"income": rng.lognormvariate(10, 1)}, usual)

    return draw(count, event)


def rarely_blank(count, useless):
    """One in 100 lacks a field whose values say nothing, and is then a yes 80% of the time."""

    def event(rng, _):
        x = {"a": rng.gauss(0, 1), "b": rng.choice("xyz"), "c": rng.gauss(0, 1), "d": rng.gauss(0, 1)}
        return (x, math.log(4)) if rng.random() < 0.01 else (x | {"field": useless(rng)}, -2.0)

    return draw(count, event)


def absences(reasons):
    return [reason.feature for reason in reasons if reason.value is None]


@pytest.fixture
def model():
    model = AgreementClassifier()
    play(model, applications(6000, without=0.2))
    return model


@pytest.mark.parametrize("missing", [{}, {"income": None}, {"income": float("nan")}])
def test_an_absence_that_tells_is_the_first_reason(model, missing):
    explanation = model.explain_one(OTHERS | missing)
    first, *rest = explanation.reasons
    assert (first.feature, first.value) == ("income", None)
    assert first.log_odds > 4 * max(abs(reason.log_odds) for reason in rest)
    assert explanation.prior + sum(r.log_odds for r in explanation.reasons) == pytest.approx(
        explanation.log_odds
    )
    (row,) = (row for row in model.weights() if row.value is None)
    assert (row.feature, row.log_odds) == ("income", pytest.approx(first.log_odds, rel=0.05))


def test_events_that_lack_it_get_their_own_rate():
    stream = applications(12_000, without=0.2)
    said = zip(play(AgreementClassifier(), stream)[6000:], stream[6000:], strict=True)
    assert fmean(p for p, (x, _, _) in said if "income" not in x) == pytest.approx(sigmoid(0.2), abs=0.04)


@pytest.mark.parametrize(
    "useless",
    [
        pytest.param(lambda rng: f"v{rng.randrange(2000)}", id="category"),
        pytest.param(lambda rng: [f"t{rng.randrange(2000)}" for _ in range(3)], id="tokens"),
    ],
)
def test_a_rare_absence_gets_its_rate_where_the_values_are_noise(useless):
    model, stream = AgreementClassifier(), rarely_blank(100_000, useless)
    said = zip(play(model, stream)[50_000:], stream[50_000:], strict=True)
    assert fmean(p for p, (x, _, _) in said if "field" not in x) == pytest.approx(0.8, abs=0.1)
    explanation = model.explain_one(OTHERS)
    assert explanation.prior + sum(r.log_odds for r in explanation.reasons) == pytest.approx(
        explanation.log_odds
    )
    (row,) = (row for row in model.weights() if row.value is None)
    assert (row.feature, row.log_odds) == ("field", pytest.approx(explanation.reasons[0].log_odds, rel=0.1))


@pytest.mark.parametrize("constant", ["text", True, ["token"]])
def test_an_absence_weighs_the_same_in_a_field_of_any_kind(constant):
    def scores(value):
        return play(AgreementClassifier(pairs=None), rarely_blank(5000, lambda _: value))

    # The leaves see each kind in their own way, so they differ by chance.
    assert scores(constant)[-1000:] == pytest.approx(scores(1.0)[-1000:], abs=0.02)


def test_it_is_learned_from_rare_and_late_yeses():
    learner = Learner(Settings())
    play_shuffled(learner, applications(40_000, without=-3.0, usual=-6.5), delay=2000)
    prediction = learner.score(OTHERS)
    assert absences(prediction.reasons(1)) == ["income"]
    assert prediction.log_odds == pytest.approx(-3.0, abs=0.5)


def test_a_question_about_a_few_features_lacks_nothing(model):
    assert absences(model.explain_one({"a": 0.1, "b": "x"}).reasons) == []


def test_a_feature_that_is_gone_is_not_missed(model):
    play(model, draw(60, lambda *_: (OTHERS, -2.0)))
    assert absences(model.explain_one(OTHERS).reasons) == []


@pytest.mark.parametrize(("settings", "without"), [({}, -2.0), ({"decorrelate": False}, 0.2)])
def test_an_absence_by_chance_or_with_counts_alone_is_no_reason(settings, without):
    model = AgreementClassifier(**settings)
    play(model, applications(6000, without))
    assert absences(model.explain_one(OTHERS).reasons) == []
