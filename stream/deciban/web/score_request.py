"""`POST /v1/score`: from the request's body to its scores."""

import asyncio
from collections.abc import Iterator
from contextlib import nullcontext
from operator import attrgetter
from typing import Any

import msgspec
from aiohttp import web
from aiohttp.http import HttpProcessingError
from msgspec import UNSET, Struct, UnsetType

from deciban.events.limits import MAX_RECORD_BYTES
from deciban.events.rejects import Rejected
from deciban.scoring.scorer import Scorer
from deciban.web.refusal import Refusal

MAX_EVENTS = 1000
BODY_SECONDS = 10.0


class Answer(Struct, omit_defaults=True):
    """A score, without the fields that place a record in a stream."""

    id: str | None
    probability: float
    log_odds: float
    prior: float
    model_version: int
    reasons: list[Any]
    decision: str | UnsetType | None = UNSET
    let_through: str | None = None
    copied: dict[str, Any] | None = None
    name: str | None = None


_answered_fields = attrgetter(*Answer.__struct_fields__)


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


def scores(scorer: Scorer, body: bytes) -> Iterator[Answer]:
    """One event at each step. A list is refused whole for one bad event."""
    listed = is_list(body)
    for index, text in enumerate(_split(body) if listed else [body]):
        try:
            yield Answer(*_answered_fields(scorer.peek(bytes(text))))
        except Rejected as error:
            place = f"event {index}: " if listed else ""
            status = 400 if error.cause == "not_json" else 422
            raise Refusal(status, f"{place}{error}", cause=error.cause) from None


def _split(body: bytes) -> list[msgspec.Raw]:
    try:
        events = msgspec.json.decode(body, type=list[msgspec.Raw])
    except msgspec.DecodeError as error:
        raise Refusal(400, f"the body is not JSON: {error}", cause="not_json") from None
    except RecursionError:
        raise Refusal(422, "the body is nested too deeply", cause="too_deep") from None
    if len(events) > MAX_EVENTS:
        raise Refusal(413, f"a list holds at most {MAX_EVENTS:,} events", cause="too_large")
    return events
