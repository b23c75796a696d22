"""The HTTP server's life, on a thread of its own."""

import asyncio
import logging
import os
import socket
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from aiohttp import web

from deciban.config.schema import Http
from deciban.daemon.inbox import Inbox
from deciban.errors import DecibanError
from deciban.monitor.live import Monitor
from deciban.scoring.scorer import Scorer
from deciban.web.connections import QUEUED_CONNECTIONS, Connections
from deciban.web.routes import Routes
from deciban_connectors.contract import Status

log = logging.getLogger(__name__)

# aiohttp logs a malformed request with its headers, and one of them may be the token.
_SILENT = logging.Logger("aiohttp", logging.CRITICAL + 1)
_TICK_SECONDS = 1.0
# The server gives up the GIL at each system call, a few times a request, and a busy stream keeps it for
# this long. Python's own 5 ms would be most of a request's time.
_SWITCH_SECONDS = 0.0005


@contextmanager
def serving(
    settings: Http,
    scorer: Scorer,
    monitor: Monitor,
    status: Callable[[], Status],
    inbox: Inbox | None = None,
    secret: bytes = b"",
) -> Iterator[str]:
    """Serves while the block runs, and gives the server's URL. Other workers' calls need the `secret`."""
    with _listen(settings) as listener, _quick_switches():
        loop, stop = asyncio.SelectorEventLoop(), asyncio.Event()
        routes = Routes(settings, scorer, monitor, status, inbox, secret)

        def serve() -> None:
            with asyncio.Runner(loop_factory=lambda: loop) as runner:
                runner.run(_serve(listener, routes, stop))

        thread = threading.Thread(target=serve, name="http")
        host = f"[{settings.host}]" if ":" in settings.host else settings.host
        url = f"http://{host}:{listener.getsockname()[1]}/"
        log.info("serving %s", url)
        thread.start()
        try:
            yield url
        finally:
            loop.call_soon_threadsafe(stop.set)
            thread.join()


@contextmanager
def _quick_switches() -> Iterator[None]:
    usual = sys.getswitchinterval()
    sys.setswitchinterval(_SWITCH_SECONDS)
    try:
        yield
    finally:
        sys.setswitchinterval(usual)


def _listen(settings: Http) -> socket.socket:
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    try:
        address = socket.getaddrinfo(settings.host, settings.port, family, socket.SOCK_STREAM)[0][4]
    except (OSError, UnicodeError):
        raise DecibanError(
            f"http.host must be an address or a known name, with no port: {settings.host}"
        ) from None
    try:
        return socket.create_server(address, family=family, backlog=QUEUED_CONNECTIONS)
    except OSError as error:
        raise DecibanError(
            f"cannot listen on {settings.host} port {settings.port}: {os.strerror(error.errno or 0)}"
        ) from None


async def _serve(listener: socket.socket, routes: Routes, stop: asyncio.Event) -> None:
    application = routes.application()
    runner = web.AppRunner(
        application, access_log=None, logger=_SILENT, auto_decompress=False, shutdown_timeout=1.0
    )
    connections = Connections(runner, routes.posting)
    application.on_response_prepare.append(connections.saw_request)
    await runner.setup()
    accepting = asyncio.create_task(connections.accept(listener))
    try:
        while not stop.is_set():
            routes.tick()
            connections.close_overdue()
            with suppress(TimeoutError):
                await asyncio.wait_for(stop.wait(), _TICK_SECONDS)
    finally:
        accepting.cancel()
        await runner.cleanup()
        await routes.close()
