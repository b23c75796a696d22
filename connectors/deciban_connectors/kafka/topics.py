"""Checking the user's topics, and creating and checking our own."""

import logging
from typing import NamedTuple

from deciban_connectors.contract import ConnectorError
from deciban_connectors.kafka.cluster import Cluster
from deciban_connectors.kafka.drivers.interface import Admin, Interrupted, Partition, TopicInfo
from deciban_connectors.kafka.settings import Topics

log = logging.getLogger(__name__)

_REPLICAS = 3
_MESSAGE_BYTES = 1_000_000  # the largest batch that either client sends
_KEEP_FOR_GOOD = {
    "retention.ms": "-1",
    "retention.bytes": "-1",
    "segment.bytes": str(64 << 20),  # disk is freed a segment at a time
    "max.message.bytes": str(2 * _MESSAGE_BYTES),
}


class StateTopics(NamedTuple):
    model: Partition
    lessons: Partition
    cases: str

    @classmethod
    def of(cls, group: str) -> "StateTopics":
        return cls((f"{group}-model", 0), (f"{group}-lessons", 0), f"{group}-cases")


def prepare_topics(cluster: Cluster, topics: Topics) -> dict[str, TopicInfo]:
    """Make sure that every topic is there and fit for its job, and describe each."""
    (model, _), (lessons, _), cases = StateTopics.of(cluster.settings.group)
    outputs = [name for name in (topics.scores, topics.rejects, topics.weights) if name is not None]
    names = [*topics.inputs, *outputs, model, lessons, cases]
    if repeated := [name for name in names if names.count(name) > 1]:
        raise ConnectorError(
            f"the topic {repeated[0]} is given two jobs: inputs, outputs and state must differ"
        )

    found = _inputs(cluster, topics)
    shards = found[topics.events].partitions
    replicas = min(_REPLICAS, cluster.ask("count the brokers", lambda admin: admin.broker_count()))
    state = _KEEP_FOR_GOOD | ({"min.insync.replicas": "2"} if replicas == _REPLICAS else {})
    for name, partitions, config in (
        (topics.scores, shards, {}),
        (topics.rejects, 1, {}),
        (topics.weights, 1, {"cleanup.policy": "compact"}),
        (model, 1, state | {"cleanup.policy": "compact,delete"}),
        (lessons, 1, state | {"cleanup.policy": "delete"}),
        (cases, shards, state | {"cleanup.policy": "compact,delete"}),
    ):
        if name is not None:
            found[name] = describe(cluster, name) or _create(cluster, name, partitions, replicas, config)

    for name in (model, lessons, cases):
        _check_state_topic(name, _config(cluster, name), may_compact=name != lessons)
        if found[name].replicas < replicas:
            log.warning("%s has %d replicas: raise it to %d", name, found[name].replicas, replicas)
    for name in outputs:
        _check_output_topic(name, _config(cluster, name), compacted=name == topics.weights)
    _fit_cases(cluster, cases, found[cases].partitions, topics.events, shards)
    return found


def describe(cluster: Cluster, name: str) -> TopicInfo | None:
    return cluster.ask(f"describe the topic {name}", lambda admin: admin.describe(name))


def _config(cluster: Cluster, name: str) -> dict[str, str]:
    return cluster.ask(f"read the config of the topic {name}", lambda admin: admin.config(name))


def _inputs(cluster: Cluster, topics: Topics) -> dict[str, TopicInfo]:
    found = {}
    for name in topics.inputs:
        if (info := describe(cluster, name)) is None:
            raise ConnectorError(f"the input topic {name} does not exist: create it, or correct its name")
        found[name] = info
    if len({info.partitions for info in found.values()}) > 1:
        counts = " and ".join(f"{name} has {info.partitions}" for name, info in found.items())
        raise ConnectorError(
            f"the input topics need the same number of partitions, so that a label reaches the worker "
            f"that holds its event, but {counts}"
        )
    return found


def _create(cluster: Cluster, name: str, partitions: int, replicas: int, config: dict[str, str]) -> TopicInfo:
    log.info("creating the topic %s", name)
    cluster.ask(f"create the topic {name}", lambda admin: admin.create(name, partitions, replicas, config))
    return _once_visible(cluster, name, 1)


def _once_visible(cluster: Cluster, name: str, partitions: int) -> TopicInfo:
    def visible(admin: Admin) -> TopicInfo:
        if (info := admin.describe(name)) is None or info.partitions < partitions:
            raise Interrupted("the brokers do not list it yet")
        return info

    return cluster.ask(f"describe the topic {name}", visible)


def _check_state_topic(name: str, config: dict[str, str], may_compact: bool) -> None:
    if "compact" in config["cleanup.policy"] and not may_compact:
        raise ConnectorError(f"compaction would lose state in the topic {name}: set cleanup.policy=delete")
    for key in ("retention.ms", "retention.bytes"):
        if "delete" in config["cleanup.policy"] and config[key] != "-1":
            raise ConnectorError(f"{key}={config[key]} would lose state in the topic {name}: set {key}=-1")
    _check_message_size(name, config)


def _check_output_topic(name: str, config: dict[str, str], compacted: bool) -> None:
    if compacted and config["cleanup.policy"] != "compact":
        raise ConnectorError(
            f"the topic {name} must keep each weight's last value: set cleanup.policy=compact"
        )
    if not compacted and "compact" in config["cleanup.policy"]:
        log.warning(
            "%s is compacted, so Kafka will refuse the output of an event with no id and no key", name
        )
    _check_message_size(name, config)


def _check_message_size(name: str, config: dict[str, str]) -> None:
    if int(config["max.message.bytes"]) < _MESSAGE_BYTES:
        raise ConnectorError(f"the topic {name} needs max.message.bytes of {_MESSAGE_BYTES} or more")


def _fit_cases(cluster: Cluster, cases: str, partitions: int, events: str, shards: int) -> None:
    if partitions > shards:
        raise ConnectorError(
            f"{cases} holds the state of {partitions} partitions, but {events} has {shards}: "
            "read the topic that this group began with, or use a new kafka.group"
        )
    if partitions < shards:
        log.warning(
            "%s grew from %d to %d partitions: labels will miss the open cases whose keys have moved",
            *(events, partitions, shards),
        )
        cluster.ask(f"add partitions to {cases}", lambda admin: admin.grow(cases, shards))
        _once_visible(cluster, cases, shards)
