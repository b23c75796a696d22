"""Real streams through a real broker give what the model gives in a plain loop.

python -m benchmarks.kafka_quality FOLDER    # it holds adult.jsonl.gz and flights.jsonl.gz
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.kafka_runs import labels_apart, log_loss, outcomes, read_stream, report
from deciban import AgreementClassifier
from tests.broker.server import long_run_cluster
from tests.faults.group import DECIBAN, DRIVERS, Group


def deciban(*arguments):
    return subprocess.run([*DECIBAN, *arguments], capture_output=True, check=True).stdout


def adult(broker, scratch, folder):
    rows, model, plain = read_stream(folder, "adult"), AgreementClassifier(), []
    for row in rows:
        plain.append(model.predict_proba_one(row["features"])[True])
        model.learn_one(row["features"], row["label"])

    def judge(name, scores):
        loss, same = log_loss(scores), [score["probability"] for score in scores] == plain
        line = f"adult, {name}: {len(scores):,} scores, log loss {loss:.4f}, equal to a plain loop: {same}"
        return report(line, same and loss <= 0.325)

    output = deciban("run", "--input", folder / "adult.jsonl.gz", "--output", "-")
    yield judge("file", [json.loads(line) for line in output.splitlines()])
    for driver in DRIVERS:
        with Group(broker, scratch, driver) as group:
            yield judge(driver, outcomes(group, rows))


def flights(broker, scratch, folder):
    rows = read_stream(folder, "flights")
    summary = deciban("evaluate", folder / "flights.jsonl.gz", "--label-time", "label_time", "--json")
    evaluated = json.loads(summary)["log_loss"]
    for driver in DRIVERS:
        with Group(broker, scratch, driver, 4, labels_topic=True) as group:
            scores = outcomes(group, labels_apart(rows))
        loss, joined = log_loss(scores), len({score["id"] for score in scores})
        line = (
            f"flights, two topics of four partitions, {driver}: {joined:,} labels joined, log loss {loss:.4f}"
        )
        line += f", {loss / evaluated - 1:+.2%} from evaluate's {evaluated:.4f}"
        yield report(line, joined == len(scores) == len(rows) and abs(loss / evaluated - 1) <= 0.01)


def main(folder):
    with long_run_cluster() as broker, tempfile.TemporaryDirectory() as scratch:
        results = [*adult(broker, scratch, folder), *flights(broker, scratch, folder)]
    return not all(results)


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])) if len(sys.argv) == 2 else __doc__)
