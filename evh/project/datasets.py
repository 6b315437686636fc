"""Datasets. Items wait in a temporary file, so a million of them take little memory."""

import threading
import weakref
from array import array
from collections.abc import Iterable, Iterator, Sequence
from tempfile import SpooledTemporaryFile
from typing import TYPE_CHECKING, Any

import msgspec

from evh.errors import EvhError, Finding
from evh.project.goldens import Goldens
from evh.project.items import DerivedIds, Item, label_digest
from evh.records.ids import digest
from evh.records.runs import Reference
from evh.store.tree import Tree
from evh.tables import Table, read_table

if TYPE_CHECKING:
    from evh.project.goals import Fields

_IN_MEMORY_BYTES = 64_000_000
_PARTS = ("id", "input", "expected", "context", "meta", "golden_output_path")
_encode = msgspec.json.Encoder().encode
_decode = msgspec.json.Decoder(Item).decode


class Dataset:
    def __init__(self, name: str, path: str) -> None:
        self.name = name
        self.path = path
        self.files = [path]
        """The dataset's file, and the golden files that it names."""
        self.notes: list[Finding] = []
        self.positions: dict[str, int] = {}
        self._offsets = array("Q", [0])
        self._inputs = array("Q")
        self._labels = array("Q")
        self._spool = SpooledTemporaryFile(_IN_MEMORY_BYTES)  # noqa: SIM115
        self._reading = threading.Lock()
        weakref.finalize(self, self._spool.close)

    def __len__(self) -> int:
        return len(self.positions)

    def __contains__(self, item_id: str) -> bool:
        return item_id in self.positions

    def __iter__(self) -> Iterator[Item]:
        return map(self.__getitem__, self.positions)

    def __getitem__(self, item_id: str) -> Item:
        return _decode(self.encoded([self.positions[item_id]]))

    def fill(self, items: Iterable[Item]) -> "Dataset":
        positions, offsets, write = self.positions, self._offsets, self._spool.write
        self._spool.seek(offsets[-1])
        for item in items:
            positions[item.id] = len(positions)
            offsets.append(offsets[-1] + write(_encode(item) + b"\n"))
            self._inputs.append(int(digest(item.input), 16))
            self._labels.append(int(label_digest(item), 16))
        return self

    def encoded(self, positions: Sequence[int]) -> bytes:
        """Items as JSON Lines. Neighbours, which is the usual case, take one read."""
        if not positions:
            return b""
        first, last = positions[0], positions[-1]
        if last - first + 1 == len(positions) and list(positions) == list(range(first, last + 1)):
            with self._reading:
                self._spool.seek(self._offsets[first])
                return self._spool.read(self._offsets[last + 1] - self._offsets[first])
        return b"".join(self.encoded([position]) for position in positions)

    def input_digest(self, item_id: str) -> str | None:
        position = self.positions.get(item_id)
        return None if position is None else f"{self._inputs[position]:016x}"

    def join(self, item_id: str, input_digest: str) -> int | None:
        """The position of the item with this id, provided that its input is still that one."""
        position = self.positions.get(item_id)
        same = position is not None and f"{self._inputs[position]:016x}" == input_digest
        return position if same else None

    def reference(self, positions: Iterable[int]) -> Reference:
        """A sum, so that the order of the items does not move it."""
        total = sum(map(self._labels.__getitem__, positions))
        return Reference(name=self.name, digest=f"{total % 2**64:016x}")


def read_dataset(name: str, path: str, tree: Tree, fields: "Fields", roots: list[str]) -> Dataset:
    dataset = Dataset(name, path)
    goldens = Goldens(tree, path, roots)
    with tree.open(path) as file:
        table = read_table(path, file, [*_named(fields), *_PARTS])
        dataset.fill(_items(table, fields, dataset, goldens))
    dataset.files += goldens.files
    dataset.notes += goldens.notes()
    if not dataset:
        raise EvhError("empty-dataset", f"{path} has no items", "add one item a line")
    return dataset


def input_reader(table: Table, names: Sequence[str]) -> Any:
    """A row's input: one field's value, or an object of several."""
    getters = {name: table.field(name) for name in names}
    if len(names) == 1:
        return getters[names[0]]
    return lambda row: {name: get(row) for name, get in getters.items()}


def _items(table: Table, fields: "Fields", dataset: Dataset, goldens: Goldens) -> Iterator[Item]:
    def optional(given: str | None, default: str) -> Any:
        return table.field(given or default, required=given is not None) or (lambda row: None)

    inputs = [fields.input] if isinstance(fields.input, str) else list(fields.input or ["input"])
    if fields.input is None and not table.has("input"):
        message = f"{table.name} has no field `input`"
        raise EvhError("no-input", message, 'name it in the goal file: [fields] input = "FIELD"')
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
            raise EvhError("no-input", message, "fill it in, or remove the row")
        item_id = table.text(get_id(row), line, "id") if get_id else derived.next(digest(value))
        if item_id in dataset.positions:
            first = table.place(lines[dataset.positions[item_id]]).removeprefix(f"{table.name} ")
            message = f"{table.place(line)} has the id {item_id!r} again, after {first}"
            raise EvhError("duplicate-id", message, "give each item an id of its own")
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


def _named(fields: "Fields") -> list[str]:
    inputs = [fields.input] if isinstance(fields.input, str) else fields.input or ()
    names = [fields.id, *inputs, fields.expected, fields.context, *(fields.meta or ())]
    return [name for name in names if name]
