"""Promoting a baseline, retiring an arm and settling a merge. Each is undone by another record."""

from collections.abc import Sequence
from dataclasses import dataclass

from msgspec import Struct

from evh import findings
from evh.actions.transaction import Options, Transaction
from evh.analysis.goal_choice import choose_goal
from evh.analysis.lookup import round_named
from evh.analysis.selection import baseline_of, is_retired, scores_of, select, with_repeats
from evh.analysis.warnings.drops import not_whole
from evh.changes.headlines import headline
from evh.errors import EvhError
from evh.findings import Finding
from evh.phrases import hint
from evh.project.project import Project
from evh.records import subjects
from evh.records.base import Record
from evh.records.ids import short
from evh.records.runs import Run
from evh.records.steps import Promotion, Resolution, Retirement
from evh.store.entry import draft
from evh.store.layout import folder_of


@dataclass(kw_only=True)
class ChoiceOptions(Options):
    goal: str | None = None
    round: str | None = None
    why: str | None = None


class ChoiceResult(Struct, kw_only=True):
    summary: str
    """What was recorded, or why nothing had to be."""
    written: list[str]
    notes: list[Finding] = []
    commit: str | None = None


def promote(project: Project, arm: str, options: ChoiceOptions) -> ChoiceResult:
    transaction, store = Transaction(project, options), project.store
    goal = choose_goal(project, options.goal, arm=arm, round_name=options.round)
    why = transaction.redact(options.why)
    with transaction.lock_store():
        ledger = store.ledger(goal.name).sound()
        selection = select(ledger, goal.dataset, round_named(ledger, options.round))
        run = selection.run_of(arm, goal.name)
        for cause in not_whole([run.record], "it cannot be a baseline"):
            raise EvhError.of(cause)
        # The gate reads a baseline as it was promoted, so later repeats and scores need a record.
        earlier = ledger.current(subjects.BASELINE, Promotion)
        latest = max(scores_of(ledger, each).record.at for each in with_repeats(ledger, [run]))
        moved_on = earlier is not None and latest > earlier.record.at
        if baseline_of(ledger) is not run or moved_on or ledger.diverged(subjects.BASELINE):
            store.add(store.draft(Promotion(goal=goal.name, why=why, arm=arm, run=run.id)))
    return finish_choice(project, transaction, f"That run of {arm} is the baseline already.")


def retire(project: Project, arm: str, options: ChoiceOptions, *, undo: bool) -> ChoiceResult:
    transaction, store = Transaction(project, options), project.store
    goal, why = choose_goal(project, options.goal, arm=arm), transaction.redact(options.why)
    with transaction.lock_store():
        ledger = store.ledger(goal.name).sound()
        known = sorted({*goal.arms, *(run.record.arm for run in ledger.of(Run))})
        if arm not in known:
            message = f"goal {goal.name} has no arm {arm!r}"
            raise EvhError(findings.UNKNOWN_ARM, message, hint(arm, known))
        if is_retired(ledger, arm) == undo or ledger.diverged(subjects.retirement_of(arm)):
            store.add(store.draft(Retirement(goal=goal.name, why=why, arm=arm, retired=not undo)))
    already = f"{arm} is not retired." if undo else f"{arm} is retired already."
    return finish_choice(project, transaction, already)


def resolve(project: Project, keep: str, options: ChoiceOptions) -> ChoiceResult:
    transaction, store = Transaction(project, options), project.store
    why = transaction.redact(options.why)
    with transaction.lock_store():
        kept = store.find(keep, Record, "record")
        ledger, subject = store.ledger(kept.record.goal), subjects.subject_of(kept.record)
        rivals = ledger.rivals(subject) if subject else []
        if kept not in rivals:
            message = f"{short(kept.id)} is not among the current records of its subject"
            raise EvhError(findings.NOT_DIVERGED, message, "evh validate")
        if len(rivals) > 1:
            record = ledger.succeeding(Resolution(goal=ledger.goal, why=why, keep=kept.id), subject)
            store.add(draft(record, f"{store.folder}/{folder_of(record)}"))
    return finish_choice(project, transaction, f"{keep} is the one current record already.")


def finish_choice(
    project: Project, transaction: Transaction, unneeded: str, notes: Sequence[Finding] = ()
) -> ChoiceResult:
    """`unneeded` is the summary where no record was added."""
    records = [entry.record for entry in project.store.added]
    summary = headline(records) if records else unneeded
    result = ChoiceResult(summary=summary, written=transaction.written, notes=list(notes))
    return transaction.finish(result, summary)
