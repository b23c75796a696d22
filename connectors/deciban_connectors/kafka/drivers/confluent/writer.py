"""Transactions through confluent-kafka."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from confluent_kafka import KafkaError, KafkaException, Producer

from deciban_connectors.contract import ConnectorError, Output, RetriableError
from deciban_connectors.kafka.drivers.confluent.clients import connect, translated
from deciban_connectors.kafka.drivers.confluent.consumers import marked
from deciban_connectors.kafka.drivers.interface import Offsets, Pair, Partition
from deciban_connectors.settings import KafkaSettings

_AFTERMATH = {KafkaError._STATE, KafkaError._PURGE_QUEUE, KafkaError._PURGE_INFLIGHT}


class Writer:
    @translated()
    def __init__(self, settings: KafkaSettings, transactional_id: str | None) -> None:
        failures: list[KafkaError] = []
        self._failures = failures
        self._transactional = transactional_id is not None
        self._call_seconds = settings.transaction_timeout  # ends calls that the watchdog has given up on
        self._topics: set[str] = set()
        self._producer = connect(
            Producer,
            settings,
            {
                "transactional.id": transactional_id,
                "transaction.timeout.ms": int(settings.transaction_timeout * 1000),
                "enable.idempotence": True,
                "partitioner": "murmur2",
                "linger.ms": 20,  # a flush ends it
                "retry.backoff.ms": 2,  # waited while the last transaction's markers are being written
                "queue.buffering.max.messages": 0,  # a transaction is bounded already
                "queue.buffering.max.kbytes": 2**31 - 1,
                "delivery.report.only.error": True,
                "on_delivery": lambda error, _message: failures.append(error),
            },
        )
        if transactional_id is not None:
            self._producer.init_transactions(settings.stall_timeout)

    @translated()
    def begin(self) -> None:
        self._producer.begin_transaction()

    @translated()
    def send_offsets(self, offsets: Offsets, token: object, mark: str) -> None:
        self._producer.send_offsets_to_transaction(marked(offsets, mark), token, self._call_seconds)

    @contextmanager
    def _sending(self, *topics: str) -> Iterator[None]:
        """Records of a failed transaction say only that they were dropped. A transaction call says why."""
        self._topics.update(topics)
        try:
            with translated():
                try:
                    yield
                except KafkaException as exception:
                    if self._transactional and exception.args[0].code() in _AFTERMATH:
                        self._producer.begin_transaction()  # raises, since one is open
                    raise
        except ConnectorError as error:  # librdkafka does not say for which topic
            raise ConnectorError(f"cannot write to {' or '.join(sorted(self._topics))}: {error}") from None

    def publish(self, topic: str, partitions: int, records: Sequence[Output]) -> None:
        produce = self._producer.produce
        with self._sending(topic):
            for number, key, value, headers in records:
                if headers:
                    produce(topic, value, key, number % partitions if key is None else -1, headers=headers)
                elif key is None:
                    produce(topic, value, None, number % partitions)
                else:
                    produce(topic, value, key)

    def append(self, partition: Partition, records: Sequence[Pair]) -> None:
        topic, number = partition
        with self._sending(topic):
            for key, value in records:
                self._producer.produce(topic, value, key, number)

    def unacknowledged(self) -> int:
        return len(getattr(self, "_producer", ()))

    def flush(self) -> None:
        with self._sending():
            unsent = self._producer.flush(self._call_seconds)
            if self._failures:
                raise KafkaException(self._failures[0])
        if unsent:
            raise RetriableError(f"{unsent} records were not acknowledged")

    @translated()
    def commit(self) -> None:
        self._producer.commit_transaction(self._call_seconds)

    @translated()
    def abort(self) -> None:
        self._producer.abort_transaction(2.0)

    @translated()
    def close(self) -> None:
        self._producer.purge(blocking=False)
        del self._producer  # its threads end with the last reference, which a stuck call may still hold
