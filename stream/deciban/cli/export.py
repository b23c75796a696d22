"""The arguments by which `init` and `evaluate` read an export."""

import argparse
from typing import Any


def add_arguments(parser: argparse.ArgumentParser, default_label: str) -> None:
    add = parser.add_argument
    kinds = "CSV, TSV, Parquet or JSON Lines, or a folder; - is standard input"
    add("files", metavar="FILE", nargs="+", help=kinds)
    add("--label", metavar="NAME", help=f"the label's column (default: {default_label})")
    add("--label-time", metavar="NAME", help="the column that says when each label became known")
    add("--labels", metavar="FILE", help="a second file that holds the labels, by their events' ids")
    add("--positive", metavar="VALUE", action="append", help="a label that means yes; may be repeated")
    add("--negative", metavar="VALUE", action="append", help="a label that means no; may be repeated")
    add("--decimal", metavar="CHAR", choices=(".", ","), help="the decimal mark: . or ,")
    add("--encoding", metavar="NAME", help="the files' encoding, such as cp1252 (default: utf-8)")


def overrides(args: argparse.Namespace) -> dict[str, dict[str, Any]]:
    """Of the config."""
    return {
        "fields": {"label": args.label, "positive": args.positive, "negative": args.negative},
        "input": {"decimal": args.decimal, "encoding": args.encoding},
    }
