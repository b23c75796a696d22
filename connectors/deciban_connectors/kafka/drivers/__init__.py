"""Two client libraries behind one small interface. Only the chosen one is imported."""

import importlib
from typing import cast

from deciban_connectors.contract import ConnectorError
from deciban_connectors.kafka.drivers.interface import Driver
from deciban_connectors.settings import KafkaSettings


def load_driver(settings: KafkaSettings) -> Driver:
    package = "kafka_python" if settings.driver == "kafka-python" else "confluent"
    try:
        return cast(Driver, importlib.import_module(f"{__name__}.{package}").DRIVER)
    except ModuleNotFoundError as error:
        if error.name != "confluent_kafka":
            raise
        raise ConnectorError("kafka.driver confluent-kafka needs `pip install 'deciban[fast]'`") from None
