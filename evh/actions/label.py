"""Storing a batch of labels."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

from msgspec import Struct
from msgspec.structs import replace

from evh import findings
from evh.actions.transaction import Options, Transaction
from evh.errors import EvhError
from evh.project.goals import Goal
from evh.project.project import Project
from evh.records.labels import Label
from evh.redaction.redactor import Redactor
from evh.store.labels import draft_labels


@dataclass(kw_only=True)
class LabelOptions(Options):
    who: str | None = None
    """Left out: Git's `user.name`. A label's own `who` comes first."""
    why: str | None = None


class LabelResult(Struct, kw_only=True):
    goal: str
    stored: int
    """Labels that are new, corrected or withdrawn. The others were stored already."""
    written: list[str]
    commit: str | None = None


def add_labels(
    project: Project, goal: Goal, labels: Iterable[Label], options: LabelOptions
) -> LabelResult:
    """Write one record for each person, of the labels that say something new."""
    transaction, store = Transaction(project, options), project.store
    redactor, why = project.redactor(*project.readable_goals()), transaction.redact(options.why)
    by_person: dict[str, list[Label]] = {}
    for label in labels:
        by_person.setdefault(label.who, []).append(_fit_to_store(label, redactor))
    if unsigned := by_person.pop("", None):
        by_person.setdefault(options.who or labeller(project), []).extend(unsigned)
    with transaction.lock_store():
        ledger = store.ledger(goal.name).sound()
        drafts = [draft_labels(store.folder, ledger, by_person[who], who, why) for who in by_person]
        added = [store.add(entry) for entry in drafts if entry]
    stored = sum(sum(entry.record.counts.values()) for entry in added)
    written = [entry.path for entry in added]
    return transaction.finish(LabelResult(goal=goal.name, stored=stored, written=written))


def labeller(project: Project) -> str:
    """The name that labels are given under. Ask before someone starts to label."""
    if name := project.git.user_name():
        return name
    message = "a label says who gave it, and Git has no `user.name`"
    raise EvhError(findings.NO_NAME, message, "git config --global user.name 'Your Name'")


def _fit_to_store(label: Label, redactor: Redactor) -> Label:
    value = label.value
    if isinstance(value, float) and not math.isfinite(value):
        message = f"the label of item {label.id!r} is {value}"
        raise EvhError(findings.BAD_VALUE, message, "give yes or no, a finite number or a class")
    note = label.note and redactor.text(label.note.strip())
    return replace(label, value=redactor.value(value), note=note)
