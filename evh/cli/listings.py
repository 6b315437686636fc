"""evh runs, evh scorers, evh show, evh compare"""

from typing import Annotated

from msgspec import Struct
from typer import Argument, Option

from evh import findings
from evh.analysis import compare as comparing
from evh.analysis import listings
from evh.analysis.goal_choice import choose_goal
from evh.analysis.items import details
from evh.analysis.reader import Reader
from evh.analysis.rounds import find_round
from evh.analysis.selection import Selection, select, with_repeats
from evh.cli import output, session
from evh.cli.options import AsJson, At, GoalName, RoundName
from evh.errors import EvhError
from evh.project.project import Project
from evh.records import codec
from evh.records.base import Record
from evh.records.runs import Rescore, Run
from evh.render import listings as render
from evh.render.doc import Doc
from evh.store.entry import Entry

ArmName = Annotated[str | None, Option("--arm", metavar="ARM", help="Only this arm.")]


class ShownRecord(Struct):
    id: str
    path: str
    record: codec.AnyRecord


class ShownItems(Struct):
    items: list[details.ItemView]
    total: int


def runs(
    goal_name: GoalName = None, arm: ArmName = None, at: At = None, as_json: AsJson = False
) -> int:
    """List the measured runs, earlier ones and repeats too."""
    reply = listings.runs(session.project_to_read(at), goal_name, arm)
    output.answer(reply, render.draw_runs, as_json, reply.notes)
    return output.exit_code(reply.notes, reply.errors)


def scorers(goal_name: GoalName = None, at: At = None, as_json: AsJson = False) -> int:
    """List each scorer, what it judged, and which of its files differ from the working tree's."""
    reply = listings.scorers(session.project_to_read(at), goal_name)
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
            metavar="ID", help="This item: input, label, outputs, and scores under each scorer."
        ),
    ] = None,
    wrong: Annotated[
        bool, Option("--wrong", help="List the arm's misses, the worst first.")
    ] = False,
    gaps: Annotated[
        bool, Option("--gaps", help="List the items that have a gap or a flag.")
    ] = False,
    limit: Annotated[
        int | None, Option(min=1, metavar="N", help="How many to list. Default: 20; in JSON, all.")
    ] = None,
    goal_name: GoalName = None,
    round_name: RoundName = None,
    at: At = None,
    as_json: AsJson = False,
) -> None:
    """Show a record, one item, or the items that an arm got wrong."""
    project = session.project_to_read(at)
    entry = _record_named(project, what) if what else None
    arm = arm or (None if entry else what)
    about_items = item is not None or wrong or gaps
    if entry and not about_items:
        return _show_record(entry, as_json)
    if sum((item is not None, wrong, gaps)) > 1:
        raise EvhError(
            findings.USAGE, "--item, --wrong and --gaps each choose items", "give one of them"
        )
    if entry is None and arm is None and item is None and not gaps:
        fix = "add --arm ARM" if wrong else "give a record's id, --arm ARM or --item ID"
        raise EvhError(findings.USAGE, "nothing says what to show", fix)
    goal_name = entry.record.goal if entry else goal_name
    reader = Reader(project, choose_goal(project, goal_name, arm=arm, round_name=round_name))
    chosen = _runs_meant(reader, _selection(reader, round_name), entry, arm)
    if not about_items:
        return _show_record(chosen[0], as_json)
    passes = chosen if wrong else with_repeats(reader.ledger, chosen)
    if item is not None:
        return _show_items([details.one_item(reader, passes, item)], 1, "", as_json)
    if wrong:
        ids = details.wrong_items(reader, chosen[0])
        said = f"short of a full score on {reader.goal.deciding.measure}"
    else:
        ids, said = details.items_with_problems(reader, passes), "with a gap or a flag"
    most = limit or (None if as_json else 20)
    shown = details.item_views(reader, passes, ids[:most], every_scorer=False)
    return _show_items(shown, len(ids), said, as_json)


def compare(
    a: Annotated[str, Argument(metavar="A", help="An arm, or a run's id.")],
    b: Annotated[str, Argument(metavar="B", help="Another.")],
    goal_name: GoalName = None,
    round_name: RoundName = None,
    at: At = None,
    as_json: AsJson = False,
) -> None:
    """Compare two arms item by item, with the paired test."""
    project = session.project_to_read(at)
    named = _record_named(project, a) if goal_name is None else None
    goal = choose_goal(
        project, named.record.goal if named else goal_name, arm=a, round_name=round_name
    )
    reader = Reader(project, goal)
    reply = comparing.compare(reader, _selection(reader, round_name), a, b)
    output.answer(reply, render.draw_comparison, as_json, reply.notes)


def _show_record(entry: Entry[Record], as_json: bool) -> None:
    data = codec.encode(entry.record)
    reply = ShownRecord(entry.id, entry.path, codec.decode(data, entry.path))
    output.answer(reply, lambda _: Doc().heading(entry.path).quote("", data.decode()), as_json)


def _show_items(shown: list[details.ItemView], total: int, said: str, as_json: bool) -> None:
    output.answer(
        ShownItems(shown, total), lambda _: render.draw_items(shown, total, said), as_json
    )


def _selection(reader: Reader, round_name: str | None) -> Selection:
    ledger = reader.ledger.sound()
    return select(
        ledger, reader.goal.dataset, find_round(ledger, round_name) if round_name else None
    )


def _record_named(project: Project, given: str) -> Entry[Record] | None:
    """None where the word is no record's id, and so may be an arm's name."""
    try:
        return project.store.find(given, Record, "record")
    except EvhError as error:
        if error.finding.code != findings.UNKNOWN_ID:
            raise
        return None


def _runs_meant(
    reader: Reader, selection: Selection, entry: Entry[Record] | None, arm: str | None
) -> list[Entry[Run]]:
    if entry is None:
        return selection.first_passes if arm is None else [selection.run_of(arm, reader.goal.name)]
    run_id = entry.record.derived.run if isinstance(entry.record, Rescore) else entry.id
    if run := reader.ledger.get(run_id, Run):
        return [run]
    raise EvhError(
        findings.USAGE, f"{entry.path} holds no items", "give the id of a run or a re-score"
    )
