"""A marked value that is forgotten or private is in no byte that is stored, published, logged or served."""

import json
import random
import threading
from contextlib import closing
from pathlib import Path
from urllib.parse import quote

import pytest

from deciban import Scorer
from deciban.cli import main
from deciban.config import load_config
from deciban.config.schema import Fields
from deciban.daemon.concealing import conceal_stored
from deciban.daemon.connect import build_connector
from deciban.daemon.engine import Engine
from deciban.errors import NeedsConcealing
from deciban.events.private import Privacy
from deciban_connectors.contract import RetriableError
from deciban_connectors.kafka.state.compacted import CompactedRows
from tests.editing import marked
from tests.editing.marked import SHAPES, found, value_of
from tests.upgrade.story import DECIBAN
from tests.web.harness import Daemon

KEY = "a secret of some length"
HASHED = Privacy(Fields(private_key=KEY)).hash
HASHABLE = [shape for shape in SHAPES if "numbers" not in shape.listed]
TRACE = ("traceparent", b"00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01")


def private(shapes):
    return {"private": [shape.field for shape in shapes], "private_key": KEY}


def drawn(seed, shapes):
    """Histories follow only an event's first few fields, so each seed has others in front."""
    return random.Random(seed).sample(shapes, 6) if seed else shapes


def leaks(shapes, content, **options):
    return {shape.field: forms for shape in shapes if (forms := found(shape, content, **options))}


def all_of(daemon):
    """The state, what is exported of it, and what `inspect` says."""
    return (
        daemon.stored_bytes() + Path(daemon.export("m")).read_bytes() + json.dumps(daemon.stored()).encode()
    )


def published_by(daemon, records):
    """What one more run publishes and logs."""
    files = [daemon.folder / name for name in ("scores.jsonl", "rejects.jsonl")]
    sizes = [file.stat().st_size if file.exists() else 0 for file in files]
    said = daemon.run(records).encode()
    return said + b"".join(file.read_bytes()[size:] for file, size in zip(files, sizes, strict=True))


@pytest.fixture(params=range(8))
def seed(request, no_cache):
    if request.param % 2:
        no_cache()
    return request.param


@pytest.mark.parametrize("is_private", [False, True])
@pytest.mark.long
def test_a_forgotten_value(daemon, seed, is_private):
    # Within a private text that is not split, a name has no hash of its own.
    shapes = drawn(seed, [it for it in HASHABLE if it.field != "remark"] if is_private else SHAPES)
    hashed = HASHED if is_private else None
    daemon.configure(**marked.sections(shapes, **private(shapes) if is_private else {}))
    daemon.run(marked.story(shapes, overwritten=True))
    before = all_of(daemon)
    stored = [shape for shape in shapes if not is_private or "text" not in shape.listed]
    assert leaks(stored, before, hashed=hashed).keys() >= {it.field for it in stored if it.field != "calls"}

    said = "".join(daemon.command("forget", shape.field, value_of(shape, 0)) for shape in shapes)
    assert said.count("Erased") == len(shapes)
    after = all_of(daemon)
    assert leaks(shapes, after + said.encode(), hashed=hashed) == {}
    assert {value_of(shape, 0) for shape in shapes}.isdisjoint(marked.usuals(daemon.export("m")))
    for customer in 1, 7:
        others = [leaks(shapes, it, customer=customer, hashed=hashed).keys() for it in (before, after)]
        assert others[0] == others[1]
    assert leaks(shapes, published_by(daemon, marked.ending()) + all_of(daemon), hashed=hashed) == {}
    assert daemon.stored()["labels"] == 81


@pytest.mark.long
def test_a_private_value(daemon, seed, capsys, caplog):
    shapes = drawn(seed, HASHABLE)
    daemon.configure(**marked.sections(shapes, **private(shapes)))
    marked_line = json.dumps(marked.event(shapes, 0))
    seen = published_by(daemon, [*marked.story(shapes), [marked_line], marked_line]) + all_of(daemon)
    seen += published_by(daemon, marked.ending()) + all_of(daemon)
    assert b'"unmatched_label"' in seen and b'"bad_label"' in seen and b'"correction"' in seen

    files = [daemon.folder / name for name in ("events.jsonl", "report.html", "start.model")]
    options = ["--config", daemon.config_file, "--report", files[1], "--save", files[2]]
    assert main(["evaluate", *map(str, [files[0], *options])]) == 0
    seen += (
        ("".join(capsys.readouterr()) + caplog.text).encode() + files[1].read_bytes() + files[2].read_bytes()
    )
    assert leaks(shapes, seen) == {}


def test_a_private_value_over_http_and_in_python(tmp_path):
    sections = marked.sections(HASHABLE, **private(HASHABLE))
    records = list(marked.story(HASHABLE))
    with Daemon(tmp_path, **sections | {"output": sections["output"] | {"file": "-"}}) as daemon:
        daemon.feed(records)
        rows = daemon.get("/v1/weights?limit=1000")
        names = {row["feature"] for row in rows.json["weights"] if isinstance(row["feature"], str)}
        paths = ["/metrics", "/page/overview", "/page/features"]
        paths += [f"/page/feature?feature={quote(name)}" for name in names]
        answers = [rows, *map(daemon.get, paths), daemon.score(records[0])]
        assert {answer.status for answer in answers} == {200} and len(names) > len(HASHABLE)
        answers.append(daemon.score(records[0] | {"time": "never"}))
        seen = (repr(answers) + daemon.log + daemon.output).encode()
    scorer = Scorer(sections)
    seen += repr([scorer.process(records[0]), scorer.case("p0")]).encode()
    scorer.save(tmp_path / "m")
    assert leaks(HASHABLE, seen + (tmp_path / "m").read_bytes()) == {}


@pytest.mark.long
def test_a_value_that_is_made_private(daemon, seed):
    shapes = drawn(seed, HASHABLE)
    daemon.configure(**marked.sections(shapes))
    daemon.run(marked.story(shapes))
    daemon.configure(**marked.sections(shapes, ignore=[shape.field for shape in shapes]))
    daemon.run()
    daemon.configure(**marked.sections(shapes, **private(shapes)))
    seen = published_by(daemon, []) + all_of(daemon)
    assert {value_of(shape, 0) for shape in shapes}.isdisjoint(marked.usuals(daemon.export("m")))
    seen += published_by(daemon, [marked.event(shapes, 88), *marked.ending()]) + all_of(daemon)
    assert all(leaks(shapes, seen, customer=customer) == {} for customer in range(marked.CUSTOMERS))

    published = {each["id"]: each for each in daemon.published() if each["kind"] != "revision"}
    assert published["p56"]["kind"] == "outcome" and published["p56"]["copied"] == published["p88"]["copied"]
    assert daemon.stored()["labels"] == 81


def send(daemon, shapes, records):
    """Keyed by a card, which the headers have too."""
    producer, card = daemon.group.cluster.producer(), next(it for it in shapes if it.field == "card")
    for record in records:
        number = int(record.get("id", "p0")[1:])
        value = value_of(card, number % marked.CUSTOMERS)
        headers = [TRACE, ("tenant", b"north"), ("baggage", f"card={quote(value.upper())}".encode())]
        producer.produce(daemon.group.events, json.dumps(record), value, number % 2, headers=headers)
    assert producer.flush(30) == 0


def records_of(daemon, *topics):
    return [it for name in topics for it in daemon.group.cluster.read(f"{daemon.group.name}-{name}")]


def as_bytes(messages):
    return b"".join((it.key() or b"") + (it.value() or b"") + repr(it.headers()).encode() for it in messages)


def in_kafka(daemon):
    """The state topics, and the workers' disks."""
    copies = [path.read_bytes() for path in (daemon.folder / "state").rglob("*") if path.is_file()]
    topics = records_of(daemon, "model", "lessons", "cases", "histories")
    return daemon.stored_bytes() + as_bytes(topics) + b"".join(copies)


def test_a_group_makes_values_private_and_then_forgets(kafka_daemon):
    daemon, shapes = kafka_daemon, [it for it in HASHABLE if it.field != "remark"]
    state = {"state": {"dir": str(daemon.folder / "state")}}
    daemon.configure(**marked.sections(shapes, ignore=[shape.field for shape in shapes]), **state)
    send(daemon, shapes, marked.story(shapes))
    daemon.group.run(DECIBAN)
    assert leaks(shapes, in_kafka(daemon)).keys() == {shape.field for shape in shapes}
    earlier = {(it.topic(), it.partition(), it.offset()) for it in records_of(daemon, "scores", "rejects")}

    daemon.configure(**marked.sections(shapes, **private(shapes)), **state)
    again = [it | {"id": f"p{int(it['id'][1:]) + 160}"} if "id" in it else it for it in marked.story(shapes)]
    send(daemon, shapes, [*again, *map(marked.label, range(56, 80))])
    other = threading.Thread(target=daemon.group.run, args=[DECIBAN])  # they race to rewrite the state
    other.start()
    daemon.group.run(DECIBAN)
    other.join()
    later = [
        it
        for it in records_of(daemon, "scores", "rejects")
        if (it.topic(), it.partition(), it.offset()) not in earlier
    ]
    assert leaks(shapes, in_kafka(daemon) + as_bytes(later)) == {}
    scores = [it for it in later if json.loads(it.value()).get("kind") == "score"]
    assert len(scores) == 80 and all(it.headers() == [TRACE, ("tenant", b"north")] for it in scores)

    for shape in [it for it in shapes if it.field in ("card", "email")]:
        assert found(shape, in_kafka(daemon), hashed=HASHED)
        daemon.command("forget", shape.field, value_of(shape, 0))
        assert not found(shape, in_kafka(daemon), hashed=HASHED)


@pytest.mark.parametrize("kafka_daemon", ["confluent-kafka"], indirect=True)
def test_a_worker_keeps_out_until_the_old_records_are_erased(kafka_daemon, monkeypatch):
    daemon, shapes = kafka_daemon, [it for it in HASHABLE if it.field != "remark"]
    state = {"state": {"dir": str(daemon.folder / "state")}}
    daemon.configure(**marked.sections(shapes, ignore=[shape.field for shape in shapes]), **state)
    send(daemon, shapes, marked.story(shapes))
    daemon.group.run(DECIBAN)
    daemon.configure(**marked.sections(shapes, **private(shapes)), **state)
    config, write_all, calls = load_config(daemon.config_file), CompactedRows.write_all, []

    def disturbed(rows, content):
        """The first rewrite is cut short, and a worker starts in the midst of the second."""
        calls.append(rows)
        if len(calls) == 1:
            raise RetriableError("cut short")
        if len(calls) == 2:
            with pytest.raises(NeedsConcealing):
                worker.poll()
        return write_all(rows, content)

    monkeypatch.setattr(CompactedRows, "write_all", disturbed)
    with closing(build_connector(config)) as worker:
        worker.open(Engine(config), lambda: False)
        for _ in range(2):
            conceal_stored(config, lambda: True)
        worker.poll()
    assert len(calls) == 4 and leaks(shapes, in_kafka(daemon)) == {}
    assert daemon.stored()["labels"] == 57
