"""Who is answered."""

import base64
import socket

import psutil
import pytest

from deciban.cli import main
from tests.web.harness import TOKEN, Client, Daemon

GUARDED = ["/", "/metrics", "/openapi.json", "/v1/weights", "/page/overview", "/page/feature?feature=a"]


@pytest.fixture(scope="module")
def guarded(tmp_path_factory):
    with Daemon(tmp_path_factory.mktemp("guarded"), http={"token": TOKEN}) as daemon:
        daemon.feed([{"a": 1, "label": 1}])
        yield daemon


def basic(credentials):
    return f"Basic {base64.b64encode(credentials.encode()).decode()}"


def test_by_default_it_listens_on_loopback_alone(daemon):
    sockets = psutil.Process(daemon.process.pid).net_connections()
    assert [each.laddr.ip for each in sockets if each.status == "LISTEN"] == ["127.0.0.1"]


@pytest.mark.parametrize(
    "header",
    ["", "Bearer", TOKEN, f"Bearer {TOKEN[:-1]}", f"Bearer {TOKEN}x", "Bearer é", "Basic ?a", basic(TOKEN)],
)
def test_without_the_token_only_the_health_routes_answer(guarded, header):
    stranger, headers = Client(guarded.url), {"Authorization": header} if header else {}
    answers = [stranger.get(path, headers) for path in [*GUARDED, "/absent"]]
    assert {answer.status for answer in [*answers, stranger.score({"a": 1}, headers)]} == {401}
    assert stranger.get("/healthz", headers).status == stranger.get("/readyz", headers).status == 200


@pytest.mark.parametrize("header", [f"Bearer {TOKEN}", f"bearer {TOKEN}", basic(f"anyone:{TOKEN}")])
def test_the_token_opens_every_route_and_is_shown_on_none(guarded, header):
    headers = {"Authorization": header}
    answers = [*(guarded.get(path, headers) for path in GUARDED), guarded.score({"a": 1}, headers)]
    assert {answer.status for answer in answers} == {200}
    assert not any(TOKEN in answer.text for answer in answers)


def test_a_malformed_request_does_not_put_the_token_in_the_log(guarded):
    with socket.create_connection(guarded.address) as connection:
        connection.sendall(f"GET / HTTP/1.1\r\nAuthorization : Bearer {TOKEN}\r\n\r\n".encode())
        assert b" 400 " in connection.recv(100)
    assert guarded.get("/healthz").status == 200
    assert TOKEN not in guarded.log and "Traceback" not in guarded.log


@pytest.mark.parametrize(
    ("host", "status"),
    [("localhost:80", 200), ("[::1]:80", 200), ("example.com", 403), ("127.0.0.1.example.com", 403)],
)
def test_with_no_token_only_loopback_names_are_served(daemon, host, status):
    assert daemon.get("/v1/weights", {"Host": host}).status == status
    assert daemon.get("/healthz", {"Host": host}).status == 200


def test_a_token_or_a_waiver_serves_any_name(guarded, start):
    for daemon in guarded, start(http={"allow_unauthenticated": True}):
        assert daemon.get("/metrics", {"Host": "scoring.example.com"}).status == 200


def test_a_port_in_use_is_one_line_and_nothing_is_written(daemon, tmp_path, capsys):
    port, config, scores = daemon.address[1], tmp_path / "config.yaml", tmp_path / "scores.jsonl"
    config.write_text(f"http: {{port: {port}}}")
    assert main(["run", str(config), "--input", "-", "--output", str(scores)]) == 1
    assert f"cannot listen on 127.0.0.1 port {port}: Address already in use" in capsys.readouterr().err
    assert not scores.exists()
