"""The checks of one goal's pairs, which the suites that it is a part of build on."""

from collections.abc import Mapping, Sequence

from evh.analysis.leaderboard import Leaderboard
from evh.gate import blockers
from evh.gate.arm_check import ArmGate
from evh.gate.base import Base
from evh.gate.pairing import Pair, Pairing
from evh.gate.result import Gate
from evh.gate.rules import gating_axes
from evh.store.journal import Attempt


class GoalChecks:
    """Adds each pair's check to the gate's reply, once, however many suites ask for it."""

    def __init__(
        self,
        reply: Gate,
        leaderboard: Leaderboard,
        base: Base,
        pairing: Pairing | None,
        pairs: Sequence[Pair],
        attempts: Mapping[str, Attempt],
    ) -> None:
        self.leaderboard, self.base, self.pairing, self.pairs = leaderboard, base, pairing, pairs
        self._reply, self._attempts = reply, attempts
        self._made: dict[tuple[str, str], ArmGate | None] = {}
        self.checks = [made.found for made in map(self.of, pairs) if made]

    def of(self, pair: Pair) -> ArmGate | None:
        """None where the reference cannot be read."""
        key = pair.arm, pair.reference.id
        if key not in self._made:
            self._made[key] = None
            if missing := list(blockers.of_reference(pair.reference, self.base)):
                self._reply.refusals += missing
            else:
                tests = len(self.pairs) * len(gating_axes(self.leaderboard.reader.goal))
                made = self._made[key] = ArmGate(self.leaderboard, self.base, pair, tests)
                self._reply.checks.append(made.check(self._attempts.get(pair.arm)))
        return self._made[key]
