"""Records that `--out` sets aside, and `place`, which writes them anew as results."""

import re
from pathlib import Path

from msgspec.structs import replace

from evh import findings
from evh.errors import EvhError
from evh.findings import Finding
from evh.phrases import command
from evh.project.project import Project
from evh.records import base
from evh.records.ids import short
from evh.records.runs import BLOB_KINDS, Rescore, Run, Scored
from evh.records.subjects import content_of, subject_of
from evh.store import layout
from evh.store.entry import Entry, load
from evh.store.tree import WorkTree

# The folder is the user's, and may hold other JSON files too.
_RECORD_NAME = re.compile(r"-[0-9a-f]{12}\.json$")


def aside_folder(project: Project, out: Path) -> str:
    """`--out`, from the project's root. Inside the store it must be a runs directory of its own."""
    folder, store = project.relative(out), project.store.folder
    if folder == store or folder.startswith(f"{store}/"):
        name = folder.removeprefix(f"{store}/")
        if "/" in name or not name.startswith("runs-") or name in layout.RESULT_FOLDERS:
            message = f"--out {folder} lies in the store, where its own folders are not for this"
            raise EvhError(
                findings.BAD_OUT, message, f"use a folder such as --out {store}/runs-trial"
            )
    return folder


def set_aside_in(project: Project, folder: str) -> list[Entry[Scored]]:
    tree = WorkTree(project.root / folder)
    entries = [load(tree, path) for path in tree.walk("") if _RECORD_NAME.search(path)]
    found = [
        Entry(each.id, each.path, each.record, tree)
        for each in entries
        if isinstance(each.record, Scored) and each.record.role == "aside"
    ]
    return sorted(found, key=lambda each: (each.record.at, each.id))


def place(project: Project, directory: Path) -> list[Finding]:
    store, folder = project.store, project.relative(directory)
    entries = set_aside_in(project, folder)
    if not entries:
        message = f"{folder} holds no record that --out wrote"
        raise EvhError(
            findings.NOTHING_TO_PLACE, message, "name the folder that was given to --out"
        )
    for entry in entries:  # All or nothing: check before the first write.
        for path, blob in entry.blob_files.items():
            entry.read_blob(path, blob)
        _source_of(project, entry.record)
    latest = {
        subject_of(replace(each.record, role="result")) or (each.id,): each for each in entries
    }
    placed: dict[str | None, str] = {}
    notes = []
    for entry in sorted(latest.values(), key=lambda each: _is_repeat(each.record)):
        record = replace(entry.record, role="result", at=base.now())
        if isinstance(record, Run):
            record = replace(record, repeats=placed.get(record.repeats, record.repeats))
        if twin := _already_placed(project, record):
            placed[entry.id] = twin
            continue
        blobs = {kind: list(entry.blobs(kind)) for kind in BLOB_KINDS}
        placed[entry.id] = store.add(store.draft(record, blobs, _source_of(project, record))).id
        if record.reference.name != record.dataset:
            notes.append(_other_reference(record))
    return notes


def _other_reference(record: Scored) -> Finding:
    message = f"{record.arm} was scored against {record.reference.name}, so views do not read it"
    rescore = command("rescore", "--goal", record.goal)
    fix = f"put those labels into the dataset {record.dataset}, then: {rescore}"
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


def _already_placed(project: Project, record: Scored) -> str | None:
    ledger, subject = project.store.ledger(record.goal), subject_of(record)
    if subject and ledger.diverged(subject):
        return None
    repeats = record.repeats if isinstance(record, Run) else None
    rivals = ledger.rivals(subject) if subject else ledger.repeats.get(repeats, [])
    alike = (
        each.id
        for each in rivals
        if content_of(each.record) == content_of(record)
        and getattr(each.record, "pass_number", 1) == getattr(record, "pass_number", 1)
    )
    return next(alike, None)
