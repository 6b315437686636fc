"""Writes that a crash cannot leave half done, and locks that it cannot leave held."""

import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_PAUSES_IN_SECONDS = (0.01, 0.05, 0.2, 0.5, 1, 2) if sys.platform == "win32" else ()


def write_file(target: Path, data: bytes, scratch: Path) -> None:
    """Afterwards the target is whole and on disk; after a failure it is as it was.

    `scratch` is a folder on the same file system that Git ignores, so that what a killed
    process leaves behind is never committed.
    """
    make_folder(target.parent)
    temporary = scratch / f"{os.urandom(8).hex()}.tmp"
    try:
        with temporary.open("xb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        _replace(temporary, target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(target)) from None
    finally:
        temporary.unlink(missing_ok=True)
    sync_folder(target.parent)


def _replace(new: Path, target: Path) -> None:
    """Windows refuses while a reader, such as a virus scanner or a view, has either file open."""
    for pause in _PAUSES_IN_SECONDS:
        with suppress(PermissionError):
            new.replace(target)
            return
        time.sleep(pause)
    new.replace(target)


def make_folder(folder: Path) -> None:
    if not folder.is_dir():
        make_folder(folder.parent)
        folder.mkdir(exist_ok=True)
        sync_folder(folder.parent)


def make_ignored_folder(folder: Path) -> Path:
    marker = folder / ".gitignore"
    if not marker.is_file() or not marker.stat().st_size:
        make_folder(folder)
        marker.write_bytes(b"*\n")
    return folder


def sync_folder(folder: Path) -> None:
    if os.name == "posix":  # Windows cannot open a folder, and needs no such step.
        handle = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(handle)
        finally:
            os.close(handle)


@contextmanager
def locked(file: Path, waiting: Callable[[], None]) -> Iterator[None]:
    """`waiting` is called if another process has the lock."""
    if sys.platform == "win32":
        from filelock import FileLock, Timeout

        lock = FileLock(file)
        try:
            acquired = lock.acquire(blocking=False)
        except Timeout:
            waiting()
            acquired = lock.acquire()
        with acquired:
            yield
    else:  # Importing filelock would take longer than a small re-score's scoring does.
        import fcntl

        with file.open("ab") as held:
            try:
                fcntl.flock(held, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                waiting()
                fcntl.flock(held, fcntl.LOCK_EX)
            yield
