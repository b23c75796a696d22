"""A group's state from outside: reading it beside the workers, or rewriting it while none runs."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress

from deciban_connectors.contract import Application, Commit, ConnectorError, RetriableError
from deciban_connectors.kafka.clients.cluster import Cluster
from deciban_connectors.kafka.clients.membership import Membership
from deciban_connectors.kafka.session import Session
from deciban_connectors.kafka.state.owned import restore_owned
from deciban_connectors.kafka.state.shared import SharedState
from deciban_connectors.kafka.topics import StateTopics, describe
from deciban_connectors.settings import KafkaSettings, Topics

_WHEN_GONE = (
    "The old records are deleted. Their bytes leave the brokers' disks when their segment closes: once a "
    "worker writes again, within the state topics' segment.ms (7 days by default). A topic with compaction "
    "alone keeps them until its cleaner has passed."
)


def read_state(settings: KafkaSettings, application: Application) -> dict[str, dict[int, int]]:
    """Load every store, and return the next offsets by input topic and partition. Nothing is written."""
    with _connected(settings) as cluster:
        for _ in range(2):
            with suppress(RetriableError):  # a running worker may trim what is being read
                return _load(cluster, application)
        return _load(cluster, application)


def rewrite_state(
    settings: KafkaSettings, topics: Topics, application: Application, change: Callable[[], None]
) -> str:
    """Load every store, call `change`, and store the result in one commit. Says what became of the old.

    It does so as the group's only member, so a worker that starts meanwhile makes the commit fail.
    """
    running = ConnectorError(
        f"a worker of the group {settings.group} is running: stop them all, and after a kill wait for "
        "kafka.session_timeout"
    )
    with _connected(settings) as cluster:
        _partition_count(cluster)
        if cluster.ask("describe the group", lambda admin: admin.member_count()):
            raise running
        session, membership = Session(cluster, topics, application), Membership(settings, topics)
        try:
            while not session.settle(membership):
                if session.keeper and not session.keeper.shared.stored:
                    raise _no_state(settings)
            if not (session.alone and session.keeper):
                raise running
            membership.release()
            change()
            session.keeper.replace_all()
            try:
                session.commit(Commit())
            except RetriableError as error:
                raise ConnectorError(
                    f"the new state may not have been stored ({error}): stop all workers and try again"
                ) from None
            problems = session.keeper.erasing[-1].result()
        finally:
            membership.leave()
    return f"The old records stay until a later snapshot: {problems[0]}." if problems else _WHEN_GONE


@contextmanager
def _connected(settings: KafkaSettings) -> Iterator[Cluster]:
    try:
        with closing(Cluster(settings, lambda: False)) as cluster:
            yield cluster
    except RetriableError as error:
        raise ConnectorError(str(error)) from None


def _partition_count(cluster: Cluster) -> int:
    names = StateTopics.of(cluster.settings.group)
    found = [describe(cluster, name) for name in (names.owned, names.snapshots[0], names.changelog[0])]
    if found[0] is None or None in found:
        raise _no_state(cluster.settings)
    return found[0].partitions


def _load(cluster: Cluster, application: Application) -> dict[str, dict[int, int]]:
    count = _partition_count(cluster)
    if (shared := SharedState.restore(cluster, application.shared, b"onlooker", "end")) is None:
        raise _no_state(cluster.settings)
    cluster.release(shared.reader.client)
    stores = {number: application.prepare(number, count) for number in range(count)}
    offsets: dict[str, dict[int, int]] = defaultdict(dict)
    for number, state in restore_owned(cluster, stores).items():
        application.assign(number, count)
        for topic, position in state.positions.items():
            offsets[topic][number] = position.offset
    return dict(offsets)


def _no_state(settings: KafkaSettings) -> ConnectorError:
    return ConnectorError(f"the group {settings.group} has no stored model: check kafka.group")
