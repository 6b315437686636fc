"""A disposable cache of one goal's checked records. Without it, results are the same."""

import os
import time
from contextlib import suppress
from pathlib import Path

import msgspec
from blake3 import blake3

from evh.records.base import Record
from evh.records.codec import AnyRecord
from evh.store.atomic import make_ignored_folder
from evh.store.entry import Entry, load
from evh.store.tree import Tree
from evh.version import VERSION

# A file can change again within one tick of its timestamps, and some file systems tick slowly.
SETTLED_NS = 2_000_000_000
_SEAL_BYTES = 32


class _Known(msgspec.Struct, array_like=True, gc=False):
    stamp: str
    id: str
    record: AnyRecord
    reformatted: bool


class Index:
    def __init__(self, file: Path | None) -> None:
        self._file = file
        self._scan_began = time.time_ns()
        self._known: dict[str, _Known] = {}
        self._learned = False
        if file:
            with suppress(OSError, msgspec.DecodeError):
                data = memoryview(file.read_bytes())
                seal, body = data[:_SEAL_BYTES], data[_SEAL_BYTES:]
                if seal == _seal(file, body):
                    self._known = msgspec.json.decode(body, type=dict[str, _Known])

    def load(self, tree: Tree, path: str) -> Entry[Record]:
        stamp = tree.stamp(path)
        known = self._known.get(path)
        if known and stamp and known.stamp == stamp.key:
            return Entry(known.id, path, known.record, tree, known.reformatted)
        entry = load(tree, path)
        if stamp and stamp.touched_ns < self._scan_began - SETTLED_NS:
            self._known[path] = _Known(stamp.key, entry.id, entry.record, entry.reformatted)  # type: ignore[arg-type]
            self._learned = True
        return entry

    def save(self) -> None:
        if not (self._file and self._learned):
            return
        with suppress(OSError):  # A read-only checkout only goes without the cache.
            make_ignored_folder(self._file.parent)
            body = msgspec.json.encode(self._known)
            temporary = self._file.with_name(f"{os.urandom(8).hex()}.tmp")
            temporary.write_bytes(_seal(self._file, body) + body)
            temporary.replace(self._file)


def _seal(file: Path, body: bytes | memoryview) -> bytes:
    """Fails for a damaged index, and for one that was made elsewhere and committed."""
    marker = file.with_name(".gitignore").stat()
    hasher = blake3(f"{VERSION} {marker.st_ino} {marker.st_ctime_ns}".encode())
    return hasher.update(body).digest(_SEAL_BYTES)
