"""The one loop: poll, process, commit."""

import gc
import logging
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

from deciban.config.schema import Config
from deciban.daemon.connect import build_connector
from deciban.daemon.engine import Engine
from deciban.daemon.signals import stop_requests
from deciban.monitor.live import LATEST_SCORES, Monitor
from deciban.scoring.results import Results
from deciban_connectors.contract import Commit, Connector

log = logging.getLogger(__name__)

LOG_SECONDS = 10.0
IDLE_LOG_SECONDS = 300.0


def run(config: Config, *, connector: Connector | None = None, monitor: Monitor | None = None) -> Engine:
    """Score until the input ends or a signal asks to stop."""
    connector = connector or build_connector(config)
    monitor = monitor or Monitor()
    engine = Engine(config, connector.source_name)
    with ExitStack() as stack:
        stopping = stack.enter_context(stop_requests())
        if config.http:
            from deciban.web.server import serving

            stack.enter_context(serving(config.http, engine, monitor, connector.status))
        stack.callback(connector.close)
        connector.open(engine, stopping)
        stack.enter_context(_rare_collections())
        _loop(connector, engine, monitor, stopping)
        log.info("%s: %s", "stopped" if stopping() else "done", monitor.log_line(connector.status()))
    return engine


def _loop(connector: Connector, engine: Engine, monitor: Monitor, stopping: Callable[[], bool]) -> None:
    logged_at, logged_events = time.monotonic(), 0
    while not stopping():
        batch = connector.poll()
        now = time.monotonic()
        if batch is None:
            commit, results = engine.finish()
            if commit.rejects:
                _commit(connector, monitor, commit, results)
            return
        commit, results = engine.process(batch, now)
        _commit(connector, monitor, commit, results)
        if now - logged_at >= (LOG_SECONDS if monitor.events > logged_events else IDLE_LOG_SECONDS):
            log.info("%s", monitor.log_line(connector.status()))
            logged_at, logged_events = now, monitor.events


def _commit(connector: Connector, monitor: Monitor, commit: Commit, results: Results) -> None:
    started = time.perf_counter()
    if connector.commit(commit) and (results.events or commit != Commit()):
        seconds = time.perf_counter() - started
        latest = [score for _, _, score in commit.scores[-LATEST_SCORES:]]
        counts = results.counts()
        monitor.record(counts, results.causes, results.probabilities, results.answers, latest, seconds)


@contextmanager
def _rare_collections() -> Iterator[None]:
    """A batch makes thousands of objects and no cycles, and a full collection visits every case."""
    thresholds = gc.get_threshold()
    gc.set_threshold(100_000, *thresholds[1:])
    try:
        yield
    finally:
        gc.set_threshold(*thresholds)
