"""The `kafka` section of the config."""

from typing import Literal

from msgspec import Struct


class KafkaSettings(Struct, frozen=True, forbid_unknown_fields=True):
    bootstrap_servers: str | tuple[str, ...]
    group: str = "deciban"
    driver: Literal["kafka-python", "confluent-kafka"] = "kafka-python"
    exactly_once: bool = True
