"""What a command has spent, and whether it can afford another call."""

from evh import findings
from evh.findings import Finding
from evh.records.rows import Call


class Budget:
    def __init__(self, limit: float | None = None) -> None:
        self._limit = limit
        self.spent = 0.0
        self._priced = 0
        self._unpriced = 0

    def add(self, call: Call, *, answered: bool) -> None:
        if call.cost_usd is not None:
            self.spent += call.cost_usd
            self._priced += 1
        elif answered:
            self._unpriced += 1

    def allows(self, in_flight: int) -> bool:
        """Calls in flight, and the next, count at the mean cost. The first call goes alone."""
        if self._limit is None:
            return True
        if self._unpriced or not self._priced:
            return not (self._unpriced or in_flight) and self._limit > 0
        return self.spent * (1 + (in_flight + 1) / self._priced) <= self._limit * (1 + 1e-9)

    @property
    def total(self) -> float | None:
        """None where nothing was bought, or where some call's cost is unknown."""
        return self.spent if self._priced and not self._unpriced else None

    def words(self) -> str:
        if not self._priced:
            return ""
        return f"${self.spent:,.4f}" + (
            f" and {self._unpriced:,} of unknown cost" if self._unpriced else ""
        )

    def why_stopped(self) -> Finding:
        if self._unpriced:
            message = "stopped, since a call's cost is unknown and the budget could not be kept"
            fix = "add the model to [prices] in the goal file, or report the cost with evh.Output"
            return Finding(findings.UNKNOWN_COST, message, fix)
        message = (
            f"stopped at ${self.spent:,.4f}, as the next call would pass the budget of "
            f"${self._limit:g}"
        )
        return Finding(findings.BUDGET, message, "run the same command again to go on from there")
