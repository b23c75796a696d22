"""Posts to a group: any worker takes any request, and a topic's copy of an event changes nothing."""

import re
from collections import Counter

import pytest

from deciban.config import load_config
from deciban.daemon.address import advertised
from tests.faults.group import DRIVERS, Group
from tests.web.harness import TOKEN, Client

WRITE_TOKEN = "another-token-for-the-tests"
IDS = [f"p{number}" for number in range(24)]


def event(case_id, card=None):
    return {"id": case_id, "card": card or f"card of {case_id}", "amount": 20}


def client_of(group, worker):
    url = group.wait(lambda: re.search(r"serving (\S+)\n", worker.log), "the URL")[1]
    return Client(url, WRITE_TOKEN)


def stored(group, client, body):
    def attempt():
        answer = client.post(body)
        return answer.status != 503 and answer

    return group.wait(attempt, "an answer")


def test_any_worker_takes_any_request_exactly_once(broker, tmp_path):
    sections = {
        "input": {"http": True},
        "http": {"port": 0, "token": TOKEN, "write_token": WRITE_TOKEN},
        "fields": {"entities": ["card"]},
        "labels": {"corrections": False},
        "kafka": {"session_timeout": "4s"},
    }
    with Group(broker, tmp_path, DRIVERS[1], 3, **sections) as group:
        workers = group.start_together(2)
        one, other = (client_of(group, worker) for worker in workers)

        # A third come first by the topic, placed by librdkafka's own partitioner, and the rest later.
        as_librdkafka = {"key": lambda it: it["id"], "partitioner": "consistent_random"}
        broker.produce(group.events, map(event, IDS[:8]), **as_librdkafka)
        broker.read(group.scores, 8)
        answers = [stored(group, one, event(case_id)).json for case_id in IDS]
        broker.produce(group.events, map(event, IDS[8:16]), **as_librdkafka)
        broker.produce(group.events, map(event, IDS[16:]), key=lambda it: it["id"])
        assert stored(group, other, list(map(event, IDS))).json == answers
        broker.produce(group.events, [{"id": case_id, "device": "new"} for case_id in IDS], **as_librdkafka)
        scores = broker.read_json(group.scores, 48)
        assert (
            sorted((it for it in scores if it["kind"] == "score"), key=lambda it: IDS.index(it["id"]))
            == answers
        )
        assert Counter(it["id"] for it in scores) == dict.fromkeys(IDS, 2)
        assert sum(client.metrics()["deciban_forwarded_events_total"] for client in (one, other)) > 0

        stored(group, one, [event(f"next {case_id}", f"card of {case_id}") for case_id in IDS])
        assert {other.case(f"next {case_id}").json["inputs"]["card:count_10m"] for case_id in IDS} == {1}
        assert [one.case(case_id).json["scores"][0] for case_id in IDS] == answers
        assert one.case("unknown").status == other.case("unknown").status == 404

        # One bad record at one worker keeps the other from taking its part.
        outcomes = stored(group, one, [{"id": case_id, "label": True} for case_id in IDS[:12]]).json
        refused = stored(group, other, [*(event(f"new {it}") for it in IDS), {"id": "p0", "label": False}])
        assert (refused.status, refused.json["error"][:9]) == (409, "event 24:")
        assert {one.case(f"new {case_id}").status for case_id in IDS} == {404}

        # Whichever worker is asked, an event does not see itself.
        stored(group, one, [event(f"t{n}", f"busy {n // 2}") | {"label": n % 2 == 1} for n in range(28)])
        stored(group, one, [event(f"u{n}", f"busy {n}") | {"label": True} for n in range(14)])
        for client in one, other:
            known = client.score(list(map(event, IDS[12:]))).json
            strangers = client.score([event(case_id) | {"id": "stranger"} for case_id in IDS[12:]]).json
            assert max(it["probability"] for it in known) < min(it["probability"] for it in strangers)

        workers[0].kill()
        assert stored(group, other, list(map(event, IDS))).json == answers
        assert stored(group, other, [{"id": case_id, "label": True} for case_id in IDS[:12]]).json == outcomes
        assert len(broker.read(group.scores)) == 48 + 24 + 12 + 42


@pytest.mark.parametrize(
    ("http", "served", "url"),
    [
        ({}, "http://127.0.0.1:81/", "http://127.0.0.1:81"),
        ({"host": "0.0.0.0"}, "http://0.0.0.0:81/", "http://127.0.0.1:81"),
        ({"host": "0.0.0.0", "advertise": "https://w1.example/"}, "http://0.0.0.0:81/", "https://w1.example"),
    ],
)
def test_a_workers_address_is_found_or_set(http, served, url):
    topics = {
        "input": {"topic": "a"},
        "output": {"topic": "b"},
        "kafka": {"bootstrap_servers": "127.0.0.1:9"},
    }
    assert advertised(load_config(topics | {"http": http | {"token": TOKEN}}), served) == url
