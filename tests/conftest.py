"""The brokers that tests share, and the rule that CI skips nothing."""

import contextlib
import os

import pytest

from tests.broker import jars
from tests.broker.cluster import Cluster
from tests.broker.jars import BrokerUnavailable
from tests.broker.server import Broker


@contextlib.contextmanager
def _started(**options):
    try:
        with Broker(**options) as started:
            yield started
    except BrokerUnavailable as reason:
        pytest.skip(str(reason))


@pytest.fixture(scope="session")
def own_broker():
    """The tests' own broker, whatever KAFKA_BOOTSTRAP says. It has the TLS and SASL listeners too."""
    with _started(secure=True) as started:
        yield started
        assert started.process.poll() is None, f"the broker exited:\n{started.log_file.read_text()[-3000:]}"


@pytest.fixture
def spare_broker():
    """An empty broker that a test may pause or kill.

    The shared one gathers thousands of partitions, and on a busy machine is slow to lead them all again.
    """
    with _started() as started:
        yield started


@pytest.fixture(scope="session")
def broker(request):
    """The cluster in KAFKA_BOOTSTRAP, or else the tests' own."""
    if bootstrap := os.environ.get("KAFKA_BOOTSTRAP"):
        return Cluster(bootstrap)
    return request.getfixturevalue("own_broker")


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="fail the run if any test is skipped")


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_setupnodes():
    """Fetch Kafka once, before the workers all try to."""
    with contextlib.suppress(BrokerUnavailable):
        jars.class_path()


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if {"broker", "own_broker", "spare_broker"} & set(getattr(item, "fixturenames", ())):
            item.add_marker("broker")


def pytest_sessionfinish(session):
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if session.config.getoption("--no-skips") and reporter and reporter.stats.get("skipped"):
        reporter.write_line("\n--no-skips: a skipped test is a failure", red=True)
        session.exitstatus = pytest.ExitCode.TESTS_FAILED
