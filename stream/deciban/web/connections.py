"""Bounds on clients' connections, which use the same file descriptors as the stream.

aiohttp limits neither their number nor how long a request's headers or a response may take.
"""

import asyncio
import math
import socket
import time
from collections.abc import Container
from contextlib import ExitStack

from aiohttp import web

MAX_CONNECTIONS = 256
QUEUED_CONNECTIONS = 1024  # in the kernel, while there is no room
GRACE_SECONDS = 0.5  # for a client to send its request, before another may take its place
_PAUSE_SECONDS = 0.005
REQUEST_SECONDS = 75.0  # longer than the minute for which proxies keep an idle connection


class Connections:
    """Those that are `posting` wait for a commit, so are not idle."""

    def __init__(self, runner: web.AppRunner, posting: Container[web.RequestHandler]) -> None:
        self._runner, self._posting = runner, posting
        self._last_request: dict[web.RequestHandler, float] = {}

    @property
    def _server(self) -> web.Server:
        assert self._runner.server is not None
        return self._runner.server

    async def accept(self, listener: socket.socket) -> None:
        """Makes room by closing the idlest, so that slow clients cannot lock out a health check."""
        loop = asyncio.get_running_loop()
        listener.setblocking(False)
        while True:
            try:
                client, _ = await loop.sock_accept(listener)
                with ExitStack() as stack:
                    stack.enter_context(client)
                    await self._make_room()
                    _, connection = await loop.connect_accepted_socket(self._server, client)
                    stack.pop_all()
                self._last_request[connection] = time.monotonic()
            except OSError:  # the client has gone, or no descriptor is free
                await asyncio.sleep(_PAUSE_SECONDS)

    async def _make_room(self) -> None:
        while len(connections := [it for it in self._server.connections if it.transport]) >= MAX_CONNECTIONS:
            idlest = min(
                connections, key=lambda it: math.inf if it in self._posting else self._idle_since(it)
            )
            if is_idle := time.monotonic() - self._idle_since(idlest) > GRACE_SECONDS:
                _close(idlest)
            await asyncio.sleep(0 if is_idle else _PAUSE_SECONDS)

    async def saw_request(self, request: web.Request, response: web.StreamResponse) -> None:
        """In a crowd it closes the connection with the answer, lest it be closed amid the next request."""
        self._last_request[request.protocol] = time.monotonic()
        if len(self._server.connections) > MAX_CONNECTIONS * 5 // 8:
            response.force_close()
            response.headers["Connection"] = "close"

    def close_overdue(self) -> None:
        """Call this about once a second."""
        self._last_request = {each: self._idle_since(each) for each in self._server.connections}
        for connection, since in self._last_request.items():
            if time.monotonic() - since > REQUEST_SECONDS:
                _close(connection)

    def _idle_since(self, connection: web.RequestHandler) -> float:
        return self._last_request.setdefault(connection, time.monotonic())


def _close(connection: web.RequestHandler) -> None:
    if connection.transport is not None:
        connection.transport.abort()
