"""An arm as it would have scored on the base's items, with the base's labels and scorer.

The gate runs no scorer, so it works from what is stored. Each item's score comes from the first of
these that there is:

1. today's, where neither the item nor the scorer changed;
2. a stored score of the same output on the base's terms;
3. the reference's, where the two gave the same output;
4. a stored score of another try of this set-up, unless the item's label changed;
5. today's for both sides, where only the scorer changed, and it is not much softer;
6. the worst that there could be.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache, cached_property

from evh.analysis.arm_scores import ArmScores, Pass
from evh.analysis.score_matrix import ScoreMatrix
from evh.analysis.selection import baseline_of, lineage, scores_of
from evh.gate.base import Base
from evh.gate.comparison import Comparison
from evh.gate.sides import Sides, assembled, measures_on
from evh.project.goals import Axis
from evh.records import subjects
from evh.records.rows import USAGE_MEASURES
from evh.records.runs import Rescore, Run, Scored
from evh.records.text import StoredOutput, output_digest
from evh.store.entry import Entry

_FEW = 0.05
"""Of the items."""


class BaseTerms:
    """What changed under a pair since the base, and the pair with that undone."""

    def __init__(self, sides: Sides, candidate: ArmScores, base: Base) -> None:
        self._sides, self._candidate, self._base, self._reader = sides, candidate, base, base.now
        self._reference = self._as_scored_then(sides.reference)
        self._then, self._now = self._reference.passes[0], sides.reference.passes[0]
        self.scorer_changed = (
            self._then.scored.record.scorer_id != self._now.scored.record.scorer_id
        )
        self.gone, self.relabelled = set(base.items.gone), set(base.items.relabelled)
        self._annotated = base.items.annotated
        self._digests = cache(_output_digests)
        if self._then is not self._now:
            self._add_what_the_scores_show()

    @property
    def changed(self) -> bool:
        return bool(self.gone or self.relabelled or self._annotated or self.scorer_changed)

    @cached_property
    def unknown(self) -> set[str]:
        """The items that are taken at their worst."""
        return {item for item in self._inputs if not all(item in each for each in self._sources)}

    def comparison(self, axis: Axis) -> Comparison | None:
        """None where the base itself had no value for the axis."""
        scored = self._reference.numbers.get(axis.measure, {})
        inputs = {item: digest for item, digest in self._inputs.items() if item in scored}
        if not inputs:
            return None
        passes = [
            assembled(each, inputs, sources)
            for each, sources in zip(self._candidate.passes, self._sources, strict=True)
        ]
        for each in passes:
            self._fill_with_worst(each, axis)
        references = [
            assembled(then, inputs, {i: now if i in self._on_todays else then for i in inputs})
            for then, now in zip(self._reference.passes, self._sides.reference.passes, strict=False)
        ]
        promoted = baseline_of(self._base.ledger) if axis.limit == "baseline" else None
        return Comparison(
            self._base.grouped(replace(self._candidate, passes=passes, dropped=())),
            self._base.grouped(replace(self._reference, passes=references)),
            self._as_scored_then(self._base.reader.read(promoted)) if promoted else None,
            gone=self._then.inputs.keys() - inputs.keys(),
            unchanged=self._sides.answered_alike,
        )

    def _as_scored_then(self, arm: ArmScores) -> ArmScores:
        ledger = self._base.ledger
        passes = [
            self._reader.whole_pass(each.run, scores_of(ledger, each.run)) for each in arm.passes
        ]
        scorer = passes[0].scored.record.scorer_id
        return replace(arm, passes=[p for p in passes if p.scored.record.scorer_id == scorer])

    def _add_what_the_scores_show(self) -> None:
        """The base's dataset may not be in Git, and `meta` can hold a label as well."""
        then, now = self._then, self._now
        kept = {item for item, digest in self._inputs.items() if now.inputs.get(item) == digest}
        self.gone |= self._inputs.keys() - kept
        if not self.scorer_changed:
            self.relabelled |= {item for item in kept if _row(then, item) != _row(now, item)}
        elif self._base.dataset is None and not self.gone:
            references = {each.scored.record.reference.digest for each in (then, now)}
            self._annotated = kept if len(references) > 1 else set()

    @cached_property
    def _inputs(self) -> dict[str, str]:
        """The items that the base had, and that its run answered."""
        dataset, inputs = self._base.dataset, self._then.inputs
        return {i: d for i, d in inputs.items() if dataset is None or dataset.input_digest(i) == d}

    @cached_property
    def _sources(self) -> list[dict[str, Pass]]:
        """For each pass of the candidate, where each item's scores come from."""
        return [
            known | dict.fromkeys(self._on_todays, each)
            for each, known in zip(self._candidate.passes, self._known, strict=True)
        ]

    @cached_property
    def _known(self) -> list[dict[str, Pass]]:
        """Those that are on the base's terms."""
        return [dict(self._sources_of(each)) for each in self._candidate.passes]

    @cached_property
    def _on_todays(self) -> set[str]:
        """The items that only today's scorer has scored for the arm."""
        if not self.scorer_changed or any(map(self._is_lost, self._base.goal.axes)):
            return set()
        kept = self._inputs.keys() - self.gone - self.relabelled
        return kept - kept.intersection(*self._known)

    def _sources_of(self, one: Pass) -> Iterator[tuple[str, Pass]]:
        own = list(self._stored(lineage(self._reader.ledger, one.run)))
        tried = list(self._stored(p.run for each in self._sides.tries for p in each.passes))
        for item in self._inputs:
            moved = item in self.gone or item in self.relabelled
            if source := self._first_with(own, item, moved or item in self._annotated):
                yield item, source
            elif not moved and not self.scorer_changed:
                yield item, one
            elif item not in self.gone and self._same_output(one.run, item):
                yield item, self._then
            elif item not in self.relabelled and (source := self._first_with(tried, item, moved)):
                yield item, source

    def _first_with(self, stored: list[tuple[Pass, bool]], item: str, labels: bool) -> Pass | None:
        """`labels` asks for scores that are known to be against the base's labels."""
        for one, has_base_labels in stored:
            answered = one.inputs.get(item) == self._inputs[item] and measures_on(one, item)
            if answered and (has_base_labels or not labels):
                return one
        return None

    def _stored(self, runs: Iterable[Entry[Run]]) -> Iterator[tuple[Pass, bool]]:
        """These runs' scores by the base's scorer, and whether each used the base's labels."""
        then, dataset = self._then.scored.record, self._base.dataset
        for run in runs:
            subject = subjects.rescore_of(run.id, run.record.dataset)
            rescores = self._reader.ledger.subjects.get(subject, [])
            scorings: list[Entry[Scored]] = [e for e in rescores if type(e.record) is Rescore]
            for scored in [*sorted(scorings, key=lambda e: e.rank, reverse=True), run]:
                if scored.record.scorer_id == then.scorer_id:
                    one, digests = self._reader.whole_pass(run, scored), {then.reference.digest}
                    if dataset and (joined := dataset.join_all(one.inputs, one.inputs.values())):
                        digests.add(dataset.reference(joined).digest)
                    yield one, scored.record.reference.digest in digests

    def _same_output(self, run: Entry[Run], item: str) -> bool:
        mine, theirs = (self._digests(each).get(item) for each in (run, self._then.run))
        return mine is not None and mine == theirs

    def _is_lost(self, axis: Axis) -> bool:
        """Whether today's scorer lacks the measure, or finds under half as much fault by it."""
        sides = (self._sides.reference, self._candidate)
        if not self._reference.numbers.get(axis.measure):
            return False
        if not all(side.numbers.get(axis.measure) for side in sides):
            return True
        faulted = _share_below_best(self._reference, axis, [self._reference])
        return all(2 * _share_below_best(side, axis, sides) < faulted for side in sides)

    def _fill_with_worst(self, one: Pass, axis: Axis) -> None:
        """A scale with no known end has the worst value seen. That will do for a few items only."""
        name, reference = axis.measure, ScoreMatrix([self._reference])
        missing = [item for item in one.inputs if item not in one.numbers[name]]
        if not missing:
            return
        ends = reference.value_range(axis)
        from_zero = ends and ends[0] >= 0 and axis.sign > 0
        if name not in USAGE_MEASURES and (reference.is_share(axis) or from_zero):
            one.numbers[name] |= dict.fromkeys(missing, 0 if axis.sign > 0 else 1)
        elif len(missing) <= _FEW * len(one.inputs):
            seen = [*one.numbers[name].values(), *self._reference.numbers[name].values()]
            one.numbers[name] |= dict.fromkeys(missing, min(seen) if axis.sign > 0 else max(seen))
        classes = self._reference.classes.get(name, {})
        for item in (item for item in missing if item in classes):
            actual = classes[item][0][1]
            wrong = axis.positive if actual != axis.positive else f"not {actual}"
            one.classes[name][item] = ((wrong if axis.sign > 0 else actual, actual),)


def _share_below_best(arm: ArmScores, axis: Axis, among: Iterable[ArmScores]) -> float:
    values = arm.numbers[axis.measure].values()
    best = max(axis.sign * value for each in among for value in each.numbers[axis.measure].values())
    return sum(axis.sign * value < best for value in values) / len(values)


def _output_digests(run: Entry[Run]) -> dict[str, str | None]:
    return {row.id: output_digest(row) for row in run.head_rows("outputs", StoredOutput)}


def _row(one: Pass, item: str) -> list[object]:
    tables = (one.numbers, one.classes)
    return [{name: t[name][item] for name in t if item in t[name]} for t in tables]
