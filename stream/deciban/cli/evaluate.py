"""`deciban evaluate`."""

import argparse
import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec

from deciban.errors import DecibanError

if TYPE_CHECKING:
    from deciban.evaluation.evaluate import Evaluation

_EXAMPLES = """\
examples:
  deciban evaluate history.csv --label is_fraud
  deciban evaluate export.csv --label status --positive fraud --decimal , --report report.html
  deciban evaluate events.jsonl.gz --config config.yaml --label-time label_time --save start.model"""


def add_parser(subparsers: Any) -> None:
    parser = subparsers.add_parser(
        "evaluate",
        help="measure how well a file's labels are predicted",
        description="Score each event of a file before learning its label, and report the quality.",
        epilog=_EXAMPLES,
    )
    add = parser.add_argument
    add("file", metavar="FILE", help="CSV, TSV, Parquet or JSON Lines, gzipped too; - is standard input")
    add("--config", metavar="CONFIG", help="take fields, labels, model and input.decimal from this YAML file")
    add("--label", metavar="NAME", help="the label's column (default: label)")
    add("--positive", metavar="VALUE", action="append", help="a label that means yes; may be repeated")
    add("--negative", metavar="VALUE", action="append", help="a label that means no; may be repeated")
    add("--label-time", metavar="NAME", help="hold each label back until the time in this column")
    add("--decimal", metavar="CHAR", choices=(".", ","), help="a table's decimal mark: . or ,")
    add("--json", action="store_true", help="print the figures as one JSON object")
    add("--report", metavar="FILE.html", help="write a self-contained page of plots")
    add("--save", metavar="MODEL", help="save the model, for state.initial_model")
    parser.set_defaults(handler=_evaluate)


def _evaluate(args: argparse.Namespace) -> None:
    from deciban.config import load_config
    from deciban.evaluation.evaluate import evaluate
    from deciban.evaluation.plan import Plan

    _check_outputs(args)
    fields = {"label": args.label, "positive": args.positive, "negative": args.negative}
    config = load_config(args.config, {"fields": fields, "input": {"decimal": args.decimal}}, need_io=False)
    infer_negative = bool(args.positive) and not config.fields.negative
    evaluation = evaluate(args.file, Plan(config, args.label_time, infer_negative, bool(args.config)))
    if args.save:
        from deciban import AgreementClassifier

        AgreementClassifier._around(evaluation.learner).save(args.save)
    if args.report:
        from deciban.web.report import write_report

        title = Path(args.file).name
        write_report(args.report, title, evaluation.monitor, evaluation.learner, evaluation.warnings)
    print(_as_json(evaluation) if args.json else _as_table(evaluation))


def _check_outputs(args: argparse.Namespace) -> None:
    """Before the run, which may be long."""
    from deciban_connectors.files.paths import refuse_shared_files

    outputs = {"report": args.report, "saved model": args.save}
    refuse_shared_files(args.file, {"config": args.config, **outputs})
    for role, path in outputs.items():
        if path and (path == "-" or Path(path).is_dir() or not Path(path).parent.is_dir()):
            raise DecibanError(f"cannot write the {role} to {path}: name a file in a folder that exists")


def _as_json(evaluation: "Evaluation") -> str:
    figures = {
        "events": evaluation.events,
        **msgspec.structs.asdict(evaluation.metrics),
        "not_counted": evaluation.not_counted,
        "warnings": evaluation.warnings,
    }
    return json.dumps(figures)


def _as_table(evaluation: "Evaluation") -> str:
    rows = [("Events", f"{evaluation.events:,}"), *evaluation.metrics.rows()]
    if evaluation.not_counted:
        rows.insert(1, ("NOT COUNTED", f"{sum(evaluation.not_counted.values()):,} (see the warnings)"))
    width = max(len(name) for name, _ in rows)
    return "\n".join(f"{name:<{width}}  {figure}" for name, figure in rows)
