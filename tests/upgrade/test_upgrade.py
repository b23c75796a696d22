"""A folder and a group that an earlier release left with work in hand go on, with nothing lost or doubled."""

import gzip
import json
import shutil
import zlib
from pathlib import Path

import msgspec
import pytest

from tests.upgrade import story
from tests.upgrade.places import Group, run_folder

pytestmark = pytest.mark.parametrize("on_expiry", story.POLICIES)


def fixtures(version, on_expiry):
    return Path(__file__).parents[1] / "fixtures" / f"upgrade-v{version}" / on_expiry


@pytest.mark.parametrize("version", story.VERSIONS)
def test_a_state_folder_goes_on(tmp_path, on_expiry, version):
    folder = shutil.copytree(fixtures(version, on_expiry) / "folder", tmp_path / "folder")
    records = list(story.after())
    for part in records[:5], records[5:]:  # the second run reads what both releases wrote
        run_folder(story.DECIBAN, folder, story.sections(on_expiry, version), part)
    published = list(map(json.loads, (folder / "scores.jsonl").read_text().splitlines()))
    story.check_published(published, on_expiry)
    story.check_stored(folder / "state", on_expiry, version)
    assert (folder / "rejects.jsonl").read_text() == ""


@pytest.mark.parametrize("version", story.VERSIONS[1:])
def test_a_model_saved_from_history_goes_live(tmp_path, on_expiry, version):
    saved = fixtures(version, on_expiry)
    sections = story.sections(on_expiry, version)
    sections["input"] = {"start": json.loads((saved / "replay_from.json").read_text())}
    sections["state"] = {"initial_model": str(saved / "history.model")}
    run_folder(story.DECIBAN, tmp_path, sections, [*story.before(), *story.after()])
    story.check_stored(tmp_path / "state", on_expiry, version)


@pytest.mark.parametrize("driver", ["kafka-python", "confluent-kafka"])
@pytest.mark.parametrize("version", story.VERSIONS)
def test_a_kafka_group_goes_on(broker, tmp_path, driver, on_expiry, version):
    topics = msgspec.msgpack.decode(
        gzip.decompress((fixtures(version, on_expiry) / "topics.msgpack.gz").read_bytes())
    )
    group = Group(broker, tmp_path, driver, story.sections(on_expiry, version))
    group.send(story.before())
    put_back(group, topics)

    records = list(story.after())
    for part in records[:5], records[5:]:
        group.send(part)
        group.run(story.IMPATIENT)
    published = [json.loads(value) for *_, value in topics["scores"]]
    published += broker.read_json(f"{group.name}-scores", 2 * len(story.EVENTS))
    story.check_published(published, on_expiry)
    story.check_stored(group.config_file, on_expiry, version)
    assert broker.read(f"{group.name}-rejects") == []


def put_back(group, topics):
    """The state topics and the group's offsets, as the release left them."""
    cluster = group.cluster
    producer = cluster.producer(**{"transactional.id": f"{group.name}-fixture", "retry.backoff.ms": 5})
    producer.init_transactions()
    for name, partitions in ("model", 1), ("lessons", 1), ("cases", story.PARTITIONS):
        config = {"retention.ms": -1, "cleanup.policy": "delete" if name == "lessons" else "compact,delete"}
        topic = cluster.create_topic(name=f"{group.name}-{name}", partitions=partitions, config=config)
        for partition, _, key, value in topics[name]:  # a transaction each puts a lesson at its old offset
            producer.begin_transaction()
            producer.produce(topic, moved(value, group) if name == "cases" else value, key, partition)
            producer.commit_transaction()
    lessons = [message.offset() for message in cluster.read(f"{group.name}-lessons", len(topics["lessons"]))]
    assert lessons == [offset for _, offset, _, _ in topics["lessons"]]
    group.commit_all()


def moved(value, group):
    """A record of the cases topic in format 1 or 2, with the name and id that the input topic has here."""
    magic, place, entry = value[:6], value[10:34], msgspec.msgpack.decode(value[34:])
    [(_, offset)] = entry["positions"].values()
    entry["positions"] = {group.events: [group.events_id(), offset]}
    body = place + msgspec.msgpack.encode(entry)
    return magic + zlib.crc32(body).to_bytes(4) + body
