"""Promoting a baseline, retiring an arm and settling a merge. Each is undone by another record."""

from evh import findings
from evh.analysis.rounds import find_round
from evh.analysis.selection import baseline_of, is_retired, select
from evh.errors import EvhError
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


def promote(
    project: Project, goal: Goal, arm: str, round_name: str | None, why: str | None
) -> None:
    store = project.store
    ledger = store.ledger(goal.name).sound()
    chosen = find_round(ledger, round_name) if round_name else None
    run = select(ledger, goal.dataset, chosen).run_of(arm, goal.name)
    if baseline_of(ledger) is not run or ledger.diverged(subjects.BASELINE):
        store.add(store.draft(Promotion(goal=goal.name, why=why, arm=arm, run=run.id)))


def retire(project: Project, goal: Goal, arm: str, why: str | None, *, undo: bool) -> None:
    store = project.store
    ledger = store.ledger(goal.name).sound()
    known = sorted({*goal.arms, *(run.record.arm for run in ledger.of(Run))})
    if arm not in known:
        raise EvhError(
            findings.UNKNOWN_ARM, f"goal {goal.name} has no arm {arm!r}", hint(arm, known)
        )
    if is_retired(ledger, arm) == undo or ledger.diverged(subjects.retirement_of(arm)):
        store.add(store.draft(Retirement(goal=goal.name, why=why, arm=arm, retired=not undo)))


def resolve(project: Project, keep: str, why: str | None) -> None:
    store = project.store
    kept = store.find(keep, Record, "record")
    ledger, subject = store.ledger(kept.record.goal), subjects.subject_of(kept.record)
    rivals = ledger.rivals(subject) if subject else []
    if kept not in rivals:
        message = f"{short(kept.id)} is not among the current records of its subject"
        raise EvhError(findings.NOT_DIVERGED, message, "evh validate")
    if len(rivals) > 1:
        record = ledger.succeeding(Resolution(goal=ledger.goal, why=why, keep=kept.id), subject)
        store.add(draft(record, f"{store.folder}/{folder_of(record)}"))
