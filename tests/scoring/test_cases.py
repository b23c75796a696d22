"""Open cases: revisions, late labels, and records that come twice or out of order."""

import itertools
import math
import random

import msgspec
import pytest

from deciban import AgreementClassifier
from tests.scoring.harness import Daemon

LAST_SCORE = ("id", "time", "probability", "log_odds", "prior", "revision", "reasons")


def history(count=300):
    rng = random.Random(2)
    for _ in range(count):
        label = rng.random() < 0.3
        yield {name: rng.random() < (0.8 if label else 0.3) for name in "abc"}, label


def trained(**sections):
    daemon = Daemon(**sections)
    daemon.send(*[{**x, "label": y} for x, y in history()])
    return daemon


def test_labelled_events_give_the_probabilities_of_a_plain_loop():
    model = AgreementClassifier()
    records = Daemon().send(*[{"id": n, "features": x, "label": y} for n, (x, y) in enumerate(history())])
    for number, ((x, y), record) in enumerate(zip(history(), records, strict=True)):
        assert record["probability"] == model.predict_proba_one(x)[True]
        model.learn_one(x, y)
        assert record["revised_probability"] == model.predict_proba_one(x)[True]
        assert (record["kind"], record["label"], record["model_version"]) == ("outcome", y, number)


def test_a_score_has_the_documented_fields_and_its_parts_add_up():
    [record] = trained(output={"reasons": 100}).send({"id": 7, "time": 5, "a": True, "b": False})
    assert set(record) == {"kind", "model_version", "model_id", *LAST_SCORE}
    assert (record["kind"], record["id"], record["time"], record["revision"]) == ("score", "7", 5, 0)
    strengths = [reason["log_odds"] for reason in record["reasons"]]
    assert strengths == sorted(strengths, key=abs, reverse=True)
    assert record["prior"] + sum(strengths) == pytest.approx(record["log_odds"])
    assert record["probability"] == pytest.approx(1 / (1 + math.exp(-record["log_odds"])))


@pytest.mark.parametrize("order", list(itertools.permutations("abc")))
def test_evidence_in_pieces_ends_where_evidence_at_once_does(order):
    daemon = trained(model={"decorrelate": False})
    evidence = {"a": True, "b": False, "c": True}
    [whole] = daemon.send(evidence)
    pieces = daemon.send(*[{"id": 1, name: evidence[name]} for name in order])
    assert [(piece["kind"], piece["revision"]) for piece in pieces] == [
        ("score", 0),
        ("revision", 1),
        ("revision", 2),
    ]
    assert [piece["previous_probability"] for piece in pieces[1:]] == [p["probability"] for p in pieces[:2]]
    assert pieces[-1]["probability"] == whole["probability"] != pieces[0]["probability"]


def test_a_repeated_feature_takes_its_new_value_and_a_null_changes_nothing():
    _, revised, fresh = trained().send(
        {"id": 1, "a": True, "b": True}, {"id": 1, "a": False, "b": None}, {"a": False, "b": True}
    )
    assert revised["probability"] == fresh["probability"]


@pytest.mark.parametrize("from_labels", [False, True])
def test_a_late_label_repeats_the_last_score_and_is_judged_by_it(from_labels):
    daemon = trained()
    _, last = daemon.send({"id": 7, "time": 1, "a": True}, {"id": "7", "b": True})
    daemon.send(*[{"a": True, "label": False}] * 20)
    [outcome] = daemon.send(
        {"id": 7, "label": True, "why": [{"stolen": 1}]}, input="labels" if from_labels else "events"
    )
    assert {name: outcome[name] for name in LAST_SCORE} == {name: last[name] for name in LAST_SCORE}
    assert (outcome["kind"], outcome["label"], outcome["model_version"]) == ("outcome", True, 320)
    assert outcome["revised_probability"] == daemon.peek({"a": True, "b": True}).probability
    assert (daemon.probabilities[-1], daemon.learned, daemon.state.open_cases) == (
        last["probability"],
        321,
        0,
    )


def test_the_fields_of_a_label_never_become_features():
    daemon = Daemon()
    daemon.send({"id": 1, "a": 1}, {"id": 1, "label": True, "reason": "stolen"})
    daemon.send({"id": 2, "label": True, "code": 4}, input="labels")
    daemon.send({"id": 3, "label": True, "reason": "lost"})  # early, but shaped like the first label
    daemon.send({"id": 2, "a": 2}, {"id": 3, "a": 3}, {"id": 4, "a": 4, "label": False})
    assert daemon.learned == 4
    assert {weight.feature for weight in daemon.state.learner.weights()} == {"a"}


def test_an_event_resent_with_its_label_and_other_optional_fields_is_no_pattern_for_labels():
    daemon = Daemon()
    daemon.send({"id": 1, "amount": 1, "coupon": "x"}, {"id": 1, "amount": 1, "country": "NO", "label": 1})
    (outcome,) = daemon.send({"id": 2, "amount": 2, "country": "NO", "label": 0})
    assert (outcome["kind"], daemon.learned) == ("outcome", 2)


def test_a_label_that_comes_first_waits_for_its_event():
    daemon = Daemon()
    assert daemon.send({"id": 1, "label": True}) == []
    assert [record["kind"] for record in daemon.send({"id": 1, "a": 1})] == ["score", "outcome"]
    assert (daemon.counts["early_labels"], daemon.counts["joined_labels"], daemon.learned) == (1, 1, 1)


@pytest.mark.parametrize("on_expiry", ["drop", "negative"])
@pytest.mark.parametrize(
    "closing",
    [
        [{"id": 1, "a": 1}, {"id": 1, "label": True}],
        [{"id": 1, "label": True}, {"id": 1, "a": 1}],
        [{"id": 1, "a": 1, "label": True}],
    ],
)
def test_a_closed_id_is_not_reopened_or_relearned_nor_overturned_without_corrections(closing, on_expiry):
    daemon = Daemon(labels={"window": 100, "corrections": False, "on_expiry": on_expiry})
    daemon.pass_time(0)
    daemon.send(*closing)
    again = [{"id": 1, "a": 1}, {"id": 1, "label": 1}, {"id": 1, "a": 1, "label": 1}, {"id": 1, "label": 0}]
    assert daemon.send(*again) == []
    assert (daemon.counts["resent_events"], daemon.counts["repeated_labels"]) == (1, 2)
    assert daemon.causes == ["contradicting_label"]
    daemon.pass_time(101)
    assert (daemon.learned, daemon.answers) == (1, [True])


def test_a_waiting_label_is_neither_doubled_nor_overturned_without_corrections():
    daemon = Daemon(labels={"corrections": False})
    daemon.send(
        {"id": 1, "label": 1}, {"id": 1, "label": 1}, {"id": 1, "label": 0}, {"id": 1, "a": 1, "label": 1}
    )
    assert (daemon.answers, daemon.causes, daemon.state.open_cases) == ([True], ["contradicting_label"], 0)


def test_a_closed_id_is_forgotten_after_a_window():
    daemon = Daemon(labels={"window": 100})
    daemon.send({"id": 1, "time": 0, "a": 1, "label": True})
    daemon.pass_time(99)
    assert daemon.send({"id": 1, "time": 99, "a": 1}) == []
    daemon.pass_time(101)
    assert [record["kind"] for record in daemon.send({"id": 1, "time": 101, "a": 1})] == ["score"]


def test_a_label_that_finds_no_event_is_rejected_with_its_bytes_and_position():
    daemon = Daemon(labels={"window": 100})
    daemon.send(b'{"id": 1, "time": 0, "label": true}', input="labels")
    daemon.pass_time(99)
    assert daemon.rejects == []
    daemon.pass_time(101)
    [reject] = daemon.rejects
    assert (reject["cause"], reject["source"], reject["offset"]) == ("unmatched_label", "labels", 1)
    assert reject["value"] == '{"id": 1, "time": 0, "label": true}'


@pytest.mark.parametrize(("stored", "causes"), [(False, ["unmatched_label"]), (True, [])])
def test_at_the_end_of_the_input_labels_wait_only_if_a_later_run_can_go_on(stored, causes):
    daemon = Daemon(stored=stored)
    daemon.send({"id": 1, "label": True}, {"id": 2, "a": 1})
    assert daemon.finish() == []
    assert daemon.causes == causes


@pytest.mark.parametrize(("implied", "answers", "causes"), [(True, [True], []), (False, [], ["no_label"])])
def test_a_record_on_the_labels_topic_without_a_label(implied, answers, causes):
    daemon = Daemon()
    if implied:
        kafka = {"kafka": {"bootstrap_servers": "127.0.0.1:9"}, "output": {"topic": "scores"}}
        topics = {"topic": "events", "labels_topic": "labels"}
        daemon = Daemon(labels={"implied": True}, input=topics, **kafka)
    daemon.send({"id": 1, "a": 1})
    daemon.send({"id": 1, "button": "buy"}, {"label": True}, input="labels")
    assert (daemon.answers, daemon.causes) == (answers, [*causes, "no_id"])


def test_a_preview_learns_nothing_and_opens_no_case():
    daemon = trained()
    model = daemon.model_snapshot()
    answer = daemon.peek({"id": 1, "a": True, "label": True})
    assert (daemon.model_snapshot(), daemon.state.open_cases) == (model, 0)
    [record] = daemon.send({"id": 1, "a": True})
    assert msgspec.to_builtins(answer) == record
