"""A project's store: finds a goal's records, and adds new ones."""

from codecs import BOM_UTF8
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from evh import findings
from evh.errors import EvhError
from evh.findings import Finding
from evh.records import codec
from evh.records.base import Record
from evh.records.erasures import Erasure
from evh.records.ids import hash_bytes, is_name, short
from evh.records.runs import Scored
from evh.records.text import needs_format_2
from evh.store import atomic, layout
from evh.store.entry import BlobData, Entry, R, draft, hashes_of
from evh.store.erased import follow_erasures
from evh.store.git import Git
from evh.store.index import Index
from evh.store.ledger import Damage, Ledger
from evh.store.names import Names
from evh.store.portable_names import require_portable
from evh.store.shelf import Shelf
from evh.store.tree import NotFetchedError, Tree, WorkTree

if TYPE_CHECKING:
    from evh.store.packing import Packer
    from evh.store.private_text import PrivateText


class Store:
    """The folder of records. In a commit's tree it can only be read."""

    def __init__(
        self,
        root: Path,
        folder: str,
        tree: Tree,
        *,
        format: int = 1,
        blob_store: str | None = None,
        keeps_index: bool = True,
        naming: Callable[[], Names] = Names,
    ) -> None:
        """`naming` gives the renames that records are read with."""
        self.root = root
        self.folder = folder
        self.tree = tree
        self.format = format
        """That of new runs and re-scores, unless their rows need a newer one."""
        self.keeps_index = keeps_index
        self.added: list[Entry[Record]] = []
        """The records that this process wrote: what `--commit` describes."""
        self.touched: list[str] = []
        """Every file that this process wrote or removed."""
        self._ledgers: dict[str, Ledger] = {}
        self._decoded: dict[str, Record] = {}
        self._naming = naming
        self._shelf = Shelf()
        """Holds the files of drafts."""
        self.private: PrivateText | None = None
        """The text that lies outside Git. None without `blob_store`."""
        if blob_store:
            from evh.store import private_text

            self.private = private_text.PrivateText(self, blob_store)
        self.files = self.private or tree
        """What entries read: the tree, and text wherever it lies."""
        self.present: Store | None = None
        """For a commit's store, the one that it was reached from. Its erasures hold here too."""

    @cached_property
    def names(self) -> Names:
        return self._naming()

    def goal_names(self) -> list[str]:
        """The goals that have records, by today's names."""
        names, history = self.goal_folders(), self.names.goals
        if not history:
            return names
        every = {*names, *(new for name in names for new in history.successors(name))}
        ledgers = map(self.ledger, sorted(every))
        return [each.goal for each in ledgers if each.entries or each.damage]

    def goal_folders(self) -> list[str]:
        """The names that goals had when their records were written."""
        return sorted(name for name in self._folder_names() if self._paths_under(name))

    def require_portable_goal(self, name: str) -> None:
        """Refuse a new goal whose files would break every checkout on Windows or macOS."""
        if name not in (folders := self._folder_names()):
            files = self.tree.listing(f"{self.folder}/goals").files
            require_portable(name, "a goal", {*folders, *(f.removesuffix(".toml") for f in files)})

    def _folder_names(self) -> set[str]:
        parents = [*self._goal_parents, *(f"{self.folder}/{top}" for top in layout.STEP_FOLDERS)]
        return {
            name for each in parents for name in self.tree.listing(each).folders if is_name(name)
        }

    def record_paths(self, goal: str) -> list[str]:
        """Under every name that it has had. Another goal may have records there too."""
        return [path for name in self.names.goals.every(goal) for path in self._paths_under(name)]

    def _paths_under(self, goal: str) -> list[str]:
        rounds = f"{self.folder}/rounds/{goal}"
        folders = [
            *(f"{parent}/{goal}" for parent in self._goal_parents),
            *(f"{rounds}/{label}" for label in self.tree.listing(rounds).folders),
            f"{self.folder}/choices/{goal}",
            f"{self.folder}/labels/{goal}",
        ]
        return [
            f"{folder}/{name}"
            for folder in folders
            for name in self.tree.listing(folder).files
            if layout.is_record_file(name)
        ]

    def ledger(self, goal: str) -> Ledger:
        if goal not in self._ledgers:
            ledger = self._ledgers[goal] = self.scan(goal, self.names)
            later = self.present.erasures_in(ledger) if self.present else ()
            follow_erasures(ledger.entries, later)
        return self._ledgers[goal]

    def erasures_in(self, earlier: Ledger) -> list[Entry[Erasure]]:
        """Those that this store has for the goal of an earlier commit's ledger."""
        goals = [earlier.goal, *self.names.goals.successors(earlier.goal)]
        return [entry for goal in self._erasing(goals) for entry in self.ledger(goal).of(Erasure)]

    def erasures(self) -> list[Entry[Erasure]]:
        """Those of every goal. Where there are none, no record is read."""
        folders = self._erasing(self.tree.listing(f"{self.folder}/choices").folders)
        goals = {new for old in folders for new in (old, *self.names.goals.successors(old))}
        return [entry for goal in sorted(goals) for entry in self.ledger(goal).of(Erasure)]

    def forgotten(self) -> set[tuple[str, str]]:
        """The id and input digest of each item that any goal has forgotten."""
        return {item.key for each in self.erasures() for item in each.record.items}

    def _erasing(self, goals: list[str]) -> list[str]:
        """The goals that have an erasure under one of their names."""
        return [
            goal
            for goal in goals
            if any(
                file.startswith("erase-")
                for name in self.names.goals.every(goal)
                for file in self.tree.listing(f"{self.folder}/choices/{name}").files
            )
        ]

    def find(self, given: str, kind: type[R], noun: str) -> Entry[R]:
        """The record whose id begins so, or whose file this is, in whichever goal."""
        prefix = layout.short_id_in(given) or given
        found = [
            entry
            for goal in (self.goal_names() if len(prefix) >= 4 else ())
            if any(
                (layout.short_id_in(path) or "").startswith(short(prefix))
                for path in self.record_paths(goal)
            )
            for entry in self.ledger(goal).sound().of(kind)
            if entry.id.startswith(prefix)
        ]
        if len(found) > 1:
            raise EvhError(
                findings.AMBIGUOUS_ID, f"several ids begin with {given}", "give more digits"
            )
        if not found:
            raise EvhError(findings.UNKNOWN_ID, f"no {noun} has the id {given!r}", "evh runs")
        return found[0]

    def draft(
        self,
        record: R,
        blobs: BlobData | None = None,
        source: str = layout.RUNS,
        *,
        aside: str | None = None,
    ) -> Entry[R]:
        """The record as the next of its subject, at its place, not yet written.

        `blobs` hold whole rows, whatever the format. `aside` is a folder in place of its own.
        """
        ledger = self.ledger(record.goal).sound()
        record, blobs = self.names.to_store(ledger.succeeding(record)), blobs or {}
        folder = aside or f"{self.folder}/{layout.folder_of(record, source)}"
        if not isinstance(record, Scored):
            return draft(record, folder)
        is_newer = self.format > 1 or record.dropped or record.renames
        if is_newer or any(needs_format_2(*each) for each in blobs.items()):
            return self._packer.draft(record, blobs, folder, ledger)
        whole = replace(record, format=1, subject=None, blobs=hashes_of(blobs), text=None)
        return draft(whole, folder, blobs, shelf=self._shelf)

    def add(self, entry: Entry[R]) -> Entry[R]:
        """Blobs go first and the record last, so a record that exists is whole."""
        self.record_renames()
        if not self.ledger(entry.record.goal).entries:
            self.require_portable_goal(entry.record.goal)
        if (record := self.names.to_store(entry.record)) != entry.record:
            entry = draft(record, entry.folder, beneath=entry.tree)
        self.protect_records()
        for path, blob in entry.blob_files.items():
            if self.private and self.private.takes(path):
                self.private.ensure(path, entry.read_blob(path, blob))
            elif entry.record.format == 1 or not self._holds(path, blob):
                self.write(path, entry.read_blob(path, blob))
        self.write(entry.path, codec.encode(entry.record))
        stored = Entry(entry.id, entry.path, entry.record, self.files)
        self.added.append(stored)
        goal = entry.record.goal
        if goal in self._ledgers:
            self._ledgers[goal] = self._ledgers[goal].including([stored])
        if isinstance(entry.record, Erasure):
            self._ledgers.pop(goal, None)
        self.__dict__.pop("_goal_parents", None)
        return stored

    def record_renames(self) -> None:
        """Store those that only `was` says. They go before any record that uses the new names."""
        due, self.names.due = self.names.due, ()
        for rename in due:
            if not self.ledger(rename.goal).damage:
                self.add(draft(rename, f"{self.folder}/{layout.folder_of(rename)}"))

    def protect_records(self) -> None:
        """Have `.gitattributes` keep Git from converting records, also in an older store."""
        path = f"{self.folder}/.gitattributes"
        present = self.tree.read(path) if self.tree.is_file(path) else layout.GITATTRIBUTES.encode()
        wanted = layout.NEW_FOLDER_ATTRIBUTES.encode()
        if wanted.splitlines()[1] not in present:
            # They go first, since later lines win, and those may be the user's own.
            self.write(path, wanted + present.removeprefix(BOM_UTF8))

    def keeps_outside(self, path: str) -> bool:
        """Whether a file is the blob store's to have, and the tree has no copy."""
        return bool(self.private and self.private.takes(path)) and not self.tree.is_file(path)

    def exposed(self, file: Path) -> list[Finding]:
        """A note for a file with items' text, if the project is private and Git would take it."""
        if not (self.private and Git(self.root).would_commit(file.resolve())):
            return []
        message = f"{file} holds items' text, and Git would commit it although blob_store is set"
        return [Finding(findings.TEXT_IN_GIT, message, "add it to .gitignore, or move it away")]

    def text_paths(self) -> list[str]:
        """Every file of text in the tree, the blob store or the cache, named or not."""
        tops = (top for top in self.tree.listing(self.folder).folders if not top.startswith("."))
        here = (path for top in tops for path in self.tree.walk(f"{self.folder}/{top}"))
        elsewhere = self.private.paths() if self.private else ()
        return sorted(filter(layout.text_hash_in, {*here, *elsewhere}))

    def write(self, path: str, data: bytes) -> None:
        """A file of text goes to the blob store, where there is one."""
        if self.private and self.private.takes(path):
            self.private.write(path, data)
            return
        target = self._writable(path)
        # `--out` may name another file system, and a rename cannot cross those.
        inside = path.startswith(f"{self.folder}/")
        scratch = self.private_folder(layout.CACHE) if inside else target.parent
        atomic.write_file(target, data, scratch)
        self.touched.append(path)

    def remove(self, path: str) -> None:
        """Every copy goes: the work tree's, the blob store's and the cache's."""
        if self.private and self.private.takes(path):
            self.private.remove(path)
        self.remove_from_tree(path)

    def remove_from_tree(self, path: str) -> None:
        self._writable(path).unlink(missing_ok=True)
        self.touched.append(path)
        self._ledgers.clear()
        self.__dict__.pop("_packer", None)

    def cache_file(self, name: str) -> Path | None:
        """None where a link would lead out of the cache."""
        path = f"{self.folder}/{layout.CACHE}/{name}"
        return self.root / path if WorkTree(self.root).real_path(path) == path else None

    def drop_index(self) -> None:
        cache = f"{self.folder}/{layout.CACHE}"
        for name in self.tree.listing(cache).files:
            if name.endswith((".files", ".objects", ".items", ".trends", ".tmp")):
                self._writable(f"{cache}/{name}").unlink(missing_ok=True)

    def private_folder(self, name: str) -> Path:
        """A folder of the store that Git ignores."""
        return atomic.make_ignored_folder(self._writable(f"{self.folder}/{name}/.gitignore").parent)

    @contextmanager
    def locked(self, name: str, waiting: Callable[[], None]) -> Iterator[None]:
        """Records are read afresh once the lock is held. It dies with its process."""
        self.private_folder(layout.CACHE)
        with atomic.locked(self._writable(f"{self.folder}/{layout.CACHE}/{name}.lock"), waiting):
            self._ledgers.clear()
            self.__dict__.pop("_goal_parents", None)
            self.__dict__.pop("names", None)
            yield

    @cached_property
    def _goal_parents(self) -> list[str]:
        return list(layout.goal_parents(self.tree, self.folder))

    @cached_property
    def _packer(self) -> "Packer":
        from evh.store.packing import Packer

        return Packer(self.files, self._shelf)

    def _holds(self, path: str, blob: str) -> bool:
        return self.tree.is_file(path) and hash_bytes(self.tree.read(path)) == blob

    def scan(self, goal: str, names: Names) -> Ledger:
        """Read a goal's records afresh, from the folders of every name that it has had."""
        scanned = [self._scan_under(name) for name in names.goals.every(goal)]
        if not names.renames:
            return scanned[0]
        entries = (names.entry_as_read(entry) for each in scanned for entry in each.entries)
        damage = [found for each in scanned for found in each.damage]
        return Ledger(goal, (entry for entry in entries if entry.record.goal == goal), damage)

    def _scan_under(self, goal: str) -> Ledger:
        kind = "files" if isinstance(self.tree, WorkTree) else "objects"
        index = Index(self.cache_file(f"{goal}.{kind}"), (self.present or self)._decoded)
        entries, damage = [], []
        for path in self._paths_under(goal):
            try:
                entry = index.load(self.files, path)
            except NotFetchedError:
                raise
            except EvhError as error:
                damage.append(Damage(path, error.finding))
            except OSError as error:
                message = f"{path} cannot be read: {error.strerror or 'it leads nowhere'}"
                damage.append(Damage(path, Finding(findings.UNREADABLE, message, "evh validate")))
            else:
                if entry.record.goal == goal:
                    entries.append(entry)
        damage = [each for each in damage if layout.may_be_read(each.path, self.folder)]
        if self.keeps_index and (self.root / self.folder).is_dir():
            index.save()
        return Ledger(goal, entries, damage)

    def _writable(self, path: str) -> Path:
        assert isinstance(self.tree, WorkTree), "a commit cannot be written to"
        if path.startswith(f"{self.folder}/") and self.tree.real_path(path) != path:
            raise EvhError(
                findings.LINKED_FILE,
                f"{path} is reached through a symbolic link, and evh writes only inside the store",
                "replace the link by a real folder",
            )
        return self.root / path
