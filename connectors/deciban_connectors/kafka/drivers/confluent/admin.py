"""Topics and offsets through confluent-kafka."""

import time
import uuid
from collections.abc import Collection, Mapping
from contextlib import closing
from typing import Any

from confluent_kafka import IsolationLevel, KafkaError, KafkaException, TopicCollection, TopicPartition
from confluent_kafka.admin import (
    AdminClient,
    ConfigResource,
    NewPartitions,
    OffsetSpec,
    ResourceType,
)
from confluent_kafka.admin import NewTopic as ClientTopic

from deciban_connectors.contract import ConnectorError
from deciban_connectors.kafka.drivers.confluent.clients import connect, translated
from deciban_connectors.kafka.drivers.confluent.consumers import new_consumer
from deciban_connectors.kafka.drivers.interface import (
    CONNECT_SECONDS,
    Bound,
    GroupOffset,
    NewTopic,
    Offsets,
    Partition,
    SettingRefused,
    TopicInfo,
)
from deciban_connectors.kafka.drivers.security import connection_failure
from deciban_connectors.settings import KafkaSettings

_ATTEMPT_SECONDS = 1.0  # between looks at why there is no connection yet
_REFUSED_SETTING = {
    KafkaError.INVALID_CONFIG,
    KafkaError.INVALID_REPLICATION_FACTOR,
    KafkaError.POLICY_VIOLATION,
}


class Admin:
    def __init__(self, settings: KafkaSettings) -> None:
        self._settings = settings
        causes = [""]

        def note(error: KafkaError) -> None:
            if error.code() != KafkaError._ALL_BROKERS_DOWN:
                causes[0] = error.str()

        self._client = connect(AdminClient, settings, {"error_cb": note})
        # The client connects in the background, and tells only the callback why it could not.
        deadline = time.monotonic() + CONNECT_SECONDS
        while True:
            try:
                self._brokers(min(CONNECT_SECONDS, _ATTEMPT_SECONDS))
                return
            except KafkaException:
                self._client.poll(0)
                failure = connection_failure(settings, causes[0])
                if isinstance(failure, ConnectorError) or time.monotonic() > deadline:
                    raise failure from None

    def _brokers(self, seconds: float) -> int:
        # Defect: describe_cluster() aborts the process on an answer with no brokers, as a fenced one gives.
        return len(self._client.list_topics(f"{self._settings.group}-model", seconds).brokers)

    def _result(self, futures: Mapping[Any, Any], harmless: int | None = None) -> Any:
        self._client.poll(0)  # drain the queue of errors and logs
        (future,) = futures.values()
        try:
            return future.result()
        except KafkaException as exception:
            if exception.args[0].code() != harmless:
                raise
            return None

    @translated()
    def broker_count(self) -> int:
        return self._brokers(CONNECT_SECONDS)

    @translated()
    def member_count(self) -> int:
        futures = self._client.describe_consumer_groups([self._settings.group])
        found = self._result(futures, KafkaError.GROUP_ID_NOT_FOUND)
        return 0 if found is None else len(found.members)

    @translated()
    def describe(self, topic: str) -> TopicInfo | None:
        futures = self._client.describe_topics(TopicCollection([topic]))
        if (found := self._result(futures, KafkaError.UNKNOWN_TOPIC_OR_PART)) is None:
            return None
        halves = found.topic_id.get_most_significant_bits(), found.topic_id.get_least_significant_bits()
        id_bytes = b"".join(half.to_bytes(8, signed=True) for half in halves)
        topic_id = str(uuid.UUID(bytes=id_bytes)) if any(halves) else ""
        return TopicInfo(topic_id, len(found.partitions), min(len(p.replicas) for p in found.partitions))

    @translated()
    def config(self, topic: str) -> dict[str, str]:
        entries = self._result(self._client.describe_configs([ConfigResource(ResourceType.TOPIC, topic)]))
        return {name: entry.value for name, entry in entries.items()}

    @translated()
    def create(self, topic: NewTopic, validate_only: bool = False) -> None:
        wanted = ClientTopic(topic.name, topic.partitions, topic.replicas, config=topic.config)
        try:
            futures = self._client.create_topics([wanted], validate_only=validate_only)
            self._result(futures, KafkaError.TOPIC_ALREADY_EXISTS)
        except KafkaException as exception:
            if exception.args[0].code() in _REFUSED_SETTING:
                raise SettingRefused(exception.args[0].str()) from None
            raise

    @translated()
    def grow(self, topic: str, partitions: int) -> None:
        futures = self._client.create_partitions([NewPartitions(topic, partitions)])
        self._result(futures, KafkaError.INVALID_PARTITIONS)

    @translated()
    def offsets(self, partitions: Collection[Partition], bound: Bound) -> dict[Partition, int]:
        self._client.poll(0)
        if isinstance(bound, str):
            spec = OffsetSpec.earliest() if bound == "start" else OffsetSpec.latest()
        else:
            spec = OffsetSpec.for_timestamp(max(int(bound * 1000), 0))
        level = IsolationLevel.READ_COMMITTED if bound == "last stable" else IsolationLevel.READ_UNCOMMITTED
        wanted = {TopicPartition(*partition): spec for partition in partitions}
        futures = self._client.list_offsets(wanted, isolation_level=level, request_timeout=CONNECT_SECONDS)
        return {(key.topic, key.partition): future.result().offset for key, future in futures.items()}

    @translated()
    def group_offsets(self, partitions: Collection[Partition]) -> dict[Partition, GroupOffset]:
        # Defect: the admin client's own call crashes the process when the group's coordinator has moved.
        with closing(new_consumer(self._settings, {})) as consumer:
            wanted = [TopicPartition(*partition) for partition in partitions]
            found = consumer.committed(wanted, self._settings.stall_timeout)
        if errors := [entry.error for entry in found if entry.error is not None]:
            raise KafkaException(errors[0])
        return {
            (entry.topic, entry.partition): GroupOffset(entry.offset, _mark(entry))
            for entry in found
            if entry.offset >= 0
        }

    @translated()
    def trim(self, before: Offsets) -> None:
        wanted = [TopicPartition(*partition, offset) for partition, offset in before.items()]
        for future in self._client.delete_records(wanted).values():
            future.result()

    def close(self) -> None:
        del self._client  # it has no close(); the last reference ends its threads


def _mark(entry: Any) -> str:
    try:
        return str(entry.metadata or "")
    except UnicodeDecodeError:  # Defect: it reads past the end of metadata that another client wrote.
        return ""
