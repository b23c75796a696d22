"""`predict_proba_one` plus `learn_one`, against a river pipeline in the same run.

python -m benchmarks.learner_speed adult.jsonl.gz flights.jsonl.gz shuttle.jsonl.gz
"""

import sys
import time

from benchmarks.peers import river_pipeline
from benchmarks.streams import read_examples, stream_name
from deciban import AgreementClassifier

ROUNDS = 3


def microseconds(model, examples):
    started = time.process_time()
    for x, y in examples:
        model.predict_proba_one(x)
        model.learn_one(x, y)
    return (time.process_time() - started) / len(examples) * 1e6


def main():
    for path in sys.argv[1:]:
        examples = read_examples(path)
        categories = any(isinstance(value, str) for x, _ in examples for value in x.values())
        rounds = [
            (
                microseconds(AgreementClassifier(), examples),
                microseconds(river_pipeline(categories), examples),
            )
            for _ in range(ROUNDS)
        ]
        ours, theirs = map(min, zip(*rounds, strict=True))
        print(f"{stream_name(path):<10}deciban {ours:5.2f} us  river {theirs:5.1f} us  {theirs / ours:.1f}x")


if __name__ == "__main__":
    main()
