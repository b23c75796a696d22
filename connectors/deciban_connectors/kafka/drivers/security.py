"""The words for a refused connection, alike for both drivers."""

from deciban_connectors.contract import ConnectorError, RetriableError
from deciban_connectors.settings import KafkaSettings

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
        ("saslauthenticationfailed", "authentication failed", "sasl authentication error"),
        "it refused the {credentials}: check kafka.sasl",
    ),
)


def connection_failure(settings: KafkaSettings, cause: str) -> ConnectorError | RetriableError:
    """A refusal of our credentials is final. Any other cause may pass."""
    servers = ",".join(settings.servers)
    by_token = settings.sasl is not None and settings.sasl.mechanism == "OAUTHBEARER"
    for signs, template in _REFUSALS:
        if any(sign in cause.lower() for sign in signs):
            meaning = template.format(credentials="token" if by_token else "SASL username or password")
            return ConnectorError(f"cannot connect to Kafka at {servers}: {meaning} ({cause})")
    return RetriableError(
        f"cannot reach Kafka at {servers} over {settings.security_protocol} ({cause or 'no answer'}): "
        "check that it runs, and kafka.bootstrap_servers and kafka.security_protocol"
    )
