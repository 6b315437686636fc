"""One arm against its reference, axis by axis: has it got worse, or can nobody tell?"""

from collections.abc import Collection
from typing import Literal

from msgspec import Struct

from evh.analysis.arm_scores import ArmScores
from evh.analysis.eligibility import check_limit, same_value
from evh.analysis.score_matrix import ScoreMatrix, found_worse, versus
from evh.analysis.view import Measure, Versus
from evh.phrases import counted
from evh.project.goals import Axis, Goal
from evh.records.rows import USAGE_MEASURES

Verdict = Literal["pass", "regression", "undecided"]
DEFAULT_THRESHOLD = 0.1


class AxisCheck(Struct, kw_only=True):
    measure: str
    verdict: Verdict
    reasons: list[str]
    reference: Measure
    candidate: Measure
    test: Versus


def gating_axes(goal: Goal) -> list[Axis]:
    """Cost, seconds and tokens are noisy, so they gate only where the goal says how much."""
    return [
        axis
        for axis in goal.axes
        if axis.measure not in USAGE_MEASURES
        or axis.limit is not None
        or axis.threshold is not None
    ]


class Pairing:
    def __init__(
        self,
        candidate: ArmScores,
        reference: ArmScores,
        baseline: ArmScores | None,
        new_items: Collection[str],
    ) -> None:
        """`new_items` joined the dataset after the reference, which so cannot have them."""
        self._matrix = ScoreMatrix(
            [candidate, reference, *filter(None, [baseline])], less=new_items
        )
        self._pair = ScoreMatrix([candidate, reference], less=new_items)
        self._whole = ScoreMatrix([candidate, reference]) if new_items else None

    def check(self, axis: Axis) -> AxisCheck:
        pair, (candidate, reference) = self._pair, self._pair.arms
        found = AxisCheck(
            measure=axis.measure,
            verdict="undecided",
            reasons=[],
            reference=pair.measure(reference, axis),
            candidate=pair.measure(candidate, axis),
            test=versus(pair.paired(candidate, reference, axis), axis),
        )
        if self._whole:  # A gap on a new item is a gap all the same.
            whole = self._whole.measure(self._whole.arms[0], axis)
            found.candidate.unscored, found.candidate.partial = whole.unscored, whole.partial
        found.reasons = _doubts(found)
        if not found.reasons:
            found.reasons = self._regressions(axis, found)
            found.verdict = "regression" if found.reasons else "pass"
        return found

    def _regressions(self, axis: Axis, found: AxisCheck) -> list[str]:
        is_usage = axis.measure in USAGE_MEASURES
        threshold = axis.threshold if axis.threshold is not None or is_usage else DEFAULT_THRESHOLD
        worse_by = -axis.sign * (found.test.difference or 0)
        reasons = []
        if threshold is not None and worse_by > threshold and not same_value(worse_by, threshold):
            reasons.append(f"worse by {worse_by:.3g}, and the threshold is {threshold:g}")
        if not is_usage and found_worse(found.test, axis):
            reasons.append(f"the paired test finds it worse (p = {found.test.p:.2g})")
        candidate, reference, *_ = self._matrix.arms
        kept_before = self._keeps_limit(reference, found.reference, axis)
        if kept_before and not self._keeps_limit(candidate, found.candidate, axis):
            limit = "the baseline" if axis.limit == "baseline" else f"{axis.limit:g}"
            reasons.append(f"it newly breaks its limit, {limit}")
        return reasons

    def _keeps_limit(self, side: ArmScores, measure: Measure, axis: Axis) -> bool:
        arms = self._matrix.arms
        baseline = arms[2] if len(arms) > 2 else None
        check = check_limit(self._matrix, side, measure.value, axis, baseline)
        return check is None or check.within


def _doubts(found: AxisCheck) -> list[str]:
    """A null is never approval."""
    doubts = []
    for side, measure in (("the arm", found.candidate), ("its reference", found.reference)):
        if measure.value is None:
            doubts.append(f"{side} has no value for it")
        elif gaps := measure.unscored + measure.partial:
            doubts.append(f"{side} has {counted(gaps, 'gap')}")
    if not doubts and found.test.difference is None:
        doubts.append("the two share no scored item")
    return doubts
