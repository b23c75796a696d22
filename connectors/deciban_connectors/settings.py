"""The `kafka` section of the config, and the topics that a daemon works with."""

import re
from typing import Annotated, Literal

from msgspec import Meta, Struct

Seconds = Annotated[float, Meta(gt=0, extra={"duration": True})]

# Client options in either driver's spelling (dots read as underscores), by the reason that they are refused.
_REFUSED_OPTIONS = {
    "it would break exactly-once": """
        acks request_required_acks enable_idempotence transactional_id isolation_level enable_auto_commit
        auto_commit_enable enable_auto_offset_store auto_offset_reset enable_partition_eof retries
        message_send_max_retries delivery_report_only_error group_protocol partition_assignment_strategy
        api_version api_version_request""",
    "records must keep their bytes and their partitions": """
        key_serializer value_serializer key_deserializer value_deserializer partitioner""",
    "deciban creates and checks its topics itself": "allow_auto_create_topics",
    "use kafka.group": "group_id",
    "use kafka.session_timeout": "session_timeout_ms",
    "use kafka.bootstrap_servers": "bootstrap_servers metadata_broker_list",
    "use kafka.security_protocol": "security_protocol",
    "use kafka.sasl": """
        sasl_mechanism sasl_mechanisms sasl_username sasl_password sasl_plain_username sasl_plain_password
        sasl_oauth_token_provider oauth_cb""",
    "use kafka.tls": """
        ssl_context ssl_cafile ssl_certfile ssl_keyfile ssl_password ssl_check_hostname ssl_ca_location
        ssl_certificate_location ssl_key_location ssl_key_password ssl_endpoint_identification_algorithm
        enable_ssl_certificate_verification ssl_ciphers ssl_cipher_suites ssl_crlfile ssl_crl_location""",
}


class _Section(Struct, frozen=True, forbid_unknown_fields=True):
    def __repr__(self) -> str:
        return f"{type(self).__name__}(...)"  # fields hold secrets


class Tls(_Section, frozen=True):
    ca_file: str | None = None  # the system's authorities when absent
    cert_file: str | None = None
    key_file: str | None = None
    key_password: str | None = None
    check_hostname: bool = True
    ciphers: str | None = None
    crl_file: str | None = None

    def __post_init__(self) -> None:
        if (self.cert_file is None) != (self.key_file is None):
            raise ValueError("cert_file and key_file must be set together")


class Sasl(_Section, frozen=True):
    mechanism: Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512", "OAUTHBEARER"]
    username: str | None = None
    password: str | None = None
    token_url: str | None = None
    client_id: str | None = None
    client_secret: str | None = None
    scope: str | None = None
    token_ca_file: str | None = None  # the system's authorities when absent
    extensions: dict[str, str] = {}
    aws_region: str | None = None  # for Amazon MSK's IAM, in place of a token endpoint

    def __post_init__(self) -> None:
        optional: list[str] = []
        if self.mechanism != "OAUTHBEARER":
            needed = ["username", "password"]
        elif self.aws_region is not None:
            needed = ["aws_region"]
        else:
            needed = ["token_url", "client_id", "client_secret"]
            optional = ["scope", "token_ca_file", "extensions"]
        for name in self.__struct_fields__[1:]:
            if name in needed and not getattr(self, name):
                other_way = ", or else aws_region" if optional else ""
                raise ValueError(
                    f"{name} must be set and not empty: {self.mechanism} needs {', '.join(needed)}{other_way}"
                )
            if getattr(self, name) and name not in needed + optional:
                raise ValueError(f"{name} does not go with {needed[0]}: take it out")
        if self.token_url and not re.fullmatch(r"https?://[\w.:\[\]-]+(/[!-~]*)?", self.token_url, re.ASCII):
            raise ValueError("token_url must start with https:// or http://, and hold no user name or space")
        if self.aws_region and not re.fullmatch(r"[a-z]+(-[a-z]+)+-\d+", self.aws_region):
            raise ValueError("aws_region must be a region's code, such as eu-west-1")
        for key, value in self.extensions.items():
            if key == "auth" or not (re.fullmatch("[A-Za-z]+", key) and re.fullmatch("[!-~]+", value)):
                raise ValueError("extensions need names of letters alone, and values of plain characters")


class KafkaSettings(_Section, frozen=True):
    bootstrap_servers: str | tuple[str, ...]
    group: str = "deciban"
    driver: Literal["kafka-python", "confluent-kafka"] = "kafka-python"
    exactly_once: bool = True
    offset_policy: Literal["stop", "accept"] = "stop"  # for offsets that aged out or were reset by hand
    session_timeout: Seconds = 10.0  # the silence after which a worker loses its partitions
    stall_timeout: Seconds = 30.0  # with no progress for so long, a worker reconnects and restores
    give_up_after: Seconds = 600.0  # when recoveries have failed for so long, it exits
    security_protocol: Literal["PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL"] = "PLAINTEXT"
    tls: Tls | None = None
    sasl: Sasl | None = None
    options: dict[str, str | int | float | bool] = {}  # passed to the driver, in its own spelling
    replicas: Annotated[int, Meta(ge=1, le=100)] | None = None  # of the topics that we create

    def __post_init__(self) -> None:
        if not self.servers or not all(re.fullmatch(r"[^\s/@]+:\d{1,5}", server) for server in self.servers):
            raise ValueError("bootstrap_servers must be host:port, or several of them")
        if not re.fullmatch(r"[A-Za-z0-9._-]{1,200}", self.group):
            raise ValueError("group must be up to 200 letters, digits, '.', '_' or '-', as it names topics")
        for name in ("session_timeout", "stall_timeout", "give_up_after"):
            if not 1 <= getattr(self, name) <= 86400 * 20:
                raise ValueError(f"{name} must be from 1 second to 20 days")
        if self.tls is not None and not self.encrypted:
            raise ValueError("security_protocol must be SSL or SASL_SSL when tls is set")
        if (self.sasl is not None) != self.security_protocol.startswith("SASL"):
            raise ValueError("sasl must be set exactly when security_protocol is SASL_SSL or SASL_PLAINTEXT")
        for option in self.options:
            name = option.replace(".", "_").removeprefix("topic_")
            for reason, names in _REFUSED_OPTIONS.items():
                if name in names.split():
                    raise ValueError(f"options.{option} is refused: {reason}")

    @property
    def servers(self) -> list[str]:
        given = self.bootstrap_servers
        listed = given if isinstance(given, str) else ",".join(given)
        return [server.strip() for server in listed.split(",") if server.strip()]

    @property
    def client_options(self) -> dict[str, str | int | float | bool]:
        """Without static membership: all workers have one config, and a restarted one restores anyway."""
        return {
            key: value for key, value in self.options.items() if key.replace(".", "_") != "group_instance_id"
        }

    @property
    def transaction_timeout(self) -> float:
        """From the clients' default to the most that brokers allow by default."""
        return min(max(60.0, 2 * self.stall_timeout), 900.0)

    @property
    def rebalance_timeout(self) -> float:
        return max(300.0, self.session_timeout)

    @property
    def encrypted(self) -> bool:
        return self.security_protocol.endswith("SSL")


class Topics(Struct, frozen=True, kw_only=True):
    """The user's topics, by the names of the inputs and outputs.

    The first output is created with as many partitions as the inputs have, and the others with one.
    """

    inputs: dict[str, str]
    outputs: dict[str, str]
    compacted: tuple[str, ...] = ()  # outputs that keep each key's last value
    start: Literal["earliest", "latest"] | float = "earliest"  # or a time, in Unix seconds

    @property
    def lead(self) -> str:
        """The input topic whose partitions the others follow."""
        return next(iter(self.inputs.values()))
