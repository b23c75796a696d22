"""The one HTML document behind both the live page and the report."""

import base64
import hashlib
from importlib.resources import files
from string import Template
from typing import Any

import msgspec

_SCRIPTS = (
    "dom",
    "words",
    "plot",
    "status",
    "quality",
    "decisions",
    "delays",
    "learned",
    "scores",
    "story",
    "report",
    "main",
)


def asset(name: str) -> str:
    return files(__package__).joinpath("assets", name).read_text(encoding="utf-8")


def render_page(report: Any = None) -> bytes:
    """With no report's data, the page asks the server that it came from."""
    style = asset("uplot/uPlot.min.css") + asset("page.css")
    library = f"/* uPlot\n{asset('uplot/LICENSE.txt')}*/\n{asset('uplot/uPlot.iife.min.js')}"
    script = "\n".join([library, *(asset(f"{name}.js") for name in _SCRIPTS)])
    policy = (
        f"default-src 'none'; script-src {_hash(script)}; style-src {_hash(style)}; img-src data:; "
        f"connect-src '{'self' if report is None else 'none'}'; base-uri 'none'; form-action 'none'"
    )
    # With no "<" left in it, users' text cannot end the script element that holds it.
    data = msgspec.json.encode(report).decode().replace("<", "\\u003c")
    return (
        Template(asset("page.html"))
        .substitute(policy=policy, style=style, script=script, report=data)
        .encode()
    )


def _hash(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"
