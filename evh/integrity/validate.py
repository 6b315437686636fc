"""The check of a whole store. Errors are damage; notes are states that a command clears."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import filterfalse

from msgspec import UNSET, Struct, UnsetType

from evh import findings
from evh.analysis.leaderboard import leaderboard_of
from evh.analysis.listings import uncommitted
from evh.analysis.reader import Reader
from evh.analysis.rounds import rounds_of, several_open
from evh.analysis.warnings.divergence import divergence
from evh.errors import EvhError
from evh.findings import Finding
from evh.identity.instruments import Instruments
from evh.integrity.audit import Audit, ignored_store
from evh.integrity.blob_store import TextAudit, TextCheck
from evh.integrity.erasures import accounted_for, altered_scores, unerased
from evh.phrases import command
from evh.progress import SILENT, Progress
from evh.project.checkout import submodules_behind, unkept_files
from evh.project.outlines import outline_notes
from evh.project.project import Project
from evh.project.settings import settings_file
from evh.records.ids import short
from evh.records.runs import Scored
from evh.store import layout
from evh.store.entry import RESTORE, load
from evh.store.tree import NotFetchedError


class Validation(Struct, kw_only=True):
    errors: list[Finding]
    notes: list[Finding]
    records: int
    blobs: int
    uncommitted: list[str] | None
    """The records that the last commit lacks. None outside a repository."""
    restored: list[str] = []
    recomputed: int = 0
    commit: str | None = None
    blob_store: TextCheck | UnsetType = UNSET


def validate(project: Project, base: str | None = None, progress: Progress = SILENT) -> Validation:
    audit = Audit(project, progress)
    pending = uncommitted(project)
    errors = [*audit.errors(), *filter(None, [ignored_store(project, audit.files)])]
    errors += submodules_behind(project)
    errors += [
        Finding(
            findings.MISSING_RECORD, f"{path} is missing, and its blobs are still here", RESTORE
        )
        for path in half_deleted(project, audit, pending)
    ]
    if base is not None:
        fix = command("validate", "--fix", "--base", base)
        errors += [
            Finding(findings.DELETED, f"{path} is in {base}, and was deleted since", fix)
            for path in deleted_since(project, audit, base)
        ]
        for name in sorted({each.record.goal for each in project.store.erasures()}):
            errors += altered_scores(project, project.at_merge_base(base), name)
    found = [*audit.notes(), *(() if errors else audit.orphan_note())]
    if text := project.store.private and TextAudit(project.store.private, audit, progress):
        errors += text.errors()
        found += text.notes()
    errors += unerased(project, with_blob_store=bool(text and text.summary.checked))
    found += () if errors else unkept_files(project, _sources(project, audit))
    for name in project.goal_names():
        try:
            found += _goal_notes(Reader(project, project.goal(name)))
        except NotFetchedError:
            raise
        except EvhError as error:
            errors.append(error.finding)
    if project.suite_names():
        from evh.analysis.suites.leaderboard import each_suite

        errors += each_suite(project, None, ())[1]
    records = [entry.path for entry in audit.entries]
    return Validation(
        errors=list(dict.fromkeys(errors)),
        notes=list(dict.fromkeys(found)),
        records=len(records),
        blobs=sum(map(layout.is_blob_path, audit.files)),
        uncommitted=None if pending is None else [path for path in records if path in pending],
        blob_store=text.summary if text else UNSET,
    )


def half_deleted(project: Project, audit: Audit, pending: set[str] | None) -> list[str]:
    """Committed records that are gone without their blobs. A revert takes both, and is in order."""
    orphans = set(audit.orphans())
    present = {None, *(short(entry.id) for entry in audit.entries)}  # Also if they were moved.
    gone = [path for path in pending or () if orphans and layout.short_id_in(path) not in present]

    def left_blobs(path: str) -> bool:
        with suppress(EvhError, OSError):
            return not orphans.isdisjoint(load(project.at("HEAD").tree, path).blob_files)
        return False

    return sorted(filter(left_blobs, gone))


def deleted_since(project: Project, audit: Audit, base: str) -> list[str]:
    """From the merge base: what the base gained since is not this branch's to have."""
    then = project.at_merge_base(base)
    old, new = then.store.folder, project.store.folder
    here = {*audit.files, *audit.purged, *audit.bad, *layout.newer_files(project.tree, new)}
    files = [*layout.kept_files(then.tree, old), *layout.newer_files(then.tree, old)]
    moved = filterfalse(project.store.keeps_outside, (new + p.removeprefix(old) for p in files))
    gone = (path for path in moved if path.endswith((".json", ".jsonl")) and path not in here)
    return list(filterfalse(accounted_for(project, then), gone))


def _sources(project: Project, audit: Audit) -> Iterator[str]:
    """The files that people write, and that results rest on."""
    yield from filter(None, [settings_file(project.tree)])
    yield from map(project.goal_path, project.suite_names())
    for goal in project.readable_goals():
        yield goal.path
        with suppress(EvhError):
            yield from project.dataset(goal).files
        instruments = Instruments(project, goal)
        for arm in goal.arms:
            with suppress(EvhError):
                yield from instruments.of(arm).files
    for record in (entry.record for entry in audit.entries):
        if isinstance(record, Scored) and record.scorer:
            yield from record.scorer.files


def _goal_notes(reader: Reader) -> Iterator[Finding]:
    ledger = reader.ledger
    yield from filter(None, (divergence(ledger, subject) for subject in ledger.subjects))
    yield from several_open(ledger)
    yield from outline_notes(reader.project, reader.goal)
    yield from findings.having(findings.IN_VALIDATE, leaderboard_of(reader).view.notes)
    for each in rounds_of(ledger):
        # A closed round may rest on the scorer of its day.
        notes = findings.having(findings.IN_VALIDATE, leaderboard_of(reader, each).view.notes)
        yield from (note for note in notes if not (each.close and note.code == findings.STALE))
