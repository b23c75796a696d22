"""TLS, SASL and ACLs, against the test broker's real listeners."""

import logging
import socket
import ssl
import subprocess
import time
from datetime import UTC, datetime, timedelta

import pytest
from confluent_kafka.admin import (
    AclBinding,
    AclBindingFilter,
    AclOperation,
    AclPermissionType,
    NewPartitions,
    ResourcePatternType,
    ResourceType,
)
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from kafka.net.transport import KafkaSSLTransport, KafkaTCPTransport
from msgspec.structs import replace

from deciban_connectors.contract import ConnectorError
from deciban_connectors.kafka.drivers import load_driver
from deciban_connectors.settings import KafkaSettings, Sasl, Tls
from tests.broker.cluster import wait_until
from tests.broker.security import LISTENERS
from tests.faults import group as daemons
from tests.kafka.workers import Group

# The ACLs in docs/security.md.
ACLS = [
    (ResourceType.GROUP, "", ["READ"]),
    (ResourceType.TRANSACTIONAL_ID, "-", ["WRITE"]),
    (ResourceType.TOPIC, "-events", ["READ"]),
    (ResourceType.TOPIC, "-scores", ["WRITE", "DESCRIBE_CONFIGS", "CREATE"]),
    *(
        (ResourceType.TOPIC, name, ["READ", "WRITE", "DELETE", "DESCRIBE_CONFIGS", "CREATE"])
        for name in ("-model", "-lessons", "-cases", "-histories")
    ),
    (ResourceType.TOPIC, "-cases", ["ALTER"]),
]


@pytest.fixture
def secured(own_broker, driver):
    """Settings for a listener, with the right credentials unless others are given."""
    keys = own_broker.credentials

    def settings(listener, mechanism="PLAIN", user=keys.user, password=keys.password, address=None, **tls):
        protocol = LISTENERS[listener]
        return KafkaSettings(
            address or own_broker.addresses[listener],
            driver=driver,
            security_protocol=protocol,
            tls=Tls(**{"ca_file": keys.ca_file} | tls) if protocol.endswith("SSL") else None,
            sasl=Sasl(mechanism, user, password) if protocol.startswith("SASL") else None,
        )

    return settings


@pytest.fixture
def group(own_broker, driver):
    yield (group := Group(own_broker, driver))
    group.close()


def brokers_seen(settings):
    admin = load_driver(settings).admin(settings)
    try:
        return admin.broker_count()
    finally:
        admin.close()


def grant(broker, group, but=None):
    """Give the limited user the documented ACLs, and wait until the broker applies them."""
    user = f"User:{broker.credentials.limited_user}"
    bindings = [
        AclBinding(
            kind,
            group.name + suffix,
            ResourcePatternType.PREFIXED if suffix == "-" else ResourcePatternType.LITERAL,
            user,
            "*",
            AclOperation[operation],
            AclPermissionType.ALLOW,
        )
        for kind, suffix, operations in ACLS
        for operation in operations
        if (suffix, operation) != but
    ]
    for future in broker.admin.create_acls(bindings).values():
        future.result()
    anything = AclBindingFilter(
        ResourceType.ANY, None, ResourcePatternType.ANY, user, None, AclOperation.ANY, AclPermissionType.ANY
    )
    wait_until(lambda: set(bindings) <= set(broker.admin.describe_acls(anything).result()), "the ACLs")


@pytest.mark.clients
def test_every_listener_accepts_the_right_credentials(own_broker, secured):
    keys = own_broker.credentials
    localhost = own_broker.addresses["TLS"].replace("127.0.0.1", "localhost")
    for settings in (
        secured("TLS"),
        secured("TLS", address=localhost, check_hostname=False),
        secured("MUTUAL_TLS", cert_file=keys.cert_file, key_file=keys.key_file),
        secured(
            "MUTUAL_TLS",
            cert_file=keys.cert_file,
            key_file=keys.encrypted_key_file,
            key_password=keys.key_password,
        ),
        secured("SASL_PLAINTEXT", "PLAIN"),
        secured("SASL_PLAINTEXT", "SCRAM-SHA-256"),
        secured("SASL_TLS", "SCRAM-SHA-512"),
    ):
        assert brokers_seen(settings) == 1


@pytest.mark.clients
def test_an_authority_without_key_usage_is_trusted_on_every_python(own_broker, secured, monkeypatch):
    def as_from_3_13_on(default=ssl.create_default_context, **options):
        context = default(**options)
        context.verify_flags |= ssl.VERIFY_X509_STRICT
        return context

    monkeypatch.setattr(ssl, "create_default_context", as_from_3_13_on)
    ca_file, (host, port) = own_broker.credentials.bare_ca_file, own_broker.addresses["BARE_CA"].split(":")
    with socket.create_connection((host, port)) as plain, pytest.raises(ssl.SSLCertVerificationError):
        ssl.create_default_context(cafile=ca_file).wrap_socket(plain, server_hostname=host)
    assert brokers_seen(secured("BARE_CA", ca_file=ca_file)) == 1


@pytest.mark.parametrize("driver", ["kafka-python"])
@pytest.mark.parametrize("listener", ["SASL_PLAINTEXT", "SASL_TLS"])
def test_a_refusal_that_is_read_together_with_the_disconnect_is_still_named(secured, listener, monkeypatch):
    for transport in (KafkaTCPTransport, KafkaSSLTransport):

        def late(self, receive=transport._sock_recv):
            time.sleep(0.2)
            return receive(self)

        monkeypatch.setattr(transport, "_sock_recv", late)
    with pytest.raises(ConnectorError, match="username or password"):
        brokers_seen(secured(listener, "PLAIN", password="not-the-password"))


def test_wrong_credentials_are_reported_as_such(own_broker, secured, caplog, capfd):
    caplog.set_level(logging.DEBUG)
    keys, wrong = own_broker.credentials, "not-the-password"
    localhost = own_broker.addresses["TLS"].replace("127.0.0.1", "localhost")
    messages = []
    for settings, cause in (
        (secured("SASL_PLAINTEXT", "PLAIN", password=wrong), "username or password"),
        (secured("SASL_TLS", "SCRAM-SHA-512", password=wrong), "username or password"),
        (secured("TLS", ca_file=keys.unknown_ca_file), "TLS certificate is not trusted"),
        (secured("TLS", address=localhost), "is for another host"),
        (secured("MUTUAL_TLS"), "client certificate"),
        (
            secured("MUTUAL_TLS", cert_file=keys.unknown_cert_file, key_file=keys.unknown_key_file),
            "client certificate",
        ),
        (secured("TLS", ciphers="NO-SUCH-CIPHER"), "kafka.tls.ciphers"),
        (secured("TLS", ca_file=f"{keys.ca_file}.missing"), "kafka.tls.ca_file .*No such file"),
        (
            secured("TLS", cert_file=keys.cert_file, key_file=keys.encrypted_key_file, key_password=wrong),
            "its password",
        ),
    ):
        with pytest.raises(ConnectorError, match=cause) as refusal:
            brokers_seen(settings)
        messages += [str(refusal.value), repr(settings), repr(settings.sasl), repr(settings.tls)]
    assert wrong not in "".join([*messages, caplog.text, *capfd.readouterr()])


def test_a_revoked_broker_certificate_is_refused(own_broker, secured, tmp_path):
    authority, now = own_broker.credentials.authority, datetime.now(UTC)
    host, port = own_broker.addresses["TLS"].split(":")
    served = x509.load_pem_x509_certificate(ssl.get_server_certificate((host, int(port))).encode())
    key = serialization.load_pem_private_key(authority.private_key_pem.bytes(), None)

    def revoking(serial):
        revoked = x509.RevokedCertificateBuilder(serial, now - timedelta(1)).build()
        builder = x509.CertificateRevocationListBuilder(
            served.issuer, now - timedelta(1), now + timedelta(1), [], [revoked]
        )
        path = tmp_path / f"{serial}.pem"
        path.write_bytes(builder.sign(key, hashes.SHA256()).public_bytes(serialization.Encoding.PEM))
        return secured("TLS", crl_file=str(path))

    assert brokers_seen(revoking(served.serial_number + 1)) == 1
    with pytest.raises(ConnectorError, match="TLS certificate is not trusted"):
        brokers_seen(revoking(served.serial_number))


def test_the_documented_acls_are_enough_and_nothing_logs_the_password(
    own_broker, secured, group, caplog, frequent_snapshots
):
    caplog.set_level(logging.DEBUG)
    keys = own_broker.credentials
    group.settings = replace(secured("SASL_TLS", "PLAIN", keys.limited_user), group=group.name)
    with pytest.raises(ConnectorError, match=f"(?i){group.events}.*authoriz"):
        group.worker()

    grant(own_broker, group)
    worker = group.worker()
    for _ in range(6):
        group.send(5)
        worker.run_until(len(group.sent))
    assert group.scores(30) == group.stored().model == group.sent
    assert "cannot trim" not in caplog.text and keys.password not in caplog.text


def test_added_partitions_wait_for_the_right_to_alter_and_the_others_go_on(own_broker, secured, group):
    user = own_broker.credentials.limited_user
    group.settings = replace(secured("SASL_PLAINTEXT", "PLAIN", user), group=group.name)
    grant(own_broker, group, but=("-cases", "ALTER"))
    worker = group.worker().run_until(0).in_background()
    own_broker.admin.create_partitions([NewPartitions(group.events, 2)])[group.events].result()
    problem = wait_until(lambda: worker.connector.status().problem, "the problem")
    assert problem.startswith("partitions from 1 on are not read") and "allow Alter" in problem
    group.send(2, partition=0)
    group.send(2, partition=1)
    assert group.scores(2) == group.sent[:2]

    grant(own_broker, group)
    assert group.scores(4) == group.sent
    wait_until(lambda: not worker.connector.status().problem, "the problem to pass")


@pytest.mark.parametrize(
    "missing", [("-scores", "DESCRIBE_CONFIGS"), ("-lessons", "WRITE"), ("-lessons", "READ")]
)
def test_a_missing_acl_is_final_and_names_its_topic(own_broker, secured, group, missing):
    user = own_broker.credentials.limited_user
    group.settings = replace(secured("SASL_PLAINTEXT", "PLAIN", user), group=group.name)
    grant(own_broker, group, but=missing)
    group.send(5)
    with pytest.raises(ConnectorError, match=r"(?i)Kafka refused.*authoriz") as refusal:
        group.drain()
        group.drain()  # reads the lessons back
    assert group.name + missing[0] in str(refusal.value)


def test_acls_that_leave_out_the_histories_say_what_to_add(own_broker, secured, group, monkeypatch):
    user = own_broker.credentials.limited_user
    group.settings = replace(secured("SASL_PLAINTEXT", "PLAIN", user), group=group.name)
    monkeypatch.setitem(globals(), "ACLS", [each for each in ACLS if each[1] != "-histories"])
    grant(own_broker, group)
    with pytest.raises(ConnectorError, match=f"{group.name}-histories.*same ACLs as {group.name}-lessons"):
        group.worker()


def test_the_daemon_takes_secrets_from_a_file_and_the_environment_and_never_shows_them(
    own_broker, driver, tmp_path, monkeypatch
):
    keys, password_file = own_broker.credentials, tmp_path / "password"
    monkeypatch.setenv("KEY_PASSWORD", keys.key_password)
    kafka = {
        "bootstrap_servers": own_broker.addresses["SASL_TLS"],
        "security_protocol": "SASL_SSL",
        "sasl": {
            "mechanism": "SCRAM-SHA-256",
            "username": keys.user,
            "password": f"${{file:{password_file}}}",
        },
        "tls": {
            "ca_file": keys.ca_file,
            "cert_file": keys.cert_file,
            "key_file": keys.encrypted_key_file,
            "key_password": "${KEY_PASSWORD}",
        },
    }
    with daemons.Group(own_broker, tmp_path, driver, kafka=kafka) as group:
        password_file.write_text(keys.password + "\n")
        own_broker.produce(group.events, [{"amount": 1}])
        worker = group.start()
        group.catch_up()
        worker.stop()
        assert [score["kind"] for score in own_broker.read_json(group.scores)] == ["score"]

        password_file.write_text("a wrong secret")
        command = [*daemons.DECIBAN, "run", group.config_file]
        refused = subprocess.run(command, cwd=daemons.ROOT, capture_output=True, text=True)
    (line,) = refused.stderr.splitlines()
    assert refused.returncode == 1 and "it refused the SASL username or password" in line
    assert not any(
        secret in worker.log + line for secret in (keys.password, keys.key_password, "wrong secret")
    )
