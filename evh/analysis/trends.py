"""Each arm's results over its runs, and what it takes to put them all under today's scorer."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from heapq import merge
from typing import Literal, NamedTuple

from msgspec import Struct, structs

from evh.analysis.leaderboard import Leaderboard
from evh.analysis.reader import Reader
from evh.analysis.score_matrix import ScoreMatrix
from evh.analysis.selection import scores_of, with_repeats
from evh.analysis.view import Measure
from evh.analysis.warnings.uncertainty import about_axis
from evh.errors import EvhError
from evh.findings import Finding
from evh.identity.scorers import ScorerSource
from evh.phrases import command
from evh.records.ids import digest
from evh.records.runs import Run
from evh.store.entry import Entry
from evh.store.memo import Memo

Change = Literal["scorer", "items"]


class _Read(Struct):
    """What takes a run's rows to work out."""

    measures: dict[str, Measure]
    passes: int
    items: str | None
    """A digest of its items and their expected values. None if the goal has none of them."""


class Point(Struct, kw_only=True):
    """One run with its repeats, as it is read now."""

    run: str
    at: datetime
    dataset: str
    scorer: str | None
    read_from: Literal["measured", "rescored"]
    passes: int
    measures: dict[str, Measure]
    """The goal's axes. Labels correct none of them, as old runs have no labels."""
    changed: list[Change]
    """Since the arm's run before."""
    is_whole: bool
    """False if a race dropped it."""


class Trends(NamedTuple):
    """The history of a view's arms."""

    points: dict[str, list[Point]]
    """By arm, in the view's order; each arm's oldest first."""
    behind: int
    """How many of these are on another scorer than today's, and can be scored again."""
    fixes: list[str]
    """The commands that do so."""
    notes: list[Finding]
    """Why some runs are missing."""


def has_history(leaderboard: Leaderboard) -> bool:
    return any(len(runs) > 1 for runs in _runs_by_arm(leaderboard).values())


def trends_of(leaderboard: Leaderboard) -> Trends:
    reader, history = leaderboard.reader, _History(leaderboard.reader)
    points = {arm: list(history.points(runs)) for arm, runs in _runs_by_arm(leaderboard).items()}
    history.memo.save()
    for arm in leaderboard.view.arms:  # The view knows more of its own runs, such as what is stale.
        for point in (point for point in points[arm.arm] if point.run == arm.run):
            point.measures = {name: arm.measures[name] for name in point.measures}
    fixes = (
        command(verb, "--goal", reader.goal.name, "--dataset-id", dataset)
        for verb, dataset in history.behind
    )
    notes = list(dict.fromkeys(history.notes))
    return Trends(points, sum(history.behind.values()), list(fixes), notes)


def _runs_by_arm(leaderboard: Leaderboard) -> dict[str, list[Entry[Run]]]:
    runs: dict[str, list[Entry[Run]]] = {arm.arm: [] for arm in leaderboard.view.arms}
    for run in leaderboard.reader.ledger.of(Run):
        if run.record.role == "result" and not run.record.repeats and run.record.arm in runs:
            runs[run.record.arm].append(run)
    return {arm: _in_order(each) for arm, each in runs.items()}


def _in_order(runs: list[Entry[Run]]) -> list[Entry[Run]]:
    """By time, but on one dataset by what supersedes what, as machines' clocks differ."""
    ranked = sorted(runs, key=lambda run: run.rank)
    datasets = dict.fromkeys(run.record.dataset for run in ranked)
    lines = ([run for run in ranked if run.record.dataset == name] for name in datasets)
    return list(merge(*lines, key=lambda run: run.record.at))


class _History:
    """Reads runs one at a time, and keeps only their numbers: in the cache too, for next time."""

    def __init__(self, reader: Reader) -> None:
        self._reader, goal = reader, reader.goal
        self._axes = [structs.replace(axis, corrected=False) for axis in goal.axes]
        self._rules = digest([[*map(repr, self._axes)], goal.cluster, goal.where_text])
        self._datasets: dict[str, str | None] = {}
        self._joins: dict[tuple[str, str], bool] = {}
        self.memo = Memo(reader.project.store, f"{goal.name}.trends", _Read)
        self.behind: dict[tuple[str, str], int] = defaultdict(int)
        """By the command and the dataset: the runs that it would bring to today's scorer."""
        self.notes: list[Finding] = []

    def points(self, runs: Sequence[Entry[Run]]) -> Iterator[Point]:
        before: tuple[str | None, str] | None = None
        for run in runs:
            try:
                read = self._remembered(run)
                if read.items is None:
                    continue
                self._note_if_behind(run, read.items)
            except EvhError as error:  # An old run's rows may be gone, which hides no other's.
                self.notes.append(error.finding)
                continue
            record, scored = run.record, scores_of(self._reader.ledger, run)
            scorer, is_whole = scored.record.scorer_id, not record.dropped
            changed: list[Change] = []
            if before and before[0] != scorer:
                changed.append("scorer")
            if before and before[1] != read.items and is_whole:
                changed.append("items")
            before = scorer, before[1] if before and not is_whole else read.items
            yield Point(
                run=run.id,
                at=record.at,
                dataset=record.dataset,
                scorer=scorer,
                read_from="measured" if scored is run else "rescored",
                passes=read.passes,
                measures=read.measures,
                changed=changed,
                is_whole=is_whole,
            )

    def _remembered(self, run: Entry[Run]) -> _Read:
        ledger, goal = self._reader.ledger, self._reader.goal
        scorings = [scores_of(ledger, each) for each in with_repeats(ledger, [run])]
        key: list[str | None] = [self._rules, *(each.id for each in scorings)]
        if goal.meta_fields or len({each.record.reference.digest for each in scorings}) > 1:
            key += map(self._digest_of, (goal.dataset, run.record.dataset))
        return self.memo.get(digest(key), lambda: self._read(run))

    def _read(self, run: Entry[Run]) -> _Read:
        scores = self._reader.without_passes().read(run)
        scores.labels = None
        matrix = ScoreMatrix([scores])
        measures = {axis.key: matrix.measure(matrix.arms[0], axis) for axis in self._axes}
        goal = self._reader.goal
        for axis in self._axes:  # For its warnings.
            list(about_axis(goal.name, goal, axis, matrix, [measures[axis.key]]))
        items = digest([scores.inputs, scores.scored.record.reference.digest])
        return _Read(measures, len(scores.passes), items if scores.inputs else None)

    def _digest_of(self, name: str) -> str | None:
        if name not in self._datasets:
            dataset = self._reader.dataset(name)
            every = dataset.whole.positions.values() if dataset else ()
            self._datasets[name] = dataset.reference(every).digest if dataset else None
        return self._datasets[name]

    def _note_if_behind(self, run: Entry[Run], items: str) -> None:
        source, name = self._todays_scorer(run.record), run.record.dataset
        if source is None or source.id == scores_of(self._reader.ledger, run).record.scorer_id:
            return
        if (name, items) not in self._joins:
            dataset, ran = self._reader.dataset(name), self._reader.without_passes().pass_of(run)
            self._joins[name, items] = any(item in (dataset or ()) for item in ran.calls.inputs)
        if self._joins[name, items]:
            self.behind["judge" if source.grading.asks_models else "rescore", name] += 1

    def _todays_scorer(self, run: Run) -> ScorerSource | None:
        with suppress(EvhError):  # The view says why it cannot be read.
            return self._reader.scorers.for_arm(run.arm, run) if run.has_outputs else None
        return None
