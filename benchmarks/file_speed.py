"""`deciban run` from file to file, against Vowpal Wabbit on the same events.

    python -m benchmarks.file_speed adult.jsonl.gz flights.jsonl.gz shuttle.jsonl.gz

Each stream, of lines {"features", "label"}, is repeated up to --events, with a new id for each event.
deciban is timed as a whole process, start-up included. Vowpal Wabbit's own driver is called inside this
process, so it pays for no start-up.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from itertools import cycle, islice
from pathlib import Path

import vowpalwabbit

from benchmarks.streams import read_rows


def write_inputs(stream: Path, count: int, folder: Path) -> None:
    rows = read_rows(stream)
    compact = partial(json.dumps, separators=(",", ":"))
    with (folder / "deciban.jsonl").open("w") as ours, (folder / "vw.json").open("w") as theirs:
        for number, row in enumerate(islice(cycle(rows), count)):
            case_id, features, label = f"event-{number}", row["features"], row["label"]
            print(compact({"id": case_id, "features": features, "label": label}), file=ours)
            print(compact({"_label": 1 if label else -1, "_tag": case_id, "f": features}), file=theirs)


def run_deciban(folder: Path) -> None:
    config = folder / "config.yaml"
    output = {"file": str(folder / "deciban.out"), "reasons": 0}
    config.write_text(json.dumps({"input": {"file": str(folder / "deciban.jsonl")}, "output": output}))
    subprocess.run([sys.executable, "-m", "deciban", "run", config], check=True, capture_output=True)


def run_vw(folder: Path) -> None:
    files = ["-d", str(folder / "vw.json"), "-p", str(folder / "vw.out")]
    options = ["--json", "--quiet", "--loss_function", "logistic", "--link", "logistic"]
    vowpalwabbit.Workspace(arg_list=files + options).finish()


def timed(run: Callable[[Path], None], folder: Path, output: str, count: int) -> tuple[float, float]:
    """Wall and CPU microseconds an event."""
    (folder / output).unlink(missing_ok=True)
    started, cpu = time.perf_counter(), sum(os.times()[:4])
    run(folder)
    seconds = time.perf_counter() - started, sum(os.times()[:4]) - cpu
    if (written := (folder / output).read_bytes().count(b"\n")) != count:
        sys.exit(f"{output} has {written:,} lines for {count:,} events")
    return seconds[0] * 1e6 / count, seconds[1] * 1e6 / count


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("streams", nargs="+", type=Path)
    parser.add_argument("--events", type=int, default=500_000)
    parser.add_argument("--rounds", type=int, default=3, help="the best of each side counts")
    args = parser.parse_args()
    print("microseconds an event, and deciban's rate over Vowpal Wabbit's")
    print(f"{'stream':<12}{'clock':<6}{'deciban':>8}{'vw':>8}{'ratio':>8}")
    for stream in args.streams:
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            write_inputs(stream, args.events, folder)
            ours, theirs = [], []
            for _ in range(args.rounds):
                ours.append(timed(run_deciban, folder, "deciban.out", args.events))
                theirs.append(timed(run_vw, folder, "vw.out", args.events))
        for index, clock in enumerate(["wall", "CPU"]):
            our, their = (min(times[index] for times in side) for side in (ours, theirs))
            print(f"{stream.name.split('.')[0]:<12}{clock:<6}{our:>8.2f}{their:>8.2f}{their / our:>8.2f}")


if __name__ == "__main__":
    main()
