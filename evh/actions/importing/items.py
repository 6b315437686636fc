"""Joining imported cases to a goal's dataset, which is made, or added to, where it lacks them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any

from msgspec.structs import replace

from evh import findings
from evh.actions.importing.spelling import glimpse, similar
from evh.errors import EvhError
from evh.findings import Finding
from evh.importers.choices import in_order_of
from evh.importers.results import Case, ImportedArm, Result, Results
from evh.phrases import counted, listed
from evh.project.datasets import Dataset, read_dataset
from evh.project.goals import Fields, Goal
from evh.project.items import DerivedIds, Item
from evh.project.project import Project
from evh.records.codec import encode_rows
from evh.records.ids import canonical, digest
from evh.store.shelf import keyed
from evh.store.tree import MemoryTree
from evh.tables import composed, other_forms


class ItemJoin:
    """Finds each imported result's item, and gathers the items that the dataset lacks."""

    def __init__(self, project: Project, goal: Goal, name: str) -> None:
        self._project = project
        self._goal = goal
        self._name = name
        redactor = project.redactor(goal)
        self._redact, self._redact_id = redactor.value, cache(redactor.text)
        self._known = known = (
            project.dataset(replace(goal, where={}), name) if project.dataset_path(name) else None
        )
        self._new: dict[str, Item] = {}
        self._checked: dict[str, Case] = {}
        """A case that each id was found right for. A long table has it again for every arm."""
        self._relabelled: dict[str, None] = {}
        self._copies: dict[str, None] = {}
        self._reordered = 0
        self._forgotten: dict[str, set[str]] = defaultdict(set)
        """By id, the digests of the inputs that `evh forget` has erased."""
        for item_id, input_digest in project.store.forgotten():
            self._forgotten[item_id].add(input_digest)
        self._forgotten_inputs = set[str]().union(*self._forgotten.values())
        self._left_out: dict[str, None] = {}
        self._first_forms: dict[str, str] = {}
        """The digest of an input as it first came, by the least digest of its Unicode forms."""
        self._spellings = {
            composed(e): e for e in (known.positions if known else ()) if not e.isascii()
        }
        """Each id, by its composed Unicode form."""
        self._by_input: dict[str | None, list[str]] = defaultdict(list)
        if known:
            for item_id in known.positions:
                self._by_input[known.input_digest(item_id)].append(item_id)

    def passes_of(self, arm: ImportedArm) -> list[Results]:
        """Each pass's results, by the ids of their items.

        Views read the items of the first pass. So an item that only a later pass has moves up.
        """
        self._reordered = 0
        first, *later = (self._identify(arm, each) for each in arm.passes)
        if not any([first, *later]):
            message = f"{arm.file} has only forgotten items for {arm.name}"
            raise EvhError(findings.FORGOTTEN, message, "delete those rows from it")
        if self._reordered:
            message = (
                f"{arm.file}: the choices were in another order than the dataset's in "
                f"{counted(self._reordered, 'sample')}; those answers' letters are changed to match"
            )
            arm.notes.append(Finding(findings.CHOICES_REORDERED, message, "none is needed"))
        for results in later:
            first.update((item, results.pop(item)) for item in list(results) if item not in first)
        return [first, *filter(None, later)]

    def _identify(self, arm: ImportedArm, results: Sequence[Result]) -> Results:
        indexes: dict[str, int] = {}
        changed: dict[str, Result] = {}
        derived = DerivedIds()
        for index, result in enumerate(results):
            case, place = result.case, result.case.place or arm.file
            item_id = self._given_id(case) or self._derived_id(case, derived, place)
            if self._forgotten and self._is_forgotten(item_id, case):
                self._left_out[item_id] = None
                continue
            if item_id in indexes:
                first = results[indexes[item_id]].case.place or arm.file
                message = f"{place} has item {item_id!r} of {arm.name} again, after {first}"
                fix = "tell the rows apart with --arm-field, --repeat-field or --where"
                raise EvhError(findings.DUPLICATE_ID, message, fix)
            checked = self._checked.get(item_id)
            if not checked or (checked.input, checked.expected) != (case.input, case.expected):
                if reordered := self._in_kept_order(item_id, result):
                    changed[item_id], case = reordered, reordered.case
                    self._reordered += 1
                self._join(item_id, case, place)
                self._checked[item_id] = case
            indexes[item_id] = index
        found = keyed(results, indexes)
        found.update(changed)
        return found

    def _is_forgotten(self, item_id: str, case: Case) -> bool:
        """An old export still has the item. Another item may have taken its id since."""
        if case.input is None:
            return item_id in self._forgotten and not (self._known and item_id in self._known)
        if case.id and not case.joins_by_input:
            erased = self._forgotten.get(item_id, set())
        elif self._known and item_id in self._known:
            return False
        else:
            erased = self._forgotten_inputs
        return not erased.isdisjoint(self._digests(case.input))

    def dataset(self) -> tuple[Dataset, bytes | None]:
        """The dataset as it will be, and its file's new content if it has any."""
        project, known = self._project, self._known
        if known and not self._new:
            return known, None
        path = known.path if known else f"{project.store.folder}/datasets/{self._name}.jsonl"
        lacks = f"{path} lacks {counted(len(self._new), 'item')} ({listed(self._new, 3)})"
        if known and len(self._new) == len(self._checked):
            fix = "choose the same --id and --input as before, or another --goal"
            if near := next(self._similar_items(), None):
                fix = f"{near.fix}: {near.message}"
            raise EvhError(
                findings.NO_SHARED_ITEMS, f"{lacks}, which is all that were imported", fix
            )
        unlabelled = any(item.expected is None for item in self._new.values())
        if known and unlabelled and all(item.expected is not None for item in known):
            message = f"{lacks}, and they come without the expected value that all its items have"
            raise EvhError(
                findings.UNKNOWN_ITEM, message, "add --expected FIELD, or add them to it"
            )
        if path.endswith(".jsonl") and self._goal.fields == Fields():
            earlier = project.tree.read(path).rstrip(b"\r\n") + b"\n" if known else b""
            content = earlier + encode_rows(self._new.values())
            tree = MemoryTree({path: content}, beneath=project.tree)
            try:
                grown = read_dataset(self._name, path, tree, Fields(), project.dataset_roots)
                if not known or all(_holds(grown, item) for item in self._new.values()):
                    return grown, content
            except EvhError:  # evh's rows do not fit a file with no ids, or with other keys.
                if not known:
                    raise
        message = f"{lacks}, and evh cannot add to a dataset of this shape"
        raise EvhError(
            findings.UNKNOWN_ITEM, message, "add them to it, or leave them out with --where"
        )

    def notes(self, has_outputs: bool) -> Iterator[Finding]:
        known, new = self._known, self._new.values()
        path = known.path if known else f"the new dataset {self._name}"
        if self._left_out:
            items = counted(len(self._left_out), "forgotten item")
            message = (
                f"left out {items}, which the imported files have: {listed(self._left_out, 3)}"
            )
            yield Finding(findings.FORGOTTEN, message, "delete those rows there too")
        if self._relabelled:
            message = (
                f"the expected values of {counted(len(self._relabelled), 'item')} "
                "differ from those in "
                f"{path}, which are kept: {listed(self._relabelled, 3)}"
            )
            yield Finding(
                findings.LABELS_DIFFER, message, f"edit {path} if they are the wrong ones"
            )
        if known and new:
            message = f"{path} gains {counted(len(new), 'item')}, on which earlier arms have gaps"
            yield Finding(findings.DATASET_GREW, message, "run or import those arms on them too")
        yield from self._similar_items()
        if self._copies:
            message = (
                f"{path} has {counted(len(self._copies), 'item')} with the input of an earlier "
                f"one: {listed(self._copies, 3)}"
            )
            fix = "none is needed, unless they are other arms (--arm-field) or repeats"
            yield Finding(findings.SAME_INPUT, message, f"{fix} (--repeat-field)")
        if not known and has_outputs:
            lacking = {
                "input": all(item.input == item.id for item in new),
                "expected": bool(self._goal.scorer) and all(item.expected is None for item in new),
            }
            for part in (part for part, lacks in lacking.items() if lacks):
                message = f"no field gave the items of {path} their `{part}`"
                fix = f"if a scorer needs it, import into a new goal with --{part} FIELD"
                yield Finding(
                    findings.NO_INPUT if part == "input" else findings.NO_EXPECTED, message, fix
                )

    def _similar_items(self) -> Iterator[Finding]:
        known, new = self._known, self._new
        if not new:
            return
        yield from similar("id", known.positions if known else (), new)
        if any(not case.id for case in self._checked.values()):
            inputs = ((item.input for item in items) for items in (known or (), new.values()))
            yield from similar("input", *inputs)

    def _given_id(self, case: Case) -> str | None:
        if not case.id:
            return None
        given, known = self._redact_id(case.id.strip()), self._known
        if known and given in known:
            return given
        if case.joins_by_input and any(
            each in self._by_input for each in self._digests(case.input)
        ):
            return None
        return given if given.isascii() else self._spellings.setdefault(composed(given), given)

    def _in_kept_order(self, item_id: str, result: Result) -> Result | None:
        if not isinstance(result.case.input, dict) or "choices" not in result.case.input:
            return None
        known = self._known
        kept = known[item_id] if known and item_id in known else self._new.get(item_id)
        return in_order_of(result, kept.input) if kept else None

    def _derived_id(self, case: Case, derived: DerivedIds, place: str) -> str:
        """That of the dataset's item with this input, else the input's digest."""
        digests = self._digests(case.input)
        item_id = derived.next(self._first_forms.setdefault(min(digests), digests[-1]))
        copy = int(item_id.partition("-")[2] or 1)
        same_input = [each for one in reversed(digests) for each in self._by_input.get(one, ())]
        if copy <= len(same_input):
            return same_input[copy - 1]
        if copy > 1:
            self._copies[place if case.place else item_id] = None
        return item_id

    def _digests(self, value: Any) -> list[str]:
        """People's datasets hold their inputs as they are; those that evh wrote, redacted."""
        redacted = self._redact(value)
        values = [value] if redacted is value else [value, redacted]
        return [digest(each) for each in [*other_forms(redacted), *values]]

    def _join(self, item_id: str, case: Case, place: str) -> None:
        known = self._known
        if known and item_id in known:
            if case.input is not None and known.input_digest(item_id) not in self._digests(
                case.input
            ):
                message = (
                    f"{place}: item {item_id!r} has the input {glimpse(self._redact(case.input))}"
                    f", and in {known.path} {glimpse(self._redact(known[item_id].input))}"
                )
                fix = "choose the same --input and --id as before, or another --goal"
                raise EvhError(findings.OTHER_INPUT, message, fix)
            if case.expected is not None:
                given, kept = self._redact([case.expected, known[item_id].expected])
                if _spelled(given) != _spelled(kept):
                    self._relabelled[item_id] = None
            return
        # Scores that came with ids alone make a dataset whose inputs are those ids.
        if known and case.input is None and (first := next(iter(known))).input != first.id:
            message = f"{place}: {known.path} has no item {item_id!r}"
            fix = "check --id, or add --input FIELD so that the item can be added"
            raise EvhError(findings.UNKNOWN_ITEM, message, fix)
        value = item_id if case.input is None else case.input
        item = Item(item_id, *self._redact([value, case.expected, case.context, case.meta]))
        first = self._new.setdefault(item_id, item)
        if first is not item and _text([first.input, first.expected]) != _text(
            [item.input, item.expected]
        ):
            part = "expected value" if _text(first.input) == _text(item.input) else "input"
            earlier = self._checked[item_id].place or "an earlier log"
            message = f"{place}: item {item_id!r} has another {part} than in {earlier}"
            fix = "make them agree, give each item an id of its own, or import them apart"
            raise EvhError(findings.OTHER_INPUT, message, fix)


def _text(value: Any) -> str:
    return composed(canonical(value).decode())


def _holds(dataset: Dataset, item: Item) -> bool:
    return item.id in dataset and dataset[item.id] == item


def _spelled(label: Any) -> str:
    """A CSV file has only text, so its `7` and `TRUE` are the `7` and `true` of JSON."""
    text = label if isinstance(label, str) else canonical(label).decode()
    return text.lower() if text.lower() in ("true", "false") else composed(text)
