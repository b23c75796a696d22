"""Reading a group's state from outside. Nothing is joined, fenced, created or written."""

from collections import defaultdict
from contextlib import closing, suppress

from deciban_connectors.contract import ConnectorError, State
from deciban_connectors.kafka import restore
from deciban_connectors.kafka.cluster import Cluster
from deciban_connectors.kafka.drivers.interface import Interrupted
from deciban_connectors.kafka.settings import KafkaSettings
from deciban_connectors.kafka.topics import StateTopics, describe


def read_state(settings: KafkaSettings, state: State) -> dict[str, dict[int, int]]:
    """Load the model and every shard, and return the next offsets by input topic and partition."""
    try:
        with closing(Cluster(settings, lambda: False)) as cluster:
            for _ in range(2):
                with suppress(Interrupted):  # a running worker may trim what is being read
                    return _load(cluster, state)
            return _load(cluster, state)
    except Interrupted as error:
        raise ConnectorError(str(error)) from None


def _load(cluster: Cluster, state: State) -> dict[str, dict[int, int]]:
    group = cluster.settings.group
    names = StateTopics.of(group)
    model, lessons, cases = (
        describe(cluster, name) for name in (names.model[0], names.lessons[0], names.cases)
    )
    if not (model and lessons and cases) or (snapshot := restore.read_model(cluster)) is None:
        raise ConnectorError(f"the group {group} has no stored model: check kafka.group")
    shards = range(cases.partitions)
    state.reset(shards, len(shards))
    restore.load_model(cluster, state, snapshot, 0)
    offsets: dict[str, dict[int, int]] = defaultdict(dict)
    for shard, journal in restore.read_cases(cluster, shards).items():
        restore.load_cases(cluster, state, shard, journal)
        for topic, position in journal.entries[-1].positions.items() if journal.entries else ():
            offsets[topic][shard] = position.offset
    return dict(offsets)
