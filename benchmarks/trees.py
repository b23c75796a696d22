"""deciban against LightGBM that is retrained on all history each time the stream has grown by a tenth.

    python -m benchmarks.trees adult.jsonl.gz diamonds.jsonl.gz [--figures trees.json]

Both are judged by their log loss over the second half of each stream. --figures gives the trees' losses from
an earlier run, as {stream: loss}.

In docs/benchmarks.md, the tables from KEEL and from R's packages, other than diamonds and movies, are
shuffled and cut to 20,000 rows. Their labels, and those two's, are:

    diamonds: cut is Premium     movies: rated over 6.5       Benefits: ui
    HI: whi                      Computers: price > 2200      DoctorContacts: mdu > 0
    VietNamI: insurance          Default: default             Caravan: Purchase
    nassCDS: dead                lending_club: Class is bad   credit_data: Status is bad
    stackoverflow: Remote        cells: class is PS           HealthInsurance: insurance
    CPS1988: wage > 600          Fertility: morekids          email: spam
    hpc_data: class is VF        mlc_churn: churn             splice: N
    marketing: over 5            satimage: class 4            KEEL's others: the rarer class
    optdigits, penbased and letter: every other class

nassCDS goes without injSeverity and caseid, cells without case, and email without time.
"""

import argparse
import json
import statistics
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.streams import losses, read_examples, stream_name
from deciban import AgreementClassifier

GROWTH = 1.1
HELD_OUT = 0.15  # the latest part of the history, which decides the number of trees
SETTINGS = {"objective": "binary", "num_leaves": 31, "learning_rate": 0.05, "num_threads": 1, "verbose": -1}
PRIOR_EVENTS = 10  # that draw a category's running mean toward the base rate


def table_of(examples):
    """Each category natively, and as the mean of its earlier labels."""
    table = pd.DataFrame([x for x, _ in examples])
    labels = pd.Series([float(y) for _, y in examples])
    base_rate = (labels.cumsum() - labels + 0.5) / (labels.index + 1)
    for name in table.select_dtypes(exclude="number"):
        table[name] = table[name].astype("category")
        groups = labels.groupby(table[name].cat.codes)
        yeses = groups.cumsum() - labels + PRIOR_EVENTS * base_rate
        table[f"{name} mean"] = yeses / (groups.cumcount() + PRIOR_EVENTS)
    return table.set_axis([f"f{index}" for index in range(table.shape[1])], axis=1), labels


def trained(table, labels):
    import lightgbm

    cut = int(len(table) * (1 - HELD_OUT))
    early = lightgbm.Dataset(table[:cut], labels[:cut])
    late = lightgbm.Dataset(table[cut:], labels[cut:], reference=early)
    stop = lightgbm.early_stopping(30, verbose=False)
    trees = lightgbm.train(SETTINGS, early, 1000, valid_sets=[late], callbacks=[stop]).best_iteration
    return lightgbm.train(SETTINGS, lightgbm.Dataset(table, labels), trees)


def trees_loss(examples):
    table, labels = table_of(examples)
    start, said = len(table) // 2, []
    while start < len(table):
        end = int(start * GROWTH) + 1
        said.extend(trained(table[:start], labels[:start]).predict(table[start:end]))
        start = end
    right = np.where(labels[len(table) // 2 :], said, 1 - np.array(said))
    return float(-np.log(np.maximum(right, 1e-6)).mean())


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("streams", nargs="+", type=Path)
    parser.add_argument("--figures", type=Path)
    args = parser.parse_args()
    figures = json.loads(args.figures.read_text()) if args.figures else {}
    ratios = []
    for path in args.streams:
        name, examples = stream_name(path), read_examples(path)
        ours = statistics.fmean(losses(AgreementClassifier(), examples)[len(examples) // 2 :])
        theirs = figures.get(name) or trees_loss(examples)
        ratios.append(ours / theirs)
        print(f"{name:<17}deciban {ours:.4f}  LightGBM {theirs:.4f}  ratio {ratios[-1]:.3f}", flush=True)
    print(f"geometric mean {statistics.geometric_mean(ratios):.3f}, worst {max(ratios):.3f}")


if __name__ == "__main__":
    main()
