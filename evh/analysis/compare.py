"""Two arms, or two runs, item by item."""

from collections.abc import Mapping, Sequence

from msgspec import Struct

from evh import findings, stats
from evh.analysis.arm_scores import ArmScores
from evh.analysis.goal_choice import choose_goal, choose_goal_or_suite
from evh.analysis.lookup import record_named, selection_named
from evh.analysis.reader import Reader
from evh.analysis.score_matrix import ScoreMatrix, versus
from evh.analysis.selection import Selection
from evh.analysis.slices import Parts, meta_groups, split
from evh.analysis.view import Measure, Versus
from evh.analysis.warnings.arms import check_arms
from evh.analysis.warnings.axes import about_aggregate
from evh.analysis.warnings.drops import not_whole
from evh.analysis.warnings.labels import about_labels
from evh.analysis.warnings.uncertainty import about_axis
from evh.analysis.warnings.unreadable import unreadable_replies
from evh.errors import EvhError
from evh.findings import Finding
from evh.phrases import counted
from evh.project.goals import Axis, Goal
from evh.project.project import Project
from evh.records.runs import Run
from evh.store.entry import Entry

_LEAST_GAP = 1e-12


class Flip(Struct, omit_defaults=True):
    """An item whose deciding measure differs. None is a gap."""

    id: str
    before: float | None
    after: float | None
    why: str | None = None
    """The scorer's reason for `after`."""
    why_before: str | None = None


class MeasureComparison(Struct, kw_only=True):
    measure: str
    """An axis's name, or a measure that is no axis."""
    aggregate: str
    better: str | None
    """None for a measure that is no axis: `wins` then counts the items where a is higher."""
    a: Measure
    b: Measure
    test: Versus
    """a against b."""
    corrected: bool = False
    """Whether the test is of the corrected values, on the items that both arms have labels for."""
    average_over: str | None = None


class SliceComparison(Struct, kw_only=True):
    """The deciding axis, on the items that share a value of a `meta` field."""

    field: str
    value: str | None
    """None for the items that lack the field."""
    items: int
    a: Measure
    b: Measure
    test: Versus
    """a against b. Its `p_holm` allows for all the slices that were tested."""


class Detection(Struct, kw_only=True):
    """What it takes for the paired test to find a gap on the deciding axis four times in five."""

    gap: float
    items: int
    """In all, with as many passes as the arms have now."""
    clusters: int | None
    """How many clusters of the present size those items make."""
    repeats: int | None
    """The passes of each arm that would do on the present items."""
    repeats_help: bool | None
    """Whether any number of passes would. None with no repeats to tell by, or for no `mean`."""
    detectable: float | None
    """The gap that the present items and passes find. None if they are too few for any."""


class Comparison(Struct, kw_only=True):
    goal: str
    a: str
    b: str
    runs: tuple[str, str]
    decides: str
    measures: list[MeasureComparison]
    a_better: list[str]
    """The items on which a has the better deciding measure."""
    b_better: list[str]
    provisional: bool
    notes: list[Finding]
    detect: Detection | None = None
    """With `--detect`."""
    slices: list[SliceComparison] = []
    """With `--by`."""


def flips(before: Mapping[str, float], after: Mapping[str, float]) -> list[Flip]:
    moved = [Flip(item, v, after.get(item)) for item, v in before.items() if after.get(item) != v]
    return moved + [Flip(item, None, v) for item, v in after.items() if item not in before]


def arm_or_run(reader: Reader, selection: Selection, name: str) -> Entry[Run]:
    try:
        return selection.run_of(name, reader.goal.name)
    except EvhError:
        found = [run for run in reader.ledger.of(Run) if len(name) >= 4 and run.id.startswith(name)]
        if len(found) != 1:
            raise
        return found[0]


def compare_named(
    project: Project,
    goal: str | None,
    round_name: str | None,
    a: str,
    b: str,
    detect: float | None = None,
    by: Sequence[str] = (),
) -> Comparison:
    """In a goal, a round or a suite. A suite is split by its parts, and by nothing else."""
    if goal is None and (named := record_named(project, a)):
        goal = named.record.goal
    choose = choose_goal if by else choose_goal_or_suite
    chosen = choose(project, goal, arm=a, round_name=round_name)
    if isinstance(chosen, Goal):
        return compare(*selection_named(project, chosen.name, round_name, a), a, b, detect, by)
    from evh.analysis.suites.compare import compare_in_suite
    from evh.analysis.suites.leaderboard import suite_leaderboard

    return compare_in_suite(suite_leaderboard(project, chosen), a, b, detect)


def compare(
    reader: Reader,
    selection: Selection,
    a: str,
    b: str,
    detect: float | None = None,
    by: Sequence[str] = (),
) -> Comparison:
    """`detect` is a gap on the deciding axis to plan for; `by` are `meta` fields to split by."""
    goal = reader.goal
    reader.ledger.sound()
    runs = [arm_or_run(reader, selection, name) for name in (a, b)]
    # The other arms of the dataset take part too: they say which items an axis has.
    datasets = {run.record.dataset for run in runs}
    peers = [run for run in selection.first_passes if run.record.dataset in datasets]
    everyone = list(dict.fromkeys([*runs, *peers]))
    dataset = selection.dataset if selection.dataset in datasets else runs[0].record.dataset
    matrix = ScoreMatrix([reader.read(run) for run in everyone], reader.dataset(dataset))
    one, other = (matrix.arms[everyone.index(run)] for run in runs)
    notes = check_arms(reader, selection, [one, other]).notes
    notes += not_whole(
        (run.record for run in runs), "a test on those overstates how far it is behind"
    )
    notes += unreadable_replies(goal, selection, [one, other])
    notes += [*reader.damaged_labels, *about_labels(goal, matrix, [one, other])]
    axes = {axis.key: axis for axis in goal.axes}
    measures = [
        _compared(matrix, one, other, name, axes.get(name))
        for name in dict.fromkeys([*axes, *matrix.measures])
    ]
    for axis, compared in zip(goal.axes, measures, strict=False):
        notes += about_aggregate(goal, axis, matrix, [one, other])
        notes += about_axis(goal.name, goal, axis, matrix, [compared.a, compared.b])
    mine, theirs = (matrix.item_values(each, goal.deciding) for each in (one, other))
    lead = {i: goal.deciding.sign * (v - theirs[i]) for i, v in mine.items() if i in theirs}
    known = meta_groups(reader, dataset, matrix.inputs) if by else {}
    splits = {field: split(known, field, matrix.inputs, reader, dataset) for field in by}
    return Comparison(
        goal=goal.name,
        a=a,
        b=b,
        runs=(one.run.id, other.run.id),
        decides=goal.deciding.key,
        measures=measures,
        a_better=[item for item, by in lead.items() if by > 0],
        b_better=[item for item, by in lead.items() if by < 0],
        provisional=bool(findings.having(findings.PROVISIONAL, notes)),
        notes=notes,
        detect=None if detect is None else detection(matrix, one, other, goal.deciding, detect),
        slices=slice_comparisons(matrix, one, other, goal.deciding, splits),
    )


def slice_comparisons(
    matrix: ScoreMatrix, a: ArmScores, b: ArmScores, axis: Axis, splits: Mapping[str, Parts]
) -> list[SliceComparison]:
    """`splits` are by field. The slices of all are corrected together, as any could be quoted."""
    found = [
        SliceComparison(
            field=field,
            value=value,
            items=len(items),
            a=part.measure(a, axis),
            b=part.measure(b, axis),
            test=versus(part.paired(a, b, axis), axis),
        )
        for field, parts in splits.items()
        for value, items in parts.items()
        for part in [matrix.only(items)]
    ]
    tests = [each.test for each in found if each.test.difference is not None]
    for test, p in zip(tests, stats.holm([test.p for test in tests]), strict=True):
        test.p_holm = p
    return found


def _compared(
    matrix: ScoreMatrix, a: ArmScores, b: ArmScores, name: str, stated: Axis | None
) -> MeasureComparison:
    axis = stated or Axis(measure=name, better="higher")
    return MeasureComparison(
        measure=name,
        aggregate=axis.aggregate,
        better=stated.direction if stated else None,
        a=matrix.measure(a, axis),
        b=matrix.measure(b, axis),
        test=versus(matrix.paired(a, b, axis), axis),
        corrected=axis.corrected,
        average_over=axis.average_over,
    )


def detection(matrix: ScoreMatrix, a: ArmScores, b: ArmScores, axis: Axis, gap: float) -> Detection:
    if not _LEAST_GAP <= gap <= 1 / _LEAST_GAP:
        message = f"--detect is {gap:g}, and must be from {_LEAST_GAP:g} to {1 / _LEAST_GAP:g}"
        raise EvhError(findings.USAGE, message, f"give the gap's size in the units of {axis.key}")
    spread = matrix.spread(a, b, axis)
    if spread is None:
        raise EvhError(findings.NO_PLAN, *_why_no_plan(matrix, a, b, axis))
    if gap >= 1 and matrix.is_share(axis):
        message = f"--detect is {gap:g}, and {axis.key} only runs from 0 to 1"
        raise EvhError(findings.USAGE, message, "give the gap as a share: 5 points is 0.05")
    plan = stats.plan(spread, gap)
    return Detection(
        gap=gap,
        items=plan.items,
        clusters=plan.clusters,
        repeats=plan.repeats,
        repeats_help=None if spread.noise is None else plan.repeats is not None,
        detectable=stats.detectable_gap(spread),
    )


def _why_no_plan(matrix: ScoreMatrix, a: ArmScores, b: ArmScores, axis: Axis) -> tuple[str, str]:
    if axis.corrected:
        message = f"--detect plans items and passes, and {axis.key} is decided by its labels"
        return message, "label more outputs: four times as many halve the interval"
    shared, fewest = matrix.shared([a, b], axis), matrix.aggregate(axis).fewest_for_interval
    unit = "item" if matrix.clusters is None else "cluster"
    have = len(matrix.cluster_sizes(shared)) or len(shared)
    needs = f"--detect works from how the difference between {a.arm} and {b.arm} varies"
    if have < fewest:
        message = f"{needs}, and they share {counted(have, unit)} with a value for {axis.key}"
        return message, f"score both on at least {fewest} {unit}s"
    return f"{needs}, and on {axis.key} it shows no spread", "compare two arms that differ more"
