"""Two arms of a suite: on its score, and part by part."""

from collections import defaultdict

from evh import findings
from evh.analysis.compare import Comparison, MeasureComparison, detection, slice_comparisons
from evh.analysis.score_matrix import versus
from evh.analysis.suites.leaderboard import SuiteLeaderboard
from evh.analysis.suites.terms import SCORE
from evh.analysis.warnings.drops import not_whole
from evh.errors import EvhError
from evh.phrases import command, listed


def compare_in_suite(
    suite: SuiteLeaderboard, a: str, b: str, detect: float | None = None
) -> Comparison:
    """Its slices are the parts, in the score's units, so their weighted mean is the whole."""
    for part in suite.parts.values():
        part.reader.ledger.sound()
    for name in (a, b):
        _require_every_part(suite, name)
    views, one, other = (suite.arm(a), suite.arm(b)), suite.arms[a], suite.arms[b]
    matrix, deciding = suite.matrix, suite.goal.deciding
    measures = [
        MeasureComparison(
            measure=key,
            aggregate=axis.aggregate,
            better=axis.direction,
            a=views[0].measures[key],
            b=views[1].measures[key],
            test=versus(matrix.paired(one, other, axis), axis),
        )
        for key, axis in suite.axes.items()
    ]
    items: dict[str | None, list[str]] = defaultdict(list)
    for item in matrix.inputs:
        items[item.partition("/")[0]].append(item)
    slices = slice_comparisons(matrix, one, other, deciding, {"part": items})
    for each in slices:
        for measure, arm in zip((each.a, each.b), views, strict=True):
            measure.warnings = (arm.parts or {})[each.value or ""].warnings
    mine, theirs = (each.numbers.get(SCORE, {}) for each in (one, other))
    lead = {i: deciding.sign * (v - theirs[i]) for i, v in mine.items() if i in theirs}
    runs = (part.arms[name].run.record for name in (a, b) for part in suite.parts.values())
    dropped = {run.arm: run for run in runs if run.dropped}.values()
    notes = [*suite.view.notes, *not_whole(dropped, "a test overstates how far it is behind")]
    return Comparison(
        goal=suite.suite.name,
        a=a,
        b=b,
        runs=("", ""),
        decides=SCORE,
        measures=measures,
        a_better=[item for item, by in lead.items() if by > 0],
        b_better=[item for item, by in lead.items() if by < 0],
        provisional=bool(findings.having(findings.PROVISIONAL, notes)),
        notes=notes,
        detect=None if detect is None else detection(matrix, one, other, deciding, detect),
        slices=slices,
    )


def _require_every_part(suite: SuiteLeaderboard, name: str) -> None:
    arm = suite.arm(name)
    if arm.measures[SCORE].value is None:
        scored = [part for part, each in (arm.parts or {}).items() if each.value is not None]
        lacking = [part for part in suite.parts if part not in scored]
        message = f"{name} has no score in {suite.suite.name}, as it has none in {listed(lacking)}"
        fix = f"import or score its results for {lacking[0]}, or compare the two on one part"
        if name in suite.parts[lacking[0]].reader.goal.arms:
            fix = command("run", "--goal", suite.suite.name, "--arm", name)
        raise EvhError(findings.MISSING_RUN, message, fix)
