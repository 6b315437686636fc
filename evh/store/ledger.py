"""One goal's records, and which of them are current."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cache, cached_property
from typing import Any, NamedTuple, cast

from msgspec.structs import replace

from evh import findings
from evh.errors import EvhError
from evh.findings import Finding
from evh.records.base import Record
from evh.records.runs import Run
from evh.records.steps import Purge, Resolution
from evh.records.subjects import Subject, subject_of
from evh.store.entry import Entry, R, agree


class Damage(NamedTuple):
    """A record that cannot be read: it is damaged, or of a newer format."""

    path: str
    finding: Finding


class Ledger:
    """All of a goal's records, indexed by id, by kind and by the subject that they compete for."""

    def __init__(
        self, goal: str, entries: Iterable[Entry[Record]], damage: Sequence[Damage] = ()
    ) -> None:
        self.goal = goal
        self.entries = list(entries)
        self.damage = damage
        purges = (each.record for each in self.entries if isinstance(each.record, Purge))
        self.purged = {gone for purge in purges for gone in purge.records}
        self.by_id = {entry.id: entry for entry in self.entries if entry.id not in self.purged}
        self._kinds: dict[type, list[Entry[Any]]] = {}
        self._heads = cache(self._find_heads)

    def including(self, drafts: Iterable[Entry[Record]]) -> "Ledger":
        return Ledger(self.goal, [*self.entries, *drafts], self.damage)

    @property
    def is_too_new(self) -> bool:
        """Whether a newer evh wrote a record, which could change any of the goal's numbers."""
        return any(each.finding.code == findings.NEWER_FORMAT for each in self.damage)

    def notes(self) -> list[Finding]:
        """What a view says of the records that cannot be read."""
        return [
            cause if cause.code == findings.NEWER_FORMAT else replace(cause, code=findings.DAMAGED)
            for _, cause in self.damage
        ]

    def sound(self) -> "Ledger":
        """For writers: a record that cannot be read might be the one to supersede."""
        if self.damage:
            raise EvhError.of(self.damage[0].finding)
        return self

    def of(self, kind: type[R]) -> list[Entry[R]]:
        """The records of one type, oldest first."""
        if kind not in self._kinds:
            found = [entry for entry in self.by_id.values() if isinstance(entry.record, kind)]
            self._kinds[kind] = sorted(found, key=lambda entry: (entry.record.at, entry.id))
        return self._kinds[kind]

    def get(self, record_id: str | None, kind: type[R]) -> Entry[R] | None:
        entry = self.by_id.get(record_id or "")
        return cast(Entry[R], entry) if entry and isinstance(entry.record, kind) else None

    def current(self, subject: Subject, kind: type[R]) -> Entry[R] | None:
        rivals = self.rivals(subject)
        return self.get(rivals[0].id, kind) if rivals else None

    def rivals(self, subject: Subject) -> list[Entry[Record]]:
        """The subject's current records, the one that views read first."""
        heads = sorted(self._heads(subject), key=lambda entry: entry.rank, reverse=True)
        return list(dict.fromkeys(map(self._meant_by, heads)))

    def diverged(self, subject: Subject) -> list[Entry[Record]]:
        """The subject's current records if they disagree, and otherwise none."""
        rivals = self.rivals(subject)
        agreed = all(agree(rivals[0], each) for each in rivals[1:])
        return [] if agreed else rivals

    def succeeding(self, record: R, subject: Subject | None = None) -> R:
        """The record, set to supersede whatever is current for its subject."""
        subject = subject or subject_of(record)
        heads = self._heads(subject) if subject else []
        return replace(
            record,
            supersedes=tuple(sorted(head.id for head in heads)),
            generation=1 + max((head.record.generation for head in heads), default=0),
        )

    @cached_property
    def repeats(self) -> dict[str | None, list[Entry[Run]]]:
        """The runs, by the first pass that they repeat."""
        grouped = defaultdict(list)
        for run in self.of(Run):
            grouped[run.record.repeats].append(run)
        return dict(grouped)

    @cached_property
    def subjects(self) -> dict[Subject, list[Entry[Any]]]:
        grouped = defaultdict(list)
        for entry in self.by_id.values():
            if subject := subject_of(self._meant_by(entry).record):
                grouped[subject].append(entry)
        return dict(grouped)

    def _meant_by(self, entry: Entry[Record]) -> Entry[Record]:
        record = entry.record
        return self.by_id.get(record.keep, entry) if isinstance(record, Resolution) else entry

    def _find_heads(self, subject: Subject) -> list[Entry[Record]]:
        entries = self.subjects.get(subject, [])
        if len(entries) < 2:
            return entries
        superseded = {earlier for entry in entries for earlier in entry.record.supersedes}
        # A predecessor that was reverted, or not cherry-picked, can no longer say what it
        # superseded. Its generation still does.
        floor = max(
            entry.record.generation - 1
            if any(earlier not in self.by_id for earlier in entry.record.supersedes)
            else 0
            for entry in entries
        )
        return [
            entry
            for entry in entries
            if entry.id not in superseded and entry.record.generation >= floor
        ]
