"""Imports follow the diagram of docs/code.md, and every make target installs what it runs."""

import ast
import re
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
LAYERS = [
    {"model", "envelope", "errors", "garbage", "names", "saving", "terminal"},
    {"config"},
    {"events"},
    {"histories", "model_file"},
    {"scoring"},
    {"monitor"},
    {"daemon"},
]
SHARED_BY_CONNECTORS = {"contract", "disk", "settings", "tls", "tokens", "dates", "numerals", "murmur", "raw"}


def imports(part):
    """The two first names of each module of ours that a package or a module imports."""
    source = ROOT / "stream" / "deciban"
    for path in [*(source / part).rglob("*.py"), *source.glob(f"{part}.py")]:
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("deciban"):
                yield from (tuple(f"{node.module}.{it.name}".split(".")[:2]) for it in node.names)


@pytest.mark.parametrize("part", sorted(set().union(*LAYERS)))
def test_a_layer_imports_only_those_beneath_it(part):
    height = next(at for at, layer in enumerate(LAYERS) if part in layer)
    allowed = {"deciban": set().union(*LAYERS[: height + 1]), "deciban_connectors": SHARED_BY_CONNECTORS}
    found = {(package, name) for package, name in imports(part) if name not in allowed[package]}
    assert {it for it in found if part != "daemon" or it[0] == "deciban"} == set()


def test_connectors_know_nothing_of_deciban():
    paths = list((ROOT / "connectors").rglob("*.py"))
    assert paths and not [it for it in paths if re.search(r"(?m)^\s*(from|import) deciban\b", it.read_text())]


@pytest.mark.parametrize("target", re.findall(r"(?m)^([a-z]+):.*## ", (ROOT / "Makefile").read_text()))
def test_a_make_target_installs_deciban_before_it_runs_anything(target):
    command = ["make", "--dry-run", "--always-make", target]
    steps = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=True).stdout
    assert ("--editable ." in steps) == (".venv/bin/" in steps)
