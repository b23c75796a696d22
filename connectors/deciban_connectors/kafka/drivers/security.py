"""TLS files, and the words for a refused connection, alike for both drivers."""

import ssl
from collections.abc import Iterator
from contextlib import contextmanager

from deciban_connectors.contract import ConnectorError
from deciban_connectors.kafka.drivers.interface import Interrupted
from deciban_connectors.kafka.settings import KafkaSettings, Tls

# What OpenSSL and the two clients say, in lower case, and what it means. The first match counts.
_REFUSALS = (
    (
        ("certificate verify failed",),
        "its TLS certificate is not trusted, or is for another host: check kafka.tls.ca_file and the address",
    ),
    (
        ("alert bad certificate", "alert certificate", "alert unknown ca"),
        "it refused our TLS client certificate: check kafka.tls.cert_file",
    ),
    (
        ("unsupportedsaslmechanism", "unsupported sasl mechanism"),
        "it does not offer this SASL mechanism: check kafka.sasl.mechanism",
    ),
    (
        ("saslauthenticationfailed", "authentication failed"),
        "it refused the SASL username or password: check kafka.sasl",
    ),
)


def connection_failure(settings: KafkaSettings, cause: str) -> ConnectorError | Interrupted:
    """A refusal of our credentials is final. Any other cause may pass."""
    servers = ",".join(settings.servers)
    for signs, meaning in _REFUSALS:
        if any(sign in cause.lower() for sign in signs):
            return ConnectorError(f"cannot connect to Kafka at {servers}: {meaning} ({cause})")
    return Interrupted(
        f"cannot reach Kafka at {servers} over {settings.security_protocol} ({cause or 'no answer'}): "
        "check that it runs, and kafka.bootstrap_servers and kafka.security_protocol"
    )


def tls_context(tls: Tls) -> ssl.SSLContext:
    """Load the TLS files, naming the key of any that cannot be used."""
    with _loading(f"kafka.tls.ca_file {tls.ca_file}"):
        context = ssl.create_default_context(cafile=tls.ca_file)
    context.check_hostname = tls.check_hostname
    if tls.cert_file is not None:
        with _loading(f"kafka.tls.cert_file {tls.cert_file} with key_file {tls.key_file} and its password"):
            # With no password at all, OpenSSL would ask for one on the terminal.
            context.load_cert_chain(tls.cert_file, tls.key_file, tls.key_password or "")
    if tls.crl_file is not None:
        with _loading(f"kafka.tls.crl_file {tls.crl_file}"):
            context.load_verify_locations(tls.crl_file)
        context.verify_flags |= ssl.VERIFY_CRL_CHECK_LEAF
    if tls.ciphers is not None:
        with _loading("kafka.tls.ciphers"):
            context.set_ciphers(tls.ciphers)
    return context


@contextmanager
def _loading(what: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise ConnectorError(f"cannot use {what}: {error.strerror or error}") from None
