"""What the server answers."""

import logging
from collections.abc import Callable
from typing import Any

import msgspec
import yaml
from aiohttp import web
from aiohttp.typedefs import Handler
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest

from deciban.config.schema import Http
from deciban.daemon.inbox import Inbox
from deciban.events.limits import MAX_RECORD_BYTES
from deciban.monitor.live import Monitor
from deciban.scoring.scorer import Scorer
from deciban.web import bodies
from deciban.web.access import check_reading, check_writing
from deciban.web.case_request import CaseFinder
from deciban.web.dashboard import Dashboard
from deciban.web.events_request import STEPS, Poster
from deciban.web.metrics import build_registry
from deciban.web.page import asset, render_page
from deciban.web.peers import PREFIX, SIGNATURE, Peers
from deciban.web.refusal import Refusal, unavailable
from deciban.web.score_request import Previews
from deciban.web.turns import Turns
from deciban.web.weights_request import WeightPages, requested_feature
from deciban_connectors.contract import Status

log = logging.getLogger(__name__)

_WRITING = "/v1/events"
# The page states the rest of its policy itself, so that a report has it too.
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Server": "deciban",
    "X-Content-Type-Options": "nosniff",
}


class Routes:
    def __init__(
        self,
        settings: Http,
        scorer: Scorer,
        monitor: Monitor,
        status: Callable[[], Status],
        inbox: Inbox | None,
        secret: bytes,
    ) -> None:
        self._settings = settings
        self.posting: set[web.RequestHandler] = set()  # the connections that wait for a commit
        self._was_ready = False
        self._status = status
        self._turns = Turns(scorer.state.lock)
        self._peers = Peers(settings, scorer.state, secret)
        self._previews = Previews(scorer, self._turns, self._peers)
        self._cases = CaseFinder(scorer, self._turns, self._peers)
        self._poster = None if inbox is None else Poster(scorer, inbox, self._peers)
        self._registry = build_registry(scorer.state, monitor, status)
        self._page = render_page()
        self._openapi = yaml.safe_load(asset("openapi.yaml"))
        self._dashboard = Dashboard(scorer, monitor, status, self._turns)
        self._weight_pages = WeightPages(scorer.state, self._turns)

    def application(self) -> web.Application:
        application = web.Application(middlewares=[self._guard], client_max_size=MAX_RECORD_BYTES + 1)
        application.add_routes(
            [
                web.post(_WRITING, self._post),
                web.post("/v1/score", self._score),
                web.get("/v1/cases/{id:(?s:.+)}", self._case),
                web.post(PREFIX + "{question}", self._answer_peer),
                web.get("/v1/weights", self._weights),
                web.get("/openapi.json", self._describe),
                web.get("/healthz", self._health),
                web.get("/readyz", self._readiness),
                web.get("/metrics", self._metrics),
                web.get("/", self._show_page),
                web.get("/page/overview", self._overview),
                web.get("/page/features", self._features),
                web.get("/page/feature", self._feature),
                web.get("/page/case", self._story),
            ]
        )
        return application

    def tick(self) -> None:
        """Call this about once a second."""
        self._was_ready |= self._status().ready
        self._turns.refuse_overdue()
        self._dashboard.sample()
        self._weight_pages.forget_old_cursors()

    async def close(self) -> None:
        self._turns.close()
        await self._peers.close()

    @web.middleware
    async def _guard(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        response: web.StreamResponse
        is_peer = False
        try:
            if request.path.startswith(PREFIX) and SIGNATURE in request.headers:
                self._peers.check(request, await bodies.read_body(request))
                is_peer = True
            elif request.path.startswith(PREFIX):
                self._peers.check(request, b"")
            elif request.path == _WRITING and self._poster is not None:
                check_writing(self._settings, request)
            else:
                check_reading(self._settings, request)
            response = await handler(request)
        except Refusal as refusal:
            response = _json(refusal.body, refusal.status, refusal.headers)
        except web.HTTPException as error:
            allowed = {"Allow": error.headers["Allow"]} if "Allow" in error.headers else None
            response = _json(
                {"error": f"{error.reason}: /openapi.json lists the routes"}, error.status, allowed
            )
        except Exception:
            log.exception("%s %s failed", request.method, request.path)
            response = _json({"error": "internal error: see the daemon's log"}, 500)
        response.headers.update(_HEADERS)
        if is_peer and isinstance(response, web.Response):
            self._peers.sign(request, response)
        return response

    async def _score(self, request: web.Request) -> web.Response:
        body = await bodies.read_body(request)
        self._require_ready()
        return _json(await self._previews.score(body))

    async def _post(self, request: web.Request, step: str | None = None) -> web.Response:
        if (poster := self._poster) is None:
            raise Refusal(404, "this daemon takes no posts: set input.http")
        body = await bodies.read_body(request)
        self._require_ready()
        self.posting.add(request.protocol)
        try:
            return _json(await (poster.post(body) if step is None else poster.post_for_peer(step, body)))
        finally:
            self.posting.discard(request.protocol)

    async def _case(self, request: web.Request) -> web.Response:
        self._require_ready()
        return _json(await self._cases.find(request.match_info["id"]))

    async def _answer_peer(self, request: web.Request) -> web.Response:
        if (question := request.match_info["question"]) in STEPS:
            return await self._post(request, question)
        self._require_ready()
        answer = self._cases.find_for_peer if question == "case" else self._previews.score_for_peer
        return _json(await answer(await bodies.read_body(request)))

    async def _weights(self, request: web.Request) -> web.Response:
        self._require_ready()
        return _json(await self._weight_pages.page(request))

    async def _describe(self, _: web.Request) -> web.Response:
        return _json(self._openapi)

    async def _health(self, _: web.Request) -> web.Response:
        if problem := self._status().problem:
            raise unavailable(problem)
        return _json({"status": "ok"})

    async def _readiness(self, _: web.Request) -> web.Response:
        self._require_ready()
        self._was_ready |= self._status().ready
        if self._poster is not None and not self._was_ready:
            raise unavailable("not ready for posts: restoring the partitions")
        return _json({"status": "ok"})

    async def _metrics(self, _: web.Request) -> web.Response:
        return web.Response(
            body=generate_latest(self._registry), headers={"Content-Type": CONTENT_TYPE_PLAIN_0_0_4}
        )

    async def _show_page(self, _: web.Request) -> web.Response:
        return web.Response(body=self._page, content_type="text/html", charset="utf-8")

    async def _overview(self, _: web.Request) -> web.Response:
        return _json(await self._dashboard.overview())

    async def _features(self, request: web.Request) -> web.Response:
        return _json(await self._dashboard.features(request.query.get("search", "")))

    async def _feature(self, request: web.Request) -> web.Response:
        feature = requested_feature(request)
        if feature is None:
            raise Refusal(400, "feature is required")
        kind, search = request.query.get("kind", ""), request.query.get("search", "")
        return _json(await self._dashboard.feature(feature, kind, search))

    async def _story(self, request: web.Request) -> web.Response:
        self._require_ready()
        return _json(self._dashboard.story(await self._cases.find(request.query.get("id", ""))))

    def _require_ready(self) -> None:
        """Once it has had a model, a worker answers through every rebalance and outage."""
        status = self._status()
        if not (status.ready or status.has_state):
            raise unavailable("not ready: restoring the state or joining the group")


def _json(content: Any, status: int = 200, headers: dict[str, str] | None = None) -> web.Response:
    body = msgspec.json.encode(content) + b"\n"  # for a terminal
    return web.Response(body=body, status=status, headers=headers, content_type="application/json")
