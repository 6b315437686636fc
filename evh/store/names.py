"""What a store's goals and arms are called today, and what they were called before."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from copy import copy

from msgspec.structs import replace

from evh.errors import EvhError
from evh.findings import Finding
from evh.records.renames import NameHistory, Rename, renamed
from evh.records.subjects import subject_of
from evh.store import layout
from evh.store.entry import Entry, R, load
from evh.store.tree import Tree


class Names:
    """A store's renames, which every record goes through as it is read.

    A record is taken to be older than all of them, but for those in its own `renames`. So a run
    that a merge brings under an old name follows, and a new arm that takes that name does not.
    """

    def __init__(
        self,
        recorded: Sequence[Rename] = (),
        due: Sequence[Rename] = (),
        faults: Mapping[str, Sequence[Finding]] | None = None,
    ) -> None:
        self.renames = [*recorded, *due]
        self.due = due
        """Those that a goal file asks for, and that are not stored yet."""
        self.faults = faults or {}
        """By goal, why a `was` in its file renames nothing."""
        self.keys = tuple(sorted({each.key for each in self.renames}))
        self.goals = NameHistory((each, each.goals) for each in self.renames)
        self._arms: dict[str, NameHistory] = {}

    @classmethod
    def recorded_in(cls, tree: Tree, store: str) -> "Names":
        # A rename lists all those before it, so the shorter list is the earlier.
        found = sorted(_renames(tree, store), key=lambda r: (len(r.renames), r.at, r.key))
        return cls(found)

    def goal_today(self, name: str) -> str:
        return self.goals.today(name)

    def goal_of(self, rename: Rename) -> str:
        return self.goals.today(rename.goal, {*rename.renames, rename.key})

    def arms(self, goal: str) -> NameHistory:
        if goal not in self._arms:
            own = (each for each in self.renames if self.goal_of(each) == goal)
            self._arms[goal] = NameHistory((each, each.arms) for each in own)
        return self._arms[goal]

    def today(self, goal: str, arm: str, known: Collection[str] = ()) -> tuple[str, str]:
        goal = self.goals.today(goal, known)
        return goal, self.arms(goal).today(arm, known)

    def as_read(self, record: R) -> R:
        """A stored record, under today's names."""
        if not self.renames:
            return record
        known = record.renames
        goal = (
            self.goal_of(record)
            if isinstance(record, Rename)
            else self.goals.today(record.goal, known)
        )
        arms = self.arms(goal)
        return renamed(record, goal, lambda arm: arms.today(arm, known))

    def entry_as_read(self, stored: Entry[R]) -> Entry[R]:
        """Its id and its path stay those of the stored bytes."""
        entry = copy(stored)
        entry.record = self.as_read(stored.record)
        return entry

    def to_store(self, record: R) -> R:
        """A new record, such that it will be read under the names that it has."""
        if not self.renames or isinstance(record, Rename):
            return record
        plain = replace(record, renames=()) if record.renames else record
        if self.as_read(plain) is plain:
            return plain
        subject = subject_of(record) or ()
        return replace(record, format=max(record.format, 2), subject=subject, renames=self.keys)


def _renames(tree: Tree, store: str) -> Iterator[Rename]:
    for path in layout.rename_paths(tree, store):
        with suppress(EvhError, OSError):  # The goal's ledger reports it, as damage.
            if isinstance(record := load(tree, path).record, Rename):
                yield record
