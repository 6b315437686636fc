"""`validate --fix` and `--recompute`: the checks that write, or that run the scorer."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import chain

from evh import findings
from evh.actions.options import ScoringOptions
from evh.actions.rescore_plan import RescorePlan
from evh.actions.transaction import Transaction
from evh.analysis.forgotten import ForgottenItems
from evh.analysis.listings import uncommitted
from evh.analysis.selection import scores_of
from evh.errors import EvhError
from evh.findings import Finding
from evh.integrity.audit import Audit
from evh.integrity.blob_store import TextAudit
from evh.integrity.validate import Validation, deleted_since, half_deleted, validate
from evh.phrases import command
from evh.progress import SILENT
from evh.project.project import Project
from evh.records import codec
from evh.records.ids import hash_bytes, short
from evh.records.runs import Run
from evh.records.score_values import same_scores
from evh.records.subjects import needs
from evh.scoring.pipeline import Scoring
from evh.store import layout
from evh.store.entry import parse
from evh.store.private_text import is_named_for


@dataclass(kw_only=True)
class RepairOptions(ScoringOptions):
    base: str | None = None
    fix: bool = False
    recompute: bool = False
    keep_going: bool = True


def repair(project: Project, options: RepairOptions) -> Validation:
    """Validate the store, after restoring its files or before scoring its runs again."""
    transaction, restored = Transaction(project, options), []
    if options.fix:
        with transaction.lock_store():
            restored = _restore(project, options.base)
            restored += _repair_text(project)
        transaction.keep_items(*project.readable_goals())
    result = validate(project, options.base, options.progress)
    result.restored = restored
    for name in project.goal_names() if options.recompute and not result.errors else ():
        with options.scoring(project, project.goal(name)) as scoring:
            checked, errors = _recompute(scoring)
        result.recomputed += checked
        result.errors += errors
    transaction.finish(result, "Restore files of the store", records_renames=False)
    if options.fix:  # Finishing has brought the outlines up to date.
        result.notes = [note for note in result.notes if note.code != findings.OLD_OUTLINE]
    if result.commit and result.uncommitted:
        result.uncommitted = [path for path in result.uncommitted if path not in restored]
    return result


def _restore(project: Project, base: str | None) -> list[str]:
    """Put back what Git's history or the record itself can give. Returns the paths."""
    restored: list[str] = []
    # A record that comes back may name blobs and records that are missing too.
    while found := [(p, data) for p, data in _originals(project, base) if p not in restored]:
        for path, data in dict(found).items():
            project.store.write(path, data)
            restored.append(path)
    return restored


def _repair_text(project: Project) -> list[str]:
    """Give the blob store what lies in the work tree, and what it lacks of the cache or of Git's
    history. Returns the places that were written.
    """
    store, private = project.store, project.store.private
    if private is None:
        return []
    text, written = TextAudit(private, Audit(project, SILENT), SILENT), []
    for path in [*text.in_git, *text.bad]:
        here = [project.tree.read(path)] if path in text.in_git else [private.cached(path)]
        versions = filter(None, chain(here, project.git.versions(path)))
        if data := next((each for each in versions if is_named_for(path, each)), None):
            private.write(path, data)
            written.append(private.place_of(path))
            if path in text.in_git:
                store.remove_from_tree(path)
    return written


def _recompute(scoring: Scoring) -> tuple[int, list[Finding]]:
    """Score again each run that the working tree's scorer is said to have scored."""
    plan = RescorePlan(scoring)
    checked, errors = 0, []
    forgotten = ForgottenItems(plan.ledger)
    for run in (each for each in plan.ledger.of(Run) if not each.has_expired):
        read, source = scores_of(plan.ledger, run), plan.source_for(run)
        if run.record.role != "result" or source is None or source.id != read.record.scorer_id:
            continue
        fresh = plan.scores(run, source)
        if fresh.reference == read.record.reference:
            same_rows = same_scores(fresh.blobs["scores"], read.heads("scores"))
            is_right = same_rows and fresh.summary.measures == read.record.summary.measures
        elif (others := forgotten.other_scores(run, read, fresh.reference)) is not None:
            is_right = same_scores(fresh.blobs["scores"], others)
        else:
            continue  # The labels have moved on, which is the note `stale`.
        checked += 1
        if not is_right:
            message = f"{read.path} does not hold the scores that scorer {short(source.id)} gives"
            errors.append(
                Finding(findings.SCORES_DIFFER, message, command("rescore", short(run.id)))
            )
    return checked, errors


def _originals(project: Project, base: str | None) -> Iterator[tuple[str, bytes]]:
    audit = Audit(project, SILENT)
    yield from ((e.path, codec.encode(e.record)) for e in audit.entries if e.reformatted)
    blobs = {path: blob for entry in audit.entries for path, blob in entry.blob_files.items()}
    damaged = [path for path, cause in audit.bad.items() if cause.code != findings.NEWER_FORMAT]
    wanted = [*damaged, *half_deleted(project, audit, uncommitted(project))]
    wanted += deleted_since(project, audit, base) if base is not None else []
    missing = {short(i) for e in audit.entries for i in needs(e.record)} - {
        short(entry.id) for entry in audit.entries
    }
    if missing and (head := project.git.head()):
        ever = project.git.additions(head, project.store.folder)
        wanted += [p for p in ever if layout.short_id_in(p) in missing and p not in audit.purged]
    by_name = defaultdict(list)
    for path in audit.files:
        by_name[path.rpartition("/")[2]].append(path)
    private = project.store.private
    for path in (each for each in dict.fromkeys(wanted) if not (private and private.takes(each))):
        versions = _versions(project, path, by_name[path.rpartition("/")[2]])
        is_sound = _test_for(project, path, blobs)
        if (data := next(filter(is_sound, versions), None)) is not None:
            yield path, data


def _test_for(project: Project, path: str, blobs: dict[str, str]) -> Callable[[bytes], bool]:
    def is_sound(data: bytes) -> bool:
        if not path.endswith(".json"):
            # Only a newer evh could check a blob in a folder that this one does not know.
            return hash_bytes(data) == blobs.get(path) or layout.is_in_newer_folder(
                path, project.store.folder
            )
        try:
            return not parse(data, path, project.tree).reformatted
        except codec.NewerFormatError:  # Its bytes give the id in its name.
            return True
        except EvhError:
            return False

    return is_sound


def _versions(project: Project, path: str, namesakes: list[str]) -> Iterator[bytes]:
    """The file less converted line ends, a blob that a moved record left behind, or an old one."""
    for each in namesakes:
        if each == path or layout.is_blob_path(each):
            yield project.tree.read(each).replace(b"\r\n", b"\n")
    yield from project.git.versions(path)
