"""Who may see the model, and who may write to it."""

import base64
import hashlib
import hmac
import re
from functools import lru_cache

from aiohttp import web

from deciban.config.rules import is_loopback
from deciban.config.schema import Http
from deciban.web.refusal import Refusal

_OPEN_PATHS = ("/healthz", "/readyz")


def check_reading(settings: Http, request: web.Request) -> None:
    if request.path in _OPEN_PATHS or _presents(request, settings.write_token):
        return
    if settings.token is not None:
        if not _presents(request, settings.token):
            raise Refusal(
                401,
                "send http.token as `Authorization: Bearer TOKEN`, or in a browser as the password",
                {"WWW-Authenticate": 'Basic realm="deciban: any user name, and http.token as the password"'},
            )
    elif not settings.allow_unauthenticated:
        _check_host(request, "http.token")


def check_writing(settings: Http, request: web.Request) -> None:
    # A browser lets any page post anywhere, with any password that it remembers, but says which page it was.
    if request.headers.get("Origin", f"//{request.host}").partition("//")[2] != request.host:
        raise Refusal(403, "a web page of another origin may not post here")
    if settings.write_token is None:
        _check_host(request, "http.write_token")
    elif _presents(request, settings.token):
        raise Refusal(403, "http.token only reads: send http.write_token")
    elif not _presents(request, settings.write_token):
        raise Refusal(
            401, "send http.write_token as `Authorization: Bearer TOKEN`", {"WWW-Authenticate": "Bearer"}
        )


def _check_host(request: web.Request, key: str) -> None:
    """Any web site can point its name at 127.0.0.1, and so reach this server through a visitor's browser."""
    if not _is_loopback_header(request.host):
        raise Refusal(403, f"the Host header is not a loopback name: set {key} to serve other names")


def _presents(request: web.Request, token: str | None) -> bool:
    return token is not None and hmac.compare_digest(
        _digest(_presented_token(request)), _digest(token.encode())
    )


def _presented_token(request: web.Request) -> bytes:
    scheme, _, credentials = request.headers.get("Authorization", "").partition(" ")
    try:
        match scheme.lower():
            case "bearer":
                return credentials.strip().encode("ascii")
            case "basic":
                return base64.b64decode(credentials).partition(b":")[2]
    except ValueError:
        pass
    return b""


def _digest(token: bytes) -> bytes:
    """Digests have one length, so comparing them does not give away the token's."""
    return hashlib.sha256(token).digest()


@lru_cache(maxsize=8)  # parsing an address takes longer than scoring an event
def _is_loopback_header(host: str) -> bool:
    return is_loopback(re.sub(r":\d*$", "", host).strip("[]"))
