"""`deciban init`: what it finds, and that the config which it prints runs as it is."""

import json
import random
import re
from collections import Counter
from datetime import UTC, datetime

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import yaml

from deciban import Scorer
from deciban.config import load_config
from deciban.detection import init as command_module
from tests.files.helpers import write_lines, write_table

DAY = 86400
START = 1_700_000_000


def iso(seconds):
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def orders(count=1500, seed=1):
    """An export with one field of each kind."""
    rng = random.Random(seed)
    for number in range(count):
        time, fraud, card = START + 3000 * number, rng.random() < 0.06, rng.randrange(200)
        yield {
            "trace_id": f"{rng.getrandbits(64):016x}",
            "order_id": f"o-{number}",
            "created_at": iso(time),
            "card": f"c{card}",
            "merchant_id": 5000 + int(rng.paretovariate(1)) % 80,
            "email": f"user{rng.randrange(300)}@{rng.choice(['a.example', 'b.example'])}",
            "description": f"{rng.choice(['gift card', 'red shoes', 'a book'])} #{rng.randrange(9999)}",
            "amount": f"${rng.lognormvariate(4, 1.5):,.2f}",
            "items": rng.randint(1, 6),
            "mcc": rng.choice([5411, 5812, 5999, 7995]),
            "country": rng.choice(["NO", "FR", "US"]),
            "delivery": iso(time + DAY * rng.randint(1, 9)),
            "refund_reason": "stolen" if fraud else None,
            "is_fraud": fraud,
            "reported_at": iso(time + rng.randint(DAY, 12 * DAY)),
        }


ORDERS = list(orders())


def as_stream(rows, *, noes=True):
    """The same events as JSON, with each label as a later record."""
    records = []
    for row in rows:
        records.append({name: it for name, it in row.items() if name not in ("is_fraud", "reported_at")})
        if noes or row["is_fraud"]:
            records.append(
                {"order_id": row["order_id"], "created_at": row["reported_at"], "is_fraud": row["is_fraud"]}
            )
    return sorted(records, key=lambda record: record["created_at"])


@pytest.fixture
def init(command, tmp_path, monkeypatch):
    """Returns the config as loaded, or the error. `init.text` is what was printed."""
    monkeypatch.chdir(tmp_path)

    def init(rows, *options):
        path = write_lines(tmp_path / "in.jsonl", rows) if isinstance(rows, list) else rows
        status, init.text, init.errors = command("init", path, *options)
        if status:
            assert init.text == ""
            return init.errors.splitlines()[-1]
        (tmp_path / "config.yaml").write_text(init.text)
        return load_config("config.yaml")

    return init


@pytest.fixture
def run(command, tmp_path):
    """Runs the config that was last written, and returns what it published."""

    def run(*options):
        status, _, errors = command("run", "config.yaml", "--output", "out.jsonl", *options)
        assert (status, re.findall('"message":"(.*?)"', errors)[:1]) == (0, [])
        return [json.loads(line) for line in (tmp_path / "out.jsonl").read_text().splitlines()]

    return run


def plain(count=600, **columns):
    """Each keyword is a function of a random generator and the row's number."""
    rng = random.Random(2)
    return [
        {"id": n, "time": START + 60 * n, "label": rng.random() < 0.3}
        | {name: make(rng, n) for name, make in columns.items()}
        for n in range(count)
    ]


@pytest.mark.parametrize("form", ["jsonl", "csv", "parquet"])
@pytest.mark.long
def test_each_field_gets_its_role_in_every_format_and_the_config_runs(init, run, tmp_path, form):
    path = tmp_path / f"in.{form}"
    if form == "parquet":
        pq.write_table(pa.Table.from_pylist(ORDERS), path)
    else:
        (write_table if form == "csv" else write_lines)(path, ORDERS)
    config = init(path)
    fields = config.fields
    assert (fields.id, fields.time, fields.label) == ("order_id", "created_at", "is_fraud")
    assert fields.entities == ("card", "merchant_id", "email")
    assert fields.times == ("created_at", "delivery")
    assert (fields.text, fields.numbers) == (("email", "description"), ("amount",))
    assert fields.categorical == ("merchant_id", "mcc")
    assert set(fields.ignore) == {"reported_at", "refund_reason", "trace_id"}
    assert 12 * DAY <= config.labels.window <= 16 * DAY and config.labels.on_expiry == "drop"
    assert config.labels.expected_rate == pytest.approx(
        sum(row["is_fraud"] for row in ORDERS) / 1500, rel=0.02
    )
    assert (fields.private, fields.due) == ((), None)
    assert "# private: [card, email]" in init.text and "# due: delivery" in init.text
    assert len(run()) == 1500


@pytest.mark.long
def test_a_tables_config_runs_on_the_same_events_as_json_with_later_labels(init, run, tmp_path):
    init(write_table(tmp_path / "in.csv", ORDERS), "--label", "is_fraud", "--label-time", "reported_at")
    published = run("--input", write_lines(tmp_path / "stream.jsonl", as_stream(ORDERS)))
    assert sum(record["kind"] == "outcome" for record in published) == 1500


def test_every_suggestion_and_the_kafka_lines_are_valid_once_uncommented(init, tmp_path, monkeypatch):
    monkeypatch.setenv("DECIBAN_PRIVATE_KEY", "a-long-enough-secret")
    init(ORDERS)
    files, kafka = init.text.split("# For Kafka")
    sections = yaml.safe_load(re.sub(r"(?m)^  # (?!dir|initial_model)", "  ", files))
    sections |= yaml.safe_load(re.sub(r"(?m)^# ?", "", kafka.partition("\n")[2]))
    (tmp_path / "kafka.yaml").write_text(yaml.safe_dump(sections))
    config = load_config("kafka.yaml")
    assert (config.input.topic, config.fields.due, config.fields.private) == (
        "events",
        "delivery",
        ("card", "email"),
    )


@pytest.mark.parametrize("noes", [True, False])
@pytest.mark.long
def test_labels_as_later_records_give_the_window_and_what_silence_means(init, run, noes):
    config = init(as_stream(ORDERS, noes=noes))
    assert (config.fields.id, config.fields.time) == ("order_id", "created_at")
    assert config.labels.on_expiry == ("drop" if noes else "negative")
    assert 11 * DAY <= config.labels.window <= 16 * DAY
    assert config.labels.expected_rate == pytest.approx(0.06, abs=0.015)
    assert "refund_reason" in config.fields.ignore
    assert run()


def test_an_export_whose_noes_have_no_time_has_only_yeses_reported(init):
    rows = [row | {"reported_at": row["reported_at"] if row["is_fraud"] else None} for row in ORDERS]
    assert init(rows).labels.on_expiry == "negative"


def test_labels_that_begin_after_the_sample_are_found_and_the_search_ends(init, monkeypatch):
    monkeypatch.setattr(command_module, "SAMPLE_CELLS", 300)
    stream = as_stream(ORDERS)
    assert "is_fraud" not in {name for record in stream[:20] for name in record}
    assert init(stream).fields.label == "is_fraud" and "no delays" not in init.text
    monkeypatch.setattr(command_module, "SEARCHED_CELLS", 1)
    assert init(stream).fields.label == "label" and "no field looks like the label" in init.errors


def test_one_placeholder_date_does_not_set_the_window(init):
    rows = [*ORDERS[:-1], ORDERS[-1] | {"reported_at": "9999-12-31T00:00:00Z"}]
    assert init(rows).labels.window <= 16 * DAY


@pytest.mark.long
def test_a_second_file_of_yeses(init, run, tmp_path):
    events = [record for record in as_stream(ORDERS) if "is_fraud" not in record]
    yeses = [
        {"order_id": it["order_id"], "created_at": it["created_at"]}
        for it in as_stream(ORDERS)
        if it.get("is_fraud")
    ]
    config = init(events, "--labels", write_table(tmp_path / "chargebacks.csv", yeses))
    assert (config.labels.implied, config.labels.on_expiry) == (True, "negative")
    assert sum(record["kind"] == "outcome" for record in run()) == len(yeses)


def test_fields_in_a_features_object(init, run):
    inner = ("card", "amount", "trace_id")
    rows = [
        {
            "id": row["order_id"],
            "time": row["created_at"],
            "label": row["is_fraud"],
            "label_time": row["reported_at"],
        }
        | {"features": {name: row[name] for name in inner}}
        for row in ORDERS
    ]
    fields = init(rows).fields
    assert (fields.entities, fields.numbers, fields.ignore) == (
        ("card",),
        ("amount",),
        ("label_time", "trace_id"),
    )
    assert any(reason["feature"] == "amount" for record in run() for reason in record["reasons"])


def connect(row):
    return {"schema": {"type": "struct", "fields": [{"field": "id"}]}, "payload": row}


def cloud_event(row):
    data = {name: it for name, it in row.items() if name not in ("id", "time")}
    return {
        "specversion": "1.0",
        "id": str(row["id"]),
        "source": "/shop",
        "time": iso(row["time"]),
        "data": data,
    }


@pytest.mark.parametrize(
    ("wrap", "keys"),
    [
        (connect, ("payload", "payload.id", "payload.time", "payload.label")),
        (cloud_event, ("data", "id", "time", "data.label")),
    ],
)
def test_envelopes(init, run, wrap, keys):
    fields = init(
        [wrap(row) for row in plain(card=lambda rng, _: f"c{rng.randrange(60)}")], "--label", "label"
    ).fields
    assert (fields.features, fields.id, fields.time, fields.label, fields.entities) == (*keys, ("card",))
    assert len(run()) == 600


def test_debezium_rows_that_turn_from_no_to_yes(init, run):
    changes = []
    for row in plain(amount=lambda rng, _: rng.random(), status=lambda *_: "new"):
        new = row | {"label": False}
        changes.append({"before": None, "after": new, "op": "c", "ts_ms": 1000 * row["time"]})
        if row["label"]:
            changed = row | {"status": "disputed"}
            changes.append({"before": new, "after": changed, "op": "u", "ts_ms": 1000 * (row["time"] + 3600)})
    config = init(sorted(changes, key=lambda change: change["ts_ms"]))
    assert (config.fields.id, config.labels.on_expiry) == ("after.id", "negative")
    assert 3600 < config.labels.window < 7200
    kinds = Counter(record["kind"] for record in run())
    assert (kinds["score"], kinds["outcome"]) == (600, len(changes) - 600)


def test_a_snapshots_rows_have_their_own_time(init):
    rows = plain(amount=lambda rng, _: rng.random())
    changes = [{"before": None, "after": row, "op": "r", "ts_ms": 2e12 + n} for n, row in enumerate(rows)]
    assert init(changes).fields.time == "after.time"


@pytest.mark.parametrize(
    ("name", "placeholder"),
    [
        (lambda n: f"d{n}", "unknown"),
        (lambda n: f"d{n}", "(Not Set)"),
        (lambda n: f"d{n}", "no device"),
        (lambda n: f"{n:08x}-0000-4000-8000-000000000000", "00000000-0000-0000-0000-000000000000"),
        (lambda n: 1000 + n, 0),
        (lambda n: 1000 + n, -1),
        (lambda n: 1000 + n, "unknown"),
        (lambda n: f"10.0.{n}.1", "0.0.0.0"),
        (lambda n: f"user{n}@example.com", "noemail@example.com"),
    ],
)
def test_a_placeholder_is_written_down_as_missing_and_has_no_history(init, name, placeholder):
    rows = plain(device=lambda rng, _: placeholder if rng.random() < 0.3 else name(1 + rng.randrange(60)))
    config = init(rows)
    assert config.fields.entities == ("device",)
    assert config.fields.missing == {"device": (str(placeholder).lower(),)}
    scorer = Scorer(config)
    for row in rows:
        scorer.process(row)
    assert len(scorer.state.histories.histories) == len({row["device"] for row in rows}) - 1


def test_a_busy_name_a_first_serial_and_a_categorys_unknown_are_no_placeholders(init):
    rows = plain(
        merchant=lambda rng, _: "m7" if rng.random() < 0.4 else f"m{rng.randrange(60)}",
        customer=lambda rng, _: rng.choices(range(80), [1 / (n + 1) for n in range(80)])[0],
        channel=lambda rng, _: rng.choice(["web", "app", "unknown"]),
        discount=lambda rng, _: 0 if rng.random() < 0.5 else rng.randrange(500),
        session_id=lambda rng, n: "none" if n % 3 else f"s{rng.random()}",
    )
    fields = init(rows).fields
    assert (fields.entities, fields.missing, fields.ignore) == (("merchant", "customer"), {}, ("session_id",))


def test_whole_numbers_are_names_only_where_their_name_or_their_spread_says_so(init):
    busy = [random.Random(n).lognormvariate(0, 1) for n in range(150)]
    rows = plain(
        4000,
        c1=lambda rng, _: rng.choices(range(150), busy)[0],
        c2=lambda rng, _: rng.choice(
            [10001, 60601, 90210, 33101, 73301, 94105, 98101, 20500, 30301, 48201, 80202]
        ),
        terminal=lambda rng, _: rng.randrange(100),
        userId=lambda rng, _: str(rng.randrange(90, 400)),
        x1=lambda rng, _: rng.randrange(500),
        x2=lambda rng, _: int(rng.expovariate(1 / 50)),
        x3=lambda rng, _: rng.randrange(20, 99) * 1000,
        year=lambda rng, _: rng.randrange(1950, 2020),
        num_cards=lambda rng, _: rng.randrange(30),
        days_per_customer=lambda rng, _: rng.randrange(300),
        amount_cents=lambda rng, _: rng.randrange(10**6),
    )
    fields = init(rows).fields
    assert (fields.categorical, fields.entities) == (("c1", "c2", "terminal"), ("c1", "terminal", "userId"))
    assert (fields.ignore, fields.numbers) == ((), ("amount_cents",))


def test_among_many_numbers_the_amount_is_one_that_histories_follow(init):
    columns = {f"v{place}": lambda rng, _: rng.gauss(0, 1) for place in range(6)}
    rows = plain(**columns, price=lambda rng, _: rng.choice([4.5, 9.5, 20.0]), card=lambda _, n: f"c{n % 70}")
    assert init(rows).fields.numbers == ("price",)


def test_entities_that_are_unique_few_or_aliases_are_none(init):
    rows = plain(
        session_id=lambda rng, _: f"s{rng.getrandbits(40)}",
        row=lambda _, n: n + 1,
        channel=lambda rng, _: rng.choice(["web", "app"]),
        customer=lambda _, n: f"c{n % 70}",
        login=lambda _, n: f"l{n % 70}",
    )
    fields = init(rows).fields
    assert (fields.id, fields.entities, fields.ignore) == ("id", ("customer",), ("session_id", "row"))


@pytest.mark.parametrize(("delay", "entities"), [(120, ("site",)), (5 * DAY, ())])
def test_a_category_is_an_entity_if_its_yeses_come_in_bursts_that_outlast_the_delay(init, delay, entities):
    rng = random.Random(4)
    outages = [rng.randrange(4) for _ in range(100)]
    rows = []
    for n in range(20_000):
        site, plan = rng.randrange(4), rng.choice("ab")
        risk = 0.1 + 0.2 * (plan == "a") + 0.4 * (site == outages[n // 400]) + 0.2 * (n // 1000 % 2)
        time = START + 60 * n
        rows.append(
            {"time": time, "site": f"s{site}", "plan": plan, "y": rng.random() < risk, "known": time + delay}
        )
    assert init(rows, "--label-time", "known").fields.entities == entities


def test_values_that_cannot_be_read_are_marked_for_checking(init):
    init(plain(data=lambda rng, _: json.dumps({"amount": rng.random()})))
    assert "# CHECK: 'data' holds JSON as text" in init.text


def test_an_entity_behind_every_yes_is_no_leak(init):
    rows = plain(3000, terminal=lambda _, n: f"t{n % 60}")
    fields = init([row | {"label": row["terminal"] == "t7"} for row in rows]).fields
    assert (fields.entities, fields.ignore) == (("terminal",), ())


def test_an_id_that_names_a_customer_and_a_time_that_is_none(init, run):
    rows = [
        {"id": f"c{row['id'] % 60}", "time": "noon", "ts": row["time"], "x": row["x"], "label": row["label"]}
        for row in plain(x=lambda rng, _: rng.random())
    ]
    fields = init(rows).fields
    assert (fields.id, fields.time, fields.entities) == ((), "ts", ("id",))
    assert len(run()) == 600


def test_dates_in_another_spelling(init, run, tmp_path):
    def spelled(seconds):
        return datetime.fromtimestamp(seconds, UTC).strftime("%d/%m/%Y %H:%M")

    rows = [
        {
            "Booked On": spelled(START + 9000 * n),
            "Arrival": spelled(START + 9000 * n + 9 * DAY),
            "Cancelled": n % 3 == 0,
        }
        for n in range(300)
    ]
    fields = init(write_table(tmp_path / "in.csv", rows, delimiter=";")).fields
    assert (fields.time, fields.times, fields.label) == ("Booked On", ("Booked On", "Arrival"), "Cancelled")
    assert len(run()) == 300


@pytest.mark.parametrize(
    ("values", "options", "meanings"),
    [
        (["legit"] * 8 + ["fraud", "blocked"], (), (("fraud",), ("legit",), ("blocked",))),
        (["Fraud"] * 8 + ["Not Fraud"], (), (("fraud",), ("not fraud",), ())),
        (["<=50K"] * 3 + [">50K"], (), ((">50k",), ("<=50k",), ())),
        (["a"] * 3 + ["b"], ("--positive", "a"), (("a",), ("b",), ())),
        ([0, 0, 1], ("--positive", "0"), (("0",), ("1",), ())),
    ],
)
def test_what_the_labels_mean(init, run, values, options, meanings):
    rows = [row | {"label": values[row["id"] % len(values)]} for row in plain(x=lambda rng, _: rng.random())]
    config = init(rows, *options)
    assert (config.fields.positive, config.fields.negative, config.labels.void) == meanings
    assert len(run()) == 600


NAMES = [
    "a: b",
    "# x",
    "x\nstate: {dir: evil}",
    "x\u2028y: 1",
    "x\x85y",
    "${HOME}",
    "$${file:x}",
    "null",
    "007",
]
NAMES += [
    "*a",
    "&a",
    "!!python/object",
    "[a, b]",
    '"',
    "'",
    "\\",
    " lead",
    "\xa0",
    "é😀",
    "\x1b[2J",
    "- x",
    "~",
]


def test_hostile_names_and_values_stay_text(init, run, tmp_path):
    rng = random.Random(3)
    rows = [
        {name: f"{rng.getrandbits(50):x}z" for name in NAMES}
        | {"id": n, "x": n % 7, NAMES[2] + "!": rng.choice(NAMES[2:6:3])}
        for n in range(60)
    ]
    path = write_lines(tmp_path / "a\n: ${X} #.jsonl", rows)
    config = init(path, "--label", NAMES[2] + "!", "--positive", NAMES[5])
    assert (config.fields.ignore, config.fields.label) == (tuple(NAMES), NAMES[2] + "!")
    assert (config.fields.positive, config.fields.negative) == (("${home}",), (NAMES[2],))
    assert (config.input.file, config.state.dir) == (str(path), None)
    assert all(line.isprintable() for line in init.text.split("\n"))
    assert len(run()) == 60


def test_mistakes_are_one_line_and_print_no_config(init, tmp_path):
    assert "did you mean 'is_fraud'" in init(ORDERS, "--label", "is_frod")
    assert "holds none" in init(ORDERS, "--label-time", "country")
    assert "is a yes or a no" in init(ORDERS, "--label", "card")
    assert "no events" in init([])
    (tmp_path / "in.jsonl").write_text("{oops\n")
    assert "not JSON" in init(tmp_path / "in.jsonl")


def trips(reported):
    """Simulated. `reported` gives a label's day, or None, from its lead in days and its class."""
    rng, rows = random.Random(3), []
    for number in range(800):
        time, lead, cancelled = 1_700_000_000 + number * DAY // 4, rng.randint(1, 90), rng.random() < 0.3
        day = reported(rng, lead, cancelled)
        times = {"time": time, "arrival": time + lead * DAY, "label_time": day and time + int(day * DAY)}
        written = {name: it and datetime.fromtimestamp(it, UTC).isoformat() for name, it in times.items()}
        rows.append({"id": f"t{number}", "guests": rng.randint(1, 4), "label": cancelled, **written})
    return rows


@pytest.mark.parametrize(
    ("reported", "due"),
    [
        (lambda rng, lead, yes: lead + 0.9, "arrival"),
        (lambda rng, lead, yes: rng.uniform(0.1, lead) if yes else lead + rng.randint(1, 7), "arrival"),
        (lambda rng, lead, yes: rng.uniform(0.1, lead) if yes else None, "arrival"),
        (lambda rng, lead, yes: rng.uniform(0.1, 60), None),
        (lambda rng, lead, yes: rng.uniform(0.01, 0.5) if yes else None, None),
    ],
)
def test_a_time_is_due_only_where_the_labels_show_it(init, reported, due):
    assert init(trips(reported)).fields.due == due
