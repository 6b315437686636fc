"""evh run"""

from typing import Annotated

from typer import Option

from evh.actions.run import run_arms
from evh.cli import session
from evh.cli.options import AsJson, Commit, GoalName, RoundName
from evh.evidence.scope import choose_goal


def run(
    goal_name: GoalName = None,
    arms: Annotated[
        list[str] | None, Option("--arm", metavar="ARM", help="Only this arm. Repeatable.")
    ] = None,
    again: Annotated[bool, Option("--again", help="Measure afresh.")] = False,
    round_name: RoundName = None,
    commit: Commit = False,
    as_json: AsJson = False,
) -> None:
    """Measure the arms that need it."""
    project = session.project_to_write(commit)
    goal = choose_goal(project, goal_name, arm=arms[0] if arms else None, round_name=round_name)
    with session.scoring_for(project, goal, keep_going=True) as scoring:
        run_arms(scoring, arms or (), round_name, again=again)
    session.finish_plainly(project, [], "Every arm is measured.", commit=commit, as_json=as_json)
