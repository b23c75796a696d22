import heapq
import json
import os
import pty
import random
import subprocess
import termios
from functools import partial

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from sklearn import metrics

from deciban import AgreementClassifier
from deciban.config import load_config
from deciban.evaluation.evaluate import evaluate as evaluate_file
from deciban.evaluation.plan import Plan
from deciban.evaluation.summary import as_report
from deciban_connectors.files.reading import open_source
from tests.files.helpers import COMMAND, deciban, payments, write_lines, write_table

pytestmark = pytest.mark.long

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
    assert all("NOT COUNTED" in warning for warning in figures["warnings"] if "warm-up" not in warning)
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
            "reason": f"case {rng.getrandbits(64):x}" if row["label"] else "",
            "status": rng.choice(["refunded", "disputed"]) if row["label"] else "paid",
            "loss": rng.uniform(1, 2) * (1 if row["label"] else -1),
            "reference": f"r{rng.getrandbits(64):x}",
        }
        for row in ROWS
    ]
    assert {warning.split("'")[1] for warning in evaluate(rows)["warnings"]} == {"reason", "status", "loss"}


@pytest.mark.parametrize("with_ids", [True, False])
def test_label_time_holds_each_label_back(evaluate, with_ids):
    rng = random.Random(4)
    rows = [{**row, "known": row["time"] + 60 * rng.randint(1, 25)} for row in ROWS]
    model, waiting, probabilities = AgreementClassifier(decorrelate=False), [], []
    for number, row in enumerate(rows):
        while waiting and waiting[0][0] < row["time"]:  # at a tie the event is first, as in a daemon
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
    assert "sorted by time" in figures["notes"][-1]


def test_outputs_are_checked_before_the_run_and_never_replace_the_input(evaluate, tmp_path):
    assert "same file as the input" in evaluate(ROWS, "--save", tmp_path / "in.csv")
    assert "folder that exists" in evaluate(ROWS, "--report", tmp_path / "absent" / "report.html")


def test_a_file_with_nothing_to_learn_says_why(evaluate, tmp_path):
    assert "no records" in evaluate(write_lines(tmp_path / "in.jsonl", []))
    assert "not an object" in evaluate(write_lines(tmp_path / "in.jsonl", [1, 2]))


def test_the_command_reads_a_pipe_and_prints_only_the_object(tmp_path, clean_loss):
    lines = write_lines(tmp_path / "in.jsonl", ROWS).read_text()
    result = deciban("evaluate", "-", "--json", "--report", tmp_path / "report.html", input=lines + "oops\n")
    assert json.loads(result.stdout)["log_loss"] == clean_loss
    assert "read as text: 'id', 'postcode', 'city'" in result.stderr and "first line 601" in result.stderr
    assert "NOT COUNTED" in (tmp_path / "report.html").read_text()


@pytest.mark.parametrize("written", ["{}", "${:,.2f}", "{:.2f} EUR"])
def test_numbers_in_disguise_are_read_unless_there_is_a_config(evaluate, tmp_path, clean_loss, written):
    rows = [{**row, "amount": written.format(row["amount"])} for row in ROWS]
    path = write_lines(tmp_path / "in.jsonl", rows)
    assert evaluate(path)["log_loss"] == evaluate(rows)["log_loss"] == clean_loss
    figures = evaluate(path, config="labels: {window: 1d}")
    assert figures["log_loss"] != clean_loss and "fields.numbers" in figures["warnings"][0]


def test_one_number_shows_the_decimal_mark_of_the_others(evaluate):
    plain = [{**row, "amount": 1000 + 7919 * n} for n, row in enumerate(ROWS)]
    written = [{**row, "amount": f"{row['amount']:,} JPY"} for row in plain]
    assert evaluate(written)["log_loss"] == evaluate(plain)["log_loss"]


def test_a_column_that_is_then_read_as_numbers_is_reported_so(tmp_path):
    rows = [{**row, "amount": f"({row['amount']})" if row["new_card"] else row["amount"]} for row in ROWS]
    rows = [{**row, "fee": f"${n % 50}.50"} for n, row in enumerate(rows)]
    plan = Plan(load_config(None, {}, need_io=False), has_config=False)
    found = evaluate_file(partial(open_source, str(write_table(tmp_path / "in.csv", rows))), plan)
    assert found.reading.columns["fee"] == "numbers" and not found.warnings


def test_records_inside_one_object_are_pointed_to(evaluate, tmp_path):
    (tmp_path / "answer.json").write_text(json.dumps({"count": 9, "results": ROWS[:9]}, indent=1))
    assert "jq -c '.results[]'" in evaluate(tmp_path / "answer.json")


@pytest.mark.parametrize("key", ["id", "time"])
def test_a_wrapped_id_or_time_is_told_how_to_be_named(evaluate, tmp_path, clean_loss, key):
    path = write_lines(tmp_path / "in.jsonl", [{**row, key: {"long": n}} for n, row in enumerate(ROWS)])
    assert f"give fields.{key} the path" in evaluate(path, config="labels: {window: 1d}")
    assert evaluate(path, config=f"fields: {{{key}: {key}.long}}")["log_loss"] == clean_loss


def test_text_among_numbers_is_warned_of(evaluate, tmp_path):
    rows = [*ROWS[:-1], {**ROWS[-1], "amount": "unknown"}]
    table, lines = evaluate(rows), evaluate(write_lines(tmp_path / "in.jsonl", rows))
    assert table["warnings"] == ["column 'amount' has text such as 'unknown' in 1 of 600 cells"]
    assert table["log_loss"] == pytest.approx(lines["log_loss"], rel=1e-9)


@pytest.mark.filterwarnings("ignore:.*was made with fields")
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


def test_one_wild_time_does_not_release_the_labels_that_wait(evaluate):
    rows = [{**row, "known": row["time"] + 6000} for row in ROWS]
    wild = [*rows[:300], {**rows[300], "time": 4_000_000_000}, *rows[301:]]
    config = "model: {decorrelate: false}"
    losses = [evaluate(it, "--label-time", "known", config=config)["log_loss"] for it in (rows, wild)]
    assert losses[1] == pytest.approx(losses[0], rel=1e-4)


def test_figures_after_warm_up_and_thresholds_leave_out_the_scores_of_an_empty_model(
    evaluate, command, tmp_path
):
    rng = random.Random(5)
    events = [{"id": n, "time": 1_700_000_000 + 60 * n, "x": rng.random()} for n in range(3000)]
    yeses = {it["id"] for it in events if rng.random() < (0.8 if it["x"] > 0.9 else 0.002)}
    labels = [{"id": it["id"], "time": it["time"] + 90, "label": True} for it in events if it["id"] in yeses]
    path = write_lines(tmp_path / "in.jsonl", sorted(events + labels, key=lambda it: it["time"]))
    config = "labels: {window: 16h, on_expiry: negative}"
    figures = evaluate(path, "--budget", "5%", "--precision", "0.5", "--precision", "100%", config=config)
    warm = figures["after_warm_up"]
    assert figures["roc_auc"] < warm["roc_auc"] > 0.9
    assert figures["labels"] + figures["maturing"] == 3000 and figures["maturing"] == pytest.approx(
        960, abs=5
    )

    _, output, _ = command("run", tmp_path / "config.yaml", "--input", path)
    scores = [it for it in map(json.loads, output.splitlines()) if it["kind"] == "score"][: figures["labels"]]
    outcomes = [it for it in map(json.loads, output.splitlines()) if it["kind"] == "outcome"]
    learned = outcomes[9]["model_version"] + 1
    truth, said = zip(
        *((int(it["id"]) in yeses, it["probability"]) for it in scores if it["model_version"] >= learned),
        strict=True,
    )
    assert (warm["labels"], warm["log_loss"]) == (len(truth), pytest.approx(metrics.log_loss(truth, said)))
    budget, precision, _ = figures["thresholds"]
    assert budget["flagged"] == sum(it >= budget["threshold"] for it in said) == int(0.05 * len(said))
    precisions, recalls, _ = metrics.precision_recall_curve(truth, said)
    assert precision["recall"] == pytest.approx(recalls[precisions >= 0.5].max())

    _, table, _ = command("evaluate", path, "--config", tmp_path / "config.yaml", "--budget", "5%")
    assert f"{figures['roc_auc']:.4f} {warm['roc_auc']:.4f}" in " ".join(table.split())
    assert f"the threshold {budget['threshold']!r} flags {budget['flagged']} events" in table


@pytest.mark.parametrize("share", ["1", "50", "0", "101%", "nan", "half", "1e999999999"])
def test_a_share_that_is_unclear_is_refused(evaluate, share):
    with pytest.raises(SystemExit, match="2"):
        evaluate(ROWS, "--budget", share)


def test_a_model_that_does_not_beat_the_base_rate_is_said_to_with_its_cause(evaluate):
    rng = random.Random(6)
    noise = [{**row, "label": rng.random() < 0.4, "known": row["time"] + 10**6} for row in ROWS]
    assert evaluate(ROWS)["verdict"] is None
    assert "say nothing of the label" in evaluate(noise, config="fields: {ignore: [known]}")["verdict"]
    assert "scored before the labels had come" in evaluate(noise, "--label-time", "known")["verdict"]
    figures = evaluate([{"x": row["amount"], "label": n == 590} for n, row in enumerate(ROWS)])
    assert "too few labels" in figures["verdict"] and "only 1 label is a yes" in figures["warnings"][0]


def test_void_corrected_and_weighted_labels_count_as_what_they_are(evaluate, tmp_path, clean_loss):
    blocked = [{**row, "id": f"b{row['id']}", "label": "blocked"} for row in ROWS[:7]]
    figures = evaluate(ROWS + blocked, config="labels: {void: [blocked]}")
    assert (figures["events"], figures["log_loss"], figures["not_counted"]) == (607, clean_loss, {"void": 7})

    stream = []
    for row in ROWS:
        stream += [
            {**row, "label": False},
            *[{"id": row["id"], "time": row["time"], "label": True}] * row["label"],
        ]
    path = write_lines(tmp_path / "in.jsonl", stream)
    assert "labels.corrections" in evaluate(path, config="labels: {corrections: false}")["warnings"][0]
    figures = evaluate(path)
    assert (figures["labels"], figures["positives"], figures["not_counted"]) == (600, sum(TRUTH), {})

    weights = [1 if label else 5 for label in TRUTH]
    rows = [{**row, "w": weight} for row, weight in zip(ROWS, weights, strict=True)]
    figures = evaluate(rows, config="fields: {weight: w}")
    constant = [sum(TRUTH) / sum(weights)] * 600
    assert figures["base_rate_log_loss"] == pytest.approx(
        metrics.log_loss(TRUTH, constant, sample_weight=weights)
    )


def without(row, *names):
    return {name: value for name, value in row.items() if name not in names}


def test_labels_from_a_second_file_in_any_order_and_under_its_own_names(evaluate, tmp_path, clean_loss):
    rng = random.Random(7)
    rows = [{**row, "known": row["time"] + 60 * rng.randint(1, 80) + n / 1000} for n, row in enumerate(ROWS)]
    expected = evaluate(rows, "--label-time", "known")["log_loss"]
    events = [without(row, "label", "known") for row in rows]
    labels = [{"id": it["id"], "is_fraud": it["label"], "reported_at": it["known"], "by": "x"} for it in rows]
    rng.shuffle(labels)
    path = write_table(tmp_path / "labels.csv", [*labels, {**labels[0], "id": "stray"}])
    figures = evaluate(events, "--labels", path)
    assert (figures["log_loss"], figures["not_counted"]) == (pytest.approx(expected), {"unmatched_label": 1})
    assert "first row 602 of the labels" in figures["warnings"][0]

    write_table(path, [without(label, "reported_at") for label in labels])
    figures = evaluate(events, "--labels", path)
    assert figures["log_loss"] == clean_loss and "without times" in figures["warnings"][0]


def test_a_second_file_that_lists_only_the_yeses(evaluate, tmp_path, clean_loss):
    events, path = [without(row, "label") for row in ROWS], tmp_path / "chargebacks.csv"
    yeses = [{"id": row["id"], "reason": "stolen", "date": row["time"] + 300} for row in ROWS if row["label"]]
    figures = evaluate(events, "--labels", write_table(path, yeses))
    assert figures["labels"] > 570 and figures["positives"] == sum(TRUTH[: figures["labels"]])
    write_table(path, [without(it, "date") for it in yeses])
    assert evaluate(events, "--labels", path)["log_loss"] == clean_loss


def test_a_second_file_that_is_unclear_is_refused(evaluate, tmp_path):
    def with_labels(make):
        path = write_table(tmp_path / "labels.csv", [make(row) for row in ROWS])
        return evaluate([without(row, "label") for row in ROWS], "--labels", path)

    assert "'bad' in" in with_labels(lambda row: {"id": row["id"], "bad": row["label"]})
    assert "input.labels_id" in with_labels(lambda row: {"id": row["id"] + "x", "label": row["label"]})
    assert "--label-time" in with_labels(
        lambda row: {"id": row["id"], "time": row["time"], "at": row["time"] + 9}
    )


def test_an_encoding_is_named_and_never_guessed(evaluate, tmp_path, clean_loss):
    path = write_table(tmp_path / "in.csv", ROWS)
    path.write_bytes(path.read_text().encode("cp1252"))
    assert "--encoding" in evaluate(path)
    assert evaluate(path, "--encoding", "cp1252")["log_loss"] == clean_loss


def test_connects_payload_is_scored_and_a_wrapped_label_is_named(evaluate, tmp_path, clean_loss):
    schema = {"type": "struct", "fields": [{"field": "id", "type": "string"}]}
    path = write_lines(tmp_path / "in.jsonl", [{"schema": schema, "payload": row} for row in ROWS])
    assert evaluate(path, "--label", "payload.label")["log_loss"] == clean_loss
    write_lines(path, [{**row, "label": {"boolean": row["label"]}} for row in ROWS])
    assert evaluate(path).endswith("--label label.boolean")
    assert evaluate(path, "--label", "label.boolean")["log_loss"] == clean_loss


def test_ids_that_a_spreadsheet_has_rounded(evaluate):
    rows = [{**row, "id": f"1.5829{n // 100}E+18"} for n, row in enumerate(ROWS)]
    warnings = evaluate(rows)["warnings"]
    assert all("the ids look rounded by a spreadsheet" in it for it in warnings[:2])


def test_a_column_that_nearly_gives_the_label_away(evaluate):
    rows = [{**row, "boat": "C" if row["label"] != (n % 35 == 0) else ""} for n, row in enumerate(ROWS)]
    [warning] = evaluate(rows)["warnings"]
    assert warning.startswith("'boat' nearly gives the label away")


def test_with_no_config_it_ends_with_what_init_found_and_uses_none_of_it(command, tmp_path):
    rows = [{**row, "card": f"c{n % 70}"} for n, row in enumerate(ROWS)]
    path = write_table(tmp_path / "my file.csv", rows)
    _, output, errors = command("evaluate", path, "--label", "label", "--json")
    assert "entities: 'card'" in errors.splitlines()[-1]
    assert f"deciban init '{path}' --label label > config.yaml" in errors.splitlines()[-1]
    (tmp_path / "empty.yaml").write_text("")
    _, configured, errors = command("evaluate", path, "--config", tmp_path / "empty.yaml", "--json")
    assert configured == output and "deciban init" not in errors


def test_the_report_is_given_each_column_and_the_rows_that_were_left_out(tmp_path):
    rows = [{**row, "known": row["time"] + 60} for row in ROWS]
    for number, label in {10: "pending", 20: "pending", 30: "chargeback", 40: "", 50: "blocked"}.items():
        rows[number]["label"] = label
    rows[60]["amount"], rows[70]["time"], rows[80] = (
        "#DIV/0!",
        "",
        rows[80] | {"id": rows[5]["id"], "label": rows[5]["label"]},
    )
    path = write_table(tmp_path / "in.csv", rows)
    config = load_config(
        None, {"fields": {"ignore": ["city"]}, "labels": {"void": ["blocked"]}}, need_io=False
    )
    report = as_report(
        evaluate_file(partial(open_source, str(path)), Plan(config, label_time="known")), "in.csv"
    )
    columns = {column.name: (column.read_as, column.note) for column in report.columns}
    assert columns["amount"] == ("numbers", "") and columns["label"][1] == "the label"
    assert "left out" in columns["city"][1] and "no feature" in columns["known"][1]
    for words, numbers in {
        "'pending'": [12, 22],
        "'chargeback'": [32],
        "had no label by": [42],
        "is in labels.void": [52],
        "cells of 'amount'": [62],
        "no time": [72],
        "closed before": [82],
    }.items():
        assert [(it.count, it.rows) for it in report.left_out if words in it.what] == [
            (len(numbers), list(map(str, numbers)))
        ]
    assert (report.counts["events"], report.metrics.labels) == (595, 593)
    assert sum(it.count for it in report.left_out if it.what.startswith("rows")) == len(rows) - 593
    assert report.curve.flagged[-1] == report.warmed_up.labels == 593 - report.warm_up


def test_quick_yeses_whose_noes_are_still_to_come_are_not_judged(evaluate, tmp_path):
    rng, stream, truth = random.Random(8), [], []
    for number in range(3000):
        time, yes = 1_700_000_000 + 60 * number, rng.random() < 0.2
        stream.append({"id": number, "time": time, "x": rng.random()})
        stream.append({"id": number, "time": time + (90 if yes else 59_970), "label": yes})
        truth.append(yes)
    stream = sorted((it for it in stream if it["time"] <= stream[-2]["time"]), key=lambda it: it["time"])
    figures = evaluate(write_lines(tmp_path / "in.jsonl", stream))
    assert figures["labels"] + figures["maturing"] == 3000 and figures["maturing"] == pytest.approx(
        1000, abs=5
    )
    assert figures["positives"] == sum(truth[: figures["labels"]])
