"""Private values are learned from, but never stored or shown."""

import json
import re

import pytest

from deciban.errors import StoredDataError
from tests.scoring.harness import Daemon

CARD = "4111111111111111"
KEY = "a secret of some length"


def private_daemon(*names, key=KEY, fields=None):
    return Daemon(stored=True, fields={"private": list(names), "private_key": key, **(fields or {})})


def everything_written(daemon):
    records = [(key or b"") + value for _, key, value in daemon.raw_scores + daemon.raw_rejects]
    stored = [daemon.database.serialize(), *daemon.model_snapshot()]
    stored += [change for changelog in daemon.changelogs.values() for change in changelog]
    return b"".join(records + stored)


def test_a_private_value_is_learned_as_its_text_would_be():
    events = [{"card": card, "label": card != "5500"} for card in [CARD, "5500", int(CARD)] * 20]
    private = private_daemon("card").send(*events)
    plain = Daemon(fields={"categorical": ["card"]}).send(*events)
    assert [record["probability"] for record in private] == pytest.approx([r["probability"] for r in plain])
    assert private[-1]["probability"] > 0.8


@pytest.mark.parametrize(
    ("name", "evidence"),
    [
        ("card", {"card": CARD}),
        ("card", {"card": int(CARD)}),
        ("card", {"card": [CARD], "a": 1}),
        ("card", {"card": {"number": CARD}}),
        ("card", {"features": {"card": CARD}, "card": CARD}),
        ("features.card", {"features": {"card": CARD}}),
        ("pay.card", {"pay": {"card": CARD}}),
        ("pay.card", {"pay.card": CARD}),
        ("pay.card", {"pay": [{"card": CARD}]}),
    ],
)
def test_it_is_in_no_score_reject_or_state(name, evidence):
    daemon = private_daemon(name)
    daemon.send({"a": 1, "label": 0}, {**evidence, "label": 1}, {"id": 1, **evidence}, {"id": 1, "label": 1})
    daemon.send({"id": 2, **evidence}, {**evidence, "label": "pending"})
    daemon.send({"id": 3, "label": 1, **evidence}, input="labels")
    daemon.send(f'{{"card": "{CARD}"'.encode(), f'["{CARD}"]'.encode(), key=CARD.encode())
    assert CARD.encode() not in everything_written(daemon)
    assert int(CARD).to_bytes(8) not in everything_written(daemon)
    assert [reject.get("withheld") for reject in daemon.rejects[-3:]] == [None, True, True]
    assert "pending" in daemon.rejects[-3]["value"]


@pytest.mark.parametrize("id_from_key", [False, True])
def test_a_private_id_still_joins_its_label(id_from_key):
    daemon = private_daemon("id", fields={"id_from_key": id_from_key})
    daemon.send({"id": CARD, "a": 1}, {"id": int(CARD), "label": 1}, key=CARD.encode())
    assert daemon.counts["joined_labels"] == 1
    assert CARD.encode() not in everything_written(daemon)


def test_the_hash_depends_on_the_key_and_state_refuses_another():
    first, second = private_daemon("card"), private_daemon("card", key=KEY.upper())
    values = []
    for daemon in first, second:
        daemon.send({"card": CARD, "label": 1})
        values += [weight.value for weight in daemon.state.learner.weights()]
    assert len(set(values)) == 2
    with pytest.raises(StoredDataError, match=r"another fields\.private_key"):
        second.engine.shared["model"].restore(first.model_snapshot())


def test_a_model_that_holds_the_plain_values_is_refused():
    plain, private = Daemon(), private_daemon("card")
    plain.send({"card": CARD, "label": 1}, {"card": "5500", "label": 0})
    with pytest.raises(StoredDataError, match="plain values of 'card'"):
        private.engine.shared["model"].restore(plain.model_snapshot())


@pytest.mark.parametrize("empty", ["", "  "])
def test_an_empty_one_is_missing_and_no_entity(empty):
    daemon = private_daemon("card", "id", fields={"entities": ["card"]})
    scores = daemon.send(*[{"id": empty, "card": empty, "amount": 1}] * 3)
    assert [(score["kind"], score["id"]) for score in scores] == [("score", None)] * 3
    assert len(daemon.state.histories.histories) == 0


TRACE = ("traceparent", b"00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01")
TENANT = ("tenant", b"north")


def headers_out(daemon, record, *headers):
    daemon.send(record, headers=list(headers))
    outputs = daemon.last_commit.outputs
    return (outputs["scores"] or outputs["rejects"])[0][3]


@pytest.mark.parametrize(
    ("value", "header"),
    [
        (CARD, CARD.encode()),
        (int(CARD), b"card 4111-1111-1111-1111;"),
        (CARD, int(CARD).to_bytes(8)),
        (CARD, CARD.encode("utf-16")),
        ("åda@example.com", b"user=%C3%85DA%40example.com"),
        ("åda@example.com", json.dumps({"user": "åda@example.com"}).encode()),
        ("01", b"pin=01"),
        ({"ada": 1}, b"Ada"),
    ],
)
def test_a_header_that_holds_it_is_not_passed_on(value, header):
    daemon = private_daemon("card")
    assert headers_out(daemon, {"id": 1, "card": value}, TRACE, ("x", header), TENANT) == [TRACE, TENANT]
    assert daemon.state.partitions[0].cases.get("1").details.headers == [TRACE, TENANT]


@pytest.mark.parametrize("record", [{"id": 1, "label": True}, b"not JSON"])
def test_a_record_that_shows_no_private_value_passes_on_only_its_trace(record):
    daemon = private_daemon("card")
    daemon.send({"id": 1, "card": CARD})
    assert headers_out(daemon, record, ("card", CARD.encode()), TRACE) == [TRACE]


def test_a_key_that_holds_it_is_hashed_as_the_value_is():
    daemon = private_daemon("card")
    for key in CARD, "shop-17":
        daemon.send({"card": CARD, "label": True}, key=key.encode())
    [hashed] = [weight.value for weight in daemon.state.learner.weights()]
    assert [key.decode() for _, key, _ in daemon.raw_scores] == [hashed, "shop-17"]


@pytest.mark.parametrize("value", [CARD, "Li Wu", "王小明"])
def test_a_reject_is_withheld_if_another_field_repeats_it(value):
    daemon = private_daemon("card", fields={"ignore": ["request"]})
    daemon.send({"card": value, "request": f"POST /pay?card={value}", "label": value})
    assert daemon.rejects[0]["withheld"] and value.encode() not in everything_written(daemon)


def test_a_change_event_has_it_before_too():
    daemon = private_daemon("card", fields={"features": "payload.after"})
    daemon.send({"payload": {"before": {"card": CARD}, "after": None, "op": "d"}})
    assert "before" in daemon.rejects[0]["value"] and CARD.encode() not in everything_written(daemon)


def test_keys_within_it_are_hashed_unless_the_config_names_them():
    nested, flat = ({"card": {"number": CARD, "a.b": 1}}, {"card.number": CARD, "card.a.b": 1})
    daemon = private_daemon("card", fields={"entities": ["card.number"]})
    daemon.send({"id": 1} | nested, {"id": 2} | flat)
    first, second = (daemon.engine.scorer.case(number)["inputs"] for number in (1, 2))
    [hidden] = [name for name in first if not name.startswith("card.number")]
    assert re.fullmatch(r"card(\.#[0-9a-f]{24}){2}", hidden) and first[hidden] == second[hidden]
    assert (first["card.number:count_all"], second["card.number:count_all"]) == (0, 1)
