"""Turning whole rows into the files of a format 2 record, with as few new bytes as may be.

Text is found by its digest in the files of the goal's latest records. A blob of heads is taken over
from the record that the new one follows, if all its rows are still wanted.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import chain
from typing import TypeVar

import msgspec
from msgspec import Raw
from msgspec.structs import replace

from evh.records import codec, text
from evh.records.ids import hash_bytes
from evh.records.rows import REDACTED, Gap
from evh.records.runs import BLOB_KINDS, BlobKind, Run, Scored, TextBlobs, TextKind
from evh.records.subjects import subject_of
from evh.store import layout
from evh.store.entry import (
    BlobData,
    DamagedError,
    Entry,
    TextAbsentError,
    draft,
    hashes_of,
    read_version,
)
from evh.store.erased import Version
from evh.store.ledger import Ledger
from evh.store.shelf import Shelf, ShelfDict
from evh.store.tree import MemoryTree, Tree

S = TypeVar("S", bound=Scored)
K = TypeVar("K")

MOST_FILES = 64
"""Past so many of one kind, a record's list would outgrow its small files, so those are merged."""
_ROWS_OF_A_LARGE_FILE = 1000
_REDACTED = REDACTED.encode()
_encode = msgspec.json.Encoder().encode


class Packer:
    """Drafts format 2 records. Drafts share text with each other too, before any is written."""

    def __init__(self, tree: Tree, shelf: Shelf) -> None:
        self._shelf = shelf
        self.unwritten = MemoryTree(ShelfDict(bytes, shelf), beneath=tree)
        """The text files of drafts."""
        self._is_private = tree.has_private_text
        self._pools: dict[tuple[str, TextKind], _TextPool] = {}

    def draft(self, record: S, blobs: BlobData, folder: str, ledger: Ledger) -> Entry[S]:
        writers: dict[TextKind, _TextWriter] = {}

        def put(kind: TextKind, item: str, encoded: bytes | Raw) -> str:
            if kind not in writers:
                writers[kind] = _TextWriter(self._pool(record, folder, kind, ledger))
            return writers[kind].put(item, encoded)

        def heads_of(kind: BlobKind) -> list[bytes]:
            pieces: Iterable[bytes] = (text.split(kind, blob, put) for blob in blobs.get(kind, ()))
            if kind == "scores" and self._is_private:
                pieces = [text.split_private_scores(blobs.get(kind, ()), put)]
            if not earlier:  # There is nothing to share, so a million lines need not be held.
                return codec.split_blobs(pieces)
            lines = [line for piece in pieces for line in piece.splitlines()]
            return sharing_blobs(lines, chain.from_iterable(each.heads(kind) for each in earlier))

        earlier = _predecessors(record, folder, ledger)
        heads = {kind: heads_of(kind) for kind in BLOB_KINDS}
        cause = record.evaluation_error
        record = replace(
            record,
            format=2,
            subject=subject_of(record) or (),
            evaluation_error=cause and Gap(cause.code, ""),
            blobs=hashes_of(heads),
            text=TextBlobs(**{kind: writer.finish() for kind, writer in writers.items()}),
        )
        return draft(record, folder, heads, self.unwritten, self._shelf)

    def _pool(self, record: Scored, folder: str, kind: TextKind, ledger: Ledger) -> "_TextPool":
        home = layout.text_folder(record, folder, kind)
        if (home, kind) not in self._pools:
            self._pools[home, kind] = _TextPool(home, kind, self.unwritten)
        pool = self._pools[home, kind]
        for entry in (*_latest(ledger), *_predecessors(record, None, ledger)):
            if layout.text_folder(entry.record, entry.folder, kind) == home:
                pool.learn(entry)
        return pool


class _TextPool:
    """The text of one kind in one folder, as far as it is known: which file has each piece."""

    def __init__(self, home: str, kind: TextKind, unwritten: MemoryTree) -> None:
        self._home, self._kind, self._unwritten = home, kind, unwritten
        self.files: dict[str, str] = {}
        """By digest and item, the file's hash."""
        self._read: set[str] = set()

    def learn(self, entry: Entry[Scored]) -> None:
        named = layout.text_files(entry.record, entry.folder, self._kind)
        for path, blob in entry.erasures.current(entry.tree, named).items():
            if blob not in self._read:
                self._read.add(blob)
                # What the blob store lacks, or has changed, is stored afresh.
                lost = (TextAbsentError, DamagedError) if entry.tree.has_private_text else ()
                with suppress(*lost):
                    self._enter(read_version(Version(entry.tree, path, blob)), blob)

    def add(self, lines: Iterable[bytes]) -> None:
        for data in codec.each_blob(lines):
            blob = hash_bytes(data)
            self._unwritten.files[layout.text_path(self._home, self._kind, blob)] = data
            self._enter(data, blob)

    def _enter(self, data: bytes, blob: str) -> None:
        self._read.add(blob)
        rows = msgspec.json.Decoder(text.TextRow).decode_lines(data)
        self.files.update((row.digest + row.id, blob) for row in rows)


class _TextWriter:
    """Collects one record's text of one kind."""

    def __init__(self, pool: _TextPool) -> None:
        self._pool = pool
        self._lines = ShelfDict(bytes, Shelf())
        """By digest and item."""
        self._redacted: list[str] = []

    def put(self, item: str, encoded: bytes | Raw) -> str:
        digest = text.text_digest(encoded)
        self._lines[digest + item] = line = (
            _encode(text.TextRow(item, digest, Raw(encoded))) + b"\n"
        )
        if _REDACTED in line:
            self._redacted.append(digest + item)
        return digest

    def finish(self) -> tuple[str, ...]:
        """Put what is new into files. Returns the hashes of all the files that are needed."""
        files, lines = self._pool.files, self._lines
        kept = _worth_listing(Counter(filter(None, map(files.get, lines))), len(lines))
        kept -= self._files_from_before_redaction()
        new = [key for key in lines if files.get(key) not in kept]
        self._pool.add(lines.at(new))
        return tuple(dict.fromkeys(map(files.__getitem__, lines)))

    def _files_from_before_redaction(self) -> set[str]:
        """They may hold a secret that is now redacted. Sharing one would keep it from a purge."""
        files = self._pool.files
        items = {key[text.DIGITS :] for key in self._redacted if key not in files}
        return (
            {file for key, file in files.items() if key[text.DIGITS :] in items} if items else set()
        )


def sharing_blobs(lines: Sequence[bytes], earlier: Iterable[bytes]) -> list[bytes]:
    """Blobs that hold just these lines, in the order of their first lines."""
    places = {line: number for number, line in enumerate(lines)}
    unplaced, shared = set(places), {}
    for blob in earlier:
        if unplaced.issuperset(held := blob.splitlines()):
            unplaced.difference_update(held)
            shared[blob] = len(held)
    kept = _worth_listing(shared, len(lines))
    unplaced.update(line for blob in shared.keys() - kept for line in blob.splitlines())
    new = codec.split_blobs([b"".join([line + b"\n" for line in places if line in unplaced])])
    return sorted([*kept, *new], key=lambda blob: places[blob[: blob.index(b"\n")]])


def _worth_listing(rows_from: dict[K, int], total: int) -> set[K]:
    least = min(total / MOST_FILES, _ROWS_OF_A_LARGE_FILE) if len(rows_from) > MOST_FILES else 0
    return {file for file, count in rows_from.items() if count >= least}


def _predecessors(record: Scored, folder: str | None, ledger: Ledger) -> list[Entry[Scored]]:
    """The format 2 records that this one extends or supersedes; with `folder`, those in it."""
    ids = [record.extends if isinstance(record, Run) else None, *record.supersedes]
    found = filter(None, (ledger.get(each, Scored) for each in dict.fromkeys(ids)))
    return [each for each in found if each.record.text and folder in (None, each.folder)]


def _latest(ledger: Ledger) -> Iterable[Entry[Scored]]:
    """The latest format 2 run and re-score of each arm and pass."""
    entries = (each for each in ledger.of(Scored) if each.record.text)
    return {
        (
            type(each.record),
            each.record.role,
            each.record.arm,
            getattr(each.record, "pass_number", 1),
        ): each
        for each in entries
    }.values()
