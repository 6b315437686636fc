"""The two rules. `threshold` passes unless a drop is found; `evidence`, only if it is ruled out."""

from collections.abc import Sequence

from evh import findings, stats
from evh.analysis.eligibility import same_value
from evh.analysis.score_matrix import found_worse, worse_p
from evh.gate.comparison import Comparison
from evh.gate.result import ArmCheck, AxisCheck, Verdict
from evh.phrases import counted
from evh.project.goals import Axis, Goal
from evh.records.rows import USAGE_MEASURES
from evh.stats import ALPHA


def gating_axes(goal: Goal) -> list[Axis]:
    """Cost, seconds and tokens are noisy, so they gate only where the goal says how much."""
    return [
        axis
        for axis in goal.axes
        if axis.measure not in USAGE_MEASURES
        or axis.limit is not None
        or axis.threshold is not None
    ]


def check_axis(comparison: Comparison, axis: Axis, goal: Goal) -> AxisCheck:
    """Under `evidence` the verdict is not final until `correct` has seen all the checks."""
    found = comparison.measure(axis)
    lacking = comparison.unlabelled(axis) if axis.corrected else {}
    if lacking and found.candidate.n and found.reference.n:
        found.code = findings.TOO_FEW_LABELS
        found.candidate.labels_needed = lacking.get("the arm", 0)
        found.reasons = [
            f"{side} needs {counted(count, 'more random label')}"
            if count
            else f"{side} has no corrected value"
            for side, count in lacking.items()
        ]
        return found
    if gaps := _gaps(found):
        found.reasons, found.code = gaps, findings.GAPS
        return found
    unchanged = comparison.unchanged and not (found.test.wins or found.test.losses)
    if axis.measure not in USAGE_MEASURES and not unchanged:
        found.p_worse = worse_p(found.test, axis)
    by_evidence = goal.gate.rule == "evidence"
    found.reasons = (_shown_drops if by_evidence else _drops)(found, axis)
    if found.breaks_limit:
        limit = "the baseline" if axis.limit == "baseline" else f"{axis.limit:g}"
        found.reasons.append(f"it newly breaks its limit, {limit}")
    found.verdict = "regression" if found.reasons else "pass"
    if by_evidence and not found.reasons and not unchanged:
        _require_evidence(found, axis, comparison)
    return found


def correct(checks: Sequence[AxisCheck], rule: str, tests: int = 0) -> None:
    """Correct the one-sided tests for their number, which is at least `tests`.

    Under `evidence`, each that still finds the arm worse is a regression.
    """
    tested = [(check, p) for check in checks if (p := check.p_worse) is not None]
    ps = [p for _, p in tested] + [1.0] * (tests - len(tested))
    for (check, _), p in zip(tested, stats.holm(ps), strict=False):
        check.p_worse = p
        if rule == "evidence" and p < ALPHA:
            earlier = check.reasons if check.verdict == "regression" else []
            over = f" over {len(ps):,} tests" if len(ps) > 1 else ""
            check.reasons = [f"the one-sided test finds it worse (p = {p:.2g}{over})", *earlier]
            check.verdict, check.code = "regression", None
            check.items_needed = check.repeats_needed = None


def verdict_on(axes: Sequence[AxisCheck]) -> Verdict:
    """With a gap on one axis, an arm's numbers on the others are no firm ground either."""
    if not axes or any(axis.code == findings.GAPS for axis in axes):
        return "undecided"
    verdicts = {axis.verdict for axis in axes}
    if "regression" in verdicts:
        return "regression"
    return "undecided" if "undecided" in verdicts else "pass"


def may_be_noise(check: ArmCheck) -> bool:
    """Whether it fails by `threshold` on nothing that a corrected test would confirm."""
    failed = (axis for axis in check.axes if axis.verdict == "regression")
    return (check.rule, check.verdict) == ("threshold", "regression") and all(
        not axis.breaks_limit and axis.p_worse is not None and axis.p_worse >= ALPHA
        for axis in failed
    )


def _gaps(found: AxisCheck) -> list[str]:
    """A null is never approval."""
    reasons = []
    for side, measure in (("the arm", found.candidate), ("its reference", found.reference)):
        if measure.value is None:
            reasons.append(f"{side} has no value for it")
        elif gaps := measure.unscored + measure.partial:
            reasons.append(f"{side} has {counted(gaps, 'gap')}")
    if not reasons and found.test.difference is None:
        reasons.append("the two share no scored item")
    return reasons


def _drops(found: AxisCheck, axis: Axis) -> list[str]:
    reasons, drop = [], _worse_by(found, axis)
    if found.threshold is not None and _exceeds(drop, found.threshold):
        reasons.append(f"worse by {drop:.3g}, and the threshold is {found.threshold:g}")
    if axis.measure not in USAGE_MEASURES and found_worse(found.test, axis):
        reasons.append(f"the paired test finds it worse (p = {found.test.p:.2g})")
    return reasons


def _shown_drops(found: AxisCheck, axis: Axis) -> list[str]:
    """Cost and time are never quite the same twice, so only a rise past `threshold` counts."""
    if axis.measure in USAGE_MEASURES and found.threshold is not None and found.test.ci:
        least = min(-axis.sign * end for end in found.test.ci)
        if _exceeds(least, found.threshold):
            return [f"worse by at least {least:.3g}, and the threshold is {found.threshold:g}"]
    return []


def _require_evidence(found: AxisCheck, axis: Axis, comparison: Comparison) -> None:
    threshold, could_miss = found.threshold, found.could_miss
    if threshold is None or (could_miss is not None and not _exceeds(could_miss, threshold)):
        return
    drop = "any drop" if could_miss is None else f"a drop of {could_miss:.3g}"
    unit = "labelled item" if axis.corrected else "item"
    items = counted(found.test.n, f"{unit} leaves", f"{unit}s leave")
    found.verdict, found.code = "undecided", findings.TOO_FEW_ITEMS
    found.reasons = [f"{items} {drop} open, and the threshold is {threshold:g}"]
    # It is settled by telling the difference from the threshold or from 0, whichever is easier.
    seen = _worse_by(found, axis)
    gap = max(threshold - seen, seen)
    if plan := comparison.plan(axis, gap) if gap > 0 else None:
        found.items_needed = max(plan.items, found.test.n + 1)
        found.repeats_needed = plan.repeats


def _worse_by(found: AxisCheck, axis: Axis) -> float:
    return -axis.sign * (found.test.difference or 0)


def _exceeds(value: float, threshold: float) -> bool:
    return value > threshold and not same_value(value, threshold)
