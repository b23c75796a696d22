"""No score of a backtest sees what was not yet known, and no label is made up or lost."""

import json
import random
from pathlib import Path

import pandas as pd
import pytest

from deciban import backtest
from tests.evaluation.exports import (
    CARDS,
    DAY,
    EVENTS,
    HOUR,
    PAYMENTS,
    PLAIN,
    START,
    YESES,
    essence,
    rewritten,
    spelled,
    without,
)
from tests.files.helpers import write_lines, write_table

pytestmark = pytest.mark.long

MERCHANTS = "fields: {entities: [merchant]}"


def bad_days(seed=2):
    """A merchant's payments of one day share a label, which is known that night. Days are independent."""
    rng = random.Random(seed)
    for day in range(20):
        bad = {merchant: rng.random() < 0.3 for merchant in range(5)}
        for number, second in enumerate(sorted(rng.sample(range(HOUR, 22 * HOUR), 25))):
            merchant, midnight = rng.randrange(5), START + day * DAY
            row = {"id": f"{day}-{number}", "time": midnight + second, "merchant": f"m{merchant}"}
            yield row | {"label": int(bad[merchant]), "known": midnight}


BAD_DAYS = list(bad_days())
DATES = {
    "iso": lambda it: spelled(it, "%Y-%m-%d"),
    "day first": lambda it: spelled(it, "%d/%m/%Y"),
    "day first at midnight": lambda it: spelled(it, "%d/%m/%Y %H:%M"),
    "midnight": lambda it: spelled(it, "%Y-%m-%d %H:%M:%S"),
    "compact": lambda it: spelled(it, "%Y%m%d"),
    "compact midnight": lambda it: spelled(it, "%Y%m%d%H%M%S"),
    "midnight in a zone": lambda it: spelled(it, "%Y-%m-%dT%H:%M:%S+00:30"),
    "unix": lambda it: it,
    "spreadsheet": lambda it: it // DAY + 25_569,
}


@pytest.mark.parametrize("form", DATES)
@pytest.mark.parametrize("apart", [False, True])
def test_a_labels_date_means_the_end_of_its_day(judged, form, apart):
    def figures(write):
        rows = rewritten(BAD_DAYS, "known", reported_at=lambda it: write(it["known"]))
        if not apart:
            return judged(rows, "--label-time", "reported_at", config=MERCHANTS)
        labels = rewritten(rows, "time", "merchant")
        return judged(rewritten(rows, "label", "reported_at"), "--labels", labels, config=MERCHANTS)

    at_night, dated = figures(lambda it: spelled(it + 23 * HOUR)), figures(DATES[form])
    assert dated["roc_auc"] == pytest.approx(at_night["roc_auc"], abs=0.01) and dated["roc_auc"] < 0.65
    assert (dated["labels"], dated["labels_at_once"]) == (500, False)


def test_a_daemon_takes_a_dated_label_after_the_events_of_its_day(command, tmp_path):
    events = write_table(tmp_path / "events.csv", rewritten(BAD_DAYS, "label", "known"))
    labels = rewritten(BAD_DAYS, "merchant", "known", time=lambda it: spelled(it["known"], "%d %b %Y"))
    _, output, _ = command("run", "--input", events, "--labels", write_table(tmp_path / "labels.csv", labels))
    kinds = [json.loads(line)["kind"] for line in output.splitlines()]
    assert kinds == (["score"] * 25 + ["outcome"] * 25) * 20


def line_items(seconds_apart):
    rng = random.Random(3)
    for order in range(200):
        label = int(rng.random() < 0.3)
        for item in range(rng.randint(2, 5)):
            time = START + order * HOUR + item * seconds_apart
            yield {"order_no": f"A{order}", "time": time, "price": rng.random(), "label": label}


@pytest.mark.parametrize(
    "config", [None, "{fields: {entities: [order_no]}, labels: {on_expiry: negative, window: 90d}}"]
)
def test_rows_of_one_moment_do_not_see_each_others_labels(judged, config):
    rows = list(line_items(0))
    figures = judged(rows, config=config)
    assert (figures["labels"], figures["warnings"], figures["labels_at_once"]) == (len(rows), [], True)
    assert figures["roc_auc"] < 0.6 and "as soon as its event is scored" in figures["notes"][0]


def test_a_scorer_that_is_handed_on_still_takes_silence_as_a_no():
    config = {"labels": {"on_expiry": "negative", "window": "1d"}}
    scorer, end = backtest(pd.DataFrame(line_items(0)), config=config).scorer, START + 200 * HOUR
    published = [
        it for n in range(40) for it in scorer.process({"id": n, "time": end + n * HOUR, "price": 1})
    ]
    assert [it["id"] for it in published if it["kind"] == "expired"][:3] == ["0", "1", "2"]


def test_rows_that_share_a_label_but_no_moment_are_warned_of(judged):
    for rows in list(line_items(2)), rewritten(line_items(0), "time"):
        [warning] = judged(rows)["warnings"]
        assert warning.startswith("the rows of one 'order_no' share their label")


ORDERS = {
    "newest first": lambda rows: rows[::-1],
    "by card": lambda rows: sorted(rows, key=lambda it: it["card"]),
    "by label": lambda rows: sorted(rows, key=lambda it: it["label"]),
    "shuffled": lambda rows: random.Random(4).sample(rows, len(rows)),
}


@pytest.mark.parametrize("order", ORDERS)
def test_the_order_of_the_rows_changes_nothing(judged, order):
    late = "--label-time", "known"
    assert essence(judged(ORDERS[order](PAYMENTS), *late, config=CARDS)) == essence(
        judged(PAYMENTS, *late, config=CARDS)
    )
    named = rewritten(PLAIN, "time", created_at=lambda it: spelled(it["time"]))
    figures = judged(ORDERS[order](named))
    assert essence(figures) == essence(judged(PLAIN)) and "sorted by time" in figures["notes"][-1]
    judged(ORDERS[order](named), config=True)
    assert "not in order of time" in judged.errors


def test_rows_with_no_time_that_are_sorted_by_label_are_warned_of(judged):
    assert "sorted by their label" in judged(rewritten(ORDERS["by label"](PLAIN), "time"))["warnings"][0]


def test_a_backtest_gives_the_scores_in_the_frames_own_order():
    frame, config = pd.DataFrame(PAYMENTS), {"fields": {"entities": ["card"]}}
    shuffled = frame.sample(frac=1, random_state=5)
    expected, found = (backtest(it, label_time="known", config=config) for it in (frame, shuffled))
    assert found.scores.index.equals(shuffled.index)
    assert found.scores.sort_index().equals(expected.scores)
    assert found.features.sort_index()[expected.features.columns].equals(expected.features)


def test_a_label_with_only_its_events_time_stays_where_the_stream_has_it(judged):
    def stream(time):
        lines = [(it["time"], without(it, "label", "known")) for it in PAYMENTS]
        lines += [(it["known"], {"id": it["id"], "time": it[time], "label": it["label"]}) for it in PAYMENTS]
        return write_lines(Path("stream.jsonl"), [line for _, line in sorted(lines, key=lambda it: it[0])])

    def inputs(time):
        judged(stream(time), "--features", "inputs.csv", config=CARDS)
        return pd.read_csv("inputs.csv")["card:yes_run"].notna().tolist()

    assert inputs("time") == inputs("known")


@pytest.mark.parametrize("none", ["", "-1", "1970-01-01", "9999-12-31", "unknown"])
@pytest.mark.parametrize("apart", [False, True])
def test_a_yes_with_no_time_is_learned_at_the_end_of_its_window(judged, none, apart):
    config = "{fields: {entities: [card]}, labels: {window: 4d, on_expiry: negative}}"
    untimed = {it["id"] for it in YESES[:40:9]}

    def figures(known):
        rows = rewritten(PAYMENTS, "known", reported_at=lambda it: known(it) if it["label"] else "")
        if not apart:
            return judged(rows, "--label-time", "reported_at", config=config)
        labels = [{"id": it["id"], "reported_at": it["reported_at"]} for it in rows if it["label"]]
        return judged(EVENTS, "--labels", labels, config=config)

    found = figures(lambda it: none if it["id"] in untimed else spelled(it["known"]))
    latest = figures(lambda it: spelled(it["time"] + 4 * DAY - 1 if it["id"] in untimed else it["known"]))
    assert essence(found)[:3] == essence(latest)[:3]
    assert found["log_loss"] == pytest.approx(latest["log_loss"], rel=0.02)
    assert any(it.startswith(f"{len(untimed)} yeses have no time") for it in found["warnings"])


FILLED = {
    "chargeback_date": (lambda it: spelled(it["known"]), ""),
    "disputed_at": (lambda it: it["known"], 0),
    "charged_back_on": (lambda it: spelled(it["known"]), "9999-12-31"),
    "chargeback_reason": (lambda it: ["stolen", "unknown", "not received"][it["id"] % 3], ""),
    "dispute_code": (lambda it: 4830 + it["id"] % 30, "-"),
    "chargeback_amount": (lambda it: it["amount"], 0.0),
    "chargeback_at": (lambda it: spelled(it["known"]), "0000-00-00 00:00:00"),
    "chargeback": (lambda it: "Y", ""),
}


@pytest.mark.parametrize("name", FILLED)
def test_a_filled_cell_is_a_yes_and_an_empty_one_a_no(judged, name):
    filled, empty = FILLED[name]
    rows = rewritten(PAYMENTS, "label", "known", **{name: lambda it: filled(it) if it["label"] else empty})
    assert essence(judged(rows, "--label", name)) == essence(judged(PLAIN))
    assert judged(rows, "--label", name, config=True)["positives"] > 0.8 * len(YESES)


def test_a_filled_date_is_the_labels_time_too(judged, command):
    rows = rewritten(PAYMENTS, "label", "known", cb=lambda it: spelled(it["known"]) if it["label"] else "")
    expected = judged(EVENTS, "--labels", [{"id": it["id"], "at": spelled(it["known"])} for it in YESES])
    assert essence(judged(rows, "--label", "cb", "--label-time", "cb")) == essence(expected)
    judged(rows, "--label", "cb", config=True)
    published = map(json.loads, command("run", "config.yaml", "--output", "-")[1].splitlines())
    assert sum(it.get("label") is True for it in published) == len(YESES)


def test_a_sparse_label_in_unknown_words_is_not_taken_as_filled(judged):
    rows = rewritten(PLAIN, label=lambda it: "" if it["id"] % 3 else "ab"[it["label"]])
    assert "--positive" in judged(rows)


def test_weights_are_found_and_weigh_in_the_base_rate_and_the_report(judged):
    rows = rewritten(PLAIN, sample_weight=lambda it: 1 if it["label"] else 20)
    rate = len(YESES) / (len(YESES) + 20 * (len(rows) - len(YESES)))
    for config in None, True:
        assert judged(rows, config=config)["base_rate"] == pytest.approx(rate)
    figures = judged(rows, "--report", "report.html")
    page = Path("report.html").read_text()
    data = json.loads(page.split('<script id="report" type="application/json">')[1].split("</script>")[0])
    history, weights = data["history"], [row["sample_weight"] for row in rows]
    spans = [sum(weights[at : at + 50]) for at in range(0, 300, 50)]
    mean = sum(point["log_loss"] * span for point, span in zip(history, spans, strict=True)) / sum(weights)
    assert (mean, data["report"]["metrics"]["base_rate"]) == pytest.approx((figures["log_loss"], rate))
