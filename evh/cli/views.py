"""evh goals, evh rounds"""

from evh.cli import output, session
from evh.cli.options import AsJson, At, GoalName, RoundName
from evh.evidence import overview
from evh.render.views import draw_goals, draw_rounds


def goals(goal_name: GoalName = None, at: At = None, as_json: AsJson = False) -> int:
    """Show each goal's arms, best first, and the decision between them."""
    reply = overview.goals(session.project_to_read(at), goal_name)
    notes = [note for view in reply.goals for note in view.notes]
    output.answer(reply, draw_goals, as_json, notes)
    return output.exit_code(notes, reply.errors)


def rounds(
    goal_name: GoalName = None, round_name: RoundName = None, at: At = None, as_json: AsJson = False
) -> int:
    """Show each round's scorer, changes, scoring entries, arms and decision."""
    reply = overview.rounds(session.project_to_read(at), goal_name, round_name)
    notes = [note for each in reply.rounds for note in each.evidence.notes]
    output.answer(reply, draw_rounds, as_json, notes)
    return output.exit_code(notes, reply.errors)
