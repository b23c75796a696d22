"""`deciban demo`."""

import re
import signal

import pytest
from river import datasets
from sklearn.metrics import log_loss

from deciban import AgreementClassifier
from deciban.cli import main
from deciban.config import load_config
from deciban.daemon.engine import Engine
from deciban.demo.replay import Replay
from deciban.monitor.live import Monitor
from tests.broker.cluster import DEADLINE, wait_until
from tests.web.harness import Served


def test_it_shows_the_real_loss_falling_and_the_real_weights(capsys):
    model, probabilities, labels = AgreementClassifier(), [], []
    for features, label in datasets.Phishing():
        probabilities.append(model.predict_proba_one(features)[True])
        labels.append(label)
        model.learn_one(features, label)

    assert main(["demo"]) == 0
    output = capsys.readouterr().out
    rows = re.findall(r"(\d+) to (\d+) +[\d.]+ +([\d.]+)", output.replace(",", ""))
    for first, last, loss in rows:
        span = slice(int(first) - 1, int(last))
        assert float(loss) == pytest.approx(log_loss(labels[span], probabilities[span]), abs=0.001)
    assert (rows[0][0], rows[-1][1]) == ("1", "1250")
    assert float(rows[-1][2]) < float(rows[0][2]) / 2
    line = re.search(r"(?m)^  popup_window .*", output)[0]
    assert all(f"{row.log_odds:+.2f}" in line for row in model.weights() if row.feature == "popup_window")


def test_serve_shows_the_page_on_a_paced_stream_until_ctrl_c(tmp_path):
    with Served(tmp_path, "demo", "--serve", "--port", "0") as demo:
        assert "<title>deciban</title>" in demo.get("/").text
        live = demo.get("/page/overview").json["live"]
        assert "yes means phishing" in live["about"]
        learned = wait_until(lambda: demo.metrics()["deciban_labels_total"], "the first labels")
        wait_until(lambda: learned < demo.metrics()["deciban_labels_total"], "more labels")
        demo.process.send_signal(signal.SIGINT)
        assert demo.process.wait(DEADLINE) == 0
        assert "Strongest weights" in demo.output


def test_a_paced_stream_tells_the_page_when_it_has_ended():
    monitor = Monitor()
    replay = Replay([b"{}"] * 3, monitor, events_per_second=1000)
    replay.open(Engine(load_config(None, {}, need_io=False)), lambda: False)
    assert [(len(replay.poll().records), monitor.ended) for _ in range(2)] == [(3, False), (0, True)]


@pytest.mark.long
def test_fraud_says_that_it_is_simulated_and_shows_what_entities_add(capsys, monkeypatch):
    monkeypatch.setattr("deciban.demo.fraud.CARDS", 400)
    assert main(["demo", "fraud"]) == 0
    output = capsys.readouterr().out
    assert "simulated" in output.splitlines()[0]
    without, with_entities = map(float, re.search(r"average precision +(\S+) +(\S+)", output).groups())
    assert with_entities > 1.5 * without
    assert re.search(r"at the checkout:\n(  [+-].*\n)*  [+-].* this (card|device|merchant)", output)


def test_a_backlog_is_played_at_once_and_the_rest_at_its_pace():
    replay = Replay([b"{}"] * 2000, Monitor(), events_per_second=0.001, backlog=700)
    replay.open(Engine(load_config(None, {}, need_io=False)), lambda: False)
    assert [(len(replay.poll().records), replay.status().lag) for _ in range(3)] == [
        (500, 200),
        (200, 0),
        (0, 0),
    ]
