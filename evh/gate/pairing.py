"""Which run each arm is held against, when arms may have come, left or been retired."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

from evh import findings
from evh.analysis.leaderboard import Leaderboard, build_leaderboard
from evh.analysis.lookup import results_of
from evh.analysis.reader import Reader
from evh.analysis.selection import Selection, is_retired, select_goal
from evh.errors import EvhError
from evh.findings import Finding
from evh.gate.base import Base
from evh.gate.result import HeldAs
from evh.phrases import command, listed
from evh.project.renamed_project import RenamedProject
from evh.records.runs import Run
from evh.store.entry import Entry


class Pair(NamedTuple):
    arm: str
    reference: Entry[Run]
    held_as: HeldAs


class Pairing:
    """The pairs for a gate against a revision, and the arms that are in none."""

    def __init__(
        self, leaderboard: Leaderboard, base: Base, only: str | None, attempted: Collection[str]
    ) -> None:
        """`attempted` are the arms with an attempt that waits in the journal."""
        self._attempted = attempted
        self._now, self._base, self._only = leaderboard, base, only
        self._reader, self._goal = leaderboard.reader, leaderboard.reader.goal
        self._then = select_goal(base.ledger, base.goal.dataset)
        self._runs, self._earlier = leaderboard.selection.runs, self._then.runs
        self.refusals: list[Finding] = []
        self.unrun: list[str] = []
        """Arms that have something to be held against, and no run."""
        self._dropped = [arm for arm, run in self._earlier.items() if run.record.dropped]
        """Arms that have no whole run at the base, since a race dropped them."""
        self.pairs = [
            pair
            for pair in self._pairs()
            if only in (None, pair.arm, pair.reference.record.arm)
            if not pair.reference.record.dropped
        ]

    def unpaired(self) -> dict[str, list[str]]:
        """The arms that are held against nothing, by the reason."""
        paired = {name for pair in self.pairs for name in (pair.arm, pair.reference.record.arm)}
        retired = [arm for arm in self._earlier if self._is_retired(arm)]
        unrun = (a for a in self._goal.arms if a not in self._runs and not self._is_retired(a))
        reasons = {
            "new, with no earlier run": self._new,
            "dropped from a race at the base, so with no whole run to be held against": [
                arm for arm in self._dropped if arm in self._runs and arm not in paired
            ],
            "never run": [arm for arm in unrun if arm not in self.unrun],
            "no longer in the goal file": [a for a in self._left if a not in (*paired, *retired)],
            "retired by this change": [arm for arm in retired if not self._was_run(arm)],
            "run again, and then retired": [arm for arm in retired if self._was_run(arm)],
        }
        return {why: wanted for why, arms in reasons.items() if (wanted := self._wanted(arms))}

    def notes(self) -> Iterator[Finding]:
        name = self._goal.name
        if new := self._wanted(self._new):
            fix = "none is needed"
            if self._now.baseline:
                fix = command("gate", "--goal", name, "--arm", new[0])
            message = f"{name}: not gated, having no earlier run: {listed(new)}"
            yield Finding(findings.NEW_ARM, message, fix)
        if gone := self._wanted([arm for arm in self._left if not self._is_retired(arm)]):
            message = f"{name}: no longer in the goal file, so not run again: {listed(gone)}"
            fix = command("retire", "--goal", name, "--arm", gone[0], "--why", "TEXT")
            yield Finding(findings.ARM_GONE, message, fix)

    @property
    def unreplaced(self) -> list[str]:
        """The arms that were given up, and have no one successor."""
        replaced = [pair.reference.record.arm for pair in self.pairs if pair.held_as == "successor"]
        return [arm for arm in self._given_up if arm not in replaced]

    @cached_property
    def in_use(self) -> Leaderboard:
        """Of the arms that can be chosen now. A renamed one that is not run has its old name."""
        return _of_arms_in_use(self._reader, self._now.selection, list(self._renamed.values()))

    @cached_property
    def in_use_then(self) -> Leaderboard:
        assert self._base.project
        return _of_arms_in_use(Reader(self._base.project, self._base.goal), self._then)

    def _pairs(self) -> list[Pair]:
        kept = [arm for arm in self._earlier if not self._is_retired(arm)]
        self._require_runs([arm for arm in kept if arm not in (*self._left, *self._dropped)])
        pairs = [Pair(arm, self._earlier[arm], "itself") for arm in kept if arm in self._runs]
        if successors := list(self._successors()):
            # An arm that came or left has nothing to show against itself, unless it was run.
            moot = [arm for arm in (*self._left, *self._came) if not self._was_run(arm)]
            pairs = [pair for pair in pairs if pair.arm not in moot] + successors
        pairs += self._across_renames()
        unique: dict[tuple[str, str], Pair] = {}
        for pair in pairs:
            unique.setdefault((pair.arm, pair.reference.id), pair)
        return list(unique.values())

    def _across_renames(self) -> Iterator[Pair]:
        """A run of the base also binds the arm that has its name now, whatever `was` says."""
        then = self._base.project
        if not isinstance(then, RenamedProject) or not (old := then.old_name_of(self._goal.name)):
            return
        in_use = {*self._goal.arms, *_in_use(self._reader, self._now.selection)}
        for name, named in results_of(then.as_named, old, self._goal.dataset).items():
            run = self._base.ledger.get(named.id, Run) or named
            # Two arms of the base can have become one, by renames on merged branches.
            for arm in dict.fromkeys([name, run.record.arm]):
                if self._earlier.get(arm) is run or arm not in in_use or self._is_retired(arm):
                    continue
                self._require_runs([arm] if arm not in self.unrun else [])
                if arm in self._runs:
                    yield Pair(arm, run, "successor")

    def _successors(self) -> Iterator[Pair]:
        """Pairs for the arms that replace one that the base had."""
        if not self._given_up or not (self._left or self._best_then in self._given_up):
            return
        unrun = [arm for arm in self._came if arm not in self._runs]
        self._require_runs([arm for arm in unrun if arm not in self._renamed])
        if len(self._renamed) < len(unrun):
            return
        one_for_one = len(self._left) == len(self._came) == 1 and not unrun
        if self._left and len(self._came) == 1 and not unrun:
            yield Pair(self._came[0], self._earlier[self._best_that_left], "successor")
            if one_for_one and self._given_up == self._left:
                return
        before = self._best_then
        reshuffled = self._left and self._came and not one_for_one
        if before is None or not (reshuffled or before in self._given_up):
            return
        best = _recommended(self.in_use)
        if best is not None:
            yield Pair(best, self._earlier[before], "itself" if best == before else "recommended")
        elif self._is_retired(before):
            message = f"{self._goal.name}: {before} changed and is retired, and no arm is left"
            fix = "to give it up, retire it in a change that does nothing else to it"
            self.refusals.append(Finding(findings.MISSING_RUN, message, fix))

    @cached_property
    def _left(self) -> list[str]:
        """Arms with a run at the base that have left the goal file, and are not imported now."""
        still = {*self._goal.arms, *_in_use(self._reader, self._now.selection)}
        return [arm for arm in self._earlier if arm in self._base.goal.arms and arm not in still]

    @cached_property
    def _came(self) -> list[str]:
        """Arms that have their first run, or that joined the goal file, run or not."""
        in_use = _in_use(self._reader, self._now.selection)
        imported = (arm for arm, run in self._earlier.items() if _is_imported(run))
        known = {*self._base.goal.arms, *imported}
        came = [arm for arm in self._goal.arms if arm not in known]
        came += (arm for arm in in_use if arm not in self._earlier and arm not in came)
        return [arm for arm in came if not self._is_retired(arm)]

    @property
    def _new(self) -> list[str]:
        paired = {pair.arm for pair in self.pairs}
        return [
            a for a in self._runs if a not in paired and (a not in self._earlier or a in self._came)
        ]

    @cached_property
    def _given_up(self) -> list[str]:
        """Arms that left the goal file, and retired arms that were also changed or replaced."""
        retired = [arm for arm in self._earlier if self._is_retired(arm)]
        if not retired:
            return self._left
        # A successor counts even if it was retired in its turn.
        tried = (arm for arm in self._now.selection.retired if arm not in self._earlier)
        replaced = self._came or any(map(self._was_run, tried))
        return [
            arm
            for arm in self._earlier
            if ((replaced or self._has_changed(arm)) if arm in retired else arm in self._left)
        ]

    @cached_property
    def _best_then(self) -> str | None:
        return _recommended(self.in_use_then)

    @property
    def _best_that_left(self) -> str:
        """Tidying losers away must not hide which arm a new one takes over from."""
        if len(self._left) == 1:
            return self._left[0]
        best_first = [self._best_then, *(arm.arm for arm in self.in_use_then.view.arms)]
        return next(arm for arm in [*best_first, *self._left] if arm and arm in self._left)

    @cached_property
    def _renamed(self) -> dict[str, str]:
        unrun = (arm for arm in self._came if arm not in self._runs)
        return {arm: old for arm in unrun if (old := self._former_name(arm))}

    def _require_runs(self, arms: list[str]) -> None:
        self.unrun += self._wanted([arm for arm in arms if arm not in self._runs])

    def _former_name(self, arm: str) -> str | None:
        """The old name of a renamed arm: one that left, and was run with the same set-up."""
        state, runs = self._reader.instruments.of(arm), self._runs
        left = (old for old in self._left if old in runs)
        return next((old for old in left if not state.changes_since(runs[old])), None)

    def _was_run(self, arm: str) -> bool:
        return arm in self._attempted or bool(self._new_runs(arm))

    def _new_runs(self, arm: str) -> list[Run]:
        runs = (run for run in self._reader.ledger.of(Run) if run.id not in self._base.ledger.by_id)
        return [run.record for run in runs if (run.record.arm, run.record.role) == (arm, "result")]

    def _has_changed(self, arm: str) -> bool:
        """Whether it gave other outputs than at the base, or may if it is run."""
        before = self._earlier[arm]
        if arm in self._attempted:
            return True
        if runs := self._new_runs(arm):
            return any(
                r.fingerprint != before.record.fingerprint or not r.has_outputs for r in runs
            )
        if arm not in self._goal.arms or _is_imported(before):
            return False
        try:
            return bool(self._reader.instruments.of(arm).changes_since(before))
        except EvhError:  # Its files went with it.
            return False

    def _is_retired(self, arm: str) -> bool:
        return is_retired(self._reader.ledger, arm)

    def _wanted(self, arms: list[str]) -> list[str]:
        return [arm for arm in arms if self._only in (None, arm)]


def _is_imported(run: Entry[Run]) -> bool:
    return run.record.instrument.kind == "import"


def _in_use(reader: Reader, selection: Selection) -> dict[str, Entry[Run]]:
    """A view still shows an arm that has left the goal file, but nobody can run it."""
    runs = selection.runs.items()
    return {arm: run for arm, run in runs if arm in reader.goal.arms or _is_imported(run)}


def _of_arms_in_use(reader: Reader, selection: Selection, also: Sequence[str] = ()) -> Leaderboard:
    runs = _in_use(reader, selection) | {arm: selection.runs[arm] for arm in also}
    return build_leaderboard(reader, replace(selection, runs=runs))


def _recommended(leaderboard: Leaderboard) -> str | None:
    """Where no arm is eligible, the best of them."""
    view = leaderboard.view
    return view.decision.recommendation or next((arm.arm for arm in view.arms), None)
