"""What the `output` section adds to records, and takes away."""

import pytest

from tests.scoring.harness import Daemon

NEGATIVE = {"window": 100, "on_expiry": "negative", "corrections": True}


def whole_life(daemon, **first):
    daemon.pass_time(0)
    records = daemon.send({"id": 1, "a": 1, **first}, {"id": 2, "a": 1, **first})
    daemon.restart()
    records += daemon.send({"id": 1, "b": 1}, {"id": 1, "label": False}, {"id": 1, "label": True})
    return records + daemon.pass_time(100)


@pytest.mark.parametrize(("rate", "decision"), [(0.1, None), (0.5, "review"), (0.9, "block")])
def test_the_decision_is_the_highest_one_reached(rate, decision):
    daemon = Daemon(labels={"expected_rate": rate}, output={"decisions": {"block": 0.8, "review": 0.5}})
    assert daemon.send({"a": 1})[0]["decision"] == daemon.peek({"a": 1}).decision == decision
    assert daemon.last_results.decisions == ({decision: 1} if decision else {})


def test_every_record_of_a_case_has_the_name_and_the_copied_fields():
    output = {"name": "fraud-v2", "copy": ["order", "shop.code", "absent"]}
    daemon = Daemon(stored=True, labels=NEGATIVE, output=output, fields={"ignore": ["order"]})
    records = whole_life(daemon, order=2**70, shop={"code": "x"})
    kinds = ["score", "score", "revision", "outcome", "correction", "expired"]
    assert [record["kind"] for record in records] == kinds
    for record in records:
        assert (record["name"], record["copied"]) == (
            "fraud-v2",
            {"order": 2**70, "shop.code": "x", "absent": None},
        )
    assert {weight.feature for weight in daemon.state.learner.weights()} == {"a", "b", "shop.code"}


@pytest.mark.parametrize("text", [[], ["email"]])
def test_a_copied_private_field_stays_hashed(text):
    fields = {"private": ["email"], "private_key": "a secret of some length", "text": text}
    daemon = Daemon(fields=fields, output={"copy": ["email"]})
    [record] = daemon.send({"email": "kim@example.org"})
    assert record["copied"]["email"].startswith("#")
    assert len(record["copied"]["email"]) == 25


def test_copied_fields_past_the_limit_reject_their_event():
    daemon = Daemon(output={"copy": ["order"]})
    assert (daemon.send({"order": "x" * 10_000}), daemon.causes) == ([], ["too_large"])


def test_only_the_listed_kinds_are_published_and_all_is_still_learned():
    daemon = Daemon(stored=True, labels=NEGATIVE, output={"kinds": ["revision", "correction"]})
    assert [record["kind"] for record in whole_life(daemon)] == ["revision", "correction"]
    assert daemon.answers == [True, False]


def test_headers_are_passed_on_unless_they_describe_the_value_or_are_too_large():
    daemon = Daemon(stored=True, labels={"window": 100, "on_expiry": "negative"})
    first, second = [("traceparent", b"00-1")], [("traceparent", b"00-2"), ("flag", None)]
    unfit = [("content-type", b"application/avro"), ("__TypeId__", b"Payment"), ("blob", b"x" * 20_000)]

    def headers(output="scores"):
        return [record[3] for record in daemon.last_commit.outputs[output] if record[1] is not None]

    daemon.pass_time(0)
    daemon.send({"id": 1, "time": 0, "a": 1}, {"id": 2, "time": 0, "a": 1}, headers=unfit + first)
    assert headers() == [first, first]
    daemon.restart()
    daemon.send({"id": 1, "label": True}, b"{", headers=second, key=b"1")
    assert headers() == headers("rejects") == [second]
    daemon.pass_time(100)
    assert headers() == [first]
