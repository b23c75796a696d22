"""What was stored in version 3 of the formats goes on, with nothing lost or doubled."""

import contextlib
import gzip
import json
import pickle
import re
import sqlite3
import struct
import sys
from collections import Counter
from itertools import groupby
from pathlib import Path
from zlib import crc32

import msgspec
import pytest
import zstandard

from deciban import AgreementClassifier, Scorer
from deciban.envelope import Format
from deciban.model.weights import LeafWeight
from deciban_connectors.files import store
from deciban_connectors.kafka.state import entries
from tests.upgrade import shop, story
from tests.upgrade.places import STATE_TOPICS, Group, run_folder, serving, write_shop_config

FIXTURES = Path(__file__).parents[1] / "fixtures" / "upgrade-v3"


def stored(name):
    return gzip.decompress((FIXTURES / f"{name}.gz").read_bytes())


def unpacked(name, folder):
    folder.mkdir(exist_ok=True)
    (folder / name).write_bytes(stored(name))
    return folder / name


def lines(text):
    return list(map(json.loads, text.splitlines()))


def counts_of(rows):
    return {row["value"]: (row["positives"], row["negatives"]) for row in rows}


def check_histories(inputs_of):
    """`inputs_of` takes a new event."""
    for name, count in Counter(map(shop.card, shop.PAYMENTS)).items():
        inputs = inputs_of({"id": f"t-{name}", "time": story.at(shop.END), "card": name, **shop.CORNERS[0]})
        assert inputs["card:count_30d"] == count


def finish_by_posts(client, published):
    """`published` is what the release wrote."""

    def post(records):
        answer = client.post(records)
        assert answer.status == 200, answer.text
        return answer.json

    def counts():
        return counts_of(client.get("/v1/weights?feature=row").json["weights"])

    def inputs_of(event):
        return client.case(post(event)["id"]).json["inputs"]

    first = {(each["id"], each["kind"]): each for each in published}
    for record, answer in zip(shop.before(), post(list(shop.before())), strict=True):  # retries
        assert answer.items() >= first[record["id"], "outcome" if "label" in record else "score"].items()
    for number, status in (shop.CORRECTED, "closed"), (shop.UPGRADE - 1, "open"):
        case = client.case(f"p{number}").json
        assert (case["status"], case["inputs"]["row"]) == (status, f"r{number}")
        assert case["scores"][0].items() >= first[f"p{number}", "score"].items()

    # Only the stored delays say at what age a yes would have come, and so silence counts.
    too_soon = story.at(shop.SILENT + shop.DELAY - 3)
    post([each for each in shop.soon_after() if each["time"] < too_soon])
    assert f"r{shop.SILENT}" not in counts()
    post([each for each in shop.soon_after() if each["time"] >= too_soon])
    assert (client.case(f"p{shop.SILENT}").json["status"], counts()[f"r{shop.SILENT}"]) == ("open", (0, 1))
    post(shop.later())
    assert counts() == shop.final_counts()
    check_histories(inputs_of)


def test_a_state_folder_goes_on(tmp_path):
    unpacked("state.db", tmp_path / "state")
    scores = unpacked("scores.jsonl", tmp_path)
    published = lines(scores.read_text())
    with serving(story.DECIBAN, write_shop_config(tmp_path)) as client:
        finish_by_posts(client, published)
    shop.check_published(lines(scores.read_text()))


def test_a_kafka_group_goes_on(broker, tmp_path):
    topics = msgspec.msgpack.decode(stored("topics.msgpack"))
    group = Group(broker, tmp_path, "confluent-kafka", {})
    group.send(topics["events"])
    put_back(group, topics)
    published = [json.loads(value) for *_, value in topics["scores"]]
    with serving(story.IMPATIENT, write_shop_config(tmp_path, group)) as client:
        finish_by_posts(client, published)
    shop.check_published(published + broker.read_json(f"{group.name}-scores"))
    assert broker.read(f"{group.name}-rejects") == []


def put_back(group, topics):
    """Each state record at its old offset: a commit's marker takes one, and ends a run of them."""
    cluster, events_id = group.cluster, group.events_id()
    producer = cluster.producer(**{"transactional.id": f"{group.name}-fixture", "retry.backoff.ms": 5})
    producer.init_transactions()
    for name in STATE_TOPICS:
        config = {"retention.ms": -1, "cleanup.policy": "delete" if name == "lessons" else "compact,delete"}
        partitions = story.PARTITIONS if name == "cases" else 1
        topic = cluster.create_topic(name=f"{group.name}-{name}", partitions=partitions, config=config)
        records = sorted(topics[name], key=lambda record: record[:2])
        for _, run in groupby(enumerate(records), lambda it: (it[1][0], it[1][1] - it[0])):
            producer.begin_transaction()
            for _, (partition, _, key, value) in run:
                is_head = (name, key) == ("cases", b"#head")
                producer.produce(topic, moved(value, group, events_id) if is_head else value, key, partition)
            producer.commit_transaction()
        places = sorted(
            [message.partition(), message.offset()] for message in cluster.read(topic, len(records))
        )
        assert places == [record[:2] for record in records]
    group.commit_all()


def moved(value, group, events_id):
    """A partition's head, with the name and id that the input topic has here."""
    head = msgspec.msgpack.decode(value[1:-4])
    progress = msgspec.msgpack.decode(head["content"])
    for positions in progress.pop("positions").values():  # of one topic at most
        progress["positions"] = {group.events: {n: [events_id, at] for n, (_, at) in positions.items()}}
    value = value[:1] + msgspec.msgpack.encode(head | {"content": msgspec.msgpack.encode(progress)})
    return value + crc32(value, crc32(b"#head")).to_bytes(4)


def test_a_saved_scorer_goes_on(tmp_path):
    key = {"fields": {"private_key": shop.SECTIONS["fields"]["private_key"]}}  # the file has the rest
    scorer, published = (
        Scorer.load(unpacked("scorer.model", tmp_path), key),
        json.loads(stored("scorer.json")),
    )
    for record in *shop.soon_after(), *shop.later():
        published += scorer.process(record)
    shop.check_published(published)
    check_histories(lambda event: scorer.process(event) and scorer.case(event["id"])["inputs"])
    scorer.save(tmp_path / "end.model")
    with pytest.warns(UserWarning, match="derives no features"):
        weights = AgreementClassifier.load(tmp_path / "end.model").weights()
    assert counts_of(row._asdict() for row in weights if row.feature == "row") == shop.final_counts()


def test_a_model_saved_from_history_goes_live(tmp_path):
    sections = story.sections("negative", 3)
    sections["input"] = {"start": json.loads(stored("replay_from.json"))}
    sections["state"] = {"initial_model": unpacked("history.model", tmp_path).name}
    run_folder(story.DECIBAN, tmp_path, sections, [*story.before(), *story.after()])
    story.check_stored(tmp_path / "state", "negative", 3)


def test_a_pickled_classifier_keeps_its_leaves_and_learns_on():
    model = pickle.loads(stored("classifier.pickle"))
    probabilities = [model.predict_proba_one(x)[True] for x in shop.CORNERS]
    assert probabilities == pytest.approx(json.loads(stored("classifier.json")), rel=1e-9)
    assert probabilities == pytest.approx([float(shop.is_odd(x)) for x in shop.CORNERS], abs=0.05)
    assert any(type(row) is LeafWeight for row in model.weights())

    for x, y in shop.schooling():  # the trees are grown anew, from the stored sample too
        model.learn_one(x, y)
    assert [model.predict_one(x) for x in shop.CORNERS] == list(map(shop.is_odd, shop.CORNERS))
    half = sum(y for _, y in shop.schooling())
    counts = counts_of(row._asdict() for row in model.weights() if row.feature == "device")
    assert counts == {"known": (half, half), "new": (half, half)}


def test_a_pickled_transformer_counts_each_event_once():
    histories = pickle.loads(stored("transformer.pickle"))
    for number in range(shop.UPGRADE - 2 * shop.DELAY, shop.UPGRADE + shop.CARDS):  # learned, waiting and new
        assert histories.transform_one(shop.payment(number))["card:count_30d"] == number // shop.CARDS
        histories.learn_one(shop.payment(number), shop.is_yes(number))


def test_a_pickled_scorer_keeps_its_case():
    [outcome] = pickle.loads(stored("scorer.pickle")).process(shop.yes(0, 1))
    assert (outcome["kind"], outcome["probability"]) == ("outcome", 0.5)


def frames(data):
    """The tag and version of each checked frame, also where it is compressed."""
    found = {struct.unpack(">4sH", it) for it in re.findall(b"deciban\0(.{6})", data, re.DOTALL)}
    for start in re.finditer(re.escape(zstandard.FRAME_HEADER), data):
        with contextlib.suppress(zstandard.ZstdError):
            found |= frames(zstandard.ZstdDecompressor().decompressobj().decompress(data[start.start() :]))
    return found


def test_every_format_that_is_written_today_is_in_a_fixture(tmp_path):
    topics = msgspec.msgpack.decode(stored("topics.msgpack"))
    values = [value for name in STATE_TOPICS for *_, value in topics[name] if value]
    found = set().union(*map(frames, [*values, stored("scorer.model")]))
    modules = [module for name, module in sys.modules.items() if name.startswith("deciban.")]
    formats = {(it.tag, it.version) for each in modules for it in vars(each).values() if type(it) is Format}
    assert {(tag, version) for tag, version in formats if tag != b"CASE"} == found  # that one is only read
    assert struct.unpack(">4sH", topics["lessons"][0][3][:6]) == (entries.MAGIC, entries.FORMAT)
    with contextlib.closing(sqlite3.connect(unpacked("state.db", tmp_path))) as database:
        assert database.execute("PRAGMA user_version").fetchone() == (store.FORMAT,)
        for table in "model", "cases_rows", "cases_journal", "histories_rows", "histories_journal":
            assert database.execute(f"SELECT count(*) FROM {table}").fetchone()[0] > 1
