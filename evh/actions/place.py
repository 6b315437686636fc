"""`evh place`: writing records that `--out` set aside anew, as results."""

from pathlib import Path

from msgspec.structs import replace

from evh import findings
from evh.actions.aside import set_aside_in
from evh.actions.choices import ChoiceResult, finish_choice
from evh.actions.transaction import Options, Transaction
from evh.errors import EvhError
from evh.findings import Finding
from evh.phrases import command
from evh.project.project import Project
from evh.records import base
from evh.records.ids import short
from evh.records.runs import BLOB_KINDS, Rescore, Run, Scored
from evh.records.subjects import subject_of
from evh.store import layout
from evh.store.entry import Entry, agree
from evh.store.erased import Erasures


def place(project: Project, directory: Path, options: Options) -> ChoiceResult:
    transaction = Transaction(project, options)
    with transaction.lock_store():
        notes = _place(project, directory)
    return finish_choice(project, transaction, "These records are in place already.", notes)


def _place(project: Project, directory: Path) -> list[Finding]:
    store, folder = project.store, project.relative(directory)
    entries = set_aside_in(project, folder)
    if not entries:
        message = f"{folder} holds no record that --out wrote"
        raise EvhError(
            findings.NOTHING_TO_PLACE, message, "name the folder that was given to --out"
        )
    for entry in entries:  # All or nothing: check before the first write.
        _source_of(project, entry.record)
        _refuse_erased(project, entry)
        for path, blob in entry.blob_files.items():
            entry.read_blob(path, blob)
    latest = {
        subject_of(replace(each.record, role="result")) or (each.id,): each for each in entries
    }
    placed: dict[str | None, str] = {}
    notes = []
    for entry in sorted(latest.values(), key=lambda each: _is_repeat(each.record)):
        record = replace(entry.record, role="result", at=base.now())
        if isinstance(record, Run):
            record = replace(record, repeats=placed.get(record.repeats, record.repeats))
        if twin := _already_placed(project, entry, record):
            placed[entry.id] = twin
            continue
        blobs = {kind: list(entry.blobs(kind)) for kind in BLOB_KINDS}
        placed[entry.id] = store.add(store.draft(record, blobs, _source_of(project, record))).id
        if record.reference.name != record.dataset:
            notes.append(_other_reference(record))
    return notes


def _refuse_erased(project: Project, entry: Entry[Scored]) -> None:
    """Placing stores a record anew, which would bring its text back, or put gaps in its place."""
    ledger = project.store.ledger(entry.record.goal)
    if Erasures([*ledger.entries, entry]).items_of(entry):
        message = f"{entry.path} is from before `evh forget` erased some of its text"
        fix = "run or re-score it again, without --out"
        raise EvhError(findings.TEXT_ERASED, message, fix)


def _other_reference(record: Scored) -> Finding:
    message = f"{record.arm} was scored against {record.reference.name}, so views do not read it"
    rescore = command("rescore", "--goal", record.goal)
    fix = f"put those expected values into the dataset {record.dataset}, then: {rescore}"
    return Finding(findings.OTHER_REFERENCE, message, fix)


def _is_repeat(record: Scored) -> bool:
    return isinstance(record, Run) and record.repeats is not None


def _source_of(project: Project, record: Scored) -> str:
    if not isinstance(record, Rescore):
        return layout.RUNS
    run = project.store.ledger(record.goal).sound().get(record.derived.run, Run)
    if run is None:
        message = f"the run {short(record.derived.run)} of {record.arm} is not in this store"
        raise EvhError(
            findings.MISSING_RECORD, message, "merge the branch that has it, then place again"
        )
    return run.source


def _already_placed(project: Project, aside: Entry[Scored], record: Scored) -> str | None:
    ledger, subject = project.store.ledger(record.goal), subject_of(record)
    if subject and ledger.diverged(subject):
        return None
    repeats = record.repeats if isinstance(record, Run) else None
    rivals = ledger.rivals(subject) if subject else ledger.repeats.get(repeats, [])
    alike = (
        each.id
        for each in rivals
        if agree(each, aside)
        and getattr(each.record, "pass_number", 1) == getattr(record, "pass_number", 1)
    )
    return next(alike, None)
