"""Learning while labels are on their way, on simulated streams whose true probabilities are known."""

import math
import random
from statistics import NormalDist

import numpy as np
import pytest

from benchmarks.attack import LIMITS, LIMITS_IF_IT_ENDS, SILENCE_IS_NO, Stream, attack
from deciban import Scorer
from deciban.demo.payments import records, simulate
from deciban.scoring.state.delays import LEVELS, Delays
from tests.scoring.harness import Daemon, clicks

long = pytest.mark.long
DELAYS = {  # in days, up to a third of the stream
    "fixed": lambda rng, count: np.full(count, 98.0),
    "late": lambda rng, count: rng.uniform(70, 100, count),
    "even": lambda rng, count: rng.uniform(0, 100, count),
    "quick": lambda rng, count: rng.exponential(2, count),
    "never": lambda rng, count: np.full(count, np.nan),
}


@long
@pytest.mark.parametrize(("last_day", "limits"), [(math.inf, LIMITS), (180, LIMITS_IF_IT_ENDS)])
def test_an_attack_is_seen_and_forgotten_long_before_the_window_ends(last_day, limits):
    stream = attack(20, last_day)
    said = stream.scored(SILENCE_IS_NO)
    assert {
        span: ratio for span, limit in limits.items() if (ratio := stream.ratio(said, span)) > limit
    } == {}


@long
def test_an_attack_is_seen_as_soon_where_clearances_come_at_the_end_of_the_window():
    stream = attack(21)
    stream = stream._replace(label_days=np.fmin(stream.label_days, stream.days + 89))
    assert stream.ratio(stream.scored({"labels": {"window": "90d"}}), (180, 240)) < 1.15


def hostile(seed, rate, yeses, noes, signal, cohorts, every):
    """300 days. Times are whole days, labels come in batches, and a week shares a risk and officers."""
    rng, count = np.random.default_rng(seed), 30_000
    days = np.floor(np.sort(rng.uniform(0, 300, count)))
    weeks, kinds, sizes = days.astype(int) // 7, rng.integers(0, 8, count), rng.normal(size=count).round(2)
    risks = signal * (rng.normal(size=8)[kinds] + sizes) + cohorts * rng.normal(size=43)[weeks]
    odds = np.exp(risks) / np.exp(risks).mean() * rate / (1 - rate)
    labels = rng.random(count) < (chances := odds / (1 + odds))
    delays = np.where(labels, DELAYS[yeses](rng, count), DELAYS[noes](rng, count))
    columns = kinds, sizes.tolist(), weeks + rng.integers(0, 3, count), rng.integers(0, 300, count)
    features = [
        {"kind": f"k{kind}", "size": size, "officer": f"o{officer}", "junk": f"j{junk}"}
        for kind, size, officer, junk in zip(*columns, strict=True)
    ]
    return Stream(days, features, chances, labels, np.ceil((days + delays) / every) * every + 0.96)


def over_a_constant(stream, noes, **sections):
    labels = {"window": "110d", "on_expiry": "negative" if noes == "never" else "drop"}
    said, best = stream.scored({"labels": labels, **sections}), stream.chances[stream.days >= 150].mean()
    return stream.loss(said, 150, 300) / stream.loss(best, 150, 300)


@long
@pytest.mark.parametrize("rate", [0.001, 0.03, 0.5])
@pytest.mark.parametrize(
    ("yeses", "noes", "every"),
    [
        ("fixed", "never", 1),
        ("late", "never", 1),
        ("even", "never", 7),
        ("fixed", "fixed", 1),
        ("quick", "late", 7),
        ("even", "quick", 1),
    ],
)
def test_with_nothing_to_learn_it_does_not_lose_to_a_constant(rate, yeses, noes, every):
    stream = hostile(1, rate, yeses, noes, 0.0, 0.3, every)
    # With so few yeses, even the mean of the labels is off by this much.
    luck = 2 / (rate * 5000) * rate / stream.loss(rate, 150, 300)
    assert over_a_constant(stream, noes, fields={"entities": ["officer"], "times": ["time"]}) < 1.02 + luck


@long
@pytest.mark.parametrize(
    ("yeses", "noes", "least"), [("fixed", "never", 0.6), ("even", "never", 0.85), ("even", "quick", 0.2)]
)
def test_with_something_to_learn_it_gets_a_share_of_that(yeses, noes, least):
    stream = hostile(2, 0.2, yeses, noes, 1.0, 0.3, 1)
    best = stream.loss(stream.chances, 150, 300) / stream.loss(stream.chances.mean(), 150, 300)
    assert 1 - over_a_constant(stream, noes) > least * (1 - best)


@long
def test_high_scores_are_calibrated():
    payments = simulate(seed=4)
    fields = {"entities": ["card", "device", "merchant"], "times": ["time"]}
    daemon = Daemon(
        fields=fields, labels={"window": 7 * 86400, "on_expiry": "negative"}, output={"reasons": 0}
    )
    said = [it["probability"] for it in daemon.send(*records(payments)) if it["kind"] == "score"]
    half = len(payments) // 2
    said, seen = np.array(said[half:]), np.array([bool(payment.fraud) for payment in payments[half:]])
    for chosen in (said >= 0.5) & (said < 0.9), said >= 0.9:
        error = math.sqrt(np.sum(said[chosen] * (1 - said[chosen]))) / chosen.sum()
        assert abs(said[chosen].mean() - seen[chosen].mean()) < 0.1 + 2 * error


def test_the_first_window_has_real_scores():
    daemon = Daemon(labels={"window": 100_000, "on_expiry": "negative"}, output={"kinds": ["score"]})
    daemon.send(*clicks([1.0] * 6000, 2000))
    poor, good = (daemon.peek({"slot": slot, "browser": "a"}).probability for slot in ("poor", "good"))
    assert daemon.counts["expired"] == 0
    assert (poor, good) == (pytest.approx(0.01, abs=0.015), pytest.approx(0.1, abs=0.03))


def test_silence_counts_for_little_until_a_yes_shows_that_labels_come():
    daemon = Daemon(labels={"window": 10_000, "on_expiry": "negative"})
    daemon.send(*[{"id": number, "time": number, "a": 1} for number in range(5000)])
    assert daemon.state.learner.negatives == 100


def test_silence_waits_while_the_labels_are_cut_off():
    daemon = Daemon(labels={"window": 100_000, "on_expiry": "negative"}, output={"reasons": 0})
    stream = list(clicks([1.0] * 8000, 1000))
    daemon.send(*[record for record in stream if record["time"] < 4000 or "label" not in record])
    learner = daemon.state.learner
    assert learner.positives / learner.labels == pytest.approx(0.05, abs=0.01)


@pytest.mark.parametrize("timed", [True, False])
@pytest.mark.long
def test_a_change_of_the_delays_leaves_no_yes_without_its_silence(timed):
    rng, stream = random.Random(1), []
    for number in range(9000):
        stream.append((number, {"id": number, "a": 1}))
        if rng.random() < 0.2:
            stream.append(
                (number + rng.uniform(0, 1500 if number < 3000 else 50), {"id": number, "label": True})
            )
    daemon = Daemon(labels={"window": 2000, "on_expiry": "negative"}, output={"reasons": 0})
    rates = []
    for time, record in sorted(stream, key=lambda pair: pair[0]):
        daemon.send(record | {"time": time} if timed else record)
        if time > 2000:
            rates.append(daemon.state.learner.positives / daemon.learned)
    assert 0.16 < min(rates) <= max(rates) < 0.25


@pytest.mark.parametrize("on_expiry", ["drop", "negative"])
def test_in_the_end_each_case_has_counted_once_with_its_last_evidence_label_and_weight(on_expiry):
    rng, stream, expected = random.Random(2), [], {}
    for number in range(1500):
        colour, weight, yes = rng.choice("rgb"), rng.choice([1, 1, 3]), rng.random() < 0.3
        stream.append((number, {"id": number, "colour": "unknown"}))
        stream.append((number + 20, {"id": number, "colour": colour}))
        is_labelled = rng.random() < 0.97
        if is_labelled:
            stream.append(
                (number + (rng.uniform(21, 60) if yes else 150), {"id": number, "label": yes, "w": weight})
            )
        if is_labelled or on_expiry == "negative":
            expected.setdefault(colour, [0, 0])[not (yes and is_labelled)] += weight if is_labelled else 1
    scorer = Scorer({"fields": {"weight": "w"}, "labels": {"window": "200s", "on_expiry": on_expiry}})
    for time, record in [
        *sorted(stream, key=lambda pair: pair[0]),
        *[(t, {"a": 1}) for t in range(1700, 2000)],
    ]:
        scorer.process(record | {"time": time})
    rows = scorer.state.learner.weights("colour")
    assert {
        row.value: [row.positives, row.negatives] for row in rows if row.positives or row.negatives
    } == expected


@pytest.mark.parametrize("days", [200, 70])
def test_delays_are_estimated_though_the_slow_labels_have_not_come(days):
    rng, delays = random.Random(3), Delays(90.0, 90.0)
    delays.first, arrivals = 0.0, []
    for _ in range(20_000):
        start = days * rng.random() ** 0.3  # the traffic grows, so most events are young
        arrivals.append((start + min(rng.lognormvariate(math.log(15), 0.6), 90), start))
    for now, start in sorted(arrivals):
        if now < days:
            delays.observe(True, start, rng.random(), start, now)
    shares = [NormalDist(math.log(15), 0.6).cdf(math.log(age)) for age in delays.ages(True)]
    assert shares == pytest.approx([(level + 0.5) / LEVELS for level in range(LEVELS)], abs=0.1)
