"""Datasets: reading their files, and joining their items to outputs."""

import os
import struct
import unicodedata
from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from contextlib import suppress
from copy import copy
from typing import TYPE_CHECKING, Any

import msgspec
from blake3 import blake3

from evh import findings
from evh.errors import EvhError
from evh.findings import Finding
from evh.phrases import listed
from evh.project.goldens import Goldens
from evh.project.items import DerivedIds, Item
from evh.project.meta import meta_value
from evh.project.spool import Spool
from evh.records.ids import as_text, digest
from evh.records.rows import OutputHead
from evh.records.runs import Reference, Run
from evh.store.cache import hashed
from evh.store.entry import Entry
from evh.store.store import Store
from evh.store.tree import Tree, WorkTree
from evh.tables import Table, composed, other_forms, read_table

if TYPE_CHECKING:
    from evh.project.goals import Fields

_WORTH_CACHING_BYTES = 200_000
_PARTS = ("id", "input", "expected", "context", "meta", "golden_output_path")
_decode = msgspec.json.Decoder(Item).decode


class Dataset:
    has_text = True
    """False for an outline, which stands in where Git lacks the dataset."""

    def __init__(self, name: str, path: str, spool: Spool) -> None:
        self.name = name
        self.path = path
        self.files = [path]
        """The dataset's file, and the golden files that it names."""
        self.notes: list[Finding] = []
        self.spool = spool
        self.positions = spool.positions
        self._inputs = spool.inputs
        self._groups: dict[str, dict[str, str]] = {}
        self.outside: Set[str] = frozenset()
        """The file's items that a goal's `where` leaves out."""
        self.parts: dict[object, Dataset] = {}
        """What each `where` has made of it."""
        self._whole: Dataset | None = None

    @property
    def whole(self) -> "Dataset":
        """With every item of the file."""
        return self._whole or self

    def only(self, items: Set[str]) -> "Dataset":
        """Some of the items, each at the position that it has in the whole."""
        part = copy(self)
        part.positions = {item: at for item, at in self.positions.items() if item in items}
        part.outside = self.positions.keys() - items
        part._whole, part._groups, part.parts = self, {}, {}
        return part

    def without(self, forgotten: Iterable[tuple[str, str]]) -> "Dataset":
        """Rows of forgotten items are passed over, so that no command stores their text again."""
        if not (back := {key[0] for key in forgotten if self.join(*key) is not None}):
            return self
        rest = self.only(self.positions.keys() - back)
        rest.outside, rest._whole = frozenset(), None
        message = f"{self.path} still has the row of {listed(sorted(back))}, which is forgotten"
        rest.notes = [*self.notes, Finding(findings.UNERASED, message, "evh forget")]
        return rest

    def __len__(self) -> int:
        return len(self.positions)

    def __contains__(self, item_id: str) -> bool:
        return item_id in self.positions

    def __iter__(self) -> Iterator[Item]:
        return map(self.__getitem__, self.positions)

    def __getitem__(self, item_id: str) -> Item:
        return _decode(self.spool.lines([self.positions[item_id]]))

    def groups(self, field: str) -> dict[str, str]:
        """For each item that has one value for the `meta` field, that value as text."""
        if field not in self._groups:
            values = ((item.id, meta_value(item.meta, field)) for item in self)
            self._groups[field] = {
                item: text
                for item, value in values
                if value is not None and not isinstance(value, list | dict)
                if (text := as_text(value).strip())
            }
        return self._groups[field]

    def answer_digest(self, item_id: str) -> str:
        """Of what the item expects, less its `context` and `meta`."""
        item = self[item_id]
        return digest([item.expected, item.golden_output_text])

    def input_digest(self, item_id: str) -> str | None:
        position = self.positions.get(item_id)
        return None if position is None else f"{self._inputs[position]:016x}"

    def join(self, item_id: str, input_digest: str) -> int | None:
        """The position of the item with this id, provided that its input is still that one."""
        position = self.positions.get(item_id)
        same = position is not None and f"{self._inputs[position]:016x}" == input_digest
        return position if same else None

    def join_all(self, ids: Iterable[str], input_digests: Iterable[str]) -> list[int] | None:
        """The positions if every item joins, which is the usual case, and quick to tell."""
        try:
            positions = list(map(self.positions.__getitem__, ids))
        except KeyError:
            return None
        known = struct.pack(f">{len(positions)}Q", *map(self._inputs.__getitem__, positions))
        return positions if known.hex() == "".join(input_digests) else None

    def reference(self, positions: Iterable[int]) -> Reference:
        """A sum, so that the order of the items does not move it."""
        total = sum(map(self.spool.labels.__getitem__, positions))
        return Reference(name=self.name, digest=f"{total % 2**64:016x}")


def read_dataset(
    name: str,
    path: str,
    tree: Tree,
    fields: "Fields",
    roots: list[str],
    spellings: Mapping[str, str] = {},
) -> Dataset:
    """`spellings` has, for some ids of the file, the Unicode form to give them.

    Where ids are derived from inputs, it has the id that another form of the input gives.
    """
    dataset, goldens = Dataset(name, path, Spool()), Goldens(tree, path, roots)
    with tree.open(path) as file:
        table = read_table(path, file, field_names(fields))
        dataset.spool.fill(_items(table, fields, dataset, goldens, spellings))
    dataset.files += goldens.files
    dataset.notes += goldens.notes()
    if not dataset:
        raise _no_items(path)
    return dataset


def _no_items(path: str) -> EvhError:
    return EvhError(findings.EMPTY_DATASET, f"{path} has no items", "add one item a line")


def places_of(ids: Iterable[str], dataset: Dataset, tree: Tree, fields: "Fields") -> dict[str, str]:
    """The file and line of each of these items. The file is read again: few commands ask."""
    wanted = {dataset.positions[item_id]: item_id for item_id in ids}
    with tree.open(dataset.path) as file:
        table = read_table(dataset.path, file, field_names(fields))
        return {wanted[n]: table.place(line) for n, (line, _) in enumerate(table) if n in wanted}


def cached_dataset(
    name: str, path: str, store: Store, fields: "Fields", roots: list[str]
) -> Dataset:
    """Its ids keep the Unicode form that stored runs have, whichever the file was saved in."""
    dataset = _through_cache(name, path, store, fields, roots)
    if "".join(dataset.positions).isascii():
        spellings = _stored_derived_ids(store, dataset)
        if spellings:
            return read_dataset(name, path, store.tree, fields, roots, spellings)
        return dataset
    forms: dict[str, list[str]] = defaultdict(list)
    for item_id in dataset.positions:
        if composed(item_id) != unicodedata.normalize("NFD", item_id):
            forms[composed(item_id)].append(item_id)
    lone = {form: ids[0] for form, ids in forms.items() if len(ids) == 1}
    if spellings := _stored_spellings(store, name, lone):
        dataset = read_dataset(name, path, store.tree, fields, roots, spellings)
    if twice := [form for form in forms if form not in lone]:
        message = f"{path} has the id {listed(map(repr, twice), 3)} twice, in two Unicode forms"
        dataset.notes.append(
            Finding(findings.DUPLICATE_ID, message, "give each item an id of its own")
        )
    return dataset


def _stored_spellings(store: Store, name: str, ids: dict[str, str]) -> dict[str, str]:
    """For the ids, given by their composed form, each other form that the latest runs have."""
    waiting, spellings = dict(ids), {}
    for stored in _stored_ids(_runs_on(store, name)) if ids else ():
        if (own := waiting.pop(composed(stored), stored)) != stored:
            spellings[own] = stored
        if not waiting:
            break
    return spellings


def _stored_derived_ids(store: Store, dataset: Dataset) -> dict[str, str]:
    """For ids that are digests of inputs, those of other forms that runs have in their place."""
    first, every = next(iter(dataset.positions)), range(len(dataset))
    if first != dataset.input_digest(first):
        return {}
    chunks = (every[start : start + 1000] for start in every[::1000])
    if all(dataset.spool.lines(chunk).isascii() for chunk in chunks):
        return {}
    runs, whole = _runs_on(store, dataset.name), dataset.reference(every)
    if not runs or runs[0].record.reference == whole:  # The usual case, and no blob is read.
        return {}
    stored = set(_stored_ids(runs))
    return {
        item_id: each
        for item_id in dataset.positions
        if item_id not in stored and item_id == dataset.input_digest(item_id)
        for each in map(digest, other_forms(dataset[item_id].input))
        if each in stored and each not in dataset
    }


def _runs_on(store: Store, dataset: str) -> list[Entry[Run]]:
    """The latest first."""
    runs = (run for goal in store.goal_names() for run in store.ledger(goal).of(Run))
    return sorted((r for r in runs if r.record.dataset == dataset), key=lambda r: r.record.at)[::-1]


def _stored_ids(runs: list[Entry[Run]]) -> Iterator[str]:
    for run in {run.record.blobs.inputs: run for run in runs}.values():
        with suppress(EvhError):  # A damaged blob is reported by whatever needs its content.
            yield from (row.id for row in run.head_rows("outputs", OutputHead))


def _through_cache(
    name: str, path: str, store: Store, fields: "Fields", roots: list[str]
) -> Dataset:
    """The cache is keyed on the file's content. It cannot see goldens, so it holds none."""

    def content() -> str | None:
        with store.tree.open(path) as file:
            size = file.seek(0, os.SEEK_END)
            if size <= _WORTH_CACHING_BYTES:
                return None
            return hashed(blake3(path.encode()), file, size).hex()

    cache = store.cache_file(f"{name}-{digest(msgspec.to_builtins(fields))}.items")
    key = content() if cache else None
    if cache and key and (spool := Spool.load(cache, key)):
        return Dataset(name, path, spool)
    dataset = read_dataset(name, path, store.tree, fields, roots)
    may_keep = store.keeps_index and isinstance(store.tree, WorkTree)
    stands_alone = dataset.files == [path] and not dataset.notes
    if cache and key and may_keep and stands_alone and key == content():
        dataset.spool.save(cache, key)
    return dataset


def input_reader(table: Table, names: Sequence[str]) -> Any:
    """A row's input: one field's value, or an object of several."""
    getters = {name: table.field(name) for name in names}
    if len(names) == 1:
        return getters[names[0]]
    return lambda row: {name: get(row) for name, get in getters.items()}


def _items(
    table: Table, fields: "Fields", dataset: Dataset, goldens: Goldens, spellings: Mapping[str, str]
) -> Iterator[Item]:
    def optional(given: str | None, default: str) -> Any:
        return table.field(given or default, required=given is not None) or (lambda row: None)

    inputs = [fields.input] if isinstance(fields.input, str) else list(fields.input or ["input"])
    if not table.names:
        raise _no_items(table.name)
    if fields.input is None and not table.has("input"):
        message = f"{table.name} has no field `input`"
        raise EvhError(
            findings.NO_INPUT, message, 'name it in the goal file: [fields] input = "FIELD"'
        )
    get_input = input_reader(table, inputs)
    get_id = table.field(fields.id or "id") if fields.id or table.has("id") else None
    get_expected, get_context = (
        optional(fields.expected, "expected"),
        optional(fields.context, "context"),
    )
    get_golden = optional(None, "golden_output_path")
    get_meta = _meta_reader(table, fields)
    derived = DerivedIds()
    lines = array("Q")
    for line, row in table:
        value = get_input(row)
        if value is None:
            message = f"{table.place(line)} has no `{inputs[0]}`"
            raise EvhError(findings.NO_INPUT, message, "fill it in, or remove the row")
        if spellings and (stored := spellings.get(digest(value))):
            value = next(each for each in other_forms(value) if digest(each) == stored)
        item_id = table.text(get_id(row), line, "id") if get_id else derived.next(digest(value))
        item_id = spellings.get(item_id, item_id)
        if item_id in dataset.positions:
            first = table.place(lines[dataset.positions[item_id]]).removeprefix(f"{table.name} ")
            message = f"{table.place(line)} has the id {item_id!r} again, after {first}"
            raise EvhError(findings.DUPLICATE_ID, message, "give each item an id of its own")
        lines.append(line)
        item = Item(item_id, value, get_expected(row), get_context(row), get_meta(row))
        golden = get_golden(row)
        yield item if golden in (None, "") else goldens.resolve(item, str(golden).strip())


def _meta_reader(table: Table, fields: "Fields") -> Any:
    if fields.meta is not None:
        getters = {name: table.field(name) for name in fields.meta}
        return lambda row: {name: v for name, get in getters.items() if (v := get(row)) is not None}
    named = [*_named(fields), *(part for part in _PARTS if not getattr(fields, part, None))]
    used = {table.key(name) or table.key(name.partition(".")[0]) or name for name in named}
    meta_key = table.key("meta") or "meta"

    def read(row: dict[str, Any]) -> dict[str, Any]:
        own = row.get(meta_key)
        if used.issuperset(row) and (own is None or type(own) is dict):
            return own or {}
        extra = {key: v for key, v in row.items() if key not in used and v not in (None, "")}
        return extra | (own if type(own) is dict else {} if own in (None, "") else {"meta": own})

    return read


def field_names(fields: "Fields") -> list[str]:
    """Those by which a table's header is found."""
    return [*_named(fields), *_PARTS]


def _named(fields: "Fields") -> list[str]:
    inputs = [fields.input] if isinstance(fields.input, str) else fields.input or ()
    names = [fields.id, *inputs, fields.expected, fields.context, *(fields.meta or ())]
    return [name for name in names if name]
