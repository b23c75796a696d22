"""State that the first release stored is opened whole, and the daemon goes on from it."""

from tests.daemon.make_state_fixture import CARD, FOLDER, event, new_daemon


def test_a_daemon_goes_on_from_stored_state_of_format_1():
    daemon = new_daemon()
    daemon.model = (FOLDER / "model.bin").read_bytes()
    daemon.lessons = [path.read_bytes() for path in sorted(FOLDER.glob("lessons-*"))]
    daemon.cases = [(0, path.read_bytes()) for path in sorted(FOLDER.glob("cases-*"))]
    daemon.restart()
    engine = daemon.engine
    assert (engine.learner.positives, engine.learner.negatives, engine.open_cases) == (3, 9, 4)
    assert (engine.shards[0].clock.now, engine.sampled_share) == (210, 15 / 16)

    assert daemon.send(event("clicked", 100), {"id": "silent", "label": True}) == []
    assert daemon.send({"id": "stray", "label": True, "why": "lost"}) == []  # shaped like a label
    revision, *early = daemon.send({"id": "open", "device": "old"}, event("early", 220))
    assert (revision["kind"], revision["revision"], revision["time"]) == ("revision", 2, 200)
    assert [record["kind"] for record in early] == ["score", "outcome"]
    assert [(record["kind"], record["id"]) for record in daemon.pass_time(400)] == [("expired", "open")]
    assert daemon.answers == [False, True, True]
    assert daemon.causes == ["late_label", "unmatched_label", "unmatched_label"]

    [card] = engine.learner.weights("card")  # the same hash before and after
    assert (card.positives, card.negatives) == (5, 10)
    assert CARD not in card.value
