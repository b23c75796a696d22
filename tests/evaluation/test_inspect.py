import csv
import io
import json
import subprocess

import pytest

from deciban import AgreementClassifier
from tests.files.helpers import COMMAND, deciban, payments, write_lines

ROWS = list(payments(300))
AWKWARD = ["=1+1", " +1", "-2+3", "@SUM(A1)", "\t=1", "a;=1", "\x1b[2Jred", 'two\n"lines"', "Zürich"]


@pytest.fixture
def awkward_model(tmp_path):
    model = AgreementClassifier(pairs=None)
    for number, value in enumerate(AWKWARD * 3):
        model.learn_one({"=name": value, "balance": -5.0}, number % 2 == 0)
    model.save(tmp_path / "awkward.model")
    return tmp_path / "awkward.model"


@pytest.fixture
def expected_weights(command, tmp_path):
    command("evaluate", write_lines(tmp_path / "all.jsonl", ROWS), "--save", tmp_path / "expected.model")
    return AgreementClassifier.load(tmp_path / "expected.model").weights()


def test_a_model_moves_from_evaluate_to_a_daemon_and_out_again(command, tmp_path, expected_weights):
    history = write_lines(tmp_path / "history.jsonl", ROWS[:200])
    today = write_lines(tmp_path / "today.jsonl", [*ROWS[200:], {"id": "open", "amount": 5}])
    config = tmp_path / "config.yaml"
    state = {"dir": str(tmp_path / "state"), "initial_model": str(tmp_path / "start.model")}
    config.write_text(json.dumps({"input": {"file": str(today)}, "output": {"file": "-"}, "state": state}))
    assert command("evaluate", history, "--config", config, "--save", tmp_path / "start.model")[0] == 0
    assert json.loads(deciban("run", config).stdout.splitlines()[0])["model_version"] == 200
    for target in config, tmp_path / "state":
        assert "another name" in command("inspect", target, "--export", tmp_path / "state" / "state.db")[2]
        summary = json.loads(command("inspect", target, "--json", "--export", tmp_path / "out.model")[1])
        assert (summary["labels"], summary["open_cases"], summary["input_lines"]) == (300, 1, 101)
        assert AgreementClassifier.load(tmp_path / "out.model").weights() == expected_weights


def test_json_has_every_weight_as_it_is(command, awkward_model):
    weights = json.loads(command("inspect", awkward_model, "--json")[1])["weights"]
    assert weights == [weight._asdict() for weight in AgreementClassifier.load(awkward_model).weights()]


def test_csv_holds_no_formula_and_keeps_numbers(command, awkward_model):
    output = command("inspect", awkward_model, "--csv")[1]
    header, body = output.split("\r\n", 1)
    rows = list(csv.reader(io.StringIO(body), quoting=csv.QUOTE_NONNUMERIC))
    assert header == "\ufefffeature,value,positives,negatives,log_odds"
    assert {row[1] for row in rows} >= {-5.0, "'=1+1", "' +1", "'@SUM(A1)", "a;=1", "Zürich"}
    texts = [cell for row in rows for cell in row if isinstance(cell, str)]
    assert len(rows) == len(AWKWARD) + 1 and not any(text.strip()[0] in "=+-@" for text in texts)


def test_the_table_cannot_steer_a_terminal(command, awkward_model):
    lines = command("inspect", awkward_model, "--feature", "=name")[1].split("\n")
    assert all(line.isprintable() for line in lines)
    assert sum(line.startswith("=name") for line in lines) == len(AWKWARD)
    assert "balance" in command("inspect", awkward_model)[1]
    assert "'balance'" in command("inspect", awkward_model, "--feature", "balanse")[2]


def test_what_holds_no_model_is_named(command, tmp_path, awkward_model):
    awkward_model.write_bytes(awkward_model.read_bytes()[:-1])
    (tmp_path / "config.yaml").write_text("{input: {file: a}, output: {file: b}}")
    causes = {awkward_model: "damaged", tmp_path: "no state", tmp_path / "config.yaml": "state.dir"}
    for target, cause in causes.items():
        status, output, errors = command("inspect", target)
        assert (status, output) == (1, "") and cause in errors


def test_a_kafka_group_is_shown_and_exported(command, tmp_path, broker, expected_weights):
    events = broker.create_topic("events")
    broker.produce(events, ROWS)
    config = {
        "kafka": {"bootstrap_servers": broker.bootstrap, "group": events},
        "input": {"topic": events},
        "output": {"topic": f"{events}-scores"},
    }
    (tmp_path / "config.yaml").write_text(json.dumps(config))
    with subprocess.Popen([*COMMAND, "run", tmp_path / "config.yaml"]) as daemon:
        try:
            broker.read(f"{events}-scores", len(ROWS))
        finally:
            daemon.terminate()
    output = command("inspect", tmp_path / "config.yaml", "--json", "--export", tmp_path / "out.model")[1]
    assert json.loads(output)["offsets"] == {events: {"0": 300}}
    assert AgreementClassifier.load(tmp_path / "out.model").weights() == expected_weights
