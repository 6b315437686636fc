"""Joining imported cases to a goal's dataset, which is made, or added to, where it lacks them."""

from collections import defaultdict

from evh.errors import EvhError, Finding, counted, listed
from evh.importers.results import Case, ImportedArm, Result
from evh.project.datasets import Dataset, read_dataset
from evh.project.goals import Fields, Goal
from evh.project.items import DerivedIds, Item
from evh.project.project import Project
from evh.records.codec import encode_rows
from evh.records.ids import canonical, digest
from evh.store.tree import MemoryTree


class ItemJoin:
    def __init__(self, project: Project, goal: Goal, name: str) -> None:
        self._project = project
        self._goal = goal
        self._name = name
        self._redact = project.redactor(goal).value
        self._known = project.dataset(goal, name) if project.dataset_path(name) else None
        self._new: dict[str, Item] = {}
        self._relabelled: dict[str, None] = {}
        self._by_input: dict[str | None, list[str]] = defaultdict(list)
        for item_id in self._known.positions if self._known else ():
            self._by_input[self._known.input_digest(item_id) if self._known else None].append(
                item_id
            )

    def identify(self, arm: ImportedArm, results: list[Result]) -> dict[str, Result]:
        """One pass's results by the ids of their items."""
        found: dict[str, Result] = {}
        derived = DerivedIds()
        for result in results:
            case, place = result.case, result.case.place or arm.file
            item_id = self._id_of(case, derived, place)
            if item_id in found:
                first = found[item_id].case.place or arm.file
                message = f"{place} has item {item_id!r} of {arm.name} again, after {first}"
                fix = "tell the rows apart with --arm-field, --repeat-field or --where"
                raise EvhError("duplicate-id", message, fix)
            found[item_id] = result
        return found

    def dataset(self) -> tuple[Dataset, bytes | None, list[Finding]]:
        """The dataset as it will be, its file's new content if any, and what to say of it."""
        project, known, notes = self._project, self._known, []
        if self._relabelled and known:
            message = (
                f"the labels of {counted(len(self._relabelled), 'item')} differ from those in "
                f"{known.path}, which are kept: {listed(self._relabelled, 3)}"
            )
            notes.append(
                Finding("labels-differ", message, f"edit {known.path} if they are the wrong ones")
            )
        if known and not self._new:
            return known, None, notes
        path = known.path if known else f"{project.store.folder}/datasets/{self._name}.jsonl"
        if (known and not path.endswith(".jsonl")) or self._goal.fields != Fields():
            message = f"{path} lacks {counted(len(self._new), 'item')}: {listed(self._new, 3)}"
            raise EvhError(
                "unknown-item", message, "add them to it, or leave them out with --where"
            )
        earlier = project.tree.read(path).rstrip(b"\r\n") + b"\n" if known else b""
        content = earlier + encode_rows(self._new.values())
        tree = MemoryTree({path: content}, beneath=project.tree)
        if known:
            message = (
                f"{path} gains {counted(len(self._new), 'item')}, on which earlier arms have gaps"
            )
            notes.append(Finding("dataset-grew", message, "run or import those arms on them too"))
        return read_dataset(self._name, path, tree, Fields(), project.dataset_roots), content, notes

    def shares_items(self, ids: set[str]) -> bool:
        return self._known is None or any(item in self._known for item in ids)

    def _id_of(self, case: Case, derived: DerivedIds, place: str) -> str:
        item_id = None if case.id is None else self._redact(case.id.strip())
        if case.input is None:
            return self._joined_by_id(item_id or "", case, place)
        value = self._redact(case.input)
        # A dataset that people wrote holds its inputs as they are; one that evh wrote, redacted.
        digests = (
            [digest(case.input)] if value is case.input else [digest(case.input), digest(value)]
        )
        if item_id is None:
            item_id = derived.next(digests[-1])
            copy = int(item_id.partition("-")[2] or 1)
            namesakes = [each for one in digests for each in self._by_input.get(one, ())]
            item_id = namesakes[copy - 1] if copy <= len(namesakes) else item_id
        if self._known and item_id in self._known:
            if self._known.input_digest(item_id) not in digests:
                message = f"{place}: item {item_id!r} has another input than in {self._known.path}"
                raise EvhError(
                    "other-input",
                    message,
                    "choose the same --input and --id as before, or another --goal",
                )
            self._compare_labels(self._known[item_id], case)
        else:
            self._add(item_id, value, case, place)
        return item_id

    def _joined_by_id(self, item_id: str, case: Case, place: str) -> str:
        known = self._known
        if known and item_id in known:
            return item_id
        # Scores that came with ids alone make a dataset whose inputs are those ids.
        if known and (first := next(iter(known))).input != first.id:
            message = f"{place}: {known.path} has no item {item_id!r}"
            raise EvhError(
                "unknown-item", message, "add --input FIELD, so that the item can be added"
            )
        self._add(item_id, item_id, case, place)
        return item_id

    def _add(self, item_id: str, value: object, case: Case, place: str) -> None:
        expected, context, meta = self._redact([case.expected, case.context, case.meta])
        item = Item(item_id, value, expected, context, meta)
        first = self._new.setdefault(item_id, item)
        if first is not item and canonical([first.input, first.expected]) != canonical(
            [value, expected]
        ):
            message = f"{place}: item {item_id!r} has another input or label than in an earlier row"
            raise EvhError(
                "other-input", message, "give each item an id of its own, or use --where"
            )

    def _compare_labels(self, item: Item, case: Case) -> None:
        if case.expected is not None and str(self._redact(case.expected)) != str(item.expected):
            self._relabelled[item.id] = None
