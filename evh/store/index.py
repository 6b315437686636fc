"""A disposable cache of one goal's checked records. Without it, results are the same."""

import time
from contextlib import suppress
from pathlib import Path

import msgspec

from evh.records.base import Record
from evh.records.codec import AnyRecord
from evh.store.cache import SEAL_BYTES, replacing, sealer
from evh.store.entry import Entry, load
from evh.store.tree import Tree

# A file can change again within one tick of its timestamps, and some file systems tick slowly.
SETTLED_NS = 2_000_000_000


class _Known(msgspec.Struct, array_like=True, gc=False):
    stamp: str
    id: str
    record: msgspec.Raw
    reformatted: bool


class Index:
    def __init__(self, file: Path | None, decoded: dict[str, Record]) -> None:
        """`decoded` has records by id. The two sides of a diff have nearly all in common."""
        self._file = file
        self._decoded = decoded
        self._decode = msgspec.json.Decoder(AnyRecord).decode
        self._scan_began = time.time_ns()
        self._known: dict[str, _Known] = {}
        self._learned = False
        if file:
            with suppress(OSError, msgspec.DecodeError):
                data = memoryview(file.read_bytes())
                seal, body = data[:SEAL_BYTES], data[SEAL_BYTES:]
                if seal == sealer(file).update(body).digest():
                    self._known = msgspec.json.decode(body, type=dict[str, _Known])

    def load(self, tree: Tree, path: str) -> Entry[Record]:
        stamp = tree.stamp(path)
        known = self._known.get(path)
        if known and stamp and known.stamp == stamp.key:
            try:
                if (record := self._decoded.get(known.id)) is None:
                    record = self._decoded[known.id] = self._decode(known.record)
                return Entry(known.id, path, record, tree, known.reformatted)
            except msgspec.DecodeError:  # Another build of this version wrote it.
                pass
        entry = load(tree, path)
        if stamp and stamp.touched_ns < self._scan_began - SETTLED_NS:
            encoded = msgspec.Raw(msgspec.json.encode(entry.record))
            self._known[path] = _Known(stamp.key, entry.id, encoded, entry.reformatted)
            self._learned = True
        return entry

    def save(self) -> None:
        if not (self._file and self._learned):
            return
        # A read-only checkout only goes without the cache.
        with suppress(OSError), replacing(self._file) as file:
            body = msgspec.json.encode(self._known)
            file.write(sealer(self._file).update(body).digest() + body)
