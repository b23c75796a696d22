"""Transactions through kafka-python."""

from collections.abc import Sequence
from typing import Any

from kafka import KafkaProducer
from kafka.partitioner import murmur2

from deciban_connectors.kafka.drivers.interface import Offsets, Partition
from deciban_connectors.kafka.drivers.kafka_python.clients import connect, translated
from deciban_connectors.kafka.drivers.kafka_python.consumers import marked
from deciban_connectors.kafka.settings import KafkaSettings


class Writer:
    def __init__(self, settings: KafkaSettings, transactional_id: str | None) -> None:
        self._sent: list[Any] = []
        self._producer = connect(
            KafkaProducer,
            settings,
            transactional_id=transactional_id,
            enable_idempotence=True,
            max_block_ms=settings.stall_timeout * 1000,
            batch_size=512 << 10,
            linger_ms=1000,  # a flush ends it; until then the sender thread leaves us the interpreter
            retry_backoff_ms=2,  # slept whenever the last transaction's markers are still being written
        )
        if transactional_id is not None:
            try:
                with translated():
                    self._producer.init_transactions()
            except Exception:
                self.close()
                raise

    @translated()
    def begin(self) -> None:
        self._producer.begin_transaction()

    @translated()
    def send_offsets(self, offsets: Offsets, token: object) -> None:
        self._producer.send_offsets_to_transaction(marked(offsets), token)

    @translated()
    def publish(
        self, topic: str, partitions: int, records: Sequence[tuple[int, bytes | None, bytes | None]]
    ) -> None:
        send = self._producer.send
        for shard, key, value in records:
            spread = shard if key is None or partitions == 1 else murmur2(key) & 0x7FFFFFFF
            self._sent.append(send(topic, value, key, None, spread % partitions))

    @translated()
    def append(self, partition: Partition, records: Sequence[tuple[bytes, bytes]]) -> None:
        topic, number = partition
        self._sent += [self._producer.send(topic, value, key, None, number) for key, value in records]

    @translated()
    def flush(self) -> None:
        # Defect: a commit can succeed after a send has failed for good, so each one is checked.
        self._producer.flush()
        sent, self._sent = self._sent, []
        for future in sent:
            if not future.succeeded():
                future.get()

    @translated()
    def commit(self) -> None:
        self._producer.commit_transaction()

    @translated()
    def abort(self) -> None:
        self._producer.abort_transaction()

    @translated()
    def close(self) -> None:
        # Defect: close() raises when records are unsent, and leaves the sender thread retrying for good.
        self._producer._sender.force_close()
        self._producer.close(timeout=1)
