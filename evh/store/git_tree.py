"""A project as a commit has it, read from Git's objects with no checkout."""

import os
import posixpath
import stat
from typing import NamedTuple

from evh.store.git import Git
from evh.store.git_objects import SETS_CONVERSION, CommitObjects
from evh.store.tree import Listing, Stamp, Tree, join

_MOST_LINKS = 20
_SUBMODULE = 0o160000


class _Node(NamedTuple):
    mode: int
    id: str


class _Folder(NamedTuple):
    children: dict[str, _Node]
    objects: CommitObjects
    """Those of the repository or the submodule that it lies in."""
    path: str
    """From the top of that."""
    may_convert: bool
    """Whether it, or a folder above it, has Git convert files."""


class GitTree(Tree):
    def __init__(self, git: Git, commit_id: str) -> None:
        self.commit_id = commit_id
        self._prefix = git.prefix or ""
        self._folders = {"": _top_folder(CommitObjects(git, commit_id))}

    def read(self, path: str) -> bytes:
        real = self._follow(self._prefix + path)
        if real is None or not stat.S_ISREG(self._mode(real)):
            raise FileNotFoundError(path)
        parent, _, name = real.rpartition("/")
        folder = self._folder(parent)
        return folder.objects.content(
            join(folder.path, name), folder.children[name].id, may_be_converted=folder.may_convert
        )

    def is_file(self, path: str) -> bool:
        real = self._follow(self._prefix + path)
        return real is not None and stat.S_ISREG(self._mode(real))

    def listing(self, folder: str) -> Listing:
        real = self._follow(self._prefix + folder)
        children = sorted(self._folder(real).children.items()) if real is not None else []
        return Listing(
            [name for name, (mode, _) in children if stat.S_ISDIR(mode) or mode == _SUBMODULE],
            [
                name
                for name, (mode, _) in children
                if stat.S_ISREG(mode) or (stat.S_ISLNK(mode) and self.is_file(join(folder, name)))
            ],
        )

    def stamp(self, path: str) -> Stamp | None:
        node = self._node(self._prefix + path)
        return Stamp(node.id, 0) if node else None

    def real_path(self, path: str) -> str | None:
        real = self._follow(self._prefix + path)
        inside = real is not None and real.startswith(self._prefix)
        return real.removeprefix(self._prefix) if real and inside else None

    def _follow(self, path: str, links: int = 0) -> str | None:
        parts = posixpath.normpath(path).split("/")
        if links > _MOST_LINKS or parts[0] in ("", ".."):
            return None
        place = ""
        for number, part in enumerate(parts if parts != ["."] else (), 1):
            folder = self._folder(place)
            node = folder.children.get(part)
            if node and stat.S_ISLNK(node.mode):
                target = os.fsdecode(folder.objects.raw(node.id))
                return self._follow(posixpath.join(place, target, *parts[number:]), links + 1)
            place = join(place, part)
        return place

    def _mode(self, path: str) -> int:
        return node.mode if (node := self._node(path)) else 0

    def _node(self, path: str) -> _Node | None:
        folder, _, name = path.rpartition("/")
        return self._folder(folder).children.get(name)

    def _folder(self, path: str) -> _Folder:
        """Empty where there is none."""
        if path not in self._folders:
            above, _, name = path.rpartition("/")
            parent, mode = self._folder(above), self._mode(path)
            inner, folder = join(parent.path, name), parent._replace(children={})
            if mode == _SUBMODULE:
                folder = _top_folder(parent.objects.submodule(inner, parent.children[name].id))
            elif stat.S_ISDIR(mode):
                tree_id = parent.children[name].id
                folder = _read_folder(parent.objects, tree_id, inner, parent.may_convert)
            self._folders[path] = folder
        return self._folders[path]


def _top_folder(objects: CommitObjects) -> _Folder:
    return _read_folder(objects, objects.top_id(), "", may_convert=False)


def _read_folder(objects: CommitObjects, tree_id: str, path: str, may_convert: bool) -> _Folder:
    children = {name: _Node(mode, found) for name, mode, found in objects.entries(tree_id)}
    if not may_convert and (attributes := children.get(".gitattributes")):
        may_convert = bool(SETS_CONVERSION.search(objects.raw(attributes.id)))
    return _Folder(children, objects, path, may_convert)
