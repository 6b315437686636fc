"""Which of a goal's blobs still hold text that its erasures name, and what each is without it.

`evh forget` carries this out, and `evh validate` asks that nothing is left to do.
"""

from collections.abc import Callable, Collection, Container, Iterable, Iterator, Sequence
from functools import cached_property, partial
from itertools import chain
from typing import NamedTuple

import msgspec
from msgspec import Struct

from evh.records.base import Record
from evh.records.erasures import EVERY_ITEM, without_classes, without_text
from evh.records.ids import hash_bytes
from evh.records.labels import Label
from evh.records.rows import Classes, ScoreRow
from evh.records.runs import BLOB_KINDS, TEXT_KINDS, BlobKind, Scored
from evh.records.text import TextRow, is_class_digest, is_class_name
from evh.store import layout
from evh.store.entry import DamagedError, Entry, read_version
from evh.store.erased import Erasures, Version
from evh.store.store import Store

_SCORES: tuple[BlobKind, ...] = ("scores",)
"""The only heads of format 2 that can hold text, in a class."""
_text_row = msgspec.json.Decoder(TextRow).decode


class Rewrite(NamedTuple):
    path: str
    before: bytes
    after: bytes


class Blob(NamedTuple):
    """A file that records name, with what an erasure makes of any version of it."""

    entry: Entry[Record]
    named: Version
    erase: Callable[[bytes], bytes]


class _Pieces(Struct, gc=False):
    """The digests by which a head of any kind names its text."""

    id: str
    text_digest: str | None = None
    output_digest: str | None = None
    messages_digest: str | None = None
    reasons_digest: str | None = None


class ErasurePlan:
    def __init__(
        self, entries: Sequence[Entry[Record]], erasures: Erasures, positives: Collection[str]
    ) -> None:
        """`positives` are the classes that the goal's axes name, which must keep their names."""
        self._entries, self._erasures, self._positives = entries, erasures, positives
        self._scored = [each for each in entries if isinstance(each.record, Scored)]
        self._ids = {item for item, _ in erasures.forgotten}

    def rewrites(
        self,
        store: Store,
        text_paths: Collection[str],
        history: Callable[[str], Iterable[bytes]] | None = None,
    ) -> Iterator[Rewrite]:
        """Each file that is there, and is not yet as it should be.

        `text_paths` tells what the blob store has. With `history`, a missing file is an error.
        """
        seen: set[str] = set()
        for entry, named, erase in self.blobs():
            versions = self._erasures.versions(named)
            seen.update(each.path for each in versions)
            present = [v for v in versions if v.path in text_paths or v.tree.is_file(v.path)]
            if history and not present:
                entry.read_blob(named.path, named.hash)
            for version in present:
                before = _sound(version, history)
                after = erase(before)
                if after != before:
                    yield Rewrite(version.path, before, after)
        # A blob store also has other branches' text, and they follow the erasure once merged.
        goals = {entry.folder.rpartition("/")[2] for entry in self._entries if entry.blob_files}
        for path in sorted(text_paths) if self._ids else ():
            if path not in seen and path.split("/")[-3] in goals and store.keeps_outside(path):
                before = store.files.read(path)
                if (after := self._without_unused(self._ids, before)) != before:
                    yield Rewrite(path, before, after)

    def blobs(self) -> Iterator[Blob]:
        """Those that may hold erased text."""
        yield from self._blobs_of_rows()
        files: dict[str, Blob] = {}
        for entry in self._entries:
            has_expired = self._erasures.has_expired(entry)
            erase = partial(self._without_unused, EVERY_ITEM if has_expired else self._ids)
            for path, blob in _text_files(entry).items():
                if has_expired or (self._ids and path not in files):
                    files[path] = Blob(entry, Version(entry.tree, path, blob), erase)
        yield from files.values()

    def _blobs_of_rows(self) -> Iterator[Blob]:
        namers: dict[tuple[BlobKind, str, str], list[Entry[Record]]] = {}
        for entry in self._scored:
            for kind in BLOB_KINDS if entry.record.format == 1 else _SCORES:
                for file in layout.blob_files(entry.record, entry.id, entry.folder, kind).items():
                    namers.setdefault((kind, *file), []).append(entry)
        for (kind, path, blob), entries in namers.items():
            # Runs share a blob of inputs, and the newest of them decides what it keeps.
            entry = min(entries, key=self._erasures.has_expired)
            if (items := self._erasures.items_of(entry)) and (
                entry.record.format == 1 or self._classes
            ):
                items = items if entry.record.format == 1 else ()
                erase = partial(self._without_rows_text, kind, items)
                yield Blob(entry, Version(entry.tree, path, blob), erase)

    def _without_rows_text(self, kind: BlobKind, items: Container[str], blob: bytes) -> bytes:
        blob = without_text(kind, blob, items) if items else blob
        return without_classes(blob, self._classes) if kind == "scores" else blob

    def _without_unused(self, items: Container[str], text: bytes) -> bytes:
        rows = ((line, _text_row(line)) for line in text.splitlines(keepends=True))
        return b"".join(
            line for line, row in rows if row.id not in items or row.digest + row.id in self._used
        )

    @cached_property
    def _used(self) -> set[str]:
        """By digest and id, the pieces of text that some row still needs."""
        erasures, used, seen = self._erasures, set(), set()
        wanted = EVERY_ITEM if erasures.expired else self._ids
        for entry in (each for each in self._entries if not erasures.has_expired(each)):
            for file in layout.label_files(entry.record, entry.folder).items():
                for label in entry.decode(entry.read_blob(*file), Label):
                    if (
                        label.note_digest
                        and (label.id, label.input_digest) not in erasures.forgotten
                    ):
                        used.add(label.note_digest + label.id)
            if not isinstance(entry.record, Scored) or entry.record.format == 1:
                continue
            erased = erasures.items_of(entry)
            for kind in BLOB_KINDS:
                for file in layout.blob_files(entry.record, entry.id, entry.folder, kind).items():
                    if (file, erased) not in seen:
                        seen.add((file, erased))
                        for row in entry.decode(entry.read_blob(*file), _Pieces):
                            if row.id in wanted and row.id not in erased:
                                digests = filter(None, msgspec.structs.astuple(row)[1:])
                                used.update(digest + row.id for digest in digests)
        return used

    @cached_property
    def _classes(self) -> set[str]:
        """The classes that only erased rows have. A scorer may give a whole output as one."""
        erased, kept = set[str](), set(self._positives)
        for entry in self._scored:
            items = self._erasures.items_of(entry)
            blobs = (blob for blob in entry.heads("scores") if b'"predicted"' in blob)
            for row in chain.from_iterable(entry.decode(blob, ScoreRow) for blob in blobs):
                for value in row.measures.values():
                    if not isinstance(value, Classes):
                        continue
                    if row.id not in items:
                        kept.update((value.predicted, value.actual))
                    elif row.id in self._ids:
                        erased.update((value.predicted, value.actual))
                    else:  # The item stays, and later runs will have its class and plain words.
                        kept.add(value.actual)
                        (kept if is_class_name(value.predicted) else erased).add(value.predicted)
        return {name for name in erased - kept if not is_class_digest(name)}


def every_version(entry: Entry[Record]) -> list[str]:
    """The paths of a record's blobs, before and after each erasure."""
    return [each.path for versions in _versions(entry) for each in versions]


def replaced_files(entry: Entry[Record]) -> list[str]:
    """Those of them that belong to blobs which an erasure has replaced."""
    replaces = entry.erasures.replaces
    return [v.path for versions in _versions(entry) if replaces(versions[0].hash) for v in versions]


def _versions(entry: Entry[Record]) -> Iterator[list[Version]]:
    for file in layout.all_blob_files(entry.record, entry.id, entry.folder).items():
        yield entry.erasures.versions(Version(entry.tree, *file))


def _sound(version: Version, history: Callable[[str], Iterable[bytes]] | None) -> bytes:
    """Git takes two branches' replacements of one blob for renames, and merges their lines."""
    try:
        return read_version(version)
    except DamagedError:
        earlier = history(version.path) if history else ()
        if data := next((each for each in earlier if hash_bytes(each) == version.hash), None):
            return data
        raise


def _text_files(entry: Entry[Record]) -> dict[str, str]:
    kinds = [layout.text_files(entry.record, entry.folder, kind) for kind in TEXT_KINDS]
    kinds.append(layout.note_files(entry.record, entry.folder))
    return {path: blob for files in kinds for path, blob in files.items()}
