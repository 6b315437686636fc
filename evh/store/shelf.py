"""Lists and dicts whose values lie in a temporary file, so that much text takes little memory."""

import threading
import weakref
from array import array
from collections.abc import Callable, Iterable, Iterator, Mapping, MutableMapping, Sequence
from functools import cache, cached_property
from typing import IO, Any, Generic, TypeVar

import msgspec

T = TypeVar("T")

IN_MEMORY_BYTES = 6_000_000
_READ_AHEAD_BYTES = 32_000


class Shelf:
    """Pieces of bytes, by number. Its file has no name, and is made only when they are many."""

    def __init__(self) -> None:
        self._offsets = array("Q", [0])
        self._latest = bytearray()
        self._written = 0
        self._using_file = threading.Lock()

    def put(self, piece: bytes) -> int:
        self._latest += piece
        self._offsets.append(self._written + len(self._latest))
        if len(self._latest) > IN_MEMORY_BYTES:
            with self._using_file:
                self._file.seek(self._written)
                self._written += self._file.write(self._latest)
                self._latest.clear()
        return len(self._offsets) - 2

    def get(self, number: int) -> bytes:
        return self._read(self._offsets[number], self._offsets[number + 1])

    def each(self, numbers: Iterable[int]) -> Iterator[bytes]:
        """As `get`, but neighbours, which is the usual case, take one read."""
        offsets, chunk, chunk_start, chunk_end = self._offsets, b"", 0, 0
        for number in numbers:
            start, end = offsets[number], offsets[number + 1]
            if start < chunk_start or end > chunk_end:
                chunk = self._read(start, max(end, start + _READ_AHEAD_BYTES))
                chunk_start, chunk_end = start, start + len(chunk)
            yield chunk[start - chunk_start : end - chunk_start]

    def _read(self, start: int, end: int) -> bytes:
        """No piece lies partly in the file, so this may stop short of `end` but has a whole one."""
        with self._using_file:
            if start >= self._written:
                return bytes(self._latest[start - self._written : end - self._written])
            self._file.seek(start)
            return self._file.read(end - start)

    @cached_property
    def _file(self) -> IO[bytes]:
        from tempfile import TemporaryFile

        file = TemporaryFile(prefix="evh-")  # noqa: SIM115
        weakref.finalize(self, file.close)
        return file


class _Shelved(Generic[T]):
    """Values are bytes, or go in as JSON. So what comes out is a copy."""

    def __init__(self, kind: type[T], shelf: Shelf) -> None:
        self._kind, self._shelf = kind, shelf
        self._encode, self._decode = _codec(kind)  # type: ignore[arg-type]


class ShelfList(_Shelved[T], Sequence[T]):
    def __init__(self, kind: type[T], shelf: Shelf, values: Iterable[T] = ()) -> None:
        super().__init__(kind, shelf)
        self._numbers = array("Q", map(shelf.put, map(self._encode, values)))

    def append(self, value: T) -> None:
        self._numbers.append(self._shelf.put(self._encode(value)))

    def __getitem__(self, index: int) -> T:  # type: ignore[override]
        value: T = self._decode(self._shelf.get(self._numbers[index]))
        return value

    def __iter__(self) -> Iterator[T]:
        return map(self._decode, self._shelf.each(self._numbers))

    def __len__(self) -> int:
        return len(self._numbers)


class ShelfDict(_Shelved[T], MutableMapping[str, T]):
    def __init__(self, kind: type[T], shelf: Shelf) -> None:
        super().__init__(kind, shelf)
        self._numbers: dict[str, int] = {}

    def __getitem__(self, key: str) -> T:
        value: T = self._decode(self._shelf.get(self._numbers[key]))
        return value

    def __setitem__(self, key: str, value: T) -> None:
        self._numbers[key] = self._shelf.put(self._encode(value))

    def at(self, keys: Iterable[str]) -> Iterator[T]:
        return map(self._decode, self._shelf.each(map(self._numbers.__getitem__, keys)))

    def __delitem__(self, key: str) -> None:
        del self._numbers[key]

    def __contains__(self, key: object) -> bool:
        return key in self._numbers

    def __iter__(self) -> Iterator[str]:
        return iter(self._numbers)

    def __len__(self) -> int:
        return len(self._numbers)


def keyed(values: Sequence[T], indexes: Mapping[str, int]) -> MutableMapping[str, T]:
    """The value at each key's index. Values that are on a shelf stay there."""
    if not isinstance(values, ShelfList):
        return {key: values[index] for key, index in indexes.items()}
    found = ShelfDict(values._kind, values._shelf)
    found._numbers = {key: values._numbers[index] for key, index in indexes.items()}
    return found


@cache
def _codec(kind: type) -> tuple[Callable[[Any], bytes], Callable[[bytes], Any]]:
    if kind is bytes:
        return bytes, bytes
    return msgspec.json.Encoder().encode, msgspec.json.Decoder(kind).decode
