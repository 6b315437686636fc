"""How readers follow a goal's erasures: which rows have no text, and which files took over."""

from collections import defaultdict
from collections.abc import Container, Iterable, Mapping
from typing import TYPE_CHECKING, NamedTuple

from evh.records.base import Record
from evh.records.erasures import EVERY_ITEM, Erasure
from evh.records.rows import OutputHead
from evh.records.runs import Rescore, Run
from evh.store import layout
from evh.store.tree import Tree

if TYPE_CHECKING:
    from evh.store.entry import Entry


class Version(NamedTuple):
    """A blob as its record names it, or as an erasure left it."""

    tree: Tree
    path: str
    hash: str


class Erasures:
    """The erasures among some records of one goal."""

    def __init__(self, entries: Iterable["Entry[Record]"] = ()) -> None:
        self._by_id = {entry.id: entry for entry in entries}
        self.forgotten: set[tuple[str, str]] = set()
        """Each item's id and input digest."""
        self.expired: set[str] = set()
        self._successors: dict[str, list[tuple[Tree, str | None]]] = defaultdict(list)
        self._items: dict[str, frozenset[str]] = {}
        found = (each for each in self._by_id.values() if isinstance(each.record, Erasure))
        for entry in sorted(found, key=lambda each: each.rank):
            assert isinstance(entry.record, Erasure)
            self.forgotten.update(item.key for item in entry.record.items)
            self.expired.update(entry.record.expired)
            for each in entry.record.blobs:
                self._successors[each.old].append((entry.tree, each.new))

    def has_expired(self, entry: "Entry[Record]") -> bool:
        record = entry.record
        return (record.derived.run if isinstance(record, Rescore) else entry.id) in self.expired

    def items_of(self, entry: "Entry[Record]") -> Container[str]:
        """The items whose text a run or a re-score has lost. It is false if there are none."""
        if self.has_expired(entry):
            return EVERY_ITEM
        if not self.forgotten:
            return frozenset()
        run = self._by_id.get(_source_of(entry.record) or "", entry)
        if run.id not in self._items:
            if isinstance(run.record, Rescore):  # Without its run, only the ids can tell.
                return frozenset(item for item, _ in self.forgotten)
            heads = run.head_rows("outputs", OutputHead)
            self._items[run.id] = frozenset(
                head.id for head in heads if (head.id, head.input_digest) in self.forgotten
            )
        return self._items[run.id]

    def replaces(self, blob: str) -> bool:
        return blob in self._successors

    def versions(self, named: Version) -> list[Version]:
        """The blob, then all that were made from it. Merged branches may each have made one."""
        found = {named.hash: named}
        for blob in (pending := [named.hash]):
            for tree, new in self._successors.get(blob, ()):
                if new and new not in found:
                    found[new] = Version(tree, layout.replacement_path(named.path, new), new)
                    pending.append(new)
        return list(found.values())

    def is_emptied(self, named: Version) -> bool:
        """Whether it is a file of text that erasures have left nothing of."""
        successors = (self._successors.get(each.hash, ()) for each in self.versions(named))
        ends = any(new is None for each in successors for _, new in each)
        return ends and layout.text_hash_in(named.path) is not None

    def current(self, tree: Tree, files: Mapping[str, str]) -> dict[str, str]:
        """For each blob the first version that the tree has, or else the last.

        A later run can make the very bytes that `--older-than` replaced, and needs them whole.
        """
        found = {}
        for path, blob in files.items():
            named = Version(tree, path, blob)
            if not self.replaces(blob):
                found[path] = blob
                continue
            versions = self.versions(named)
            present = next((each for each in versions if each.tree.is_file(each.path)), None)
            if present or not self.is_emptied(named):
                version = present or versions[-1]
                found[version.path] = version.hash
        return found


NO_ERASURES = Erasures()


def follow_erasures(entries: list["Entry[Record]"], later: Iterable["Entry[Record]"] = ()) -> None:
    """Have one goal's entries read through its erasures, and through those that came `later`."""
    every = [*later, *entries]
    if any(isinstance(entry.record, Erasure) for entry in every):
        erasures = Erasures(every)
        for entry in entries:
            entry.erasures = erasures


def _source_of(record: Record) -> str | None:
    """The run whose items a re-score or a replay has."""
    if isinstance(record, Rescore):
        return record.derived.run
    return record.replays if isinstance(record, Run) else None
