"""One goal's side of a race: its arms' passes, and their scores as the outputs arrive."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import cache

import msgspec

from evh import findings, stats
from evh.actions import measuring
from evh.actions.racing.terms import RacedGoal
from evh.actions.run import OpenPass, Passes
from evh.analysis.arm_scores import Columns, Pass
from evh.analysis.eligibility import keeps_number
from evh.analysis.view import ArmView
from evh.errors import EvhError
from evh.identity.scorers import ScorerSource
from evh.records.rows import USAGE_MEASURES, Classes, Gap, OutputRow, ReplyRow, ScoreRow
from evh.records.runs import Drop, Run
from evh.running.origin_tracker import LiveArm
from evh.store.entry import Entry

_PART_SCORED = ("judge_skipped", "renormalized")
"""With both flags, a rubric's total lacks the judge's part, and is no evidence."""
_OLD_SCORES = {"scorer", "labels"}


class GoalRace:
    def __init__(self, raced: RacedGoal, passes: Passes, arms: Sequence[LiveArm]) -> None:
        self.raced, self.passes, self.goal = raced, passes, raced.goal
        self._jobs = {arm.name: (arm, passes.plan(arm)) for arm in arms}
        every = (passes.open(arm, job) for arm, job in self._jobs.values())
        self.opened = {each.arm.name: each for each in every if each}
        """The passes that are not yet stored."""
        self.merits: dict[str, dict[str, float]] = defaultdict(dict)
        """Each arm's deciding values, from 0 for the worst to 1 for the best."""
        self.gap: Gap | None = None
        """Why some item has no deciding value."""
        self._rows = {arm: each.calls.rows for arm, each in self.opened.items()}
        self._had = {arm: len(rows) for arm, rows in self._rows.items()}
        self._numbers: dict[str, Columns[float]] = defaultdict(lambda: defaultdict(dict))
        self._scored: dict[str, set[str]] = defaultdict(set)
        self._stored: dict[str, Entry[Run] | None] = {}
        self.read_store()
        self._rivals = {
            arm.arm: self._board.arms[arm.arm].run
            for arm in self._board.view.arms
            if arm.arm not in self.opened and self._is_rival(arm)
        }
        self.arms = [*self.opened, *self._rivals]
        self._sources = {arm: self._source_for(arm) for arm in self.arms}
        self._stored_rows = cache(self._rows_of_rival)
        for arm in self.arms:
            self._take_stored_scores(arm)

    def read_store(self) -> None:
        """Take in the runs that are stored by now, and check their scale."""
        self._board = self.passes.leaderboard()
        self._views = {arm.arm: arm for arm in self._board.view.arms}
        for arm, view in self._views.items():
            if "scorer" not in view.stale and self._board.arms[arm].run.record.has_outputs:
                for item, value in self._board.deciding_values(arm).items():
                    self.raced.check_value(arm, item, value)

    def may_be_eligible(self, arm: str) -> bool:
        """Only a whole run can show for certain that it is not."""
        if arm in self.opened:
            return not self.opened[arm].job.is_stale
        is_read = self._stored.get(arm, arm in self._rivals)
        return bool(is_read) and self._is_rival(self._views[arm]) and self._views[arm].eligible

    def keeps_limits(self, arm: str, items: Collection[str]) -> bool:
        """On these items, as far as one pass's numbers can tell."""
        for axis in self.goal.axes:
            aggregate = stats.aggregate_named(axis.aggregate)
            if isinstance(axis.limit, float) and aggregate.reads != "classes" and aggregate.k == 1:
                column = self._numbers[arm][axis.measure]
                seen = [aggregate.observed([column[item]]) for item in items if item in column]
                if seen and not keeps_number(aggregate.value(seen), axis, axis.limit):
                    return False
        return True

    def lacking(self, arm: str) -> int:
        """How many calls would finish it."""
        return len(self.passes.dataset) - len(self._rows[arm]) if arm in self._rows else 0

    def items_seen(self, arm: str) -> int:
        return len(self.passes.dataset) - self.lacking(arm) if arm in self.arms else 0

    def has_judge(self, arm: str) -> bool:
        return self._sources[arm].grading.asks_models

    def calls_made(self, arm: str) -> int:
        return len(self._rows[arm]) - self._had[arm] if arm in self._rows else 0

    def score(self, arms: Iterable[str], items: Sequence[str]) -> bool:
        """Returns whether the judge, if there is one, gave every reply that was asked for.

        Arms are scored together, so that a step takes one trip to the workers.
        """
        waiting: dict[int, list[tuple[str, OutputRow]]] = defaultdict(list)
        for arm in filter(self._sources.__contains__, arms):
            waiting[id(self._sources[arm])] += ((arm, row) for row in self._unscored(arm, items))
        is_complete = True
        for batch in filter(None, waiting.values()):
            first, blobs = batch[0][0], measuring.output_blobs([row for _, row in batch])
            scores = self.passes.scoring.score(
                self._sources[first], self.passes.dataset, first, blobs, len(batch)
            )
            decode = msgspec.json.Decoder(ScoreRow).decode_lines
            rows = (row for blob in scores.blobs["scores"] for row in decode(blob))
            for (arm, output), row in zip(batch, rows, strict=True):
                self._take_row(arm, output, row)
            is_complete &= not scores.lacking
        return is_complete

    def store(self, arm: str) -> None:
        """The pass as it is, with a gap for each item that it lacks."""
        if arm in self.opened:
            self._stored[arm] = self._store(self.opened.pop(arm))

    def store_cut_short(self, arm: str) -> None:
        """A whole pass that may lack replies stays in the journal. Stored, it would seem done."""
        if arm in self.opened and self.has_judge(arm) and not self.lacking(arm):
            self.opened[arm].journal.begin()
        else:
            self.store(arm)

    def repeat(self, arms: Iterable[str]) -> None:
        for arm in filter(self._jobs.__contains__, arms):
            self.passes.repeat(*self._jobs.pop(arm), self._stored.get(arm))

    def store_dropped(self, arm: str, by: str) -> None:
        if not self.lacking(arm):
            return self.store(arm)
        axis, opened = self.goal.deciding, self.opened.pop(arm)
        size, suite = len(self.passes.dataset), self.raced.suite
        drop = Drop(by=by, measure=axis.measure, better=axis.direction, of=size, suite=suite)
        opened.step.calls = self.calls_made(arm)
        if self._is_dropped_already(opened, drop):
            opened.step.action, self._stored[arm] = "skip", opened.job.extends
        else:
            self._stored[arm] = self._store(opened, drop)
        return None

    def cost_saved(self, arm: str) -> float | None:
        """What a dropped arm's other items would cost at its mean so far, the judge included."""
        if not (lacking := self.lacking(arm)):
            return 0
        rows, run = [row for row, _ in self._rows[arm].values()], self._stored[arm]
        calls = [row.call for row in rows if not row.failed]
        calls += (r.call for r in (run.head_rows("replies", ReplyRow) if run else ()) if r.call)
        costs = [call.cost_usd if call else None for call in calls]
        return None if None in costs else sum(filter(None, costs)) / len(rows) * lacking

    def _store(self, opened: OpenPass, drop: Drop | None = None) -> Entry[Run] | None:
        if opened.job.afresh:  # So that an interrupted --again knows the runs that it has stored.
            opened.journal.begin()
        return self.passes.store(opened, drop)

    def _is_rival(self, view: ArmView) -> bool:
        """Whether its stored outputs are those of a system that exists, and can be scored alike."""
        run = self._board.arms[view.arm].run.record
        can_be_scored = run.has_outputs and self._board.reader.scorers.name_for(view.arm, run)
        return bool(can_be_scored) and not view.dropped and "arm" not in view.stale

    def _source_for(self, arm: str) -> ScorerSource:
        run = self._rivals[arm].record if arm in self._rivals else None
        if source := self._board.reader.scorers.for_arm(arm, run):
            return source
        message = f"a race scores outputs as they arrive, and nothing scores {arm}"
        raise EvhError(findings.CANNOT_RACE, message, f"name a `scorer` in {self.goal.path}")

    def _is_dropped_already(self, opened: OpenPass, drop: Drop) -> bool:
        job, view = opened.job, self._views.get(opened.arm.name)
        if job.action != "top-up" or job.borrowed or len(opened.calls.rows) > len(job.reused):
            return False
        if not (view and view.dropped and job.extends) or view.stale:
            return False
        is_same = job.extends.record.dropped == drop and view.read_from == "measured"
        return is_same or (view.dropped.holds and view.dropped.suite == drop.suite)

    def _take_stored_scores(self, arm: str) -> None:
        view, job = self._views.get(arm), self.opened[arm].job if arm in self.opened else None
        if view is None or _OLD_SCORES.intersection(view.stale):
            return
        read = self._board.arms[arm].passes[0]
        if job is None:
            self._scored[arm].update(self.passes.dataset.positions)
            self._take_pass(arm, read, read.inputs)
        elif job.extends is not None and job.extends.id == read.run.id and not job.borrowed:
            self._take_pass(arm, read, job.reused)

    def _take_pass(self, arm: str, read: Pass, items: Iterable[str]) -> None:
        part_scored = set.intersection(*(read.flags.get(flag, set()) for flag in _PART_SCORED))
        for item in items:
            numbers = {name: of[item] for name, of in read.numbers.items() if item in of}
            if self.goal.deciding.measure in numbers and item not in part_scored:
                self._take(arm, item, numbers)

    def _take_row(self, arm: str, output: OutputRow, row: ScoreRow) -> None:
        numbers = {
            name: float(value.predicted == value.actual) if isinstance(value, Classes) else value
            for name, value in row.measures.items()
        }
        if all(map((row.diagnostics or {}).get, _PART_SCORED)):
            numbers.clear()
        usage = ((name, getattr(output.call, name, None)) for name in USAGE_MEASURES)
        self._take(arm, row.id, numbers | {name: v for name, v in usage if v is not None})
        self.gap = self.gap or next(iter(row.every_gap), None)

    def _take(self, arm: str, item: str, numbers: Mapping[str, float]) -> None:
        self._scored[arm].add(item)
        for axis in self.goal.axes:
            if axis.measure in numbers:
                self._numbers[arm][axis.measure][item] = numbers[axis.measure]
        if (value := numbers.get(self.goal.deciding.measure)) is not None:
            self.raced.check_value(arm, item, value)
            self.merits[arm][item] = self.raced.merit(value)

    def _unscored(self, arm: str, items: Iterable[str]) -> Iterator[OutputRow]:
        for item in items:
            if item in self._scored[arm]:
                continue
            if arm in self._rows:
                yield self._rows[arm][item].row
            elif row := self._stored_rows(arm).get(item):
                yield row

    def _rows_of_rival(self, arm: str) -> dict[str, OutputRow]:
        return {row.id: row for row in self._rivals[arm].rows("outputs", OutputRow)}
