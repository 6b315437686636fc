"""The outline of a goal's dataset: drafting it, and reading it where the dataset is absent."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, NoReturn

import msgspec

from evh import findings
from evh.errors import EvhError
from evh.findings import Finding
from evh.phrases import listed
from evh.project.datasets import Dataset
from evh.project.goals import Goal
from evh.project.spool import Spool
from evh.records import subjects
from evh.records.ids import digest, hash_bytes
from evh.records.outlines import Outline, OutlineRow
from evh.records.runs import Run
from evh.store import layout
from evh.store.entry import RESTORE, Entry, draft
from evh.store.packing import sharing_blobs
from evh.store.store import Store
from evh.store.tree import MemoryTree

if TYPE_CHECKING:
    from evh.project.project import Project

_REFRESH = f"in a checkout that has the dataset: {RESTORE}"


class OutlinedDataset(Dataset):
    """Has each item's id, digests and groups. Asking it for an item's text is an error."""

    has_text = False

    def __init__(self, entry: Entry[Outline], path: str) -> None:
        super().__init__(entry.record.dataset, path, Spool())
        self._spelt = entry.record.groups
        self._rows = [row for blob in _blobs(entry) for row in entry.decode(blob, OutlineRow)]
        self.positions.update((row.id, number) for number, row in enumerate(self._rows))
        self.spool.inputs.extend(int(row.input_digest, 16) for row in self._rows)
        self.spool.labels.extend(int(row.labels_digest, 16) for row in self._rows)

    def __getitem__(self, item_id: str) -> NoReturn:
        raise self.lacks_text()

    def groups(self, field: str) -> dict[str, str]:
        rows = map(self._rows.__getitem__, self.positions.values())
        return {row.id: row.groups[field] for row in rows if field in row.groups}

    def answer_digest(self, item_id: str) -> str:
        return self._rows[self.positions[item_id]].answer_digest

    @cached_property
    def narrowed(self) -> Dataset:
        """As the goal's `where` made it."""
        kept = {row.id for row in self._rows if not row.outside}
        return self if len(kept) == len(self) else self.only(kept)

    def learn_groups(self, later: Dataset, goal: Goal) -> None:
        """Take the fields and the groups' names that a later goal needs from its dataset."""
        for field, spelt in _spelt_groups(goal).items():
            own, theirs = self.groups(field), later.whole.groups(field)
            became = defaultdict(set)
            for item in own.keys() & theirs.keys():
                became[own[item]].add(theirs[item])
            unspelt = set(spelt).difference(self._spelt.get(field, ()))
            names = {old: min(new) for old, new in became.items() if len(new) == 1}
            for row in self._rows:
                if field not in self._spelt and row.id in theirs:
                    row.groups[field] = theirs[row.id]
                elif (name := names.get(row.groups.get(field, ""), "")) in unspelt:
                    row.groups[field] = name

    def lacks_text(self) -> EvhError:
        message = f"this needs the dataset, which is not in Git, and should be at {self.path}"
        return EvhError(findings.UNKNOWN_DATASET, message, "get it from whoever made the runs")


def outlined_dataset(store: Store, goal: Goal, name: str) -> OutlinedDataset | None:
    """None where there is no outline. One that cannot stand for the dataset is an error."""
    ledger, subject = store.ledger(goal.name), subjects.outline_of(name)
    if (entry := ledger.current(subject, Outline)) is None:
        return None
    absent = f"{goal.name}: the dataset {name} is not here, and"
    if ledger.diverged(subject):
        message = f"{absent} merged branches have different outlines of it"
        raise EvhError(findings.OLD_OUTLINE, message, _REFRESH)
    record = entry.record
    lacking = [
        field
        for field, spelt in _spelt_groups(goal).items()
        if field not in record.groups or not set(spelt) <= set(record.groups[field])
    ]
    if lacking or record.terms != _terms(goal):
        what = f"groups by {listed(lacking)}" if lacking else "`where` or `[fields]`"
        message = f"{absent} its outline is older than the goal's {what}"
        raise EvhError(findings.OLD_OUTLINE, message, _REFRESH)
    return OutlinedDataset(entry, f"{store.folder}/datasets/{name}{record.suffix}")


def to_outline(project: "Project", goal: Goal) -> Iterator[Dataset]:
    """The datasets of the goal's results that are here, and that its outlines are behind."""
    store = project.store
    runs = store.ledger(goal.name).of(Run) if store.private else ()
    names = {run.record.dataset for run in runs if run.record.role == "result"}
    for name in sorted(names and names | {goal.dataset}):
        try:
            dataset = project.dataset(goal, name)
        except EvhError:  # The views say what is wrong with it.
            continue
        if not _is_outlined(store, goal, dataset):
            yield dataset


def outline_notes(project: "Project", goal: Goal) -> Iterator[Finding]:
    """Where a clone would go by other items than this checkout does."""
    for dataset in to_outline(project, goal):
        if not project.git.kept([dataset.path]):
            message = f"{goal.name}: a clone would go by an older outline than {dataset.path}"
            yield Finding(findings.OLD_OUTLINE, message, RESTORE)


def _is_outlined(store: Store, goal: Goal, dataset: Dataset) -> bool:
    rivals = store.ledger(goal.name).rivals(subjects.outline_of(dataset.name))
    wanted = subjects.content_of(_record(goal, dataset))
    return {subjects.content_of(each.record) for each in rivals} == {wanted}


def draft_outline(store: Store, goal: Goal, dataset: Dataset) -> Entry[Outline]:
    """Not yet written. It shares the blobs of the outline before it where it can."""
    ledger = store.ledger(goal.name).sound()
    record = ledger.succeeding(_record(goal, dataset))
    earlier = filter(None, (ledger.get(each, Outline) for each in record.supersedes))
    lines = list(map(msgspec.json.encode, _rows(goal, dataset)))
    blobs = sharing_blobs(lines, (blob for each in earlier for blob in _blobs(each)))
    record = msgspec.structs.replace(record, rows=tuple(map(hash_bytes, blobs)))
    folder = f"{store.folder}/{layout.folder_of(record)}"
    files = dict(zip(layout.outline_files(record, folder), blobs, strict=True))
    return draft(record, folder, beneath=MemoryTree(files))


def _record(goal: Goal, dataset: Dataset) -> Outline:
    spool, positions = dataset.spool, dataset.whole.positions
    digests = {item: (spool.inputs[at], spool.labels[at]) for item, at in positions.items()}
    return Outline(
        format=2,
        goal=goal.name,
        subject=subjects.outline_of(dataset.name),
        dataset=dataset.name,
        suffix=f".{dataset.path.rpartition('.')[2]}",
        items=len(positions),
        terms=_terms(goal),
        groups=_spelt_groups(goal),
        content=hash_bytes(msgspec.json.encode(digests, order="sorted")),
        rows=(),
    )


def _blobs(entry: Entry[Outline]) -> Iterator[bytes]:
    for file in layout.outline_files(entry.record, entry.folder).items():
        yield entry.read_blob(*file)


def _rows(goal: Goal, dataset: Dataset) -> Iterator[OutlineRow]:
    whole, spelt = dataset.whole, _spelt_groups(goal)
    groups = {field: _renamed(whole.groups(field), spelt[field]) for field in spelt}
    for item, position in whole.positions.items():
        yield OutlineRow(
            id=item,
            input_digest=f"{dataset.spool.inputs[position]:016x}",
            labels_digest=f"{dataset.spool.labels[position]:016x}",
            answer_digest=whole.answer_digest(item),
            groups={field: names[item] for field, names in groups.items() if item in names},
            outside=item in dataset.outside,
        )


def _renamed(groups: dict[str, str], spelt: Sequence[str]) -> dict[str, str]:
    """A group is named after its first item, since a digest of its value could be guessed."""
    names = {name: name for name in spelt}
    for item in sorted(groups):
        names.setdefault(groups[item], f"that of item {item}")
    return {item: names[group] for item, group in groups.items()}


def _spelt_groups(goal: Goal) -> dict[str, tuple[str, ...]]:
    """Each field that the goal groups by, with the values that its file spells out."""
    return {
        field: tuple(sorted({g for a in goal.axes if a.average_over == field for g in a.weights}))
        for field in sorted(goal.group_fields)
    }


def _terms(goal: Goal) -> str:
    return digest(msgspec.to_builtins([goal.fields, goal.where]))
