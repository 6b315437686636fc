"""The one removal there is: a run that holds a secret, with its re-scores and blobs."""

from collections.abc import Iterable
from itertools import chain
from pathlib import Path

from msgspec import Struct
from msgspec.structs import astuple

from evh import findings
from evh.actions.choices import ChoiceOptions, ChoiceResult, finish_choice
from evh.actions.transaction import Transaction
from evh.analysis.selection import baseline_of
from evh.findings import Finding
from evh.phrases import command, counted, listed, shell_line
from evh.project.project import Project
from evh.records.ids import short
from evh.records.runs import Rescore, Run, Scored
from evh.records.steps import Purge
from evh.store import layout
from evh.store.entry import Entry
from evh.store.journal import Journals
from evh.store.ledger import Ledger
from evh.store.store import Store

_ROTATE = Finding(
    findings.ROTATE_KEY,
    "a secret that was committed is still in Git's history, and in every clone",
    "rotate the key now; then rewrite the history, as with git filter-repo, and force-push",
)


def purge(project: Project, run_id: str, options: ChoiceOptions) -> ChoiceResult:
    transaction = Transaction(project, options)
    with transaction.lock_store():
        notes = _purge(project, run_id, transaction.redact(options.why))
    return finish_choice(project, transaction, f"Run {run_id} is purged.", notes)


def _purge(project: Project, run_id: str, why: str | None) -> list[Finding]:
    """The record goes first, so that the same command can finish an interrupted purge."""
    store = project.store
    if earlier := _earlier_purge(store, run_id):
        goal, arm, run_id, notes = earlier.goal, earlier.arm, earlier.run, []
    else:
        run = store.find(run_id, Run, "measured run")
        goal, arm, run_id = run.record.goal, run.record.arm, run.id
        notes = _left_behind(project, store.ledger(goal), run)
    # After an earlier purge, these are the re-scores that a merge has brought.
    if gone := _run_and_rescores(store.ledger(goal).sound(), run_id):
        kept = _files_of(each for each in store.ledger(goal).of(Scored) if each not in gone)
        files = [path for each in gone for path in (each.path, *each.blob_files)]
        record = Purge(
            goal=goal,
            why=why,
            arm=arm,
            run=run_id,
            records=tuple(each.id for each in gone),
            files=tuple(p.removeprefix(f"{store.folder}/") for p in files if p not in kept),
        )
        store.add(store.draft(record))
    _remove_files(store, store.ledger(goal), run_id)
    store.drop_index()
    return [_ROTATE, *notes]


def _earlier_purge(store: Store, run_id: str) -> Purge | None:
    purges = (each.record for goal in store.goal_names() for each in store.ledger(goal).of(Purge))
    return next((p for p in purges if len(run_id) >= 4 and p.run.startswith(run_id)), None)


def _run_and_rescores(ledger: Ledger, run_id: str) -> list[Entry[Scored]]:
    rescores = [each for each in ledger.of(Rescore) if each.record.derived.run == run_id]
    return [*filter(None, [ledger.get(run_id, Run)]), *rescores]


def _files_of(entries: Iterable[Entry[Scored]]) -> set[str]:
    return {path for each in entries for path in (each.path, *each.blob_files)}


def _remove_files(store: Store, ledger: Ledger, run_id: str) -> None:
    """A later or a merged run may share inputs that the purge lists. Those stay."""
    purges = (each.record for each in ledger.of(Purge) if each.record.run == run_id)
    unwanted = {f"{store.folder}/{file}" for purge in purges for file in purge.files}
    unwanted -= _files_of(ledger.of(Scored))
    # What a record lists is never a path to follow: only files found in the store are removed.
    tops = filter(layout.is_runs_folder, store.tree.listing(store.folder).folders)
    found = [path for top in tops for path in store.tree.walk(f"{store.folder}/{top}")]
    found += store.text_paths() if store.private else ()
    for path in sorted(unwanted.intersection(found), key=layout.is_blob_path):
        store.remove(path)


def _shareable_text(run: Run) -> set[str]:
    """The hashes of the run's files that hold text, and that other runs can name too."""
    return set(chain.from_iterable(astuple(run.text)) if run.text else run.blobs.inputs)


def _left_behind(project: Project, ledger: Ledger, run: Entry[Run]) -> list[Finding]:
    """Other paid runs are not removed unasked, even where they may hold the same secret."""
    others = [each for each in ledger.of(Run) if each is not run]
    siblings = [each for each in others if each.record.arm == run.record.arm]
    text = _shareable_text(run.record)
    sharers = [e for e in others if e not in siblings and text & _shareable_text(e.record)]
    notes = [
        Finding(
            findings.HOLDS_COPIES,
            f"{listed(short(each.id) for each in runs)} may hold the secret too, {where}",
            command("retire", "--run", short(runs[0].id), "--purge"),
        )
        for runs, where in (
            (siblings, "as runs of the same arm"),
            (sharers, "in a file that they share with it"),
        )
        if runs
    ]
    if files := _journal_copies(project.store, ledger, run):
        message = f"the journal may hold the secret too, in {counted(len(files), 'file')}"
        fix = shell_line(["rm", "--", *map(str, files)])
        notes.append(Finding(findings.HOLDS_COPIES, message, fix))
    if path := project.dataset_path(run.record.dataset):
        message = f"if the secret was in an input or an expected value, {path} still has it"
        notes.append(Finding(findings.DATASET_KEPT, message, f"edit {path}"))
    if baseline_of(ledger) is run:
        fix = command("promote", "--goal", ledger.goal, "--arm", "ARM")
        notes.append(Finding(findings.NO_BASELINE, "the purged run was the baseline", fix))
    return notes


def _journal_copies(store: Store, ledger: Ledger, run: Entry[Run]) -> list[Path]:
    """The files of the arm's unfinished passes, and of the goal's unstored judge replies."""
    journals, arm = Journals(store), run.record.arm
    found = journals.after_goal(ledger.goal, "+replies-", Struct)
    for journal in journals.after_goal(ledger.goal, "-", Struct):
        attempt = journal.attempt()  # The first release noted none.
        is_of_goal = journal.name.rpartition("-")[0] in store.names.goals.every(ledger.goal)
        if is_of_goal and (attempt is None or attempt.arm == arm):
            found.append(journal)
    return [file for journal in found if journal.rows() for file in journal.files()]
