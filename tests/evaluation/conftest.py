import json
import logging

import pytest
import yaml

from deciban.cli import main
from tests.files.helpers import write_table


@pytest.fixture
def command(capfd, caplog):
    """Runs `deciban` in this process. Returns its exit status, its output, and its log and errors."""

    def run(*arguments):
        caplog.clear()
        caplog.set_level(logging.INFO)
        status = main([str(argument) for argument in arguments])
        output, errors = capfd.readouterr()
        return status, output, caplog.text + errors

    return run


@pytest.fixture
def judged(command, tmp_path, monkeypatch):
    """`evaluate --json` in an empty folder: its figures, or its error. A list of rows becomes a table.

    With `config=True` it takes the config that `init` writes, which is then in `judged.config`.
    """
    monkeypatch.chdir(tmp_path)

    def judged(*arguments, config=None):
        arguments = [
            write_table(tmp_path / f"table{at}.csv", it) if isinstance(it, list) else it
            for at, it in enumerate(arguments)
        ]
        if config is True:
            status, config, judged.errors = command("init", *arguments)
            if status:
                return judged.errors.splitlines()[-1]
            judged.config = yaml.safe_load(config)
        if config is not None:
            (tmp_path / "config.yaml").write_text(config)
            arguments += ["--config", "config.yaml"]
        status, output, errors = command("evaluate", *arguments, "--json")
        return errors.splitlines()[-1] if status else json.loads(output)

    return judged
