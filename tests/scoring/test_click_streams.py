"""Calibration when yeses come early, and when there are more cases than room for them."""

from statistics import fmean

import pytest

from tests.scoring.harness import CLICK_RATES, Daemon, clicks

WINDOW = 5000


def run(gaps, on_expiry, whole_clicks=False, **labels):
    """The daemon, and each impression's time, true click rate and published probability."""
    daemon = Daemon(labels={"window": WINDOW, "on_expiry": on_expiry, **labels}, output={"reasons": 0})
    records = list(clicks(gaps, WINDOW, noes=on_expiry == "drop"))
    impressions = [record for record in records if "slot" in record]
    if whole_clicks:  # a click repeats the fields of its impression
        records = [impressions[record["id"]] | record for record in records]
    daemon.most_held = 0
    for start in range(0, len(records), 500):
        daemon.send(*records[start : start + 500])
        held = daemon.engine.open_cases + len(daemon.engine.shards[0].closed.endings)
        daemon.most_held = max(daemon.most_held, held)
    scores = [record["probability"] for record in daemon.scores if record["kind"] == "score"]
    return daemon, [(x["time"], CLICK_RATES[x["slot"]], p) for x, p in zip(impressions, scores, strict=True)]


def assert_calibrated(scored, start, end, tolerance):
    part = [(rate, score) for time, rate, score in scored if start * WINDOW <= time < end * WINDOW]
    assert fmean(score for _, score in part) == pytest.approx(0.05, abs=tolerance)
    for rate in CLICK_RATES.values():
        assert fmean(score for true, score in part if true == rate) == pytest.approx(rate, abs=2 * tolerance)


def test_early_yeses_do_not_skew_the_scores_nor_does_a_jump_in_traffic():
    _, scored = run([1] * 4 * WINDOW + [0.2] * 10 * WINDOW, "negative")
    assert max(score for time, _, score in scored if time < WINDOW) <= 0.5
    for start in 1.2, 2, 3, 4, 5:
        assert_calibrated(scored, start, int(start) + 1, tolerance=0.012)


@pytest.mark.parametrize(
    ("on_expiry", "whole_clicks"), [("drop", False), ("negative", False), ("negative", True)]
)
def test_at_ten_times_the_cap_the_model_learns_and_stays_calibrated(on_expiry, whole_clicks):
    daemon, scored = run([0.25] * 20 * WINDOW, on_expiry, whole_clicks, max_open=2000)
    assert daemon.most_held <= 2000
    assert daemon.rejects == []
    assert 0.08 < daemon.engine.sampled_share < 0.14
    assert daemon.learned > 7000
    assert_calibrated(scored, 3, 5, tolerance=0.012)


def test_the_sample_grows_back_and_labels_of_ids_that_missed_it_are_not_rejected():
    daemon, _ = run([0.5] * 2 * WINDOW + [10] * 3000, "drop", max_open=1000)
    assert daemon.counts["evicted_cases"] > 0
    assert daemon.engine.sampled_share == 1
    assert daemon.rejects == []


def test_max_open_is_shared_among_shards_and_caps_waiting_labels_and_closed_ids():
    daemon = Daemon(shards=2, labels={"max_open": 200})
    daemon.send(*[{"id": number, "label": True} for number in range(1000)], shard=0)
    daemon.send(*[{"id": number, "a": 1, "label": number % 2} for number in range(1000)], shard=1)
    assert 80 <= daemon.engine.open_cases <= 100
    assert (
        daemon.counts["unsampled_labels"] + daemon.counts["evicted_cases"] == 1000 - daemon.engine.open_cases
    )
    assert list(daemon.engine.shards[1].closed.endings) == [str(number) for number in range(900, 1000)]
    assert daemon.learned == 1000
