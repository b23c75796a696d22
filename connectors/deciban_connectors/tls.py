"""TLS files, for brokers, token endpoints and schema registries."""

import ssl
from collections.abc import Iterator
from contextlib import contextmanager

from deciban_connectors.contract import ConnectorError
from deciban_connectors.settings import Tls


def trusting(ca_file: str | None, key: str) -> ssl.SSLContext:
    with _loading(f"{key} {ca_file}"):
        context = ssl.create_default_context(cafile=ca_file)
    # From 3.13 on Python asks for extensions that Kafka's other clients do not, and that many private
    # authorities lack, such as one from `openssl req -x509`.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    return context


def tls_context(tls: Tls, section: str = "kafka.tls") -> ssl.SSLContext:
    """Load the TLS files, naming the key of any that cannot be used."""
    context = trusting(tls.ca_file, f"{section}.ca_file")
    context.check_hostname = tls.check_hostname
    if tls.cert_file is not None:
        with _loading(f"{section}.cert_file {tls.cert_file} with key_file {tls.key_file} and its password"):
            # With no password at all, OpenSSL would ask for one on the terminal.
            context.load_cert_chain(tls.cert_file, tls.key_file, tls.key_password or "")
    if tls.crl_file is not None:
        with _loading(f"{section}.crl_file {tls.crl_file}"):
            context.load_verify_locations(tls.crl_file)
        context.verify_flags |= ssl.VERIFY_CRL_CHECK_LEAF
    if tls.ciphers is not None:
        with _loading(f"{section}.ciphers"):
            context.set_ciphers(tls.ciphers)
    return context


@contextmanager
def _loading(what: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise ConnectorError(f"cannot use {what}: {error.strerror or error}") from None
