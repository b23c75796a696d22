"""The live page and the report, in headless Chromium."""

import json

import pytest
from playwright.sync_api import expect
from sklearn.metrics import log_loss, precision_score, recall_score

from deciban.cli import main
from deciban_connectors.contract import Status
from tests.web.harness import TOKEN, payments, trained

pytestmark = pytest.mark.browser

NAME = '</script><img src=x onerror="document.title=1">&amp; #$style'
TWIN = "<!--<script>\u2028' \\"
VALUE = "<svg onload=alert(1)><u>$report</u>"
MARKUP = [
    {"id": f"<u>{n}</u>", NAME: VALUE if n % 3 else "b", TWIN: n % 3 > 0, "label": n % 3 > 0 and n % 10 > 0}
    for n in range(600)
]


@pytest.fixture
def report(tmp_path):
    def report(events, name="events.jsonl"):
        (tmp_path / name).write_text("".join(json.dumps(event) + "\n" for event in events))
        assert main(["evaluate", str(tmp_path / name), "--report", str(tmp_path / "report.html")]) == 0
        return (tmp_path / "report.html").as_uri()

    return report


def figure(page, name):
    return page.locator(".tile").filter(has=page.get_by_text(name, exact=True)).locator(".figure")


def pick(page, feature):
    page.locator("#features button").filter(has=page.get_by_title(feature, exact=True)).click()
    expect(page.locator("#feature-name")).to_have_text(f"Weights of {feature}")


def published(daemon):
    return [json.loads(line)["probability"] for line in daemon.output.splitlines()]


@pytest.mark.parametrize("kind", ["live", "report"])
def test_it_shows_the_quality_and_what_was_learned(page, daemon, history, report, kind):
    page.goto(url := daemon.url if kind == "live" else report(history))
    loss = log_loss([event["label"] for event in history], published(daemon))
    expect(figure(page, "Log loss")).to_have_text(f"{loss:.3f}")
    expect(page.locator("#loss path.line")).to_have_count(2)
    assert page.locator("#calibration circle").count() >= 5
    assert page.locator("#duplicates tbody bdi").all_inner_texts()[:2] == ["country", "region"]

    weights = trained(history).weights()
    pick(page, "amount")
    expect(page.locator("#feature circle")).to_have_count(sum(row.feature == "amount" for row in weights))
    pick(page, "country")
    row = next(row for row in weights if row.value == "XX")
    words = f"XX +{row.log_odds:.2f} {row.positives:.0f} yes, {row.negatives:.0f} no"
    expect(page.locator("#feature .bar-row").first).to_have_text(words, use_inner_text=True)
    assert all(request.startswith(url) for request in page.requests)


def test_the_live_page_follows_the_stream_and_says_when_the_daemon_is_gone(page, start):
    daemon = start()
    page.goto(daemon.url)
    expect(page.locator("#loss")).to_contain_text("No labels yet")
    daemon.feed([*payments(200), b"oops", {"id": "newest", "country": "XX"}])
    expect(figure(page, "Labels learned")).to_have_text("200")
    expect(figure(page, "Rejected")).to_have_text("1")
    newest = page.locator("#scores tbody tr").first
    expect(newest).to_contain_text(f"newest{published(daemon)[-1]:.1%}")
    expect(newest).to_contain_text("country = XX")
    daemon.process.terminate()
    expect(page.get_by_role("status")).to_have_text("Not connected")


def test_the_live_page_shows_the_lag_and_a_stall(page, server):
    server.status = Status(ready=True, lag=420, problem="<u>events</u> is stalled")
    page.goto(server.client.url)
    expect(page.get_by_role("status")).to_have_text("Unhealthy")
    expect(page.locator("#notes")).to_have_text("<u>events</u> is stalled")
    expect(figure(page, "Lag")).to_have_text("420")


def test_a_browser_gives_the_token_as_its_password(page, start):
    daemon = start(http={"token": TOKEN})
    daemon.feed(payments(10))
    page.goto(daemon.url.replace("//", f"//anyone:{TOKEN}@"))
    expect(figure(page, "Labels learned")).to_have_text("10")
    assert TOKEN not in page.content()


@pytest.mark.parametrize("kind", ["live", "report"])
def test_markup_in_names_and_values_stays_text(page, start, report, kind):
    if kind == "live":
        (daemon := start()).feed(MARKUP)
        page.goto(daemon.url)
        expect(page.locator("#scores")).to_contain_text("<u>599</u>")
        expect(page.locator("#scores")).to_contain_text(f"{NAME} = {VALUE}")
    else:
        page.goto(report([*MARKUP, {"a": 1, "label": "<u>maybe"}], "<u>&.jsonl"))
        expect(page).to_have_title("<u>&.jsonl · deciban")
        expect(page.locator("#notes")).to_contain_text("<u>maybe")
    pick(page, NAME)
    expect(page.locator("#feature bdi")).to_have_text([VALUE, "b"])
    assert set(page.locator("#duplicates bdi").all_text_contents()) == {NAME, TWIN}
    assert (page.locator("img, u, [onload]").count(), page.locator("script").count()) == (0, 2)


def test_the_report_has_precision_and_recall_by_threshold(page, daemon, history, report):
    page.goto(report(history))
    labels, flagged = [event["label"] for event in history], [p >= 0.3 for p in published(daemon)]
    caught = sum(label and flag for label, flag in zip(labels, flagged, strict=True))
    shares = [f"{score(labels, flagged):.1%}" for score in (precision_score, recall_score)]
    row = page.locator("#thresholds tr").filter(has=page.get_by_text("30%", exact=True))
    expect(row.locator("td")).to_have_text(["30%", f"{sum(flagged):,}", f"{caught:,}", *shares])


ODD_STREAMS = {
    "one event": [{"a": 1, "label": True}],
    "one class": [{"a": n, "label": False} for n in range(300)],
    "no features": [{"label": n % 2} for n in range(100)],
    "odd values": [
        {
            "huge": (-10.0) ** n,
            "close": 1e9 + n % 7 / 1e6,
            "tiny": n * 1e-320,
            "mixed": n if n % 2 else "none",
            "tokens": [n % 5, "a", True],
            "long" * 200: "w" * 500 + str(n % 3),
            "unique": str(n),
            "label": n % 3 == 0,
        }
        for n in range(300)
    ],
}


@pytest.mark.parametrize("stream", ODD_STREAMS)
def test_odd_streams_are_drawn_whole_even_on_a_phone(page, report, stream):
    page.set_viewport_size({"width": 380, "height": 800})
    page.goto(report(ODD_STREAMS[stream]))
    expect(figure(page, "Labels")).to_have_text(str(len(ODD_STREAMS[stream])))
    for button in [page.locator("h1"), *page.locator("#features button").all()]:
        button.click()
        assert not any(word in page.inner_html("main") for word in ("NaN", "Infinity", "undefined"))
        assert page.evaluate("document.documentElement.scrollWidth") <= 380
