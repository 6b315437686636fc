"""The search that ends `evh forget`: every place that still has what it erased."""

from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from functools import partial
from itertools import islice
from pathlib import Path

from evh import findings
from evh.actions.forgetting.history import history_notes
from evh.actions.forgetting.items import DatasetUse
from evh.actions.forgetting.reminders import still_there
from evh.actions.forgetting.search import Phrases, file_holds, files_under, holds
from evh.errors import EvhError
from evh.findings import Finding
from evh.phrases import command, counted, listed
from evh.project.datasets import read_dataset
from evh.project.items import Item
from evh.project.project import Project
from evh.records.ids import hash_bytes, short
from evh.records.runs import Rescore, Scored
from evh.store import layout
from evh.store.entry import DamagedError, TextAbsentError
from evh.store.erasing import replaced_files
from evh.store.journal import Journals
from evh.store.tree import MemoryTree

_MOST_VERSIONS = 5


class Leftovers:
    def __init__(
        self,
        project: Project,
        uses: list[DatasetUse],
        forgotten: Collection[tuple[str, str]],
        phrases: Phrases,
        by_item: bool,
    ) -> None:
        self._project, self._forgotten, self._by_item = project, forgotten, by_item
        store = project.store
        self._entries = [e for goal in store.goal_names() for e in store.ledger(goal).entries]
        self._blobs = {p: blob for entry in self._entries for p, blob in entry.blob_files.items()}
        self._uses = uses
        self._datasets = {p: use for use in uses if (p := project.dataset_path(use.name))}
        if by_item and not phrases.has_inputs:
            self._recall_rows(phrases)
        for kept in self._kept_text():
            phrases.share_with(kept)
        self.phrases = phrases.settle(by_item=by_item)

    def in_files(self) -> Iterator[tuple[str, Finding]]:
        project, store = self._project, self._project.store
        records = dict(self._records())
        yield from records.items()
        yield from self._absent_datasets()
        if not self.phrases:
            return
        cache = project.root / store.folder / layout.CACHE
        folders = [project.root, *Journals(store).folders]
        for file in dict.fromkeys(file for folder in folders for file in files_under(folder)):
            if (path := project.relative(file)) in records or file.parent == cache:
                continue
            try:
                if file_holds(self.phrases, file):
                    yield path, self._finding(path, file)
            except OSError as error:
                message = f"{path} could not be searched: {error.strerror}"
                yield path, Finding(findings.TEXT_LEFT, message, "check its permissions")
        for path in store.text_paths() if store.private else ():
            if (
                store.private
                and store.keeps_outside(path)
                and holds(self.phrases, self._read(path))
            ):
                place = store.private.place_of(path)
                yield place, self._finding(path, project.root / place, place)

    def of_other_records(self) -> Iterator[Finding]:
        """Only a record says how old a file's text is, and other checkouts have their own."""
        store = self._project.store
        if self._by_item or store.private is None:
            return
        paths = (p for p in store.text_paths() if p not in self._blobs and store.keeps_outside(p))
        if places := list(map(store.private.place_of, paths)):
            message = (
                f"the blob_store has {counted(len(places), 'file')} of text that no record here "
                f"names, and that may be as old: {listed(places, 3)}"
            )
            fix = "run the same command on the other branches, and in teammates' checkouts"
            yield Finding(findings.TEXT_LEFT, message, fix)

    def in_history(self) -> Iterator[Finding]:
        project, live = self._project, set(self._blobs.values())
        replaced = {p for entry in self._entries for p in replaced_files(entry)} - set(self._blobs)
        # With an age, the inputs are still in the dataset, and a daily search of all would be slow.
        phrases = self.phrases if self._by_item else []

        def is_erased(path: str, content: Callable[[], bytes]) -> bool:
            is_dataset = bool(self._forgotten) and path in self._datasets
            if not (path in replaced or is_dataset or phrases) or path.startswith("../"):
                return False
            data = content()
            if not (
                path in replaced
                or (is_dataset and self._rows_in(path, data))
                or holds(phrases, data)
            ):
                return False
            # Git keeps equal files as one, so taking it out would also take one that is in use.
            is_here = project.tree.is_file(path) and project.tree.read(path) == data
            is_record = layout.short_id_in(path) is not None
            return not (is_here or is_record or hash_bytes(data) in live)

        return history_notes(project.git, is_erased, partial(holds, phrases))

    def _records(self) -> Iterator[tuple[str, Finding]]:
        """A record is never rewritten, as others name it by its hash."""
        for entry in self._entries:
            record = entry.record
            reason = (
                record.evaluation_error.reason
                if isinstance(record, Scored) and record.evaluation_error
                else ""
            )
            item = reason.removeprefix("item ").partition(": ")[0]
            if (
                isinstance(record, Scored)
                and reason.startswith("item ")
                and item in entry.erased_items
            ):
                run = record.derived.run if isinstance(record, Rescore) else entry.id
                message = f"{entry.path} is a format 1 record, and keeps the error on {item}"
                purge = command("retire", "--run", short(run), "--purge")
                fix = f"if that error must go too: {purge}"
                yield entry.path, Finding(findings.TEXT_LEFT, message, fix)

    def _absent_datasets(self) -> Iterator[tuple[str, Finding]]:
        for use in self._uses if self._by_item else ():
            has_item = any(item in use.inputs for item, _ in self._forgotten)
            if has_item and use.is_the_goals and self._project.dataset_path(use.name) is None:
                message = f"the dataset {use.name} is not in this checkout, so its row may be left"
                fix = "run `evh forget` wherever the dataset is"
                yield use.name, Finding(findings.TEXT_LEFT, message, fix)

    def _finding(self, path: str, file: Path, place: str | None = None) -> Finding:
        if path in self._blobs or path in self._datasets:
            message = f"{place or path} still has the text, as that of another item"
            fix = "find that item's id there, and forget it too"
        elif any(entry.path == path for entry in self._entries):
            message = f"{path} still has the text, and a record is never rewritten"
            fix = "revert the commit that added it; for a run, see `evh retire --purge`"
        else:
            return still_there(place or path, file)
        return Finding(findings.TEXT_LEFT, message, fix)

    def _kept_text(self) -> Iterator[bytes]:
        for use in self._datasets.values():
            if file := use.file:
                rest = (
                    at
                    for i, at in file.positions.items()
                    if (i, file.input_digest(i)) not in self._forgotten
                )
                yield file.spool.lines(list(rest))
        for path in self._blobs:
            yield self._read(path)

    def _read(self, path: str) -> bytes:
        with suppress(
            FileNotFoundError, TextAbsentError, DamagedError
        ):  # `validate` reports those.
            return self._project.store.files.read(path)
        return b""

    def _recall_rows(self, phrases: Phrases) -> None:
        """After an earlier command has erased an item, Git may still know its input."""
        for path in self._datasets:
            for data in islice(self._project.git.versions(path), _MOST_VERSIONS):
                for item in self._rows_in(path, data):
                    phrases.add_input(item.input)

    def _rows_in(self, path: str, data: bytes) -> list[Item]:
        """The forgotten items in some version of a dataset."""
        use, tree = self._datasets[path], MemoryTree({path: data})
        with suppress(EvhError):
            file = read_dataset(use.name, path, tree, use.fields, [])
            return [file[key[0]] for key in self._forgotten if file.join(*key) is not None]
        return []
