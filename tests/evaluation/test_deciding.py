"""What a team decides by: `--against`, the value that is caught, and each row's score and inputs."""

import csv
import json
import random
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

from deciban import backtest
from tests.evaluation.exports import CARDS, PLAIN, essence, rewritten, simulate
from tests.files.helpers import write_lines, write_table

_rng = random.Random(8)
ROWS = rewritten(
    simulate(1500),
    w=lambda it: 1 + it["id"] % 3,
    risk=lambda it: (
        "" if it["id"] % 50 == 0 else round(0.1 + 0.3 * (it["amount"] > 70) + _rng.random() / 10, 3)
    ),
)
WEIGHED = "fields: {weight: w, value: amount, ignore: [risk]}"
LATE = "--label-time", "known"


def test_against_compares_the_same_rows_and_is_no_feature(judged):
    figures = judged(ROWS, *LATE, "--against", "risk", "--scores", "s.csv", config="fields: {weight: w}")
    assert essence(figures) == essence(judged(ROWS, *LATE, config=WEIGHED))
    table = pd.read_csv("table0.csv").join(pd.read_csv("s.csv")["probability"]).dropna()
    against = figures["against"]
    assert (against["labels"], against["is_probability"]) == (len(table), True)
    measures = (
        metrics.roc_auc_score,
        metrics.average_precision_score,
        metrics.log_loss,
        metrics.brier_score_loss,
    )
    for key, measure in zip(("roc_auc", "pr_auc", "log_loss", "brier"), measures, strict=True):
        found = against["figures"][key]
        ours, theirs = (
            measure(table["label"], table[it], sample_weight=table["w"]) for it in ("probability", "risk")
        )
        assert (found["deciban"], found["against"]) == pytest.approx((ours, theirs))

    rng, blocks, differences = np.random.default_rng(1), np.array_split(np.arange(len(table)), 30), []
    for _ in range(150):
        drawn = table.iloc[np.concatenate([blocks[at] for at in rng.integers(30, size=30)])]
        areas = [
            metrics.roc_auc_score(drawn["label"], drawn[it], sample_weight=drawn["w"])
            for it in ("probability", "risk")
        ]
        differences.append(areas[0] - areas[1])
    expected = np.quantile(differences, [0.025, 0.975])
    assert against["figures"]["roc_auc"]["interval"] == pytest.approx(expected, abs=0.3 * np.ptp(expected))


def test_a_score_that_is_no_probability_is_compared_by_its_ranking(judged, command):
    expected = judged(ROWS, *LATE, "--against", "risk")["against"]["figures"]
    points = rewritten(ROWS, risk=lambda it: it["risk"] and round(900 - 1000 * it["risk"]))
    found = judged(points, *LATE, "--against", "risk")["against"]
    assert (found["is_probability"], found["is_reversed"]) == (False, True)
    assert found["figures"] == {key: expected[key] for key in ("roc_auc", "pr_auc", "recall_at_1%")}
    safe = judged(rewritten(ROWS, risk=lambda it: it["risk"] and 1 - it["risk"]), *LATE, "--against", "risk")[
        "against"
    ]
    assert safe["is_reversed"] and safe["figures"]["brier"]["against"] == pytest.approx(
        expected["brier"]["against"]
    )
    table = command(
        "evaluate", write_table(Path("points.csv"), points), *LATE, "--against", "risk", "--budget", "5%"
    )[1]
    assert "only the ranking" in table and "Recall at 5%" in table and "95% interval" in table
    assert "did you mean 'risk'" in judged(ROWS, "--against", "rsk")
    assert "needs numbers" in judged(rewritten(PLAIN, risk=lambda _: "high"), "--against", "risk")


def test_rows_with_no_ids_and_corrected_labels_keep_their_own_rival(judged):
    rows = rewritten(PLAIN, oracle=lambda it: 0.1 + 0.8 * it["label"])
    stream = [
        it for row in rows for it in (row | {"label": 0}, *[{"id": row["id"], "label": 1}] * row["label"])
    ]
    for source in rewritten(rows, "id"), write_lines(Path("stream.jsonl"), stream):
        against = judged(source, "--against", "oracle")["against"]
        assert (against["labels"], against["figures"]["roc_auc"]["against"]) == (300, 1.0)
        assert against["figures"]["roc_auc"]["interval"][1] < 0


def test_the_value_that_a_budget_catches(judged):
    rows = rewritten(ROWS, "known")
    figures = judged(rows, "--budget", "5%", "--scores", "s.parquet", config=WEIGHED)
    table = pd.read_csv("table0.csv").join(pd.read_parquet("s.parquet")["probability"])
    table = table[-figures["after_warm_up"]["labels"] :]
    at_stake, [answer] = table["label"] * table["amount"] * table["w"], figures["thresholds"]
    for found, rank in (
        (answer, table["probability"]),
        (answer["by_expected_value"], table["probability"] * table["amount"]),
    ):
        order = rank.sort_values(ascending=False).index
        caught = at_stake[order][table["w"][order].cumsum() <= 0.05 * table["w"].sum()].sum()
        assert (found["value_caught"], found["value_share"]) == pytest.approx(
            (caught, caught / at_stake.sum())
        )
    assert [it["target"] for it in judged(rows, config=WEIGHED)["thresholds"]] == [0.005, 0.01, 0.05]


READERS = {
    "csv": pd.read_csv,
    "parquet": pd.read_parquet,
    "jsonl": lambda it: pd.DataFrame(map(json.loads, Path(it).read_text().splitlines())),
}


@pytest.mark.parametrize("form", READERS)
def test_scores_and_features_are_those_of_a_backtest_in_the_files_order(judged, form):
    rows = PLAIN[::-1]
    rows[7] = rows[7] | {"label": "perhaps"}
    judged(rows, "--scores", f"s.{form}", "--features", f"f.{form}", config=CARDS)
    expected = backtest("table0.csv", config="config.yaml")
    scores, features = READERS[form](f"s.{form}"), READERS[form](f"f.{form}")
    assert scores["row"].tolist() == features["row"].tolist() == list(range(2, 302))
    assert scores["probability"].tolist() == pytest.approx(
        expected.scores["probability"].tolist(), nan_ok=True
    )
    reasons = json.loads(scores["reasons"][0]) if form == "csv" else scores["reasons"][0]
    assert [it["log_odds"] for it in reasons] == pytest.approx(
        [it["log_odds"] for it in expected.scores["reasons"][0]]
    )
    pd.testing.assert_frame_equal(features.drop(columns=["row", "id"]), expected.features, check_dtype=False)


def test_a_users_text_stays_text_in_the_rows_that_are_written(judged):
    name = '=x" FROM y; --'
    rows = [row | {name: "=1+1" if row["id"] % 2 else 2, "tags": ["a", row["id"]]} for row in PLAIN[:40]]
    judged(write_lines(Path("rows.jsonl"), rows), "--features", "f.csv")
    with Path("f.csv").open() as file:
        assert next(csv.DictReader(file))["'" + name] == "'=1+1"
    judged("rows.jsonl", "--features", "f.parquet")
    assert pd.read_parquet("f.parquet")[name][:2].tolist() == ["=1+1", "2"]
    assert "end its name in" in judged("rows.jsonl", "--scores", "s.xlsx")
    assert "same file as the input" in judged("rows.jsonl", "--scores", "rows.jsonl")
