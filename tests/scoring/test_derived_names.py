"""A field of the user's own is never taken for a derived feature, however it is named."""

import random

import pytest

from deciban import HistoryTransformer, Scorer
from tests.scoring.harness import Daemon

NAMES = ["cpu:max", "cpu:sum", "cpu:length", "cpu:hour", "cpu:count_10m", "cpu:tokens", "cpu:with:disk"]
CONFIG = {"fields": {"entities": ["host"]}, "output": {"reasons": 100}}


def events(name):
    rng = random.Random(1)
    for number in range(300):
        load = rng.uniform(1, 9)
        yield {"id": number, "time": 60 * number, "host": f"h{number % 7}", name: load, "label": load > 7}


@pytest.mark.parametrize("name", NAMES)
def test_it_is_scored_and_worded_like_any_other(name):
    def last(name):
        scorer = Scorer(CONFIG)
        return [scorer.process(event)[0] for event in events(name)][-1]

    odd, usual = last(name), last("cpu_load")
    assert odd["probability"] == pytest.approx(usual["probability"], rel=1e-9)
    reasons = {str(reason["feature"]): reason for reason in odd["reasons"]}
    assert "text" not in reasons[name]
    assert reasons[f"host:vs_usual:{name}"]["text"].startswith(f"{name} is ")


def test_a_basket_beside_it_is_still_summed_up_in_words():
    scorer = Scorer(CONFIG)
    for event in events("cpu:max"):
        [record] = scorer.process(event | {"items": [{"price": event["cpu:max"]}]})
    texts = {str(reason["feature"]): reason.get("text") for reason in record["reasons"]}
    assert texts["items.price:max"].startswith("the highest items.price is") and not texts["cpu:max"]
    assert [name for name in texts if name.startswith("host:vs_usual")] == ["host:vs_usual:cpu:max"]


@pytest.mark.parametrize(("ignored", "left"), [("cpu", {"cpu:max"}), ("cpu:max", {"cpu"})])
def test_ignoring_a_field_erases_that_field_alone(ignored, left):
    before = Daemon(stored=True)
    before.send(*[{"cpu": 1, "cpu:max": 2, "items": [{"price": 3}], "label": label} for label in (0, 1)])
    before.snapshot()
    after = Daemon(stored=True, fields={"ignore": [ignored, "items.price"]})
    after.snapshots = before.snapshots
    after.restart()
    assert set(after.state.learner.feature_names()) == left | {"items:length"}


def test_a_field_that_a_history_would_overwrite_is_refused_with_a_cure_that_works():
    event = {"id": 1, "time": 0, "host": "a", "host:count_10m": 5}
    for take in Scorer(CONFIG).process, HistoryTransformer(["host"]).transform_one:
        with pytest.raises(ValueError, match=r"'host:count_10m' is a derived feature's name.*fields\.ignore"):
            take(event)
    scorer = Scorer({"fields": {"entities": ["host"], "ignore": ["host:count_10m"]}})
    scorer.process(event)
    assert scorer.case(1)["inputs"]["host:count_10m"] == 0
