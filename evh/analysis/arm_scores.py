"""An arm's per-item values: its passes read, joined by id and averaged."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Set
from copy import copy
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, TypeVar

from msgspec import structs

from evh.analysis.labels import GoalLabels, sample_order
from evh.analysis.view import MeasureWarning
from evh.records.labels import labelled_digest
from evh.records.rows import FLAGS, USAGE_MEASURES, Classes, OutputHead, ScoreRow
from evh.records.runs import Run, Scored
from evh.records.text import StoredOutput, class_digest
from evh.stats import Aggregate, ClassPairs, Observation
from evh.store.entry import Entry

T = TypeVar("T")
Columns = dict[str, dict[str, T]]
"""For each measure, each item's value."""


class Calls:
    """What a measured run says of its items, whichever scorer it is read with."""

    def __init__(self, run: Entry[Run], like: "Calls | None" = None) -> None:
        """Where `like` has the same items they share one dict, which is then quick to compare."""
        self._run = run
        heads = list(run.head_rows("outputs", OutputHead))
        ids, digests = [head.id for head in heads], [head.input_digest for head in heads]
        if like and ids == list(like.inputs) and digests == list(like.inputs.values()):
            self.inputs: dict[str, str] = like.inputs
        else:
            self.inputs = dict(zip(ids, digests, strict=True))
        self.crashes = {head.id: head.crashes for head in heads if head.crashes}
        calls = {head.id: head.call for head in heads if head.call}
        self.usage: Columns[float] = {
            name: {i: v for i, call in calls.items() if (v := getattr(call, name)) is not None}
            for name in USAGE_MEASURES
        }

    @cached_property
    def outputs(self) -> dict[str, str]:
        """For each item that has an output, the digest that its labels are tied to."""
        rows = self._run.head_rows("outputs", StoredOutput)
        return {
            row.id: digest
            for row in rows
            if row.id in self.inputs and (digest := labelled_digest(row))
        }

    @cached_property
    def in_sample_order(self) -> list[str]:
        return sample_order(self.inputs)

    def without(self, items: Set[str]) -> "Calls":
        part = _uncached_copy(self)
        part.inputs, part.usage = _less(self.inputs, items), _columns_less(self.usage, items)
        return part


class Pass:
    """One run's scores, as a column for each measure."""

    def __init__(self, run: Entry[Run], scored: Entry[Scored], calls: Calls) -> None:
        self.run = run
        self.scored = scored
        self.calls = calls
        self.summary = scored.record.summary
        """Its counts of gaps, flags and items left out are of this pass's items."""
        self.outside: Set[str] = frozenset()
        """The items that the run has, and the goal's `where` leaves out."""
        self.numbers: Columns[float] = defaultdict(dict)
        self.classes: Columns[ClassPairs] = defaultdict(dict)
        self.gaps: dict[str, set[str]] = defaultdict(set)
        self.flags: dict[str, set[str]] = defaultdict(set)
        self.failed: set[str] = set()
        """The items whose call failed, and that have a score all the same."""
        ids, numbers, known = [], self.numbers, iter(calls.inputs)
        for row in scored.head_rows("scores", ScoreRow):
            # Columns whose keys are the very same strings are much quicker to join.
            if (item := next(known, "")) != row.id:
                item = row.id
            ids.append(item)
            for name, value in row.measures.items():
                if isinstance(value, Classes):
                    self.classes[name][item] = ((value.predicted, value.actual),)
                    numbers[name][item] = int(value.predicted == value.actual)
                else:
                    numbers[name][item] = value
            if row.gaps or row.diagnostics or row.status == "error":
                self._add_problems(row)
        whole = len(ids) == len(calls.inputs)
        self.inputs = calls.inputs if whole else {item: calls.inputs.get(item, "") for item in ids}
        """The input digest of each item that has a row. A re-score omits those that have left."""
        for name, column in calls.usage.items():
            if column:
                self.numbers[name] = column if whole else _kept(column, self.inputs)

    def _add_problems(self, row: ScoreRow) -> None:
        if row.status == "error" and row.measures:
            self.failed.add(row.id)
        for name in row.gaps or ():
            self.gaps[name].add(row.id)
        for name in filter((row.diagnostics or {}).get, FLAGS):
            self.flags[name].add(row.id)

    @cached_property
    def rows(self) -> list[ScoreRow]:
        """Read again on demand: most views need only the columns, and rows take much memory."""
        return [row for row in self.scored.rows("scores", ScoreRow) if row.id not in self.outside]

    @property
    def shown_rows(self) -> list[ScoreRow]:
        """For what stands beside a number: with their reasons, unless those are private."""
        if not self.scored.tree.has_private_text:
            return self.rows
        heads = self.scored.head_rows("scores", ScoreRow)
        return [row for row in heads if row.id not in self.outside]

    def without(self, outside: Set[str]) -> "Pass":
        """As if it had never been run on these items."""
        if outside.isdisjoint(self.calls.inputs):
            return self
        part = _uncached_copy(self)
        part.outside, part.calls = outside & self.calls.inputs.keys(), self.calls.without(outside)
        part.inputs = _less(self.inputs, outside)
        part.numbers = _columns_less(self.numbers, outside)
        part.classes = _columns_less(self.classes, outside)
        part.gaps, part.flags = (
            defaultdict(set, {name: kept for name, ids in each.items() if (kept := ids - outside)})
            for each in (self.gaps, self.flags)
        )
        rows = self.scored.head_rows("scores", ScoreRow) if self.summary.gaps else ()
        codes = ({gap.code for gap in row.every_gap} for row in rows if row.id not in outside)
        part.summary = structs.replace(
            self.summary,
            gaps=dict(Counter(code for each in codes for code in each)),
            flags={flag: len(items) for flag, items in part.flags.items()},
            left_out=len(part.calls.inputs) - len(part.inputs),
        )
        return part


@dataclass
class ArmScores:
    """One arm's scores: a run and its repeats, joined item by item."""

    passes: list[Pass]
    """The first pass, and the repeats that share its scorer and labels."""
    left_out: list[Entry[Run]] = field(default_factory=list)
    dropped: Collection[str] = ()
    """Items that the other arms answered with another input, or that their dataset lacks."""
    clusters: Mapping[str, str] | None = None
    """Each item's cluster, where the goal names a `cluster`."""
    groups: Callable[[str], Mapping[str, str]] = lambda _: {}
    """From the field of an `average_over` to each item's group."""
    labels: GoalLabels | None = None
    """What people have said of the goal's outputs."""
    warnings: dict[str, list[MeasureWarning]] = field(default_factory=dict)
    """For each measure, what the view found that its value must carry."""

    @property
    def run(self) -> Entry[Run]:
        return self.passes[0].run

    @property
    def scored(self) -> Entry[Scored]:
        return self.passes[0].scored

    @property
    def arm(self) -> str:
        return self.run.record.arm

    @property
    def inputs(self) -> dict[str, str]:
        return self.passes[0].inputs

    @cached_property
    def numbers(self) -> Columns[float]:
        """Averaged over the passes that have a value, so that n stays the number of items."""
        if len(self.passes) == 1 and not self.dropped:
            return dict(self.passes[0].numbers)
        return {
            name: {item: math.fsum(values) / len(values) for item, values in column.items()}
            for name, column in self.by_pass.items()
        }

    @cached_property
    def classes(self) -> Columns[ClassPairs]:
        columns = dict(self.passes[0].classes)
        if len(self.passes) > 1 or self.dropped:
            columns = {
                name: {item: tuple(pairs[0] for pairs in values) for item, values in column.items()}
                for name, column in self._gathered(each.classes for each in self.passes).items()
            }
        if self.run.tree.has_private_text:
            return {name: _spelt_alike(column) for name, column in columns.items()}
        return columns

    @cached_property
    def by_pass(self) -> Columns[list[float]]:
        return self._gathered(each.numbers for each in self.passes)

    def column(self, measure: str, aggregate: Aggregate) -> Mapping[str, Observation]:
        """Each item that has the passes that the aggregate needs, in the form that it reads."""
        if aggregate.reads == "average":
            return self.numbers.get(measure, {})
        if aggregate.reads == "classes":
            return self.classes.get(measure, {})
        if (measure, aggregate.k) not in self._columns:
            self._columns[measure, aggregate.k] = self._passes_of(measure, aggregate)
        return self._columns[measure, aggregate.k]

    @property
    def retried(self) -> set[str]:
        """The items that crashed before they were answered. An outage strikes an item once, so
        there are none unless one of them crashed again.
        """
        crashes = [each.calls.crashes for each in self.passes]
        is_flaky = any(count > 1 for each in crashes for count in each.values())
        return set[str]().union(*crashes) if is_flaky else set()

    def attempted(self, measure: str) -> set[str]:
        """The items that the measure applies to, as far as this arm shows."""
        gaps = self.passes[0].gaps.get(measure, ())
        return {
            *self.numbers.get(measure, ()),
            *(item for item in gaps if item not in self.dropped),
        }

    def is_binary(self, measure: str) -> bool:
        columns = (each.numbers.get(measure, {}) for each in self.passes)
        return all({0, 1}.issuperset(column.values()) for column in columns)

    def missed_passes(self, measure: str) -> dict[str, int]:
        """For each scored item that some pass was run on and has no value for: how many such."""
        if len(self.passes) == 1:
            return {}
        return {
            item: missed
            for item, values in self.by_pass.get(measure, {}).items()
            if len(values) < len(self.passes)
            and (missed := sum(item in each.inputs for each in self.passes) - len(values))
        }

    def pass_variance(self, measure: str, items: Iterable[str]) -> float | None:
        """How much an item's value varies from pass to pass. None where none has two."""
        if len(self.passes) == 1:
            return None
        by_pass, means = self.by_pass.get(measure, {}), self.numbers.get(measure, {})
        variances = [
            math.fsum((value - means[item]) ** 2 for value in values) / (len(values) - 1)
            for item in items
            if len(values := by_pass.get(item, ())) > 1
        ]
        return math.fsum(variances) / len(variances) if variances else None

    def disagreement(self, measure: str) -> float | None:
        """Of the items that several passes scored, the share on which they differ."""
        if len(self.passes) == 1:
            return None
        repeated = [values for values in self.by_pass.get(measure, {}).values() if len(values) > 1]
        differing = sum(len(set(values)) > 1 for values in repeated)
        return differing / len(repeated) if repeated else None

    def without(self, items: Collection[str]) -> "ArmScores":
        return replace(self, dropped=items) if items else self

    @cached_property
    def _columns(self) -> dict[tuple[str, int], Mapping[str, Observation]]:
        return {}

    def _passes_of(self, measure: str, aggregate: Aggregate) -> Mapping[str, Observation]:
        if len(self.passes) == aggregate.k == 1:
            return {item: (value,) for item, value in self.numbers.get(measure, {}).items()}
        by_pass = self.by_pass.get(measure, {}).items()
        return {i: aggregate.observed(each) for i, each in by_pass if len(each) >= aggregate.k}

    def _gathered(self, tables: Iterable[Columns[Any]]) -> Columns[list[Any]]:
        gathered: Columns[list[Any]] = defaultdict(lambda: defaultdict(list))
        for each, table in zip(self.passes, tables, strict=True):
            for name, column in table.items():
                for item, value in column.items():
                    if item not in self.dropped and self.inputs.get(item) == each.inputs[item]:
                        gathered[name][item].append(value)
        return gathered


def _spelt_alike(column: dict[str, ClassPairs]) -> dict[str, ClassPairs]:
    """One record may have a digest for a predicted class that another has by name."""
    names = {name for pairs in set(column.values()) for pair in pairs for name in pair}
    known = {class_digest(name): name for name in names}
    return {
        item: tuple((known.get(predicted, predicted), actual) for predicted, actual in pairs)
        for item, pairs in column.items()
    }


def _kept(column: dict[str, T], items: Collection[str]) -> dict[str, T]:
    return {item: value for item, value in column.items() if item in items}


def _less(column: dict[str, T], items: Set[str]) -> dict[str, T]:
    return {item: value for item, value in column.items() if item not in items}


def _columns_less(columns: Columns[T], items: Set[str]) -> Columns[T]:
    kept = ((name, _less(column, items)) for name, column in columns.items())
    return defaultdict(dict, {name: column for name, column in kept if column})


def _uncached_copy(original: T) -> T:
    made = copy(original)
    for name, member in vars(type(original)).items():
        if isinstance(member, cached_property):
            vars(made).pop(name, None)
    return made
