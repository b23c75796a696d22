"""Decisions that stop the outcome, with a caller who acts on them and one who only watches."""

import heapq
import logging
import random
from collections import defaultdict
from statistics import fmean

import pytest

from deciban import Scorer, backtest
from deciban.config import load_config
from deciban.daemon.advice import Advisor
from deciban.errors import DecibanError
from tests.scoring.harness import Daemon

DAY = 86_400
LABELS = {"window": "14d", "on_expiry": "negative"}


def payments(days, is_bad=lambda day: True, seed=1):
    """Simulated. One route in ten is mostly fraud."""
    rng = random.Random(seed)
    for number in range(days * 100):
        route, time = rng.randrange(10), number * DAY / 100
        fraud = rng.random() < (0.92 if route == 0 and is_bad(time / DAY) else 0.01)
        event = {"id": number, "time": time, "route": f"r{route}", "amount": round(rng.lognormvariate(3, 1))}
        yield event, time + rng.uniform(1, 12) * DAY if fraud else None


def play(stream, acts, block=0.6, **sections):
    """Each week's scores, for the bad route and for the others."""
    scorer = Scorer({"labels": LABELS, "output": {"decisions": {"review": 0.2, "block": block}}, **sections})
    chargebacks, weeks = [], defaultdict(lambda: ([], []))
    for event, reported in stream:
        while chargebacks and chargebacks[0][0] <= event["time"]:
            time, case_id = heapq.heappop(chargebacks)
            scorer.process({"id": case_id, "time": time, "label": True})
        score = scorer.process(event)[0]
        weeks[int(event["time"] // (7 * DAY))][event["route"] != "r0"].append(score)
        if reported and not (acts and score["decision"] == "block"):
            heapq.heappush(chargebacks, (reported, event["id"]))
    return scorer, list(weeks.values())


def blocked(scores):
    return fmean(score["decision"] == "block" for score in scores)


@pytest.mark.long
@pytest.mark.parametrize("fields", [{}, {"entities": ["route"]}], ids=str)
@pytest.mark.parametrize(("seed", "block"), [(1, 0.6), (3, 0.8), (4, 0.6)])
def test_a_blocked_route_stays_blocked(fields, seed, block):
    _, weeks = play(payments(140, seed=seed), acts=True, block=block, fields=fields)
    assert min(blocked(bad) for bad, _ in weeks[3:]) >= 0.9
    assert max(blocked(honest) for _, honest in weeks[3:]) == 0


@pytest.mark.long
def test_without_stops_the_model_learns_that_what_it_blocks_is_good():
    _, weeks = play(payments(140), acts=True, block={"at": 0.6, "stops": False})
    assert min(blocked(bad) for bad, _ in weeks[6:]) < 0.5


def test_an_empty_model_that_blocks_everything_does_not_stay_empty():
    _, weeks = play(payments(42), acts=True, block=0.5)
    assert (blocked(weeks[0][1]), blocked(weeks[-1][1])) == (1, 0)


@pytest.mark.long
def test_one_who_only_watches_stays_calibrated_and_is_told(caplog):
    stream = list(payments(84))
    scorer, weeks = play(stream, acts=False)
    assert fmean(score["probability"] for bad, _ in weeks[-3:] for score in bad) == pytest.approx(
        0.92, abs=0.06
    )
    unstopped, _ = play(stream, acts=False, block={"at": 0.6, "stops": False})
    assert scorer.state.learner.positives == pytest.approx(unstopped.state.learner.positives, abs=5)
    with caplog.at_level(logging.WARNING):
        Advisor(scorer.state.config).note(Daemon().engine.finish()[1], scorer.state, 0.0)
    assert "nobody is acting" in caplog.text


@pytest.mark.long
def test_letting_a_few_through_reveals_a_wrong_block():
    stream = list(payments(210, is_bad=lambda day: day < 70))
    _, shut = play(stream, acts=True)
    _, weeks = play(stream, acts=True, block={"at": 0.6, "let_through": "10%"})
    assert blocked(shut[-1][0]) == 1 and blocked(weeks[-1][0]) == 0
    high = [score for bad, _ in weeks for score in bad if score["probability"] >= 0.6]
    spared = [score for score in high if "let_through" in score]
    assert len(spared) / len(high) == pytest.approx(0.1, abs=0.04)
    assert {(score["decision"], score["let_through"]) for score in spared} == {("review", "block")}


def stopping(**block):
    labels = {"window": 100, "on_expiry": "negative"}
    daemon = Daemon(
        stored=True, labels=labels, fields={"entities": ["card"]}, output={"decisions": {"block": block}}
    )
    daemon.pass_time(0)
    return daemon


def test_a_stopped_case_teaches_nothing_but_its_yes_reaches_the_histories():
    daemon = stopping(at=0)
    daemon.send(*[{"id": number, "time": 0, "card": f"c{number}"} for number in range(3)])
    daemon.send({"id": 0, "time": 1, "label": True})
    daemon.restart()
    assert daemon.pass_time(101) == []
    assert daemon.send({"id": 1, "time": 102, "label": True})[0]["kind"] == "outcome"
    assert (daemon.state.learner.version, daemon.answers, daemon.counts["stopped"]) == (0, [], 3)
    runs = [
        daemon.state.histories.read({"card": f"c{n}"}, 102.0).inputs.get("card:yes_run") for n in range(3)
    ]
    assert runs == [1, 1, None]


def test_a_block_that_comes_as_a_revision_of_the_past_stops_its_case_too():
    output = {"decisions": {"block": 0.5}, "rescore": True}
    scorer = Scorer(
        {"labels": LABELS, "fields": {"entities": ["card"], "ignore": ["card"]}, "output": output}
    )
    for number in range(1500):  # a card is honest or not throughout
        scorer.process({"time": number, "card": f"c{number // 10}", "label": number // 10 % 5 == 0})
    first = [scorer.process({"id": number, "time": 1500, "card": "new"})[0] for number in range(2)]
    revised = scorer.process({"id": 0, "time": 1501, "label": True})[-1]
    assert (first[1]["decision"], revised["id"], revised["decision"]) == (None, "1", "block")
    assert scorer.state.partitions[0].cases.case("1").stopped


def test_a_case_that_is_let_through_stands_for_those_that_were_not():
    daemon = stopping(at=0, let_through="25%")
    scores = daemon.send(*[{"id": number, "time": 0, "card": "c"} for number in range(200)])
    daemon.pass_time(101)
    spared = sum("let_through" in score for score in scores)
    assert 30 < spared < 70 and daemon.state.learner.negatives == 4 * spared
    assert {(score["decision"], score.get("let_through")) for score in scores} == {
        ("block", None),
        (None, "block"),
    }


def test_in_a_backtest_nothing_was_stopped():
    pl = pytest.importorskip("polars")
    frame = pl.DataFrame(
        [event | {"label": bool(at), "label_time": at} for event, at in payments(40)],
        infer_schema_length=None,
    )
    frame = frame.with_columns(pl.col("time", "label_time") + 1.7e9)
    plain, blocking = (
        backtest(
            frame, label_time="label_time", config={"labels": LABELS, "output": {"decisions": decisions}}
        )
        for decisions in ({}, {"block": {"at": 0.01, "let_through": 0.5}})
    )
    assert plain.metrics == blocking.metrics | {"decisions": {}}
    assert blocking.config["output"]["decisions"] == {"block": {"at": 0.01, "let_through": 0.5}}


@pytest.mark.parametrize(
    ("decision", "said"),
    [
        ({"stops": True}, "block needs one of at, share"),
        ({"at": 0.8, "let_through": 2}, "such as 2% or 0.02"),
    ],
)
def test_a_wrong_decision_is_refused(decision, said):
    with pytest.raises(DecibanError, match=said):
        load_config(None, {"output": {"decisions": {"block": decision}}}, need_io=False)


@pytest.mark.parametrize(("on_expiry", "stops"), [("negative", True), ("drop", False)])
def test_only_a_block_under_negative_stops_by_default(on_expiry, stops):
    sections = {"output": {"decisions": {"block": 0.8, "review": 0.2}}, "labels": {"on_expiry": on_expiry}}
    decisions = load_config(None, sections, need_io=False).decisions
    assert (decisions["block"].stops, decisions["review"].stops) == (stops, False)
