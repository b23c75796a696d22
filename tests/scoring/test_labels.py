"""Void and weighted labels, outcomes that are due at a time, and the rate to start from."""

import random

import pytest

from deciban import AgreementClassifier
from tests.scoring.harness import Daemon

VOID = {"window": 100, "void": ["Blocked"]}


def kinds(records):
    return [record["kind"] for record in records]


@pytest.mark.parametrize("on_expiry", ["drop", "negative"])
@pytest.mark.parametrize("corrections", [False, True])
@pytest.mark.parametrize(
    "records",
    [
        [{"id": 1, "a": 1}, {"id": 1, "label": "blocked"}],
        [{"id": 1, "label": " BLOCKED"}, {"id": 1, "a": 1}],
        [{"id": 1, "a": 1, "label": "blocked"}],
    ],
)
def test_a_void_label_closes_its_case_and_teaches_nothing(records, corrections, on_expiry):
    daemon = Daemon(labels=VOID | {"on_expiry": on_expiry, "corrections": corrections})
    daemon.pass_time(0)
    assert kinds(daemon.send(*records, {"id": 1, "a": 2}, {"id": 1, "label": "blocked"})) == ["score"]
    assert daemon.pass_time(150) == []
    assert (daemon.learned, daemon.state.open_cases, daemon.rejects) == (0, 0, [])
    assert (daemon.counts["void_labels"], daemon.counts["expired"]) == (1, 0)


def test_without_corrections_the_first_label_stands_against_a_void_one():
    daemon = Daemon(labels=VOID | {"corrections": False})
    daemon.send({"id": 1, "a": 1, "label": True}, {"id": 1, "label": "blocked"})
    assert (daemon.answers, daemon.causes) == ([True], ["contradicting_label"])


def test_weights_count_as_in_the_estimator_and_are_no_feature():
    rng, model = random.Random(5), AgreementClassifier(decorrelate=False)
    daemon = Daemon(stored=True, fields={"weight": "w"}, model={"decorrelate": False})
    for number in range(60):
        x, yes, weight = {"a": rng.choice("xy")}, rng.random() < 0.3, rng.choice([0, 1, 20, None])
        model.learn_one(x, yes, 1 if weight is None else weight)
        on_event, on_label = {"id": number, "w": weight, **x}, {"id": number, "label": yes}
        ways = [on_event | on_label], [on_event, on_label], [{"id": number, **x}, on_label | {"w": weight}]
        daemon.send(*ways[number % 3])
    daemon.restart()
    assert list(daemon.state.learner.weights()) == model.weights()


@pytest.mark.parametrize("weight", [-1, "heavy", True, [2], 1e300])
def test_a_bad_weight_is_rejected(weight):
    daemon = Daemon(fields={"weight": "w"})
    assert (daemon.send({"a": 1, "w": weight, "label": 1}), daemon.causes) == ([], ["bad_weight"])


def booked(on_expiry, due):
    daemon = Daemon(fields={"due": "arrival"}, labels={"window": 100, "on_expiry": on_expiry, "grace": "10s"})
    daemon.pass_time(1000)
    daemon.send(*[{"id": number, "time": 1000, "a": 1, "arrival": due} for number in range(3)])
    assert kinds(daemon.send({"id": 1, "label": True})) == ["outcome"]
    return daemon


@pytest.mark.parametrize("due", [1030, 1500])
def test_a_label_that_comes_before_its_due_time_waits_for_it_and_for_the_other_class(due):
    daemon = booked("drop", due)
    daemon.pass_time(due - 1)
    daemon.send({"id": 0, "time": due - 1, "label": False})
    assert (daemon.learned, daemon.rejects) == (0, [])
    daemon.pass_time(due)
    assert daemon.answers == [False, True]


@pytest.mark.parametrize("due", [1030, 1500])
def test_silence_counts_from_the_due_time_and_is_a_no_after_the_grace(due):
    daemon = booked("negative", due)
    daemon.pass_time(due - 1)
    assert (daemon.state.learner.positives, daemon.learned) == (1, 0)
    daemon.pass_time(due + 9)
    assert (daemon.state.learner.positives, daemon.learned, daemon.answers) == (1, 3, [])
    daemon.pass_time(due + 10)
    assert daemon.answers == [False, True, False]


def test_a_case_that_is_past_due_still_takes_a_label_within_the_window():
    daemon = booked("drop", 1030)
    daemon.pass_time(1099)
    daemon.send({"id": 0, "label": False})
    assert (daemon.answers, daemon.state.open_cases) == ([True, False], 1)
    daemon.pass_time(1100)
    assert daemon.state.open_cases == 0


@pytest.mark.parametrize("due", [None, "soon", 0, "2098-01-01", "9999-12-31"])
def test_where_due_is_missing_or_wild_the_window_applies(due):
    daemon = booked("negative", due)
    assert daemon.pass_time(1099) == []
    assert kinds(daemon.pass_time(1100)) == ["expired"] * 2


def test_more_evidence_can_move_the_due_time():
    daemon = booked("negative", 1030)
    daemon.send({"id": 0, "arrival": 1300})
    assert [record["id"] for record in daemon.pass_time(1309)] == ["2"]
    assert [record["id"] for record in daemon.pass_time(1310)] == ["0"]


def test_scores_start_at_the_expected_rate():
    daemon = Daemon(stored=True, labels={"expected_rate": 0.005, "on_expiry": "negative"})
    daemon.restart()
    assert daemon.send({"id": 1, "a": 1})[0]["probability"] == pytest.approx(0.005)


def test_events_before_the_start_time_are_passed_over():
    daemon = Daemon(input={"file": "-", "start": "1970-01-02T00:00:00Z"})
    records = daemon.send(*[{"id": time, "time": time, "a": 1} for time in range(86_398, 86_402)])
    assert ([record["id"] for record in records], daemon.counts["passed_over"]) == (["86400", "86401"], 2)
