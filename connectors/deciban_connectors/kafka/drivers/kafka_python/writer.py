"""Transactions through kafka-python."""

from collections import defaultdict
from collections.abc import Sequence

from kafka import KafkaProducer

from deciban_connectors.contract import Output
from deciban_connectors.kafka.drivers.interface import Offsets, Pair, Partition
from deciban_connectors.kafka.drivers.kafka_python.bulk import SentBatch, send_all
from deciban_connectors.kafka.drivers.kafka_python.clients import connect, translated
from deciban_connectors.kafka.drivers.kafka_python.consumers import marked
from deciban_connectors.murmur import partition_of
from deciban_connectors.settings import KafkaSettings


class Writer:
    def __init__(self, settings: KafkaSettings, transactional_id: str | None) -> None:
        self._sent: list[SentBatch] = []
        self._producer = connect(
            KafkaProducer,
            settings,
            transactional_id=transactional_id,
            enable_idempotence=True,
            max_block_ms=settings.stall_timeout * 1000,
            transaction_timeout_ms=int(settings.transaction_timeout * 1000),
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
    def send_offsets(self, offsets: Offsets, token: object, mark: str) -> None:
        self._producer.send_offsets_to_transaction(marked(offsets, mark), token)

    @translated()
    def publish(self, topic: str, partitions: int, records: Sequence[Output]) -> None:
        placed: dict[int, list[Output]] = defaultdict(list)
        for record in records:
            key = record[1]
            placed[record[0] % partitions if key is None else partition_of(key, partitions)].append(record)
        for number, its_records in placed.items():
            self._sent += send_all(self._producer, (topic, number), its_records)

    @translated()
    def append(self, partition: Partition, records: Sequence[Pair]) -> None:
        self._sent += send_all(self._producer, partition, [(0, key, value, None) for key, value in records])

    def unacknowledged(self) -> int:
        return sum(not batch.first.is_done for batch in self._sent)

    @translated()
    def flush(self) -> None:
        # Defect: a commit can succeed after a send has failed for good, so each batch is checked.
        self._producer.flush()
        sent, self._sent = self._sent, []
        for batch in sent:
            batch.check()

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
