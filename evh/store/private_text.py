"""The files of text that `blob_store` keeps out of Git, under the paths they would have in it."""

from contextlib import suppress
from typing import TYPE_CHECKING

from evh import findings
from evh.records.ids import hash_bytes, short
from evh.store import atomic, layout
from evh.store.blob_stores import blob_store_at
from evh.store.entry import RESTORE, DamagedError, TextAbsentError
from evh.store.tree import Listing, Stamp, Tree, WorkTree

if TYPE_CHECKING:
    from evh.store.store import Store

_CACHED = "text"
MERGE = "if `evh forget` has run on another branch, merge that branch"


class PrivateText(Tree):
    """A store's tree, with the text that it lacks read from the cache or the blob store."""

    has_private_text = True

    def __init__(self, store: "Store", setting: str) -> None:
        self._store = store
        self._tree = store.tree
        self.blob_store = blob_store_at(setting, store.root)
        self._is_whole: dict[str, bool] = {}
        """What this process has found out about the blob store's own files."""

    def takes(self, path: str) -> bool:
        """Whether a file belongs in the blob store."""
        return path.startswith(f"{self._store.folder}/") and bool(layout.text_hash_in(path))

    def place_of(self, path: str) -> str:
        return f"{self.blob_store.name}/{self._key(path)}"

    def read(self, path: str) -> bytes:
        if not self.takes(path) or self._tree.is_file(path):  # It may date from before the setting.
            return self._tree.read(path)
        if (data := self.cached(path)) is None:
            self._cache(path, data := self.fetch(path))
        return data

    def fetch(self, path: str) -> bytes:
        """The blob store's own copy, checked."""
        try:
            data = self.blob_store.read(self._key(path))
        except FileNotFoundError:
            message = f"this needs text that is not in Git, and should be at {self.place_of(path)}"
            fix = f"get the blob_store from whoever made the run, or correct the setting; {MERGE}"
            raise TextAbsentError(findings.TEXT_ABSENT, message, fix) from None
        self._is_whole[path] = is_named_for(path, data)
        if not self._is_whole[path]:
            message = f"{self.place_of(path)} was changed: its content does not give its hash"
            raise DamagedError(findings.CHANGED_BLOB, message, RESTORE)
        return data

    def cached(self, path: str) -> bytes | None:
        file = self._store.cache_file(f"{_CACHED}/{self._key(path)}")
        with suppress(OSError):
            if file and is_named_for(path, data := file.read_bytes()):
                return data
        return None

    def write(self, path: str, data: bytes) -> None:
        self.blob_store.write(self._key(path), data)
        self._is_whole[path] = True
        self._cache(path, data)

    def ensure(self, path: str, data: bytes) -> None:
        """Afterwards the blob store itself has it, whatever the cache or the work tree holds."""
        if path not in self._is_whole:
            self._is_whole[path] = self.blob_store.holds(self._key(path), data)
        if not self._is_whole[path]:
            self.write(path, data)

    def remove(self, path: str) -> None:
        self._is_whole.pop(path, None)
        if file := self._store.cache_file(f"{_CACHED}/{self._key(path)}"):
            file.unlink(missing_ok=True)
        self.blob_store.remove(self._key(path))

    def paths(self) -> list[str]:
        """Those in the blob store or the cache."""
        cache = self._store.cache_file(_CACHED)
        keys = [*self.blob_store.keys(), *(WorkTree(cache).walk("") if cache else ())]
        return [path for key in keys if self.takes(path := f"{self._store.folder}/{key}")]

    def is_file(self, path: str) -> bool:
        return self._tree.is_file(path)

    def listing(self, folder: str) -> Listing:
        return self._tree.listing(folder)

    def stamp(self, path: str) -> Stamp | None:
        return self._tree.stamp(path)

    def real_path(self, path: str) -> str | None:
        return self._tree.real_path(path)

    def _key(self, path: str) -> str:
        return path.removeprefix(f"{self._store.folder}/")

    def _cache(self, path: str, data: bytes) -> None:
        """A folder is as quick as a cache, which would be one more copy of private text."""
        file = self._store.cache_file(f"{_CACHED}/{self._key(path)}")
        if file and self.blob_store.is_remote and self._store.keeps_index:
            with suppress(OSError):  # A read-only checkout goes without.
                top = self._store.root / self._store.folder / layout.CACHE
                atomic.write_file(file, data, atomic.make_ignored_folder(top))


def is_named_for(path: str, data: bytes) -> bool:
    return short(hash_bytes(data)) == layout.text_hash_in(path)
