"""evh run, evh replay"""

from pathlib import Path
from typing import Annotated

from typer import Option

from evh import findings
from evh.actions import replay as replaying
from evh.actions.aside import aside_folder
from evh.actions.run import Running
from evh.analysis.goal_choice import choose_goal
from evh.analysis.leaderboard import leaderboard_of
from evh.analysis.reader import Reader
from evh.analysis.rounds import find_round
from evh.analysis.selection import select
from evh.cli import output, session
from evh.cli.options import (
    AsJson,
    BudgetUsd,
    Commit,
    Concurrency,
    DryRun,
    GoalName,
    Jobs,
    Rate,
    Retries,
    RoundName,
    Scheduler,
    Timeout,
)
from evh.errors import EvhError
from evh.records.runs import Role
from evh.render.running import draw_replayed, draw_run_result
from evh.running.arm_caller import ArmCaller
from evh.running.budget import Budget
from evh.running.plan import Request


def run(
    goal_name: GoalName = None,
    arms: Annotated[
        list[str] | None,
        Option(
            "--arm",
            metavar="ARM",
            help="Only this arm, even if carried, retired or stale. Repeatable.",
        ),
    ] = None,
    stale: Annotated[
        bool, Option("--stale", help="Also measure arms whose adapter code alone has changed.")
    ] = False,
    again: Annotated[
        bool, Option("--again", help="Measure afresh, though nothing has changed.")
    ] = False,
    repeats: Annotated[
        int,
        Option(min=1, max=1000, metavar="N", help="Have N passes of each arm, the first included."),
    ] = 1,
    smoke: Annotated[
        int | None,
        Option(min=1, metavar="N", help="Try the first N items, into a folder that Git ignores."),
    ] = None,
    tune: Annotated[
        bool, Option("--tune", help="A trial of all items, into a folder that Git ignores.")
    ] = False,
    out: Annotated[
        Path | None,
        Option(metavar="DIR", help="Set the runs aside here, where no view reads them."),
    ] = None,
    replace: Annotated[
        bool,
        Option("--replace", help="Store a run even if it has fewer outputs than the current one."),
    ] = False,
    dry_run: DryRun = False,
    budget: BudgetUsd = None,
    concurrency: Concurrency = None,
    rate: Rate = None,
    timeout: Timeout = None,
    retries: Retries = None,
    round_name: RoundName = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    commit: Commit = False,
    as_json: AsJson = False,
) -> int:
    """Measure the arms that need it. After an interruption, the same command goes on from there."""
    if out and (smoke or tune):
        raise EvhError(findings.USAGE, "--smoke and --tune have folders of their own", "drop --out")
    project = (
        session.project_to_read(keeps_index=False) if dry_run else session.project_to_write(commit)
    )
    goal = choose_goal(
        project, goal_name, arm=arms[0] if arms else None, round_name=round_name, needs="arms"
    )
    goal = session.paced(goal, concurrency, rate, timeout, retries)
    role: Role = "tune" if tune else "smoke" if smoke else "aside" if out else "result"
    request = Request(arms or (), again, stale, repeats, role, smoke, replace)
    spending = Budget(budget)
    with session.scoring_for(project, goal, jobs, scheduler, keep_going=True) as scoring:
        aside = aside_folder(project, out) if out else None
        running = Running(ArmCaller(scoring, spending), request, round_name, aside, dry_run)
        reply = running.run()
    if role == "result" and not dry_run:
        apart = running.round if running.round and running.round.dataset != goal.dataset else None
        reply.view = leaderboard_of(Reader(project, goal), apart).view
        reply.notes += reply.view.notes
    session.finish(project, reply, draw_run_result, commit=commit and not dry_run, as_json=as_json)
    return output.exit_code([], reply.errors)


def replay(
    arm: Annotated[str, Option(metavar="ARM", help="The arm whose current run is replayed.")],
    max_drift: Annotated[
        float | None, Option(min=0, max=1, metavar="X", help="Exit 1 if the mean drift is greater.")
    ] = None,
    goal_name: GoalName = None,
    round_name: RoundName = None,
    budget: BudgetUsd = None,
    concurrency: Concurrency = None,
    rate: Rate = None,
    timeout: Timeout = None,
    retries: Retries = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    commit: Commit = False,
    as_json: AsJson = False,
) -> int:
    """Run today's adapter on a run's stored inputs, and report how far the outputs have drifted."""
    project = session.project_to_write(commit)
    goal = choose_goal(project, goal_name, arm=arm, round_name=round_name)
    goal = session.paced(goal, concurrency, rate, timeout, retries)
    ledger, spending = project.store.ledger(goal.name).sound(), Budget(budget)
    chosen = find_round(ledger, round_name) if round_name else None
    stored = select(ledger, goal.dataset, chosen).run_of(arm, goal.name)
    with session.scoring_for(project, goal, jobs, scheduler, keep_going=True) as scoring:
        reply = replaying.replay(ArmCaller(scoring, spending), stored, max_drift)
    session.finish(project, reply, draw_replayed, commit=commit, as_json=as_json)
    if max_drift is None:
        return 0
    if reply.drift is not None and reply.drift > max_drift:
        return 1
    return 2 if any(item.equal is None for item in reply.items) else 0
