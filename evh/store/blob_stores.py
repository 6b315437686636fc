"""The places outside Git that `blob_store` can name: a folder, or a URL that fsspec opens."""

import re
from collections.abc import Callable
from concurrent.futures import Future
from functools import cached_property
from pathlib import Path
from threading import Thread
from typing import Any, TypeVar

from evh import findings
from evh.errors import missing_extra
from evh.phrases import one_line, shell_line
from evh.store import atomic
from evh.store.entry import BlobStoreError
from evh.store.git import Git
from evh.store.tree import WorkTree

T = TypeVar("T")

ALLOW_KEY = "evh.allowBlobStore"
ANSWER_SECONDS = 20.0
"""For a question about one file. Clients retry by themselves, some of them for many minutes."""
TRANSFER_SECONDS = 120.0
"""For a file's content, or a listing."""
_URL = re.compile(r"[A-Za-z][A-Za-z0-9+._-]+://")
_DRIVERS = {"s3": "s3fs", "gs": "gcsfs", "gcs": "gcsfs", "az": "adlfs", "abfs": "adlfs"}


class BlobStore:
    """Files by their paths from the store's folder. A missing file is FileNotFoundError."""

    is_remote = False

    def __init__(self, name: str) -> None:
        self.name = name

    def is_at_hand(self) -> bool:
        """Whether this checkout is meant to reach it. Nothing is opened to tell."""
        raise NotImplementedError

    def check(self) -> None:
        """Raise now what would stop a write later, as far as that can be known."""
        raise NotImplementedError

    def read(self, key: str) -> bytes:
        raise NotImplementedError

    def holds(self, key: str, data: bytes) -> bool:
        raise NotImplementedError

    def write(self, key: str, data: bytes) -> None:
        raise NotImplementedError

    def remove(self, key: str) -> None:
        """A file that is not there is no error."""
        raise NotImplementedError

    def keys(self) -> list[str]:
        raise NotImplementedError


def blob_store_at(setting: str, root: Path) -> BlobStore:
    """Nothing is opened until it is used."""
    kind = RemoteStore if _URL.match(setting) else FolderStore
    return kind(setting.rstrip("/") or setting, root)


class FolderStore(BlobStore):
    def __init__(self, name: str, root: Path) -> None:
        super().__init__(name)
        self._root = root
        self._checked = False

    @cached_property
    def _tree(self) -> WorkTree:
        return WorkTree(self._root / Path(self.name).expanduser())

    def is_at_hand(self) -> bool:
        return self._tree.root.is_dir()

    def check(self) -> None:
        if self._checked:
            return
        if Git(self._root).would_commit(self._tree.root / "runs/g/blobs/text.jsonl"):
            message = f"blob_store is {self.name}, a folder that Git would commit"
            fix = "name a folder outside the repository, or add this one to .gitignore"
            raise BlobStoreError(findings.TEXT_IN_GIT, message, fix)
        self._checked = True

    def read(self, key: str) -> bytes:
        return self._attempt(lambda: self._tree.read(key))

    def holds(self, key: str, data: bytes) -> bool:
        return self._tree.is_file(key) and self.read(key) == data

    def write(self, key: str, data: bytes) -> None:
        self.check()
        target = self._tree.root / key
        self._attempt(lambda: atomic.write_file(target, data, target.parent))

    def remove(self, key: str) -> None:
        self._attempt(lambda: (self._tree.root / key).unlink(missing_ok=True))

    def keys(self) -> list[str]:
        return self._attempt(lambda: list(self._tree.walk("")))

    def _attempt(self, step: Callable[[], T]) -> T:
        try:
            return step()
        except FileNotFoundError:
            raise
        except OSError as error:
            raise _failed(self.name, error.strerror or str(error)) from None


class RemoteStore(BlobStore):
    is_remote = True

    def __init__(self, name: str, root: Path) -> None:
        super().__init__(name)
        self._root = root

    def is_at_hand(self) -> bool:
        return self.name in (each.rstrip("/") for each in Git(self._root).settings(ALLOW_KEY))

    def check(self) -> None:
        _ = self._opened

    def read(self, key: str) -> bytes:
        files, top = self._opened
        return bytes(self._attempt(lambda: files.cat_file(f"{top}/{key}"), TRANSFER_SECONDS))

    def holds(self, key: str, data: bytes) -> bool:
        """By its size: `validate` compares the content."""
        files, top = self._opened
        try:
            return bool(self._attempt(lambda: files.size(f"{top}/{key}")) == len(data))
        except FileNotFoundError:
            return False

    def write(self, key: str, data: bytes) -> None:
        files, top = self._opened

        def put() -> None:
            # In an object store, this would ask for the right to create the bucket.
            if not files.async_impl:
                files.makedirs(f"{top}/{key}".rpartition("/")[0], exist_ok=True)
            files.pipe_file(f"{top}/{key}", data)

        try:
            self._attempt(put, TRANSFER_SECONDS)
        except FileNotFoundError as error:
            raise _failed(self.name, one_line(str(error))) from None

    def remove(self, key: str) -> None:
        files, top = self._opened
        self._attempt(lambda: files.exists(f"{top}/{key}") and files.rm_file(f"{top}/{key}"))

    def keys(self) -> list[str]:
        files, top = self._opened
        found = self._attempt(lambda: files.find(top), TRANSFER_SECONDS)
        return [path.removeprefix(f"{top}/") for path in found]

    @cached_property
    def _opened(self) -> tuple[Any, str]:
        """The file system and the store's place in it, once the server has answered."""
        if not self.is_at_hand():
            scope = ["--global"] if Git(self._root).prefix is None else []
            raise BlobStoreError(
                findings.BLOB_STORE_NOT_ALLOWED,
                f"this checkout has not allowed evh to connect to the blob_store {self.name}",
                shell_line(["git", "config", *scope, "--add", ALLOW_KEY, self.name]),
            )
        try:
            from fsspec import url_to_fs
        except ImportError:
            cause = missing_extra("remote", f"the blob_store {self.name}")
            raise BlobStoreError.of(cause.finding) from None

        def connect() -> tuple[Any, str]:
            files, top = url_to_fs(self.name, use_listings_cache=False)
            files.exists(f"{top}/.evh")
            return files, top.rstrip("/")

        return self._attempt(connect)

    def _attempt(self, step: Callable[[], T], seconds: float | None = None) -> T:
        seconds = seconds or ANSWER_SECONDS
        outcome: Future[T] = Future()

        def work() -> None:
            try:
                outcome.set_result(step())
            except Exception as error:
                outcome.set_exception(error)

        Thread(target=work, daemon=True).start()  # A pool's thread would hold up the exit.
        try:
            return outcome.result(seconds)
        except FileNotFoundError:
            raise
        except ImportError as error:
            driver = _DRIVERS.get(self.name.partition(":")[0])
            message = f"the blob_store {self.name} needs a driver: {one_line(str(error))}"
            fix = f"pip install {driver}" if driver else "install it"
            raise BlobStoreError(findings.MISSING_EXTRA, message, fix) from None
        except Exception as error:  # Each driver has errors of its own.
            cause = one_line(str(error)) if outcome.done() else f"no answer in {seconds:g} seconds"
            raise _failed(self.name, cause or type(error).__name__) from None


def _failed(name: str, cause: str) -> BlobStoreError:
    return BlobStoreError(
        findings.BLOB_STORE_FAILED,
        f"the blob_store {name} cannot be used: {cause}",
        "check that it exists and that you have access, then run the same command again",
    )
