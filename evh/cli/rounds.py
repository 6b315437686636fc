"""evh round-open, evh round-close"""

from typing import Annotated

from typer import Option

from evh.actions.rounds import (
    CloseOptions,
    OpenOptions,
    RoundResult,
    close_round,
    open_round,
)
from evh.cli import session
from evh.cli.options import AsJson, Commit, GoalName, Jobs, KeepGoing, RoundName, Scheduler
from evh.cli.progress import progress_bar
from evh.render.doc import Doc
from evh.render.views import draw_round


def round_open(
    goal_name: GoalName = None,
    follows: Annotated[
        str | None,
        Option("--from", metavar="ROUND", help="Carry this round's arms, pinned to their runs."),
    ] = None,
    keep: Annotated[
        list[str] | None,
        Option(metavar="ARM|all|none", help="Which arms to carry. Repeatable. Default: all."),
    ] = None,
    scoring_why: Annotated[
        str | None,
        Option(
            "--scoring",
            metavar="WHY",
            help="First re-score the carried arms that are on another scorer or expected values.",
        ),
    ] = None,
    changes: Annotated[
        list[str] | None,
        Option("--change", metavar="TEXT", help="What is new in this round. Repeatable."),
    ] = None,
    adopt: Annotated[
        bool, Option("--adopt", help="Make the arms already run the carried arms of r1.")
    ] = False,
    dataset: Annotated[
        str | None, Option(metavar="NAME", help="The round's dataset. Default: the goal's.")
    ] = None,
    keep_going: KeepGoing = False,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    commit: Commit = False,
    as_json: AsJson = False,
) -> None:
    """Open the goal's next round. Runs and imports made while it is open are its own."""
    with progress_bar() as progress:
        options = OpenOptions(
            goal=goal_name,
            follows=follows,
            keep=keep or (),
            adopt=adopt,
            dataset=dataset,
            changes=changes or (),
            scoring_why=scoring_why,
            keep_going=keep_going,
            jobs=jobs,
            scheduler=scheduler,
            commit=commit,
            progress=progress,
        )
        result = open_round(session.project(), options)
    session.show(result, _draw, as_json)


def round_close(
    conclusion: Annotated[str, Option(metavar="TEXT", help="What the round showed.")],
    goal_name: GoalName = None,
    round_name: RoundName = None,
    commit: Commit = False,
    as_json: AsJson = False,
) -> None:
    """Close the open round, pinning the records that were read and the decision."""
    options = CloseOptions(goal=goal_name, round=round_name, commit=commit)
    session.show(close_round(session.project(), conclusion, options), _draw, as_json)


def _draw(result: RoundResult) -> Doc:
    return draw_round(Doc(), result.view)
