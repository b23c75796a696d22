"""With `input.http`, a topic's event is scored by the worker that takes its id's posts."""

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


def workers(**fields):
    sections = {
        "input": {"topic": "events", "http": True},
        "output": {"topic": "scores"},
        "kafka": {"bootstrap_servers": "unused:1"},
        "http": {"port": 0},
        "fields": fields,
    }
    return [Daemon(2, stored=True, owned=[number], **sections) for number in range(2)]


def posted(daemon, body, caught_up=(0, 1)):
    post = Post([Record(body, 0, input=POSTED)])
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
    origin, home = workers(id_from_key=True)
    body = b'{"id": "%b", "amount": 20}' % AT_1.encode()
    assert posted(origin, body) is None
    assert [score.id for score in posted(home, body)] == [AT_1]
    origin.send({"amount": 20}, key=AT_1.encode())
    home.hear(origin)
    assert home.send() == [] and home.counts["resent_events"] == 1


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


def test_a_value_is_forgotten_on_its_way():
    origin, home = workers()
    origin.send(EVENT)
    home.hear(origin)
    value = Value("email", EVENT["email"], home.config, home.config.fields)
    erase_from_forwarded(home.state.forwarded, ValueEraser(value, "email", home.state))
    home.send()
    assert home.engine.scorer.case(AT_1)["inputs"] == {"amount": 20}
