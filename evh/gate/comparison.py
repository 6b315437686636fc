"""The numbers of an arm beside those of its reference, before any rule is applied to them."""

from collections.abc import Collection

from evh import findings, stats
from evh.analysis.arm_scores import ArmScores
from evh.analysis.correction import needed_on_changes
from evh.analysis.eligibility import check_limit
from evh.analysis.score_matrix import ScoreMatrix, versus
from evh.analysis.view import Measure, MeasureWarning, Versus
from evh.gate.result import AxisCheck
from evh.project.goals import Axis
from evh.records.rows import USAGE_MEASURES

SHARE_THRESHOLD = 0.1
_FEWEST_TO_TEST = 6
"""With fewer items, even a loss on every one could be chance."""


class Comparison:
    """Two sides on the items that both can have."""

    def __init__(
        self,
        candidate: ArmScores,
        reference: ArmScores,
        baseline: ArmScores | None,
        *,
        added: Collection[str] = (),
        gone: Collection[str] = (),
        unchanged: bool = False,
    ) -> None:
        """Items that were `added` or are `gone` are left out, as only one side can have them.

        `unchanged` says that one set-up gave the same outputs on both sides.
        """
        self.unchanged = unchanged
        less = {*added, *gone}
        self.pair = ScoreMatrix([candidate, reference], less=less)
        """The candidate, then the reference."""
        self._with_baseline = (
            ScoreMatrix([candidate, reference, baseline], less=less) if baseline else self.pair
        )
        removed = {*gone}.difference(added)
        self._with_added = ScoreMatrix([candidate, reference], less=removed) if added else None

    def measure(self, axis: Axis) -> AxisCheck:
        """The check's figures. Its verdict is left undecided."""
        pair, (candidate, reference) = self.pair, self.pair.arms
        found = AxisCheck(
            measure=axis.key,
            verdict="undecided",
            reasons=[],
            reference=pair.measure(reference, axis),
            candidate=self.value(axis),
            test=versus(pair.paired(candidate, reference, axis), axis),
            threshold=self._threshold(axis),
        )
        if self._with_added:  # A gap on a new item is a gap all the same.
            whole = self._with_added.measure(self._with_added.arms[0], axis)
            found.candidate.unscored, found.candidate.partial = whole.unscored, whole.partial
            found.candidate.warnings = whole.warnings
        if pair.too_few_clusters(axis):
            found.candidate.warnings.append(
                MeasureWarning(findings.TOO_FEW_CLUSTERS, "too few clusters")
            )
        found.could_miss = self._could_miss(found.test, axis)
        kept, keeps = (
            self._keeps_limit(side, measure, axis)
            for side, measure in ((1, found.reference), (0, found.candidate))
        )
        found.breaks_limit = kept and not keeps
        return found

    def value(self, axis: Axis) -> Measure:
        return self.pair.measure(self.pair.arms[0], axis)

    def unlabelled(self, axis: Axis) -> dict[str, int | None]:
        """The sides with no corrected value to decide on, and how many labels each needs."""
        sides = zip(
            ("the arm", "its reference", "the baseline"), self._with_baseline.arms, strict=False
        )
        measures = {side: self._with_baseline.measure(arm, axis) for side, arm in sides}
        lacking = {
            side: measure.labels_needed
            for side, measure in measures.items()
            if measure.deciding_value(corrected=True) is None
            and (side != "the baseline" or axis.limit == "baseline")
        }
        new, old = (self.pair.sample(arm, axis) for arm in self.pair.arms)
        if new and old and not new.unfit and (more := needed_on_changes(new, old)):
            lacking["the arm"] = max(more, lacking.get("the arm") or 0)
        return lacking

    def plan(self, axis: Axis, gap: float) -> stats.Plan | None:
        candidate, reference = self.pair.arms
        return self.pair.plan(candidate, reference, axis, gap)

    def _threshold(self, axis: Axis) -> float | None:
        """By default a tenth of the scale, as the reference shows it: the arm has no say in it."""
        if axis.threshold is not None or axis.measure in USAGE_MEASURES:
            return axis.threshold
        reference = ScoreMatrix(self.pair.arms[1:])
        if reference.is_share(axis) or (ends := reference.value_range(axis)) is None:
            return SHARE_THRESHOLD
        low, high = ends
        return ((high - low) or abs(high)) / 10

    def _could_miss(self, test: Versus, axis: Axis) -> float | None:
        if test.ci is None or (test.ci[0] == test.ci[1] and test.n < _FEWEST_TO_TEST):
            return None
        return max(0.0, *(-axis.sign * end for end in test.ci))

    def _keeps_limit(self, side: int, measure: Measure, axis: Axis) -> bool:
        matrix = self._with_baseline
        baseline = matrix.arms[2] if len(matrix.arms) > 2 else None
        check = check_limit(matrix, matrix.arms[side], measure, axis, baseline)
        return check is None or check.within
