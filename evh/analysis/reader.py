"""Loads a goal's stored scores, and checks them against the project's datasets as they are now."""

from copy import copy
from dataclasses import replace
from functools import cache, cached_property, partial

from evh import findings
from evh.analysis.arm_scores import ArmScores, Calls, Pass
from evh.analysis.forgotten import ForgottenItems
from evh.analysis.groups import check_groups
from evh.analysis.labels import GoalLabels
from evh.analysis.selection import repeats_of, scores_of
from evh.errors import EvhError
from evh.findings import Finding
from evh.identity.instruments import Instruments
from evh.identity.scorers import Scorers
from evh.project.datasets import Dataset
from evh.project.goals import Goal
from evh.project.project import Project
from evh.records.runs import Reference, Run, Scored
from evh.store.entry import DamagedError, Entry
from evh.store.labels import current_labels
from evh.store.ledger import Ledger
from evh.store.tree import NotFetchedError

CURRENT = "current"


class Reader:
    """Turns a goal's runs into `ArmScores`, loading each file once."""

    def __init__(self, project: Project, goal: Goal) -> None:
        self.project = project
        self.goal = goal
        self.ledger = project.store.ledger(goal.name)
        self.scorers = Scorers(project.tree, goal, project.store)
        self.forgotten = ForgottenItems(self.ledger)
        self.unreadable: dict[str, Finding] = {}
        """Datasets that could not be loaded. Stored scores are shown all the same."""
        self._given_labels = cache(partial(_read_labels, self.ledger))
        self._calls: dict[str, Calls] = {}
        self._calls_by_blobs: dict[tuple[str, ...], Calls] = {}
        self._passes: dict[str, Pass] = {}
        self._narrowed: dict[tuple[Pass, Dataset], Pass] = {}
        self._groups: dict[tuple[str, str, str], dict[str, str]] = {}
        self._checked: Goal | None = None
        self._references: list[tuple[dict[str, str], Reference]] = []

    def using(self, *, ledger: Ledger | None = None, goal: Goal | None = None) -> "Reader":
        """A reader of other records or axes, which shares what this one has loaded."""
        other = copy(self)
        other.ledger, other.goal = ledger or self.ledger, goal or self.goal
        return other

    def without_passes(self) -> "Reader":
        """A reader whose loaded passes go with it, for more runs than would fit in memory."""
        other = copy(self)
        other._calls, other._calls_by_blobs, other._passes, other._narrowed = {}, {}, {}, {}
        other._references = []
        return other

    @cached_property
    def instruments(self) -> Instruments:
        return Instruments(self.project, self.goal)

    @property
    def given_labels(self) -> GoalLabels:
        """What people have said of the goal's outputs by now, whichever ledger is in use."""
        return self._given_labels()[0]

    @property
    def damaged_labels(self) -> list[Finding]:
        """Why there are none, if their files cannot be read."""
        return self._given_labels()[1]

    def arm_scores(self, passes: list[Pass]) -> ArmScores:
        return self.grouped(ArmScores(passes, labels=self.given_labels))

    def read(self, run: Entry[Run]) -> ArmScores:
        arm_scores = self.arm_scores([self.pass_of(run)])
        for repeat in repeats_of(self.ledger, run):
            other = self.pass_of(repeat)
            if self.scored_alike(arm_scores.passes[0], other):
                arm_scores.passes.append(other)
            else:
                arm_scores.left_out.append(repeat)
        return arm_scores

    def grouped(self, arm_scores: ArmScores) -> ArmScores:
        """With the clusters and the groups that this reader's goal and datasets give its items."""
        goal = self.goal
        if goal.group_fields and goal is not self._checked:
            check_groups(self.project, goal)
            self._checked = goal
        groups = partial(self._groups_of, arm_scores.run.record.dataset)
        clusters = groups(goal.cluster) if goal.cluster else None
        return replace(arm_scores, clusters=clusters, groups=groups)

    def _groups_of(self, name: str, field: str) -> dict[str, str]:
        """An earlier dataset may lack the field, and is past being corrected."""
        key = field, self.goal.dataset, name
        if key not in self._groups:
            datasets = filter(None, map(self.dataset, dict.fromkeys([self.goal.dataset, name])))
            found = {i: g for each in datasets for i, g in each.whole.groups(field).items()}
            self._groups[key] = found | self.forgotten.groups(field, found)
        return self._groups[key]

    def pass_of(self, run: Entry[Run], scored: Entry[Scored] | None = None) -> Pass:
        """On the items that the goal's `where` keeps, whichever the run was scored on."""
        whole = self.whole_pass(run, scored)
        if not self.goal.where:
            return whole
        # If `where` cannot be applied, no number would be right.
        self.project.dataset_or_outline(self.goal)
        if (dataset := self.dataset(run.record.dataset)) is None:
            return whole
        if (whole, dataset) not in self._narrowed:
            self._narrowed[whole, dataset] = whole.without(
                self.forgotten.outside(whole.calls.inputs).union(dataset.outside)
            )
        return self._narrowed[whole, dataset]

    def whole_pass(self, run: Entry[Run], scored: Entry[Scored] | None = None) -> Pass:
        scored = scored or scores_of(self.ledger, run)
        if run.id not in self._calls:
            self._calls[run.id] = self._calls_of(run)
        if scored.id not in self._passes:
            self._passes[scored.id] = Pass(run, scored, self._calls[run.id])
        return self._passes[scored.id]

    def _calls_of(self, run: Entry[Run]) -> Calls:
        """Arms that were imported with scores alone have equal blobs, which are decoded once."""
        hashes = run.record.blobs.outputs
        if hashes not in self._calls_by_blobs:
            latest = next(reversed(self._calls_by_blobs.values()), None)
            self._calls_by_blobs[hashes] = Calls(run, like=latest)
        else:
            for _ in run.heads("outputs"):  # This run's own files are still checked.
                pass
        return self._calls_by_blobs[hashes]

    def scored_alike(self, one: Pass, other: Pass) -> bool:
        first, second = one.scored.record, other.scored.record
        if first.scorer_id != second.scorer_id:
            return False
        if first.reference.digest == second.reference.digest:
            return True
        both_current = self.labels(one) == self.labels(other) == CURRENT
        return both_current and not self.datasets_disagree(one, other)

    def datasets_disagree(self, one: Pass, other: Pass) -> bool:
        """Whether the two were run on datasets that label a shared item differently."""
        first, second = (self.dataset(each.run.record.dataset) for each in (one, other))
        if first is None or second is None or first.name == second.name:
            return False
        shared = [
            i for i, _ in one.inputs.items() & other.inputs.items() if i in first and i in second
        ]
        digests = {
            each.reference(map(each.positions.__getitem__, shared)).digest
            for each in (first, second)
        }
        return len(digests) > 1

    def dataset(self, name: str) -> Dataset | None:
        if name not in self.unreadable:
            try:
                return self.project.dataset_or_outline(self.goal, name)
            except NotFetchedError:
                raise
            except EvhError as error:
                self.unreadable[name] = error.finding
        return None

    def dataset_with_text(self, name: str) -> Dataset | None:
        dataset = self.dataset(name)
        return dataset if dataset and dataset.has_text else None

    def labels(self, read: Pass) -> str:
        """CURRENT where the pass was scored against the dataset's labels as they are now.

        Otherwise its digest. Digests alone would set apart runs that merely cover other items.
        """
        stored = read.scored.record.reference
        dataset = self.dataset(read.run.record.dataset)
        current = dataset is not None and self._is_of(stored, dataset, read.calls.inputs, read)
        if dataset and read.outside and not current:  # It may be scored under a wider `where`.
            unscored = read.calls.inputs.keys() - read.inputs.keys()
            whole = self.whole_pass(read.run, read.scored)
            is_wider = self._is_of(stored, dataset.whole, whole.inputs, whole)
            current = is_wider and unscored.isdisjoint(dataset.positions)
        return CURRENT if current else stored.digest

    def _is_of(
        self, stored: Reference, dataset: Dataset, inputs: dict[str, str], read: Pass
    ) -> bool:
        """Whether it is the digest of these items, and of any forgotten ones that were scored."""
        now = self._reference(dataset, inputs)
        return stored in (now, self.forgotten.added_to(now, read.inputs))

    def _reference(self, dataset: Dataset, inputs: dict[str, str]) -> Reference:
        for known_inputs, reference in self._references:  # Most arms answered the same items.
            if reference.name == dataset.name and (
                known_inputs is inputs or known_inputs == inputs
            ):
                return reference
        joined = dataset.join_all(inputs, inputs.values()) or map(
            dataset.join, inputs, inputs.values()
        )
        reference = dataset.reference(position for position in joined if position is not None)
        self._references.append((inputs, reference))
        return reference


def _read_labels(ledger: Ledger) -> tuple[GoalLabels, list[Finding]]:
    try:
        return GoalLabels(current_labels(ledger)), []
    except DamagedError as error:
        return GoalLabels(()), [Finding(findings.DAMAGED, error.finding.message, error.finding.fix)]
