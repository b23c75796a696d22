"""Schemas, with all that they refer to, from a registry that speaks Confluent's API."""

import base64
import contextlib
import http.client
import re
import ssl
from urllib.parse import quote, urlsplit

import msgspec
from msgspec import Struct

from deciban.config.registry import EXTENSION_HEADERS, SchemaRegistry
from deciban_connectors.contract import ConnectorError, RetriableError
from deciban_connectors.settings import Tls
from deciban_connectors.tls import tls_context
from deciban_connectors.tokens import TokenSource

BASE64 = re.compile(r"[A-Za-z0-9+/]+=*")  # a Protobuf schema in this is a descriptor
_KEY = "input.schema_registry"
_MAX_ANSWER_BYTES = 10_000_000
_MAX_REFERENCES = 1_000
_BUSY = (408, 429)


class UnusableSchema(Exception):
    """The registry works, but has no such schema, or not one that can be read. The message says why."""


class Forbidden(UnusableSchema):
    """Under access control, a registry says the same of an id that it lacks as of one we may not read."""


class Reference(Struct):
    name: str
    subject: str
    version: int


class Schema(Struct, rename="camel"):
    schema: str
    schema_type: str | None = None  # Avro
    references: list[Reference] | None = None


class _Failure(Struct):
    error_code: int = 0


class RegistryClient:
    """Its methods raise UnusableSchema, RetriableError or, for refused credentials, ConnectorError."""

    def __init__(self, settings: SchemaRegistry) -> None:
        self._urls = settings.urls
        self._timeout = settings.timeout
        self._headers = {"Accept": "application/vnd.schemaregistry.v1+json, application/json"}
        if settings.username is not None:
            pair = f"{settings.username}:{settings.password}".encode()
            self._headers["Authorization"] = "Basic " + base64.b64encode(pair).decode()
        elif settings.token is not None:
            self._headers["Authorization"] = "Bearer " + settings.token
        self._headers |= {EXTENSION_HEADERS[name]: value for name, value in settings.extensions.items()}
        self._tokens = TokenSource(oauth, _KEY) if (oauth := settings.oauth) else None
        self._tls = tls_context(settings.tls or Tls(), f"{_KEY}.tls")

    def schema(self, schema_id: int | str) -> Schema:
        """By its number, or its GUID."""
        return self._fetch(f"/schemas/{'ids' if isinstance(schema_id, int) else 'guids'}/{schema_id}")

    def latest(self, subject: str) -> Schema:
        return self._fetch(f"/subjects/{quote(subject, safe='')}/versions/latest")

    def references(self, schema: Schema) -> dict[str, str]:
        """The texts that it needs, by name. Each comes after those that it needs itself."""
        texts: dict[str, str] = {}
        seen = set()
        stack = [("", schema, list(schema.references or ()))]
        while stack:
            name, current, pending = stack[-1]
            if not pending:
                texts[name] = current.schema
                stack.pop()
            elif (needed := pending.pop()).name not in seen:
                seen.add(needed.name)
                if len(seen) > _MAX_REFERENCES:
                    raise UnusableSchema(f"it refers to more than {_MAX_REFERENCES:,} others")
                found = self._referred_to(needed)
                stack.append((needed.name, found, list(found.references or ())))
        del texts[""]
        return texts

    def _referred_to(self, needed: Reference) -> Schema:
        # A version that was soft-deleted still serves the schemas that refer to it.
        path = f"/subjects/{quote(needed.subject, safe='')}/versions/{needed.version}?deleted=true"
        try:
            return self._fetch(path, "a schema that it refers to")
        except Forbidden:  # it exists, as a registry keeps what is referred to
            raise no_right_to(needed.subject) from None

    def _fetch(self, path: str, what: str = "it") -> Schema:
        """A schema is unknown only if every address says so: a replica may lag."""
        failure: Exception = UnusableSchema(f"the registry does not have {what}")
        for url in self._urls:
            try:
                found = self._fetch_from(url, path)
            except (RetriableError, Forbidden) as error:
                failure = failure if isinstance(failure, RetriableError) else error
                continue
            if found is not None:
                self._urls = [url, *(other for other in self._urls if other != url)]
                return self._serialized(url, path, found)
        raise failure

    def _serialized(self, url: str, path: str, schema: Schema) -> Schema:
        """Protobuf as the registry compiles it, if it does. Some refuse the question for another type."""
        if schema.schema_type == "PROTOBUF" and not BASE64.fullmatch(schema.schema):
            _, body = self._get(url, f"{path}{'&' if '?' in path else '?'}format=serialized")
            with contextlib.suppress(ValueError, RecursionError):
                if BASE64.fullmatch(descriptor := msgspec.json.decode(body, type=Schema).schema):
                    schema.schema = descriptor
        return schema

    def _fetch_from(self, url: str, path: str) -> Schema | None:
        status, body = self._get(url, path)
        if status == 401:
            raise ConnectorError(
                f"the schema registry at {url} refused us (HTTP 401): check the credentials in {_KEY}"
            )
        if status == 403:
            raise Forbidden("the registry does not have it, or has it under a subject that we may not read")
        with contextlib.suppress(ValueError, RecursionError):
            if status == 200:
                return msgspec.json.decode(body, type=Schema)
            if status == 404 and msgspec.json.decode(body, type=_Failure).error_code // 100 == 404:
                return None
        # Any other complaint is about the id only if this is a registry, and not a wrong path or a proxy.
        if 400 <= status < 500 and status not in _BUSY:
            status, body = self._get(url, "/schemas/types")
            if status == 200 and b"AVRO" in body:
                return None
        raise RetriableError(
            f"the schema registry at {url} gave no schema (HTTP {status}): check that it runs, and {_KEY}.url"
        )

    def _get(self, url: str, path: str) -> tuple[int, bytes]:
        """Follows no redirect, so credentials go nowhere else."""
        if self._tokens is not None:
            self._headers["Authorization"] = "Bearer " + self._tokens.token().value
        address = urlsplit(url)
        connection = (
            http.client.HTTPSConnection(address.netloc, timeout=self._timeout, context=self._tls)
            if address.scheme == "https"
            else http.client.HTTPConnection(address.netloc, timeout=self._timeout)
        )
        try:
            connection.request("GET", address.path + path, headers=self._headers)
            answer = connection.getresponse()
            body = answer.read(_MAX_ANSWER_BYTES)
        except (OSError, http.client.HTTPException) as error:
            raise _failure(url, error) from None
        finally:
            connection.close()
        if len(body) == _MAX_ANSWER_BYTES:
            raise UnusableSchema(f"it is over the limit of {_MAX_ANSWER_BYTES:,} bytes")
        return answer.status, body


def no_right_to(subject: str) -> ConnectorError:
    return ConnectorError(
        f"the schema registry refused us (HTTP 403): check the credentials in {_KEY}, "
        f"and that they may read the schemas of {subject!r}"
    )


def _failure(url: str, error: Exception) -> ConnectorError | RetriableError:
    """As with Kafka, a refused certificate is final, and any other cause may pass."""
    said = f"cannot reach the schema registry at {url}"
    if isinstance(error, ssl.SSLCertVerificationError):
        return ConnectorError(
            f"{said}: its TLS certificate is not trusted, or is for another host: "
            f"check {_KEY}.tls.ca_file and the address ({error.verify_message})"
        )
    reason = (error.reason or "") if isinstance(error, ssl.SSLError) and hasattr(error, "reason") else ""
    if "ALERT" in reason and ("CERTIFICATE" in reason or "UNKNOWN_CA" in reason):
        return ConnectorError(f"{said}: it refused our TLS client certificate: check {_KEY}.tls.cert_file")
    cause = error if isinstance(error, OSError) else "its answer is not HTTP"
    return RetriableError(f"{said} ({cause}): check that it runs, and {_KEY}.url")
