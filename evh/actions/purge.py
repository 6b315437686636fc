"""The one removal there is: a run that holds a secret, with its re-scores and blobs."""

from evh import findings
from evh.actions.choices import ChoiceOptions, ChoiceResult, finish_choice
from evh.actions.transaction import Transaction
from evh.analysis.selection import baseline_of
from evh.findings import Finding
from evh.phrases import command, listed
from evh.project.project import Project
from evh.records.ids import short
from evh.records.runs import Rescore, Run, Scored
from evh.records.steps import Purge
from evh.store import layout
from evh.store.entry import Entry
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
    notes = []
    record = _earlier_purge(store, run_id)
    if record is None:
        run = store.find(run_id, Run, "measured run")
        ledger = store.ledger(run.record.goal)
        notes = _left_behind(project, ledger, run)
        record = store.add(store.draft(_purge_of(store, ledger, run, why))).record
    # What a record lists is never a path to follow: only files found in the store are removed.
    listed_files = {f"{store.folder}/{file}" for file in record.files}
    tops = filter(layout.is_runs_folder, store.tree.listing(store.folder).folders)
    found = [path for top in tops for path in store.tree.walk(f"{store.folder}/{top}")]
    for path in sorted(listed_files.intersection(found), key=layout.is_blob_path):
        store.remove(path)
    store.drop_index()
    return [_ROTATE, *notes]


def _earlier_purge(store: Store, run_id: str) -> Purge | None:
    purges = (each.record for goal in store.goal_names() for each in store.ledger(goal).of(Purge))
    return next((p for p in purges if len(run_id) >= 4 and p.run.startswith(run_id)), None)


def _purge_of(store: Store, ledger: Ledger, run: Entry[Run], why: str | None) -> Purge:
    gone: list[Entry[Scored]] = [run]
    gone += [each for each in ledger.of(Rescore) if each.record.derived.run == run.id]
    shared = {path for each in ledger.of(Scored) if each not in gone for path in each.blob_files}
    files = [path for each in gone for path in (each.path, *each.blob_files) if path not in shared]
    return Purge(
        goal=ledger.goal,
        why=why,
        arm=run.record.arm,
        run=run.id,
        records=tuple(each.id for each in gone),
        files=tuple(path.removeprefix(f"{store.folder}/") for path in files),
    )


def _left_behind(project: Project, ledger: Ledger, run: Entry[Run]) -> list[Finding]:
    """Other paid runs are not removed unasked, even where they may hold the same secret."""
    others = [each for each in ledger.of(Run) if each is not run]
    siblings = [each for each in others if each.record.arm == run.record.arm]
    inputs = set(run.record.blobs.inputs)
    sharers = [e for e in others if e not in siblings and inputs & set(e.record.blobs.inputs)]
    notes = [
        Finding(
            findings.HOLDS_COPIES,
            f"{listed(short(each.id) for each in runs)} may hold the secret too, {where}",
            command("retire", "--run", short(runs[0].id), "--purge"),
        )
        for runs, where in (
            (siblings, "as runs of the same arm"),
            (sharers, "in the shared inputs"),
        )
        if runs
    ]
    if path := project.dataset_path(run.record.dataset):
        message = f"if the secret was in an input or a label, {path} still has it"
        notes.append(Finding(findings.DATASET_KEPT, message, f"edit {path}"))
    if baseline_of(ledger) is run:
        fix = command("promote", "--goal", ledger.goal, "--arm", "ARM")
        notes.append(Finding(findings.NO_BASELINE, "the purged run was the baseline", fix))
    return notes
