"""With `input.http`, a topic's event is scored by the worker that takes its id's posts."""

import json

from kafka.partitioner import murmur2

from deciban.daemon.inbox import Post
from deciban.editing.value import Value
from deciban.editing.value_eraser import ValueEraser
from deciban.names import POSTED
from deciban.scoring.erasure import erase_from_forwarded
from deciban_connectors.contract import Batch, Record
from tests.scoring.harness import Daemon

AT_1 = next(it for it in map(str, range(9)) if (murmur2(it.encode()) & 0x7FFFFFFF) % 2 == 1)
EVENT = {"id": AT_1, "time": 5, "email": "ada@example.com", "amount": 20}
TRACE = [("traceparent", b"00-1")]


def workers(labels=None, **fields):
    sections = {
        "input": {"topic": "events", "http": True},
        "output": {"topic": "scores"},
        "kafka": {"bootstrap_servers": "unused:1"},
        "http": {"port": 0},
        "fields": fields,
        "labels": labels or {},
    }
    return [Daemon(2, stored=True, owned=[number], **sections) for number in range(2)]


def posted(daemon, body, caught_up=(0, 1), arrival=None):
    post = Post([Record(body, 0, arrival=arrival, input=POSTED)])
    daemon.engine.scorer.read(post.records)
    daemon.engine.process(Batch([], caught_up), posts=[post])
    return post.outcome


def test_it_goes_there_with_its_evidence_and_its_label_and_outlasts_a_restart():
    origin, home = workers(private=["email"], private_key="a-key-for-the-tests")
    assert origin.send(EVENT, {"id": AT_1, "device": "new"}, {"id": AT_1, "label": True}, headers=TRACE) == []
    assert b"ada@" not in b"".join(data for _, data in origin.last_commit.changes)
    home.hear(origin)
    home.restart()
    assert [it["kind"] for it in home.send()] == ["score", "revision", "outcome"]
    assert home.last_commit.outputs["scores"][0][3] == TRACE

    origin.hear(home)
    origin.send()
    for each in origin, home:
        each.restart()
        assert each.send() == [] and list(each.state.forwarded.ids()) == []
    assert origin.state.open_cases == 0 and home.engine.scorer.case(AT_1)["label"] is True
    assert origin.counts["events"] + home.counts["events"] == 3


def test_only_its_home_takes_a_post_and_the_key_may_be_the_topics_id():
    origin, home = workers(id_from_key=True, id="order.id")
    body = b'{"order": {"id": "%b"}, "amount": 20}' % AT_1.encode()
    assert posted(origin, body) is None
    assert [score.id for score in posted(home, body)] == [AT_1]
    origin.send({"amount": 20}, key=AT_1.encode())
    home.hear(origin)
    assert home.send() == [] and home.counts["retries"] == 1


def test_beside_a_backlog_a_post_moves_no_time():
    _, home = workers()
    for caught_up, moves in ((), False), ((1,), True):
        for piece in range(5):
            posted(
                home,
                b'{"id": "%b", "time": 100, "piece": %d}' % (AT_1.encode(), piece + 5 * moves),
                caught_up,
            )
        assert home.state.partitions[1].watermark.is_set() == moves


def test_a_post_far_ahead_of_a_backlog_keeps_its_own_time():
    _, home = workers({"window": 1000, "on_expiry": "negative"}, entities=["card"])
    live = json.dumps({"id": AT_1, "time": 100_000, "card": "k"}).encode()
    backlog = [{"time": time, "card": "other"} for time in range(0, 100_001, 100)]
    home.send(*backlog[:50], partition=1)
    first = posted(home, live, (), arrival=100_000)
    home.restart()
    assert {it["id"] for it in home.send(*backlog[50:], partition=1)} == {None}
    assert posted(home, live) == first
    assert home.state.histories.read({"card": "k"}, 100_000).inputs["card:count_10m"] == 1
    assert [it["kind"] for it in home.pass_time(101_001, partition=1)] == ["expired"]


def test_a_topics_copy_of_a_label_or_an_inserted_row_changes_nothing():
    _, home = workers({"on_expiry": "negative"}, features="after", id="after.id", label="after.label")
    insert, update = (
        {"op": op, "after": {"id": AT_1, "n": n, "label": False}} for op, n in (("c", 1), ("u", 2))
    )
    records = [insert, update, *({"after": {"id": AT_1, "label": label}} for label in (True, False))]
    kinds = [posted(home, json.dumps(record).encode())[0].kind for record in records]
    assert kinds == ["score", "revision", "outcome", "correction"]
    assert home.send(*records[:3], partition=1) == []


def test_an_event_of_placeholders_is_scored_there_and_an_empty_one_is_rejected_here():
    origin, home = workers(missing={"device": ["unknown"]})
    origin.send({"id": AT_1}, {"id": AT_1, "device": "unknown"})
    home.hear(origin)
    assert origin.causes == ["empty"] and [it["kind"] for it in home.send()] == ["score"]


def test_a_value_is_forgotten_on_its_way():
    origin, home = workers()
    origin.send(EVENT)
    home.hear(origin)
    value = Value("email", EVENT["email"], home.config, home.config.fields)
    erase_from_forwarded(home.state.forwarded, ValueEraser(value, "email", home.state))
    home.send()
    assert home.engine.scorer.case(AT_1)["inputs"] == {"amount": 20}
