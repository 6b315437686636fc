"""Erasing one goal's text: the new blobs, then the record, and only then the old blobs' removal."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from datetime import datetime
from itertools import islice

import msgspec
from msgspec.structs import replace

from evh.actions.forgetting.search import Phrases
from evh.project.project import Project
from evh.records.erasures import Erasure, ForgottenItem, Replacement
from evh.records.ids import hash_bytes
from evh.records.labels import Labels
from evh.records.runs import Run
from evh.store import layout
from evh.store.entry import draft
from evh.store.erased import Erasures
from evh.store.erasing import ErasurePlan, Rewrite, every_version
from evh.store.ledger import Ledger

_MOST_FROM_HISTORY = 10


@dataclass
class GoalErasure:
    """What one command erases in one goal. It also finishes the goal's earlier erasures."""

    project: Project
    ledger: Ledger
    record: Erasure
    """With the items and the records that are new to it, and as yet no blobs."""
    positives: Collection[str]
    removed: list[str] = field(default_factory=list)
    """The files that hold text, and go."""

    def __post_init__(self) -> None:
        entries = list(self.ledger.by_id.values())
        self.erasures = Erasures([*entries, draft(self.record, "")])
        self._plan = ErasurePlan(entries, self.erasures, self.positives)

    def prepare(self, text_paths: Collection[str], phrases: Phrases, *, write: bool) -> None:
        """No record names the new blobs yet, so a failure here changes nothing."""
        store, blobs = self.project.store, dict[Replacement, None]()
        for rewrite in self._plan.rewrites(store, text_paths, self.project.git.versions):
            _learn(phrases, rewrite)
            new = hash_bytes(rewrite.after) if rewrite.after else None
            if new and write:
                store.write(layout.replacement_path(rewrite.path, new), rewrite.after)
            blobs[Replacement(old=hash_bytes(rewrite.before), new=new)] = None
            self.removed.append(rewrite.path)
        known = {blob for each in self.ledger.of(Erasure) for blob in each.record.blobs}
        self.record = replace(self.record, blobs=tuple(b for b in blobs if b not in known))

    def recall(self, phrases: Phrases) -> None:
        """Take what to search for from Git, where an earlier command has done the erasing."""
        blobs = (each for each in self._plan.blobs() if self.erasures.replaces(each.named.hash))
        for blob in islice(blobs, _MOST_FROM_HISTORY):
            for data in islice(self.project.git.versions(blob.named.path), 1):
                if hash_bytes(data) == blob.named.hash:
                    _learn(phrases, Rewrite(blob.named.path, data, blob.erase(data)))

    def store(self) -> None:
        if self.record.items or self.record.expired or self.record.blobs:
            self.project.store.add(self.project.store.draft(self.record))


def erasure_of(
    ledger: Ledger,
    items: Iterable[ForgottenItem],
    age: str | None,
    cutoff: datetime | None,
    why: str | None,
) -> Erasure:
    """The record, less what earlier ones say."""
    earlier = Erasures(ledger.of(Erasure))
    dated = [*ledger.of(Run), *(each for each in ledger.of(Labels) if each.record.notes)]
    expired = tuple(
        each.id
        for each in dated
        if cutoff and each.record.at < cutoff and each.id not in earlier.expired
    )
    return Erasure(
        format=2,
        goal=ledger.goal,
        subject=(),
        why=why,
        items=tuple(item for item in items if item.key not in earlier.forgotten),
        older_than=age if expired else None,
        expired=expired,
    )


def remove_orphans(
    project: Project, ids: Collection[str], cutoff: datetime | None, *, write: bool
) -> list[str]:
    """Files that an interrupted command left in the store, and that may hold the text."""
    store, tree = project.store, project.tree
    ledgers = [store.ledger(goal) for goal in store.goal_names()]
    named = {
        path for ledger in ledgers for entry in ledger.entries for path in every_version(entry)
    }
    marks = [b'{"id":%b,' % msgspec.json.encode(item) for item in ids]

    def is_meant(path: str) -> bool:
        if cutoff and (project.root / path).stat().st_mtime < cutoff.timestamp():
            return True
        return bool(marks) and any(map(tree.read(path).__contains__, marks))

    tops = [
        top
        for top in tree.listing(store.folder).folders
        if layout.is_runs_folder(top) or top == "labels"
    ]
    files = (path for top in tops for path in tree.walk(f"{store.folder}/{top}"))
    orphans = [p for p in files if layout.is_blob_path(p) and p not in named and is_meant(p)]
    for path in orphans if write else ():
        store.remove_from_tree(path)
    return orphans


def _learn(phrases: Phrases, rewrite: Rewrite) -> None:
    as_input = "inputs-" in rewrite.path.rpartition("/")[2]
    phrases.add_lost(rewrite.before, rewrite.after, as_input=as_input)
