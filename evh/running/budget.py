"""What a command has spent, and whether it can afford another call."""

from collections import defaultdict
from dataclasses import dataclass

from evh import findings
from evh.findings import Finding


@dataclass
class _Account:
    """The calls of one arm, or of the judge, or for embeddings. Their costs are alike."""

    spent: float = 0
    dearest: float = 0
    priced: int = 0
    unpriced: int = 0
    lost: int = 0
    """Calls that timed out or broke off. They may be billed, and did not say for how much."""


class Budget:
    def __init__(self, limit: float | None = None) -> None:
        self._limit = limit
        self._goal = ""
        self._accounts: dict[tuple[str, str], _Account] = defaultdict(_Account)
        self._current = self._accounts["", ""]
        self._all = _Account()

    def enter(self, goal: str) -> None:
        """An arm's calls on one goal say little of what they cost on the next."""
        self._goal = goal

    def begin(self, label: str) -> None:
        """What the next calls are for. Cheap embeddings must not make a judge look cheap."""
        self._current = self._accounts[self._goal, label]

    def add(self, cost: float | None) -> None:
        """A call that was answered."""
        for account in (self._current, self._all):
            account.spent += cost or 0
            account.dearest = max(account.dearest, cost or 0)
            account.priced += cost is not None
            account.unpriced += cost is None

    def add_lost(self, calls: int = 1) -> None:
        """-1 takes back a call whose answer came after all."""
        self._current.lost += calls
        self._all.lost += calls

    def allows(self, in_flight: int) -> bool:
        """Calls in flight, and the next, count at the mean cost. The first call goes alone."""
        if self._limit is None:
            return True
        if self._is_unknown or self._limit == 0 or (in_flight and not self._current.priced):
            return False
        like = self._current if self._current.priced else self._all
        coming = (in_flight + 1) * like.spent / (like.priced or 1)
        return self._committed + coming <= self._limit * (1 + 1e-9)

    @property
    def total(self) -> float | None:
        """None where nothing was paid for, or where some call's cost is unknown."""
        calls = self._all
        return calls.spent if calls.priced and not (calls.unpriced or calls.lost) else None

    def words(self) -> str:
        if not self._all.priced:
            return ""
        unknown = self._all.unpriced + self._all.lost
        return f"${self._all.spent:,.4f}" + (f" and {unknown:,} of unknown cost" if unknown else "")

    def why_stopped(self) -> Finding:
        if self._all.unpriced:
            message = "stopped, since a call's cost is unknown and the budget could not be kept"
            fix = "add the model to [prices] in the goal file, or report the cost with evh.Output"
            return Finding(findings.UNKNOWN_COST, message, fix)
        if self._is_unknown:
            message = (
                "stopped, since the first call timed out or broke off, so that its cost is unknown "
                "and the budget could not be kept"
            )
            fix = "run the same command again, with a longer --timeout if the calls are slow"
            return Finding(findings.UNKNOWN_COST, message, fix)
        message = f"stopped at ${self._all.spent:,.4f}"
        if self._all.lost:
            lost = self._committed - self._all.spent
            message += f" and about ${lost:,.4f} for calls that timed out or broke off"
        message += f", as the next call would pass the budget of ${self._limit:g}"
        return Finding(findings.BUDGET, message, "run the same command again to go on from there")

    @property
    def _is_unknown(self) -> bool:
        return any(a.unpriced or (a.lost and not a.priced) for a in self._accounts.values())

    @property
    def _committed(self) -> float:
        """A lost call is likely a long one, so it counts as the dearest of its kind."""
        return sum(each.spent + each.lost * each.dearest for each in self._accounts.values())
