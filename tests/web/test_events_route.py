"""`POST /v1/events` and `GET /v1/cases/{id}`, on a daemon that has a folder and no other input."""

import http.client
import json
import random
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

from deciban.config import load_config
from deciban.daemon.run import run
from deciban.demo.payments import records, simulate
from tests.broker.cluster import DEADLINE, wait_until
from tests.web.harness import Daemon, payments

KEY = "a-key-for-the-tests"


def shop(folder, **sections):
    folder.mkdir(exist_ok=True)
    own = {"input": {"http": True}, "output": {"file": str(folder / "scores.jsonl")}}
    sections |= {name: keys | sections.get(name, {}) for name, keys in own.items()}
    return Daemon(folder, state={"dir": str(folder / "state")}, **sections).await_readiness()


def published(folder):
    return [json.loads(line) for line in (folder / "scores.jsonl").read_text().splitlines()]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("shop")


@pytest.fixture(scope="module")
def trained(folder):
    """Tests share it, each with ids of its own."""
    fields = {"entities": ["card"], "private": ["email"], "private_key": KEY}
    output = {"decisions": {"review": 0.5}}
    with shop(folder, fields=fields, labels={"void": ["blocked"]}, output=output) as daemon:
        assert daemon.post(list(payments(300))).status == 200
        yield daemon


def event(case_id, **features):
    return {"id": case_id, "features": {"country": "XX", "amount": 80} | features}


def test_each_record_gets_what_was_published_for_it_and_a_retry_gets_that_again(trained, folder):
    bodies = [event("a/1 é", card="k"), {"id": "a/1 é", "device": "new"}, {"id": "a/1 é", "label": True}]
    bodies.append({"id": "a/1 é", "label": False})
    answers = [trained.post(body).json for body in bodies]
    assert [answer["kind"] for answer in answers] == ["score", "revision", "outcome", "correction"]
    assert published(folder)[-4:] == answers

    trained.post(list(payments(20, seed=1)))
    count, case = len(published(folder)), trained.case("a/1 é").json
    respelled = [json.dumps(dict(reversed(body.items())) | {"note": None}, indent=1) for body in bodies]
    assert [trained.post(body).json for body in respelled] == trained.post(bodies).json == answers
    assert (len(published(folder)), trained.case("a/1 é").json) == (count, case)
    assert (case["scores"], case["label"], case["inputs"]["device"]) == (answers[:2], False, "new")


def test_an_event_is_counted_once_and_a_preview_of_it_does_not_see_it(trained):
    first = trained.post(event("b1", card="burst")).json
    trained.post([event("b1", card="burst")] * 3)
    assert trained.score(event("b1", card="burst")).json["probability"] == first["probability"]
    trained.post([event("b2", card="burst"), event("b3", card="burst")])
    assert [trained.case(f"b{n}").json["inputs"]["card:count_10m"] for n in (1, 2, 3)] == [0, 1, 2]


def test_a_record_that_publishes_nothing_is_told_how_its_case_stands(trained, folder):
    early = {"id": "c1", "label": True, "cause": "no event has this field"}
    assert trained.post(early).json == {"kind": "waiting", "id": "c1"}
    assert trained.case("c1").json["status"] == "early_label"
    score = trained.post(event("c1")).json
    assert published(folder)[-2] == score and published(folder)[-1]["kind"] == "outcome"
    assert trained.post(early).json == {"kind": "waiting", "id": "c1"}
    assert trained.post(event("c1", amount=5)).json == score | {"passed_over": True}
    again = trained.post(early | {"reason": "stolen"}).json
    assert (again["kind"], again["label"], again["passed_over"]) == ("outcome", True, True)
    assert trained.post([event("c2"), {"id": "c2", "label": "blocked"}]).json[1] == {
        "kind": "void",
        "id": "c2",
    }


@pytest.mark.parametrize(
    ("body", "status", "cause"),
    [
        ({"country": "XX"}, 422, "no_id"),
        ({"id": "bad", "foo": 1}, 422, "unknown_fields"),
        ({"id": "bad", "amount": "1,234"}, 422, "bad_feature"),
        ({"id": "bad", "amount": "1,234", "label": True}, 422, "bad_feature"),
        ({"id": "bad", "amount": 1, "time": "soon"}, 422, "bad_time"),
        ({"id": "bad", "card": ["a"]}, 422, "bad_feature"),
        ({"id": "bad"}, 422, "empty"),
        (7, 422, "not_object"),
    ],
)
def test_a_bad_record_is_refused_and_its_list_with_it(trained, folder, body, status, cause):
    count = len(published(folder))
    alone, listed = trained.post(json.dumps(body)), trained.post([event("good"), body])
    assert (alone.status, alone.json["cause"]) == (listed.status, listed.json["cause"]) == (status, cause)
    assert listed.json["error"] == "event 1: " + alone.json["error"]
    assert (len(published(folder)), trained.case("good").status) == (count, 404)


def test_a_list_is_refused_whole_for_what_its_records_come_to_together(trained):
    halves = [event("wide", **{f"{half}{n}": 1 for n in range(6000)}) for half in "ab"]
    unknown = [{"id": "wide", "label": True}, {"id": "wide", "foo": 1}]
    assert [trained.post(it).json["cause"] for it in (halves, unknown)] == [
        "too_many_features",
        "unknown_fields",
    ]
    assert trained.case("wide").status == 404


def test_a_list_is_refused_whole_for_what_only_the_state_can_tell(tmp_path):
    with shop(tmp_path, labels={"corrections": False, "keep": "0s"}) as daemon:
        daemon.post([event("old"), {"id": "old", "label": True}])
        for bodies, cause in [
            ([{"id": "old", "label": False}], "contradicting_label"),
            ([{"id": "new", "label": False}, {"id": "new", "label": True}], "contradicting_label"),
            ([event("old")], "closed_id"),
        ]:
            answer = daemon.post([event("new"), *bodies])
            assert (answer.status, answer.json["cause"], daemon.case("new").status) == (409, cause, 404)
        assert daemon.post({"id": "old", "label": True}).json == {"kind": "passed_over", "id": "old"}
        assert (daemon.post([]).json, len(published(tmp_path))) == ([], 2)


def test_a_case_shows_a_private_value_only_as_its_hash(trained):
    trained.post([event("d1", email="ada@example.com"), {"id": "d1", "email": "eve@example.com"}])
    answer = trained.case("d1")
    assert answer.json["inputs"]["email"].startswith("#") and "example" not in answer.text


def test_the_metrics_give_a_decisions_count_and_precision(trained, folder):
    scores, metrics = published(folder), trained.metrics()
    made = {it["id"] for it in scores if it["revision"] == 0 and it["decision"] == "review"}
    labels = {it["id"]: it["label"] for it in scores if "label" in it and it["decision"] == "review"}
    judged = [label for case_id, label in labels.items() if trained.case(case_id).json["status"] == "closed"]
    assert metrics["deciban_decisions_total", "review"] == len(made)
    assert metrics["deciban_decision_labels", "review"] == len(judged) > 50
    assert metrics["deciban_decision_precision", "review"] == sum(judged) / len(judged)


def test_the_same_event_from_many_clients_at_once_is_scored_once(trained, folder):
    with ThreadPoolExecutor(16) as clients:
        answers = list(clients.map(lambda _: trained.post(event("e1")).json, range(32)))
    assert answers == [it for it in published(folder) if it["id"] == "e1"] * 32


def test_beside_a_pipe_each_is_counted_once_and_a_stop_loses_nothing(tmp_path):
    piped = [event(f"f{number}") for number in range(3000)]
    with shop(tmp_path, input={"file": "-"}) as daemon:
        feeding = threading.Thread(target=daemon.send, args=[piped])
        feeding.start()
        answers = [daemon.post(body).json for body in piped[::30]]
        feeding.join()
        daemon.process.stdin.close()
        wait_until(lambda: daemon.metrics()["deciban_events_total"] == 3100, "the pipe's end", interval=0.02)
        assert daemon.post(event("last")).status == 200
        daemon.process.terminate()
        assert daemon.process.wait(DEADLINE) == 0
    scores = published(tmp_path)
    assert sorted(it["id"] for it in scores) == sorted([*(it["id"] for it in piped), "last"])
    assert all(answer in scores for answer in answers)


@pytest.mark.long
def test_beside_a_file_that_posts_cut_short_a_kill_loses_and_doubles_nothing(tmp_path):
    source = tmp_path / "events.jsonl"
    source.write_text("".join(json.dumps(event(f"g{number}")) + "\n" for number in range(20_000)))
    for life in range(2):
        with shop(tmp_path, input={"file": str(source)}) as daemon:
            for number in range(10):
                assert daemon.post(event(f"h{life}-{number}")).status == 200
            wait_until(lambda: not life or daemon.case("g19999").status == 200, "the file's end")  # noqa: B023
            assert daemon.post(event(f"end{life}")).status == 200
    assert [it["id"] for it in published(tmp_path) if it["id"][0] == "g"] == [f"g{n}" for n in range(20_000)]


@pytest.mark.long
def test_posted_with_retries_and_kills_a_stream_gets_the_scores_of_a_file_run(tmp_path):
    sections = {
        "fields": {"entities": ["card", "device"], "value": "amount"},
        "labels": {"window": "3d", "on_expiry": "negative"},
        "output": {"decisions": {"review": {"share": "5%"}, "hold": {"expected_value": 25}}, "rescore": True},
    }
    stream, source = records(simulate(days=10, cards=80, seed=3)), tmp_path / "events.jsonl"
    source.write_text("".join(json.dumps(record, default=str) + "\n" for record in stream))
    output = sections["output"] | {"file": str(tmp_path / "scores.jsonl")}
    run(load_config(sections | {"input": {"file": str(source)}, "output": output}))

    bodies, rng, answers = source.read_text().splitlines(), random.Random(0), []
    while len(answers) < len(bodies):
        with shop(tmp_path / "shop", **sections) as daemon, suppress(OSError, http.client.HTTPException):
            killer, fatal = threading.Timer(rng.uniform(0, 0.01), daemon.process.kill), len(answers) + 400
            while len(answers) < len(bodies):
                if len(answers) == fatal:
                    killer.start()
                answers.append(daemon.post(bodies[len(answers)]).json)
                if rng.random() < 0.3:
                    earlier = rng.randrange(max(len(answers) - 50, 0), len(answers))
                    assert daemon.post(bodies[earlier]).json == answers[earlier]
    due = published(tmp_path)
    assert published(tmp_path / "shop") == due and all(answer in due for answer in answers)
    assert {it["kind"] for it in due} >= {"score", "outcome", "expired"}
