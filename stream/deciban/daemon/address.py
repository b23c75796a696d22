"""The address at which the other workers of a group reach this one."""

import ipaddress
import socket
from contextlib import suppress
from urllib.parse import urlsplit

from deciban.config.schema import Config
from deciban.errors import DecibanError


def advertised(config: Config, served: str) -> str:
    """A server on every interface gives the address of the one that leads to the brokers."""
    assert config.http and config.kafka
    own = urlsplit(served)
    if config.http.advertise or not _is_every_interface(own.hostname or ""):
        return (config.http.advertise or served).rstrip("/")
    family = socket.AF_INET6 if ":" in config.http.host else socket.AF_INET
    for server in config.kafka.servers:
        # Connecting a datagram socket sends nothing: it only picks the route.
        with suppress(OSError, ValueError), socket.socket(family, socket.SOCK_DGRAM) as probe:
            probe.connect((urlsplit(f"//{server}").hostname, 9092))
            host = probe.getsockname()[0]
            return f"http://[{host}]:{own.port}" if ":" in host else f"http://{host}:{own.port}"
    if config.input.http:
        raise DecibanError(
            "cannot tell at which address the other workers reach this one: set http.advertise"
        )
    return f"http://{socket.gethostname()}:{own.port}"


def _is_every_interface(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_unspecified
    except ValueError:
        return not host
