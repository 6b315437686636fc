"""Paid answers, written down as they arrive, until a record holds them."""

import io
import os
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Generic, TypeVar

import msgspec
from msgspec.structs import replace

from evh.records import base
from evh.records.ids import digest, slug
from evh.records.runs import Role, Run
from evh.store import atomic, layout
from evh.store.git import Git
from evh.store.names import Names
from evh.store.store import Store

Row = TypeVar("Row", bound=msgspec.Struct)
# A written line survives the process. Only a power cut needs fsync, which is too slow for each.
_SYNC_SECONDS = 0.5
_ROWS, _ATTEMPT = ".jsonl", ".attempt"


class Attempt(msgspec.Struct, frozen=True, kw_only=True):
    """A pass of an arm that was begun and is not stored. It is noted before the first call."""

    goal: str
    arm: str
    dataset: str
    role: Role
    pass_number: int
    setup: str
    """The digest of the arm's settings, without its code."""
    code: str | None
    replaces: str | None
    """The run that was current when it began."""
    afresh: bool
    """Whether it must share no output with an earlier pass, as with `--again`."""
    began: datetime
    resumed: datetime
    """When a command last worked on it. A run that is stored later ends its wait."""
    finished: bool = False
    """Every item was tried, and too few were answered for the pass to be stored."""
    after: tuple[str, ...] = ()
    """The ids of the runs that the same `--again` stored before it came to this pass."""
    renames: tuple[str, ...] = ()
    """The keys of the renames that its names follow."""


class Journals:
    """A store's journals. They lie in Git's own folder, which `git clean` does not reach.

    Each work tree has its own, as it has its own locks. Outside a repository, or where Git's folder
    is read-only, they lie in the store. Journals in the store are always read.
    """

    def __init__(self, store: Store, git: Git | None = None) -> None:
        """A `git` that is given may know its folder already, which saves starting Git."""
        self._store, self._git = store, git or Git(store.root)
        self._in_store = store.root / store.folder / layout.JOURNAL

    @property
    def names(self) -> Names:
        return self._store.names

    def named(self, name: str, row_type: type[Row]) -> "JournalFile[Row]":
        return JournalFile(self, name, row_type)

    def of_goal(self, prefix: str, goal: str, row_type: type[Row]) -> "JournalFile[Row]":
        """It also has what was left under the goal's old names, unless a new goal has taken one."""
        store, (_, *olds) = self._store, self.names.goals.every(goal)
        free = (old for old in olds if not store.tree.is_file(f"{store.folder}/goals/{old}.toml"))
        return JournalFile(self, prefix + goal, row_type, [prefix + old for old in free])

    def of_pass(
        self, goal: str, arm: str, name_for: Callable[[str, str], str], row_type: type[Row]
    ) -> "JournalFile[Row]":
        """It also has what the pass left under old names. `name_for` takes a goal and an arm."""
        if not self.names.renames:
            return self.named(name_for(goal, arm), row_type)
        # An arm that was renamed may still have its journal under the name that this one took.
        goals, arms = self.names.goals.every(goal), self.names.arms(goal).every(arm)
        names = [name_for(g, a + spare) for g in goals for a in arms for spare in ("", "\n")]
        attempts = {name: self.named(name, row_type).attempt() for name in names}
        own = [n for n, a in attempts.items() if a is None or (a.goal, a.arm) == (goal, arm)]
        return JournalFile(self, own[0], row_type, own[1:])

    def arms_begun(self, names: Names) -> dict[str, set[str]]:
        """By goal, the arms that have an attempt, as these renames call them."""
        found = defaultdict(set)
        for journal in self.starting_with("", msgspec.Struct):
            if attempt := journal.attempt(names):
                found[attempt.goal].add(attempt.arm)
        return dict(found)

    def starting_with(self, prefix: str, row_type: type[Row]) -> "list[JournalFile[Row]]":
        files = (file for folder in self.folders for file in folder.glob(f"{prefix}*"))
        names = {file.stem for file in files if file.suffix in (_ROWS, _ATTEMPT)}
        return [self.named(name, row_type) for name in sorted(names)]

    def after_goal(self, goal: str, suffix: str, row_type: type[Row]) -> "list[JournalFile[Row]]":
        """Those that begin with any name that the goal has had, and then the suffix."""
        names = self.names.goals.every(goal)
        return [each for name in names for each in self.starting_with(name + suffix, row_type)]

    def attempts(
        self, goal: str, row_type: type[Row]
    ) -> "Iterator[tuple[Attempt, JournalFile[Row]]]":
        for journal in self.after_goal(goal, "-", row_type):
            if (attempt := journal.attempt()) and attempt.goal == goal:
                yield attempt, journal

    @cached_property
    def folders(self) -> list[Path]:
        """Where journals are read from. The last is the one that is written to."""
        git = self._git
        if (own := git.own_folder) is None or not os.access(own, os.W_OK):
            return [self._in_store]
        place = f"{git.prefix}{self._store.folder}"  # A repository may hold several projects.
        return [self._in_store, own / "evh" / "journal" / f"{slug(place)}-{digest(place)[:8]}"]

    def folder_to_write(self) -> Path:
        if self.folders[-1] == self._in_store:
            return self._store.private_folder(layout.JOURNAL)
        atomic.make_folder(self.folders[-1])
        return self.folders[-1]


class JournalFile(Generic[Row]):
    """One file of rows, and for an arm's outputs the attempt that they belong to."""

    def __init__(
        self, journals: Journals, name: str, row_type: type[Row], formerly: Sequence[str] = ()
    ) -> None:
        """The files named in `formerly` are read and discarded with it."""
        self.name = name
        self._formerly = formerly
        self._journals = journals
        self._decode = msgspec.json.Decoder(row_type).decode
        self._synced = 0.0

    def rows(self) -> list[Row]:
        """A line that a crash or a full disk cut short is passed over."""
        found = []
        for data in self._contents(_ROWS):
            for line in data.splitlines():
                with suppress(msgspec.DecodeError, UnicodeDecodeError):
                    found.append(self._decode(line))
        return found

    def append(self, row: Row) -> None:
        # The line break goes first, so that a torn line cannot spoil the next.
        line = b"\n" + msgspec.json.encode(row)
        with io.FileIO(self._file, "ab") as file:  # A buffer for each line would be slow.
            while line:
                line = line[file.write(line) :]
            if time.monotonic() - self._synced > _SYNC_SECONDS:
                os.fsync(file.fileno())
                self._synced = time.monotonic()

    def attempt(self, names: Names | None = None) -> Attempt | None:
        """Under today's names, unless others are given."""
        for data in reversed(self._contents(_ATTEMPT)):
            with suppress(msgspec.DecodeError, UnicodeDecodeError):
                noted = msgspec.json.decode(data, type=Attempt)
                names = names or self._journals.names
                goal, arm = names.today(noted.goal, noted.arm, noted.renames)
                return replace(noted, goal=goal, arm=arm, renames=names.keys)
        return None

    def note(self, attempt: Attempt) -> None:
        file = self._file.with_suffix(_ATTEMPT)
        attempt = replace(attempt, renames=self._journals.names.keys)
        atomic.write_file(file, msgspec.json.encode(attempt), file.parent)

    def files(self) -> list[Path]:
        return [file for file in (*self._places(_ROWS), *self._places(_ATTEMPT)) if file.is_file()]

    def discard(self) -> None:
        for file in self.files():
            file.unlink(missing_ok=True)

    @cached_property
    def _file(self) -> Path:
        return self._journals.folder_to_write() / f"{self.name}{_ROWS}"

    def _places(self, suffix: str) -> list[Path]:
        names, folders = (*self._formerly, self.name), self._journals.folders
        return [folder / f"{name}{suffix}" for name in names for folder in folders]

    def _contents(self, suffix: str) -> list[bytes]:
        found = []
        for file in self._places(suffix):
            with suppress(FileNotFoundError):  # Another command may discard it at any moment.
                found.append(file.read_bytes())
        return found


def waiting_attempts(store: Store, goal: str, dataset: str | None = None) -> dict[str, Attempt]:
    """For each arm, the latest attempt at a result that no stored run has come after."""
    attempts = (attempt for attempt, _ in Journals(store).attempts(goal, msgspec.Struct))
    return {
        attempt.arm: attempt
        for attempt in sorted(attempts, key=lambda each: each.resumed)
        if attempt.role == "result" and dataset in (None, attempt.dataset)
        if not _is_overtaken(attempt, store)
    }


@contextmanager
def still_waiting(store: Store, goal: str, arm: str) -> Iterator[None]:
    """For storing a run that made no call: it does not show that the arm works again."""
    waiting = waiting_attempts(store, goal).get(arm)
    yield
    for attempt, journal in Journals(store).attempts(goal, msgspec.Struct):
        if attempt == waiting and attempt.afresh:
            journal.note(replace(attempt, resumed=base.now()))


def _is_overtaken(attempt: Attempt, store: Store) -> bool:
    return any(
        (run.record.arm, run.record.dataset) == (attempt.arm, attempt.dataset)
        and run.record.role == "result"
        and run.record.at > attempt.resumed
        and run.id != attempt.replaces  # Its writer's clock may have been ahead.
        for run in store.ledger(attempt.goal).of(Run)
    )
