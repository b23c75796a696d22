"""Decisions over time, and the highest scores of late."""

from deciban.monitor.decisions import DecisionTally
from deciban.monitor.quality import MOST_SPANS
from deciban.monitor.riskiest import Riskiest
from deciban.scoring.records import Score
from deciban.scoring.results import Results


def test_a_long_history_stays_short_and_loses_no_count():
    tally = DecisionTally(["review"])
    for time in range(20_000):
        results = Results()
        results.decidable, results.decisions["review"] = 10, time % 2
        results.decided["review", time % 4 == 0] = 1
        tally.note(results, time)
    spans = tally.history()["review"]
    assert MOST_SPANS / 2 <= len(spans) <= MOST_SPANS and spans[-1].time == 19_999
    sums = [sum(getattr(span, name) for span in spans) for name in ("scores", "made", "yeses", "noes")]
    assert sums == [200_000, 10_000, 5_000, 15_000]
    assert len({span.scores for span in spans[:-1]}) <= 2
    assert (tally.figures()["review"].share, tally.figures()["review"].precision) == (0.05, 0.25)


def test_a_high_score_is_listed_for_a_day_and_then_gives_way():
    riskiest, firsts = Riskiest(), []
    for hour in range(36):
        score = Score("score", str(hour), None, 0.9 if hour == 0 else 0.1, 0.0, 0.0, 0, 0, None, [])
        riskiest.add([score], 1000, 1e9 + 3600 * hour)
        firsts.append(riskiest.highest().scores[0].id)
    assert (set(firsts[:25]), firsts[-1]) == ({"0"}, "35")
