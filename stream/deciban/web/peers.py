"""Calls between the workers of a group.

Each worker leaves its address and a secret of its own in the shared state. A call and its answer are signed
with the callee's secret and the config's tokens, so no token is sent, and none can reach the wrong process.
"""

import asyncio
import hmac
from typing import Any

import aiohttp
import msgspec
from aiohttp import web

from deciban.config.schema import Http
from deciban.scoring.forwarding import Owner
from deciban.scoring.state.worker import State
from deciban.web.refusal import Refusal, unavailable

PREFIX = "/peer/"
SIGNATURE = "Deciban-Signature"
_CONNECTIONS_A_PEER = 32


class Unreachable(Exception):
    """The message is for the caller. The call may have had its effect."""


class Peers:
    def __init__(self, settings: Http, state: State, secret: bytes) -> None:
        self._tokens = f"{settings.token} {settings.write_token}".encode()
        self._state, self._secret = state, secret
        self._session: aiohttp.ClientSession | None = None

    def partition_count(self) -> int:
        """A worker that stands by knows it only from the others."""
        owners = self._state.forwarded.owners.values()
        return max([self._state.partition_count, *(owner.partition_count for owner in owners)])

    def others(self) -> dict[int, Owner]:
        """By partition."""
        owners, own = self._state.forwarded.owners, self._state.partitions
        return {
            number: it for number, it in owners.items() if number not in own and it.secret != self._secret
        }

    async def ask(self, owner: Owner, question: str, body: bytes, seconds: float) -> Any:
        """Its refusal is raised as this worker's own."""
        if self._session is None:
            connector = aiohttp.TCPConnector(limit=0, limit_per_host=_CONNECTIONS_A_PEER)
            self._session = aiohttp.ClientSession(connector=connector, auto_decompress=False)
        signature = self._sign(owner.secret, question, body)
        try:
            async with (
                asyncio.timeout(seconds),
                self._session.post(
                    owner.url + PREFIX + question,
                    data=body,
                    headers={SIGNATURE: signature},
                    allow_redirects=False,
                ) as response,
            ):
                claimed = response.headers.get(SIGNATURE, "")
                answer = await response.read() if claimed else b""
        except (aiohttp.ClientError, TimeoutError):
            raise Unreachable(f"the worker at {owner.url} does not answer: see http.advertise") from None
        if not _is_same(claimed, self._sign(owner.secret, f"{signature} {response.status}", answer)):
            raise Unreachable(
                f"the server at {owner.url} is not the worker that gave that address, or has other tokens: "
                "see http.host and http.advertise"
            )
        content = msgspec.json.decode(answer)
        if response.status == 503:
            raise unavailable(content["error"])
        if response.status != 200:
            raise Refusal(response.status, content["error"], cause=content.get("cause"))
        return content

    async def ask_all(self, question: str, body: bytes, seconds: float) -> list[Any]:
        """The answers of those that give one."""

        async def ask(owner: Owner) -> Any:
            try:
                return await self.ask(owner, question, body, seconds)
            except (Unreachable, Refusal):
                return None

        answers = await asyncio.gather(*map(ask, dict.fromkeys(self.others().values())))
        return [answer for answer in answers if answer is not None]

    def check(self, request: web.Request, body: bytes) -> None:
        wanted = self._sign(self._secret, request.path.removeprefix(PREFIX), body)
        if not (self._secret and _is_same(request.headers.get(SIGNATURE, ""), wanted)):
            raise Refusal(403, "this route is for the other workers of the group")

    def sign(self, request: web.Request, response: web.Response) -> None:
        """Only for a call that has passed `check`."""
        assert isinstance(response.body, bytes)
        about = f"{request.headers[SIGNATURE]} {response.status}"
        response.headers[SIGNATURE] = self._sign(self._secret, about, response.body)

    async def close(self) -> None:
        if self._session is not None:
            await self._session.close()

    def _sign(self, secret: bytes, about: str, body: bytes) -> str:
        return hmac.digest(secret + self._tokens, b"%b\n%b" % (about.encode(), body), "sha256").hex()


def _is_same(claimed: str, wanted: str) -> bool:
    return hmac.compare_digest(claimed.encode(errors="replace"), wanted.encode())
