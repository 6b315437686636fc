"""Whether a number that moved got better or worse, or only came to cover other items."""

from typing import Literal

from msgspec import Struct

from evh import findings
from evh.analysis.arm_scores import ArmScores
from evh.analysis.eligibility import same_value
from evh.analysis.score_matrix import ScoreMatrix
from evh.analysis.view import Measure, MeasureWarning
from evh.analysis.warnings.measures import lost_warning
from evh.project.goals import Axis

Direction = Literal["better", "worse", "same", "moved", "unclear"]

_MOST_LOST = 0.05
"""The share of its scored items that a number may lose, and still be called better."""


class Movement(Struct, kw_only=True):
    """What to make of the difference between two values of one measure."""

    direction: Direction
    """`moved` where neither way is the better; `unclear` where the warnings may be the cause."""
    warnings: list[MeasureWarning] = []
    shared: int | None = None
    """Where the two values cover different items: how many they have in common."""
    on_shared: float | None = None
    """The change on those items alone."""


def direction_of(before: float, after: float, sign: int | None) -> Direction:
    """`sign` is 1 where higher is better, -1 where lower is, and None where neither is."""
    if same_value(before, after):
        return "same"
    if sign is None:
        return "moved"
    return "better" if sign * (after - before) > 0 else "worse"


def movement(
    old: ArmScores, new: ArmScores, before: Measure, after: Measure, axis: Axis, sign: int | None
) -> Movement | None:
    """None where a side has no value."""
    if before.value is None or after.value is None:
        return None
    found = Movement(direction=direction_of(before.value, after.value, sign))
    doubtful = _judge_skips(before) != _judge_skips(after)
    if doubtful:
        found.warnings.append(MeasureWarning(findings.JUDGE_SKIPPED, "the judge's skips differ"))
    is_whole = before.n == after.n == len(old.inputs) and old.inputs == new.inputs
    if not is_whole:
        doubtful |= _rests_on_other_items(found, old, new, axis, after.value - before.value)
    if doubtful and found.direction != "same":
        found.direction = "unclear"
    return found


def _rests_on_other_items(
    found: Movement, old: ArmScores, new: ArmScores, axis: Axis, change: float
) -> bool:
    """Also tells `found` how the scored items of the two sides differ."""
    sides = [(ScoreMatrix([each]), each) for each in (old, new)]
    was, now = (matrix.column(each, axis) for matrix, each in sides)
    shared = [item for item in was if item in now and old.inputs[item] == new.inputs[item]]
    lost, gained = len(was) - len(shared), len(now) - len(shared)
    if not (lost or gained):
        return False
    found.warnings += [lost_warning(lost)] if lost else []
    found.warnings += [MeasureWarning("gained", f"{gained:,} newly scored")] if gained else []
    start, end = (matrix.value_on(each, axis, shared) for matrix, each in sides)
    found.shared = len(shared)
    found.on_shared = None if start is None or end is None else end - start
    # The items that both sides have must account for at least half of the change.
    is_borne_out = (found.on_shared or 0) * change >= change * change / 2
    return not is_borne_out or (found.direction == "better" and lost > _MOST_LOST * len(was))


def _judge_skips(measure: Measure) -> list[MeasureWarning]:
    return [each for each in measure.warnings if each.code == findings.JUDGE_SKIPPED]
