"""evh judge, evh calibrate"""

from pathlib import Path
from typing import Annotated

from typer import Option

from evh import findings
from evh.actions import judge as judging
from evh.actions.calibrate import Calibrating
from evh.actions.rescore import Rescoring
from evh.actions.targets import runs_to_rescore
from evh.analysis.goal_choice import choose_goal
from evh.analysis.leaderboard import leaderboard_of
from evh.analysis.reader import Reader
from evh.analysis.rounds import find_round
from evh.cli import session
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
    Why,
)
from evh.project.labels import read_labels
from evh.render.judging import draw_calibrated, draw_judged
from evh.running.budget import Budget


def judge(
    goal_name: GoalName = None,
    arms: Annotated[
        list[str] | None, Option("--arm", metavar="ARM", help="Only this arm. Repeatable.")
    ] = None,
    round_name: RoundName = None,
    base: Annotated[
        str | None,
        Option(metavar="REV", help="Also the runs that were the results at this revision."),
    ] = None,
    why: Why = None,
    dry_run: DryRun = False,
    keep_going: Annotated[
        bool,
        Option(
            "--keep-going",
            help="Store gaps where the judge or the scorer fails, whatever was stored.",
        ),
    ] = False,
    budget: BudgetUsd = None,
    concurrency: Concurrency = None,
    rate: Rate = None,
    timeout: Timeout = None,
    retries: Retries = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    commit: Commit = False,
    as_json: AsJson = False,
) -> None:
    """Re-score, and ask the judge for the replies that are not stored yet."""
    project = (
        session.project_to_read(keeps_index=False) if dry_run else session.project_to_write(commit)
    )
    goal = choose_goal(project, goal_name, arm=arms[0] if arms else None, round_name=round_name)
    goal = session.paced(goal, concurrency, rate, timeout, retries)
    chosen = find_round(project.store.ledger(goal.name), round_name) if round_name else None
    runs = runs_to_rescore(project, goal, chosen=chosen, arms=arms or (), base=base)
    with session.scoring_for(project, goal, jobs, scheduler, keep_going=keep_going) as scoring:
        rescoring = Rescoring(scoring, session.reason(project, goal, why), chosen)
        reply = judging.judge(rescoring, runs, Budget(budget), dry_run=dry_run)
    if reply.written:
        notes = leaderboard_of(Reader(project, goal), chosen).view.notes
        reply.notes += findings.having(findings.AFTER_JUDGING, notes)
    session.finish(project, reply, draw_judged, commit=commit and not dry_run, as_json=as_json)


def calibrate(
    measure: Annotated[str, Option(metavar="NAME", help="The measure to check.")],
    labels: Annotated[
        Path,
        Option(
            metavar="FILE",
            exists=True,
            dir_okay=False,
            help="A table of `id`, `label` and, for several arms, `arm`.",
        ),
    ],
    goal_name: GoalName = None,
    arm: Annotated[
        str | None, Option(metavar="ARM", help="The arm whose outputs were labelled.")
    ] = None,
    id_field: Annotated[
        str, Option("--id", metavar="FIELD", help="The field with the item's id.")
    ] = "id",
    label_field: Annotated[
        str, Option("--label", metavar="FIELD", help="The field with the label.")
    ] = "label",
    threshold: Annotated[
        float,
        Option(
            metavar="X", min=-1e100, max=1e100, help="From this value on, the measure is a yes."
        ),
    ] = 0.5,
    positive: Annotated[
        str | None, Option(metavar="LABEL", help="The label that is a yes, if not true or 1.")
    ] = None,
    round_name: RoundName = None,
    commit: Commit = False,
    as_json: AsJson = False,
) -> None:
    """Hold a measure against given labels, and record how well the two agree."""
    project = session.project_to_write(commit)
    goal = choose_goal(project, goal_name, arm=arm, round_name=round_name)
    given = read_labels(labels, id_field, label_field)
    with project.store.locked():
        ledger = project.store.ledger(goal.name).sound()
        leaderboard = leaderboard_of(
            Reader(project, goal), find_round(ledger, round_name) if round_name else None
        )
        reply = Calibrating(leaderboard, measure, arm, threshold, positive).against(given, labels)
    session.finish(project, reply, draw_calibrated, commit=commit, as_json=as_json)
