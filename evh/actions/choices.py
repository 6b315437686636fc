"""Promoting a baseline, retiring an arm and settling a merge. Each is undone by another record."""

from collections.abc import Sequence
from dataclasses import dataclass

from msgspec import Struct

from evh import findings
from evh.actions.transaction import Options, Transaction
from evh.analysis.goal_choice import choose_goal_or_suite, goals_of
from evh.analysis.lookup import round_named
from evh.analysis.selection import baseline_of, is_retired, scores_of, select, with_repeats
from evh.analysis.warnings.drops import not_whole
from evh.changes.headlines import headline
from evh.errors import EvhError
from evh.findings import Finding
from evh.phrases import hint
from evh.project.goals import Goal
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
    """In a suite, in every part or in none."""
    transaction, store = Transaction(project, options), project.store
    chosen = choose_goal_or_suite(project, options.goal, arm=arm, round_name=options.round)
    why = transaction.redact(options.why)
    transaction.keep_suite(chosen.name)
    with transaction.lock_store():
        goals = goals_of(project, chosen)
        runs = {goal.name: _run_to_promote(project, goal, arm, options.round) for goal in goals}
        for goal, run in runs.items():
            if run:
                store.add(store.draft(Promotion(goal=goal, why=why, arm=arm, run=run)))
    return finish_choice(project, transaction, f"That run of {arm} is the baseline already.")


def _run_to_promote(project: Project, goal: Goal, arm: str, round_name: str | None) -> str | None:
    """None where it is the baseline already."""
    ledger = project.store.ledger(goal.name).sound()
    run = select(ledger, goal.dataset, round_named(ledger, round_name)).run_of(arm, goal.name)
    for cause in not_whole([run.record], "it cannot be a baseline"):
        raise EvhError.of(cause)
    # The gate reads a baseline as it was promoted, so later repeats and scores need a record.
    earlier = ledger.current(subjects.BASELINE, Promotion)
    latest = max(scores_of(ledger, each).record.at for each in with_repeats(ledger, [run]))
    moved_on = earlier is not None and latest > earlier.record.at
    is_new = baseline_of(ledger) is not run or moved_on or ledger.diverged(subjects.BASELINE)
    return run.id if is_new else None


def retire(project: Project, arm: str, options: ChoiceOptions, *, undo: bool) -> ChoiceResult:
    """In a suite, in each part that has the arm."""
    transaction, store = Transaction(project, options), project.store
    chosen = choose_goal_or_suite(project, options.goal, arm=arm)
    why = transaction.redact(options.why)
    with transaction.lock_store():
        arms = {
            goal.name: {
                *goal.arms,
                *(r.record.arm for r in store.ledger(goal.name).sound().of(Run)),
            }
            for goal in goals_of(project, chosen)
        }
        if arm not in (known := sorted({each for own in arms.values() for each in own})):
            message = f"goal {chosen.name} has no arm {arm!r}"
            raise EvhError(findings.UNKNOWN_ARM, message, hint(arm, known))
        for goal in (goal for goal, own in arms.items() if arm in own):
            ledger = store.ledger(goal)
            if is_retired(ledger, arm) == undo or ledger.diverged(subjects.retirement_of(arm)):
                store.add(store.draft(Retirement(goal=goal, why=why, arm=arm, retired=not undo)))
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
