"""evh runs, evh scorers, evh show"""

from functools import partial
from typing import Annotated

from typer import Argument, Option

from evh.analysis import listings
from evh.analysis.show import ShownItems, ShownRecord, ShowOptions
from evh.analysis.show import show as find_shown
from evh.cli import output, session
from evh.cli.options import AsJson, At, GoalName, RoundName
from evh.records import codec
from evh.render import listings as render
from evh.render.doc import Doc, Row

ArmName = Annotated[str | None, Option("--arm", metavar="ARM", help="Only this arm.")]


def runs(
    goal_name: GoalName = None, arm: ArmName = None, at: At = None, as_json: AsJson = False
) -> int:
    """List the measured runs, earlier ones and repeats too."""
    reply = listings.runs(session.project(at), goal_name, arm)
    output.answer(reply, render.draw_runs, as_json, reply.notes)
    return output.exit_code(reply.notes, reply.errors)


def scorers(goal_name: GoalName = None, at: At = None, as_json: AsJson = False) -> int:
    """List each scorer, what it judged, and which of its files differ from the working tree's."""
    reply = listings.scorers(session.project(at), goal_name)
    output.answer(reply, render.draw_scorers, as_json)
    return output.exit_code([], reply.errors)


def show(
    what: Annotated[
        str | None, Argument(metavar="ID|ARM", help="A record's id, or an arm.")
    ] = None,
    arm: ArmName = None,
    item: Annotated[
        str | None,
        Option(
            metavar="ID",
            help="This item: input, expected value, outputs, and scores under each scorer.",
        ),
    ] = None,
    wrong: Annotated[
        bool, Option("--wrong", help="List the arm's misses, the worst first.")
    ] = False,
    measure: Annotated[
        str | None,
        Option(metavar="NAME", help="The measure that --wrong means. Default: the deciding one."),
    ] = None,
    gaps: Annotated[
        bool, Option("--gaps", help="List the items that have a gap or a flag.")
    ] = False,
    limit: Annotated[
        int | None, Option(min=1, metavar="N", help="How many to list. Default: 20; in JSON, all.")
    ] = None,
    full: Annotated[
        bool, Option("--full", help="Do not fold the long turns of a transcript, or a reason.")
    ] = False,
    goal_name: GoalName = None,
    round_name: RoundName = None,
    at: At = None,
    as_json: AsJson = False,
) -> None:
    """Show a record, one item, or the items that an arm got wrong."""
    limit = limit or (None if as_json else 20)
    options = ShowOptions(
        what=what,
        goal=goal_name,
        round=round_name,
        arm=arm,
        item=item,
        wrong=wrong,
        measure=measure,
        gaps=gaps,
        limit=limit,
    )
    output.answer(find_shown(session.project(at), options), partial(_draw_shown, full), as_json)


def _draw_shown(full: bool, shown: ShownRecord | ShownItems) -> Doc:
    if isinstance(shown, ShownItems):
        doc = render.draw_items(shown.items, shown.total, shown.chosen, full=full)
        reasons = (Row([f"{count:,}", why]) for why, count in shown.reasons.items())
        return doc.table([">tries", "why they fell short"], reasons) if shown.reasons else doc
    return Doc().heading(shown.path).quote("", codec.encode(shown.record).decode())
