"""`evh import`: from tables, logs and a program's rows to stored runs, a goal for each task."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from msgspec import UNSET, Struct, UnsetType

from evh import findings
from evh.actions.importing.goal import goal_for
from evh.actions.importing.plan import ImportedGoal, ImportOptions, ImportPlan
from evh.actions.importing.suite import ImportedSuite, suite_over
from evh.actions.transaction import Transaction
from evh.analysis.leaderboard import Leaderboard, leaderboard_of
from evh.analysis.reader import Reader
from evh.errors import EvhError
from evh.findings import Finding
from evh.importers.results import ImportedTask
from evh.importers.sources import read_sources
from evh.phrases import listed
from evh.project.project import Project


class ImportResult(Struct, kw_only=True):
    goals: list[ImportedGoal]
    written: list[str]
    notes: list[Finding]
    commit: str | None = None
    suite: ImportedSuite | UnsetType = UNSET
    """The one over the goals, where there are several."""


def import_files(project: Project, files: Sequence[Path], options: ImportOptions) -> ImportResult:
    transaction = Transaction(project, options)
    named = options.goal or ""
    parts = project.suite(named).goal_names if project.is_suite(named) else []
    known = [project.goal(name) for name in project.goal_names() if name in (named, *parts)]
    redact = project.redactor(*known).text
    tasks, notes = read_sources(files, options.columns, options.goal, redact, parts)
    return _store(project, transaction, tasks, notes, options)


def import_rows(
    project: Project, goal: str, arm: str, rows: Iterable[Mapping[str, Any]], options: ImportOptions
) -> ImportResult:
    from evh.importers.rows import read_rows

    transaction = Transaction(project, options)
    return _store(project, transaction, {goal: read_rows(goal, arm, rows)}, [], options)


def _store(
    project: Project,
    transaction: Transaction,
    tasks: dict[str, ImportedTask],
    notes: list[Finding],
    options: ImportOptions,
) -> ImportResult:
    with transaction.lock_store():
        goals = []
        for name in tasks:
            goal, differences = goal_for(
                project, name, tasks[name], options.scorer, options.dataset, options.better
            )
            goals.append(goal)
            notes += differences
        with options.scoring(project, goals[0]) as scoring:
            plans = [
                ImportPlan(replace(scoring, goal=goal), tasks[goal.name], options) for goal in goals
            ]
            notes += scoring.executor.notes()
        imported = _write_all(plans)
    notes += [note for plan in plans for note in plan.notes]
    wants_suite = len(imported) > 1 or project.is_suite(options.goal or "")
    leaderboards: dict[str, Leaderboard] = {}
    for each in (each for each in imported if each.arms or each.rescored or wants_suite):
        try:
            leaderboards[each.goal] = leaderboard_of(Reader(project, project.goal(each.goal)))
        except EvhError as error:  # Such as new items with no cluster. The runs are stored.
            notes.append(error.finding)
        else:
            if each.arms or each.rescored:
                each.view = leaderboards[each.goal].view
                notes += each.view.notes
    suite = None
    if wants_suite and len(leaderboards) == len(imported):
        with transaction.lock_store():
            suite = suite_over(project, leaderboards, options.goal, notes)
    result = ImportResult(
        goals=imported,
        written=transaction.written,
        notes=list(dict.fromkeys(notes)),
        suite=suite or UNSET,
    )
    return transaction.finish(result, f"{suite.goal}: add the suite" if suite else "")


def _write_all(plans: Sequence[ImportPlan]) -> list[ImportedGoal]:
    """Each plan read its dataset as it was, so a second one would undo what the first adds."""
    for path in {plan.dataset_written for plan in plans} - {None}:
        if len(goals := [p.scoring.goal.name for p in plans if p.dataset_written == path]) > 1:
            message = f"the tasks of {listed(goals)} would all go into {path}"
            raise EvhError(
                findings.USAGE, message, "leave out --dataset, or import one task at a time"
            )
    return [plan.write() for plan in plans]
