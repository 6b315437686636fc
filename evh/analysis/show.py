"""`evh show`: one record, one item, or an arm's misses or gaps."""

from dataclasses import dataclass
from typing import cast

from msgspec import Struct

from evh import findings
from evh.analysis.items import details
from evh.analysis.lookup import record_named, selection_named
from evh.analysis.reader import Reader
from evh.analysis.selection import Selection, with_repeats
from evh.errors import EvhError
from evh.phrases import hint
from evh.project.goals import Axis
from evh.project.project import Project
from evh.records import codec
from evh.records.base import Record
from evh.records.runs import Rescore, Run
from evh.store.entry import Entry, load


@dataclass(kw_only=True)
class ShowOptions:
    what: str | None = None
    """A record's id, or an arm."""
    goal: str | None = None
    round: str | None = None
    arm: str | None = None
    item: str | None = None
    wrong: bool = False
    measure: str | None = None
    """What `wrong` is about: an axis's name, or any measure."""
    gaps: bool = False
    limit: int | None = None


class ShownRecord(Struct):
    id: str
    path: str
    record: codec.AnyRecord


class ShownItems(Struct):
    items: list[details.ItemView]
    total: int
    chosen: str = ""
    """What these items have in common, in words."""
    reasons: dict[str, int] = {}
    """For an agent's wrong items: the commonest reasons, and how many tries each is of."""


def show(project: Project, options: ShowOptions) -> ShownRecord | ShownItems:
    entry = record_named(project, options.what) if options.what else None
    arm = options.arm or (None if entry else options.what)
    choices = sum((options.item is not None, options.wrong, options.gaps))
    if options.measure is not None and not options.wrong:
        raise EvhError(findings.USAGE, "--measure says what --wrong means", "add --wrong")
    if entry and not choices:
        return _shown(entry)
    if choices > 1:
        message = "--item, --wrong and --gaps each choose items"
        raise EvhError(findings.USAGE, message, "give one of them")
    if entry is None and arm is None and options.item is None and not options.gaps:
        fix = "add --arm ARM" if options.wrong else "give a record's id, --arm ARM or --item ID"
        raise EvhError(findings.USAGE, "nothing says what to show", fix)
    goal = entry.record.goal if entry else options.goal
    reader, selection = selection_named(project, goal, options.round, arm)
    runs = _runs_meant(reader, selection, entry, arm)
    return _items(reader, runs, options) if choices else _shown(runs[0])


def _shown(entry: Entry[Record]) -> ShownRecord:
    """As it is stored, with the names of its day."""
    stored = load(entry.tree, entry.path).record
    return ShownRecord(entry.id, entry.path, cast(codec.AnyRecord, stored))


def _items(reader: Reader, runs: list[Entry[Run]], options: ShowOptions) -> ShownItems:
    passes = with_repeats(reader.ledger, runs)
    if options.item is not None:
        return ShownItems([details.one_item(reader, passes, options.item)], 1)
    reasons = {}
    if options.wrong:
        axis = _axis_named(reader, runs[0], options.measure)
        chosen = f"short of a full score on {axis.measure}"
        if axis.aggregate.startswith(("pass@", "pass^")):
            chosen += " in some pass"
        elif len(passes) > len(runs):
            passes, chosen = runs, f"{chosen} in the first pass"
        ids = details.wrong_items(reader, passes, axis)
        reasons = details.commonest_reasons(reader, passes, axis)
    else:
        ids, chosen = details.items_with_problems(reader, passes), "with a gap or a flag"
    shown = details.item_views(reader, passes, ids[: options.limit], every_scorer=False)
    return ShownItems(shown, len(ids), chosen, reasons)


def _axis_named(reader: Reader, run: Entry[Run], name: str | None) -> Axis:
    if name is None:
        return reader.goal.deciding
    scores = reader.pass_of(run)
    axes = {measure: Axis(measure=measure) for measure in (*scores.numbers, *scores.gaps)}
    axes |= {axis.measure: axis for axis in reversed(reader.goal.axes)}
    axes |= {axis.key: axis for axis in reader.goal.axes}
    if name not in axes:
        message = f"{run.record.arm} has no measure {name!r}"
        raise EvhError(findings.UNKNOWN_MEASURE, message, hint(name, axes))
    return axes[name]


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
