"""A dataset's items in a file, so that a million of them take little memory.

A copy in the store's cache spares the next command the parsing and hashing.
"""

import os
import shutil
import threading
import weakref
from array import array
from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import accumulate
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import IO

import msgspec

from evh.project.items import Item, labels_of
from evh.records.ids import digest_numbers
from evh.store.cache import SEAL_BYTES, hashed, replacing, sealer

_IN_MEMORY_BYTES = 64_000_000
_AT_A_TIME = 200
_encode = msgspec.json.Encoder().encode


class Spool:
    def __init__(self, file: IO[bytes] | None = None) -> None:
        self.positions: dict[str, int] = {}
        self.inputs = array("Q")
        self.labels = array("Q")
        """Like `inputs`, each item's digest as a number."""
        self._offsets = array("Q", [0])
        self._file = file or SpooledTemporaryFile(_IN_MEMORY_BYTES)  # noqa: SIM115
        self._reading = threading.Lock()
        weakref.finalize(self, self._file.close)

    def fill(self, items: Iterable[Item]) -> None:
        """Each id is in `positions` before the next item is drawn."""
        positions, pending = self.positions, []
        for item in items:
            positions[item.id] = len(positions)
            pending.append(item)
            if len(pending) == _AT_A_TIME:
                self._write(pending)
                pending = []
        self._write(pending)

    def lines(self, positions: Sequence[int]) -> bytes:
        """Items as JSON Lines. Neighbours, which is the usual case, take one read."""
        if not positions:
            return b""
        first, last = positions[0], positions[-1]
        if last - first + 1 == len(positions) and list(positions) == list(range(first, last + 1)):
            with self._reading:
                self._file.seek(self._offsets[first])
                return self._file.read(self._offsets[last + 1] - self._offsets[first])
        return b"".join(self.lines([position]) for position in positions)

    def save(self, target: Path, key: str) -> None:
        """The lines, the tables, where the tables begin, and a seal over all that and the key."""
        columns = (self._offsets, self.inputs, self.labels)
        tables = msgspec.msgpack.encode(
            [list(self.positions), *(each.tobytes() for each in columns)]
        )
        with suppress(OSError), replacing(target) as copy:
            self._file.seek(0)
            shutil.copyfileobj(self._file, copy)
            copy.write(tables + self._offsets[-1].to_bytes(8))
            copy.write(hashed(sealer(target, key), copy, copy.tell()))

    @classmethod
    def load(cls, source: Path, key: str) -> "Spool | None":
        with suppress(OSError):
            spool = cls(file := source.open("rb"))
            end = file.seek(-SEAL_BYTES, os.SEEK_END)
            if hashed(sealer(source, key), file, end) == file.read():
                file.seek(end - 8)
                start = file.seek(int.from_bytes(file.read(8)))
                ids, *columns = msgspec.msgpack.decode(file.read(end - 8 - start))
                spool.positions = dict(zip(ids, range(len(ids)), strict=True))
                spool._offsets, spool.inputs, spool.labels = (array("Q", each) for each in columns)
                return spool
        return None

    def _write(self, items: list[Item]) -> None:
        lines = [_encode(item) + b"\n" for item in items]
        self._file.write(b"".join(lines))
        self._offsets.extend(accumulate(map(len, lines), initial=self._offsets.pop()))
        self.inputs.extend(digest_numbers([item.input for item in items]))
        self.labels.extend(digest_numbers(list(map(labels_of, items))))
