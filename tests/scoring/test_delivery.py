"""What is learned depends on when events happened, and not on how their labels were delivered."""

import math
import random
from functools import cache
from statistics import fmean

import pytest

from tests.scoring.harness import Daemon

pytestmark = pytest.mark.long

HOUR, DAY = 3600, 86_400
DAYS, A_DAY = 12, 700


def midnight(time, every=DAY):
    return (time // every + 1) * every


# When a label comes, and its place among those that come at once, from its event's time and its class.
DELIVERIES = {
    "yeses last": lambda time, yes: (midnight(time), yes),
    "yeses first": lambda time, yes: (midnight(time), not yes),
    "yeses within the hour": lambda time, yes: (time + HOUR if yes else midnight(time), 0),
    "noes within the hour": lambda time, yes: (midnight(time) if yes else time + HOUR, 0),
    "yeses two days later": lambda time, yes: (time + (2 * DAY if yes else HOUR), 0),
    "a file of yeses, newest first": lambda time, yes: (
        (midnight(time, 3 * DAY), -time) if yes else (time + HOUR, 0)
    ),
}


@cache
def stream(rate):
    """A simulated stream, in which each day brings new merchants."""
    rng, events = random.Random(1), []
    for number in range(DAYS * A_DAY):
        risk = rng.choice([0.2, 0.2, 0.6, 3.0])
        features = {
            "risk": str(risk),
            "merchant": f"m{number // A_DAY}-{rng.randrange(3)}",
            "x": rng.random(),
        }
        events.append((number * DAY / A_DAY, features, rng.random() < rate * risk))
    return events


def deliver(events, delivery, labelled=1.0, timed=True, **sections):
    rng = random.Random(2)
    records = [
        ((time, -math.inf), {"id": number, "time": time, **x}) for number, (time, x, _) in enumerate(events)
    ]
    for number, (time, _, yes) in enumerate(events):
        if rng.random() < labelled:
            place = delivery(time, yes)
            records.append((place, {"id": number, "time": place[0], "label": yes}))
    records = [
        record for place, record in sorted(records, key=lambda pair: pair[0]) if place[0] <= DAYS * DAY
    ]
    daemon = Daemon(output={"reasons": 0}, **sections)
    daemon.send(*(records if timed else [record | {"time": None} for record in records]))
    return daemon


def second_half(daemon, events):
    """Its log loss, and its mean probability over its share of yeses."""
    said = [record["probability"] for record in daemon.scores if record["kind"] == "score"]
    judged = [(p, yes) for p, (_, _, yes) in zip(said, events, strict=True)][len(events) // 2 :]
    loss = fmean(-math.log(p if yes else 1 - p) for p, yes in judged)
    return loss, sum(p for p, _ in judged) / sum(yes for _, yes in judged)


@pytest.mark.parametrize("name", DELIVERIES)
@pytest.mark.parametrize(
    "options", [{"rate": 0.02}, {"rate": 0.008, "timed": False}, {"rate": 0.03, "labelled": 0.6}], ids=str
)
def test_any_delivery_does_as_well_as_event_order_at_the_slower_delay(name, options):
    options, delivery = dict(options), DELIVERIES[name]
    events = stream(options.pop("rate"))

    def in_order(time, _):
        return max(delivery(time, True)[0], delivery(time, False)[0]), 0

    loss, calibration = second_half(deliver(events, delivery, **options), events)
    best_loss, best_calibration = second_half(deliver(events, in_order, **options), events)
    assert loss < 1.1 * best_loss
    assert abs(calibration - 1) < abs(best_calibration - 1) + 0.25  # as few as 25 yeses are judged


def test_outcomes_are_published_at_once_and_lessons_follow_in_event_order():
    daemon = Daemon(stored=True)
    daemon.send(*[{"id": number, "a": 1} for number in range(100)])
    outcomes = daemon.send(*[{"id": number, "label": True} for number in range(9, 100, 10)])
    assert ([record["kind"] for record in outcomes], daemon.learned) == (["outcome"] * 10, 0)
    assert daemon.state.gauges()["held_lessons"] == 10
    daemon.restart()
    daemon.send(*[{"id": number, "label": False} for number in range(100) if number % 10 != 9])
    assert daemon.answers == ([False] * 9 + [True]) * 10
    assert (daemon.state.open_cases, daemon.state.gauges()["held_lessons"]) == (0, 0)


@pytest.mark.parametrize(("stored", "learned"), [(False, 2), (True, 1)])
def test_a_label_with_its_event_never_waits_and_a_run_with_no_state_learns_the_rest(stored, learned):
    daemon = Daemon(stored=stored)
    daemon.send(*[{"id": number, "a": 1} for number in range(100)], {"id": 50, "label": True})
    daemon.send({"id": "whole", "a": 1, "label": False})
    assert daemon.answers == [False]
    daemon.finish()
    assert daemon.learned == learned


@pytest.mark.parametrize("labelled", [1.0, 0.3])
def test_no_lesson_waits_where_the_delay_does_not_depend_on_the_class(labelled):
    rng = random.Random(3)
    daemon = deliver(stream(0.1), lambda time, _: (time + rng.uniform(0, DAY), 0), labelled)
    outcomes = [record for record in daemon.scores if record["kind"] == "outcome"]
    waiting = [count - record["model_version"] for count, record in enumerate(outcomes)]
    assert set(waiting[len(waiting) // 4 :]) == {0}


def test_a_stream_that_turns_to_sorted_batches_is_followed_after_one():
    events = stream(0.03)

    def turning(order):
        return lambda time, yes: (time, 0) if time < 2 * DAY else (midnight(time), yes * order)

    loss, _ = second_half(deliver(events, turning(1)), events)
    assert loss < 1.1 * second_half(deliver(events, turning(0)), events)[0]


def test_it_beats_a_constant_while_the_delays_cross():
    events = stream(0.3)

    def swapping(time, yes):
        """The yeses fall behind the noes, whose delays vary."""
        return time + ((HOUR if time < 4 * DAY else 3 * DAY) if yes else time * 7919 % (2 * DAY)), 0

    rate = fmean(yes for _, _, yes in events)
    constant = -rate * math.log(rate) - (1 - rate) * math.log(1 - rate)
    assert second_half(deliver(events, swapping), events)[0] < 0.9 * constant
