"""State goes on under a changed config, and what cannot change is refused by name."""

import pytest

from tests.editing.conftest import labels, payments
from tests.scoring.harness import unnamed

KEY = "a secret of some length"


def test_settings_change_and_the_counts_and_open_cases_stay(daemon):
    daemon.run([*payments(range(200)), *payments(range(200, 220), labelled=False)])
    settings = {"smoothing": 5.0, "max_values": 5000, "pairs": [["shop", "card"]]}
    daemon.configure(model=settings)
    assert "model.smoothing changes from 2.0 to 5.0" in daemon.run()
    assert settings.items() <= daemon.stored()["settings"].items()
    assert "changes" not in daemon.run(labels(range(200, 220)))
    assert daemon.counts("card")["card-07"] == (11, 0)
    assert daemon.stored()["open_cases"] == 0


def test_a_new_half_life_fades_counts_from_then_on(daemon):
    daemon.run(payments(range(200)))
    daemon.configure(model={"half_life": 50})
    daemon.run({"shop": "web", "label": False} for _ in range(100))
    assert daemon.counts("card")["card-07"] == pytest.approx((10 / 4, 0))


def test_a_lower_cap_evicts(daemon):
    daemon.run(payments(range(200)))
    daemon.configure(model={"max_values": 30})
    daemon.run()
    assert 0 < daemon.stored()["values"] <= 30


@pytest.mark.parametrize("name", ["symmetric", "decorrelate"])
def test_what_cannot_change_is_named_and_nothing_is_lost(daemon, name):
    daemon.run(payments(range(40)))
    before = daemon.stored()
    daemon.configure(model={name: name == "symmetric"})
    assert f"model.{name}" in daemon.run(payments(range(40, 50)), status=1)
    assert daemon.stored() == before


def test_entities_come_and_go(daemon):
    daemon.run([*payments(range(100)), *payments(range(100, 110), labelled=False)])
    daemon.configure(fields={"entities": ["card", "shop"], "times": ["time"]})
    assert 'fields.entities changes from null to ["card", "shop"]' in daemon.run(payments(range(110, 200)))
    assert daemon.stored()["histories"] == 20 + 3
    daemon.configure(fields={"entities": ["shop"]})
    daemon.run(labels(range(100, 110)))
    assert (daemon.stored()["histories"], daemon.stored()["labels"]) == (3, 200)


@pytest.mark.parametrize("fields", [{}, {"text": ["email"]}, {"entities": ["card"]}])
def test_a_newly_ignored_field_leaves_the_model_the_cases_and_the_disk(daemon, fields):
    daemon.configure(fields=fields)
    daemon.run([*payments(range(200)), *payments(range(200, 220), labelled=False)])
    assert b"example.com" in daemon.stored_bytes()
    daemon.configure(fields=fields | {"ignore": ["email"]})
    assert "email is now ignored" in daemon.run()
    assert b"example.com" not in daemon.stored_bytes()
    daemon.run(labels(range(200, 220)))
    stored = daemon.stored()
    assert stored["labels"] == 220 and "email" not in str(stored["weights"])


def test_an_ignored_entity_keeps_its_history(daemon):
    daemon.configure(fields={"entities": ["card"]})
    daemon.run(payments(range(200)))
    daemon.configure(fields={"entities": ["card"], "ignore": ["card"]})
    daemon.run()
    stored = daemon.stored()
    assert stored["histories"] == 20 and "card:" in str(stored["weights"])
    assert b"card-07" not in daemon.stored_bytes()


def test_a_field_becomes_private_by_way_of_ignore(daemon):
    daemon.run([*payments(range(100)), *payments(range(100, 110), labelled=False)])
    private = {"private": ["email"], "private_key": KEY}
    daemon.configure(fields=private)
    assert "fields.ignore" in daemon.run(payments([110]), status=1)
    daemon.configure(fields={"ignore": ["email"]})
    daemon.run()
    daemon.configure(fields=private)
    daemon.run(payments(range(111, 131)))
    assert len(daemon.counts("email")) == 20 and b"example.com" not in daemon.stored_bytes()


@pytest.mark.parametrize("name", ["email", "id"])
def test_plain_values_in_open_cases_alone_are_refused_too(daemon, name):
    daemon.run(payments(range(10), labelled=False))
    before = daemon.stored()
    daemon.configure(fields={"private": [name], "private_key": KEY})
    assert f"{name!r}" in daemon.run(status=1)
    assert daemon.stored() == before


@pytest.mark.long
def test_a_new_private_field_changes_no_other_score(new_daemon):
    daemons = new_daemon("plain"), new_daemon("private")
    for daemon, private in zip(daemons, ({}, {"private": ["phone"], "private_key": KEY}), strict=True):
        daemon.configure(fields={"entities": ["card"]})
        daemon.run([*payments(range(200)), *payments(range(200, 220), labelled=False)])
        daemon.configure(fields={"entities": ["card"]} | private)
        assert ("written anew" in daemon.run(payments(range(220, 300)))) == bool(private)
        assert "written anew" not in daemon.run(labels(range(200, 220)))
    assert unnamed(daemons[0].published()) == unnamed(daemons[1].published())


@pytest.mark.long
def test_what_was_learned_within_a_private_object_follows_its_name(daemon):
    def events(numbers):
        return [it | {"card": {"number": it["card"]}} for it in payments(numbers)]

    private = {"private": ["card"], "private_key": KEY}
    for number, copied in enumerate([["card.number"], [], ["card.number"]]):
        daemon.configure(fields=private, output={"copy": copied})
        daemon.run(events(range(100 * number, 100 * number + 100)))
        [name] = {row["feature"] for row in daemon.stored()["weights"] if row["feature"][:5] == "card."}
        assert (name == "card.number") == bool(copied)
        assert max(daemon.counts(name).values()) == (5 * number + 5, 0)


def test_a_group_takes_new_settings_and_drops_an_ignored_field(kafka_daemon):
    kafka_daemon.run([*payments(range(100)), *payments(range(100, 120), labelled=False)])
    kafka_daemon.configure(model={"smoothing": 5}, fields={"ignore": ["email"]})
    kafka_daemon.run(labels(range(100, 110)))
    stored = kafka_daemon.stored()
    assert (stored["labels"], stored["open_cases"], stored["settings"]["smoothing"]) == (110, 10, 5)
    assert "email" not in str(stored["weights"])
