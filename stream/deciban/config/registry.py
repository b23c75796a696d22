"""The `input.schema_registry` section of the config."""

import re
from typing import Annotated

from msgspec import Meta, Struct

from deciban_connectors.settings import Tls

# No user name or password: they would show wherever the address does.
_URL = re.compile(r"https?://(?:[\w.-]+|\[[\da-f:]+\])(?::\d{1,5})?(?:/[\w./~%-]*)?", re.ASCII | re.I)


class SchemaRegistry(Struct, frozen=True, forbid_unknown_fields=True):
    url: str | tuple[str, ...]  # several are tried in turn
    username: str | None = None
    password: str | None = None
    token: str | None = None
    tls: Tls | None = None
    timeout: Annotated[float, Meta(gt=0, le=60, extra={"duration": True})] = 5.0

    def __post_init__(self) -> None:
        if not self.urls or not all(map(_URL.fullmatch, self.urls)):
            raise ValueError("url must be like https://host:port/path; credentials have their own keys")
        if (self.username is None) != (self.password is None):
            raise ValueError("username and password must be set together")
        if self.token is not None and self.username is not None:
            raise ValueError("token must not be set beside username")
        if self.token is not None and not re.fullmatch("[!-~]+", self.token):
            raise ValueError("token must be one word of ASCII")
        if self.tls is not None and not all(url.lower().startswith("https:") for url in self.urls):
            raise ValueError("url must start with https:// when tls is set")

    def __repr__(self) -> str:
        return "SchemaRegistry(...)"  # fields hold secrets

    @property
    def urls(self) -> list[str]:
        listed = self.url if isinstance(self.url, str) else ",".join(self.url)
        return [url.strip().rstrip("/") for url in listed.split(",") if url.strip()]
