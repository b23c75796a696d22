"""Never stuck in silence: calls that hang, partitions that stand still, brokers that are not there."""

import contextlib
import signal
import socket
import threading
import time
from types import SimpleNamespace

import pytest

from deciban_connectors.contract import ConnectorError
from deciban_connectors.kafka import connector
from deciban_connectors.kafka.clients import progress
from deciban_connectors.kafka.clients.cluster import Cluster
from deciban_connectors.kafka.drivers import load_driver
from deciban_connectors.kafka.drivers.confluent import admin as confluent_admin
from deciban_connectors.kafka.drivers.kafka_python import clients, consumers, writer
from deciban_connectors.settings import KafkaSettings, Topics
from tests.broker.cluster import wait_until
from tests.kafka.workers import DRIVERS, Group, Worker


@pytest.fixture(autouse=True)
def short_pauses(monkeypatch):
    monkeypatch.setattr(connector, "_PAUSE_SECONDS", 0.2)


@pytest.fixture
def never():
    """A function that hangs for as long as the test runs."""
    over = threading.Event()
    yield lambda *_: over.wait()
    over.set()


@pytest.mark.parametrize("listening", [False, True], ids=["refused", "silent"])
def test_an_unreachable_broker_is_named(driver, listening, monkeypatch):
    for module in (clients, confluent_admin):
        monkeypatch.setattr(module, "CONNECT_SECONDS", 0.5)
    threads = set(threading.enumerate())
    with socket.socket() as port:
        port.bind(("127.0.0.1", 0))
        if listening:
            port.listen()
        address = f"127.0.0.1:{port.getsockname()[1]}"
        with pytest.raises(ConnectorError, match=f"^cannot reach Kafka at {address} over PLAINTEXT"):
            Worker(
                KafkaSettings(address, driver=driver), Topics(inputs={"events": "a"}, outputs={"scores": "b"})
            )
    wait_until(lambda: set(threading.enumerate()) <= threads, "the client's threads to end", timeout=5)


def test_a_commit_that_hangs_is_given_up_and_done_again(new_group, monkeypatch, never):
    group = new_group()
    group.send(5)
    worker = group.worker(stall_timeout=3)
    commit = worker.state.process(worker.next_records())
    with monkeypatch.context() as patch:
        patch.setattr(writer.Writer, "commit", never)
        assert not worker.connector.commit(commit)
    assert "while trying to commit" in worker.connector.status().problem

    worker.run_until(5).step()
    assert group.scores(5) == worker.state.model == group.sent
    assert worker.connector.status().problem is None


def test_a_commit_that_succeeded_unbeknown_is_not_done_again(new_group, driver, monkeypatch):
    group = new_group(driver)
    group.send(5)
    worker = group.worker()
    commit = worker.state.process(worker.next_records())
    writer_class = load_driver(group.settings).writer
    real_commit = writer_class.commit

    def answer_lost(self):
        real_commit(self)
        raise connector.RetriableError("the answer was lost")

    with monkeypatch.context() as patch:
        patch.setattr(writer_class, "commit", answer_lost)
        assert not worker.connector.commit(commit)
    group.send(1)
    assert worker.run_until(6).state.model == group.scores(6) == group.sent


def test_a_hung_commit_does_not_hold_up_a_stop(new_group, monkeypatch, never):
    monkeypatch.setattr("deciban_connectors.kafka.transaction._SHUTDOWN_GRACE_SECONDS", 0.5)
    group = new_group()
    worker = group.worker(stall_timeout=3600).run_until(0)
    hanging = threading.Event()
    monkeypatch.setattr(writer.Writer, "commit", lambda _: hanging.set() or never())
    worker.in_background()
    group.send(1)
    assert hanging.wait(30)
    worker.close()
    monkeypatch.undo()
    assert group.drain().model == group.scores(1) == group.sent


def test_a_partition_that_stalls_for_good_ends_in_an_error_that_names_it(new_group, monkeypatch):
    group = new_group()
    group.send(5)
    real_read = consumers.Reader.read

    def read(self, seconds, most):
        if (group.events, 0) not in self._consumer.assignment():
            return real_read(self, seconds, most)
        time.sleep(seconds)
        return {}

    monkeypatch.setattr(consumers.Reader, "read", read)
    worker = group.worker(stall_timeout=2, give_up_after=1)
    wait_until(lambda: worker.step() and worker.connector.status().problem, "the stall to show", interval=0)
    with pytest.raises(
        ConnectorError, match=f"giving up.*partition 0 of {group.events} has stalled at offset 0"
    ):
        worker.run_until(5)


def test_a_paused_broker_shows_in_the_status_and_is_outlived(spare_broker):
    groups = [Group(spare_broker, driver) for driver in DRIVERS]
    with contextlib.ExitStack() as stack:
        for group in groups:
            stack.callback(group.close)
        workers = [group.worker(stall_timeout=6).run_until(0).in_background() for group in groups]
        spare_broker.process.send_signal(signal.SIGSTOP)
        try:
            wait_until(lambda: all(each.connector.status().problem for each in workers), "problems", 20)
            time.sleep(8)  # for the controller to fence the broker on waking
            assert all(each.connector.status().has_state for each in workers)
        finally:
            spare_broker.process.send_signal(signal.SIGCONT)
        for group in groups:
            group.send(3)
            assert group.scores(3) == group.sent
        wait_until(lambda: not any(each.connector.status().problem for each in workers), "good health")


@pytest.mark.parametrize(("bound", "due"), [("start", 0), ("end", 3), (0.0, 0), (4e9, -1)])
def test_an_answer_without_an_offset_is_asked_for_again(new_group, driver, monkeypatch, bound, due):
    group = new_group(driver)
    group.send(3)
    admin, partition = load_driver(group.settings).admin, (group.events, 0)
    ask, blanks = admin.offsets, [{partition: -1001}] * 2
    monkeypatch.setattr(admin, "offsets", lambda *arguments: blanks.pop() if blanks else ask(*arguments))
    with contextlib.closing(Cluster(group.settings, lambda: False)) as cluster:
        assert cluster.offset(partition, bound) == due


def test_an_open_transaction_upstream_is_no_stall(new_group):
    group = new_group()
    producer = group.broker.producer(**{"transactional.id": group.events})
    producer.init_transactions()
    producer.begin_transaction()
    producer.produce(group.events, b"slow")
    producer.flush()
    worker = group.worker(stall_timeout=2).run_until(0).in_background()
    time.sleep(3)
    producer.commit_transaction()
    assert group.scores(1) == ["slow"]
    assert worker.state.assigned == [0]


def test_time_spent_on_buffered_records_is_no_stall(monkeypatch):
    clock, partition = SimpleNamespace(monotonic=lambda: now), ("events", 0)
    monkeypatch.setattr(progress, "time", clock)
    now = 0
    followed = progress.WatchedReader(
        SimpleNamespace(read=lambda *_: {}, position=lambda _: 5), {partition: 0}, 30
    )
    followed.note_ends({partition: 9})
    followed.read(0)
    now = 100  # the first read since then brings nothing
    followed.read(0)
    now = 131
    with pytest.raises(connector.RetriableError, match="stalled at offset 5, before its end at 9"):
        followed.read(0)
