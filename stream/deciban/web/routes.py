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
from deciban.events.limits import MAX_RECORD_BYTES
from deciban.monitor.live import Monitor
from deciban.scoring.scorer import Scorer
from deciban.web import score_request
from deciban.web.access import check_access
from deciban.web.dashboard import Dashboard
from deciban.web.metrics import build_registry
from deciban.web.page import asset, render_page
from deciban.web.refusal import Refusal, unavailable
from deciban.web.turns import Turns
from deciban.web.weights_request import WeightPages, requested_feature
from deciban_connectors.contract import Status

log = logging.getLogger(__name__)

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
        self, settings: Http, scorer: Scorer, monitor: Monitor, status: Callable[[], Status]
    ) -> None:
        self._settings = settings
        self._scorer = scorer
        self._status = status
        self._turns = Turns(scorer.state.lock)
        self._registry = build_registry(scorer.state, monitor, status)
        self._page = render_page()
        self._openapi = yaml.safe_load(asset("openapi.yaml"))
        self._dashboard = Dashboard(scorer.state, monitor, status, self._turns)
        self._weight_pages = WeightPages(scorer.state, self._turns)

    def application(self) -> web.Application:
        application = web.Application(middlewares=[self._guard], client_max_size=MAX_RECORD_BYTES + 1)
        application.add_routes(
            [
                web.post("/v1/score", self._score),
                web.get("/v1/weights", self._weights),
                web.get("/openapi.json", self._describe),
                web.get("/healthz", self._health),
                web.get("/readyz", self._readiness),
                web.get("/metrics", self._metrics),
                web.get("/", self._show_page),
                web.get("/page/overview", self._overview),
                web.get("/page/features", self._features),
                web.get("/page/feature", self._feature),
            ]
        )
        return application

    def tick(self) -> None:
        """Call this about once a second."""
        self._turns.refuse_overdue()
        self._dashboard.sample()
        self._weight_pages.forget_old_cursors()

    def close(self) -> None:
        self._turns.close()

    @web.middleware
    async def _guard(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        response: web.StreamResponse
        try:
            check_access(self._settings, request)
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
        return response

    async def _score(self, request: web.Request) -> web.Response:
        body = await score_request.read_body(request)
        self._require_ready()
        scores = await self._turns.collect(score_request.scores(self._scorer, body))
        return _json(scores if score_request.is_list(body) else scores[0])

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

    def _require_ready(self) -> None:
        """Once it has had a model, a worker answers through every rebalance and outage."""
        status = self._status()
        if not (status.ready or status.has_state):
            raise unavailable("not ready: restoring the state or joining the group")


def _json(content: Any, status: int = 200, headers: dict[str, str] | None = None) -> web.Response:
    body = msgspec.json.encode(content)
    return web.Response(body=body, status=status, headers=headers, content_type="application/json")
