"""Which passes stand on either side of a pair, and what other tries the arm has had."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from copy import copy
from dataclasses import replace
from functools import cached_property

from evh import stats
from evh.analysis.arm_scores import ArmScores, Pass
from evh.analysis.selection import lineage, with_repeats
from evh.gate.base import Base
from evh.gate.tries import other_tries, same_setup, shares_outputs
from evh.records.rows import USAGE_MEASURES
from evh.records.runs import Run
from evh.records.steps import Resolution
from evh.store.entry import Entry


class Sides:
    """An arm and its reference, with no pass on both sides unless there is no other."""

    def __init__(self, arm: ArmScores, reference: Entry[Run], base: Base) -> None:
        self._reader, self._base = base.now, base
        self.arm = arm
        """With all its passes."""
        self.reference = base.reader.read(reference)
        theirs = [each.run for each in self.reference.passes]
        fresh = [p for p in arm.passes if not shares_outputs(self._reader.ledger, p.run, theirs)]
        self.same_run = not fresh
        self.candidate = arm
        """With only its new passes, so that those it shares cannot water down a drop."""
        if fresh and len(fresh) < len(arm.passes):
            # pass@k has no value with fewer than k passes.
            k = max(stats.aggregate_named(axis.aggregate).k for axis in base.now.goal.axes)
            shared = [each for each in arm.passes if each not in fresh]
            self.candidate = replace(arm, passes=fresh + shared[: max(0, k - len(fresh))])

    @cached_property
    def tries(self) -> list[ArmScores]:
        """The other runs of this set-up since the base, the latest first."""
        reader, found = self._reader, []
        known = [each.run for each in (*self.arm.passes, *self.reference.passes)]
        for run in reversed(other_tries(reader, self.arm.run)):
            new = [r for r in with_repeats(reader.ledger, [run]) if self._is_new(r, known)]
            if new:
                passes = [reader.pass_of(each) for each in new]
                found.append(reader.grouped(ArmScores(passes)))
        return found

    @cached_property
    def unlike_tries(self) -> list[ArmScores]:
        """Tries with another scorer or other labels, which cannot be pooled."""
        first = self.arm.passes[0]
        return [
            each
            for each in self.tries
            if not all(self._reader.scored_alike(first, p) for p in each.passes)
        ]

    @cached_property
    def overruled_tries(self) -> list[ArmScores]:
        """Tries that gave way to an older run: the reference's, or one that `evh resolve` kept."""
        if self.same_run:
            return self.tries
        ledger = self._reader.ledger
        line = {run.id for run in lineage(ledger, self.arm.run)}
        resolutions = (each.record for each in ledger.of(Resolution))
        overruled = {run for each in resolutions if each.keep in line for run in each.supersedes}
        return [each for each in self.tries if each.run.id in overruled]

    @cached_property
    def pooled(self) -> ArmScores:
        """The candidate, with the other tries as its repeats. Their gaps are not its own."""
        alike = (each for each in self.tries if each not in self.unlike_tries and not self.same_run)
        more = [_without_gaps(one) for each in alike for one in each.passes]
        return (
            replace(self.candidate, passes=[*self.candidate.passes, *more])
            if more
            else self.candidate
        )

    @cached_property
    def answered_alike(self) -> bool:
        """Whether nothing changed at all: the same set-up gave the same outputs in every pass."""
        runs = [each.run.record for each in (*self.pooled.passes, *self.reference.passes)]
        same_outputs = len({run.fingerprint for run in runs}) == 1
        return self.same_run or (same_outputs and same_setup(runs[0], runs[-1]))

    def _is_new(self, run: Entry[Run], known: list[Entry[Run]]) -> bool:
        ledger = self._reader.ledger
        began = lineage(ledger, run)[-1]
        return began.id not in self._base.ledger.by_id and not shares_outputs(ledger, run, known)


def assembled(template: Pass, inputs: dict[str, str], sources: Mapping[str, Pass]) -> Pass:
    """A pass over `inputs`, with each item's scores from its source. An item with none is a gap.

    Cost and time stay the template's, on the items that it answered.
    """
    made = copy(template)
    made.inputs, made.gaps = inputs, defaultdict(set)
    made.numbers, made.classes = defaultdict(dict), defaultdict(dict)
    for item, digest in inputs.items():
        source = sources.get(item)
        caller = template if template.inputs.get(item) == digest else source
        for name in USAGE_MEASURES:
            if caller and item in caller.numbers.get(name, ()):
                made.numbers[name][item] = caller.numbers[name][item]
        if source:
            for name in measures_on(source, item):
                made.numbers[name][item] = source.numbers[name][item]
                if item in source.classes.get(name, ()):
                    made.classes[name][item] = source.classes[name][item]
    return made


def measures_on(one: Pass, item: str) -> Collection[str]:
    """The measures that the scorer gave this item."""
    return {n for n, column in one.numbers.items() if item in column and n not in USAGE_MEASURES}


def _without_gaps(one: Pass) -> Pass:
    gaps = set[str]().union(*one.gaps.values())
    scored = {i: d for i, d in one.inputs.items() if i not in gaps and measures_on(one, i)}
    if len(scored) == len(one.inputs):
        return one
    return assembled(one, scored, dict.fromkeys(scored, one))
