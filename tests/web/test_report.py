"""What only the report shows, in headless Chromium."""

import json
import re

import numpy as np
import pytest
from playwright.sync_api import expect

from tests.evaluation.test_periods import fading
from tests.web.harness import axis_texts, figure, payments, readouts

pytestmark = pytest.mark.browser


@pytest.mark.parametrize(("goal", "typed", "share"), [("budget", "2,5 %", 0.025), ("precision", "60", 0.6)])
def test_a_typed_goal_gets_the_best_threshold(page, daemon, history, report, goal, typed, share):
    page.goto(report(history))
    warm_up = page.evaluate("JSON.parse(document.getElementById('report').textContent).report.warm_up")
    scores = np.array([json.loads(line)["probability"] for line in daemon.output.splitlines()])[warm_up:]
    labels = np.array([event["label"] for event in history])[warm_up:]
    outcomes = [(int(labels[scores >= each].sum()), int((scores >= each).sum())) for each in scores]
    if goal == "budget":
        best = max(outcome for outcome in outcomes if outcome[1] <= share * len(scores))
    else:
        best = max(
            (each for each in outcomes if each[0] >= share * each[1]), key=lambda each: (each[0], -each[1])
        )

    page.get_by_label("Goal").select_option(goal)
    page.get_by_label("Percentage").fill(typed)
    expect(page.locator("#answer")).to_contain_text(
        re.compile(f"flags {best[1]:,} events .* catches {best[0]:,}:")
    )
    threshold = float(re.search(r"of (\S+) flags", page.inner_text("#answer"))[1])
    assert (scores >= threshold).sum() == best[1]
    chosen = page.locator("#precision deciban-plot").evaluate("plot => plot.chart.data.at(-1)")
    assert [each for each in chosen if each is not None] == [pytest.approx(best[0] / best[1])]


def test_a_goal_that_cannot_be_met_or_read_says_so(page, history, report):
    page.goto(report(history))
    for typed, words in (
        ("0.001", "flags more than that"),
        ("many", "Enter a"),
        ("101", "Enter a"),
        ("", "Enter a"),
    ):
        page.get_by_label("Percentage").fill(typed)
        expect(page.locator("#answer")).to_contain_text(words)


def test_it_says_how_the_file_was_read_and_counts_events_as_the_command_does(page, report, capsys):
    lines = ["time,seen,country,amount,label"]
    for n, event in enumerate(payments(500)):
        label = {10: "pending", 20: "pending", 30: "chargeback"}.get(n, int(event["label"]))
        time, features = 1_700_000_000 + 60 * n, event["features"]
        lines.append(f"{time},{time + 600},{features['country']},{features['amount']},{label}")
    page.set_viewport_size({"width": 360, "height": 800})
    page.goto(report("\n".join(lines), "--label-time", "seen", "--json", name="events.csv"))
    expect(page.locator("#counts")).to_contain_text(
        f"events: {json.loads(capsys.readouterr().out)['events']}"
    )
    expect(page.locator("#columns tr", has_text="amount")).to_contain_text("number")
    expect(page.locator("#left-out tr", has_text="pending").locator(".number")).to_have_text("2")
    expect(page.locator("#left-out tr", has_text="chargeback")).to_contain_text(re.compile(r"row 3[12]"))
    assert page.locator("#thresholds .scroll").evaluate("table => table.scrollWidth <= table.clientWidth")


def test_the_warm_up_is_not_in_the_calibration_and_does_not_flatten_the_loss(page, report):
    """The first 2,000 events are scored at one half, before any label has come."""
    rows = (f"{n},{n + 2000},{n % 50 == 0},{n % 50 == 0}\n" for n in range(8000))
    page.goto(report("time,seen,sign,label\n" + "".join(rows), "--label-time", "seen", name="events.csv"))
    warm = int(figure(page, "Labels").inner_text().replace(",", ""))
    hints = readouts(page, "#calibration")
    assert sum(int(hint.split()[0].replace(",", "")) for hint in hints) == warm < 6000
    assert {"0.01", "0.1", "1"} <= set(axis_texts(page, "#loss"))


def test_it_opens_with_a_verdict_and_shows_a_fall_on_an_axis_of_dates(page, report, capsys):
    page.goto(report(fading(0.35), "--against", "old", "--budget", "5%", "--json"))
    figures = json.loads(capsys.readouterr().out)
    [budget], own = figures["thresholds"], figures["after_warm_up"]
    gain = 1 - own["log_loss"] / own["base_rate_log_loss"]
    expect(page.locator("#notes .finding")).to_contain_text(
        [
            f"It beats the base rate. Its log loss is {gain:.0%} lower",
            "It beats 'old'.",
            f"riskiest 5% catches {budget['recall']:.0%} of the yeses. That is about 7.2 alerts a day",
        ]
    )
    expect(page.locator("#notes li")).to_contain_text(["--label-time", "ROC AUC falls from 0.8"])
    areas = [float(re.search(r"2025, \S+ (\S+) on", text)[1]) for text in readouts(page, "#ranking")]
    assert min(areas[:5]) > 0.75 > max(areas[-3:])
    assert any(text.endswith("Feb 2025") for text in axis_texts(page, "#ranking"))
    page.get_by_label("Percentage").fill("25")
    expect(page.locator("#answer")).to_contain_text("about 36 alerts a day")


def test_a_model_that_learns_nothing_is_said_to(page, report):
    page.goto(report({"noise": n % 7, "label": n * n % 11 < 4} for n in range(20)))
    expect(page.locator("#notes .finding").first).to_contain_text("does not beat the base rate")


def test_after_going_back_the_answer_matches_the_form(page, history, report):
    page.goto(report(history))
    page.get_by_label("Percentage").fill("20")
    page.goto("about:blank")
    page.go_back()
    page.wait_for_timeout(300)  # a browser restores a form after the page has loaded
    typed = float(page.get_by_label("Percentage").input_value())
    assert float(re.search(r"\((\S+)%", page.inner_text("#answer"))[1]) == pytest.approx(typed, abs=0.1)


@pytest.mark.parametrize("count", [150, 2000])
def test_roc_auc_has_its_own_dates_with_one_period_or_several_in_a_day(page, report, count):
    """Times are whole days, from 1 January 2025, and one day holds a fifth of the file."""
    days = (n // 50 if n < 0.8 * count else 40 for n in range(count))
    rows = (f"{1_735_689_600 + 86_400 * day},{n % 7},{n % 3 == 0}\n" for n, day in enumerate(days))
    page.goto(report("time,a,label\n" + "".join(rows), name="events.csv"))
    assert all("2025" in text for text in readouts(page, "#ranking"))
    low, high = page.locator("#ranking deciban-plot").evaluate(
        "({chart}) => [chart.scales.x.min, chart.scales.x.max]"
    )
    assert 0 < high - low <= 40 * 86_400
