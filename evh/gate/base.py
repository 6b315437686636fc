"""A goal before the change: at a revision, or when its baseline was promoted."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cached_property

from evh.analysis.arm_scores import ArmScores
from evh.analysis.reader import Reader
from evh.analysis.selection import baseline_of, lineage, repeats_of
from evh.changes.goal_file import RuleChange, rule_changes
from evh.errors import EvhError
from evh.gate.tries import other_tries
from evh.project.datasets import Dataset
from evh.project.goals import Goal
from evh.project.project import Project
from evh.records.base import Record
from evh.records.ids import short
from evh.records.runs import Run
from evh.records.steps import Promotion
from evh.store.entry import Entry
from evh.store.ledger import Ledger
from evh.store.tree import NotFetchedError


@dataclass
class ItemChanges:
    """How today's dataset differs from the base's. An edited input is both added and gone."""

    added: set[str]
    gone: set[str]
    relabelled: set[str]
    """Items with another expected answer or golden file."""
    annotated: set[str]
    """Items with only another `context` or `meta`, which a scorer may or may not read."""


@dataclass
class Base:
    """The records, rules and items that a change started from."""

    now: Reader
    ledger: Ledger
    project: Project | None
    """None where no commit says what the files were."""
    revision: str | None = None
    """As the user named it. None for the baseline."""

    @cached_property
    def has_goal(self) -> bool:
        return self.project is not None and self.project.has_goal(self.now.goal.name)

    @cached_property
    def goal(self) -> Goal:
        """Today's, where the base has none."""
        today = self.now.goal
        with self._naming_the_base():
            return self.project.goal(today.name) if self.project and self.has_goal else today

    @cached_property
    def dataset(self) -> Dataset | None:
        """Or its outline. None where the base has neither."""
        if not (self.project and self.has_goal):
            return None
        if self.project.dataset_path(self.goal.dataset):
            with self._naming_the_base():
                return self.project.dataset(self.goal)
        return Reader(self.project, self.goal).dataset(self.goal.dataset)

    @cached_property
    def reader(self) -> Reader:
        """Reads the runs that the base had, and no later repeat, with today's scores."""
        now = self.now.ledger
        kept = (e for e in now.entries if e.id in self.ledger.by_id or type(e.record) is not Run)
        return self.now.using(ledger=Ledger(now.goal, kept, now.damage))

    def grouped(self, arm: ArmScores) -> ArmScores:
        """With the base's clusters and groups, whatever became of their fields since.

        Where Git lacks the base's dataset, the items that have left today's are one more group.
        """
        if self.dataset:
            return self._own_reader.grouped(arm)
        today = self._own_reader.grouped(arm)
        return replace(today, groups=lambda f: {**dict.fromkeys(arm.inputs, ""), **today.groups(f)})

    @cached_property
    def _own_reader(self) -> Reader:
        if self.project and self.dataset:
            return Reader(self.project, self.goal)
        return self.now.using(goal=self.goal)

    @cached_property
    def items(self) -> ItemChanges:
        old, new = self.dataset, self.now.dataset(self.now.goal.dataset)
        changes = ItemChanges(set(), set(), set(), set())
        if old is None or new is None:
            return changes
        for item, position in new.positions.items():
            before = old.positions.get(item)
            if before is None or old.spool.inputs[before] != new.spool.inputs[position]:
                changes.added.add(item)
            elif old.spool.labels[before] != new.spool.labels[position]:
                same = old.answer_digest(item) == new.answer_digest(item)
                (changes.annotated if same else changes.relabelled).add(item)
        changes.gone = {i for i in old.positions if i not in new or i in changes.added}
        return changes

    @cached_property
    def rule_changes(self) -> list[RuleChange]:
        """The baseline is a rule too, where an axis is limited by it."""
        changes = [*rule_changes(self.goal, self.now.goal), *self._regroupings()]
        if any(axis.limit == "baseline" for axis in self.goal.axes):
            runs = [baseline_of(ledger) for ledger in (self.ledger, self.now.ledger)]
            before, after = (f"{r.record.arm} ({short(r.id)})" if r else None for r in runs)
            changes += [RuleChange("baseline", before, after)] if before != after else []
        return changes

    def _regroupings(self) -> Iterator[RuleChange]:
        """Moving items to another cluster or group changes what they count for."""
        # A weight that came or went is a change of its own.
        weighed = set.intersection(
            *(
                {g for axis in goal.axes for g in axis.weights}
                for goal in (self.goal, self.now.goal)
            )
        )
        for field in self.goal.group_fields:
            if self.dataset and (today := self.now.dataset(self.now.goal.dataset)):
                old, new = self.dataset.groups(field), today.groups(field)
                moves = {(old[item], new[item]) for item in old.keys() & new.keys()}
                # A group that only got another name is the same, unless its weight goes by that.
                is_one_to_one = all(len({*side}) == len(moves) for side in zip(*moves, strict=True))
                if not is_one_to_one or any(a != b and weighed & {a, b} for a, b in moves):
                    yield RuleChange(f"meta.{field}", "as it was", "items regrouped")

    @contextmanager
    def _naming_the_base(self) -> Iterator[None]:
        """A fault in one of the base's files would read as one in today's."""
        try:
            yield
        except NotFetchedError:
            raise
        except EvhError as error:
            message = f"at {self.revision or 'the promotion'}, {error.finding.message}"
            fix = "the gate cannot judge a repair of that file, so merge the repair alone first"
            if self.revision is None:
                fix = "commit a repair of that file, then promote the baseline again"
            raise EvhError(error.finding.code, message, fix) from error


def base_at_revision(now: Reader, then: Project, revision: str) -> Base:
    return Base(now, then.store.ledger(now.goal.name).sound(), then, revision)


def base_at_promotion(now: Reader, promotion: Entry[Promotion], run: Entry[Run]) -> Base:
    """The baseline's passes as promoted, on the terms that held until the arm's outputs came.

    So a change of rules or items that was made before the arm ran is taken as agreed.
    """
    ledger, promoted_at = now.ledger, promotion.record.at
    baseline = ledger.get(promotion.record.run, Run)
    line = lineage(ledger, baseline) if baseline else []
    tries = other_tries(now, run)
    tried_since = any(each.record.at > promoted_at for each in tries)
    if run is baseline and not tried_since and not repeats_of(ledger, run):
        return Base(now, ledger, None)  # Nothing was measured, so Git need not be asked.
    promoted_in = project_at(now.project, promotion)

    def was_there(each: Entry[Record]) -> bool:
        # Clocks differ between machines, so a commit has the last word on the baseline's repeats.
        is_repeat = isinstance(each.record, Run) and each.record.repeats is not None
        if is_repeat and promoted_in and not promoted_in.tree.is_file(each.path):
            return False
        return each in line or each.record.at <= promoted_at

    outputs = [
        each
        for one in (run, *tries)
        for each in (*lineage(ledger, one), *repeats_of(ledger, one))
        if not was_there(each)
    ]
    first = min(outputs, key=lambda each: each.record.at, default=None)
    until = max(promoted_at, first.record.at) if first else promoted_at
    kept = (
        each
        for each in ledger.entries
        if (was_there(each) if isinstance(each.record, Run) else each.record.at <= until)
    )
    before = _commit_before(now.project, first) if first and promoted_in else None
    then = before if before and before.tree.is_file(promotion.path) else promoted_in
    return Base(now, Ledger(ledger.goal, kept), then)


def project_at(project: Project, entry: Entry[Record] | None) -> Project | None:
    """As of the commit that added the record."""
    commit = entry and _commit_adding(project, entry)
    return project.before(commit) if commit else None


def _commit_adding(project: Project, entry: Entry[Record]) -> str | None:
    head = project.revision or project.git.head()
    commit = project.git.additions(head, entry.path).get(entry.path) if head else None
    return commit.id if commit else None


def _commit_before(project: Project, entry: Entry[Record]) -> Project | None:
    commit = _commit_adding(project, entry)
    with suppress(EvhError):  # A first commit has no parent, nor has a shallow clone's.
        return project.before(f"{commit}^" if commit else "HEAD")
    return None
