"""Which item an id means, and what each goal calls it. Two datasets may use one id for two."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

from evh import findings
from evh.errors import EvhError
from evh.phrases import command, hint, listed
from evh.project.datasets import Dataset, cached_dataset
from evh.project.goals import Fields, Goal
from evh.project.project import Project
from evh.records.erasures import ForgottenItem
from evh.records.rows import OutputHead
from evh.records.runs import Run
from evh.records.steps import RoundOpen
from evh.running.pass_journal import JournalRow
from evh.store.journal import Journals
from evh.tables import composed

NO_ITEMS = (findings.EMPTY_DATASET, findings.NO_ROWS)
"""What reading a dataset gives once its last row is gone."""


@dataclass(eq=False)
class DatasetUse:
    """One dataset as one goal has it: in its file, in its runs and in its journal."""

    project: Project
    goal_name: str
    name: str

    @cached_property
    def goal(self) -> Goal | None:
        """None where only the goal's records are left."""
        known = self.goal_name in self.project.goal_names()
        return self.project.goal(self.goal_name) if known else None

    @property
    def is_the_goals(self) -> bool:
        """Whether the goal names it now. Otherwise only earlier runs or rounds do."""
        return self.goal is not None and self.goal.dataset == self.name

    @property
    def fields(self) -> Fields:
        return self.goal.fields if self.goal else Fields()

    @cached_property
    def file(self) -> Dataset | None:
        """With every row, also those of items that are forgotten already."""
        project, path = self.project, self.project.dataset_path(self.name)
        try:
            roots = project.dataset_roots
            return (
                cached_dataset(self.name, path, project.store, self.fields, roots) if path else None
            )
        except EvhError as error:
            if self.is_the_goals and error.finding.code not in NO_ITEMS:
                raise
            return None  # The goal may have read it with other fields. The search still covers it.

    @cached_property
    def inputs(self) -> dict[str, set[str]]:
        """By id, the digest of each input that the item has had."""
        store, found = self.project.store, defaultdict(set)
        runs = (
            run for run in store.ledger(self.goal_name).of(Run) if run.record.dataset == self.name
        )
        for run in {run.record.blobs.outputs: run for run in runs}.values():
            for head in run.head_rows("outputs", OutputHead):
                found[head.id].add(head.input_digest)
        for attempt, journal in Journals(store).attempts(self.goal_name, JournalRow):
            for line in journal.rows() if attempt.dataset == self.name else ():
                found[line.row.id].add(line.row.input_digest)
        if file := self.file:
            for item in file.positions:
                found[item].add(file.input_digest(item) or "")
        return dict(found)

    def position(self, item: str) -> int | None:
        return self.file.positions.get(item) if self.file else None

    def forgotten(self, key: tuple[str, str], leaving: list[tuple[str, str]]) -> ForgottenItem:
        """With what its old scores need of its row, which is about to go."""
        (item, input_digest), goal, dataset = key, self.goal, None
        with suppress(EvhError):
            dataset = self.project.dataset_or_outline(goal, self.name) if goal else None
        whole = self.file or (dataset and dataset.whole)
        if goal is None or not whole or (position := whole.join(*key)) is None:
            return ForgottenItem(id=item, input_digest=input_digest)
        ids, groups = {each for each, _ in leaving}, {}
        for field in filter(None, [goal.cluster, *(axis.average_over for axis in goal.axes)]):
            of = whole.groups(field)
            if members := [each for each in of if of[each] == of.get(item)]:
                groups[field] = min(members, key=ids.__contains__)
        return ForgottenItem(
            id=item,
            input_digest=input_digest,
            labels_digest=whole.reference([position]).digest,
            groups=groups,
            outside=dataset is not None and item in dataset.outside,
        )


Sighting = tuple[DatasetUse, str]
"""A use of a dataset, and an item's id there."""


def dataset_uses(project: Project) -> list[DatasetUse]:
    uses: list[DatasetUse] = []
    for goal in sorted({*project.goal_names(), *project.store.goal_names()}):
        records = (each.record for each in project.store.ledger(goal).sound().by_id.values())
        names = {record.dataset for record in records if isinstance(record, Run | RoundOpen)}
        names.update([project.goal(goal).dataset] if goal in project.goal_names() else ())
        uses += (DatasetUse(project, goal, name) for name in sorted(names))
    return uses


def find_items(
    project: Project,
    uses: list[DatasetUse],
    ids: Sequence[str],
    goal: str | None,
    dataset: str | None,
) -> dict[str, set[tuple[str, str]]]:
    """By goal, the ids and input digests of these items. `goal` and `dataset` settle doubt."""
    earlier = {item for item, _ in project.store.forgotten()}
    sightings: list[Sighting] = []
    for given in dict.fromkeys(ids):
        items = [
            same
            for same in _items_with_id(uses, given)
            if any(goal in (None, use.goal_name) and dataset in (None, use.name) for use, _ in same)
        ]
        if len(items) > 1:
            raise _ambiguous(given, items, ids)
        if items:
            sightings += [*items[0], *_under_other_ids(uses, items[0])]
        elif given not in earlier:
            where = " of " + " and ".join(filter(None, (goal, dataset))) if goal or dataset else ""
            known = [item for use in uses for item in list(use.inputs)[:5000]]
            message = f"no dataset or run{where} has an item {given!r}, so nothing was erased"
            raise EvhError(findings.UNKNOWN_ITEM, message, hint(given, known))
    _refuse_copies(sightings, ids)
    found: dict[str, set[tuple[str, str]]] = defaultdict(set)
    for use, item in sightings:
        found[use.goal_name].update((item, each) for each in use.inputs[item])
    return found


def _items_with_id(uses: list[DatasetUse], given: str) -> list[list[Sighting]]:
    """The sightings of the id, those of one item together."""
    items: list[list[Sighting]] = []
    for use in uses:
        spellings = [given] if given.isascii() else list(use.inputs)
        for item in (s for s in spellings if s in use.inputs and composed(s) == composed(given)):
            new = (use, item)
            same = [each for each in items if any(_is_one_item(new, old) for old in each)]
            items = [each for each in items if each not in same]
            items.append([*(old for each in same for old in each), new])
    return items


def _is_one_item(one: Sighting, other: Sighting) -> bool:
    """They have had the same input, or are the same row of one dataset."""
    (first, first_id), (second, second_id) = one, other
    if first.inputs[first_id] & second.inputs[second_id]:
        return True
    row = first.position(first_id)
    same_row = row is not None and row == second.position(second_id)
    return first.name == second.name and (same_row or first.fields == second.fields)


def _under_other_ids(uses: list[DatasetUse], item: list[Sighting]) -> Iterator[Sighting]:
    """Goals on one dataset may take their ids from different fields."""
    rows = {(use.name, use.position(item_id)) for use, item_id in item}
    for use in uses:
        for item_id, position in use.file.positions.items() if use.file else ():
            if (use.name, position) in rows:
                yield use, item_id


def _refuse_copies(sightings: list[Sighting], ids: Sequence[str]) -> None:
    """Without a field of ids, the second row with some input would get the id of the first."""
    for use, item in sightings:
        own = use.file.input_digest(item) if use.file else None
        if use.file and own and re.fullmatch(rf"{own}(-[0-9]+)?", item):
            following = list(use.file.positions)[use.file.positions[item] :]
            later = [i for i in following if i.startswith(f"{own}-") and (use, i) not in sightings]
            if later:
                message = (
                    f"{use.file.path} has the input of {item} again as {listed(later)}, whose ids "
                    "come from their order, so nothing was erased"
                )
                raise EvhError(findings.SAME_INPUT, message, _forgetting([*ids, *later]))


def _ambiguous(given: str, items: list[list[Sighting]], ids: Sequence[str]) -> EvhError:
    first = items[0][0][0]
    where = [f"{use.name} of goal {use.goal_name}" for (use, _), *_ in items]
    message = f"{given!r} is the id of different items, in the datasets {listed(where)}"
    choice = _forgetting(ids, "--goal", first.goal_name, "--dataset", first.name)
    return EvhError(
        findings.AMBIGUOUS_ITEM, message, f"name the one that you mean, as in: {choice}"
    )


def _forgetting(ids: Sequence[str], *flags: str) -> str:
    return command("forget", *(word for item in ids for word in ("--item", item)), *flags)
