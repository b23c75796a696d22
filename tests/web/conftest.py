import json
import shutil
from contextlib import ExitStack
from types import SimpleNamespace

import pytest

from deciban.cli import main
from deciban.config import load_config
from deciban.daemon.engine import Engine
from deciban.monitor.live import Monitor
from deciban.web.server import serving
from deciban_connectors.contract import Status
from tests.broker.cluster import DEADLINE
from tests.web.harness import Client, Daemon, payments

# Each canvas lists the `texts` that were drawn on it.
NOTE_TEXTS = """{
  const fillText = CanvasRenderingContext2D.prototype.fillText;
  CanvasRenderingContext2D.prototype.fillText = function (text, ...place) {
    (this.canvas.texts ??= []).push(text);
    fillText.call(this, text, ...place);
  };
}"""


@pytest.fixture
def start(tmp_path):
    """Starts a daemon for one test."""
    with ExitStack() as stack:
        yield lambda **sections: stack.enter_context(Daemon(tmp_path, **sections))


@pytest.fixture(scope="session")
def history():
    return list(payments(2000))


@pytest.fixture(scope="session")
def daemon(tmp_path_factory, history):
    """It has learned the history. Tests share it, so they only read from it."""
    with Daemon(tmp_path_factory.mktemp("daemon")) as daemon:
        daemon.feed(history)
        yield daemon


@pytest.fixture
def server():
    """A server in this process: its `client`, and a `state`, a `monitor` and a `status` to steer."""
    config = load_config(None, {"input": {"file": "-"}, "http": {"port": 0}})
    scorer = Engine(config).scorer
    held = SimpleNamespace(state=scorer.state, monitor=Monitor(), status=Status(ready=True))
    with serving(config.http, scorer, held.monitor, lambda: held.status) as url:
        held.client = Client(url)
        yield held


@pytest.fixture
def report(tmp_path):
    """Evaluates events, or the text of a table, and gives the report's address."""

    def report(events, *options, name="events.jsonl"):
        text = events if isinstance(events, str) else "".join(json.dumps(event) + "\n" for event in events)
        (tmp_path / name).write_text(text)
        assert (
            main(["evaluate", str(tmp_path / name), "--report", str(tmp_path / "report.html"), *options]) == 0
        )
        return (tmp_path / "report.html").as_uri()

    return report


@pytest.fixture(scope="module")  # no wider: while it lasts, Playwright runs an event loop in this thread
def browser():
    program = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if program is None:
        pytest.skip("the page is tested in Chromium, which is not on the PATH")
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=1000 * DEADLINE)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, timeout=1000 * DEADLINE)


@pytest.fixture
def page(browser):
    """A tab that lists its `requests`, and fails the test on a script error or a breach of the policy."""
    tab, errors = browser.new_page(), []
    tab.set_default_timeout(1000 * DEADLINE)
    tab.add_init_script(NOTE_TEXTS)
    tab.requests = []
    tab.on("request", lambda request: tab.requests.append(request.url))
    tab.on("pageerror", lambda error: errors.append(error))
    tab.on("console", lambda message: errors.append(message.text) if message.type == "error" else None)
    yield tab
    tab.close()
    assert [error for error in errors if "Failed to load resource" not in str(error)] == []
