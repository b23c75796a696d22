"""One process that is both broker and controller, on loopback."""

import base64
import contextlib
import os
import random
import shutil
import socket
import subprocess
import tempfile
import time
import uuid
from pathlib import Path

from confluent_kafka import KafkaException
from confluent_kafka.admin import AdminClient

from tests.broker import jars, security
from tests.broker.cluster import Cluster, wait_until

CLUSTER_ID = base64.urlsafe_b64encode(uuid.uuid4().bytes).decode().rstrip("=")
SETTINGS = {
    "process.roles": "broker,controller",
    "node.id": 1,
    "controller.listener.names": "CONTROLLER",
    "inter.broker.listener.name": "PLAINTEXT",
    "auto.create.topics.enable": "false",
    "offsets.topic.replication.factor": 1,
    "offsets.topic.num.partitions": 2,
    "transaction.state.log.replication.factor": 1,
    "transaction.state.log.min.isr": 1,
    "transaction.state.log.num.partitions": 2,
    "share.coordinator.state.topic.replication.factor": 1,
    "share.coordinator.state.topic.min.isr": 1,
    # Quick timers, so that tests see evictions, aborts, compaction and retention really happen.
    "group.initial.rebalance.delay.ms": 0,
    "group.min.session.timeout.ms": 500,
    "transaction.abort.timed.out.transaction.cleanup.interval.ms": 500,
    "log.cleaner.backoff.ms": 500,
    "log.retention.check.interval.ms": 500,
    "log.initial.task.delay.ms": 500,
    "log.segment.delete.delay.ms": 1000,
    "broker.heartbeat.interval.ms": 500,
    "broker.session.timeout.ms": 6000,
    "log.cleaner.dedupe.buffer.size": 16 << 20,
    "log.index.size.max.bytes": 1 << 20,
    "num.network.threads": 2,
    "num.io.threads": 4,
}


def free_ports(count, first=0):
    """Raises OSError if `first` is given and taken.

    They lie below those that the system hands out, which another socket could take before their server.
    """
    if first:
        socket.create_server(("127.0.0.1", first)).close()
    ports = {first: None} if first else {}
    while len(ports) < count:
        port = random.SystemRandom().randrange(20_000, 32_768)
        with contextlib.suppress(OSError), socket.create_server(("127.0.0.1", port)):
            ports[port] = None
    return list(ports)


def write_properties(path, settings):
    path.write_text("".join(f"{key}={value}\n" for key, value in settings.items()))


def format_storage(properties, *more):
    arguments = ["format", f"--cluster-id={CLUSTER_ID}", f"--config={properties}", *more]
    tool = subprocess.run(jars.java("kafka.tools.StorageTool", *arguments), capture_output=True, text=True)
    if "UnsupportedClassVersionError" in tool.stderr:
        raise jars.BrokerUnavailable("the Kafka broker needs Java 17 or later, and `java` is older")
    if tool.returncode:
        raise RuntimeError(f"the broker's folder could not be formatted:\n{tool.stdout}{tool.stderr}")


def long_run_cluster():
    """A context manager: the cluster in KAFKA_BOOTSTRAP, or else a broker of its own."""
    bootstrap = os.environ.get("KAFKA_BOOTSTRAP")
    return contextlib.nullcontext(Cluster(bootstrap)) if bootstrap else Broker(long_run=True)


class Broker(Cluster):
    """A context manager; its data goes when it exits.

    `secure` adds ACLs and the listeners of `security.LISTENERS`, found in `addresses`; see `credentials`.
    `long_run` trades a quick start for the JVM's full speed. `settings` are added to the broker's own.
    """

    def __init__(self, *, port=0, secure=False, long_run=False, settings=None):
        self._protocols = {"PLAINTEXT": "PLAINTEXT", "CONTROLLER": "PLAINTEXT"}
        self._protocols |= security.LISTENERS if secure else {}
        ports = free_ports(len(self._protocols), first=port)
        self.addresses = {name: f"127.0.0.1:{p}" for name, p in zip(self._protocols, ports, strict=True)}
        super().__init__(self.addresses["PLAINTEXT"])
        self._secure = secure
        self._java_options = {"heap_mb": 1024, "options": []} if long_run else {"heap_mb": 512}
        self._settings = settings or {}
        self.process = None

    def __enter__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="deciban-broker-"))
        self.log_file = self.folder / "broker.log"
        self._properties = self.folder / "server.properties"
        try:
            self.credentials = security.Credentials(self.folder) if self._secure else None
            self._configure()
            format_storage(self._properties, *self.credentials.format_arguments() if self._secure else [])
            self._launch()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.kill()
        shutil.rmtree(self.folder)

    def start(self):
        """If it was killed, start it on the same ports and data, and wait until it answers."""
        if self.process is None:
            self._fence_dead_broker()
            self._launch()

    def kill(self):
        """kill -9."""
        if self.process is not None:
            self.process.kill()
            self.process.wait()
            self.process = None

    def restart(self):
        self.kill()
        self.start()

    def _launch(self):
        with self.log_file.open("ab") as log:
            command = jars.java("kafka.Kafka", self._properties, **self._java_options)
            self.process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
        probe = AdminClient(self.client_settings())
        wait_until(lambda: self._answers(probe), "the broker to start", timeout=180)

    def _fence_dead_broker(self):
        """Run the controller alone until it notices the death, as a separate controller would have.

        A defect in Kafka: a broker that is fenced after it is back takes its leaderless partitions for
        deleted, and skips the markers that they are owed. That can leave a transaction open for good.
        """
        listener = f"CONTROLLER://{self.addresses['CONTROLLER']}"
        alone = {"process.roles": "controller", "listeners": listener, "advertised.listeners": listener}
        alone["broker.session.timeout.ms"] = 1000
        overrides = [f"--override={key}={value}" for key, value in alone.items()]
        options = [*jars.QUICK_START, "-Dlog4j2.level=INFO"]
        command = jars.java("kafka.Kafka", self._properties, *overrides, options=options)
        log_file = self.folder / "controller.log"
        with log_file.open("wb") as log, subprocess.Popen(command, stdout=log, stderr=log) as controller:
            try:
                wait_until(lambda: b"Fencing broker" in log_file.read_bytes(), "the controller to fence")
                time.sleep(0.5)  # for that record to reach the controller's log
            finally:
                controller.kill()

    def _answers(self, probe):
        if self.process.poll() is not None:
            raise RuntimeError(f"the broker exited:\n{self.log_file.read_text()[-3000:]}")
        try:
            metadata = probe.list_topics(timeout=1)
        except KafkaException:
            return False
        partitions = [each for topic in metadata.topics.values() for each in topic.partitions.values()]
        return metadata.brokers and all(partition.leader >= 0 for partition in partitions)

    def _configure(self):
        listeners = [f"{name}://{address}" for name, address in self.addresses.items()]
        settings = SETTINGS | {
            "log.dirs": self.folder / "data",
            "controller.quorum.voters": f"1@{self.addresses['CONTROLLER']}",
            "listeners": ",".join(listeners),
            "advertised.listeners": ",".join(listeners),
            "listener.security.protocol.map": ",".join(map(":".join, self._protocols.items())),
        }
        settings |= self.credentials.broker_settings() if self._secure else {}
        settings |= self._settings
        write_properties(self._properties, settings)
