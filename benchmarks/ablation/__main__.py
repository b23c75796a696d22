"""What each mechanism of the model buys: the change in log loss with it off.

    python -m benchmarks.ablation FOLDER [--only MECHANISM...] [--streams NAME...] [--rows N] [--every]

FOLDER holds the streams of suite.py: tables as NAME.jsonl.gz, and raw events as NAME.parquet.
A group's figures are the geometric mean and, in brackets, the median; a bare 0 is no change at all.

Each mechanism is a one-line edit to a temporary copy of the source, and takes about two minutes. Tables are
scored and then learned, and judged whole. Raw events go through `deciban run`, as in `benchmarks.raw_events`,
and are judged on their second half.
"""

import argparse
import tempfile
from pathlib import Path
from statistics import geometric_mean, median

from benchmarks.ablation.build import edited
from benchmarks.ablation.mechanisms import MECHANISMS
from benchmarks.ablation.suite import GROUPS, STREAMS, Suite


def change(ratio):
    return "0" if ratio == 1.0 else f"{ratio - 1.0:+.1%}"


def summary(on, off):
    """A row's cells, from the results by stream with a mechanism on and off."""
    if all(off[name].scores == on[name].scores for name in on):
        return ["NO SCORE CHANGED"]
    ratios = {name: off[name].loss / on[name].loss for name in on}
    groups = [[ratios[name] for name in names if name in ratios] for names in GROUPS.values()]
    means = [f"{change(geometric_mean(it))} ({change(median(it))})" if it else "" for it in groups]
    rise = max((name for name in ratios if ratios[name] > 1.0), key=ratios.get, default=None)
    fall = min((name for name in ratios if ratios[name] < 1.0), key=ratios.get, default=None)
    return [*means, *(f"{change(ratios[name])} {name}" if name else "" for name in (rise, fall))]


def print_row(*cells):
    print("|", " | ".join(cells), "|", flush=True)


def print_streams(on, off):
    for name, (loss, _, precision) in off.items():
        week = "" if precision is None else f"  average precision {precision:.4f}"
        print(f"    {name:<16}{loss:.6f}{change(loss / on[name].loss):>9}{week}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    for option, names in ("--only", list(MECHANISMS)), ("--streams", STREAMS):
        parser.add_argument(option, nargs="+", choices=names, default=names, metavar="NAME")
    parser.add_argument("--rows", type=int, help="the first rows of every stream, or 0 for all")
    parser.add_argument("--every", action="store_true", help="print every stream's figure too")
    args = parser.parse_args()

    with tempfile.TemporaryDirectory() as folder:
        suite = Suite(args.folder, dict.fromkeys(args.streams), args.rows, Path(folder))
        with edited(None) as environment:
            on = suite.results(environment)
        if args.every:
            print_streams(on, on)
        columns = ["off", *GROUPS, "largest rise", "largest fall"]
        print_row(*columns)
        print_row(*["---"] * len(columns))
        for name in args.only:
            with edited(MECHANISMS[name]) as environment:
                off = suite.results(environment)
            print_row(name, *summary(on, off))
            if args.every:
                print_streams(on, off)


if __name__ == "__main__":
    main()
