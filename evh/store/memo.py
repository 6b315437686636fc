"""Results that are slow to work out, kept in the disposable cache from one command to the next."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, Generic, TypeVar

import msgspec

from evh.store.cache import SEAL_BYTES, replacing, sealer
from evh.store.store import Store

T = TypeVar("T")


class Memo(Generic[T]):
    """One file of values. A key must cover all that its value depends on."""

    def __init__(self, store: Store, name: str, kind: type[T]) -> None:
        self._file = store.cache_file(name)
        self._may_save = store.keeps_index
        self._known: dict[str, T] = {}
        self._used: dict[str, T] = {}
        if self._file:
            with suppress(OSError, msgspec.DecodeError):
                data = self._file.read_bytes()
                seal, body = data[:SEAL_BYTES], data[SEAL_BYTES:]
                if seal == sealer(self._file).update(body).digest():
                    table: Any = dict
                    self._known = msgspec.json.decode(body, type=table[str, kind])

    def get(self, key: str, work_out: Callable[[], T]) -> T:
        self._used[key] = self._known[key] if key in self._known else work_out()
        return self._used[key]

    def save(self) -> None:
        """Keeps what was asked for this time. A read-only checkout goes without."""
        if self._file and self._may_save and self._used.keys() - self._known.keys():
            with suppress(OSError), replacing(self._file) as file:
                body = msgspec.json.encode(self._used)
                file.write(sealer(self._file).update(body).digest() + body)
