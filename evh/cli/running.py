"""evh run, evh replay"""

from pathlib import Path
from typing import Annotated

from typer import Option

from evh.actions.replay import ReplayOptions
from evh.actions.replay import replay as replay_arm
from evh.actions.run import RunOptions, run_arms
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
from evh.cli.progress import progress_bar
from evh.render.running import draw_replayed, draw_run_result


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
    race: Annotated[
        bool,
        Option("--race", help="Run the arms together, and drop those shown not to be the best."),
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
    with progress_bar() as progress:
        options = RunOptions(
            goal=goal_name,
            round=round_name,
            arms=arms or (),
            stale=stale,
            again=again,
            race=race,
            repeats=repeats,
            smoke=smoke,
            tune=tune,
            out=out,
            replace=replace,
            dry_run=dry_run,
            budget=budget,
            concurrency=concurrency,
            rate=rate,
            timeout=timeout,
            retries=retries,
            jobs=jobs,
            scheduler=scheduler,
            commit=commit,
            progress=progress,
        )
        result = run_arms(session.project(keeps_index=not dry_run), options)
    session.show(result, draw_run_result, as_json)
    return output.exit_code([], result.errors)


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
    with progress_bar() as progress:
        options = ReplayOptions(
            goal=goal_name,
            round=round_name,
            max_drift=max_drift,
            budget=budget,
            concurrency=concurrency,
            rate=rate,
            timeout=timeout,
            retries=retries,
            jobs=jobs,
            scheduler=scheduler,
            commit=commit,
            progress=progress,
        )
        result = replay_arm(session.project(), arm, options)
    session.show(result, draw_replayed, as_json)
    if max_drift is None:
        return 0
    if result.drift is not None and result.drift > max_drift:
        return 1
    return 2 if any(item.equal is None for item in result.items) else 0
