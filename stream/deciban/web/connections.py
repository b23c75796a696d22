"""Bounds on clients' connections, which use the same file descriptors as the stream.

aiohttp limits neither their number nor how long a request's headers or a response may take.
"""

import time
from collections.abc import Container

from aiohttp import web

MAX_CONNECTIONS = 256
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

    def accept(self) -> web.RequestHandler:
        """Makes room by closing the idlest, so that slow clients cannot lock out a health check."""
        connections = self._server.connections
        if (excess := len(connections) + 1 - MAX_CONNECTIONS) > 0:
            idle = [connection for connection in connections if connection not in self._posting]
            for connection in sorted(idle, key=self._idle_since)[:excess]:
                _close(connection)
        return self._server()

    async def saw_request(self, request: web.Request, _: web.StreamResponse) -> None:
        self._last_request[request.protocol] = time.monotonic()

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
