"""Make every fixture of version 3 of the formats: `python -m tests.upgrade.make_fixtures_3`.

It refuses to replace them without `--again`, which is only for the time before their release.
"""

import argparse
import contextlib
import gzip
import json
import pickle
import shutil
import sqlite3
import subprocess
import tempfile
from pathlib import Path

import msgspec

from deciban import AgreementClassifier, HistoryTransformer, Scorer
from deciban.scoring.forwarding import home_of
from tests.broker.cluster import wait_until
from tests.broker.server import long_run_cluster
from tests.upgrade import shop, story
from tests.upgrade.make_fixtures import save_from_history
from tests.upgrade.places import STATE_TOPICS, Group, serving, write_shop_config

TARGET = Path(__file__).parents[1] / "fixtures" / "upgrade-v3"
FIRST_RUN = 70  # records. The second run leaves changes behind the snapshots


def post(client, records):
    for record in records:
        answer = client.post(record)
        assert answer.status == 200, answer.text


def estimators(work):
    """Also the starting model of all the rest."""
    model, histories = AgreementClassifier(), HistoryTransformer(entities=["card"])
    for x, y in shop.schooling():
        model.learn_one(x, y)
    model.save(work / "start.model")
    for number in range(shop.UPGRADE):
        histories.transform_one(shop.payment(number))
        if number >= shop.DELAY:
            histories.learn_one(shop.payment(number - shop.DELAY), shop.is_yes(number - shop.DELAY))
    probabilities = [model.predict_proba_one(x)[True] for x in shop.CORNERS]
    return {
        "classifier.pickle": pickle.dumps(model),
        "classifier.json": json.dumps(probabilities).encode(),
        "transformer.pickle": pickle.dumps(histories),
    }


def scorers(work):
    scorer = Scorer.load(work / "start.model", shop.SECTIONS)
    published = [each for record in [*shop.before(), shop.early_yes()] for each in scorer.process(record)]
    scorer.save(work / "scorer.model")
    plain = Scorer({"fields": {"entities": ["card"]}})  # a pickle cannot have private fields
    plain.process(shop.payment(0))
    return {
        "scorer.model": (work / "scorer.model").read_bytes(),
        "scorer.json": json.dumps(published).encode(),
        "scorer.pickle": pickle.dumps(plain),
    }


def history(work):
    """Of the first story."""
    (work / "events.jsonl").write_text("".join(json.dumps(record) + "\n" for _, record in story.before()))
    (work / "config.yaml").write_text(json.dumps(story.sections("negative", 3)))
    save_from_history(story.DECIBAN, work, work)
    return {name: (work / name).read_bytes() for name in ("history.model", "replay_from.json")}


def folder(work):
    """`forget` moves the first run's rows to the tables, and the second run's stay in the journals."""
    records, config = [*shop.before(), shop.early_yes()], write_shop_config(work, initial_model="start.model")
    with serving(story.DECIBAN, config) as client:
        post(client, records[:FIRST_RUN])
    subprocess.check_output([*story.DECIBAN, "forget", config.name, "card", "nobody"], cwd=work)
    with serving(story.DECIBAN, config, kill=True) as client:
        post(client, records[FIRST_RUN:])
    with contextlib.closing(sqlite3.connect(work / "state" / "state.db")) as database:
        database.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    return {Path(name).name: (work / name).read_bytes() for name in ("state/state.db", "scores.jsonl")}


def group(work):
    """The early yes comes by the topic, away from its home, so it is forwarded."""
    records, away = list(shop.before()), 1 - home_of(shop.early_yes()["id"], story.PARTITIONS)
    with long_run_cluster() as cluster:
        made = Group(cluster, work, "kafka-python", {})
        config = write_shop_config(work, made, initial_model="start.model")
        with serving(story.IMPATIENT, config) as client:
            post(client, records[:FIRST_RUN])
        with serving(story.IMPATIENT, config) as client:
            post(client, records[FIRST_RUN:])
            made.send([(away, shop.early_yes())])
            wait_until(lambda: client.metrics()["deciban_forwarded_labels_total"] == 1, "the early yes")
        topics = {
            name: [
                (m.partition(), m.offset(), m.key(), m.value()) for m in cluster.read(f"{made.name}-{name}")
            ]
            for name in (*STATE_TOPICS, "scores")
        }
    return {"topics.msgpack": msgspec.msgpack.encode(topics | {"events": [(away, shop.early_yes())]})}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--again", action="store_true", help="replace them, if they were never released")
    if not parser.parse_args().again and TARGET.exists():
        parser.error(f"{TARGET.name} exists, and a released fixture is never made again")
    files = {}
    with tempfile.TemporaryDirectory() as work:
        for make in estimators, scorers, history, folder, group:
            files |= make(Path(work))
            shutil.rmtree(Path(work) / "state", ignore_errors=True)
    assert not [name for name, content in files.items() if work.encode() in content]
    shutil.rmtree(TARGET, ignore_errors=True)
    TARGET.mkdir()
    for name, content in files.items():
        (TARGET / f"{name}.gz").write_bytes(gzip.compress(content, mtime=0))


if __name__ == "__main__":
    main()
