"""A request's body: one record or a list, within the limits."""

import asyncio
from contextlib import nullcontext

import msgspec
from aiohttp import web
from aiohttp.http import HttpProcessingError

from deciban.events.limits import MAX_RECORD_BYTES
from deciban.web.refusal import Refusal

MAX_EVENTS = 1000
BODY_SECONDS = 10.0
_STATUSES = {"not_json": 400, "closed_id": 409, "contradicting_label": 409, "late_label": 409}


async def read_body(request: web.Request) -> bytes:
    too_large = Refusal(413, f"the body is over the limit of {MAX_RECORD_BYTES:,} bytes", cause="too_large")
    if (request.content_length or 0) > MAX_RECORD_BYTES:
        raise too_large
    if request.headers.get("Content-Encoding", "identity") != "identity":
        raise Refusal(415, "send the body uncompressed")
    try:
        async with nullcontext() if request.content.is_eof() else asyncio.timeout(BODY_SECONDS):
            return (await request.read()).removeprefix(b"\xef\xbb\xbf")
    except web.HTTPRequestEntityTooLarge:
        raise too_large from None
    except TimeoutError:
        raise Refusal(408, f"the body did not arrive within {BODY_SECONDS:g} seconds") from None
    except (ConnectionError, web.RequestPayloadError, HttpProcessingError):
        raise Refusal(400, "the body was cut short or is badly framed") from None


def is_list(body: bytes) -> bool:
    return body.lstrip().startswith(b"[")


def split(body: bytes) -> list[bytes]:
    if not is_list(body):
        return [body]
    try:
        values = msgspec.json.decode(body, type=list[msgspec.Raw])
    except msgspec.DecodeError as error:
        raise Refusal(400, f"the body is not JSON: {error}", cause="not_json") from None
    except RecursionError:
        raise Refusal(422, "the body is nested too deeply", cause="too_deep") from None
    if len(values) > MAX_EVENTS:
        raise Refusal(413, f"a list holds at most {MAX_EVENTS:,} events", cause="too_large")
    return list(map(bytes, values))


def joined(values: list[bytes]) -> bytes:
    """A body that `split` turns into these."""
    return values[0] if len(values) == 1 else b"[%b]" % b",".join(values)


def unusable(body: bytes, index: int, cause: str, message: str) -> Refusal:
    """A list is refused whole for one of its records."""
    place = f"event {index}: " if is_list(body) else ""
    return Refusal(_STATUSES.get(cause, 422), f"{place}{message}", cause=cause)
