"""How each item fared with each arm: right, wrong, unscored, or flipped by a scoring change."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain, zip_longest
from typing import NamedTuple

from evh.analysis.arm_scores import ArmScores
from evh.analysis.compare import flips
from evh.analysis.items.details import Answer, ItemView, item_views
from evh.analysis.items.problems import rows_with_problems
from evh.analysis.leaderboard import Leaderboard
from evh.analysis.scorings import scorings_of
from evh.project.goals import Axis
from evh.records.rows import USAGE_MEASURES


class Case(NamedTuple):
    """An item with every arm's answer."""

    item: ItemView
    before: list[Answer]
    """The answers on the other side of a preview or a diff."""


@dataclass
class ArmOutcomes:
    """One arm's items, sorted by how they fared."""

    scored: set[str] = field(default_factory=set)
    wrong: set[str] = field(default_factory=set)
    """Short of a full score."""
    failed: set[str] = field(default_factory=set)
    """Of those, the items with the worst score that a share can have."""
    gap: set[str] = field(default_factory=set)
    """Items that lack a measure, or that carry a flag."""
    flipped: set[str] = field(default_factory=set)


class Outcomes:
    """A view's items, sorted for the explorer. With `before`, only those whose scores differ."""

    def __init__(self, leaderboard: Leaderboard, before: Leaderboard | None = None) -> None:
        self.leaderboard = leaderboard
        self.before = before
        self.axes = _right_or_wrong(leaderboard)
        self.arms = {arm.arm: ArmOutcomes() for arm in leaderboard.view.arms}
        self.shortfall: dict[str, float] = defaultdict(float)
        """How far the arms together are from a full score."""
        self._disagree: set[str] = set()
        self._unsteady: set[str] = set()
        self._tried: dict[str, set[str]] = defaultdict(set)
        self._missed: dict[str, set[str]] = defaultdict(set)
        """Like `_tried`, by the id of a pass's run: the items that got under half of full."""
        for axis in self.axes:
            self._mark(axis)
            self._mark_passes(axis)
        for name, arm in self.arms.items():
            arm_scores = leaderboard.arms[name]
            arm.gap.update(row.id for row in rows_with_problems(arm_scores))
            arm.flipped.update(
                self._since(before, arm_scores) if before else self._rescored(arm_scores)
            )
        flipped = set[str]().union(*(arm.flipped for arm in self.arms.values()))
        self.items = [item for item in leaderboard.matrix.inputs if not before or item in flipped]
        self.kinds = self._kinds(flipped)
        """For each of the explorer's filters, its items."""

    def most_telling(self, count: int) -> list[str]:
        """The kinds take turns, so that a page with no room for all has some of each."""
        turns = chain.from_iterable(zip_longest(*self.kinds.values(), self.items))
        return [item for item in dict.fromkeys(turns) if item is not None][:count]

    def cases(self, ids: list[str]) -> Iterator[Case]:
        then = _item_views(self.before, ids, every_scorer=False) if self.before else []
        before = {item.id: item.answers for item in then}
        for item in _item_views(self.leaderboard, ids, every_scorer=not self.before):
            yield Case(item, before.get(item.id, []))

    def _mark(self, axis: Axis) -> None:
        scored_arms, of_axis = self.leaderboard.arms, self.leaderboard.matrix.items(axis.measure)
        columns = {name: scored_arms[name].numbers.get(axis.measure, {}) for name in self.arms}
        full, worst = _ends(axis, set[float]().union(*(c.values() for c in columns.values())))
        first: dict[str, float] = {}
        for name, column in columns.items():
            arm = self.arms[name]
            arm.scored.update(column)
            arm.gap.update(item for item in of_axis if item not in column)
            for item, value in column.items():
                if value != full:
                    arm.wrong.add(item)
                    self.shortfall[item] += abs(full - value)
                if value == worst:
                    arm.failed.add(item)
                if first.setdefault(item, value) != value:
                    self._disagree.add(item)

    def _mark_passes(self, axis: Axis) -> None:
        arms = [list(_pass_columns(self.leaderboard.arms[arm], axis.measure)) for arm in self.arms]
        values = set[float]().union(*(column.values() for arm in arms for _, column in arm))
        full, worst = _ends(axis, values)
        if worst is None:
            worst = min(values) if axis.sign > 0 else max(values)
        half = axis.sign * (full + worst) / 2
        for passes in arms:
            first: dict[str, float] = {}
            for run, column in passes:
                self._tried[run].update(column)
                self._missed[run].update(i for i, v in column.items() if axis.sign * v < half)
                self._unsteady.update(i for i, v in column.items() if first.setdefault(i, v) != v)

    def _since(self, before: Leaderboard, arm_scores: ArmScores) -> Iterator[str]:
        if old := before.arms.get(arm_scores.arm):
            for name in {a.measure for a in (self.leaderboard.reader.goal.deciding, *self.axes)}:
                moved = flips(old.numbers.get(name, {}), arm_scores.numbers.get(name, {}))
                yield from (
                    f.id for f in moved if old.inputs.get(f.id) == arm_scores.inputs.get(f.id)
                )

    def _rescored(self, arm_scores: ArmScores) -> Iterator[str]:
        """Items that an earlier scoring of the same outputs gave another value."""
        reader = self.leaderboard.reader
        for now in arm_scores.passes:
            for scored in scorings_of(reader, now.run):
                if scored.id == now.scored.id or scored.record.role != "result":
                    continue
                then = reader.pass_of(now.run, scored)
                for axis in self.axes:
                    moved = flips(*(each.numbers.get(axis.measure, {}) for each in (then, now)))
                    yield from (flip.id for flip in moved if flip.before is not None)

    def _kinds(self, flipped: set[str]) -> dict[str, list[str]]:
        arms = self.arms.values()
        misses = Counter(chain.from_iterable(self._missed.values()))
        solved = set[str]().union(
            *(tried - self._missed[run] for run, tried in self._tried.items())
        )
        members = {
            "all-wrong": {item for item, n in misses.items() if n > 1 and item not in solved},
            "flipped": flipped,
            "gap": set[str]().union(*(arm.gap for arm in arms)),
            "disagree": self._disagree,
            "wrong": set[str]().union(*(arm.wrong for arm in arms)),
        }
        if any(len(arm.passes) > 1 for arm in self.leaderboard.arms.values()):
            members["unsteady"] = self._unsteady
        worst_first = sorted(self.items, key=lambda item: -self.shortfall.get(item, 0))
        return {kind: [i for i in worst_first if i in found] for kind, found in members.items()}


def _right_or_wrong(leaderboard: Leaderboard) -> list[Axis]:
    """The first axis that the scorer measures, and the others that are a yes or a no."""
    by_measure: dict[str, Axis] = {}
    for axis in leaderboard.reader.goal.axes:
        by_measure.setdefault(axis.measure, axis)
    scored = [axis for axis in by_measure.values() if axis.measure not in USAGE_MEASURES]
    return [
        *scored[:1],
        *(axis for axis in scored[1:] if leaderboard.matrix.aggregate(axis).scale == "binary"),
    ]


def _pass_columns(arm: ArmScores, measure: str) -> Iterator[tuple[str, dict[str, float]]]:
    """Each pass's run, with those of its values that count towards the arm's."""
    for each in arm.passes:
        column = each.numbers.get(measure, {})
        counted = (
            i for i in column if i not in arm.dropped and arm.inputs.get(i) == each.inputs[i]
        )
        yield each.run.id, {item: column[item] for item in counted}


def _ends(axis: Axis, values: set[float]) -> tuple[float, float | None]:
    """The full score and the worst. Beyond shares, the best that any arm reached is full."""
    if all(0 <= value <= 1 for value in values):
        return (1, 0) if axis.sign > 0 else (0, 1)
    return max(values) if axis.sign > 0 else min(values), None


def _item_views(leaderboard: Leaderboard, ids: list[str], *, every_scorer: bool) -> list[ItemView]:
    # An item shows the input of the first run that has it, which must not be an outdated one.
    arms = sorted(leaderboard.arms.values(), key=lambda arm_scores: len(arm_scores.dropped))
    runs = [each.run for arm_scores in arms for each in arm_scores.passes]
    views = item_views(leaderboard.reader, runs, ids, every_scorer=every_scorer)
    by_id = leaderboard.reader.ledger.by_id
    aside = {i for i, entry in by_id.items() if getattr(entry.record, "role", None) != "result"}
    for answer in (answer for view in views for answer in view.answers):
        answer.judgements = [j for j in answer.judgements if j.is_read or j.record not in aside]
    return views
