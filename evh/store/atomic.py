"""Writes that a crash cannot leave half done, and locks that it cannot leave held."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path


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
        temporary.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(target)) from None
    finally:
        temporary.unlink(missing_ok=True)
    sync_folder(target.parent)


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
        from filelock import FileLock

        with FileLock(file):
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
