"""A project as a commit has it, read from Git's objects with no checkout."""

import os
import posixpath
import stat
from pathlib import Path

from dulwich import objects
from dulwich.repo import Repo

from evh import findings
from evh.store.tree import Listing, NotFetchedError, Stamp, Tree, join

_MOST_LINKS = 20
Node = tuple[int, objects.ObjectID]


class GitTree(Tree):
    def __init__(self, root: Path, prefix: str, commit_id: str) -> None:
        self.commit_id = commit_id
        self._prefix = prefix
        self._repo = Repo.discover(root)
        commit = self._object(objects.ObjectID(commit_id.encode()))
        assert isinstance(commit, objects.Commit)
        self._folders = {"": self._children(commit.tree)}

    def __del__(self) -> None:
        if hasattr(self, "_repo"):
            self._repo.close()

    def read(self, path: str) -> bytes:
        node = self._file(path)
        if node is None:
            raise FileNotFoundError(path)
        return self._object(node[1]).as_raw_string()

    def is_file(self, path: str) -> bool:
        return self._file(path) is not None

    def listing(self, folder: str) -> Listing:
        children = self._folder((self._prefix + folder).rstrip("/")).items()
        return Listing(
            sorted(name for name, (mode, _) in children if stat.S_ISDIR(mode)),
            sorted(
                name for name, (mode, _) in children if stat.S_ISREG(mode) or stat.S_ISLNK(mode)
            ),
        )

    def stamp(self, path: str) -> Stamp | None:
        node = self._node(self._prefix + path)
        return Stamp(node[1].decode(), 0) if node else None

    def real_path(self, path: str) -> str | None:
        real = self._follow(self._prefix + path)
        inside = real is not None and real.startswith(self._prefix)
        return real.removeprefix(self._prefix) if real and inside else None

    def _file(self, path: str) -> Node | None:
        real = self._follow(self._prefix + path)
        node = self._node(real) if real else None
        return node if node and stat.S_ISREG(node[0]) else None

    def _follow(self, path: str, links: int = 0) -> str | None:
        parts = posixpath.normpath(path).split("/")
        if links > _MOST_LINKS or parts[0] in ("", ".."):
            return None
        place = ""
        for number, part in enumerate(parts, 1):
            node = self._folder(place).get(part)
            if node and stat.S_ISLNK(node[0]):
                target = os.fsdecode(self._object(node[1]).as_raw_string())
                return self._follow(posixpath.join(place, target, *parts[number:]), links + 1)
            place = join(place, part)
        return place

    def _node(self, path: str) -> Node | None:
        folder, _, name = path.rpartition("/")
        return self._folder(folder).get(name)

    def _folder(self, path: str) -> dict[str, Node]:
        if path not in self._folders:
            node = self._node(path)
            self._folders[path] = self._children(node[1]) if node and stat.S_ISDIR(node[0]) else {}
        return self._folders[path]

    def _children(self, tree_id: objects.ObjectID) -> dict[str, Node]:
        tree = self._object(tree_id)
        assert isinstance(tree, objects.Tree)
        return {os.fsdecode(name): tree[name] for name in tree}

    def _object(self, object_id: objects.ObjectID) -> objects.ShaFile:
        try:
            return self._repo.object_store[object_id]
        except KeyError:
            raise NotFetchedError(
                findings.MISSING_OBJECT,
                f"this clone lacks Git object {object_id.decode()[:12]}, as a partial clone does",
                "git fetch --refetch --no-filter",
            ) from None
