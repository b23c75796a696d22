import heapq
import json
import os
import pty
import random
import subprocess
import termios

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from sklearn import metrics

from deciban import AgreementClassifier
from tests.files.helpers import COMMAND, deciban, payments, write_lines, write_table

ROWS = list(payments(600))
TRUTH = [row["label"] for row in ROWS]


def features(row):
    return {name: row[name] for name in ("amount", "postcode", "city", "new_card")}


@pytest.fixture
def evaluate(command, tmp_path):
    def evaluate(rows, *options, config=None):
        path = write_table(tmp_path / "in.csv", rows) if isinstance(rows, list) else rows
        if config:
            (tmp_path / "config.yaml").write_text(config)
            options += ("--config", tmp_path / "config.yaml")
        status, output, errors = command("evaluate", path, "--json", *options)
        return json.loads(output) if status == 0 else errors.splitlines()[-1]

    return evaluate


@pytest.fixture(scope="module")
def plain_loop():
    model, probabilities = AgreementClassifier(), []
    for row in ROWS:
        probabilities.append(model.predict_proba_one(features(row))[True])
        model.learn_one(features(row), row["label"])
    return model, probabilities


@pytest.fixture(scope="module")
def clean_loss(plain_loop):
    return pytest.approx(metrics.log_loss(TRUTH, plain_loop[1]), rel=1e-9)


@pytest.mark.parametrize("form", ["jsonl", "csv", "tsv", "parquet"])
def test_every_format_gives_the_plain_loop_and_its_model(evaluate, tmp_path, plain_loop, clean_loss, form):
    path = tmp_path / f"in.{form}"
    if form == "parquet":
        pq.write_table(pa.Table.from_pylist(ROWS), path)
    elif form == "jsonl":
        write_lines(path, ROWS)
    else:
        write_table(path, ROWS, delimiter="\t" if form == "tsv" else ",")
    figures = evaluate(path, "--save", tmp_path / "saved.model")
    model, probabilities = plain_loop
    assert (figures["events"], figures["not_counted"], figures["warnings"]) == (600, {}, [])
    assert figures["log_loss"] == clean_loss
    assert figures["roc_auc"] == pytest.approx(metrics.roc_auc_score(TRUTH, probabilities))
    assert AgreementClassifier.load(tmp_path / "saved.model").weights() == model.weights()


def test_a_german_export(evaluate, tmp_path, clean_loss):
    rows = [{**row, "amount": str(row["amount"]).replace(".", ",")} for row in ROWS]
    path = write_table(tmp_path / "in.csv", rows, delimiter=";")
    assert "--decimal" in evaluate(path)
    assert evaluate(path, "--decimal", ",")["log_loss"] == clean_loss


@pytest.mark.parametrize(
    ("yes", "no", "positive"), [("Fraud", " legit", "fraud"), (0, 1, "0"), (2, 1, "2"), (1, 0, "yes")]
)
def test_positive_names_the_yes_and_the_other_value_is_the_no(evaluate, clean_loss, yes, no, positive):
    rows = [{**row, "label": yes if row["label"] else no} for row in ROWS]
    figures = evaluate(rows, "--positive", positive)
    assert (figures["positives"], figures["log_loss"]) == (sum(TRUTH), clean_loss)


def test_a_third_label_is_never_read_as_a_no(evaluate, clean_loss):
    rows = [{**row, "label": "fraud" if row["label"] else "legit"} for row in ROWS]
    pending = [{**row, "id": f"p{row['id']}", "label": "pending"} for row in ROWS]
    assert "'legit'" in evaluate(rows) and "--positive" in evaluate(rows)
    figures = evaluate(rows + pending[:5], "--positive", "fraud")
    assert (figures["log_loss"], figures["not_counted"]) == (clean_loss, {"bad_label": 5})
    assert "first row 602" in figures["warnings"][0] and "'pending'" in figures["warnings"][0]
    assert "--negative" in evaluate(rows + pending, "--positive", "fraud")
    figures = evaluate(rows + pending, "--positive", "fraud", "--negative", "legit")
    assert (figures["log_loss"], figures["not_counted"]) == (clean_loss, {"bad_label": 600})


def test_an_id_that_repeats_is_reported_with_a_cure_that_works(evaluate, clean_loss):
    rows = [{**row, "id": f"customer {number % 50}"} for number, row in enumerate(ROWS)]
    figures = evaluate(rows)
    assert (figures["labels"], sum(figures["not_counted"].values())) == (50, 550)
    assert all("NOT COUNTED" in warning for warning in figures["warnings"])
    cure = figures["warnings"][0].split("`")[1]
    assert evaluate(rows, config=cure)["labels"] == 600
    assert evaluate(rows, config="fields: {id: event_id, ignore: [id]}")["log_loss"] == clean_loss


def test_a_missing_label_column_lists_those_that_exist(evaluate, tmp_path):
    for source in ROWS, write_lines(tmp_path / "in.jsonl", ROWS):
        message = evaluate(source, "--label", "lable")
        assert "did you mean 'label'" in message and all(repr(name) in message for name in ROWS[0])


def test_columns_that_give_the_label_away_are_named_and_no_others(evaluate):
    rng = random.Random(3)
    rows = [
        row
        | {
            "reason": f"case {rng.random()}" if row["label"] else "",
            "status": rng.choice(["refunded", "disputed"]) if row["label"] else "paid",
            "loss": rng.uniform(1, 2) * (1 if row["label"] else -1),
            "reference": f"r{rng.random()}",
        }
        for row in ROWS
    ]
    assert {warning.split("'")[1] for warning in evaluate(rows)["warnings"]} == {"reason", "status", "loss"}


@pytest.mark.parametrize("with_ids", [True, False])
def test_label_time_holds_each_label_back(evaluate, with_ids):
    rng = random.Random(4)
    rows = [{**row, "known": row["time"] + 60 * rng.randint(1, 80)} for row in ROWS]
    model, waiting, probabilities = AgreementClassifier(decorrelate=False), [], []
    for number, row in enumerate(rows):
        while waiting and waiting[0][0] <= row["time"]:
            due = rows[heapq.heappop(waiting)[1]]
            model.learn_one(features(due), due["label"])
        probabilities.append(model.predict_proba_one(features(row))[True])
        heapq.heappush(waiting, (row["known"], number))
    rows = rows if with_ids else [{**row, "id": ""} for row in rows]
    figures = evaluate(rows, "--label-time", "known", config="model: {decorrelate: false}")
    assert (figures["events"], figures["labels"], figures["warnings"]) == (600, 600, [])
    assert figures["log_loss"] == pytest.approx(metrics.log_loss(TRUTH, probabilities), rel=1e-9)


def test_label_time_with_nested_fields(evaluate, tmp_path):
    flat = [{**row, "known": row["time"] + 600} for row in ROWS]
    nested = [{**row, "label": None, "outcome": {"y": row["label"], "at": row["time"] + 600}} for row in ROWS]
    path = write_lines(tmp_path / "in.jsonl", nested)
    figures = evaluate(path, "--label", "outcome.y", "--label-time", "outcome.at")
    assert figures == evaluate(flat, "--label-time", "known")


def test_labels_past_the_window_count_unless_a_config_sets_one(evaluate):
    rows = [{**row, "known": row["time"] + 86400 * (30 if n < 100 else 0)} for n, row in enumerate(ROWS)]
    figures = evaluate(rows, "--label-time", "known")
    assert figures["labels"] == 600 and "labels.window of 30d" in figures["warnings"][0]
    figures = evaluate(rows, "--label-time", "known", config="labels: {window: 1h}")
    assert (figures["labels"], sum(figures["not_counted"].values())) == (500, 100)


def test_label_time_reports_rows_that_it_cannot_place(evaluate):
    rows = [{**row, "known": row["time"] + 60} for row in ROWS]
    rows[5]["known"] = rows[6]["time"] = rows[7]["label"] = ""
    rows[10], rows[20] = rows[20], rows[10]
    figures = evaluate(rows, "--label-time", "known")
    assert figures["not_counted"] == {"no_label_time": 1, "no_time": 1, "unlabelled": 1}
    assert "sorted by time" in figures["warnings"][-1]


def test_outputs_are_checked_before_the_run_and_never_replace_the_input(evaluate, tmp_path):
    assert "same file as the input" in evaluate(ROWS, "--save", tmp_path / "in.csv")
    assert "folder that exists" in evaluate(ROWS, "--report", tmp_path / "absent" / "report.html")


def test_a_file_with_nothing_to_learn_says_why(evaluate, tmp_path):
    assert "no records" in evaluate(write_lines(tmp_path / "in.jsonl", []))
    assert "not an object" in evaluate(write_lines(tmp_path / "in.jsonl", [ROWS]))


def test_the_command_reads_a_pipe_and_prints_only_the_object(tmp_path, clean_loss):
    lines = write_lines(tmp_path / "in.jsonl", ROWS).read_text()
    result = deciban("evaluate", "-", "--json", "--report", tmp_path / "report.html", input=lines + "oops\n")
    assert json.loads(result.stdout)["log_loss"] == clean_loss
    assert "read as text: 'postcode', 'city'" in result.stderr and "first line 601" in result.stderr
    assert "NOT COUNTED" in (tmp_path / "report.html").read_text()


def test_numbers_in_quotes_and_text_among_numbers_are_warned_of(evaluate, tmp_path):
    quoted = write_lines(tmp_path / "in.jsonl", [{**row, "amount": str(row["amount"])} for row in ROWS])
    [warning] = evaluate(quoted)["warnings"]
    assert warning.startswith("'amount' holds numbers in quotes")
    rows = [*ROWS[:-1], {**ROWS[-1], "amount": "unknown"}]
    table, lines = evaluate(rows), evaluate(write_lines(tmp_path / "in.jsonl", rows))
    assert table["warnings"] == ["column 'amount' has text such as 'unknown' in 1 of 600 cells"]
    assert table["log_loss"] == pytest.approx(lines["log_loss"], rel=1e-9)


def test_categorical_and_private_columns_give_the_model_that_json_gives(evaluate, tmp_path):
    rows = [{**row, "shop": 100 + n % 7, "card": 4111111111111100 + n % 9} for n, row in enumerate(ROWS)]
    config = "fields: {categorical: [shop], private: [card], private_key: a-long-enough-secret}"
    models = []
    for source in rows, write_lines(tmp_path / "in.jsonl", rows):
        evaluate(source, "--save", tmp_path / "saved.model", config=config)
        assert b"41111111111111" not in (tmp_path / "saved.model").read_bytes()
        models.append(AgreementClassifier.load(tmp_path / "saved.model").weights())
    assert models[0] == models[1]
    assert {row.value for row in models[0] if row.feature == "shop"} == {str(n) for n in range(100, 107)}
    assert len({row.value for row in models[0] if row.feature == "card"}) == 9


def test_a_terminal_gets_a_progress_bar(tmp_path):
    screen, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (24, 80))
    command = [*COMMAND, "evaluate", write_lines(tmp_path / "in.jsonl", ROWS)]
    every_update = os.environ | {"TQDM_MININTERVAL": "0"}
    subprocess.run(command, stdout=subprocess.DEVNULL, stderr=terminal, env=every_update, check=True)
    shown = os.read(screen, 4096)
    os.close(screen)
    os.close(terminal)
    assert b"100%" in shown and b"600/600" in shown
