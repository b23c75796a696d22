"""Topics and offsets through kafka-python."""

from collections.abc import Collection
from contextlib import closing
from typing import Any

from kafka import KafkaAdminClient, KafkaConsumer, TopicPartition, errors
from kafka.admin import ConfigResource
from kafka.protocol.consumer import OffsetSpec

from deciban_connectors.kafka.drivers.interface import (
    Bound,
    GroupOffset,
    NewTopic,
    Offsets,
    Partition,
    SettingRefused,
    TopicInfo,
)
from deciban_connectors.kafka.drivers.kafka_python.clients import connect, translated
from deciban_connectors.settings import KafkaSettings

_REFUSED_SETTING = (
    errors.InvalidConfigurationError,
    errors.InvalidReplicationFactorError,
    errors.PolicyViolationError,
)


class _Client(KafkaAdminClient):  # type: ignore[misc]
    @classmethod
    def _describe_configs_process_responses(cls, responses: list[Any], config_filter: str) -> Any:
        """Defect: a refusal reads as an empty config."""
        for response in responses:
            for result in response.results:
                _check(result.error_code, result.resource_name)
        return super()._describe_configs_process_responses(responses, config_filter)


class Admin:
    def __init__(self, settings: KafkaSettings) -> None:
        self._settings = settings
        self._client = connect(_Client, settings)

    @translated()
    def broker_count(self) -> int:
        return len(self._client.describe_cluster()["brokers"])

    @translated()
    def member_count(self) -> int:
        (found,) = self._client.describe_groups([self._settings.group]).values()
        if found["error"] and errors.GroupIdNotFoundError.__name__ not in found["error"]:
            raise errors.KafkaError(found["error"])
        return len(found["members"])

    @translated()
    def describe(self, topic: str) -> TopicInfo | None:
        (found,) = self._client.describe_topics([topic])
        if found["error_code"] == errors.UnknownTopicOrPartitionError.errno:
            return None
        _check(found["error_code"], topic)
        replicas = min(len(partition["replica_nodes"]) for partition in found["partitions"])
        return TopicInfo(str(found.get("topic_id") or ""), len(found["partitions"]), replicas)

    @translated()
    def config(self, topic: str) -> dict[str, str]:
        described = self._client.describe_configs([ConfigResource("TOPIC", topic)], config_filter="all")
        return {name: entry["value"] for name, entry in described["topic"][topic].items()}

    @translated()
    def create(self, topic: NewTopic, validate_only: bool = False) -> None:
        wanted = {
            "num_partitions": topic.partitions,
            "replication_factor": topic.replicas,
            "configs": topic.config,
        }
        answer = self._client.create_topics({topic.name: wanted}, None, validate_only, raise_errors=False)
        (result,) = answer["topics"]
        error, detail = errors.for_code(result["error_code"]), result["error_message"] or topic.name
        if error in _REFUSED_SETTING:
            raise SettingRefused(detail)
        if error is not errors.TopicAlreadyExistsError:
            _check(result["error_code"], detail)

    @translated()
    def grow(self, topic: str, partitions: int) -> None:
        (result,) = self._client.create_partitions({topic: partitions}, raise_errors=False).results
        if result.error_code != errors.InvalidPartitionsError.errno:
            _check(result.error_code, topic)

    @translated()
    def offsets(self, partitions: Collection[Partition], bound: Bound) -> dict[Partition, int]:
        if isinstance(bound, str):
            spec = OffsetSpec.EARLIEST if bound == "start" else OffsetSpec.LATEST
        else:
            spec = max(int(bound * 1000), 0)
        found = self._client.list_partition_offsets(
            {TopicPartition(*partition): spec for partition in partitions},
            "read_committed" if bound == "last stable" else "read_uncommitted",
        )
        return {partition: found[partition].offset for partition in partitions}

    @translated()
    def group_offsets(self, partitions: Collection[Partition]) -> dict[Partition, GroupOffset]:
        # Only a consumer waits for offsets in open transactions; the admin client returns the ones before.
        timeout_ms = self._settings.stall_timeout * 1000
        with closing(connect(KafkaConsumer, self._settings, group_id=self._settings.group)) as consumer:
            found: dict[Partition, Any] = {
                partition: consumer.committed(TopicPartition(*partition), True, timeout_ms)
                for partition in partitions
            }
        return {
            partition: GroupOffset(committed.offset, (committed.metadata or "").rstrip("\0"))
            for partition, committed in found.items()
            if committed is not None
        }

    @translated()
    def trim(self, before: Offsets) -> None:
        self._client.delete_records({TopicPartition(*key): offset for key, offset in before.items()})

    @translated()
    def close(self) -> None:
        self._client.close()


def _check(error_code: int, detail: str) -> None:
    if error_code:
        raise errors.for_code(error_code)(detail)
