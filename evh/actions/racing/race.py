"""The race itself, on one goal or on a suite's score.

It keeps no state. It always starts from the first draw, and outputs that are stored or journalled
cost nothing, so the same command resumes it and a later one checks its drops again.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from evh import findings
from evh.actions.racing.display import RaceProgress
from evh.actions.racing.goal_race import GoalRace
from evh.actions.racing.strata import Key, strata_of
from evh.actions.run import DroppedArm, RaceResult
from evh.errors import EvhError
from evh.phrases import counted
from evh.running.arm_caller import PassCalls
from evh.running.budget import Budget
from evh.stats import racing

_MOST_WORKERS = 8
_LEAST_SAVING = 0.1
"""An arm that lacks a smaller share of its outputs is finished, since a whole run is worth more."""
_ITEMS_TO_SHOW_A_VALUE = 30


class Race:
    def __init__(
        self,
        goals: Sequence[GoalRace],
        budget: Budget,
        progress: RaceProgress,
        *,
        jobs: int | None,
    ) -> None:
        self._goals, self._budget, self._progress = goals, budget, progress
        self._arms = sorted({arm for goal in goals for arm in goal.arms})
        self._strata = strata_of([(goal.raced, goal.passes.dataset) for goal in goals])
        self._size = sum(len(goal.passes.dataset) for goal in goals)
        self._own_workers = min(_MOST_WORKERS, jobs - 1) if jobs else _MOST_WORKERS
        self._open: dict[PassCalls, str] = {}
        """The passes whose adapters stay loaded from step to step, with their arms."""
        self._dropped: dict[str, str] = {}
        """Each with the arm that gave the most evidence."""
        self._is_stopped = False

    def run(self) -> RaceResult:
        barred = self._ineligible()
        while True:
            try:
                self._drop_losers([arm for arm in self._arms if arm not in barred])
                self._finish_survivors()
            finally:
                self._close(self._arms)
                self._progress.end()
            if self._is_stopped:
                break
            self._store_survivors()
            # An arm may break a limit only by the end. Then its evidence must not have counted.
            known, barred = barred, barred | self._ineligible()
            if barred == known or not self._dropped:
                break
        for arm, by in self._dropped.items():
            for goal in self._goals:
                goal.store_dropped(arm, by)
        for goal in self._goals:
            for arm in self._left:
                goal.store_cut_short(arm)
        return self._result()

    @property
    def _left(self) -> list[str]:
        return [arm for arm in self._arms if arm not in self._dropped]

    def _drop_losers(self, may_count: Sequence[str]) -> None:
        self._dropped = {}
        bets = racing.Bets(self._arms, list(filter(self._is_worth_dropping, self._arms)))
        seen: dict[str, list[str]] = defaultdict(list)
        counting = set(may_count)
        for number, draws in enumerate(racing.steps_from(self._strata)):
            left, items = self._left, _by_goal(draws)
            if len(left) < 2 or not any(map(self._is_worth_dropping, left)):
                return
            if not self._take_step(left, items, is_first=number == 0):
                return
            for name, more in items.items():
                seen[name] += more
            self._require_values(seen)
            bets.settle({arm: self._scores(arm, draws) for arm in left})
            # A dropped arm goes on counting as it did when it left.
            counting = counting.difference(left).union(
                arm
                for arm in left
                if arm in may_count
                if all(goal.keeps_limits(arm, seen[goal.goal.name]) for goal in self._goals)
            )
            losers = bets.losers(left, counting)
            self._dropped |= {arm: by for arm, by in losers.items() if self._is_worth_dropping(arm)}
            self._close(self._dropped)

    def _take_step(
        self, arms: Sequence[str], items: Mapping[str, Sequence[str]], *, is_first: bool
    ) -> bool:
        """Get and score the arms' outputs. Returns whether the budget allowed that."""
        self._show_standings()
        for goal in self._goals:
            if own := items.get(goal.goal.name):
                # The first arm is scored alone, so that a wrong scale costs only its few calls.
                for some in (arms[:1], arms[1:]) if is_first else (arms,):
                    is_called = all(self._call(goal, arm, own) for arm in some)
                    if not (is_called and self._score(goal, some, own)):
                        self._is_stopped = True
                        return False
        return True

    def _call(self, goal: GoalRace, arm: str, items: Iterable[str]) -> bool:
        if arm not in goal.opened:
            return True
        calls, before = goal.opened[arm].calls, goal.calls_made(arm)
        self._budget.enter(goal.goal.name)
        if len(self._open) < self._own_workers:
            self._open[calls] = arm
        try:
            return calls.make(items, self._progress, own_worker=calls in self._open)
        finally:
            self._progress.called(goal.calls_made(arm) - before)
            if calls not in self._open:
                calls.close()

    def _score(self, goal: GoalRace, arms: Sequence[str], items: Sequence[str]) -> bool:
        """A judge that has stopped would leave only gaps, while every arm is paid for in full."""
        self._budget.enter(goal.goal.name)
        has_replies = goal.score(arms, items)
        if cause := goal.passes.judge_failure:
            fix = "fix that, then run the same command; it goes on from here"
            raise EvhError(cause.code, cause.message, fix)
        return has_replies or self._budget.allows(0)

    def _scores(self, arm: str, draws: Sequence[racing.Draw[Key]]) -> racing.Scores:
        merits = {goal.goal.name: goal.merits[arm] for goal in self._goals}
        skips_gaps = len(self._strata) == 1
        return racing.scores_on(
            draws, lambda key: merits[key[0]].get(key[1]), skips_gaps=skips_gaps
        )

    def _require_values(self, seen: Mapping[str, Sequence[str]]) -> None:
        for each in self._goals:
            goal, count = each.goal, len(seen[each.goal.name])
            if count >= _ITEMS_TO_SHOW_A_VALUE and each.arms and not any(each.merits.values()):
                message = (
                    f"a race needs values of {goal.deciding.measure}, and no arm of {goal.name} "
                    f"has one on the first {counted(count, 'item')}"
                    + (f"; the first gap is {each.gap}" if each.gap else "")
                )
                fix = f"fix the scorer or the `measure` in {goal.path}, then run the same command"
                raise EvhError(findings.CANNOT_RACE, message, fix)

    def _finish_survivors(self) -> None:
        self._show_standings()
        for arm in self._left:
            for goal in (each for each in self._goals if arm in each.opened):
                items = list(goal.passes.dataset.positions)
                self._is_stopped = self._is_stopped or not self._call(goal, arm, items)
                if goal.has_judge(arm) and not self._is_stopped:
                    self._is_stopped = not self._score(goal, [arm], items)
            self._close([arm])

    def _store_survivors(self) -> None:
        for goal in self._goals:
            self._budget.enter(goal.goal.name)
            for arm in self._left:
                goal.store(arm)
            goal.repeat(self._left)
            goal.read_store()

    def _ineligible(self) -> set[str]:
        return {a for a in self._left if not all(goal.may_be_eligible(a) for goal in self._goals)}

    def _is_worth_dropping(self, arm: str) -> bool:
        return self._lacking(arm) >= _LEAST_SAVING * self._size

    def _lacking(self, arm: str) -> int:
        return sum(goal.lacking(arm) for goal in self._goals)

    def _calls_made(self) -> int:
        return sum(goal.calls_made(arm) for goal in self._goals for arm in self._arms)

    def _close(self, arms: Iterable[str]) -> None:
        names = set(arms)
        for calls in [calls for calls, arm in self._open.items() if arm in names]:
            del self._open[calls]
            calls.close()

    def _show_standings(self) -> None:
        left, made = self._left, self._calls_made()
        self._progress.standings(left, len(self._arms), made, made + sum(map(self._lacking, left)))

    def _result(self) -> RaceResult:
        saved = [goal.cost_saved(arm) for goal in self._goals for arm in self._dropped]
        return RaceResult(
            left=self._left,
            dropped=[
                DroppedArm(arm=arm, items=sum(g.items_seen(arm) for g in self._goals), by=by)
                for arm, by in self._dropped.items()
            ],
            items=self._size,
            finished=not self._is_stopped,
            calls=self._calls_made(),
            calls_saved=sum(map(self._lacking, self._dropped)),
            cost_usd=self._budget.total,
            estimated_usd_saved=None if None in saved else sum(filter(None, saved)),
        )


def _by_goal(draws: Iterable[racing.Draw[Key]]) -> dict[str, list[str]]:
    items = defaultdict(list)
    for goal, item in (key for draw in draws for key in draw if key):
        items[goal].append(item)
    return items
