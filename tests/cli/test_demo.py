"""`deciban demo`."""

import re
import signal

import pytest
from river import datasets
from sklearn.metrics import log_loss

from deciban import AgreementClassifier
from deciban.cli import main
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
        learned = wait_until(lambda: demo.metrics()["deciban_labels_total"], "the first labels")
        wait_until(lambda: learned < demo.metrics()["deciban_labels_total"], "more labels")
        demo.process.send_signal(signal.SIGINT)
        assert demo.process.wait(DEADLINE) == 0
        assert "Strongest weights" in demo.output
