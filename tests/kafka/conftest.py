import pytest

from deciban_connectors.kafka import journal
from tests.kafka.workers import DRIVERS, Group


@pytest.fixture(params=DRIVERS)
def driver(request):
    return request.param


@pytest.fixture
def new_group(broker):
    groups = []

    def make(driver=DRIVERS[0], **options):
        groups.append(Group(broker, driver, **options))
        return groups[-1]

    yield make
    for group in groups:
        group.close()


@pytest.fixture
def frequent_snapshots(monkeypatch):
    monkeypatch.setattr(journal, "CASES_FLOOR_BYTES", 0)
    monkeypatch.setattr(journal, "LESSONS_FLOOR_BYTES", 0)
