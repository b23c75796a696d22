"""A worker's life between two failures: restore, then poll, commit and follow rebalances."""

import logging
import math
import os
import time
from collections.abc import Callable, Collection, Iterable
from concurrent import futures
from functools import partial

from deciban_connectors.contract import Application, Batch, Commit, Record, RetriableError, Status
from deciban_connectors.kafka.clients.cluster import Cluster
from deciban_connectors.kafka.clients.membership import Assignment, Membership
from deciban_connectors.kafka.clients.watchdog import in_background
from deciban_connectors.kafka.drivers.interface import OFFSET_MARK, Offsets, Pair, Partition
from deciban_connectors.kafka.handover import Handover
from deciban_connectors.kafka.input import intake
from deciban_connectors.kafka.state.changelog import Cut
from deciban_connectors.kafka.state.checkpoints import SharedRows
from deciban_connectors.kafka.state.compacted import Bound, CompactedRows
from deciban_connectors.kafka.state.disk import Disk
from deciban_connectors.kafka.state.entries import SharedSnapshot, damaged
from deciban_connectors.kafka.state.keeper import Keeper
from deciban_connectors.kafka.state.owned import OwnedState
from deciban_connectors.kafka.state.shared import SharedState
from deciban_connectors.kafka.topics import Layout, prepare_topics
from deciban_connectors.kafka.transaction import Transactions, Writes
from deciban_connectors.settings import Topics

log = logging.getLogger(__name__)

_WAIT_SECONDS = 0.5  # for records
_BRIEF_SECONDS = 0.02  # for a rebalance or another worker
_RESTORE_TURN_SECONDS = 0.25
_ENDS_SECONDS = 2.0  # how often the partitions' ends are asked for, for lag and stalls
_FIRST_BATCH_RECORDS = 50
_BATCH_SECONDS = 0.5  # of scoring, well within any transaction's timeout
_CLOSING_SECONDS = 2.0  # for a snapshot that is nearly sent


class Session:
    def __init__(self, cluster: Cluster, disk: Disk, topics: Topics, application: Application) -> None:
        self._cluster, self._disk, self._application = cluster, disk, application
        self._layout: Layout = prepare_topics(cluster, topics)
        self._id = os.urandom(8)
        self._mark = f"{OFFSET_MARK} {self._id.hex()}"
        self._assignment: Assignment | None = None
        self._transactions: Transactions | None = None
        self._handover: Handover | None = None
        self._intake: intake.Intake | None = None
        self._ends: futures.Future[dict[Partition, int]] | None = None
        self._ends_asked_at = self._assigned_at = time.monotonic()
        self._handed_out, self._limit = 0, 10 * _FIRST_BATCH_RECORDS
        self._batch: list[Record] = []
        self._batch_records, self._most = 0, intake.BATCH_RECORDS
        self._between_batches = False
        self.keeper: Keeper | None = None
        self._restore_shared("last stable")  # before joining, so that the group does not wait for it

    def settle(self, membership: Membership) -> bool:
        """Take a step towards the group's latest assignment. True: it is held, and a batch can follow."""
        self._membership = membership
        self._follow_ends()
        assignment = membership.hold()
        if assignment is not None and (assignment is not self._assignment or self._layout.may_have_grown()):
            self._rebalance(assignment)
        if assignment is None or not self.keeper:
            membership.release()
            self._follow(_BRIEF_SECONDS)
            if assignment is not None:
                self._start_shared()
            return False
        self._tend_shared_rows(self.keeper)
        if self._handover:
            self._admit(self.keeper, self._handover)
        if self._handover and not self.keeper.owned:
            membership.release()
            return False
        return True

    @property
    def alone(self) -> bool:
        return self.keeper is not None and len(self.keeper.owned) == self._layout.partition_count

    def poll(self, until: float, most: int | None = None) -> Batch:
        """Only after `settle`."""
        assert self.keeper
        self._between_batches, self.keeper.shared.rows.is_brisk = False, most is not None
        if not self.keeper.owned:  # a worker beyond the partition count stands by, and only follows
            self._membership.release()
            self._follow(_WAIT_SECONDS)
            return Batch([], alone=False)
        if self._intake is None:
            starts = self._offsets()
            self._intake = intake.Intake(self._cluster, self._layout, self._application.decode, starts)
            self._intake.reader.note_ends(self._cluster.offsets(starts, "last stable"))
        alone = self.alone
        # Changes are shared only between batches, which matters most while the shared stores are young.
        limit = self._limit if alone else min(self._limit, max(_FIRST_BATCH_RECORDS, self._handed_out // 10))
        wait_seconds = 0.0 if most else _BRIEF_SECONDS if self._handover else _WAIT_SECONDS
        self._most = most or intake.BATCH_RECORDS
        if self._batch_records:  # until then it fetches all that it can, since a merge needs every partition
            self._intake.most = self._most
        batch = self._intake.take(min(limit, self._most), wait_seconds, math.inf if alone else until)
        batch.alone, batch.seconds, self._batch = alone, _BATCH_SECONDS, batch.records
        self._batch_records = len(batch.records)
        self._handed_out += len(batch.records)
        if batch.records and self._transactions and not most:  # or the offsets would often be sent twice
            offsets, stored = self._intake.positions(), self._stored_offsets()
            moved = {self._layout.owner(key) for key, offset in offsets.items() if stored[key] != offset}
            self._transactions.open_soon(self._fencing(offsets, moved))
        if not alone or self.keeper.shared.lagging:
            held_back = batch.held_from is not None and not (batch.records or most)
            self.keeper.shared.follow(_BRIEF_SECONDS if held_back else 0, past_marker=False)
        return batch

    def commit(self, commit: Commit, entering: Collection[int] = ()) -> None:
        if not (self.keeper and self.keeper.owned and self._transactions):
            return
        self._between_batches = False
        if self._intake:
            self._intake.confirm()
        if commit.left and self._intake:
            self._intake.put_back(self._batch[-commit.left :])
        self._batch, offsets = [], self._offsets()
        shared, owned = self.keeper.records(commit, self._layout, offsets, entering)
        if commit or commit.left or shared or owned:
            # The transaction was opened with the whole batch's offsets, so those must all be set right.
            touched = set(self.keeper.owned) if commit.left else {number for _, number in owned}
            started, fencing = time.monotonic(), self._fencing(offsets, touched)
            self._transactions.commit(Writes(commit.outputs, shared, owned), fencing, self._read_ahead)
            self._fit_batches(time.monotonic() - started)
            if not self._cluster.settings.exactly_once:
                self._membership.commit_soon(fencing)
        if not entering:
            self._membership.release()
        self.keeper.committed(self._layout)
        self._between_batches = True

    def rewrite(self, change: Callable[[], None], conclude: Callable[[], None]) -> list[str]:
        """As the only worker: store what `change` does, and erase the old records. Returns why any stay.

        What `conclude` does to a store without rows is stored last, once the old records are erased.
        """
        assert self.keeper
        keeper, shared = self.keeper, self.keeper.shared.rows.topic
        self._checkpoint(keeper.shared)
        for rows in keeper.every_rows():
            rows.renew()
        shared.relieve_by(lambda: self._store(shared, [shared.write(shared.head.content)], {}))
        for state in keeper.owned.values():
            state.rows.relieve_by(partial(self._relieve, state))
        change()
        problems = self._replace_all(keeper)
        self._store(shared, shared.write_all(shared.head.content), {})
        for state in keeper.owned.values():
            self._store(state.rows, state.rows.write_all(state.content()), self._offsets_of(state))
        keeper.erase(self._layout, {})
        problems += keeper.erased()
        conclude()
        shared.renew()  # a copy that was restored meanwhile has the old rows' keys, from their tombstones
        return problems + self._replace_all(keeper)

    def _replace_all(self, keeper: Keeper) -> list[str]:
        keeper.replace_all()
        self.commit(Commit(), entering=keeper.owned)
        return keeper.erased()

    def finish(self) -> None:
        """Complete a snapshot that is all but sent, and let the erasing end."""
        if not (self.keeper and self._between_batches):
            return
        if self.keeper.wait(_CLOSING_SECONDS) and self._membership.hold() is self._assignment:
            self.commit(Commit())
        futures.wait(self.keeper.erasing, timeout=1)

    def revoke(self, kept: Collection[int] = ()) -> None:
        if self._handover:
            self._handover.abandon()
            for number in self._handover.gained:
                self._disk.release(number)
        self._handover = None
        for number in [number for number in self.keeper.owned if number not in kept] if self.keeper else ():
            assert self.keeper
            self.keeper.drop(number)
            self._disk.release(number)
            self._application.revoke(number)
            self._drop_intake()

    def status(self) -> Status:
        owned = tuple(self.keeper.owned) if self.keeper else ()
        ready = bool(self.keeper and self._assignment and (owned or not self._handover))
        lag = self._intake.lag() if self._intake else 0
        problem = (self._intake and self._intake.problem) or self._layout.problem
        return Status(ready, lag if ready else None, owned, problem, self.keeper is not None)

    def silent_seconds(self) -> float:
        """How long the brokers have left a question unanswered. Any thread may ask."""
        ends = self._ends
        return 0.0 if ends is None or ends.done() else time.monotonic() - self._ends_asked_at

    def _restore_shared(self, bound: Bound) -> SharedRows:
        stores, topic_id = self._application.shared, self._layout.described[self._layout.state.rows[0]].id
        rows = SharedRows(self._cluster, self._disk, topic_id, stores)
        shared = SharedState.restore(self._cluster, stores, rows, self._id, bound)
        self.keeper = None if shared is None else Keeper(self._cluster, shared)
        return rows

    def _start_shared(self) -> None:
        """In a new group the owner of partition 0 gives the shared stores their start. The others wait."""
        assert self._assignment
        state, first = self._layout.state, 0 in self._assignment.partitions
        begun = self._cluster.offset(state.changelog, "end") > 0
        rows = self._restore_shared("end")
        if not self.keeper and begun:
            raise damaged(state.snapshots[0], "it is empty, but the group has other state")
        if not self.keeper and first:
            rows.topic.copy.wipe()
            self._application.start()
            nothing = SharedSnapshot([], 0, [], b"", 0, self._layout.partition_count)
            stores = self._application.shared
            shared = SharedState(self._cluster, stores, rows, nothing, Cut.of(nothing), self._id)
            self.keeper = Keeper(self._cluster, shared)
        if self.keeper:
            self._restore_gained(self._assignment)
        elif time.monotonic() - self._assigned_at > self._cluster.settings.stall_timeout:
            raise RetriableError("the owner of partition 0 has not stored the starting state")

    def _rebalance(self, assignment: Assignment) -> None:
        """Keep the shared stores, and each partition that no other worker has committed since we did."""
        before, self._layout = self._layout, self._layout.refreshed(self._cluster)
        every = range(self._layout.partition_count)
        resized = self._layout.input_partitions(every) != before.input_partitions(every)
        if assignment is self._assignment and not resized:
            return
        self._assignment, self._assigned_at = assignment, time.monotonic()
        if self._transactions:
            self._transactions.close()
        self._transactions = None
        if assignment.partitions:
            self._transactions = Transactions(self._cluster, self._layout, assignment, self._mark)
        if self.keeper is None:
            return
        again = [number for number in assignment.partitions if number in self.keeper.owned and not resized]
        marks = self._cluster.group_offsets([(self._layout.topics.lead, number) for number in again])
        self.revoke(kept={number for (_, number), offset in marks.items() if offset.mark == self._mark})
        if self.keeper.shared.stored:
            self._restore_gained(assignment)
        else:
            self._cluster.release(self.keeper.shared.reader.client)
            self.keeper = None

    def _restore_gained(self, assignment: Assignment) -> None:
        assert self.keeper
        usable = [number for number in assignment.partitions if number < self._layout.partition_count]
        gained = [number for number in usable if number not in self.keeper.owned]
        log.info(
            "keeping partitions %s of %s, restoring %s",
            [*self.keeper.owned],
            self._layout.topics.lead,
            gained,
        )
        shared = self.keeper.shared
        shared.rows.resign()  # even if it stays on duty, as another may have been in between
        if 0 in usable:
            shared.rows.take_over(shared.changelog, is_new=not shared.stored)
        if gained:
            unfenced = [number for number in gained if number != usable[0]]
            self._handover = Handover(
                self._cluster, self._disk, self._layout, self._application, shared, gained, unfenced
            )

    def _tend_shared_rows(self, keeper: Keeper) -> None:
        """Begin a duty once what is stored is known, and keep the rows from piling up between commits."""
        shared, rows = keeper.shared, keeper.shared.rows
        if rows.taking_over and rows.taking_over.done():
            stored = rows.taking_over.result()
            shared.reader.note_ends({self._layout.state.changelog: stored.changelog_end})
            if shared.position >= stored.changelog_end:
                lacks_rows = rows.lacks_rows(stored)
                rows.begin_duty(stored)
                if lacks_rows:
                    if stored.tail.head:  # so that the heads in between say what is true
                        self._checkpoint(shared)
                    shared.take_checkpoint()
                    self._store(rows.topic, rows.write_all(), {})
                    rows.save()
        if rows.on_duty and not keeper.owned and rows.is_due(shared.changelog):
            self._checkpoint(shared)

    def _checkpoint(self, shared: SharedState) -> None:
        """In a commit of its own."""
        assert self._transactions
        shared.take_checkpoint()
        self._transactions.commit(Writes({}, {self._layout.state.rows: shared.rows.write()}, {}), {})
        shared.rows.save()

    def _store(self, rows: CompactedRows, commits: Iterable[list[Pair]], offsets: Offsets) -> None:
        """Make a long edit's commits. Its copy is void until an ordinary one follows."""
        assert self._transactions
        for records in commits:
            if self._cluster.cancelled():
                raise RetriableError("storing the rows was cut short")
            self._transactions.commit(Writes({}, {}, {rows.target: records}), offsets)
        rows.spill()

    def _relieve(self, state: OwnedState) -> None:
        self._store(state.rows, [state.rows.write(state.content())], self._offsets_of(state))

    def _admit(self, keeper: Keeper, handover: Handover) -> None:
        """Put the gained partitions in service, once they are restored and the shared stores are as far."""
        restored, shared = handover.work(_RESTORE_TURN_SECONDS), keeper.shared
        if restored is not None:
            shared.reader.note_ends({self._layout.state.changelog: restored.changelog_end})
            if shared.rows.taking_over and not keeper.owned:
                futures.wait([shared.rows.taking_over], _RESTORE_TURN_SECONDS)
        self._follow(0)
        self._tend_shared_rows(keeper)
        if restored is None or shared.position < restored.changelog_end or shared.rows.taking_over:
            return
        self._handover = None
        self._drop_intake()
        for number, state in restored.states.items():
            keeper.owned = dict(sorted((keeper.owned | {number: state}).items()))
            if not state.is_migrating:
                state.rows.relieve_by(partial(self._relieve, state))
            self._application.assign(number, self._layout.partition_count)
            if state.is_migrating:
                self._store(state.rows, state.rows.write_all(state.content()), self._offsets_of(state))
            state.rows.relieve_by(lambda: None)  # a batch's rows are stored only with its offsets
        if not shared.stored:
            keeper.take()
            keeper.wait()
        self.commit(Commit(), entering=restored.states)  # stores the positions, and marks the offsets as ours
        log.info("restored partitions %s in %.1f s", [*restored.states], time.monotonic() - handover.started)

    def _read_ahead(self) -> None:
        if self._intake and self._batch_records:
            self._intake.read_ahead(min(self._limit, self._most))

    def _drop_intake(self) -> None:
        if self._intake:
            self._cluster.release(self._intake.reader.client)
        self._intake = None

    def _offsets(self) -> Offsets:
        return self._intake.positions() if self._intake else self._stored_offsets()

    def _stored_offsets(self) -> Offsets:
        assert self.keeper
        return {
            key: at for state in self.keeper.owned.values() for key, at in self._offsets_of(state).items()
        }

    def _offsets_of(self, state: OwnedState) -> Offsets:
        """Without those of a topic that is no longer an input."""
        inputs = self._layout.topics.inputs.values()
        return {key: offset for key, offset in state.offsets().items() if key[0] in inputs}

    def _fencing(self, offsets: Offsets, touched: set[int]) -> Offsets:
        """Only a transaction with offsets is fenced, and a partition's next owner waits only for its own."""
        owner = self._layout.owner
        numbers = {min(map(owner, offsets)), *touched}  # the lowest stands for the shared stores
        return {partition: offset for partition, offset in offsets.items() if owner(partition) in numbers}

    def _fit_batches(self, commit_seconds: float) -> None:
        """On a slow link or under a quota, keep a commit well within the transaction's timeout."""
        room = self._cluster.settings.stall_timeout / 4 / max(commit_seconds, 1e-3)
        if room < 1 and self._batch_records:
            self._limit = max(int(self._batch_records * room), _FIRST_BATCH_RECORDS)
        elif self._batch_records >= self._limit:
            self._limit = int(self._limit * min(room, 4))

    def _follow(self, wait_seconds: float) -> None:
        if self.keeper:
            self.keeper.shared.follow(wait_seconds)
            self.keeper.shared.save_if_due()
        else:
            time.sleep(wait_seconds)

    def _follow_ends(self) -> None:
        """The question is put in the background, so that no record waits for the answer."""
        readers = [part.reader for part in (self._intake, self.keeper and self.keeper.shared) if part]
        if self._ends is not None and self._ends.done():
            for reader in readers:
                reader.note_ends(self._ends.result())
            self._ends = None
        if self._ends is None and time.monotonic() - self._ends_asked_at > _ENDS_SECONDS:
            partitions = [partition for reader in readers for partition in reader.positions]
            self._ends_asked_at = time.monotonic()
            if self._assignment:
                self._disk.tidy(self._assignment.partitions)
            # The last stable offset, so that another's open transaction is no stall of ours.
            self._ends = in_background(lambda: self._cluster.offsets(partitions, "last stable"))
