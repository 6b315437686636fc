"""What a race is decided on: each goal's weight, scale and axes."""

from collections.abc import Sequence
from typing import NamedTuple

from evh import findings
from evh.analysis.warnings.drops import can_race_on
from evh.errors import EvhError
from evh.project.goals import Goal
from evh.records.rows import USAGE_MEASURES


class RacedGoal(NamedTuple):
    goal: Goal
    arms: Sequence[str]
    """Those that may be called. Other arms' stored outputs take part too."""
    weight: float = 1
    scale: tuple[float, float] = (0, 1)
    """The lowest and the highest value that the deciding measure can have."""
    suite: str | None = None
    """The suite on whose score the race is, if this goal is a part of it."""

    def merit(self, value: float) -> float:
        """From 0 for the worst value to 1 for the best."""
        worst, best = self.scale[:: self.goal.deciding.sign]
        return (value - worst) / (best - worst)

    def check_axes(self) -> None:
        goal, axis = self.goal, self.goal.deciding
        if not can_race_on(axis):
            what = f"the {axis.aggregate} of {axis.measure}"
            if axis.corrected:
                what = f"{axis.key} as corrected by labels, which new outputs do not have"
            elif axis.measure in USAGE_MEASURES:
                what = f"{axis.measure}, which has no upper end"
            message = f"a race needs a mean from 0 to 1, and {goal.name} decides on {what}"
            fix = f"drop --race, or let such a mean decide in {goal.path}"
            raise EvhError(findings.CANNOT_RACE, message, fix)
        if unknown := next((a for a in goal.axes if a.corrected and a.limit is not None), None):
            message = (
                f"only an arm that keeps its limits may drop another, and that of {unknown.key} "
                f"in {goal.name} rests on labels, which new outputs do not have"
            )
            raise EvhError(findings.CANNOT_RACE, message, "drop --race")

    def check_value(self, arm: str, item: str, value: float) -> None:
        (low, high), goal = self.scale, self.goal
        if not low <= value <= high:
            message = (
                f"a race needs a mean from {low:g} to {high:g}, and in {goal.name} {arm} has a "
                f"{goal.deciding.measure} of {value:g} on item {item}"
            )
            rescale = (
                f"give its [[part]] in {self.suite} the whole `scale`, such as scale = [1, 10]"
                if self.suite
                else "have the scorer divide by the highest score"
            )
            fix = f"{rescale}, or drop --race; either way, no output is paid for again"
            raise EvhError(findings.CANNOT_RACE, message, fix)
