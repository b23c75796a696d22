"""The `kafka` section, and the options that pass through it. No broker."""

import socket

import msgspec
import pytest

from deciban_connectors.contract import ConnectorError
from deciban_connectors.kafka.drivers import load_driver
from deciban_connectors.settings import KafkaSettings

OAUTH = {
    "mechanism": "OAUTHBEARER",
    "token_url": "https://example.com/token",
    "client_id": "a",
    "client_secret": "b",
}


def settings(**given):
    return msgspec.convert({"bootstrap_servers": "127.0.0.1:9092"} | given, KafkaSettings)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"security_protocol": "sasl_ssl"}, "Invalid enum value"),
        ({"security_protocol": "TLS"}, "Invalid enum value"),
        ({"tls": {"ca_file": "ca.pem"}}, "must be SSL or SASL_SSL"),
        ({"security_protocol": "SASL_SSL"}, "sasl must be set"),
        ({"sasl": {"mechanism": "PLAIN", "username": "u", "password": "p"}}, "sasl must be set"),
        ({"security_protocol": "SSL", "tls": {"cert_file": "c.pem"}}, "set together"),
        ({"bootstrap_servers": "SASL_SSL://127.0.0.1:9092"}, "host:port"),
        ({"sasl": {"mechanism": "PLAIN", "username": "u"}}, "password must be set"),
        ({"sasl": {"mechanism": "OAUTHBEARER"}}, "token_url must be set.*or else aws_region"),
        ({"sasl": OAUTH | {"password": "p"}}, "password does not go with token_url"),
        ({"sasl": OAUTH | {"aws_region": "eu-west-1"}}, "token_url does not go with aws_region"),
        ({"sasl": OAUTH | {"token_url": "https://me:secret@example.com"}}, "hold no user name"),
        ({"sasl": OAUTH | {"token_url": "file:///token"}}, "must start with https"),
        ({"sasl": OAUTH | {"extensions": {"pool": "a\x01b"}}}, "plain characters"),
        ({"sasl": {"mechanism": "OAUTHBEARER", "aws_region": "Ireland"}}, "such as eu-west-1"),
        ({"replicas": 0}, ">= 1"),
        ({"bootstrap_servers": ""}, "host:port"),
        ({"group": "fraud scores"}, "it names topics"),
        ({"options": {"acks": 1}}, "options.acks is refused: it would break exactly-once"),
        ({"options": {"topic.acks": 1}}, "options.topic.acks is refused"),
        ({"options": {"isolation.level": "read_uncommitted"}}, "options.isolation.level is refused"),
        ({"options": {"enable_auto_commit": True}}, "options.enable_auto_commit is refused"),
        ({"options": {"security.protocol": "plaintext"}}, "use kafka.security_protocol"),
    ],
)
def test_unsafe_or_unclear_settings_are_refused(given, message):
    with pytest.raises(msgspec.ValidationError, match=message):
        settings(**given)


@pytest.mark.parametrize("servers", ["a:1, b:2", ["a:1", "b:2"], "a:1,b:2,"])
def test_servers_are_a_list_or_text_with_commas(servers):
    assert settings(bootstrap_servers=servers).servers == ["a:1", "b:2"]


def test_an_unknown_option_is_named_without_its_value(driver):
    with socket.create_server(("127.0.0.1", 0)) as server:
        address = f"127.0.0.1:{server.getsockname()[1]}"
        given = settings(bootstrap_servers=address, driver=driver, options={"lingr": "a secret"})
        with pytest.raises(ConnectorError, match=r"kafka\.options.*lingr") as refusal:
            load_driver(given).admin(given)
    assert "a secret" not in str(refusal.value)
