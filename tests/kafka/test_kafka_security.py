"""TLS, SASL and ACLs, against the test broker's real listeners."""

import logging
import subprocess

import pytest
from confluent_kafka.admin import (
    AclBinding,
    AclOperation,
    AclPermissionType,
    ResourcePatternType,
    ResourceType,
)
from msgspec.structs import replace

from deciban_connectors.contract import ConnectorError
from deciban_connectors.kafka.drivers import load_driver
from deciban_connectors.kafka.settings import KafkaSettings, Sasl, Tls
from tests.broker.cluster import wait_until
from tests.broker.security import LISTENERS
from tests.faults import group as daemons
from tests.kafka.workers import Group

# The table in docs/security.md.
ACLS = [
    (ResourceType.GROUP, "", ["READ"]),
    (ResourceType.TRANSACTIONAL_ID, "-", ["WRITE"]),
    (ResourceType.TOPIC, "-events", ["READ"]),
    (ResourceType.TOPIC, "-scores", ["WRITE", "DESCRIBE_CONFIGS", "CREATE"]),
    *(
        (ResourceType.TOPIC, name, ["READ", "WRITE", "DELETE", "DESCRIBE_CONFIGS", "CREATE"])
        for name in ("-model", "-lessons", "-cases")
    ),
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


def test_the_documented_acls_are_enough_and_nothing_logs_the_password(
    own_broker, secured, group, caplog, frequent_snapshots
):
    caplog.set_level(logging.DEBUG)
    keys = own_broker.credentials
    group.settings = replace(secured("SASL_TLS", "PLAIN", keys.limited_user), group=group.name)
    with pytest.raises(ConnectorError, match=f"(?i){group.events}.*authoriz"):
        group.worker()

    bindings = [
        AclBinding(
            kind,
            group.name + suffix,
            ResourcePatternType.PREFIXED if suffix == "-" else ResourcePatternType.LITERAL,
            f"User:{keys.limited_user}",
            "*",
            AclOperation[operation],
            AclPermissionType.ALLOW,
        )
        for kind, suffix, operations in ACLS
        for operation in operations
    ]
    for future in own_broker.admin.create_acls(bindings).values():
        future.result()

    def granted():
        try:
            return group.worker()
        except ConnectorError:
            return None

    worker = wait_until(granted, "the ACLs to apply")
    for _ in range(6):
        group.send(5)
        worker.run_until(len(group.sent))
    assert group.scores(30) == group.stored().model == group.sent
    assert "cannot trim" not in caplog.text and keys.password not in caplog.text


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
