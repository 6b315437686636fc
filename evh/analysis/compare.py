"""Two arms, or two runs, item by item."""

from collections.abc import Mapping

from msgspec import Struct

from evh.analysis.arm_scores import ArmScores
from evh.analysis.reader import Reader
from evh.analysis.score_matrix import ScoreMatrix, versus
from evh.analysis.selection import Selection
from evh.analysis.view import Measure, Versus
from evh.analysis.warnings import comparability
from evh.errors import EvhError
from evh.findings import Finding
from evh.project.goals import Axis
from evh.records.runs import Run
from evh.stats import Aggregate
from evh.store.entry import Entry


class Flip(Struct):
    """An item whose deciding measure differs. None is a gap."""

    id: str
    before: float | None
    after: float | None


class MeasureComparison(Struct, kw_only=True):
    measure: str
    aggregate: Aggregate
    better: str | None
    """None for a measure that is no axis: `wins` then counts the items where a is higher."""
    a: Measure
    b: Measure
    test: Versus
    """a against b."""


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


def compare(reader: Reader, selection: Selection, a: str, b: str) -> Comparison:
    reader.ledger.sound()
    runs = [arm_or_run(reader, selection, name) for name in (a, b)]
    # The other arms of the dataset take part too: they say which items an axis has.
    datasets = {run.record.dataset for run in runs}
    peers = [run for run in selection.first_passes if run.record.dataset in datasets]
    everyone = list(dict.fromkeys([*runs, *peers]))
    dataset = selection.dataset if selection.dataset in datasets else runs[0].record.dataset
    matrix = ScoreMatrix([reader.read(run) for run in everyone], reader.dataset(dataset))
    one, other = (matrix.arms[everyone.index(run)] for run in runs)
    axes = {axis.measure: axis for axis in reader.goal.axes}
    measures = [
        _compared(matrix, one, other, name, axes.get(name))
        for name in dict.fromkeys([*axes, *matrix.measures])
    ]
    deciding = reader.goal.deciding
    mine, theirs = (each.numbers.get(deciding.measure, {}) for each in (one, other))
    lead = {i: deciding.sign * (v - theirs[i]) for i, v in mine.items() if i in theirs}
    notes = [
        *comparability.diverged(reader.ledger, selection),
        *comparability.mixed(reader, selection, [one, other]),
    ]
    return Comparison(
        goal=reader.goal.name,
        a=a,
        b=b,
        runs=(one.run.id, other.run.id),
        decides=deciding.measure,
        measures=measures,
        a_better=[item for item, by in lead.items() if by > 0],
        b_better=[item for item, by in lead.items() if by < 0],
        provisional=bool(notes),
        notes=notes,
    )


def _compared(
    matrix: ScoreMatrix, a: ArmScores, b: ArmScores, measure: str, stated: Axis | None
) -> MeasureComparison:
    axis = stated or Axis(measure=measure, better="higher")
    return MeasureComparison(
        measure=measure,
        aggregate=axis.aggregate,
        better=stated.direction if stated else None,
        a=matrix.measure(a, axis),
        b=matrix.measure(b, axis),
        test=versus(matrix.paired(a, b, axis), axis),
    )
