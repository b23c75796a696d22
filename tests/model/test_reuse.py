"""The short cuts that reuse a prediction give what a fresh one gives."""

import random
import struct

import pytest

from deciban.model.learner import Learner
from deciban.model.settings import Settings
from tests.model.streams import draw, mixed


@pytest.mark.parametrize("settings", [{}, {"max_values": 150}, {"pairs": [("country", "new")]}])
@pytest.mark.long
def test_a_reused_prediction_and_its_second_score(settings):
    learner, spare, rng = Learner(Settings(**settings)), None, random.Random(0)
    for index, (x, y, _) in enumerate(draw(3000, mixed)):
        x = dict(rng.sample(sorted(x.items()), len(x))) if index % 7 == 0 else x
        y = y or "age" not in x
        if index % 500 == 499:
            learner.forget_feature("amount")
        spare = learner.score(x, spare)
        assert spare.reasons() == learner.score(x).reasons()
        for limit in 1, 4, 20:
            assert spare.reasons(limit) == spare.reasons()[:limit]
        assert learner.learn_and_rescore(spare, y) == learner.score(x).log_odds


@pytest.mark.parametrize("width", [3, 300])
def test_the_inputs_of_an_open_case_keep_their_layout(width):
    learner = Learner(Settings(pairs=None))
    stream = draw(100, lambda rng, _: ({f"f{i}": rng.choice("ab") for i in range(width)}, 0))
    for x, y, _ in stream:
        learner.learn(x, y)
    packed = learner.score(stream[0][0]).inputs()
    count = len(packed) // 8 - 1
    assert 0.9 * width < count - 8 <= width  # 8 belong to no feature, and zeros are left out
    labels, *fields = struct.unpack(f"<Q{count}I{count}f", packed)
    assert (labels, fields[:2], len(set(fields[:count]))) == (100, [5, 6], count)
    assert fields[count + fields.index(1)] == pytest.approx(learner.model.bias.run_mean)
    with pytest.raises(ValueError, match="inputs"):
        learner.learn(stream[0][0], True, 1.0, packed[:-1])


def test_a_reused_prediction_does_not_read_a_feature_by_its_old_name():
    learner = Learner(Settings())
    for index in range(20):
        learner.learn({"old": index % 2 == 0}, index % 2 == 0)
    spare = learner.score({"old": True})
    learner.rename("old", "new")
    assert learner.score({"old": True}, spare).reasons() == []
