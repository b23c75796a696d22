"""No client can hold up the stream, and a busy model cannot hold up a health check."""

import socket
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import ExitStack, suppress

import psutil
import pytest

from deciban.web import bodies, connections, turns
from tests.broker.cluster import DEADLINE
from tests.web.harness import payments

HALF_A_HEAD = b"GET / HTTP/1.1\r\nHost: local"
HALF_A_BODY = b'POST /v1/score HTTP/1.1\r\nHost: localhost\r\nContent-Length: 100\r\n\r\n{"a"'
NEVER_READ = b"GET / HTTP/1.1\r\nHost: localhost\r\n\r\n" * 500


@pytest.fixture
def connect():
    with ExitStack() as stack:

        def connect(client, sent):
            connection = stack.enter_context(socket.create_connection(client.address, DEADLINE))
            connection.sendall(sent)
            return connection

        yield connect


def test_the_stream_scores_and_the_daemon_stops_while_clients_hang(start, connect):
    daemon = start()
    for sent in [b"", HALF_A_HEAD, HALF_A_BODY] * 10 + [NEVER_READ]:
        connect(daemon, sent)
    daemon.feed(payments(500))
    assert daemon.score({"amount": 5}).json["model_version"] == 500
    daemon.process.terminate()
    assert daemon.process.wait(connections.REQUEST_SECONDS / 2) == 0
    assert "Traceback" not in daemon.log


def test_idle_connections_use_a_bounded_number_of_files_and_lock_no_one_out(start, connect):
    daemon = start()
    for _ in range(connections.MAX_CONNECTIONS + 200):
        connect(daemon, HALF_A_HEAD)
    for _ in range(2):  # connections accepted together are trimmed by the next one
        assert daemon.get("/healthz").status == 200
    assert psutil.Process(daemon.process.pid).num_fds() < connections.MAX_CONNECTIONS + 50


def test_a_client_that_hangs_up_is_no_error(start, connect):
    daemon = start()
    for sent in HALF_A_HEAD, HALF_A_BODY, NEVER_READ:
        connect(daemon, sent).close()
    daemon.feed(payments(1))
    daemon.process.stdin.close()
    assert daemon.process.wait(DEADLINE) == 0
    assert "ERROR" not in daemon.log and "WARNING" not in daemon.log


def test_a_slow_body_is_told_so(server, connect, monkeypatch):
    monkeypatch.setattr(bodies, "BODY_SECONDS", 0.1)
    assert connect(server.client, HALF_A_BODY).recv(100).startswith(b"HTTP/1.1 408")


def test_a_slow_head_is_cut_off(server, connect, monkeypatch):
    monkeypatch.setattr(connections, "REQUEST_SECONDS", 0.1)
    with suppress(ConnectionResetError):
        assert connect(server.client, HALF_A_HEAD).recv(100) == b""


def test_a_model_in_mid_update_is_not_read_but_health_and_metrics_answer(server, monkeypatch):
    monkeypatch.setattr(turns, "WAIT_SECONDS", 0.1)
    with server.state.lock:
        for answer in server.client.score({"a": 1}), server.client.get("/v1/weights"):
            assert (answer.status, answer.headers["Retry-After"]) == (503, "1")
        for path in "/healthz", "/readyz", "/metrics", "/page/overview":
            assert server.client.get(path).status == 200
    assert server.client.score({"a": 1}).status == 200


def test_past_a_short_queue_requests_are_turned_away(server, monkeypatch):
    monkeypatch.setattr(turns, "MAX_WAITING", 2)
    monkeypatch.setattr(turns, "WAIT_SECONDS", DEADLINE)
    with ThreadPoolExecutor(3) as pool, server.state.lock:
        requests = [pool.submit(server.client.score, {"a": 1}) for _ in range(3)]
        assert "already waiting" in next(as_completed(requests)).result().json["error"]
    assert sorted(request.result().status for request in requests) == [200, 200, 503]
