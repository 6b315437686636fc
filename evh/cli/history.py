"""evh log, evh diff"""

from typing import Annotated, Literal

from typer import Argument, Option

from evh import findings
from evh.analysis.goal_choice import choose_goal
from evh.changes import diff as diffing
from evh.changes.log import log as read_log
from evh.cli import output, session
from evh.cli.options import AsJson, At, GoalName
from evh.errors import EvhError
from evh.project.project import Project
from evh.render.diff import draw_diff, draw_findings, draw_log
from evh.render.markdown import markdown


def log(
    goal_name: GoalName = None,
    arm: Annotated[
        str | None, Option(metavar="ARM", help="This arm's numbers under each scorer.")
    ] = None,
    at: At = None,
    as_json: AsJson = False,
) -> int:
    """Tell the story: rounds, scoring changes and promotions, each with its commit and author."""
    project = session.project(at)
    if arm is not None:
        goal_name = choose_goal(project, goal_name, arm=arm).name
    reply = read_log(project, goal_name, arm)
    output.answer(reply, draw_log, as_json, reply.notes)
    return output.exit_code(reply.notes, reply.errors)


def diff(
    base: Annotated[str, Argument(metavar="BASE", help="Compare from where the branch left this.")],
    head: Annotated[str | None, Argument(metavar="HEAD", help="Default: the work tree.")] = None,
    goal_name: GoalName = None,
    form: Annotated[
        Literal["text", "markdown", "html"],
        Option("--format", help="Markdown is a pull-request comment; HTML is one page."),
    ] = "text",
    at: At = None,
    as_json: AsJson = False,
) -> int:
    """Show what a branch changes in the results, and why each number moved."""
    if head is not None and at is not None:
        raise EvhError(
            findings.USAGE, "HEAD and --at both say which commit to read", "give one of them"
        )
    project = session.project(at if head is None else head)
    reply = diffing.diff(project, base, goal_name)
    notes = [note for goal in reply.goals for note in goal.notes]
    if as_json or form == "text":
        output.answer(reply, draw_diff, as_json, notes)
    elif form == "markdown":
        output.write(markdown(draw_findings(draw_diff(reply), "Notes", [*reply.errors, *notes])))
    else:
        _write_page(project, reply)
    return output.exit_code(notes, reply.errors)


def _write_page(project: Project, reply: diffing.Diff) -> None:
    from evh.changes.diff import sides_of
    from evh.render.html.diff import diff_page

    output.write(diff_page(reply, sides_of(project, reply)))
