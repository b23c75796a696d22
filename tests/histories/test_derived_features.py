"""Each derived feature against its definition, worked out from the whole list of earlier events."""

import math
import random
import subprocess
import sys

import pytest

from deciban.histories import Histories, sentence

MINUTE, HOUR, DAY = 60, 3600, 86400
SPANS = {"10m": 10 * MINUTE, "6h": 6 * HOUR, "4d": 4 * DAY, "30d": 30 * DAY}
AGES = [1, 10, MINUTE, 10 * MINUTE, HOUR, 6 * HOUR, DAY, 4 * DAY, 30 * DAY]


def stream(seed, length=250):
    rng, time = random.Random(seed), 0.0
    for _ in range(length):
        time += rng.lognormvariate(7, 2.5)
        event = {"card": f"c{rng.randrange(6)}", "device": f"d{rng.randrange(20)}"}
        yield time, event | {"amount": rng.uniform(1, 90), "country": rng.choice("abc")}, rng.random() < 0.3


def count(histories, time, event, label=None):
    seen = histories.read(event, time)
    histories.apply(seen.update)
    if label is not None:
        histories.apply(seen.visit.labelled(label))
    return seen


def age(seconds):
    return max([1] + [step for step in AGES if step <= seconds])


def rounded(faded):
    return float(f"{round(faded) if faded < 10 else faded:.1g}")


def two_digits(value):
    return pytest.approx(value, rel=0.05, abs=0.00051)


def defined(now, event, earlier):
    """The card's features, by the table in docs/histories.md."""
    own = [(time, other, label) for time, other, label in earlier if other["card"] == event["card"]]

    def faded(times, span):
        return sum(math.exp((time - now) / SPANS[span]) for time in times)

    times = [time for time, _, _ in own]
    features = {f"count_{span}": rounded(faded(times, span)) for span in SPANS} | {"since_first": 0}
    if not own:
        return features
    features |= {"since_first": age(min(now - times[0], 4 * DAY)), "since_last": age(now - times[-1])}
    logs = sum(faded([time], "30d") * math.log1p(other["amount"]) for time, other, _ in own)
    features["vs_usual:amount"] = two_digits(event["amount"] / math.expm1(logs / faded(times, "30d")))
    for field in "device", "country":
        together = [time for time, other, _ in own if other[field] == event[field]]
        features[f"with:{field}"] = age(min(now - together[0], 4 * DAY)) if together else 0
    features["distinct:device"] = rounded(
        faded({other["device"]: time for time, other, _ in own}.values(), "4d")
    )
    if yeses := [time for time, _, label in own if label]:
        last_no = max([time for time, _, label in own if not label], default=-1)
        features["yes_run"] = min(10, sum(time > last_no for time in yeses))
        features["days_from_yes"] = two_digits(min(30, (now - yeses[-1]) / DAY))
        for span in "4d", "30d":
            features[f"yes_share_{span}"] = two_digits(faded(yeses, span) / faded(times, span))
    return features


@pytest.mark.parametrize("seed", range(3))
def test_every_feature_follows_its_definition_and_has_a_sentence(seed):
    histories, earlier = Histories(["card", "device"], 1000), []
    for time, event, label in stream(seed):
        inputs = count(histories, time, event, label).inputs
        of_card = {name[5:]: value for name, value in inputs.items() if name.startswith("card:")}
        of_card = {name: value for name, value in of_card.items() if "lift" not in name}  # test_outcomes.py
        assert of_card == defined(time, event, earlier)
        assert all(sentence(name, value) for name, value in inputs.items() if name not in event)
        earlier.append((time, event, label))


def test_updates_in_any_order_and_a_snapshot_give_the_same_features():
    ordered, shuffled, loaded = (Histories(["card", "device"], 1000) for _ in range(3))
    updates = []
    for time, event, label in stream(3):
        seen = count(ordered, time, event, label)
        updates += [seen.update, seen.visit.labelled(label)]
    random.Random(0).shuffle(updates)
    for update in updates:
        shuffled.apply(update)
    loaded.load(ordered.dump())
    for _, event, _ in stream(4, 50):
        assert ordered.read(event, time).inputs == shuffled.read(event, time).inputs
        assert ordered.read(event, time).inputs == loaded.read(event, time).inputs


def test_past_the_cap_the_longest_idle_go():
    histories = Histories(["card"], 100)
    for number in range(500):
        count(histories, number, {"card": f"c{number}"})
        count(histories, number, {"card": "regular"})
        assert len(histories) <= 100
    known = [
        number
        for number in range(500)
        if histories.read({"card": f"c{number}"}, 500).inputs["card:since_first"]
    ]
    assert known == list(range(501 - len(histories), 500))
    assert histories.read({"card": "regular"}, 500).inputs["card:count_30d"] == 500
    assert histories.take_evictions()[0] == 501 - len(histories)


def test_events_with_no_time_get_counts_and_no_ages():
    histories = Histories(["card"], 10)
    for _ in range(4):
        inputs = count(histories, None, {"card": "c", "country": "fr"}).inputs
    assert inputs == {"card": "c", "country": "fr", "card:count_all": 3, "card:with:country": True}


@pytest.mark.parametrize("odd", [math.inf, -math.inf, 1e308, -5.0, 0, 2**62])
def test_an_odd_number_leaves_every_feature_finite(odd):
    histories = Histories(["card"], 10)
    for time, amount in enumerate([odd, 20, odd, odd, 20]):
        inputs = count(histories, time, {"card": "c", "amount": amount}).inputs
        assert all(math.isfinite(value) for name, value in inputs.items() if ":" in name)
    Histories(["card"], 10).load(histories.dump())


@pytest.mark.parametrize(
    ("feature", "value", "words"),
    [
        ("card:vs_usual:amount", 5.2, "amount is 5.2 times this card's usual"),
        ("device:since_first", 0, "first time on this device"),
        ("card:with:device", 0, "first time with this device for this card"),
        ("card:with:device", False, "first time with this device for this card"),
        ("terminal:yes_run", 3, "3 confirmed yeses on this terminal in a row"),
        ("card:since_last", 600, "this card was last seen 10 minutes to 1 hour ago"),
        ("card:since_first", 4 * DAY, "this card was first seen 4 days or more ago"),
        ("card:yes_run", None, "no confirmed yes on this card"),
        ("card:since_last", 1, "this card was last seen under 10 seconds ago"),
        ("card:days_from_yes", 7.2, "a confirmed yes on this card, 7 days from this event"),
        ("card:yes_share_4d", 1.0, "100% of this card's latest 4 days of outcomes are yeses"),
        (
            ["amount", "device:count_6h"],
            [3.5, 20],
            "amount is 3.5, and about 20 events on this device in the last 6 hours",
        ),
        ("amount", 3.5, None),
    ],
)
def test_reasons_in_words(feature, value, words):
    assert sentence(feature, value) == words


def test_empty_histories_do_without_numpy():
    program = (
        "import sys; from deciban.histories import Histories\n"
        "Histories([], 10).load(Histories([], 10).dump()); sys.exit('numpy' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0
