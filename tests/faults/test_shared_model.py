"""Every worker scores with what all have learned."""

from tests.faults.checker import probe
from tests.faults.group import DRIVERS, Group
from tests.faults.trial import at_once


def test_a_feature_learned_on_one_partition_moves_every_workers_scores(broker, tmp_path):
    events = [{"features": {"sign": "good" if n % 2 else "bad"}, "label": bool(n % 2)} for n in range(400)]

    def run(driver):
        with Group(broker, tmp_path, driver, 6) as group:
            group.start_together(3)
            assert {score["probability"] for score in probe(group, {"sign": "good"})} == {0.5}

            broker.produce(group.events, events, partition=5)
            group.wait(
                lambda: {score["model_version"] for score in probe(group, {"sign": "good"})} == {len(events)},
                "every worker to learn every label",
            )
            assert min(score["probability"] for score in probe(group, {"sign": "good"})) > 0.9
            assert max(score["probability"] for score in probe(group, {"sign": "bad"})) < 0.1
            assert group.shares() == [2, 2, 2]

    at_once(run, DRIVERS)
