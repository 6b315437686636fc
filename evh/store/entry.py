"""A record at its place, with checked access to its blobs."""

from collections.abc import Container, Iterable, Iterator, Mapping, MutableMapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from datetime import datetime
from typing import Generic, TypeVar, cast

import msgspec
from msgspec import Raw

from evh import findings
from evh.errors import EvhError
from evh.records import codec, text
from evh.records.base import Record
from evh.records.erasures import marked_as_erased
from evh.records.ids import hash_bytes, short
from evh.records.runs import BLOB_KINDS, TEXT_KINDS, BlobKind, Blobs, Scored, TextKind
from evh.records.score_values import same_scores
from evh.records.subjects import content_of
from evh.store import layout
from evh.store.erased import NO_ERASURES, Erasures, Version
from evh.store.lfs import NotPulledError
from evh.store.shelf import Shelf, ShelfDict
from evh.store.tree import MemoryTree, NotFetchedError, Tree

R = TypeVar("R", bound=Record)
R_co = TypeVar("R_co", bound=Record, covariant=True)
Row = TypeVar("Row")
BlobData = Mapping[BlobKind, Sequence[bytes]]
RESTORE = "evh validate --fix"
_REVERT = "revert the commit that added it"
_AFTER_EXPIRY = "if another branch erased it as too old, measure the arm afresh with --again"


class DamagedError(EvhError):
    """A file of the store is not what its hash says."""


class MissingBlobError(DamagedError):
    """It is not there at all."""


class BlobStoreError(EvhError):
    """The blob store cannot be used. That is no damage: a clone need not have any text."""


class TextAbsentError(BlobStoreError):
    """It can be asked, and lacks a file."""


@dataclass(eq=False, slots=True)
class Entry(Generic[R_co]):
    id: str
    path: str
    """From the project's root."""
    record: R_co
    tree: Tree = field(repr=False)
    reformatted: bool = False
    erasures: Erasures = field(default=NO_ERASURES, repr=False)

    @property
    def folder(self) -> str:
        return self.path.rpartition("/")[0]

    @property
    def source(self) -> str:
        """For a measured run, the runs directory that it lies in."""
        return layout.source_in(self.path)

    @property
    def rank(self) -> tuple[int, datetime, str]:
        return (self.record.generation, self.record.at, self.id)

    @property
    def blob_files(self) -> dict[str, str]:
        """Those that it names, or those that an erasure put in their place."""
        named = layout.all_blob_files(self.record, self.id, self.folder)
        return self.erasures.current(self.tree, named)

    @property
    def has_expired(self) -> bool:
        """Whether `evh forget --older-than` has erased all its text."""
        return self.erasures.has_expired(self)

    @property
    def erased_items(self) -> Container[str]:
        return self.erasures.items_of(self)

    def heads(self, kind: BlobKind) -> Iterator[bytes]:
        """The blobs as stored. They have every id, digest and number, but maybe no text."""
        for path, expected in layout.blob_files(self.record, self.id, self.folder, kind).items():
            yield self.read_blob(path, expected)

    def blobs(self, kind: BlobKind, *, messages: bool = True) -> Iterator[bytes]:
        """Whole rows, in either format. Without `messages`, transcripts are not read."""
        stored = self.heads(kind)
        if erased := self.erased_items:
            stored = (marked_as_erased(kind, blob, erased) for blob in stored)
        if self.record.format == 1:
            return stored
        reader = _TextReader(self, messages)
        return (self._joined(kind, heads, reader.get) for heads in stored)

    def read_blob(self, path: str, expected: str) -> bytes:
        """After an erasure, the first version of it that there is."""
        named = Version(self.tree, path, expected)
        if not self.erasures.replaces(expected):
            return read_version(named)
        versions = self.erasures.versions(named)
        for each in versions:
            with suppress(MissingBlobError, TextAbsentError):
                return read_version(each)
        return b"" if self.erasures.is_emptied(named) else read_version(versions[-1])

    def head_rows(self, kind: BlobKind, row_type: type[Row]) -> Iterator[Row]:
        """Rows whose text may be blank or absent. All that gives a number reads these."""
        for data in self.heads(kind):
            yield from self.decode(data, row_type)

    def rows(self, kind: BlobKind, row_type: type[Row], *, messages: bool = True) -> Iterator[Row]:
        for data in self.blobs(kind, messages=messages):
            yield from self.decode(data, row_type)

    def decode(self, lines: bytes, row_type: type[Row]) -> list[Row]:
        with self._checking_rows():
            return msgspec.json.Decoder(row_type).decode_lines(lines)

    def _joined(self, kind: BlobKind, heads: bytes, get: text.GetText) -> bytes:
        with self._checking_rows():
            return text.join(kind, heads, get)

    @contextmanager
    def _checking_rows(self) -> Iterator[None]:
        try:
            yield
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
            message = f"a blob of {self.path} has a row that breaks its schema: {error}"
            raise DamagedError(findings.BAD_BLOB, message, _REVERT) from None


class _TextReader:
    """Finds a record's text for its heads. It reads a file only when a head asks for more."""

    def __init__(self, entry: Entry[Record], with_messages: bool) -> None:
        self._entry = entry
        self._unread = {
            kind: iter(layout.text_files(entry.record, entry.folder, kind).items())
            for kind in TEXT_KINDS
            if with_messages or kind != "messages"
        }
        self._found: dict[TextKind, dict[str, Raw]] = {kind: {} for kind in self._unread}

    def get(self, kind: TextKind, item: str, digest: str) -> Raw | None:
        if (found := self._found.get(kind)) is None:
            return None
        key, entry = digest + item, self._entry
        while key not in found:
            if (file := next(self._unread[kind], None)) is None:
                message = f"the text of {entry.path} lacks {kind} of item {item!r}"
                fix = _AFTER_EXPIRY if entry.erasures.expired else _REVERT
                raise DamagedError(findings.BAD_BLOB, message, fix)
            rows = entry.decode(entry.read_blob(*file), text.TextRow)
            found.update({row.digest + row.id: row.text for row in rows})
        # Dropping what is used keeps memory flat. Only an item's replies can ask twice.
        return found[key] if kind == "replies" else found.pop(key)


def read_version(version: Version) -> bytes:
    tree, path, expected = version
    try:
        data = read_in_place(tree, path)
    except FileNotFoundError:
        raise MissingBlobError(findings.MISSING_BLOB, f"{path} is missing", RESTORE) from None
    if hash_bytes(data) != expected:
        raise DamagedError(findings.CHANGED_BLOB, f"{path} {_how_changed(data, expected)}", RESTORE)
    return data


def read_in_place(tree: Tree, path: str) -> bytes:
    """A link in a stranger's branch must not make evh read some other file."""
    if tree.real_path(path) != path:
        message = f"{path} is reached through a symbolic link"
        raise DamagedError(findings.LINKED_FILE, message, "replace the link by the file itself")
    try:
        return tree.read(path)
    except NotPulledError as error:  # It is no damage, and no reason to read an older record.
        raise NotFetchedError.of(error.finding) from None


def load(tree: Tree, path: str) -> Entry[Record]:
    """Read a record and hold it to the id in its name."""
    return parse(read_in_place(tree, path), path, tree)


def parse(data: bytes, path: str, tree: Tree) -> Entry[Record]:
    named, record_id = layout.short_id_in(path), hash_bytes(data)
    try:
        record = codec.decode(data, path)
        if short(record_id) == named:
            return Entry(record_id, path, record, tree)
        if short(record_id := hash_bytes(codec.encode(record))) == named:
            return Entry(record_id, path, record, tree, reformatted=True)
    except codec.NewerFormatError:
        if short(record_id) == named:  # Otherwise an edit has only made it look new.
            raise
    message = f"{path} was changed: its content does not give the id in its name"
    raise DamagedError(findings.CHANGED_RECORD, message, RESTORE)


def agree(one: Entry[Record], other: Entry[Record]) -> bool:
    """Whether two records of one subject say the same. When and why they were made is left out."""
    if content_of(one.record) != content_of(other.record):
        return False
    if isinstance(one.record, Scored) and isinstance(other.record, Scored):
        return has_scores(cast(Entry[Scored], one), other.record, other.heads("scores"))
    return True


def has_scores(entry: Entry[Scored], record: Scored, scores: Iterable[bytes]) -> bool:
    """Whether the entry has the record's scores. They are read only if nothing else can tell."""
    own = entry.record
    if (own.scorer_id, own.reference) != (record.scorer_id, record.reference):
        return False
    if own.blobs.scores == record.blobs.scores:
        return True
    try:
        return own.summary.measures == record.summary.measures and same_scores(
            entry.heads("scores"), scores
        )
    except DamagedError:  # It is reported where the scores are read.
        return False


def hashes_of(blobs: BlobData) -> Blobs:
    return Blobs(**{kind: tuple(map(hash_bytes, blobs.get(kind, ()))) for kind in BLOB_KINDS})


def draft(
    record: R,
    folder: str,
    blobs: BlobData | None = None,
    beneath: Tree | None = None,
    shelf: Shelf | None = None,
) -> Entry[R]:
    """An entry that lives in memory: a preview reads it, and a store can add it.

    `beneath` has its text, in format 2. With `shelf`, its files lie there.
    """
    data = codec.encode(record)
    record_id = hash_bytes(data)
    path = f"{folder}/{layout.file_name(record, record_id)}"
    codec.decode(data, path)  # Never write what could not be read back.
    files: MutableMapping[str, bytes] = ShelfDict(bytes, shelf) if shelf else {}
    files[path] = data
    for kind, parts in (blobs or {}).items():
        paths = layout.blob_files(record, record_id, folder, kind)
        files.update(zip(paths, parts, strict=True))
    return Entry(record_id, path, record, MemoryTree(files, beneath))


def _how_changed(data: bytes, expected: str) -> str:
    if hash_bytes(data.replace(b"\r\n", b"\n")) == expected:
        return "had its line ends converted, as Git does without the store's .gitattributes"
    return "was changed: its content does not give the hash in its record"
