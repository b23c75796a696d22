"""What the live page says is going on, in headless Chromium."""

import json
import re

import pytest
from playwright.sync_api import expect

from deciban.model.reasons import Reason
from deciban.scoring.records import Score
from deciban_connectors.contract import Status
from tests.broker.cluster import unique
from tests.web.harness import figure, payments, pick

pytestmark = pytest.mark.browser


def test_it_follows_the_stream_and_says_when_the_daemon_is_gone(page, start):
    daemon = start()
    page.goto(daemon.url)
    expect(page.locator("#loss")).to_contain_text("No labels yet")
    daemon.feed([*payments(200), b"<u>oops", {"a": 1, "label": "maybe"}, {"id": "newest", "country": "XX"}])
    expect(figure(page, "Labels learned")).to_have_text("200")
    expect(figure(page, "Rejected")).to_have_text("2")
    expect(page.locator("#rejects tr", has_text="not_json").locator("code")).to_have_text("<u>oops")
    expect(page.locator("#rejects tr", has_text="bad_label")).to_contain_text("maybe")
    newest = page.locator("#scores tbody tr").first
    probability = json.loads(daemon.output.splitlines()[-1])["probability"]
    expect(newest).to_contain_text(f"newest{probability:.1%}score")
    expect(newest).to_contain_text("country = XX")
    daemon.process.terminate()
    expect(page.get_by_role("status")).to_have_text("Not connected")
    page.locator("#features button[aria-pressed=false]").first.click()
    expect(page.locator("#feature")).to_contain_text("until the daemon answers")


def test_what_the_daemon_warns_of_is_on_the_page(page, start):
    daemon = start()
    daemon.feed({"id": f"customer {n % 10}", "a": n, "label": n % 2} for n in range(1500))
    page.goto(daemon.url)
    expect(page.get_by_role("status")).to_contain_text("warning")
    expect(page.locator("#notes")).to_contain_text("not a customer")
    for line in daemon.log.splitlines():
        expect(page.locator("#notes")).to_contain_text(line.partition(" WARNING ")[2])
    expect(page.locator(".tile", has_text="Rejected")).to_contain_text("1,490 passed over")


def test_scores_show_their_kind_decision_and_whole_sum(page, server):
    def score(kind, **more):
        reasons = [Reason("income", None, 1.25), Reason(["a", "b"], [1, "1"], 0.5)]
        return Score(kind, "p-1", None, 0.0474, -3.0, -4.6, 0, 0, "a1", reasons, **{"decision": None} | more)

    scores = [
        score("correction", label=None, previous_label=True),
        score("outcome", label=False),
        score("revision", previous_probability=0.01, decision="review"),
        score("expired", label=False),
    ]
    server.monitor.record({}, {}, [], [], scores, 0.0)
    page.goto(server.client.url)
    rows = page.locator("#scores tbody tr")
    expect(rows).to_contain_text(
        ["expired\u2013none came", "revision, was 1.0%review", "outcome\u2013no", "void, was yes"]
    )
    rows.first.get_by_role("button", name="Sum").click()
    terms = [
        "\u22124.60prior: 1.00% before any feature",
        "+1.25income is missing",
        '+0.50a = 1 and b = "1"',
        "\u22120.15all other features",
        "\u22123.00in all, which is 4.7%",
    ]
    expect(rows.first.locator(".term")).to_have_text(terms)


def test_a_reason_from_a_history_is_in_words(page, start):
    daemon = start(fields={"entities": ["card"]})
    daemon.feed({"time": 1_700_000_000 + n, "card": f"c{n % 4}", "label": n % 4 == 3} for n in range(400))
    page.goto(daemon.url)
    words = [each["text"] for each in json.loads(daemon.output.splitlines()[-1])["reasons"] if "text" in each]
    expect(page.locator("#scores tbody tr").first).to_contain_text(words[0])


def test_the_keyboard_keeps_its_place_and_can_pause_the_scores(page, start):
    daemon = start()
    daemon.feed(payments(200))
    page.goto(daemon.url)
    page.get_by_role("button", name="Pause").press("Enter")
    pick(page, "country")
    weights = page.locator("#feature .bars")
    weights.focus()
    before = weights.inner_text()
    daemon.feed(payments(200, seed=1))
    expect(weights).not_to_have_text(before, use_inner_text=True)
    expect(weights).to_be_focused()
    expect(figure(page, "Labels learned")).to_have_text("400")
    expect(page.locator("#scores tbody tr").first).to_contain_text("p0-199")
    page.get_by_role("button", name="Resume").press("Enter")
    expect(page.locator("#scores tbody tr").first).to_contain_text("p1-199")


def test_after_a_restart_it_does_not_say_that_nothing_was_learned(page, server):
    for event in payments(150):
        server.state.learner.learn(event["features"], event["label"])
    page.goto(server.client.url)
    expect(page.locator("#loss")).to_contain_text("has learned 150 labels")
    assert "labels yet" not in page.inner_text("main")


@pytest.mark.parametrize(
    ("status", "state", "words"),
    [
        (Status(), "Restoring", "Restoring the model"),
        (Status(has_state=True), "Rejoining", "still answers scoring requests"),
        (Status(ready=True, lag=420), "Running|Waiting", "Lag420"),
        (Status(ready=True, problem="<u>events</u> is stalled"), "Unhealthy", "<u>events</u> is stalled"),
    ],
)
def test_it_shows_a_workers_state(page, server, status, state, words):
    server.status = status
    page.goto(server.client.url)
    expect(page.get_by_role("status")).to_have_text(re.compile(state))
    expect(page.locator("main")).to_contain_text(words)


def test_on_kafka_it_shows_the_lag_and_the_rejects_topic(page, start, broker):
    events = broker.create_topic("events", partitions=2)
    broker.produce(events, [*payments(300), {"a": 1, "label": "maybe"}])
    kafka = {"bootstrap_servers": broker.bootstrap, "group": unique("group")}
    daemon = start(kafka=kafka, input={"topic": events}, output={"topic": unique("scores")})
    page.goto(daemon.url)
    expect(figure(page, "Labels learned")).to_have_text("300")
    expect(figure(page, "Lag")).to_have_text("0")
    expect(page.locator("#rejects")).to_contain_text(events)


def test_a_refused_token_is_not_called_silence(page, server):
    page.route("**/page/overview*", lambda route: route.fulfill(status=401))
    page.goto(server.client.url)
    expect(page.get_by_role("status")).to_have_text("Not signed in")
    expect(page.locator("#notes")).to_contain_text("http.token")


def test_a_demo_says_what_it_is_and_that_it_has_ended(page, server):
    server.monitor.about, server.monitor.ended = "Yes means phishing.", True
    page.goto(server.client.url)
    expect(page.get_by_role("status")).to_have_text("Ended")
    expect(page.locator("#notes")).to_contain_text("Yes means phishing.")
