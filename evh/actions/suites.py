"""Running, re-scoring and previewing a suite: each of its parts, in one transaction."""

from collections.abc import Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace

from msgspec import UNSET

from evh import findings
from evh.actions.preview import Preview, PreviewOptions, SuitePreviewed, preview_goal
from evh.actions.rescore import RescoreOptions, runs_to_rescore
from evh.actions.rescore_plan import RescorePlan, RescoreResult
from evh.actions.run import Passes, RaceResult, RunOptions, RunResult
from evh.actions.transaction import Transaction
from evh.analysis.compare import flips
from evh.analysis.groups import check_groups
from evh.analysis.movement import movement
from evh.analysis.suites.leaderboard import joined, suite_leaderboard
from evh.analysis.suites.terms import SCORE, check_mean
from evh.changes.goal_file import suite_rule_changes
from evh.errors import EvhError
from evh.findings import Finding
from evh.phrases import hint
from evh.progress import Progress
from evh.project.goals import Goal
from evh.project.project import Project
from evh.project.suites import Suite
from evh.running.arm_caller import ArmCaller
from evh.running.budget import Budget


def run_suite(
    project: Project, suite: Suite, options: RunOptions, transaction: Transaction
) -> RunResult:
    """Every part is checked before the first call, and they share one budget."""
    goals = project.parts(suite)
    transaction.keep_suite(suite.name)
    for goal in goals:
        check_mean(suite, goal)
        check_groups(project, goal)
    arms = _arms_to_run(suite, goals, options.arms)
    race: RaceResult | None = None
    if options.race:
        from evh.actions.racing.entry import race_goals
        from evh.actions.racing.terms import RacedGoal

        raced = [
            RacedGoal(goal, arms[goal.name], part.weight, part.scale or (0, 1), suite.name)
            for goal, part in zip(goals, suite.part, strict=True)
        ]
        every, race = race_goals(project, raced, options, transaction)
    else:
        every = _run_parts(project, [g for g in goals if arms[g.name]], arms, options, transaction)
    parts = [passes.result() for passes in every]
    errors = list(dict.fromkeys(error for part in parts for error in part.errors))
    result = RunResult(
        goal=suite.name,
        dry_run=options.dry_run,
        plan=[step for part in parts for step in part.plan],
        written=[path for part in parts for path in part.written],
        race=race if options.race else UNSET,
        notes=[note for part in parts for note in part.notes],
        errors=errors,
        error=next(iter(errors), UNSET),
        parts=parts,
    )
    if options.role == "result" and not options.dry_run:
        try:
            result.view = suite_leaderboard(project, suite).view
            result.notes += result.view.notes
        except EvhError as error:  # Such as different scales. The runs are stored.
            result.errors.append(error.finding)
            result.error = result.errors[0]
    result.notes = list(dict.fromkeys(result.notes))
    return result


def _arms_to_run(suite: Suite, goals: Sequence[Goal], names: Sequence[str]) -> dict[str, list[str]]:
    """For each part, those that it has. A grid's name stands for all its arms."""
    known = list(dict.fromkeys(arm for goal in goals for arm in goal.arms))
    if not known:
        fix = 'add one to each, such as [arms.mine] with adapter = "adapters/mine.py"'
        raise EvhError(findings.NO_ARMS, f"no part of {suite.name} has an arm to run", fix)
    meant: set[str] = set()
    for name in names:
        found = [name] if name in known else [a for a in known if a.startswith(f"{name}/")]
        if not found:
            message = f"no part of {suite.name} has an arm {name!r}"
            raise EvhError(findings.UNKNOWN_ARM, message, hint(name, known))
        meant.update(found)
    return {goal.name: [arm for arm in goal.arms if arm in meant or not names] for goal in goals}


def _run_parts(
    project: Project,
    goals: Sequence[Goal],
    arms: dict[str, list[str]],
    options: RunOptions,
    transaction: Transaction,
) -> list[Passes]:
    budget, every = Budget(options.budget), list[Passes]()
    with options.scoring(project, goals[0]) as first:
        for goal in goals:
            progress = _PartProgress(options.progress, goal.name)
            scoring = replace(first, goal=options.paced(goal), progress=progress)
            caller = ArmCaller(scoring, budget)
            every.append(Passes(caller, transaction, options, beside=next(iter(every), None)))
        live = [passes.arms(arms[passes.goal.name]) for passes in every]
        for passes, own in zip(every, live, strict=True):
            budget.enter(passes.goal.name)
            passes.run(own)
    return every


def rescore_suite(
    project: Project, suite: Suite, options: RescoreOptions, transaction: Transaction
) -> RescoreResult:
    """All parts are scored before any is written, so a failure leaves the suite as it was."""
    goals, why = project.parts(suite), transaction.redact(options.why)
    transaction.keep_suite(suite.name)
    with ExitStack() as stack:
        # Locks are taken in one order, so that two commands cannot wait for each other.
        for goal in sorted(goals, key=lambda goal: goal.name):
            stack.enter_context(transaction.lock_scoring(goal))
        runs = {goal.name: runs_to_rescore(project, goal, base=options.base) for goal in goals}
        known = sorted({run.record.arm for own in runs.values() for run in own})
        if unknown := next((arm for arm in options.arms if arm not in known), None):
            message = f"no part of {suite.name} has a run of an arm {unknown!r}"
            raise EvhError(findings.UNKNOWN_ARM, message, hint(unknown, known))
        first = stack.enter_context(options.scoring(project, goals[0]))
        plans = [
            RescorePlan(replace(first, goal=goal), why=why, out=options.out).add(
                run for run in runs[goal.name] if run.record.arm in (options.arms or known)
            )
            for goal in goals
        ]
        parts = [plan.write() for plan in plans]
    return RescoreResult(
        goal=suite.name,
        scorer=None,
        written=[path for part in parts for path in part.written],
        moved=[each for part in parts for each in part.moved],
        unchanged=sum(part.unchanged for part in parts),
        skipped=list(dict.fromkeys(arm for part in parts for arm in part.skipped)),
        lacking=sum(part.lacking for part in parts),
        held_back=list(dict.fromkeys(arm for part in parts for arm in part.held_back)),
        agreement={},
        notes=list(dict.fromkeys(note for part in parts for note in part.notes)),
        parts=parts,
    )


def preview_suite(project: Project, suite: Suite, options: PreviewOptions) -> SuitePreviewed:
    goals = project.parts(suite)
    with options.scoring(project, goals[0]) as first:
        parts = {goal.name: preview_goal(replace(first, goal=goal), None) for goal in goals}
    after = joined(suite, {name: part.after for name, part in parts.items()})
    stored = {name: part.before for name, part in parts.items()}
    committed, before = suite, None
    with suppress(EvhError):  # It may be new, or be what the edit repairs.
        if project.git.uncommitted(suite.path, ignored=False):
            earlier = project.at("HEAD").suite(suite.name)
            committed, before = earlier, suite_leaderboard(project, earlier, stored)
    before = before or joined(suite, stored)
    changed, movements = {}, {}
    for arm in (each.arm for each in after.view.arms if each.arm in before.arms):
        old, new, axis = before.arms[arm], after.arms[arm], after.goal.deciding
        changed[arm] = flips(old.numbers.get(SCORE, {}), new.numbers.get(SCORE, {}))
        was, now = (side.arm(arm).measures[SCORE] for side in (before, after))
        movements[arm] = movement(old, new, was, now, axis, axis.sign)
    previews = [part.preview for part in parts.values()]
    reply = Preview(
        scorer=None,
        before=before.view,
        after=after.view,
        changed=changed,
        movements=movements,
        rule_changes=suite_rule_changes(committed, suite),
        agreement={},
        would_write=sum(each.would_write for each in previews),
        notes=list(dict.fromkeys(note for each in previews for note in each.notes)),
        parts=previews,
    )
    return SuitePreviewed(reply, list(parts.values()))


@dataclass
class _PartProgress(Progress):
    """Says which part each piece of work is for."""

    shown: Progress
    part: str

    def begin(self, label: str, total: int) -> None:
        self.shown.begin(f"{self.part}: {label}", total)

    def advance(self, steps: int = 1, detail: str = "") -> None:
        self.shown.advance(steps, detail)

    def warn(self, note: Finding) -> None:
        self.shown.warn(note)
