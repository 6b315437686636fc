"""What each part counts for in a suite's score, and the axis that the score makes."""

from collections.abc import Mapping, Sequence
from math import ceil, fsum, log10
from typing import NamedTuple

from msgspec.structs import replace

from evh import findings, stats
from evh.analysis.leaderboard import Leaderboard
from evh.analysis.score_matrix import ScoreMatrix
from evh.errors import EvhError
from evh.project.goals import Axis, GateSettings, Goal
from evh.project.suites import Part, Suite
from evh.records.rows import USAGE_MEASURES

SCORE = "score"


class Term(NamedTuple):
    """One part of the sum. Its deciding values count as `offset + slope * value`."""

    goal: Goal
    weight: float
    """Over all parts, these add up to 1."""
    offset: float = 0
    slope: float = 1

    @property
    def sign(self) -> int:
        """Times what a value counts as, this makes more better."""
        return self.goal.deciding.sign if self.slope > 0 else -self.goal.deciding.sign


def terms_of(suite: Suite, parts: Mapping[str, Leaderboard]) -> list[Term]:
    """Shares count from 0 to 1, the higher the better. Other scores count as they are, if alike."""
    total, terms, unscaled = fsum(part.weight for part in suite.part), [], []
    for part in suite.part:
        goal, matrix = parts[part.goal].reader.goal, parts[part.goal].matrix
        check_mean(suite, goal)
        term = Term(goal, part.weight / total)
        if scale := _scale_of(suite, part, goal.deciding, matrix):
            worst, best = scale[:: goal.deciding.sign]
            term = term._replace(offset=worst / (worst - best), slope=1 / (best - worst))
        else:
            unscaled.append(part.goal)
        terms.append(term)
    if scored := [name for name in unscaled if _range(parts[name])]:
        for part in suite.part:
            if part.goal not in unscaled or not _are_alike(parts[scored[0]], parts[part.goal]):
                raise _different_scales(suite, parts[scored[0]], parts[part.goal])
    return terms


def check_mean(suite: Suite, goal: Goal) -> None:
    """A suite's interval and tests rest on one number for each item."""
    axis = goal.deciding
    if axis.corrected:
        what, instead = f"{axis.key} as corrected by labels", "without `corrected`"
    elif not stats.aggregate_named(axis.aggregate).is_mean:
        what, instead = f"the {axis.aggregate} of {axis.measure}", "with a mean, pass@k or pass^k"
    else:
        return
    message = f"{suite.path}: a suite averages items' scores, and {goal.name} decides on {what}"
    fix = f"in {goal.path}, let an axis {instead} decide; a `limit` on this one holds in the suite"
    raise EvhError(findings.BAD_SUITE, message, fix)


def suite_goal(suite: Suite, terms: Sequence[Term], weights: Mapping[str, float]) -> Goal:
    """The suite as one goal, whose rules follow from its parts'. `weights` are its groups'."""
    score = Axis(
        measure=SCORE,
        better="lower" if all(term.sign < 0 for term in terms) else "higher",
        margin=summed(terms, [term.goal.deciding.margin for term in terms]),
        average_over="part",
        weights=dict(weights),
    )
    usage = (
        replace(score, measure=axis.measure, better=axis.better, margin=None)
        for axis in terms[0].goal.axes[1:]
        if axis.key in USAGE_MEASURES
        if all(axis.key in (each.key for each in term.goal.axes) for term in terms)
    )
    by_evidence = all(term.goal.gate.rule == "evidence" for term in terms)
    return Goal(
        name=suite.name,
        path=suite.path,
        question=suite.question,
        dataset="",
        min_coverage=min(term.goal.min_coverage for term in terms),
        gate=GateSettings(rule="evidence" if by_evidence else "threshold"),
        axis=(score, *usage),
    )


def summed(terms: Sequence[Term], amounts: Sequence[float | None]) -> float | None:
    """What a difference in each part makes of the score. None if one is not known."""
    if None in amounts:
        return None
    each = zip(terms, amounts, strict=True)
    total = fsum(term.weight * abs(term.slope) * (amount or 0) for term, amount in each)
    return float(f"{total / fsum(term.weight for term in terms):.12g}")


def is_share(axis: Axis, matrix: ScoreMatrix) -> bool:
    """Whether it has scores, all from 0 to 1."""
    return matrix.is_share(axis) and matrix.value_range(axis) is not None


def _scale_of(suite: Suite, part: Part, axis: Axis, matrix: ScoreMatrix) -> stats.Interval | None:
    if part.scale is None:
        return (0, 1) if is_share(axis, matrix) else None
    low, high = matrix.value_range(axis) or part.scale
    if low < part.scale[0] or high > part.scale[1]:
        message = (
            f"{suite.path}: the `scale` of {part.goal} is {part.scale[0]:g} to {part.scale[1]:g}, "
            f"and its {axis.measure} runs from {low:g} to {high:g}"
        )
        fix = "give the lowest and the highest score that the goal can give"
        raise EvhError(findings.DIFFERENT_SCALES, message, fix)
    return part.scale


def _range(part: Leaderboard) -> stats.Interval | None:
    return part.matrix.value_range(part.reader.goal.deciding)


def _are_alike(one: Leaderboard, other: Leaderboard) -> bool:
    first, second = one.reader.goal.deciding, other.reader.goal.deciding
    if (first.measure, first.sign) != (second.measure, second.sign):
        return False
    tops = {_likely_top(max(map(abs, ends))) for ends in map(_range, (one, other)) if ends}
    return first.measure in USAGE_MEASURES or len(tops) == 1


def _likely_top(largest: float) -> float:
    """Scales usually end at 5, or at a power of ten."""
    return 5 if largest <= 5 else 10 ** ceil(log10(largest))


def _different_scales(suite: Suite, *parts: Leaderboard) -> EvhError:
    def described(part: Leaderboard) -> str:
        axis, ends = part.reader.goal.deciding, _range(part)
        seen = f"from {ends[0]:g} to {ends[1]:g}" if ends else "with no score yet"
        return f"{part.view.goal} has {axis.measure} {seen} ({axis.direction} is better)"

    message = f"{suite.path}: the parts are on different scales: {', '.join(map(described, parts))}"
    fix = (
        f"under the [[part]] of {parts[0].view.goal}, and of each other that is no share, write "
        "the lowest and the highest score that it can give, such as scale = [1, 10]"
    )
    return EvhError(findings.DIFFERENT_SCALES, message, fix)
