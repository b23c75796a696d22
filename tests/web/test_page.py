"""What the live page and the report share, in headless Chromium."""

import json
import random
import re
import unicodedata
from collections import Counter

import numpy as np
import pytest
from playwright.sync_api import expect
from sklearn.metrics import log_loss

from deciban.model.settings import Settings
from tests.web.harness import TOKEN, axis_texts, figure, payments, pick, readouts, trained

pytestmark = pytest.mark.browser

NAME = '</script><img src=x onerror="document.title=1">&amp; #$style'
TWIN = "<!--<script>\u2028' \\"
TWIN_AS_SHOWN = '"<!--<script>\\u{2028}\' \\\\"'
VALUE = "<svg onload=alert(1)><u>$report</u>"
MARKUP = [
    {"id": f"<u>{n}</u>", NAME: VALUE if n % 3 else "b", TWIN: n % 3 > 0, "label": n % 3 > 0 and n % 10 > 0}
    for n in range(600)
]


def published(daemon):
    return [json.loads(line)["probability"] for line in daemon.output.splitlines()]


@pytest.mark.parametrize("kind", ["live", "report"])
def test_it_shows_the_quality_and_what_was_learned(page, daemon, history, report, kind):
    page.goto(url := daemon.url if kind == "live" else report(history))
    loss = log_loss([event["label"] for event in history], published(daemon))
    expect(page.locator(".tile", has_text="Log loss")).to_contain_text(f"{loss:.3f}")
    spans = [re.search(r"(\S+) on (\S+) labels", text).groups() for text in readouts(page, "#loss")]
    losses, sizes = np.array([[float(each.replace(",", "")) for each in span] for span in spans]).T
    assert (sizes.sum(), np.average(losses, weights=sizes)) == (2000, pytest.approx(loss, abs=0.001))
    assert len(readouts(page, "#calibration")) >= 5
    assert page.locator("#duplicates tbody bdi").all_inner_texts()[:2] == ["country", "region"]

    weights = trained(history).weights()
    pick(page, "amount")
    assert len(readouts(page, "#feature")) == sum(row.feature == "amount" for row in weights)
    pick(page, "country")
    row = next(row for row in weights if row.value == "XX")
    words = f"XX +{row.log_odds:.2f} {row.positives:.0f} yes, {row.negatives:.0f} no"
    expect(page.locator("#feature .bar-row").first).to_have_text(words, use_inner_text=True)
    assert all(request.startswith(url) for request in page.requests)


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
        page.goto(report([*MARKUP, {"a": 1, "label": "<u>maybe"}], name="<u>&.jsonl"))
        expect(page).to_have_title("<u>&.jsonl · deciban")
        expect(page.locator("#notes")).to_contain_text("<u>maybe")
    pick(page, NAME)
    expect(page.locator("#feature bdi")).to_have_text([VALUE, "b"])
    assert set(page.locator("#duplicates bdi").all_text_contents()) == {NAME, TWIN_AS_SHOWN}
    assert (page.locator("img, u, [onload]").count(), page.locator("script").count()) == (0, 2)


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
    expect(page.locator("#counts")).to_contain_text(f"labels: {len(ODD_STREAMS[stream])}")
    for button in [page.locator("h1"), *page.locator("#features button").all()]:
        button.click()
        assert not any(word in page.inner_html("main") for word in ("NaN", "Infinity", "undefined"))
        assert page.evaluate("document.documentElement.scrollWidth") <= 380


@pytest.fixture(params=["live", "report"])
def show(request, page, server, report):
    """Opens the page on a model that has learned these features and labels."""

    def show(examples):
        if request.param == "report":
            page.goto(report({**features, "label": label} for features, label in examples))
        else:
            for features, label in examples:
                server.state.learner.learn(features, label)
            page.goto(server.client.url)

    return show


def test_search_finds_any_feature_and_any_value(page, show):
    show(({"word": f"w{n % 300}", f"column {n % 120}": n % 2}, n % 3 == 0) for n in range(3000))
    expect(page.locator("#features button")).to_have_count(50)
    for name in "column 7", "COLUMN 119", "word":
        page.get_by_label("Search the features").fill(name)
        pick(page, name.lower())
    expect(page.locator("#feature .bar-row")).to_have_count(50)
    assert page.locator("#feature h4").all_inner_texts() == ["Toward yes", "Toward no"]
    page.get_by_label("Search the values").fill("W299")
    expect(page.locator("#feature .bar-row")).to_have_count(1)
    expect(page.locator("#feature .bar-row")).to_contain_text("0 yes, 10 no")


def test_a_rare_or_vanished_column_ranks_last_and_its_presence_is_shown(page, show):
    draw, examples = random.Random(0), []
    for n in range(20_000):
        label = draw.random() < 0.3
        features = {"weak": draw.random() < 0.4 + 0.2 * label}
        examples.append(
            (features | ({"gone": label} if n < 300 else {"rare": label} if n % 999 == 0 else {}), label)
        )
    show(examples)
    first = page.locator("#features button").first
    expect(first.locator("bdi")).to_have_text("weak")
    expect(first.locator(".presence")).to_have_text("100%")
    rare = page.locator("#features button").filter(has=page.get_by_title("rare", exact=True))
    assert float(rare.locator(".presence").inner_text().strip("<%")) < 1


def quadrants():
    draw = random.Random(0)
    points = [{"x": draw.gauss(0, 1), "y": draw.gauss(0, 1), "flag": n % 2} for n in range(4000)]
    return [(point, point["x"] * point["y"] > 0) for point in points]


def test_leaves_are_conditions_a_flag_is_two_values_and_a_curve_names_its_tails(page, show):
    show(quadrants())
    pick(page, "flag")
    expect(page.locator("#feature bdi")).to_have_text(["0", "1"])
    pick(page, "x")
    expect(page.locator("#feature .tails")).to_contain_text(" or less: ")
    expect(page.locator("#feature .tails")).to_contain_text(" or more: ")
    for typed in "x \u00d7 y", "Y x X":
        page.get_by_label("Search the features").fill("nothing")
        expect(page.locator("#features button")).to_have_count(0)
        page.get_by_label("Search the features").fill(typed)
        pick(page, "x \u00d7 y")
    leaf = page.locator("#feature .bar-row .user").last
    expect(leaf).to_contain_text(re.compile(r"x: (over|up to) .*; y: (over|up to) "))
    before = page.locator("#feature .bar-row").count()
    page.get_by_label("Search the values").fill(shown := leaf.inner_text())
    expect(page.locator("#feature .bar-row")).not_to_have_count(before)
    expect(page.locator("#feature")).to_contain_text(shown)


def test_a_named_pair_is_a_map_with_its_leaves_below(page, server):
    server.state.learner.change(Settings(pairs=(("x", "y"),)))
    for features, label in quadrants():
        server.state.learner.learn(features, label)
    page.goto(server.client.url)
    page.locator("#features button", has_text=" \u00d7 ").first.click()
    expect(page.locator("#feature .map")).to_be_visible()
    expect(page.locator("#feature .bar-row").first).to_contain_text(re.compile("over|up to"))
    hints = readouts(page, "#feature")
    cells = [re.match(r". = (\S+), . = (\S+): (.)", hint).groups() for hint in hints]
    corners = [
        (float(a) * float(b) > 0, sign) for a, b, sign in cells if min(abs(float(a)), abs(float(b))) > 0.5
    ]
    assert {corner for corner in corners if corner[1] != "n"} == {(True, "+"), (False, "\u2212")}


def test_each_cell_of_a_pair_reads_out_its_own_values_and_counts(page, report, tmp_path):
    """With two values on each side, no event is shared among cells."""
    draw = random.Random(0)
    pairs = [(draw.choice([0.123456, 86_401.5]), draw.choice("ab")) for _ in range(2000)]
    events = [
        {"n": n, "c": c, "label": draw.random() < (0.7 if (n > 1) == (c == "a") else 0.1)} for n, c in pairs
    ]
    (tmp_path / "config.yaml").write_text("model: {pairs: [[n, c]]}")
    page.goto(report(events, "--config", str(tmp_path / "config.yaml")))
    page.locator("#features button", has_text=" \u00d7 ").first.click()
    counts, read = Counter((it["n"], it["c"], it["label"]) for it in events), set()
    expect(page.locator("#feature .mark")).to_have_count(4)
    for cell in page.locator("#feature .mark").all():
        cell.hover()
        text = page.inner_text("#feature figcaption")
        n, c = float(re.search(r"n = ([\d.]+)", text)[1]), re.search(r"c = (.)", text)[1]
        shown = list(map(int, re.search(r"(\d+) yes, (\d+) no", text).groups()))
        assert shown == pytest.approx([counts[n, c, True], counts[n, c, False]], abs=2)
        assert f": {cell.inner_text()} (" in text
        read.add((n, c))
    assert read == set(pairs)


def test_a_history_is_named_in_words_and_plotted_in_units_of_time(page, report, tmp_path):
    draw, events = random.Random(0), []
    for card in range(300):
        time = 1_700_000_000
        for gap in draw.sample([20, 100, 1000, 5000, 100_000, 400_000], 6):
            events.append({"time": (time := time + gap), "card": f"c{card}", "label": gap < 200})
    (tmp_path / "config.yaml").write_text("fields: {entities: [card]}")
    page.goto(report(events, "--config", str(tmp_path / "config.yaml")))
    page.get_by_label("Search the features").fill("was last seen")
    pick(page, "card:since_last")
    expect(page.locator("#feature-name")).to_have_text("Weights of time since this card was last seen")
    assert readouts(page, "#feature")[-1].startswith("this card was last seen 4 days to 30 days ago: ")
    assert {"10 seconds", "4 days"} <= set(axis_texts(page, "#feature"))


def test_names_and_values_that_differ_look_different(page, show):
    long = "checkout.session.details." * 3
    values = ["DE", "DE ", " DE", "DE\u00a0", "D\u200bE", "true", True, "7", [7], "\u00e9", "e\u0301"]
    names = [f"{long}{end}" for end in ("billing", "shipping", f"a{long}", f"b{long}")]
    page.set_viewport_size({"width": 380, "height": 800})
    show(({"v": values[n % 11], **dict.fromkeys(names, n % 2)}, n % 3 == 0) for n in range(330))
    pick(page, "v")
    expect(page.locator("#feature bdi")).to_have_count(len(values))
    seen = {
        unicodedata.normalize("NFKC", text).strip() for text in page.locator("#feature bdi").all_inner_texts()
    }
    assert len(seen) == len(values) and not any("\u200b" in text for text in seen)
    shown = page.locator("#features .user")
    assert len(set(shown.all_inner_texts())) == shown.count()
    assert shown.evaluate_all("names => names.every(name => name.scrollWidth <= name.clientWidth)")


def test_a_curve_is_read_by_the_keyboard(page, history, show):
    show((event["features"], event["label"]) for event in history)
    pick(page, "amount")
    page.locator("#feature figure").focus()
    knots = [row for row in trained(history).weights() if row.feature == "amount"]
    for key, knot in ("ArrowRight", knots[0]), ("ArrowRight", knots[1]), ("End", knots[-1]):
        page.keyboard.press(key)
        expect(page.locator("#feature figcaption")).to_contain_text(
            f"{knot.log_odds:+.2f}".replace("-", "\u2212")
        )


# Each piece of text with its colour, and the first background behind it, as red, green and blue.
COLOURS = """() => {
  const context = document.createElement("canvas").getContext("2d", { willReadFrequently: true });
  const rgb = (colour) => {
    context.fillStyle = colour;
    context.fillRect(0, 0, 1, 1);
    return [...context.getImageData(0, 0, 1, 1).data].slice(0, 3);
  };
  const behind = (element) => {
    const colour = getComputedStyle(element).backgroundColor;
    return colour === "rgba(0, 0, 0, 0)" ? behind(element.parentElement) : colour;
  };
  return [...document.querySelectorAll("body *")]
    .filter((element) => element.checkVisibility() && element.firstChild?.data?.trim())
    .map((element) => [element.textContent, rgb(getComputedStyle(element).color), rgb(behind(element))]);
}"""


def luminance(colour):
    """As WCAG 2 defines it."""
    linear = [part / 255 / 12.92 if part <= 10 else ((part / 255 + 0.055) / 1.055) ** 2.4 for part in colour]
    return 0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2]


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_all_text_has_the_contrast_that_wcag_asks(page, start, scheme):
    daemon = start(
        model={"pairs": [["amount", "country"]]}, output={"file": "-", "decisions": {"block": 0.3}}
    )
    daemon.feed([*payments(500), b"oops"])
    page.emulate_media(color_scheme=scheme)
    page.set_viewport_size({"width": 1280, "height": 800})
    page.goto(daemon.url)
    page.locator("#features button", has_text=" \u00d7 ").first.click()
    expect(page.locator("#feature .map")).to_be_visible()
    texts = page.evaluate(COLOURS)
    assert len(texts) > 100
    for text, *colours in texts:
        darker, lighter = sorted(map(luminance, colours))
        assert (lighter + 0.05) / (darker + 0.05) >= 4.5, text
