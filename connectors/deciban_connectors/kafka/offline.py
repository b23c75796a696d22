"""A group's state from outside: reading it beside the workers, or rewriting it while none runs."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress

from deciban_connectors.contract import Application, ConnectorError, RetriableError, Rewritten, StateInUse
from deciban_connectors.kafka.clients.cluster import Cluster
from deciban_connectors.kafka.clients.membership import Membership
from deciban_connectors.kafka.session import Session
from deciban_connectors.kafka.state.checkpoints import SharedRows
from deciban_connectors.kafka.state.disk import Disk, wipe_free_folders
from deciban_connectors.kafka.state.owned import restore_owned
from deciban_connectors.kafka.state.shared import SharedState
from deciban_connectors.kafka.topics import StateTopics, describe
from deciban_connectors.settings import KafkaSettings, Topics

_WHEN_GONE = (
    "The old records are deleted. Their bytes leave the brokers' disks when their segment closes: once a "
    "worker writes again, within the state topics' segment.ms (7 days by default). A topic with compaction "
    "alone keeps them until its cleaner has passed."
)
_COPIES = "Each worker wipes its own copy on disk when it next starts."


def read_state(
    settings: KafkaSettings, application: Application, state_dir: str | None = None
) -> dict[str, dict[int, int]]:
    """Load every store, and return the next offsets by input topic and partition. Nothing is written.

    The rows go to files with no name, on the disk of `state_dir` if there is one.
    """
    with _connected(settings) as cluster, closing(Disk(state_dir, nameless=True)) as disk:
        for _ in range(2):
            with suppress(RetriableError):  # a running worker may trim what is being read
                return _load(cluster, disk, application)
        return _load(cluster, disk, application)


def rewrite_state(
    settings: KafkaSettings,
    topics: Topics,
    application: Application,
    change: Callable[[], None],
    state_dir: str | None = None,
    conclude: Callable[[], None] = lambda: None,
) -> Rewritten:
    """Load every store, call `change`, and store the result. Says what became of the old.

    An edit that is too small for `Rows.relieve` is one commit. This is the group's only member, so a worker
    that starts meanwhile makes it fail.
    """
    running = StateInUse(
        f"a worker of the group {settings.group} is running: stop them all, and after a kill wait for "
        "kafka.session_timeout"
    )
    with _connected(settings) as cluster, closing(Disk(state_dir, nameless=True)) as disk:
        _partition_count(cluster)
        _require_no_member(cluster, running)
        session = Session(cluster, disk, topics, application)
        _require_no_member(cluster, running)  # that took a while, and joining would cut another's edit short
        membership = Membership(settings, topics)
        try:
            while not session.settle(membership):
                if session.keeper and not session.keeper.shared.stored:
                    raise _no_state(settings)
            if not (session.alone and session.keeper):
                raise running
            membership.release()
            try:
                problems = session.rewrite(change, conclude)
            except RetriableError as error:
                raise StateInUse(
                    f"the new state may not have been stored ({error}): stop all workers and try again"
                ) from None
        finally:
            membership.leave()
    if state_dir is not None:
        wipe_free_folders(state_dir)
    when_gone = f"The old records stay for now: {problems[0]}." if problems else _WHEN_GONE
    return Rewritten(not problems, f"{when_gone} {_COPIES}")


@contextmanager
def _connected(settings: KafkaSettings) -> Iterator[Cluster]:
    try:
        with closing(Cluster(settings, lambda: False)) as cluster:
            yield cluster
    except RetriableError as error:  # such as that another worker replaced the state while it was read
        raise StateInUse(str(error)) from None


def _require_no_member(cluster: Cluster, running: StateInUse) -> None:
    if cluster.ask("describe the group", lambda admin: admin.member_count()):
        raise running


def _partition_count(cluster: Cluster) -> int:
    names = StateTopics.of(cluster.settings.group)
    found = [describe(cluster, name) for name in (names.owned, names.snapshots[0], names.changelog[0])]
    if found[0] is None or None in found:
        raise _no_state(cluster.settings)
    return found[0].partitions


def _load(cluster: Cluster, disk: Disk, application: Application) -> dict[str, dict[int, int]]:
    count, names = _partition_count(cluster), StateTopics.of(cluster.settings.group)
    rows = SharedRows(cluster, disk, "" if describe(cluster, names.rows[0]) else None, application.shared)
    if (shared := SharedState.restore(cluster, application.shared, rows, b"onlooker", "end")) is None:
        raise _no_state(cluster.settings)
    cluster.release(shared.reader.client)
    stores = {number: application.prepare(number, count) for number in range(count)}
    offsets: dict[str, dict[int, int]] = defaultdict(dict)
    for number, state in restore_owned(cluster, disk, "", stores).items():
        application.assign(number, count)
        for (topic, partition), offset in state.offsets().items():
            offsets[topic][partition] = offset
    return {topic: dict(sorted(each.items())) for topic, each in offsets.items()}


def _no_state(settings: KafkaSettings) -> ConnectorError:
    return ConnectorError(f"the group {settings.group} has no stored model: check kafka.group")
