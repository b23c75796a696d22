"""How much of two twins' evidence one of them gives when the other is missing.

    python -m benchmarks.missing_twin adult.jsonl.gz

In adult, `education` and `education_num` say the same. After the whole stream, a doctorate is scored with
both, and with each alone.
"""

import sys

from benchmarks.streams import read_examples
from deciban import AgreementClassifier

TWINS = "education", "education_num"


def evidence(model, x):
    return sum(reason.log_odds for reason in model.explain_one(x).reasons if reason.feature in TWINS)


def main(path):
    examples, model = read_examples(path), AgreementClassifier()
    for x, y in examples:
        model.learn_one(x, y)
    doctor = next(x for x, _ in examples if x["education"] == "Doctorate")
    both = evidence(model, {name: doctor[name] for name in TWINS})
    for name in TWINS:
        alone = evidence(model, {name: doctor[name]})
        print(f"{name} alone: {alone:.3f} nats, against {both:.3f} for both ({alone / both - 1:+.1%})")


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]) if len(sys.argv) == 2 else __doc__)
