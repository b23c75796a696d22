"""Several workers in one group."""

from deciban_connectors.contract import Commit
from tests.broker.cluster import wait_until
from tests.kafka.workers import DRIVERS


def settled(workers, partitions):
    statuses = [worker.connector.status() for worker in workers]
    owned = sorted(shard for status in statuses for shard in status.shards)
    return all(status.ready for status in statuses) and owned == list(range(partitions))


def assert_each_learned_all_once(group, workers):
    def learned():
        assert not any(worker.error for worker in workers), [worker.error for worker in workers]
        return all(len(worker.state.model) >= len(group.sent) for worker in workers)

    assert sorted(group.scores(len(group.sent))) == sorted(group.sent)
    wait_until(learned, "every lesson")
    for worker in workers:
        assert sorted(worker.state.model) == sorted(group.sent)


def test_workers_start_together_then_one_leaves(new_group, driver, frequent_snapshots):
    group = new_group(driver, partitions=6)
    group.send(2000)
    workers = [group.worker() for _ in range(3)]
    for worker in workers:
        worker.in_background()
    wait_until(lambda: settled(workers, 6), "three owners")
    group.send(2000)
    assert_each_learned_all_once(group, workers)

    workers.pop().close()
    group.send(2000)
    wait_until(lambda: settled(workers, 6), "two owners")
    assert_each_learned_all_once(group, workers)
    cases = [case for worker in workers for shard in worker.state.cases.values() for case in shard]
    assert sorted(cases) == sorted(group.sent)


def test_a_worker_without_partitions_stands_by_and_learns(new_group):
    group = new_group()
    workers = [group.worker(driver=driver).in_background() for driver in DRIVERS]
    wait_until(lambda: settled(workers, 1), "an owner and a standby")
    group.send(100)
    assert_each_learned_all_once(group, workers)


def test_a_transaction_that_begins_after_a_rebalance_cannot_commit(new_group, driver):
    group = new_group(driver, partitions=2)
    slow = group.worker().run_until(0)
    other = group.worker().in_background()
    wait_until(lambda: other.connector.status().ready, "the rebalance")

    assert not slow.connector.commit(Commit(scores=[(0, None, b"stale")], lessons=[b"stale"]))
    group.send(100)
    assert_each_learned_all_once(group, [slow.in_background(), other])


def test_a_batch_that_spans_a_rebalance_counts_once(new_group, driver):
    group = new_group(driver, partitions=2)
    group.send(100)
    slow = group.worker()
    batch = slow.next_records()
    other = group.worker().in_background()
    wait_until(lambda: other.connector._assignment, "the rebalance")

    slow.connector.commit(slow.state.process(batch))  # it is fenced, or its successor waits for it
    assert_each_learned_all_once(group, [slow.in_background(), other])


def test_a_group_changes_driver_with_its_state(new_group):
    group = new_group(partitions=2)
    for driver in (*DRIVERS, DRIVERS[0]):
        group.send(50)
        state = group.drain(driver=driver)
        assert sorted(state.model) == sorted(state.cases[0] + state.cases[1]) == sorted(group.sent)
    assert sorted(group.scores()) == sorted(group.sent)
