"""`deciban run` as a process: pipes, signals, logs and warnings."""

import json
import logging
import re
import signal
import subprocess
import sys

import pytest

from deciban.config import load_config
from deciban.daemon.run import run
from deciban_connectors.contract import Batch, Record, Status

COMMAND = [sys.executable, "-m", "deciban", "run"]


def lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def test_scores_go_to_standard_output_and_all_else_to_standard_error():
    text = lines([{"id": 1, "a": 1}, {"id": 1, "label": 1}, {"id": 2, "label": 1}]) + "oops\n"
    done = subprocess.run(
        [*COMMAND, "--input", "-", "--output", "-"], input=text, capture_output=True, text=True, check=True
    )
    assert [json.loads(line)["kind"] for line in done.stdout.splitlines()] == ["score", "outcome"]
    rejects = [json.loads(line) for line in done.stderr.splitlines() if line.startswith("{")]
    assert [(reject["cause"], reject["offset"]) for reject in rejects] == [
        ("not_json", 4),
        ("unmatched_label", 3),
    ]
    assert "4 events" in done.stderr
    assert "log loss 0.6931" in done.stderr


def test_a_table_s_label_is_named_on_the_command_line(tmp_path):
    (tmp_path / "history.csv").write_text("shop,is_fraud\nA,1\nA,0\n")
    arguments = ["--input", tmp_path / "history.csv", "--label", "is_fraud", "--output", "-"]
    first, second = map(json.loads, subprocess.check_output([*COMMAND, *arguments]).splitlines())
    assert (first["label"], second["label"]) == (True, False)
    assert [reason["feature"] for reason in second["reasons"]] == ["shop"]


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGINT])
def test_in_a_pipe_each_score_comes_at_once_and_a_signal_ends_the_run_cleanly(stop, tmp_path):
    command = [*COMMAND, "--input", "-", "--output", "-", "--state", str(tmp_path)]
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen(command, text=True, bufsize=1, **pipes) as daemon:
        for number in range(3):
            daemon.stdin.write(lines([{"id": number, "a": 1}]))
            assert json.loads(daemon.stdout.readline())["id"] == str(number)
        daemon.send_signal(stop)
        assert daemon.wait(timeout=30) == 0
        assert "Traceback" not in daemon.stderr.read()
    done = subprocess.run(command, input=lines([{"id": 2, "label": 1}]), capture_output=True, text=True)
    assert json.loads(done.stdout)["kind"] == "outcome"


@pytest.mark.parametrize(
    ("record", "sections", "warning"),
    [
        (lambda n: {"id": n, "a": 1, "label": n % 2}, {}, None),
        (lambda n: {"id": n // 2, **({"a": 1} if n % 2 else {"label": n % 4 == 0})}, {}, None),
        (lambda n: {"a": 1, "label": 1}, {}, "labels so far are yes"),
        (lambda n: {"a": 1, "label": 0}, {}, "labels so far are no"),
        (lambda n: {"id": n, **({"a": 1} if n % 2 else {"label": 1})}, {}, "have found no event"),
        (lambda n: {"id": n % 50, "a": 1, "label": n % 2}, {}, "must name one event"),
        (lambda n: {"id": n, "a": 1}, {"labels": {"max_open": 100}}, "past labels.max_open (100)"),
        (lambda n: {"a": {"b": 1}}, {"fields": {"ignore": ["b"]}}, "fields.ignore names 'b'"),
        (lambda n: {"cost": f"{n}.50", "shop": str(n)}, {}, "learned as categories, in ['cost']"),
        (lambda n: {"version": f"{n}.1"}, {"fields": {"categorical": ["version"]}}, None),
        (lambda n: {"ref": n, "a": 1}, {"fields": {"id": "Ref"}}, "fields.id names 'Ref'"),
        (lambda n: {"features": {"a": n % 500 // 499 or None}}, {"fields": {"categorical": ["a"]}}, None),
    ],
)
def test_warnings_name_the_likely_mistake_once(record, sections, warning, tmp_path, caplog):
    (tmp_path / "events.jsonl").write_text(lines(map(record, range(2000))))
    files = {"file": str(tmp_path / "scores.jsonl"), "rejects": str(tmp_path / "rejects.jsonl")}
    run(load_config(None, {"input": {"file": str(tmp_path / "events.jsonl")}, "output": files, **sections}))
    warnings = [entry.message for entry in caplog.records if entry.levelname == "WARNING"]
    assert [warning in message for message in warnings] == ([True] if warning else [])


class Queue:
    """A connector that gives one batch a poll, and loses the commits whose numbers are in `lost`."""

    def __init__(self, batches, lost=()):
        self.batches, self.lost, self.commits = list(batches), lost, 0

    def open(self, state, stopping):
        state.start()
        state.assign(0, 1)
        self.decode = state.decode

    def poll(self, until, most):
        if not self.batches:
            return None
        self.decode(records := [Record(json.dumps(value).encode(), 0) for value in self.batches.pop(0)])
        return Batch(records)

    def commit(self, commit):
        self.commits += 1
        return self.commits not in self.lost

    def status(self):
        return Status(ready=True, lag=sum(map(len, self.batches)))

    def source_name(self, name):
        return "events"

    def close(self):
        pass


KAFKA = {"kafka": {"bootstrap_servers": "127.0.0.1:9"}, "input": {"topic": "a"}, "output": {"topic": "b"}}


def test_the_periodic_line_has_rate_lag_and_log_loss_of_what_was_committed(caplog, monkeypatch):
    monkeypatch.setattr("deciban.daemon.run.LOG_SECONDS", 0)
    caplog.set_level(logging.INFO, "deciban")
    event = {"a": 1, "label": 1}
    run(load_config(None, KAFKA), connector=Queue([[event], [], [event] * 5, [event] * 2], lost=[3]))
    first, second, last = caplog.messages
    assert re.match(r"1 events?, [\d,.]+/s, lag 7, log loss 0\.6931", first)
    assert second.startswith("3 events")
    assert last.startswith("done: 3 events")


def test_with_no_rejects_topic_a_reject_is_logged_once_it_is_committed(caplog):
    run(load_config(None, KAFKA), connector=Queue([[[1]], [[2]]], lost=[1]))
    [line] = [message for message in caplog.messages if message.startswith("rejected: ")]
    assert json.loads(line.removeprefix("rejected: "))["value"] == "[2]"


def test_a_short_run_warns_of_a_private_field_that_it_never_met(caplog):
    fields = {"private": ["card"], "private_key": "a secret of some length"}
    run(load_config(None, KAFKA | {"fields": fields}), connector=Queue([[{"Card": "4111"}] * 2]))
    assert "fields.private names 'card', which none of the first 2 events has" in caplog.text


def test_labels_with_no_event_are_warned_of_before_any_is_rejected(caplog):
    events = [{"id": number, "a": 1} for number in range(0, 400, 2)]
    labels = [{"id": number, "label": number % 3 == 0} for number in range(400)]
    run(load_config(None, KAFKA), connector=Queue([events, labels]))
    assert re.search("200 labels have found no event.*must have the same id", caplog.text)
