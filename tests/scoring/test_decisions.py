"""Decisions by probability, by expected value and by a share of the traffic."""

import copy
import random
from collections import Counter

import polars as pl
import pytest

from deciban import Scorer, backtest
from deciban.config import load_config
from deciban.errors import DecibanError
from deciban.scoring.decisions import Decisions
from deciban.scoring.state.recent import FLAGGED, RecentRisks
from tests.scoring.harness import Daemon

VALUE = {"value": "amount"}
MIXED = {"watch": 0.2, "review": {"share": "10%"}, "hold": {"expected_value": 25}, "block": {"at": 0.8}}


def config(decisions, **sections):
    return load_config({"output": {"decisions": decisions}, **sections}, need_io=False)


def payments(count, seed=0):
    rng = random.Random(seed)
    for number in range(count):
        x = rng.random()
        yield {"id": number, "x": x, "amount": round(rng.expovariate(0.02), 2), "label": rng.random() < x**3}


def test_expected_value_is_probability_times_value():
    scorer = Scorer({"fields": VALUE, "output": {"decisions": {"hold": {"expected_value": 25}}}})
    events = list(payments(300))
    scores = [scorer.process(event)[0] for event in events]
    due = [
        "hold" if it["probability"] * event["amount"] >= 25 else None
        for it, event in zip(scores, events, strict=True)
    ]
    assert [score["decision"] for score in scores] == due and 20 < due.count("hold") < 280


def test_a_case_keeps_its_value_and_its_decision():
    scorer = Scorer({"fields": VALUE, "output": {"decisions": {"hold": {"expected_value": 25}}}})
    records = [{"x": 1}, {"amount": "$600.00"}, {"y": 2}, {"label": False}]
    assert [scorer.process({"id": 1} | it)[0]["decision"] for it in records] == [None, "hold", "hold", "hold"]
    with pytest.raises(ValueError, match=r"bad_feature: fields.value, 'amount', is no clear number"):
        scorer.process({"id": 2, "amount": "1,234"})


@pytest.mark.parametrize("order", [list(MIXED), list(reversed(MIXED)), sorted(MIXED)])
def test_the_strictest_decision_stands_however_they_are_written(order):
    settings = config({name: MIXED[name] for name in order}, fields=VALUE)
    recent = RecentRisks(None, settings)
    for number in range(1000):
        recent.add(number % 10, str(number))
    decided = [
        Decisions(settings).of(p, value, "a", recent)[0]
        for p, value in [(0.1, 1), (0.3, 1), (0.3, 50), (0.9, 500)]
    ]
    assert decided == [None, "watch", "review", "block"]
    assert Decisions(settings).of(0.3, 500, "a", recent)[0] == "hold"
    two = config({name: MIXED[name] for name in order if name in ("block", "review")}, fields=VALUE)
    assert Decisions(two).of(0.9, 500, "a", recent)[0] == "block"


@pytest.mark.parametrize(
    "risk",
    [
        lambda at, rng: rng.random(),
        lambda at, rng: 0.5,
        lambda at, rng: rng.choice([0.1, 0.2, 0.9]),
        lambda at, rng: at / 2000 + rng.random(),
        lambda at, rng: -at / 2000 + rng.random(),
        lambda at, rng: at // 5000 + rng.random(),
    ],
    ids=["steady", "equal", "few", "rising", "falling", "leaping"],
)
def test_a_share_holds_however_the_risks_move(risk):
    recent, rng, flagged = RecentRisks(None, config({"review": {"share": "2%"}})), random.Random(0), []
    for at in range(30_000):
        drawn = risk(at, rng)
        flagged.append(recent.is_within(0.02, drawn, str(at)))
        recent.add(drawn, str(at))
    assert sum(flagged[10_000:]) == pytest.approx(400, abs=2 * FLAGGED)


@pytest.mark.parametrize("fields", [{}, VALUE])
@pytest.mark.long
def test_a_share_takes_the_riskiest(fields):
    scorer = Scorer({"fields": fields, "output": {"decisions": {"review": {"share": "5%"}}}})
    ranked = []
    for event in payments(4000):
        [score] = scorer.process(event)
        ranked.append((score["probability"] * (event["amount"] if fields else 1), score["decision"]))
    decisions = [decision for _, decision in sorted(ranked[2000:], key=lambda it: -it[0])]
    assert decisions.count("review") == pytest.approx(100, abs=FLAGGED)
    assert set(decisions[:30]) == {"review"} and set(decisions[250:]) == {None}


def test_a_restart_a_copy_and_a_backtest_decide_alike():
    sections = {"fields": VALUE, "output": {"decisions": MIXED}}
    events, daemon, scorer, copied = (
        list(payments(900)),
        Daemon(stored=True, **sections),
        Scorer(sections),
        [],
    )
    for start in range(0, 900, 130):
        daemon.send(*events[start : start + 130])
        daemon.restart()
        copied += [scorer.process(event)[0] for event in events[start : start + 130]]
        scorer = copy.copy(scorer)
    result = backtest(pl.DataFrame(events), config=sections)
    assert daemon.scores == copied
    assert result.scores["decision"].to_list() == [score["decision"] for score in copied]

    made = Counter(score["decision"] for score in copied)
    right = Counter(score["decision"] for score in copied if score["label"])
    assert result.metrics["decisions"] == {
        name: {
            "count": made[name],
            "share": made[name] / 900,
            "labels": made[name],
            "precision": right[name] / made[name],
        }
        for name in MIXED
    }
    assert f"The decision 'block' was made for {made['block']} events" in str(result)


def test_a_correction_moves_a_decisions_precision():
    daemon = Daemon(output={"decisions": {"review": 0.1}})
    daemon.send({"id": 1, "a": 1}, {"id": 1, "label": False})
    assert daemon.last_results.decided == {("review", False): 1}
    daemon.send({"id": 1, "label": True})
    assert daemon.last_results.decided == {("review", False): -1, ("review", True): 1}


@pytest.mark.parametrize(
    ("decisions", "said"),
    [
        ({"a": {"at": 0.5, "share": "1%"}}, "and only one"),
        ({"a": {"share": 0}}, "at least 0.01%"),
        ({"a": {"expected_value": 25}}, "needs fields.value"),
        ({"a": {"share": "1%"}, "b": {"share": 0.01}}, "the same share"),
    ],
)
def test_a_decision_that_cannot_be_made_is_refused(decisions, said):
    with pytest.raises(DecibanError, match=said):
        config(decisions)
