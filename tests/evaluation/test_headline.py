"""What a report opens with, in odd cases."""

import json
import re

import pytest

from deciban.cli import main


@pytest.fixture
def opening(tmp_path):
    """Gives a report's findings as one text, and its doubts as another."""

    def opening(rows, *options):
        events, page = tmp_path / "events.jsonl", tmp_path / "report.html"
        events.write_text("".join(json.dumps(row) + "\n" for row in rows))
        assert main(["evaluate", str(events), "--report", str(page), *options]) == 0
        report = json.loads(re.search(r'application/json">(.*?)</script>', page.read_text())[1])["report"]
        return " ".join(f"{it['lead']} {it['words']}" for it in report["headline"]), " ".join(
            report["doubts"]
        )

    return opening


def test_few_yeses_after_warm_up_are_doubted_and_none_are_not_called_a_file_of_noes(opening):
    """The warm-up takes ten of each class."""
    _, doubts = opening({"a": n % 7, "label": n % 20 == 0} for n in range(20 * 14))
    assert "after warm-up the rarer class has only 4" in doubts
    found, _ = opening({"a": n % 7, "label": n % 20 == 0 and n < 200} for n in range(400))
    assert "The labels after warm-up are all of one class" in found


def test_a_small_catch_is_not_rounded_to_none(opening):
    """The sign is the label, so 0.2% of the events are 0.4% of the yeses."""
    rows = ({"sign": n % 2, "a": n * 37 % 101, "label": n % 2} for n in range(1100))
    assert "catches under 1% of the yeses" in opening(rows, "--budget", "0.2%")[0]


def test_a_win_by_calibration_alone_is_named(opening):
    """The rival ranks perfectly, with probabilities near one half."""
    rows = ({"sign": n % 2, "old": 0.5 + n % 2 / 100, "label": n % 2} for n in range(400))
    assert "Clearly better: log loss, Brier score." in opening(rows, "--against", "old")[0]
