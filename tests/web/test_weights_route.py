"""GET /v1/weights."""

import json
from urllib.parse import urlencode

import pytest

from deciban.web import weights_request
from tests.broker.cluster import wait_until
from tests.web.harness import trained


def pages(client, **query):
    while True:
        page = client.get(f"/v1/weights?{urlencode(query, doseq=True)}").json
        yield page["weights"]
        if page["next"] is None:
            return
        query["cursor"] = page["next"]


def test_the_pages_add_up_to_the_models_weights(daemon, history):
    expected = json.loads(json.dumps([row._asdict() for row in trained(history).weights()]))
    for limit in 7, len(expected) - 1, len(expected):
        read = list(pages(daemon, limit=limit))
        assert [row for page in read for row in page] == expected
        assert all(len(page) == limit for page in read[:-1]) and 0 < len(read[-1]) <= limit


def test_one_feature_has_the_counts_of_the_stream(daemon, history):
    [rows] = pages(daemon, feature="country")
    assert {row["value"] for row in rows} == {"DE", "FR", "XX"}
    for row in rows:
        labels = [event["label"] for event in history if event["features"]["country"] == row["value"]]
        assert (row["positives"], row["negatives"]) == (labels.count(True), labels.count(False))
    assert list(pages(daemon, feature="absent")) == [[]]


def test_a_pair_is_named_by_its_two_features(start):
    daemon = start(model={"pairs": [["a", "b"]]})
    daemon.feed([{"a": "x", "b": "y", "label": True}] * 3)
    [[row]] = pages(daemon, feature=["a", "b"])
    assert (row["feature"], row["value"], row["positives"]) == (["a", "b"], ["x", "y"], 3)


def test_no_row_is_missed_or_doubled_while_the_model_grows(start):
    daemon, seen = start(model={"pairs": None}), []
    daemon.feed({"a": f"old {n}", "b": f"other {n}", "label": n % 2} for n in range(20))
    for number, page in enumerate(pages(daemon, limit=6)):
        seen += [row["value"] for row in page]
        daemon.feed([{"a": f"new {number}", "label": True}])
    assert seen == [f"{kind} {n}" for kind in ("old", "other") for n in range(20)]


def test_a_page_can_be_asked_for_again(daemon):
    path = f"/v1/weights?limit=2&cursor={daemon.get('/v1/weights?limit=2').json['next']}"
    assert daemon.get(path).json["weights"] == daemon.get(path).json["weights"] != []


def test_cursors_are_few_and_expire(server, monkeypatch):
    server.state.learner.learn({"a": "x", "b": "y"}, True)

    def open_cursor():
        return f"/v1/weights?cursor={server.client.get('/v1/weights?limit=1').json['next']}"

    oldest, second, *_ = [open_cursor() for _ in range(weights_request.MAX_CURSORS + 1)]
    assert (server.client.get(oldest).status, server.client.get(second).status) == (410, 200)
    monkeypatch.setattr(weights_request, "CURSOR_SECONDS", 0)
    brief = open_cursor()
    wait_until(lambda: server.client.get(brief).status == 410, "the cursor to expire")


@pytest.mark.parametrize(
    ("query", "words"),
    [
        *[(f"limit={text}", "from 1 to 10000") for text in ("0", "-1", "10001", "ten", "", "%D9%A3")],
        ("offset=5", "unknown parameter 'offset'"),
    ],
)
def test_a_bad_query_names_its_fault(daemon, query, words):
    answer = daemon.get(f"/v1/weights?{query}")
    assert answer.status == 400 and words in answer.json["error"]
