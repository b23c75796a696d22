"""A broken input is named within a few thousand events, with no labels, and a sound one never."""

import logging
import random
from itertools import islice

import pytest

from deciban.events.derived import Derivations
from deciban.model.learner import Learner
from deciban.model.settings import Settings
from deciban.monitor import changes, watch
from deciban.monitor.watch import Changed, Watch
from deciban.scoring.results import WATCH_EVERY

pytestmark = pytest.mark.long

BATCH = 40 * WATCH_EVERY


def payments(seed):
    draw = random.Random(seed)
    while True:
        event = {
            "amount": round(draw.lognormvariate(3, 1.2), 2),
            "merchant": f"m{int(draw.paretovariate(0.6)) % 500}",
            "pressure": draw.gauss(1000, 10),
            "refund": draw.choice([0] * 8 + [draw.uniform(5, 50)]),
            "words": [f"w{draw.randrange(40)}" for _ in range(3)],
            "noise": draw.choice("ab"),
        }
        risks = [
            event["amount"] > 40,
            event["merchant"] == "m1",
            event["pressure"] > 1003,
            event["refund"] > 0,
        ]
        yield event, draw.random() < 0.02 + 0.19 * (sum(risks) + (event["words"][0] < "w2"))


@pytest.fixture(scope="module")
def learner():
    learner = Learner(Settings())
    for event, label in islice(payments(0), 4000):
        learner.learn(event, label)
    return learner


@pytest.fixture
def feed(learner, caplog):
    """Feeds a watch that has seen 15,000 sound events, and gives what it logged."""
    caplog.set_level(logging.INFO)
    events, draw = payments(1), random.Random(2)

    def feed(count, change=dict, blocked=0.0, odds=1.0):
        caplog.clear()
        for _ in range(count // BATCH):
            sample = [change(event) for event, _ in islice(events, BATCH // WATCH_EVERY)]
            scores = [1 / (1 + draw.lognormvariate(4, 1) / odds) for _ in sample]
            decisions = {"block": sum(draw.random() < blocked for _ in range(BATCH))}
            feed.watch.observe(
                list(zip(sample, scores, strict=True)), decisions, learner, Derivations(["card"])
            )
        return caplog.messages

    feed.watch = Watch()
    assert feed(15_000) == []
    return feed


def without(name):
    return lambda event: {key: value for key, value in event.items() if key != name}


def changing(name, change):
    return lambda event: event | {name: change(event[name])}


def test_it_stays_quiet_on_a_sound_stream(feed):
    assert feed(300_000) == []


@pytest.mark.parametrize(
    ("feature", "change", "kind", "words"),
    [
        ("amount", None, "missing", "100% of events lack it (usually 0%)"),
        ("amount", str, "type", "100% of its values are text (usually 0%)"),
        ("amount", lambda euros: round(100 * euros), "shift", "far larger"),
        ("amount", lambda cents: cents / 100, "shift", "far smaller"),
        ("amount", lambda amount: -amount, "shift", "negative"),
        ("amount", lambda _: 0, "stuck", "100% of its values are the same"),
        ("pressure", lambda pressure: 1.5 * pressure, "shift", "far larger"),
        ("refund", lambda euros: 100 * euros, "shift", "far larger"),
        ("merchant", str.upper, "new_values", "100% of its values are new"),
        ("merchant", lambda name: int(name[1:]), "type", "are numbers"),
        ("words", lambda words: [], "missing", "lack it"),
        ("words", " ".join, "type", "are text"),
        ("words", lambda words: [word.upper() for word in words], "new_values", "are new"),
    ],
)
def test_it_says_which_feature_changed_and_how_and_when_that_is_over(feed, feature, change, kind, words):
    [warning] = feed(4000, changing(feature, change) if change else without(feature))
    assert warning.startswith(f"the feature '{feature}' has changed: ") and words in warning
    assert feed.watch.changed == {Changed("feature", feature, kind)}
    assert feed(4000) == [f"the feature '{feature}' is back to normal"]
    assert not feed.watch.changed


def test_a_field_that_one_of_three_producers_drops_is_noticed(feed):
    draw = random.Random(3)
    [warning] = feed(3000, lambda event: without("amount")(event) if draw.random() < 1 / 3 else event)
    assert "'amount'" in warning and "lack it" in warning


@pytest.mark.parametrize("events_a_step", [60, 130, 2000])  # sampled: under a window, and many windows
@pytest.mark.parametrize("value", [lambda step: f"day {step}", lambda step: step % 24])
def test_a_field_that_follows_the_clock_may_move_on_but_not_go_missing(events_a_step, value):
    past = changes.FieldPast(onset_windows=2)
    for first in range(0, 30 * events_a_step + 4000, watch.WINDOW):
        past.observe([value(at // events_a_step) for at in range(first, first + watch.WINDOW)], 0.0)
        assert past.change is None
    for _ in range(2):
        past.observe([None] * watch.WINDOW, 0.0)
    assert past.change.kind == "missing"


def test_a_field_with_one_usual_value_does_not_pass_for_a_clock():
    past, draw = changes.FieldPast(), random.Random(5)
    for spelling in ["Y"] * 10 + ["y"] * 2:
        past.observe([spelling if draw.random() < 0.99 else "N" for _ in range(watch.WINDOW)], 0.0)
    assert past.change.kind == "new_values"


def test_a_feature_that_says_nothing_may_do_as_it_likes(feed):
    assert feed(5000, without("noise")) == []


def test_a_blip_of_one_window_is_no_change(feed):
    assert feed(BATCH, without("amount")) + feed(5000) == []


def test_scores_and_decisions_are_watched_too(feed):
    [warning] = feed(3000, blocked=0.024)
    assert "decisions" in warning and "of events get 'block' (usually 0%)" in warning
    [warning] = feed(3000, blocked=0.024, odds=30)
    assert "the score" in warning and "far larger" in warning
    assert {each.what for each in feed.watch.changed} == {"scores", "decisions"}


def test_scores_may_move_while_the_model_has_seen_few_yeses(caplog):
    learner, watched, draw = Learner(Settings()), Watch(), random.Random(6)
    for number in range(3000):
        learner.learn({}, number % 100 == 0)
    for odds in [0.0001] * 20 + [0.01] * 5:
        watched.observe(
            [({}, odds * draw.uniform(1, 2)) for _ in range(watch.WINDOW)], {}, learner, Derivations()
        )
    assert not caplog.messages


def test_a_change_that_lasts_becomes_the_new_normal(feed, monkeypatch):
    in_cents = changing("amount", lambda euros: 100 * euros)
    assert len(feed(50_000, in_cents)) == 1
    monkeypatch.setattr(changes, "_NORMAL_AFTER_SECONDS", 0.0)
    [message] = feed(20_000, in_cents)
    assert "now taken as normal" in message and not feed.watch.changed


def test_metrics_name_a_bounded_number_of_features(feed, monkeypatch):
    monkeypatch.setattr(watch, "MAX_NAMED_FIELDS", 1)
    feed(3000, without("amount"))
    feed(3000, lambda event: without("amount")(without("merchant")(event)))
    assert {each.feature for each in feed.watch.changed} == {"amount", "(other)"}


def test_extreme_numbers_and_mixed_values_are_taken(feed):
    draw = random.Random(4)
    odd = [5e-324, -1.7e308, float("inf"), 2**63 - 1, True, "", [], [1.5], [True, "a"], 0.0]
    [warning] = feed(5000, changing("amount", lambda _: draw.choice(odd)))
    assert "'amount'" in warning


@pytest.mark.parametrize(("factor", "is_news"), [(1.05, False), (5, True)])
def test_scores_that_hardly_vary_must_still_move_far(factor, is_news):
    past, draw = changes.OddsPast(), random.Random(0)
    for scale in [1] * 20 + [factor] * 3:
        past.observe([scale * draw.uniform(0.0130, 0.0131) for _ in range(watch.WINDOW)], 0.0)
    assert (past.change is not None) == is_news
