"""evh judge, evh calibrate"""

from pathlib import Path
from typing import Annotated

from typer import Option

from evh.actions.calibrate import CalibrateOptions
from evh.actions.calibrate import calibrate as calibrate_measure
from evh.actions.judge import JudgeOptions
from evh.actions.judge import judge as judge_outputs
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
from evh.cli.progress import progress_bar
from evh.render.judging import draw_calibrated, draw_judged


def judge(
    goal_name: GoalName = None,
    arms: Annotated[
        list[str] | None, Option("--arm", metavar="ARM", help="Only this arm. Repeatable.")
    ] = None,
    round_name: RoundName = None,
    dataset_id: Annotated[
        str | None,
        Option(metavar="NAME", help="Every run on this dataset that Git keeps, earlier ones too."),
    ] = None,
    base: Annotated[
        str | None,
        Option(metavar="REV", help="Also the runs that were the results at this revision."),
    ] = None,
    why: Why = None,
    dry_run: DryRun = False,
    labelled_only: Annotated[
        bool,
        Option(
            "--labelled-only",
            help="Judge just the outputs that have a label, to try a prompt. Stores no score.",
        ),
    ] = False,
    keep_going: Annotated[
        bool,
        Option(
            "--keep-going",
            help="Go on past unreadable replies, and store gaps where the judge or scorer fails.",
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
    with progress_bar() as progress:
        options = JudgeOptions(
            goal=goal_name,
            arms=arms or (),
            round=round_name,
            dataset=dataset_id,
            base=base,
            why=why,
            dry_run=dry_run,
            labelled_only=labelled_only,
            keep_going=keep_going,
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
        result = judge_outputs(session.project(keeps_index=not dry_run), options)
    session.show(result, draw_judged, as_json)


def calibrate(
    measure: Annotated[str, Option(metavar="NAME", help="The measure to check.")],
    labels: Annotated[
        Path | None,
        Option(
            metavar="FILE",
            exists=True,
            dir_okay=False,
            help="A table of `id`, `label` and, for several arms, `arm`. "
            "Left out: the labels that `evh review` has stored.",
        ),
    ] = None,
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
    """Hold a measure against labels, and record how well the two agree."""
    options = CalibrateOptions(
        measure=measure,
        labels=labels,
        goal=goal_name,
        round=round_name,
        arm=arm,
        id_field=id_field,
        label_field=label_field,
        threshold=threshold,
        positive=positive,
        commit=commit,
    )
    session.show(calibrate_measure(session.project(), options), draw_calibrated, as_json)
