import logging

import pytest

from deciban.cli import main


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
