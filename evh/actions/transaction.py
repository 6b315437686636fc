"""What every action does around its own work: lock, redact, and commit what was written."""

from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass
from typing import Protocol, TypeVar, cast

from evh import findings
from evh.changes.headlines import what_is_renamed
from evh.errors import EvhError
from evh.findings import Finding
from evh.identity.instruments import Instruments
from evh.identity.origins import origins_of
from evh.phrases import listed
from evh.progress import SILENT, Progress
from evh.project.checkout import submodules_to_push, unkept_files, with_link_targets
from evh.project.goals import Goal
from evh.project.project import Project
from evh.project.settings import settings_file
from evh.records.base import Record
from evh.records.ids import digest
from evh.records.renames import Rename
from evh.records.runs import Rescore, Run, Scored
from evh.records.steps import RoundOpen
from evh.records.subjects import comes_after
from evh.store import layout
from evh.store.entry import Entry
from evh.store.store import Store


@dataclass(kw_only=True)
class Options:
    """What every action takes."""

    commit: bool = False
    """Commit what is written, with the files that it rests on."""
    progress: Progress = SILENT


class Result(Protocol):
    commit: str | None


R = TypeVar("R", bound=Result)


class Transaction:
    """One action's writes. An action makes one first, and returns what `finish` gives."""

    def __init__(self, project: Project, options: Options) -> None:
        self._project = project
        self._options = options
        self._measured: list[Goal] = []
        self._suite_files: list[str] = []
        if options.commit:
            project.git.require("--commit")

    @property
    def written(self) -> list[str]:
        """The paths of the records that were added."""
        return [entry.path for entry in self._project.store.added]

    def lock_store(self) -> AbstractContextManager[None]:
        """For reading records, deciding on them and writing the next."""
        return self._lock("store")

    def lock_scoring(self, goal: Goal) -> AbstractContextManager[None]:
        """A second command waits, and then finds the scores and the judge's replies stored."""
        self.keep_items(goal)
        return self._lock(f"{goal.name}.scoring")

    def lock_arm(self, goal: Goal, arm: str) -> AbstractContextManager[None]:
        """A second command waits, and then finds the arm measured."""
        self.keep_items(goal)
        return self._lock(digest([goal.name, arm]))

    def keep_items(self, *goals: Goal) -> None:
        """Have `finish` outline these goals' datasets, even if it stores no scores of theirs."""
        self._measured += goals

    def keep_suite(self, name: str) -> None:
        """Have a commit take the suite's file, which no record names, with those of its parts."""
        project = self._project
        if project.is_suite(name):
            self._suite_files += map(project.goal_path, [name, *project.suite(name).goal_names])

    def redact(self, text: str | None) -> str | None:
        """A reason or a conclusion, fit for a record. It could hold the key of any goal."""
        return text and self._project.redactor(*self._project.readable_goals()).text(text)

    def finish(self, result: R, subject: str = "", *, records_renames: bool = True) -> R:
        """Commit if that was asked for. `subject` is for an action that adds no record."""
        store, earlier = self._project.store, len(self.written)
        if records_renames:
            store.record_renames()
        getattr(result, "written", []).extend(self.written[earlier:])
        notes: list[Finding] = getattr(result, "notes", [])
        notes += [*_newer_format_notes(store), *_rename_notes(store)]
        if store.private:
            with self._lock("outline"):
                notes += _outline(self._project, self._measured)
        if self._options.commit:
            with self._lock("commit"):
                result.commit = _commit(self._project, subject, self._suite_files, notes)
        return result

    def _lock(self, name: str) -> AbstractContextManager[None]:
        return self._project.store.locked(name, self._options.progress.waiting)


def _newer_format_notes(store: Store) -> Iterator[Finding]:
    """For each goal of a format 1 project that has just got its first record in format 2."""
    added = {entry.id for entry in store.added}
    scored = (
        e.record for e in store.added if isinstance(e.record, Scored) and not e.record.renames
    )
    for goal in dict.fromkeys(each.goal for each in scored if each.format > store.format):
        if all(
            each.record.format == 1 or each.id in added for each in store.ledger(goal).of(Scored)
        ):
            raced = any(each.record.dropped for each in store.ledger(goal).of(Scored))
            yield _needs_format_2(goal, "dropped arms" if raced else "transcripts or reasons")


def _needs_format_2(goal: str, what: str) -> Finding:
    message = (
        f"{goal} now holds {what}, which are stored in format 2: teammates need an evh that "
        "reads it"
    )
    fix = "have them upgrade evh, then set format = 2 in the project's settings"
    return Finding(findings.NEEDS_FORMAT_2, message, fix)


def _outline(project: Project, measured: list[Goal]) -> Iterator[Finding]:
    """Record the datasets that the action used, for every goal that has them."""
    from evh.project.outlines import draft_outline, to_outline

    store = project.store
    scored = [each.record for each in store.added if isinstance(each.record, Scored)]
    used = {record.dataset for record in scored if record.role == "result"}
    if used or not scored:  # A trial leaves the results as they were.
        used |= {goal.dataset for goal in measured}
    exposed: dict[str, None] = {}
    for goal in project.readable_goals() if used else ():
        runs = (ledger := store.ledger(goal.name)).of(Run)
        if not ledger.damage and used & {goal.dataset, *(run.record.dataset for run in runs)}:
            for dataset in to_outline(project, goal):
                store.add(draft_outline(store, goal, dataset))
                exposed |= dict.fromkeys(_never_committed(project, dataset.files))
    if project.git.prefix is not None and (files := sorted(project.git.kept(exposed))):
        message = f"blob_store is set, and `git add` would still take {listed(files, 3)}"
        fix = f"add {store.folder}/datasets/ to .gitignore, or commit what is not private"
        yield Finding(findings.TEXT_IN_GIT, message, fix)


def _never_committed(project: Project, paths: Iterable[str]) -> list[str]:
    then = project.at("HEAD").tree if project.git.head() else None
    return [path for path in paths if not (then and then.is_file(path))]


def _private_data(project: Project, added: list[Entry[Record]]) -> set[str]:
    """With `blob_store`, only a person puts a dataset or a golden file into Git."""
    if project.store.private is None:
        return set()
    files = {p for p in project.store.touched if p.startswith(f"{project.dataset_roots[0]}/")}
    for record in (each.record for each in _with_ancestors(project, added)):
        if isinstance(record, Run | Rescore | RoundOpen):
            with suppress(EvhError):
                files.update(project.dataset(project.goal(record.goal), record.dataset).files)
    return set(_never_committed(project, files))


def _rename_notes(store: Store) -> Iterator[Finding]:
    for record in (entry.record for entry in store.added):
        if isinstance(record, Rename):
            message = f"{record.goal}: recorded the rename of {what_is_renamed(record)}"
            fix = "none is needed; commit the record, and `was` may then be deleted"
            yield Finding(findings.RENAMED, message, fix)
            if store.format < record.format:
                yield _needs_format_2(record.goal, "renames")


def _commit(project: Project, subject: str, beside: list[str], notes: list[Finding]) -> str | None:
    """Returns the commit's id, or None where Git has nothing to keep. It adds to `notes`."""
    store, git = project.store, project.git
    unkept = tuple(f"{store.folder}/{prefix}" for prefix in layout.UNKEPT_PREFIXES)
    written = [path for path in store.touched if not path.startswith(unkept) and git.holds(path)]
    added = [entry for entry in store.added if entry.path in written]
    if not written:
        return None
    pending = git.uncommitted("../" * (git.prefix or "").count("/") or ".", ignored=False)
    wanted = [*written, *beside, *_dependencies(project, added, pending)]
    private = _private_data(project, added)
    written, wanted = ([p for p in each if p not in private] for each in (written, wanted))
    ignored = git.ignored(written)
    if lost := next((path for path in written if path in ignored), None):
        message = f"{lost} is written, but Git ignores it, because of {ignored[lost]}"
        raise EvhError(findings.IGNORED_STORE, message, "evh validate")
    paths = [path for path in with_link_targets(project, wanted) if path in pending]
    notes += unkept_files(project, (path for path in wanted if path not in pending))
    notes += submodules_to_push(project, paths)
    return git.commit(paths, _message(project) or subject) if paths else None


def _message(project: Project) -> str | None:
    from evh.changes.commit_message import commit_message

    records = [entry.record for entry in project.store.added]
    measures = {}
    for name in {record.goal for record in records}:
        with suppress(EvhError):
            measures[name] = project.goal(name).deciding.measure
    return commit_message(records, measures) if records else None


def _dependencies(project: Project, added: list[Entry[Record]], pending: set[str]) -> Iterator[str]:
    """The files without which a clone could not read the new records, or would call them stale."""
    if not added:
        return
    yield f"{project.store.folder}/.gitattributes"
    if settings_file(project.tree) == "evh.toml":  # pyproject.toml holds other people's edits too.
        yield "evh.toml"
    elif project.git.head() is None or not settings_file(project.at("HEAD").tree):
        yield "pyproject.toml"
    for entry in _with_ancestors(project, added):
        yield from (entry.path, *entry.blob_files)
        # A record that is committed already took its files along. Later edits stay uncommitted.
        if entry.path not in pending:
            continue
        record = entry.record
        yield project.goal_path(record.goal)
        if isinstance(record, Rename):
            yield from map(project.goal_path, record.goals)
        if isinstance(record, Run | Rescore | RoundOpen):
            yield from record.scorer.files if record.scorer else ()
            with suppress(EvhError):
                yield from project.dataset(project.goal(record.goal), record.dataset).files
        if isinstance(record, Run) and record.instrument.kind != "import":
            with suppress(EvhError, KeyError):
                yield from Instruments(project, project.goal(record.goal)).of(record.arm).files
                origins = origins_of(cast(Entry[Run], entry))
                yield from (path for origin in origins for path in origin.files or ())


def _with_ancestors(project: Project, added: list[Entry[Record]]) -> set[Entry[Record]]:
    """A commit with a re-score and without its run would not validate. Renames count too."""
    ledgers = map(project.store.ledger, {entry.record.goal for entry in added})
    found = {*added, *(rename for ledger in ledgers for rename in ledger.of(Rename))}
    pending = list(found)
    while pending:
        record = pending.pop().record
        by_id = project.store.ledger(record.goal).by_id
        for earlier in filter(None, map(by_id.get, comes_after(record))):
            unkept = isinstance(earlier.record, Scored) and earlier.record.role in ("smoke", "tune")
            if earlier not in found and not unkept:
                found.add(earlier)
                pending.append(earlier)
    return found
