"""The real command on the real broker."""

import json
import re
import signal
import socket
import subprocess

import pytest

from deciban import AgreementClassifier
from tests.broker.cluster import DEADLINE, unique, wait_until
from tests.faults.group import DECIBAN, ROOT, Group, Worker


@pytest.fixture
def example(broker, driver, tmp_path, monkeypatch):
    """A worker on config/kafka.yaml as it is shipped, and the name that its topics begin with."""
    name = unique("example")
    for variable, value in {
        "KAFKA_BOOTSTRAP": broker.bootstrap,
        "KAFKA_DRIVER": driver,
        "DECIBAN_GROUP": name,
        "EVENTS_TOPIC": broker.create_topic(name=f"{name}-events", partitions=2),
        "LABELS_TOPIC": broker.create_topic(name=f"{name}-labels", partitions=2),
        "SCORES_TOPIC": f"{name}-scores",
    }.items():
        monkeypatch.setenv(variable, value)
    worker = Worker([*DECIBAN, "run", "config/kafka.yaml"], tmp_path / "log")
    yield worker, name
    worker.kill()


def test_the_example_config_joins_labels_and_publishes_weights(broker, example):
    worker, name = example
    events = [{"id": str(n), "country": "NO" if n % 4 else "XX"} for n in range(40)]
    broker.produce(f"{name}-events", events, key=lambda event: event["id"])
    broker.produce(f"{name}-events", [b"not JSON"], partition=1)
    assert len(broker.read(f"{name}-scores", 40)) == 40
    labels = [{"id": str(n), "label": n % 4 == 0, "reason": "stolen"} for n in range(40)]
    broker.produce(f"{name}-labels", labels, key=lambda label: label["id"])

    outcomes = [score for score in broker.read_json(f"{name}-scores", 80) if score["kind"] == "outcome"]
    assert {score["id"]: score["label"] for score in outcomes} == {x["id"]: x["label"] for x in labels}
    (reject,) = broker.read_json(f"{name}-scores-rejects", 1)
    assert (reject["cause"], reject["source"], reject["partition"]) == ("not_json", f"{name}-events", 1)

    def counts():
        rows = broker.read_json(f"{name}-scores-weights")
        return {(row["feature"], row["value"]): (row["positives"], row["negatives"]) for row in rows}

    expected = {("country", "XX"): (10, 0), ("country", "NO"): (0, 30)}
    wait_until(lambda: counts() == expected, "the weights", interval=1)
    worker.stop()


def test_one_partition_gives_the_probabilities_of_a_plain_loop_across_a_stop(broker, driver, tmp_path):
    rows = [({"amount": n * 37 % 101, "shop": f"s{n % 7}"}, n * 37 % 101 > 70) for n in range(600)]
    model, expected = AgreementClassifier(), []
    for features, label in rows:
        expected.append(model.predict_proba_one(features)[True])
        model.learn_one(features, label)

    with Group(broker, tmp_path, driver) as group:
        for half, stop in ((rows[:300], signal.SIGINT), (rows[300:], signal.SIGTERM)):
            broker.produce(group.events, [{"features": features, "label": label} for features, label in half])
            worker = group.start()
            group.catch_up()
            worker.process.send_signal(stop)
            assert worker.process.wait(DEADLINE) == 0 and "Traceback" not in worker.log
        assert [score["probability"] for score in broker.read_json(group.scores)] == expected


def test_an_unreachable_broker_ends_the_command_in_one_line(tmp_path):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{unused.getsockname()[1]}"
        config = {"kafka": {"bootstrap_servers": address}, "input": {"topic": "a"}, "output": {"topic": "b"}}
        (path := tmp_path / "config.yaml").write_text(json.dumps(config))
        result = subprocess.run([*DECIBAN, "run", path], cwd=ROOT, capture_output=True, text=True)
    assert result.returncode == 1
    assert re.fullmatch(f"deciban: cannot reach Kafka at {address} .*\n", result.stderr)
