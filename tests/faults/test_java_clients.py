"""Kafka's own console clients on both sides of the daemon."""

import json
import subprocess

from river import datasets

from deciban import AgreementClassifier
from tests.broker import jars
from tests.broker.cluster import DEADLINE
from tests.faults.group import Group


def console(tool, broker, topic, *arguments, text=None):
    command = jars.java(f"org.apache.kafka.tools.{tool}", "--bootstrap-server", broker.bootstrap)
    command += ["--topic", topic, *arguments]
    return subprocess.run(command, input=text, capture_output=True, text=True, check=True).stdout


def test_console_clients_get_the_probabilities_of_a_plain_loop(own_broker, tmp_path):
    examples, model, expected = list(datasets.Phishing()), AgreementClassifier(), []
    for x, y in examples:
        expected.append(model.predict_proba_one(x)[True])
        model.learn_one(x, y)
    lines = [json.dumps({"id": n, "features": x, "label": y}) for n, (x, y) in enumerate(examples)]

    with Group(own_broker, tmp_path, "kafka-python") as group:
        worker = group.start()
        console(
            "ConsoleProducer", own_broker, group.events, "--compression-codec=zstd", text="\n".join(lines)
        )
        group.catch_up()
        worker.stop()
    options = ["--from-beginning", "--isolation-level=read_committed", f"--max-messages={len(lines)}"]
    options += [f"--timeout-ms={DEADLINE * 1000}", "--formatter-property=print.key=true"]
    output = console("consumer.ConsoleConsumer", own_broker, group.scores, *options)

    keys, scores = zip(*(line.split("\t") for line in output.splitlines() if "\t" in line), strict=True)
    assert list(keys) == [str(n) for n in range(len(lines))]
    assert [json.loads(score)["probability"] for score in scores] == expected
