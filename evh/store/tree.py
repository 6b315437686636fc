"""One way to read a project's files, wherever they lie."""

import os
import sys
from collections.abc import Iterator, MutableMapping
from contextlib import suppress
from fnmatch import fnmatchcase
from io import BytesIO
from pathlib import Path, PureWindowsPath
from posixpath import normpath
from typing import BinaryIO, NamedTuple

from evh import findings
from evh.errors import EvhError
from evh.store import lfs

GIT_COMPOSES_NAMES = sys.platform == "darwin"


class NotFetchedError(EvhError):
    """The clone lacks a file's content, as a partial one may. That says nothing about the store."""


class Listing(NamedTuple):
    folders: list[str]
    files: list[str]


class Stamp(NamedTuple):
    """Changes whenever a file's content does."""

    key: str
    touched_ns: int


class Tree:
    """Files under a root, by relative paths with `/`. A missing file is FileNotFoundError."""

    has_private_text = False
    """Whether reading text opens a blob store, which no view of numbers does."""

    def read(self, path: str) -> bytes:
        raise NotImplementedError

    def is_file(self, path: str) -> bool:
        raise NotImplementedError

    def has_exactly(self, path: str) -> bool:
        """Whether it is a file, in this very case. An id must not depend on the kind of disk."""
        return self.is_file(path)

    def listing(self, folder: str) -> Listing:
        """Empty where there is no such folder."""
        raise NotImplementedError

    def stamp(self, path: str) -> Stamp | None:
        return None

    def real_path(self, path: str) -> str | None:
        """The path with symbolic links followed, or None if it leads out of the tree."""
        return path

    def open(self, path: str) -> BinaryIO:
        return BytesIO(self.read(path))

    def walk(self, folder: str) -> Iterator[str]:
        folders, files = self.listing(folder)
        yield from (join(folder, name) for name in files)
        for name in folders:
            yield from self.walk(join(folder, name))

    def glob(self, pattern: str) -> list[str]:
        """The files that match. `**` crosses folders, and a folder stands for its files."""
        parts = [part for part in pattern.split("/") if part not in ("", ".")]
        return sorted(set(self._matches("", parts)))

    def _matches(self, place: str, parts: list[str]) -> list[str]:
        if not parts:
            return [place] if self.is_file(place) else self._matches(place, ["**", "*"])
        first, *rest = parts
        if not any(wild in first for wild in "*?["):
            return self._matches(join(place, first), rest)
        folders, files = (
            [name for name in names if not name.startswith(".") and name != "__pycache__"]
            for names in self.listing(place)
        )
        if first == "**":
            below = (self._matches(join(place, name), parts) for name in folders)
            return self._matches(place, rest or ["*"]) + [path for found in below for path in found]
        names = [name for name in folders + files if fnmatchcase(name, first)]
        return [path for name in names for path in self._matches(join(place, name), rest)]


class WorkTree(Tree):
    def __init__(self, root: Path) -> None:
        self.root = root.resolve()

    def read(self, path: str) -> bytes:
        with self.open(path) as file:
            return file.read()

    def open(self, path: str) -> BinaryIO:
        if not self.is_file(path):
            raise FileNotFoundError(path)
        file = (self.root / path).open("rb")
        if lfs.pointed_at(file.peek(lfs.LONGEST_POINTER)):
            file.close()
            raise lfs.not_pulled(self.root, path)
        return file

    def is_file(self, path: str) -> bool:
        return os.path.isfile(f"{self.root}/{path}")  # noqa: PTH113 (False for any bad name)

    def has_exactly(self, path: str) -> bool:
        if not self.is_file(path):
            return False
        parts = path.replace(os.sep, "/").split("/")
        for depth, part in enumerate(parts):
            with suppress(OSError):
                names = os.listdir(self.root.joinpath(*parts[:depth]))  # noqa: PTH208
                if part not in names and part.casefold() in map(str.casefold, names):
                    return False
        return True

    def listing(self, folder: str) -> Listing:
        try:
            with os.scandir(f"{self.root}/{folder}") as scan:
                entries = list(scan)
        except (FileNotFoundError, NotADirectoryError):
            return Listing([], [])
        return Listing(
            sorted(as_in_git(each.name) for each in entries if each.is_dir(follow_symlinks=False)),
            sorted(as_in_git(each.name) for each in entries if each.is_file()),
        )

    def stamp(self, path: str) -> Stamp:
        stat = os.lstat(f"{self.root}/{path}")
        return Stamp(
            f"{stat.st_size} {stat.st_mtime_ns} {stat.st_ctime_ns} {stat.st_ino}",
            max(stat.st_mtime_ns, stat.st_ctime_ns),
        )

    def real_path(self, path: str) -> str | None:
        if self._is_plain(path):
            return path
        real, inside = os.path.realpath(f"{self.root}/{path}"), f"{self.root}{os.sep}"
        return real[len(inside) :].replace(os.sep, "/") if real.startswith(inside) else None

    def _is_plain(self, path: str) -> bool:
        """Whether it is its own real path, as nearly all are. That is quicker to tell."""
        place = str(self.root)
        for part in path.split("/"):
            place = f"{place}/{part}"
            if part in ("", ".", "..") or os.path.islink(place):  # noqa: PTH114
                return False
        return os.name == "posix"  # Windows has junctions too, and other spellings of a name.


class MemoryTree(Tree):
    """Files that are not written yet, or never will be."""

    def __init__(self, files: MutableMapping[str, bytes], beneath: Tree | None = None) -> None:
        self.files = files
        self._beneath = beneath

    def read(self, path: str) -> bytes:
        if path in self.files:
            return self.files[path]
        if self._beneath is None:
            raise FileNotFoundError(path)
        return self._beneath.read(path)

    def is_file(self, path: str) -> bool:
        return path in self.files or (self._beneath is not None and self._beneath.is_file(path))

    def real_path(self, path: str) -> str | None:
        return path if path in self.files or not self._beneath else self._beneath.real_path(path)


def as_in_git(name: str) -> str:
    """macOS may list é as e and an accent. It opens either spelling, and Git commits the first."""
    if GIT_COMPOSES_NAMES and not name.isascii():
        from unicodedata import normalize

        return normalize("NFC", name)
    return name


def join(folder: str, name: str) -> str:
    return f"{folder}/{name}" if folder else name


def project_path(path: str, place: str) -> str:
    """A path as a file names it, made plain. It must stay inside the project."""
    plain = normpath(path.replace("\\", "/"))
    if PureWindowsPath(plain).anchor or plain.split("/")[0] == ".." or "\0" in plain:
        message = f"{place} names {path!r}, which is not a path inside the project"
        raise EvhError(findings.OUTSIDE_PROJECT, message, "give the path from the project's root")
    return plain
