"""Commits many small, independent changes together: a flush to disk, or a round trip, for each would take minutes."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Generic, TypeVar

from errata.errors import Conflict, Invalid, NotFound, TooLarge
from errata.ports import Space
from errata.ports.store import MAX_WRITES, Counter, CounterKey, Item, Key, Stale
from errata.storage.transactions import Transaction, transact

Task = TypeVar("Task")
Outcome = TypeVar("Outcome")
_REFUSALS = (Conflict, Invalid, NotFound, TooLarge)
_MOST_KEYS = MAX_WRITES - 1  # and one for the tally
_COMMIT_BYTES = 3_000_000  # DynamoDB takes 4 MB, keys included


class Draft(Transaction):
    """A transaction that reads from items fetched beforehand, and can take in others that touch different keys."""

    def __init__(self, space: Space, fetched: Mapping[Key, Item | None]) -> None:
        super().__init__(space)
        self._fetched = fetched
        self._bytes = 0

    def load(self, keys: Sequence[Key]) -> None:
        self.take_as_read({key: self._fetched[key] for key in keys if key in self._fetched})
        super().load(keys)

    def absorb(self, other: "Draft") -> bool:
        """False if the two do not fit in one commit."""
        mine, theirs = self.keys, other.keys
        size = self._bytes + sum(len(item.body.encode()) for item in other.changes.values() if item)
        if mine and (mine & theirs or len(mine) + len(theirs) > _MOST_KEYS or size > _COMMIT_BYTES):
            return False
        self._bytes = size
        self.merge(other)
        return True

    def commit(self, *, durable: bool = True) -> None:
        self.count(*summed(self.take_counts()))
        super().commit(durable=durable)


@dataclass(frozen=True)
class Work(Generic[Task, Outcome]):
    space: Space
    apply: Callable[[Transaction, Task], Outcome]
    refuse: Callable[[Task, str], Outcome]  # given the reason why `apply` failed
    tally: Callable[[Transaction, list[Outcome]], None]  # runs in each commit, and may change one record

    def rehearsed(self, tasks: Sequence[Task], keys: Sequence[Key]) -> Iterator[tuple[Task, Outcome, Draft | None]]:
        """Each task on its own, and nothing written. `keys` are fetched in one round trip."""
        fetched = dict.fromkeys(keys) | self.space.store.get_many(keys)
        for task in tasks:
            draft = Draft(self.space, fetched)
            try:
                yield task, self.apply(draft, task), draft
            except _REFUSALS as error:
                yield task, self.refuse(task, error.message), None

    def committed(self, tasks: Sequence[Task], keys: Sequence[Key]) -> Iterator[list[Outcome]]:
        """The outcomes in order, a commit at a time."""
        group, members = Draft(self.space, {}), list[tuple[Task, Outcome]]()
        for task, outcome, draft in self.rehearsed(tasks, keys):
            if draft and draft.changes and not group.absorb(draft):
                yield from self._commit(group, members)
                group, members = Draft(self.space, {}), []
                group.absorb(draft)
            members.append((task, outcome))
        yield from self._commit(group, members)

    def _commit(self, group: Draft, members: list[tuple[Task, Outcome]]) -> Iterator[list[Outcome]]:
        outcomes = [outcome for _, outcome in members]
        try:
            if group.changes:
                self.tally(group, outcomes)
                group.commit()
        except Stale:
            # Someone changed one of these meanwhile: each task gets a transaction of its own.
            for task, _ in members:
                try:
                    yield [transact(self.space, partial(self._alone, task))]
                except _REFUSALS as error:
                    yield [self.refuse(task, error.message)]
        else:
            yield outcomes

    def _alone(self, task: Task, tx: Transaction) -> Outcome:
        outcome = self.apply(tx, task)
        if tx.changes:
            self.tally(tx, [outcome])
        return outcome


def summed(increments: Sequence[Counter]) -> list[Counter]:
    """One increment a counter."""
    totals: dict[CounterKey, Counter] = {}
    for increment in increments:
        if earlier := totals.get(increment.key):
            values = {name: earlier.values.get(name, 0) + amount for name, amount in increment.values.items()}
            totals[increment.key] = replace(increment, values={**earlier.values, **values})
        else:
            totals[increment.key] = increment
    return list(totals.values())
