"""What 80 useless features cost deciban and river's logistic regression.

    python -m benchmarks.useless_features adult.jsonl.gz phishing.jsonl.gz

Each stream runs as it is, and thinned to base rates of 1% and 95% where 1,000 events are left.
The features are 69 of noise, 10 constants and a unique id. Each figure is the mean of three seeds.
"""

import random
import statistics
import sys

from river import linear_model

from benchmarks.peers import Encoded
from benchmarks.streams import log_loss, read_examples, stream_name
from deciban import AgreementClassifier

MODELS = {"deciban": AgreementClassifier, "river": lambda: Encoded(linear_model.LogisticRegression())}
SEEDS = range(3)


def with_useless_features(examples, rng):
    return [(x | useless_features(rng, number), y) for number, (x, y) in enumerate(examples)]


def useless_features(rng, number):
    return (
        {f"noise{i}": rng.gauss(0, 1) for i in range(40)}
        | {f"code{i}": f"c{rng.randrange(2 + i)}" for i in range(29)}
        | {f"constant{i}": "same" if i % 2 else 1.0 for i in range(10)}
        | {"unique": f"u{number}"}
    )


def thinned(examples, rate, rng):
    share = statistics.fmean(y for _, y in examples)
    odds = rate / (1 - rate) / (share / (1 - share))
    return [(x, y) for x, y in examples if rng.random() < (odds if y else 1 / odds)]


def main():
    for path in sys.argv[1:]:
        whole = read_examples(path)
        for rate in (None, 0.01, 0.95):
            examples = thinned(whole, rate, random.Random(0)) if rate else whole
            if len(examples) < 1000:
                continue
            wide = [with_useless_features(examples, random.Random(seed)) for seed in SEEDS]
            for name, make in MODELS.items():
                before = log_loss(make(), examples)
                after = statistics.fmean(log_loss(make(), each) for each in wide)
                print(
                    f"{stream_name(path):<10}{f'{rate:.0%}' if rate else 'whole':<7}{name:<9}{before:.4f} -> "
                    f"{after:.4f}  {after - before:+.4f} nats  {after / before - 1:+.1%}",
                    flush=True,
                )


if __name__ == "__main__":
    main()
