"""Quality over time, alerts a day, and yeses that came after the window."""

import math
import random

import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from deciban import backtest

START, DAY = 1_735_689_600, 86_400  # 1 January 2025


def fading(strength, count=8000):
    """144 events a day. From the 4,608th, on 2 February, their sign has this strength and no longer 1.8."""
    draw, events = random.Random(0), []
    for n in range(count):
        sign = draw.gauss(0, 1)
        label = draw.random() < 1 / (1 + math.exp(2.5 - sign * (1.8 if n < 32 * 144 else strength)))
        events.append({"time": START + 600 * n, "sign": sign, "old": sign + draw.gauss(0, 2), "label": label})
    return events


@pytest.mark.parametrize("strength", [0.35, 1.8])
def test_a_fall_in_roc_auc_is_dated_and_a_steady_file_has_none(strength):
    frame = pd.DataFrame(fading(strength))
    result = backtest(frame, config={})
    falls = [warning.replace(",", "").split() for warning in result.metrics["warnings"] if "falls" in warning]
    assert len(falls) == (strength < 1)
    for _, _, _, _, before, _, after, _, date, *_ in falls:
        halves = slice(200, 32 * 144), slice(32 * 144, None)
        areas = [roc_auc_score(frame.label[half], result.scores.probability[half]) for half in halves]
        assert [float(before), float(after)] == pytest.approx(areas, abs=0.03)
        assert "2025-01-31" <= date <= "2025-02-04"


@pytest.mark.parametrize("whole_days", [False, True])
def test_alerts_a_day_count_unlabelled_events_and_no_wild_time(whole_days):
    events = fading(1.8, 4000)
    for n, event in enumerate(events):
        event |= {"id": n, "value": 1, "label": event["label"] if n % 2 else None}
        event["time"] -= event["time"] % DAY * whole_days
    events[-1]["time"] += 3000 * DAY
    config = {"fields": {"value": "value"}, "labels": {"window": "1d"}}
    found = backtest(pd.DataFrame(events), config=config).metrics["thresholds"][-1]
    assert found["flagged_per_day"] == pytest.approx(144 * found["flagged_share"], rel=0.01)


def test_yeses_after_the_window_are_told_by_what_became_of_them():
    """The window and the time that a case is kept are 3 days each."""
    delays = {0: 1, 20: 4.5, 40: 7, 60: 20}  # days, by the row's place in each 80
    rows = [
        {"id": n, "time": START + 1800 * n, "a": n % 7, "label": n < 1600 and n % 80 in delays}
        for n in range(3000)
    ]
    for row in rows:
        row["seen"] = row["time"] + delays[row["id"] % 80] * DAY if row["label"] else None
    config = {"labels": {"window": "3d", "on_expiry": "negative"}}
    figures = backtest(pd.DataFrame(rows), label_time="seen", config=config).metrics
    assert figures["late_yeses"] == {"counted_as_yes": 20, "counted_as_no": 40, "first_row": "row 41"}
    assert figures["positives"] == 40 and set(figures["not_counted"]) == {"unlabelled"}
    assert figures["labels"] + figures["maturing"] == 3000
    assert any("40 came after labels.keep" in warning for warning in figures["warnings"])


@pytest.mark.parametrize(("days", "delay", "daily"), [(3, 0, 480), (3, 2 * DAY, 480), (1, 0, None)])
def test_alerts_a_day_are_not_scaled_up_from_opening_hours(days, delay, daily):
    """An event a minute for eight hours a day. With the delay, only the last day is after warm-up."""
    times = [START + day * DAY + 60 * minute for day in range(days) for minute in range(480)]
    rows = [
        {"time": time, "seen": time + delay, "value": 1, "label": n % 3 == 0} for n, time in enumerate(times)
    ]
    figures = backtest(pd.DataFrame(rows), label_time="seen", config={"fields": {"value": "value"}}).metrics
    found = figures["thresholds"][-1]
    assert found["flagged_per_day"] == (daily and pytest.approx(daily * found["flagged_share"]))


@pytest.mark.parametrize("is_late", [False, True])
def test_a_decision_is_judged_by_weight(is_late):
    frame = pd.DataFrame(fading(1.8, 1500)).assign(w=lambda rows: 10 - 9 * rows.label)
    frame = frame.assign(seen=frame.time + 900) if is_late else frame
    config = {"fields": {"weight": "w"}, "output": {"decisions": {"review": 0.05}}}
    result = backtest(frame, label_time="seen" if is_late else None, config=config)
    made, found = frame[result.scores.decision == "review"], result.metrics["decisions"]["review"]
    expected = made.w.sum() / frame.w.sum(), made.label.sum() / made.w.sum()
    assert (found["share"], found["precision"]) == pytest.approx(expected)
