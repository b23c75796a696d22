"""What the live page says is going on, in headless Chromium."""

import json
import re
import time
from datetime import UTC, datetime

import pytest
from playwright.sync_api import expect

from deciban.model.reasons import Reason
from deciban.scoring.records import Score
from deciban_connectors.contract import Status
from tests.broker.cluster import unique, wait_until
from tests.web.harness import Daemon, axis_texts, commit, figure, payments, pick, readouts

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
    commit(server.monitor, scores)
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
    expect(page.locator("#scores-state")).to_have_text("Paused.")
    page.get_by_role("button", name="Resume").press("Enter")
    expect(page.locator("#scores tbody tr").first).to_contain_text("p1-199")


def test_a_list_that_holds_still_says_why(page, daemon):
    page.goto(daemon.url)
    for name in "scores", "riskiest":
        state, first = page.locator(f"#{name}-state"), page.locator(f"#{name} tbody tr").first
        first.hover()
        expect(state).to_have_text("Paused while you point at it.")
        first.get_by_role("button", name="Sum").click()
        page.mouse.move(0, 0)
        expect(state).to_have_text("Paused while a sum is open.")
        first.get_by_role("button", name="Sum").click()
        page.mouse.move(0, 0)
        expect(state).not_to_contain_text("Paused")


def test_a_missing_field_is_warned_of_from_when_it_went_until_it_is_back(page, start):
    def clock(seconds):
        return page.evaluate(
            "time => new Date(1000 * time).toLocaleString([], {timeStyle: 'medium'})", seconds
        )

    daemon = start(labels={"window": "10m"})  # or it would warn of the disk too
    daemon.feed(payments(6000))
    page.goto(daemon.url)
    before = time.time()
    daemon.feed(it | {"features": it["features"] | {"amount": None}} for it in payments(3000, 1))
    warning = page.locator("#notes > .note", has_text="'amount' has changed")
    expect(warning).to_contain_text("events lack it")
    moments = [f"(since {clock(second)})" for second in range(int(before), int(time.time()) + 1)]
    assert any(moment in warning.text_content() for moment in moments)
    daemon.feed(payments(3000, 2))
    expect(warning).to_have_count(0)
    expect(page.locator("#notes details")).to_contain_text("is back to normal")
    expect(page.get_by_role("status")).not_to_contain_text("warning")


START, HOUR = 1_735_689_600, 3600  # 1 January 2025


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    """A payment an hour, each chargeback two days later, a window of five, and what was published."""
    records = []
    for n, event in enumerate(payments(1200)):
        records.append({"id": f"p/{n}", "time": START + n * HOUR, **event["features"]})
        if event["label"] and n + 48 < 1200:
            records.append({"id": f"p/{n}", "time": START + (n + 48) * HOUR, "label": True})
    folder = tmp_path_factory.mktemp("shop")
    sections = {
        "input": {"file": str(folder / "events.jsonl"), "http": True},
        "output": {"file": str(folder / "scores.jsonl"), "decisions": {"review": 0.6}},
        "labels": {"window": "5d", "on_expiry": "negative", "keep": "100d"},
        "state": {"dir": str(folder / "state")},
    }
    (folder / "events.jsonl").touch()
    with Daemon(folder, **sections) as daemon:
        daemon.await_readiness()
        records.sort(key=lambda record: record["time"])
        answers = [it for at in range(0, len(records), 40) for it in daemon.post(records[at : at + 40]).json]
        daemon.scores = {it["id"]: it for it in answers if it["kind"] == "score"}
        daemon.yeses = {it["id"] for it in records if "label" in it}
        wait_until(lambda: daemon.metrics()["deciban_scores_total"] == 1200, "the last commit")
        yield daemon


def test_the_riskiest_events_are_listed_with_their_labels_and_lead_to_their_stories(page, shop):
    page.goto(shop.url)
    state = page.locator("#riskiest-state")
    expect(state).to_contain_text("of the last")
    among = int(re.search(r"last (\S+)", state.inner_text())[1].replace(",", ""))
    highest = sorted(list(shop.scores.values())[-among:], key=lambda score: -score["probability"])[:8]
    assert among >= 1000
    expect(page.locator("#riskiest .link")).to_have_text([score["id"] for score in highest])
    yes = next(score for score in highest if score["id"] in shop.yeses)
    row = page.locator("#riskiest tr").filter(has=page.get_by_title(yes["id"], exact=True))
    expect(row).to_contain_text("reviewyes")
    row.locator(".link").click()
    labelled = datetime.fromtimestamp(yes["time"] + 48 * HOUR, UTC)
    expect(page.locator("#story li")).to_contain_text(
        [
            f"Scored {yes['probability']:.1%}, so review",
            f"a yes on {labelled.day} {labelled:%b %Y, %H:%M} UTC",
        ]
    )
    expect(page.locator("#story tr", has_text="amount")).to_contain_text(
        str(shop.case(yes["id"]).json["inputs"]["amount"])
    )


def test_any_case_is_found_by_its_id(page, shop):
    page.goto(shop.url)
    silent = next(case_id for case_id in shop.scores if case_id not in shop.yeses)
    for typed, words in (
        (silent, "learned as a no"),
        (" p/1199 ", "still maturing"),
        ("..", "No case has this id"),
    ):
        page.get_by_label("Find a case by its id").fill(typed)
        expect(page.locator("#story")).to_contain_text(words)


def test_a_decision_has_its_share_and_precision_over_time(page, shop):
    page.goto(shop.url)
    made = [case_id for case_id, score in shop.scores.items() if score["decision"]]
    judged = [case_id for case_id in made if shop.case(case_id).json["status"] == "closed"]
    right = len(shop.yeses.intersection(judged))
    words = f"{len(made)} events, or {len(made) / 1200:.1%} of all; precision {right / len(judged):.1%}"
    expect(page.locator("#decisions section")).to_contain_text(words)
    for side, totals in ("first", [len(made), 1200]), ("last", [right, len(judged)]):
        part = f"#decisions .sides > :{side}-child"
        points = [re.search(r"2025, \S+ (\d+) of (\d+)", text).groups() for text in readouts(page, part)]
        assert len(points) > 5 and [sum(map(int, each)) for each in zip(*points, strict=True)] == totals
        assert any(text.endswith(" 2025") for text in axis_texts(page, part))


def test_it_shows_what_is_maturing_the_delays_and_the_disk(page, shop):
    page.goto(shop.url)
    metrics = shop.metrics()
    assert 5 * 24 <= metrics["deciban_open_cases"] <= 5 * 24 + 5
    expect(figure(page, "Still maturing")).to_have_text(f"{metrics['deciban_open_cases']:.0f}")
    expect(page.locator("#delay-words")).to_contain_text("Of the yeses, half come within 2 days")
    assert readouts(page, "#delays")[-1].endswith(" days: 100% of the yeses")
    size, unit = figure(page, "Disk").inner_text().split()
    assert float(size) * {"kB": 1e3, "MB": 1e6}[unit] == pytest.approx(
        metrics["deciban_disk_bytes"], rel=0.01
    )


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


def test_a_story_tells_of_odd_ids_and_labels_and_delays_of_due_times(page, start):
    daemon, due = start(fields={"due": "due"}, labels={"void": ["blocked"]}), START + 99 * HOUR
    events = [
        {"id": name, "time": 1000 * START, "due": due, "a": 1} for name in ("void", "yes", "two\nlines")
    ]
    labels = {"void": "blocked", "early": False, "yes": True}
    daemon.feed([*events, *({"id": name, "time": START + HOUR, "label": it} for name, it in labels.items())])
    page.goto(daemon.url)
    expect(page.locator("#delay-words")).to_contain_text("Of the yeses, half come by their due time")
    page.locator("#riskiest .link", has_text="lines").click()
    expect(page.locator("#story")).to_contain_text("Event time 1 Jan 2025, 00:00 UTC")
    for typed, words in (
        ("void", "void on 1 Jan 2025, 01:00 UTC."),
        ("early", "a no on 1 Jan 2025, 01:00 UTC, and"),
    ):
        page.get_by_label("Find a case by its id").fill(typed)
        expect(page.locator("#story")).to_contain_text(f"It was labelled {words}")
