"""Who may post, and what a daemon says when it has too many posts."""

import socket
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import ExitStack

import pytest

from deciban.config import load_config
from deciban.daemon.engine import Engine
from deciban.daemon.inbox import Inbox
from deciban.errors import DecibanError
from deciban.monitor.live import Monitor
from deciban.web import connections, events_request
from deciban.web.server import serving
from deciban_connectors.contract import Status
from tests.broker.cluster import DEADLINE, wait_until
from tests.web.harness import TOKEN, Client

WRITE_TOKEN = "another-token-for-the-tests"
SHOP = {"input": {"http": True}, "output": {"file": "-"}, "state": {"dir": "unused"}}
NO_ID = {"a": 1}  # refused as 422 once it is let in, so no loop is needed


@pytest.fixture
def serve():
    """A server in this process, whose inbox nobody empties."""
    with ExitStack() as stack:

        def serve(**http):
            config, inbox = load_config(SHOP | {"http": {"port": 0, **http}}), Inbox()
            engine = Engine(config)
            engine.assign(0, 1)
            server = serving(
                config.http, engine.scorer, Monitor(), lambda: Status(ready=True), inbox, b"secret"
            )
            client = Client(stack.enter_context(server))
            client.inbox = inbox
            stack.enter_context(inbox.attended())
            return client

        yield serve


def bearing(token):
    return {"Authorization": f"Bearer {token}"}


def test_writing_is_off_unless_it_is_asked_for(server):
    answer = server.client.post({"id": 1, "a": 1})
    assert (answer.status, answer.json["error"]) == (404, "this daemon takes no posts: set input.http")


def test_a_reader_cannot_write_and_a_writer_can_read(serve):
    client = serve(token=TOKEN, write_token=WRITE_TOKEN)
    tried = [None, bearing("x" * 20), bearing(TOKEN), bearing(WRITE_TOKEN)]
    assert [client.post(NO_ID, headers).status for headers in tried] == [401, 401, 403, 422]
    assert [client.get("/v1/cases/1", headers).status for headers in tried] == [401, 401, 404, 404]


def test_a_write_token_alone_leaves_reading_open(serve):
    client = serve(write_token=WRITE_TOKEN)
    assert (client.post(NO_ID).status, client.get("/v1/cases/1").status) == (401, 404)


@pytest.mark.parametrize("http", [{}, {"allow_unauthenticated": True}, {"write_token": WRITE_TOKEN}])
def test_a_page_of_another_origin_cannot_post(serve, http):
    client, token = serve(**http), bearing(WRITE_TOKEN)
    for origin in "https://example.com", "null", "", "http://127.0.0.1:1":
        assert client.post(NO_ID, token | {"Origin": origin, "Content-Type": "text/plain"}).status == 403
    assert client.post(NO_ID, token | {"Origin": client.url.rstrip("/")}).status == 422
    rebound = client.post(NO_ID, {"Host": "example.com", "Origin": "http://example.com"})
    assert rebound.status == (401 if "write_token" in http else 403)


@pytest.mark.parametrize(
    "headers", [{}, {"Deciban-Signature": "0" * 64}, {"Deciban-Signature": "é"}, bearing(WRITE_TOKEN)]
)
def test_the_workers_routes_take_only_signed_calls(serve, headers):
    answer = serve(write_token=WRITE_TOKEN).request("POST", "/peer/take", '{"id": 1, "a": 1}', headers)
    assert answer.status == 403 and "Deciban-Signature" not in answer.headers


@pytest.mark.parametrize(
    ("sections", "said"),
    [
        ({"http": {"token": TOKEN}}, "needs http.write_token"),
        ({"http": {"host": "0.0.0.0", "allow_unauthenticated": True}}, "needs http.write_token"),
        ({"http": {"token": TOKEN, "write_token": TOKEN}}, "must differ"),
        ({"http": {"write_token": "short"}}, "http.write_token must be at least 16"),
        ({"http": {"advertise": "worker-1:8080"}}, "must be a URL"),
        ({"http": {}, "state": {}}, "needs state.dir"),
        ({"http": {}, "output": {"topic": "scores"}}, "needs input.topic too"),
        ({}, "needs an http section"),
    ],
)
def test_an_unsafe_or_incomplete_config_is_refused(sections, said):
    with pytest.raises(DecibanError, match=said):
        load_config(SHOP | sections)


def test_past_the_limit_posts_are_turned_away_while_the_first_still_wait(serve, monkeypatch):
    monkeypatch.setattr(events_request, "MAX_POSTS", 3)
    monkeypatch.setattr(events_request, "WAIT_SECONDS", DEADLINE)
    monkeypatch.setattr(events_request, "MAX_DELAY_SECONDS", DEADLINE)
    monkeypatch.setattr(connections, "MAX_CONNECTIONS", 12)
    client = serve()
    with ThreadPoolExecutor(8) as clients, ExitStack() as idlers:
        calls = as_completed([clients.submit(client.post, {"id": n, "a": 1}) for n in range(8)])
        refused = [next(calls).result() for _ in range(5)]
        assert {(answer.status, answer.headers["Retry-After"]) for answer in refused} == {(503, "1")}
        for _ in range(20):
            idlers.enter_context(socket.create_connection(client.address))
            assert client.get("/healthz").status == 200
        for post in client.inbox.take():
            post.committed.set_result(["stored"])
        assert [call.result().json for call in calls] == ["stored"] * 3


def test_a_crowd_past_the_limit_of_connections_waits_its_turn(serve, monkeypatch):
    monkeypatch.setattr(connections, "MAX_CONNECTIONS", 8)
    monkeypatch.setattr(connections, "GRACE_SECONDS", DEADLINE)
    client = serve()
    with ExitStack() as stack:
        crowd = [stack.enter_context(socket.create_connection(client.address, DEADLINE)) for _ in range(30)]
        for each in crowd:
            each.sendall(b"POST /v1/events HTTP/1.1\r\nHost: localhost\r\nContent-Length: 2\r\n\r\n{}")
            assert each.recv(1000).startswith(b"HTTP/1.1 422")


def test_behind_a_stalled_commit_posts_are_turned_away_and_one_that_timed_out_is_not_taken(
    serve, monkeypatch
):
    monkeypatch.setattr(events_request, "WAIT_SECONDS", 0.05)
    client = serve()
    assert "not stored within" in client.post({"id": 1, "a": 1}).json["error"]
    assert client.inbox.take() == []

    monkeypatch.setattr(events_request, "WAIT_SECONDS", DEADLINE)
    monkeypatch.setattr(events_request, "MAX_DELAY_SECONDS", 0.01)
    with ThreadPoolExecutor(1) as clients:
        clients.submit(client.post, {"id": 2, "a": 1})
        wait_until(lambda: client.inbox.delay() > 0.01, "a delay", interval=0.01)
        assert "was not taken" in client.post({"id": 3, "a": 1}).json["error"]
        client.inbox.take()[0].committed.set_result(["stored"])
