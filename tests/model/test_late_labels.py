import math
import random
from collections import deque

import pytest

from deciban.model.learner import Learner
from deciban.model.settings import Settings
from tests.model.streams import draw, log_loss, mixed


def play_late(stream, delay, keep_inputs=True, **settings):
    learner, waiting, probabilities = Learner(Settings(**settings)), deque(), []
    for x, y, _ in stream:
        prediction = learner.score(x)
        probabilities.append(prediction.probability)
        waiting.append((x, y, 1.0, prediction.inputs() if keep_inputs else None))
        if len(waiting) > delay:
            learner.learn(*waiting.popleft())
    return probabilities


def test_kept_inputs_change_nothing_when_no_label_came_between():
    stream = draw(1000, mixed)
    assert play_late(stream, delay=0) == play_late(stream, delay=0, keep_inputs=False)


def test_a_run_that_is_over_before_its_labels_come_is_not_followed():
    """Each label tells of the next one, but not of the events that are being scored when it comes."""
    moods = [(-3, 3)[label] for _, label, _ in draw(600, lambda *_: ({}, 0), seed=5)]
    stream = draw(6000, lambda rng, index: ({}, moods[index // 10]))
    with_inputs, without = (
        log_loss(play_late(stream, 100, keep_inputs)[-3000:], stream[-3000:]) for keep_inputs in (True, False)
    )
    assert with_inputs < 0.72 < without  # a coin scores 0.693


def test_a_lesson_in_parts_and_in_any_order_counts_as_the_whole():
    whole, parts = (Learner(Settings(decorrelate=False)) for _ in range(2))
    stream = [({"colour": x["colour"]}, y) for x, y, _ in draw(300, colours)]
    lessons = [(x, 0.0, 1.0) for x, _ in stream] + [(x, 1.0, 0.0) for x, y in stream if y]
    lessons += [(x, sign, 0.0) for x, _ in stream[:50] for sign in (1.0, -1.0)]
    random.Random(1).shuffle(lessons)
    for x, y in stream:
        whole.learn(x, y)
    for x, yeses, events in lessons:
        parts.teach(x, yeses, events, None, False)
        assert math.isfinite(parts.score(x).log_odds)
    assert (sorted(parts.weights()), parts.labels) == (sorted(whole.weights()), 300)


def colours(rng, _):
    colour = rng.choice("rgb")
    return {"colour": colour}, "rgb".index(colour) - 1.0


def test_the_recent_loss_is_never_over_the_base_rate_s_by_more_than_the_bound():
    """The labels here are chosen to contradict the model."""
    learner, rng, excess, worst = Learner(Settings()), random.Random(2), 0.0, 0.0
    for number in range(8000):
        x = {"a": rng.choice("xy"), "b": rng.random()}
        said, base = learner.score(x).probability, learner.model.base.rate
        y = x["a"] == "x" if number < 300 else said < base
        memory = min(4000, 500 + number / 2)
        excess += math.log(base / said if y else (1 - base) / (1 - said)) - excess / memory
        worst = max(worst, excess)
        learner.learn(x, y)
    assert 0 < worst <= 12.00001


def test_reasons_add_up_through_the_curve_and_the_hedge():
    learner = Learner(Settings())
    for x, y, _ in draw(400, mixed):
        prediction = learner.score(x)
        assert prediction.prior + sum(it.log_odds for it in prediction.reasons()) == pytest.approx(
            prediction.log_odds
        )
        learner.learn(x, y)
