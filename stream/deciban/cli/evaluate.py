"""`deciban evaluate`."""

import argparse
import json
import logging
import shlex
import sys
from contextlib import ExitStack, closing
from decimal import Decimal, InvalidOperation
from functools import partial
from pathlib import Path
from typing import Any

from deciban.cli import export
from deciban.errors import DecibanError

log = logging.getLogger(__name__)

_EXAMPLES = """\
examples:
  deciban evaluate history.csv --label is_fraud
  deciban evaluate export.csv --label status --positive fraud --decimal , --report report.html
  deciban evaluate payments.csv --labels chargebacks.csv --budget 1% --precision 50%
  deciban evaluate exports/ --config config.yaml --against risk_score --scores scores.parquet
  deciban evaluate events.jsonl.gz --config config.yaml --label-time label_time --save start.model"""


def add_parser(subparsers: Any) -> None:
    parser = subparsers.add_parser(
        "evaluate",
        help="measure how well a file's labels are predicted",
        description="Score each event of a file before learning its label, and report the quality.",
        epilog=_EXAMPLES,
    )
    export.add_arguments(parser, "label")
    add = parser.add_argument
    add("--config", metavar="CONFIG", help="take fields, labels, model and how to read from this YAML file")
    shares = {"metavar": "SHARE", "type": _share, "action": "append", "default": []}
    add("--budget", help="find the threshold that flags this share of events, such as 1%%", **shares)
    add("--precision", help="find the threshold that gives this precision, such as 50%%", **shares)
    add("--against", metavar="COLUMN", help="compare with the score in this column, on the same rows")
    add("--scores", metavar="FILE", help="write each row's score, as .csv, .parquet or .jsonl")
    add("--features", metavar="FILE", help="write each row's inputs, as they stood when it was scored")
    add("--json", action="store_true", help="print the figures as one JSON object")
    add("--report", metavar="FILE.html", help="write a self-contained page of plots")
    add("--save", metavar="MODEL", help="save the model, and print the time from which to replay")
    parser.set_defaults(handler=_evaluate)


def _share(text: str) -> float:
    """A bare 1 may mean 1% or all, so it is refused."""
    is_percent = text.strip().endswith("%")
    try:
        share = float(Decimal(text.strip().removesuffix("%")).scaleb(-2 * is_percent))
    except (InvalidOperation, ArithmeticError, ValueError):
        share = 0.0
    if not (0 < share < 1 or (share == 1 and text.strip() != "1")):
        raise argparse.ArgumentTypeError(f"{text!r} is not a share: write it as 5% or as 0.05")
    return share


def _evaluate(args: argparse.Namespace) -> None:
    from deciban import model_file
    from deciban.config import load_config
    from deciban.evaluation import row_files, summary
    from deciban.evaluation.evaluate import evaluate
    from deciban.evaluation.plan import Plan
    from deciban.evaluation.rows import Rows
    from deciban.saving import write_whole
    from deciban.web.report import render_report
    from deciban_connectors.disk import scratch
    from deciban_connectors.files.reading import open_source
    from deciban_connectors.files.source import name_of

    _check_outputs(args)
    config = load_config(args.config, export.overrides(args), need_io=False)
    plan = Plan(
        config,
        has_config=bool(args.config),
        label=args.label,
        label_time=args.label_time,
        labels_file=args.labels,
        infer_negative=bool(args.positive) and not config.fields.negative,
        saves=bool(args.save),
        against=args.against,
        budgets=tuple(args.budget),
        precisions=tuple(args.precision),
    )
    with ExitStack() as stack:
        wants_rows = args.scores or args.features
        rows = Rows(stack.enter_context(closing(scratch.database()[0]))) if wants_rows else None
        evaluation = evaluate(partial(open_source, args.files), plan, rows)
        for path, write in (args.scores, row_files.write_scores), (args.features, row_files.write_features):
            if path and rows:
                write(path, rows, evaluation.parts)
    if evaluation.saved:
        model_file.write(args.save, evaluation.saved)
    if args.report:
        report = summary.as_report(evaluation, name_of([Path(it).name for it in args.files]))
        write_whole(Path(args.report), render_report(report, evaluation.scorer.state))
    print(json.dumps(summary.figures(evaluation)) if args.json else summary.as_table(evaluation))
    if evaluation.proposal:
        sys.stdout.flush()
        log.info("%s", summary.what_init_found(evaluation.proposal, _init_command(args)))


def _init_command(args: argparse.Namespace) -> str:
    words = ["deciban", "init", *args.files]
    for flag in "label", "label_time", "labels", "positive", "negative", "decimal", "encoding":
        given = getattr(args, flag) or []
        for value in [given] if isinstance(given, str) else given:
            words += ["--" + flag.replace("_", "-"), value]
    return shlex.join(words) + " > config.yaml"


def _check_outputs(args: argparse.Namespace) -> None:
    """Before the run, which may be long."""
    from deciban.evaluation.row_files import SUFFIXES
    from deciban_connectors.files.paths import refuse_shared_files

    tables = {"scores": args.scores, "features": args.features}
    outputs = {"report": args.report, "saved model": args.save, **tables}
    refuse_shared_files(args.files, {"config": args.config, "labels": args.labels, **outputs})
    for role, path in tables.items():
        if path and Path(path).suffix.lower() not in SUFFIXES:
            raise DecibanError(
                f"cannot write the {role} to {path}: end its name in one of {', '.join(SUFFIXES)}"
            )
    for role, path in outputs.items():
        if path and (path == "-" or Path(path).is_dir() or not Path(path).parent.is_dir()):
            raise DecibanError(f"cannot write the {role} to {path}: name a file in a folder that exists")
