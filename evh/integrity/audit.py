"""Whether each file of a store is what its hash says, and lies where it belongs."""

from collections.abc import Iterator

from evh import findings
from evh.errors import EvhError
from evh.findings import Finding
from evh.phrases import command, counted, in_turn, listed, shell_line
from evh.progress import Progress
from evh.project.project import Project
from evh.records.base import Record
from evh.records.ids import short
from evh.records.labels import Label
from evh.records.outlines import OutlineRow
from evh.records.rows import OutputRow, ReplyRow, ScoreRow
from evh.records.runs import BlobKind, Rescore, Run, Scored
from evh.records.steps import Purge
from evh.records.subjects import needs
from evh.records.text import StoredInput, TextRow
from evh.store import layout
from evh.store.entry import RESTORE, Entry, load
from evh.store.erasing import replaced_files
from evh.store.tree import NotFetchedError

_ROW_TYPES: dict[BlobKind, type] = {
    "inputs": StoredInput,
    "outputs": OutputRow,
    "scores": ScoreRow,
    "replies": ReplyRow,
}
_SAMPLES = (
    "runs/g/a.json",
    "runs/g/blobs/a.jsonl",
    "runs-repeats/g/a.json",
    "runs-rescored/s/runs/g/a.json",
    "rounds/g/r1/a.json",
    "choices/g/a.json",
    "goals/g.toml",
)
"""Paths such as a store comes to hold, to ask Git about before any is written."""


class Audit:
    """A check of every file of a store. Each is read afresh, whatever the index says."""

    def __init__(self, project: Project, progress: Progress) -> None:
        self._project = project
        self._store = project.store.folder
        self.files = layout.kept_files(project.tree, self._store)
        self.entries: list[Entry[Record]] = []
        self.bad: dict[str, Finding] = {}
        """By path: the files that are changed, missing or unreadable."""
        self._checked: set[str] = set()
        ledgers = map(project.store.ledger, {each.record.goal for each in project.store.erasures()})
        self._erasures = {each.id: each.erasures for ledger in ledgers for each in ledger.entries}
        records = [path for path in self.files if layout.is_record_file(path.rpartition("/")[2])]
        progress.begin("checking", len(records))
        for path in records:
            self._check(path)
            progress.advance()
        self._purges = [entry.record for entry in self.entries if isinstance(entry.record, Purge)]
        gone = {record for purge in self._purges for record in purge.records}
        self.live = [entry for entry in self.entries if entry.id not in gone]
        self.purged = {path for purge in self._purges for path in self._files_of(purge)}
        """The files that a purge accounts for: never one that a live record names."""
        self.purged -= {path for entry in self.live for path in (entry.path, *entry.blob_files)}
        self._accounted = gone.union(entry.id for entry in self.entries)
        self.bad = {path: found for path, found in self.bad.items() if path not in self.purged}

    def errors(self) -> Iterator[Finding]:
        yield from self.bad.values()
        by_id = {entry.id: entry for entry in self.entries}
        unread = self._unread_records()
        for entry in self.entries:
            if misplaced := self._misplaced(entry, by_id):
                yield misplaced
            for needed in needs(entry.record):
                if needed not in self._accounted and short(needed) not in unread:
                    message = f"{entry.path} rests on the record {short(needed)}, which is missing"
                    yield Finding(findings.MISSING_RECORD, message, RESTORE)

    def notes(self) -> Iterator[Finding]:
        if reformatted := [entry.path for entry in self.entries if entry.reformatted]:
            message = (
                f"a formatter re-spaced {counted(len(reformatted), 'record')}: "
                f"{listed(reformatted, 3)}"
            )
            yield Finding(findings.REFORMATTED, message, RESTORE)
        left = self.purged.intersection(self.files)
        for purge in self._purges:
            # A merged branch may have re-scored the run.
            rescores = (e.path for e in self.live if _is_rescore_of(e.record, purge.run))
            if remains := sorted({*left.intersection(self._files_of(purge)), *rescores}):
                message = f"files of a purged run are still here: {listed(remains, 3)}"
                fix = command("retire", "--run", short(purge.run), "--purge")
                yield Finding(findings.UNPURGED, message, fix)

    def orphan_note(self) -> Iterator[Finding]:
        """Only for a store with no error: in any other, these may be the blobs that it misses."""
        if orphans := self.orphans():
            message = f"no record has {listed(orphans, 3)}, as after an interrupted command"
            yield Finding(
                findings.ORPHAN_BLOBS,
                message,
                shell_line(["rm", "--", *map(self._absolute, orphans)]),
            )

    def orphans(self) -> list[str]:
        unread = self._unread_records()
        named = {*self._checked, *self.purged, *(p for e in self.live for p in replaced_files(e))}
        return [
            path
            for path in self.files
            if layout.is_blob_path(path) and path not in named
            if (owner := layout.owner_of_blob(path)) not in unread
            if not (unread and owner is None)
        ]

    def _unread_records(self) -> set[str]:
        return set(filter(None, map(layout.short_id_in, self.bad)))

    def _check(self, path: str) -> None:
        try:
            entry = load(self._project.store.files, path)
        except (EvhError, OSError) as error:
            self.bad[path] = _finding(error, path)
            return
        entry.erasures = self._erasures.get(entry.id, entry.erasures)
        self.entries.append(entry)
        row_types = {
            blob: row_type
            for kind, row_type in _ROW_TYPES.items()
            for blob in entry.erasures.current(
                entry.tree, layout.blob_files(entry.record, entry.id, entry.folder, kind)
            )
        } | dict.fromkeys(layout.label_files(entry.record, entry.folder), Label)
        row_types |= dict.fromkeys(layout.outline_files(entry.record, entry.folder), OutlineRow)
        for blob, expected in entry.blob_files.items():
            if blob not in self._checked and not self._project.store.keeps_outside(blob):
                self._checked.add(blob)
                try:
                    entry.decode(entry.read_blob(blob, expected), row_types.get(blob, TextRow))
                except (EvhError, OSError) as error:
                    self.bad[blob] = _finding(error, blob)

    def _misplaced(self, entry: Entry[Record], by_id: dict[str, Entry[Record]]) -> Finding | None:
        record = entry.record
        run = by_id.get(record.derived.run) if isinstance(record, Rescore) else None
        folder = f"{self._store}/{layout.folder_of(record, (run or entry).source)}"
        if isinstance(record, Scored) and record.role == "aside":
            in_order = not layout.may_be_read(entry.path, self._store)
            if in_order and entry.folder.endswith(f"/{record.goal}"):
                return None
            folder = f"{self._store}/runs-aside/{record.goal}"
        proper = f"{folder}/{layout.file_name(record, entry.id)}"
        if entry.path == proper:
            return None
        fix = self._move(entry, folder, proper)
        if isinstance(record, Run) and record.repeats and entry.source == layout.RUNS:
            message = f"{entry.path} is a repeat, and lies beside first passes"
            return Finding(findings.MISPLACED_REPEAT, message, fix)
        return Finding(findings.MISPLACED, f"{entry.path} belongs at {proper}", fix)

    def _move(self, entry: Entry[Record], folder: str, proper: str) -> str:
        """Blobs are copied, since other records may share them."""
        due = layout.all_blob_files(entry.record, entry.id, folder)
        lacking = {path.rpartition("/")[2] for path in due if path not in self.files}
        blobs = [
            self._absolute(path)
            for path in entry.blob_files
            if path in self.files and path not in self.bad and path.rpartition("/")[2] in lacking
        ]
        target = self._absolute(folder)
        steps = [["mkdir", "-p", target], ["mv", *map(self._absolute, (entry.path, proper))]]
        if blobs and folder != entry.folder:
            steps[:1] = [["mkdir", "-p", f"{target}/blobs"], ["cp", *blobs, f"{target}/blobs"]]
        return in_turn(steps)

    def _absolute(self, path: str) -> str:
        """For a shell command, which may be pasted in any folder."""
        return (self._project.root / path).as_posix()

    def _files_of(self, purge: Purge) -> list[str]:
        return [f"{self._store}/{file}" for file in purge.files]


def _is_rescore_of(record: Record, run: str) -> bool:
    return isinstance(record, Rescore) and record.derived.run == run


def ignored_store(project: Project, files: list[str]) -> Finding | None:
    """Many repositories ignore `data/` or `*.jsonl`, and Git would then drop results unseen."""
    if project.revision or project.git.prefix is None:
        return None
    store = project.store.folder
    read = [path for path in files if layout.may_be_read(path, store)]
    ignored = project.git.ignored([*(f"{store}/{sample}" for sample in _SAMPLES), *read])
    if not ignored:
        return None
    rule = next(iter(ignored.values()))
    fix = "remove that rule"
    if f"{store}/goals/g.toml" in ignored:
        fix += ', or move the store and name its new folder in evh.toml: store = "evals"'
    else:
        fix += f", or put this line right after it: !/{store}/**"
    return Finding(
        findings.IGNORED_STORE, f"Git would not keep the store {store}/, because of {rule}", fix
    )


def _finding(error: EvhError | OSError, path: str) -> Finding:
    if isinstance(error, NotFetchedError):
        raise error
    if isinstance(error, EvhError):
        return error.finding
    return Finding(
        findings.UNREADABLE, f"{path} cannot be read: {error.strerror}", "check its permissions"
    )
