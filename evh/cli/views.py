"""evh goals, evh rounds"""

from typing import Annotated

from typer import Option

from evh.analysis import overview
from evh.cli import output, session
from evh.cli.options import AsJson, At, GoalName, RoundName
from evh.render.views import draw_goals, draw_rounds

By = Annotated[
    list[str] | None,
    Option("--by", metavar="META_FIELD", help="Split the items by this field. Repeatable."),
]


def goals(goal_name: GoalName = None, by: By = None, at: At = None, as_json: AsJson = False) -> int:
    """Show each goal's arms, best first, and the decision between them."""
    project = session.project(at)
    if by:
        from evh.analysis.slices import goals_by
        from evh.render.slices import draw_sliced_goals

        reply, draw = goals_by(project, goal_name, by), draw_sliced_goals
    else:
        reply, draw = overview.goals(project, goal_name), draw_goals
    notes = [note for view in reply.goals for note in view.notes]
    output.answer(reply, draw, as_json, notes)
    return output.exit_code(notes, reply.errors)


def rounds(
    goal_name: GoalName = None, round_name: RoundName = None, at: At = None, as_json: AsJson = False
) -> int:
    """Show each round's scorer, changes, scoring entries, arms and decision."""
    reply = overview.rounds(session.project(at), goal_name, round_name)
    notes = [note for each in reply.rounds for note in each.evidence.notes]
    output.answer(reply, draw_rounds, as_json, notes)
    return output.exit_code(notes, reply.errors)
