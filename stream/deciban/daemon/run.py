"""The one loop: poll, process, commit."""

import logging
import os
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack, closing, nullcontext

import msgspec

from deciban.config.schema import Config, Http
from deciban.daemon.address import advertised
from deciban.daemon.advice import Advisor
from deciban.daemon.callers import Callers
from deciban.daemon.concealing import conceal_stored
from deciban.daemon.connect import build_connector
from deciban.daemon.engine import Engine
from deciban.daemon.first_events import FirstEvents
from deciban.daemon.forecast import Forecast
from deciban.daemon.inbox import Inbox
from deciban.daemon.order import OrderCheck
from deciban.daemon.signals import stop_requests
from deciban.errors import NeedsConcealing
from deciban.garbage import rare_collections
from deciban.monitor.live import Monitor
from deciban.scoring.results import Results
from deciban.scoring.scorer import Scorer
from deciban_connectors.contract import Commit, Connector, Status

log = logging.getLogger(__name__)

LOG_SECONDS = 10.0
IDLE_LOG_SECONDS = 300.0

Server = Callable[
    [Http, Scorer, Monitor, Callable[[], Status], Inbox | None, bytes], AbstractContextManager[str]
]


def run(
    config: Config,
    *,
    connector: Connector | None = None,
    monitor: Monitor | None = None,
    serve: Server | None = None,
) -> Scorer:
    """Score until the input ends or a signal asks to stop."""
    with ExitStack() as stack:
        stopping = stack.enter_context(stop_requests())
        monitor = monitor or Monitor()
        monitor.follow(config.output.decisions)
        stack.enter_context(monitor.warnings.listening())
        connector = connector or build_connector(config)
        engine = Engine(config, connector.source_name)
        inbox = Inbox() if config.input.http else None
        if config.http and serve:
            secret = os.urandom(16)
            url = stack.enter_context(
                serve(config.http, engine.scorer, monitor, connector.status, inbox, secret)
            )
            engine.address = (advertised(config, url), secret) if config.input.topic else None
        stack.enter_context(rare_collections())
        while not stopping():
            try:
                return _run_once(connector, engine, monitor, config, inbox, stopping)
            except NeedsConcealing:
                conceal_stored(config, stopping)
    return engine.scorer


def _run_once(
    connector: Connector,
    engine: Engine,
    monitor: Monitor,
    config: Config,
    inbox: Inbox | None,
    stopping: Callable[[], bool],
) -> Scorer:
    with closing(connector):
        connector.open(engine, stopping)
        with nullcontext() if inbox is None else inbox.attended():
            _Loop(connector, engine, monitor, config, inbox).run(stopping)
        line = monitor.log_line(connector.status(), engine.scorer.state.open_cases)
    log.info("%s: %s", "stopped" if stopping() else "done", line)
    return engine.scorer


class _Loop:
    def __init__(
        self, connector: Connector, engine: Engine, monitor: Monitor, config: Config, inbox: Inbox | None
    ) -> None:
        self._connector = connector
        self._engine, self._state = engine, engine.scorer.state
        self._monitor = monitor
        self._advisor = Advisor(config)
        self._forecast = Forecast(config)
        self._order = OrderCheck(config)
        self._first_events = FirstEvents(config.fields, config.input.decimal)
        self._callers = None if inbox is None else Callers(inbox, self._first_events)
        self._decisions = dict.fromkeys(config.output.decisions, 0)
        self._logs_rejects = bool(config.input.topic and not config.output.rejects)
        self._reads_files = not config.input.topic
        self._logged_at = time.monotonic()
        self._logged_events = 0

    def run(self, stopping: Callable[[], bool]) -> None:
        """If it takes posts, it outlasts the input."""
        callers, left = self._callers, 0
        while not stopping() or (left and self._reads_files):  # a pipe's records would not come again
            most = None if callers is None else callers.most_records
            batch = self._connector.poll(self._engine.until(time.monotonic()), most)
            if callers is not None:
                batch = callers.wait(batch, len(self._state.partitions))
            elif batch is None:
                self._finish()
                return
            self._first_events.note(batch.records)
            now = time.monotonic()
            is_wanted, posts = (None, ()) if callers is None else (callers.turn(now), callers.posts())
            commit, results = self._engine.process(batch, now, posts, is_wanted)
            commit.is_awaited, scored = callers is not None, time.monotonic()
            is_stored, left = self._commit(commit, results), commit.left
            if callers is not None:
                callers.answer(batch, commit, is_stored, scored)
            self._log_progress()

    def _finish(self) -> None:
        commit, results = self._engine.finish()
        if _is_news(commit, results):
            self._commit(commit, results)
        self._first_events.warn()
        self._order.finish(self._state)

    def _commit(self, commit: Commit, results: Results) -> bool:
        self._order.note(results)
        started = time.monotonic()
        if (is_stored := self._connector.commit(commit)) and _is_news(commit, results):
            self._note(results, started)
        return is_stored

    def _note(self, results: Results, started: float) -> None:
        now, monitor = time.monotonic(), self._monitor
        monitor.record(results, now - started, self._state.now)
        decisions = self._decisions | results.decisions
        monitor.watch.observe(results.watched, decisions, self._state.learner, self._state.derivations)
        for _, _, reject, _ in results.rejected if self._logs_rejects else ():
            log.warning("rejected: %s", msgspec.json.encode(reject).decode(), extra={"reject": True})
        self._advisor.note(results, self._state, now)
        self._forecast.note(results, self._state)

    def _log_progress(self) -> None:
        now, events = time.monotonic(), self._monitor.events
        if now - self._logged_at >= (LOG_SECONDS if events > self._logged_events else IDLE_LOG_SECONDS):
            log.info("%s", self._monitor.log_line(self._connector.status(), self._state.open_cases))
            self._logged_at, self._logged_events = now, events


def _is_news(commit: Commit, results: Results) -> bool:
    return bool(commit) or any(results.counts().values())
