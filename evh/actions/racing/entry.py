"""Entering goals' arms in one race: what is checked first, the locks, and the one budget."""

from collections.abc import Sequence
from contextlib import ExitStack, closing

from evh import findings
from evh.actions.racing.display import RaceProgress
from evh.actions.racing.goal_race import GoalRace
from evh.actions.racing.race import Race
from evh.actions.racing.terms import RacedGoal
from evh.actions.run import Passes, RaceResult, RunOptions
from evh.actions.transaction import Transaction
from evh.analysis.groups import check_groups
from evh.errors import EvhError
from evh.project.project import Project
from evh.running.arm_caller import ArmCaller
from evh.running.budget import Budget
from evh.scoring.executors import executor_for
from evh.scoring.pipeline import Scoring


def race_goals(
    project: Project,
    goals: Sequence[RacedGoal],
    options: RunOptions,
    transaction: Transaction,
) -> tuple[list[Passes], RaceResult | None]:
    """Each goal's passes, which are done, and how the race went. A dry run has only their plans."""
    if options.role != "result":
        message = "--race chooses among a goal's results, and --smoke, --tune and --out store none"
        raise EvhError(findings.USAGE, message, "drop one of the two flags")
    for raced in goals:
        raced.check_axes()
        check_groups(project, raced.goal)
    budget, progress = Budget(options.budget), RaceProgress(options.progress)
    every: dict[str, Passes] = {}
    with ExitStack() as stack:
        executor = executor_for(project.root, options.jobs, options.scheduler)
        stack.enter_context(closing(executor))
        for raced in goals:
            goal = options.paced(raced.goal)
            scoring = Scoring(project, goal, executor, options.keep_going, progress)
            beside = next(iter(every.values()), None)
            every[goal.name] = Passes(ArmCaller(scoring, budget), transaction, options, beside)
        arms = {raced.goal.name: every[raced.goal.name].arms(raced.arms) for raced in goals}
        entered = []
        # Locks are taken in one order, so that two races cannot wait for each other.
        for raced in sorted(goals, key=lambda each: each.goal.name):
            passes, own = every[raced.goal.name], arms[raced.goal.name]
            for arm in sorted(own, key=lambda each: each.name):
                stack.enter_context(passes.lock(arm))
            entered.append(GoalRace(raced, passes, own))
        result = None
        if options.dry_run:
            for each in entered:
                each.repeat(each.arms)
        else:
            result = Race(entered, budget, progress, jobs=options.jobs).run()
    return list(every.values()), result
