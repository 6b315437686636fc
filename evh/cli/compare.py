"""evh compare"""

from typing import Annotated, Literal

from typer import Argument, Option

from evh.analysis.compare import compare_named
from evh.cli import output, session
from evh.cli.options import AsJson, At, GoalName, RoundName
from evh.render.compare import draw_comparison


def compare(
    a: Annotated[str, Argument(metavar="A", help="An arm, or a run's id.")],
    b: Annotated[str, Argument(metavar="B", help="Another.")],
    detect: Annotated[
        float | None,
        Option("--detect", metavar="GAP", help="Say how many items, or repeats, this gap needs."),
    ] = None,
    by: Annotated[
        list[str] | None,
        Option("--by", metavar="META_FIELD", help="Also test each slice by this. Repeatable."),
    ] = None,
    form: Annotated[
        Literal["text", "markdown"], Option("--format", help="Markdown is a pull-request comment.")
    ] = "text",
    goal_name: GoalName = None,
    round_name: RoundName = None,
    at: At = None,
    as_json: AsJson = False,
) -> None:
    """Compare two arms item by item, with the paired test."""
    reply = compare_named(session.project(at), goal_name, round_name, a, b, detect, by or ())
    if as_json or form == "text":
        output.answer(reply, draw_comparison, as_json, reply.notes)
    else:
        from evh.render.diff import draw_findings
        from evh.render.markdown import markdown

        output.write(markdown(draw_findings(draw_comparison(reply), "Notes", reply.notes)))
