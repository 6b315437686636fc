"""evh round-open, evh round-close"""

from typing import Annotated

from msgspec import Struct
from typer import Option

from evh.actions.rounds import Opening, close_round, open_round
from evh.analysis.goal_choice import choose_goal
from evh.analysis.overview import RoundView, round_view
from evh.analysis.reader import Reader
from evh.analysis.rounds import Round
from evh.cli import session
from evh.cli.options import AsJson, Commit, GoalName, Jobs, KeepGoing, RoundName, Scheduler
from evh.findings import Finding
from evh.project.goals import Goal
from evh.project.project import Project
from evh.render.doc import Doc
from evh.render.views import draw_round


class RoundStep(Struct, kw_only=True):
    round: str
    view: RoundView
    written: list[str]
    notes: list[Finding]
    commit: str | None = None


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
            help="First re-score the carried arms that are on another scorer or older labels.",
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
    project = session.project_to_write(commit)
    goal = choose_goal(
        project, goal_name, round_name=follows, dataset=dataset, needs="records" if adopt else None
    )
    said = [session.reason(project, goal, change) or "" for change in changes or ()]
    asked = Opening(
        follows, keep or (), adopt, dataset, said, session.reason(project, goal, scoring_why)
    )
    with (
        project.store.locked(),
        session.scoring_for(project, goal, jobs, scheduler, keep_going=keep_going) as scoring,
    ):
        opened = open_round(scoring, asked)
    _finish(project, goal, opened, commit, as_json)


def round_close(
    conclusion: Annotated[str, Option(metavar="TEXT", help="What the round showed.")],
    goal_name: GoalName = None,
    round_name: RoundName = None,
    commit: Commit = False,
    as_json: AsJson = False,
) -> None:
    """Close the open round, pinning the records that were read and the decision."""
    project = session.project_to_write(commit)
    goal = choose_goal(project, goal_name, round_name=round_name, needs="open-round")
    with project.store.locked():
        closed = close_round(
            project, goal, round_name, session.reason(project, goal, conclusion) or ""
        )
    _finish(project, goal, closed, commit, as_json)


def _finish(project: Project, goal: Goal, chosen: Round, commit: bool, as_json: bool) -> None:
    view = round_view(Reader(project, goal), chosen)
    written = [entry.path for entry in project.store.added]
    reply = RoundStep(round=chosen.name, view=view, written=written, notes=view.evidence.notes)
    session.finish(
        project, reply, lambda r: draw_round(Doc(), r.view), commit=commit, as_json=as_json
    )
