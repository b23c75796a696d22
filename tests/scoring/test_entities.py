"""Histories in the life of a case, the revision of the past, and workers that share both."""

import random
from unittest.mock import ANY

import pytest

from deciban.daemon.lockstep import LEAD_RECORDS, SILENT_SECONDS
from deciban.model.snapshot import dump
from tests.scoring.harness import Daemon

HOUR = 3600
WINDOW = 500 * HOUR
SECTIONS = {
    "fields": {"entities": ["device"], "ignore": ["device"]},
    "labels": {"window": WINDOW, "void": ["blocked"]},
}


def trained(on_expiry="negative", rescore=False, corrections=False, **place):
    """On simulated payments, in which a device that has had a fraud goes on having them."""
    labels = SECTIONS["labels"] | {"on_expiry": on_expiry, "corrections": corrections}
    daemon = Daemon(
        stored=True,
        fields=SECTIONS["fields"],
        labels=labels,
        output={"rescore": rescore, "reasons": 9},
        **place,
    )
    rng = random.Random(6)
    records = [{"device": f"d{n // 4}", "time": n * 60, "label": n // 4 % 9 == 0} for n in range(2000)]
    daemon.send(*[record | {"amount": rng.random()} for record in records], partition=daemon.owned[0])
    return daemon


def payment(case_id, device="new", time=120_000, **more):
    return {"id": case_id, "device": device, "time": time, "amount": 0.5, **more}


def inputs(daemon, event):
    return daemon.engine.shared["histories"].read(event, event.pop("time")).inputs


def known(daemon):
    """What the histories say of the device a minute later."""
    return inputs(daemon, {"device": "new", "amount": 0.5, "time": 120_060})


@pytest.mark.parametrize("on_expiry", ["drop", "negative"])
def test_a_confirmed_yes_acts_at_once_and_is_said_in_words(on_expiry):
    daemon = trained(on_expiry)
    daemon.send(*[payment(number) for number in range(3)])
    before = daemon.peek(payment(9)).probability
    daemon.send(*[{"id": number, "label": True} for number in range(3)])
    [record] = daemon.send(payment(9))
    assert before < 0.5 < record["probability"]
    assert any("yes" in reason.get("text", "") for reason in record["reasons"])
    assert all({"feature", "value", "log_odds"} <= set(reason) for reason in record["reasons"])


def test_revisions_resent_events_rejects_and_previews_are_not_counted():
    once, untidy = Daemon(**SECTIONS), Daemon(**SECTIONS)
    once.send(payment(1), {"id": 1, "label": False})
    untidy.send(
        payment(1), payment(1), payment(2, label="maybe"), *[{"id": 1, "label": False}] * 2, payment(1)
    )
    untidy.peek(payment(3))
    assert known(untidy) == known(once) != known(Daemon(**SECTIONS))


@pytest.mark.parametrize(("last", "same_as"), [(False, [{"id": 1, "label": False}]), ("blocked", [])])
def test_a_corrected_or_voided_yes_is_taken_back(last, same_as):
    sections = SECTIONS | {"labels": SECTIONS["labels"] | {"corrections": True}}
    corrected, direct = Daemon(**sections), Daemon(**sections)
    corrected.send(payment(1), {"id": 1, "label": True})
    direct.send(payment(1), *same_as)
    assert known(corrected) != known(direct)
    corrected.send({"id": 1, "label": last})
    assert known(corrected) == pytest.approx(known(direct))


def test_a_wild_time_does_not_fade_a_history():
    wild, sane = trained(), trained()
    for daemon, time in (wild, 4e9), (sane, 120_000):
        daemon.send(*map(payment, range(3)), payment(3, time=time))
    assert known(wild) == known(sane)


def test_a_yes_revises_the_open_cases_of_its_entity_and_changes_no_lesson():
    rescoring, plain = trained(rescore=True), trained()
    for daemon in rescoring, plain:
        scores = daemon.send(payment(1), payment(2), payment(3, device="other"))
        daemon.restart()
        daemon.published = daemon.send({"id": 1, "label": True})
    outcome, revision = rescoring.published
    assert [outcome | {"model_id": ANY}] == plain.published
    assert (revision["kind"], revision["id"], revision["revision"]) == ("revision", "2", 1)
    assert revision["probability"] > revision["previous_probability"] == scores[1]["probability"]
    assert any("yes" in reason.get("text", "") for reason in revision["reasons"])

    rescoring.restart()
    assert rescoring.send(payment(4, device="third"))[1:] == []
    plain.send(payment(4, device="third"))
    for daemon in rescoring, plain:
        daemon.pass_time(3 * WINDOW)
    assert rescoring.probabilities == plain.probabilities
    assert dump(rescoring.state.learner) == dump(plain.state.learner)


def test_evidence_after_a_rescore_follows_on_from_it():
    daemon = trained(rescore=True)
    *_, rescored, revised = daemon.send(payment(1), payment(2), {"id": 1, "label": True}, {"id": 2, "b": 1})
    assert (revised["revision"], revised["previous_probability"]) == (2, rescored["probability"])


def test_the_work_for_a_yes_is_bounded_and_goes_to_the_newest_cases(monkeypatch):
    daemon = trained(rescore=True)
    daemon.send(*[payment(number) for number in range(1000)])
    histories, looked_at = daemon.engine.shared["histories"], []
    refreshed = histories.refreshed
    monkeypatch.setattr(histories, "refreshed", lambda case: looked_at.append(case) or refreshed(case))
    _, *revisions = daemon.send({"id": 0, "label": True})
    assert len(looked_at) == 250
    assert {int(record["id"]) for record in revisions} <= set(range(750, 1000))


def two_workers():
    first = trained(rescore=True, partitions=2, owned=[0])
    second = Daemon(stored=True, partitions=2, owned=[1], **SECTIONS | {"output": {"rescore": True}})
    second.hear(first)
    second.send(caught_up=[1])
    return first, second


@pytest.mark.parametrize("crash", ["never", "before", "after"])
@pytest.mark.long
def test_the_owner_revises_once_for_another_worker_s_yes(crash):
    first, second = two_workers()
    second.send(payment(2), partition=1)
    first.hear(second)
    first.send(payment(1), {"id": 1, "label": True})
    second.hear(first)
    for moment in "before", "after":
        if crash == moment:
            second.restart()
        second.send(caught_up=[1])
    assert [(record["kind"], record["id"]) for record in second.scores] == [("score", "2"), ("revision", "2")]


def test_a_faster_worker_s_events_are_unseen_until_their_time_comes():
    first, second = two_workers()
    unknown = known(second)
    first.send(payment(1, time=120_030))
    second.hear(first)
    second.snapshot()
    second.restart()
    second.send(payment(2, device="other", time=120_029), partition=1)
    assert known(second) == unknown
    second.send(payment(3, device="other", time=120_030), partition=1)
    assert known(second) == known(first) != unknown


def test_a_worker_stays_near_the_slowest_unless_that_has_caught_up_or_is_gone():
    slow, fast = (Daemon(stored=True, partitions=2, owned=[number], **SECTIONS) for number in range(2))
    for number, daemon in enumerate((slow, fast)):
        daemon.send(*[payment(None, time=2 * n) for n in range(2000 * (number + 1))], partition=number)
    fast.hear(slow)
    assert fast.engine.until(1e9) == pytest.approx(4000 + 2 * LEAD_RECORDS, abs=20)
    one_lead_on = pytest.approx(8000 + 2 * LEAD_RECORDS, abs=20)
    assert fast.engine.until(1e9 + SILENT_SECONDS) == one_lead_on
    slow.send(caught_up=[0])
    fast.hear(slow)
    assert fast.engine.until(1e9) == one_lead_on


def test_a_preview_takes_a_wild_time_as_the_stream_does():
    daemon = trained()
    daemon.send(*map(payment, range(3)))
    wild = payment(3, time=4e9)
    assert daemon.peek(wild).probability == daemon.send(wild)[0]["probability"]
