"""POST /v1/score."""

import gzip
import json
import threading

import pytest

from deciban import AgreementClassifier
from tests.web.harness import payments, trained

PROBE = {"country": "XX", "region": "xx", "amount": 80.5}
DEEP_LIST = b"[" * 100_000 + b"]" * 100_000  # whole, since newer Pythons read to its end


def test_an_event_gets_the_live_models_probability_and_reasons(daemon, history):
    expected = trained(history).explain_one(PROBE)
    assert daemon.score({"id": 7, **PROBE}).json == {
        "id": "7",
        "probability": expected.probability,
        "log_odds": expected.log_odds,
        "prior": expected.prior,
        "model_version": len(history),
        "model_id": json.loads(daemon.output.splitlines()[-1])["model_id"],
        "reasons": [
            {"feature": reason.feature, "value": reason.value, "log_odds": reason.log_odds}
            for reason in expected.reasons[:3]
        ],
    }


@pytest.mark.parametrize("count", [0, 1, 1000])
def test_a_list_is_answered_in_its_order(daemon, history, count):
    events, model = list(payments(count, seed=1)), trained(history)
    assert [(score["id"], score["probability"]) for score in daemon.score(events).json] == [
        (event["id"], model.predict_proba_one(event["features"])[True]) for event in events
    ]


def test_it_learns_nothing_and_opens_no_case(daemon, history):
    weights = daemon.get("/v1/weights?limit=10000").json
    assert (
        daemon.score([{"id": "a", "new": 1, "amount": 1, "label": True}, {"id": "b", **PROBE}]).status == 200
    )
    metrics = daemon.metrics()
    assert (metrics["deciban_open_cases"], metrics["deciban_events_total"]) == (0, len(history))
    assert daemon.get("/v1/weights?limit=10000").json == weights


def test_a_body_saved_on_windows_is_read(daemon):
    assert daemon.score(b"\xef\xbb\xbf\r\n" + json.dumps([PROBE]).encode()).json == daemon.score([PROBE]).json


@pytest.mark.parametrize(
    ("body", "status", "cause", "words"),
    [
        (b"", 400, "not_json", "not JSON"),
        (b"amount=5", 400, "not_json", "not JSON"),
        (b'{"a": "\xff"}', 400, "not_json", "not JSON"),
        (b'[{"a": "\xff"}]', 400, "not_json", "not JSON"),
        (b'[{"a": 1},', 400, "not_json", "not JSON"),
        (b"5", 422, "not_object", "not an object"),
        ([PROBE, []], 422, "not_object", "event 1: "),
        ({"id": 1}, 422, "empty", "no features"),
        ({"id": {}, "a": 1}, 422, "bad_id", "id"),
        pytest.param(b'{"a":%b}' % DEEP_LIST, 422, "too_deep", "nested", id="deep list"),
        pytest.param(b'{"a":' * 50 + b"1" + b"}" * 50, 422, "too_deep", "nested", id="deep event"),
        pytest.param(dict.fromkeys(range(10_001), 1), 422, "too_many_features", "10,000", id="wide"),
        pytest.param([PROBE] * 1001, 413, "too_large", "at most 1,000 events", id="long list"),
        pytest.param({"a": "x" * 1_000_000}, 413, "too_large", "1,000,000 bytes", id="large"),
        pytest.param((b" " * 100_000,) * 11, 413, "too_large", "1,000,000 bytes", id="large, in chunks"),
    ],
)
def test_a_bad_body_gets_a_4xx_that_names_the_cause(daemon, body, status, cause, words):
    answer = daemon.score(body)
    assert (answer.status, answer.json["cause"]) == (status, cause)
    assert words in answer.json["error"]


def test_a_compressed_body_is_refused_unopened(daemon):
    assert daemon.score(gzip.compress(b'{"a": 1}'), {"Content-Encoding": "gzip"}).status == 415


def test_the_configs_fields_apply_so_private_values_stay_hashed(start):
    daemon = start(fields={"private": ["card"], "private_key": "a key of some length", "ignore": ["note"]})
    daemon.feed({"card": f"4111-{n % 2}", "note": n % 2, "label": n % 2} for n in range(100))
    answer = daemon.score({"card": "4111-1", "note": 1})
    assert answer.json["probability"] > 0.9
    assert [reason["feature"] for reason in answer.json["reasons"]] == ["card"]
    paths = "/v1/weights", "/page/overview", "/page/feature?feature=card"
    for text in answer.text, *(daemon.get(path).text for path in paths):
        assert '"card"' in text and "4111-" not in text


def test_the_answer_has_the_decision_the_copied_fields_the_name_and_the_words_of_the_streams(start):
    output = {"file": "-", "decisions": {"review": 0.2, "block": 0.8}, "copy": ["order"], "name": "v2"}
    daemon = start(fields={"entities": ["card"], "ignore": ["order"]}, output=output | {"reasons": 20})
    daemon.feed(
        {"id": n, "time": 1_700_000_000 + n, "card": f"c{n % 4}", "label": n % 4 == 0} for n in range(400)
    )
    events = [{"id": card, "time": 1_700_000_500, "card": card, "order": "A-1"} for card in ("c0", "c1")]
    answers = daemon.score(events).json
    assert daemon.score(events).json == answers  # no history has changed
    assert [(each["decision"], each["copied"], each["name"]) for each in answers] == [
        (decision, {"order": "A-1"}, "v2") for decision in ("block", None)
    ]
    assert any("card" in reason.get("text", "") for reason in answers[0]["reasons"])
    daemon.feed(events[:1])
    published = json.loads(daemon.output.splitlines()[-1])
    assert answers[0] == {name: published[name] for name in answers[0]}
    documented = daemon.get("/openapi.json").json["components"]["schemas"]["Score"]["properties"]
    assert {*answers[0], "let_through"} == documented.keys()


def test_while_it_learns_each_score_is_that_of_a_whole_model_and_the_stream_is_undisturbed(start):
    events, model = list(payments(4000)), AgreementClassifier()
    probe_by_version, stream = [], []
    for event in events:
        probe_by_version.append(model.predict_proba_one(PROBE)[True])
        stream.append(model.predict_proba_one(event["features"])[True])
        model.learn_one(event["features"], event["label"])
    probe_by_version.append(model.predict_proba_one(PROBE)[True])

    daemon, scores = start(), []
    daemon.feed(events[:100])
    for first in range(100, len(events), 300):
        feeder = threading.Thread(target=daemon.feed, args=[events[first : first + 300]])
        feeder.start()
        scores += daemon.score([PROBE] * 200).json
        assert daemon.get("/v1/weights").status == daemon.get("/page/overview").status == 200
        feeder.join()
    assert len({score["model_version"] for score in scores}) > 5
    assert all(score["probability"] == probe_by_version[score["model_version"]] for score in scores)
    assert [json.loads(line)["probability"] for line in daemon.output.splitlines()] == stream
