"""One commit's folders and files, from the objects that its repository has. Nothing is fetched."""

import os
import re
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory

from dulwich import objects
from dulwich.object_format import SHA1, SHA256
from dulwich.object_store import DiskObjectStore

from evh import findings
from evh.errors import EvhError
from evh.phrases import shell_line
from evh.store import lfs
from evh.store.git import Git
from evh.store.git_program import OFFLINE, joined, last_line, run_git, split
from evh.store.tree import NotFetchedError

_CONVERSIONS = ("filter", "ident", "working-tree-encoding")
SETS_CONVERSION = re.compile(rb"\s(filter=(?!lfs\b)|ident\b|working-tree-encoding=)")
"""Finds the `.gitattributes` by which a checkout may differ from what Git stores."""


class CommitObjects:
    """Paths are from the top of the commit's own repository, which may be a submodule."""

    def __init__(self, git: Git, commit_id: str) -> None:
        self._git, self._commit_id = git, commit_id
        self._format = SHA256 if len(commit_id) == SHA256.hex_length else SHA1
        # dulwich would refuse the repository as a whole for any extension that it does not know.
        self._store = DiskObjectStore(git.inner_path("objects"), object_format=self._format)

    def __del__(self) -> None:
        if hasattr(self, "_store"):
            self._store.close()
        if "_scratch" in vars(self):
            self._scratch.cleanup()

    def top_id(self) -> str:
        return self.raw(self._commit_id, "commit").split(maxsplit=2)[1].decode()

    def entries(self, tree_id: str) -> list[tuple[str, int, str]]:
        """The name, mode and object id of each thing in a folder."""
        parsed = objects.parse_tree(self.raw(tree_id, "tree"), self._format.oid_length)
        return [(os.fsdecode(name), mode, found.decode()) for name, mode, found in parsed]

    def raw(self, object_id: str, kind: str = "blob") -> bytes:
        try:
            return self._store.get_raw(objects.ObjectID(object_id.encode()))[1]
        except (KeyError, AssertionError, FileNotFoundError):
            # Git knows of more places, and may be repacking. dulwich takes any borrowed objects
            # for SHA-1.
            done = run_git(self._git.root, "cat-file", kind, object_id, env=OFFLINE)
        if done.returncode:
            raise NotFetchedError(
                findings.MISSING_OBJECT,
                f"this clone lacks Git object {object_id[:12]}, as a partial clone does",
                shell_line(["git", "-C", str(self._git.root), "fetch", "--refetch", "--no-filter"]),
            )
        return done.stdout

    def content(self, path: str, object_id: str, *, may_be_converted: bool) -> bytes:
        """A file as a checkout would have it, but for its line ends."""
        data = self.raw(object_id)
        if sha256 := lfs.pointed_at(data):
            return self._from_lfs(path, sha256)
        return self._checked_out(path) if may_be_converted and path in self._converted else data

    def submodule(self, path: str, commit_id: str) -> "CommitObjects":
        """It may have moved or gone since, and Git then still has its objects."""
        folder = self._git.top / path
        places = [folder] if (folder / ".git").exists() else []
        for entry in self._submodule_paths():
            key, _, value = entry.partition("\n")
            if value == path:
                name = key.removeprefix("submodule.").removesuffix(".path")
                places += filter(Path.is_dir, [self._git.inner_path("modules") / name])
        for git in map(Git, places):
            if git.has(commit_id):
                return CommitObjects(git, commit_id)
        message = f"this clone lacks commit {commit_id[:12]} of the submodule {path}"
        raise NotFetchedError(
            findings.MISSING_SUBMODULE, message, self._submodule_fetch(path, commit_id, places)
        )

    def _submodule_paths(self) -> list[str]:
        blob = f"--blob={self._commit_id}:.gitmodules"
        asked = ("config", "-z", blob, "--get-regexp", r"^submodule\..*\.path$")
        return split(run_git(self._git.root, *asked, env=OFFLINE).stdout)

    def _submodule_fetch(self, path: str, commit_id: str, places: list[Path]) -> str:
        if places:
            git = Git(places[0])
            return shell_line(["git", "-C", str(git.root), "fetch", git.remote(), commit_id])
        update = ["git", "-C", str(self._git.top), "submodule", "update", "--init", "--", path]
        if (self._git.top / path).is_dir():
            return shell_line(update)
        return f"check out {self._commit_id[:12]}, run `{shell_line(update)}`, and come back"

    def _from_lfs(self, path: str, sha256: str) -> bytes:
        if (data := lfs.fetched_content(self._git.lfs_storage, sha256)) is not None:
            return data
        fetch = ["git", "-C", str(self._git.root), "lfs", "fetch", self._git.remote()]
        raise NotFetchedError(
            findings.LFS_POINTER,
            f"{path} is in Git LFS, and its content at {self._commit_id[:12]} has not been fetched",
            shell_line([*fetch, self._commit_id]),
        )

    @cached_property
    def _converted(self) -> set[str]:
        """The files that the commit's own attributes send through a filter or an encoding."""
        self._on_own_index("read-tree", "--no-sparse-checkout", self._commit_id)
        asked = ("check-attr", "--cached", "-z", "--stdin", *_CONVERSIONS)
        fields = split(self._on_own_index(*asked, stdin=self._on_own_index("ls-files", "-z")))
        states = zip(fields[::3], fields[2::3], strict=True)
        return {path for path, state in states if state not in ("unspecified", "unset", "lfs")}

    def _checked_out(self, path: str) -> bytes:
        folder = Path(self._scratch.name, "files")
        write = ("checkout-index", "--force", f"--prefix={folder.as_posix()}/", "-z", "--stdin")
        self._on_own_index(*write, stdin=joined([path]))
        return (folder / path).read_bytes()

    @cached_property
    def _scratch(self) -> TemporaryDirectory[str]:
        return TemporaryDirectory(prefix="evh-")

    def _on_own_index(self, *arguments: str, stdin: bytes = b"") -> bytes:
        env = OFFLINE | {"GIT_INDEX_FILE": f"{self._scratch.name}/index"}
        plain = ("-c", "core.splitIndex=false", "-c", "index.sparse=false")
        done = run_git(self._git.top, *plain, *arguments, stdin=stdin, env=env)
        if done.returncode:
            message = f"Git cannot convert a file of {self._commit_id[:12]}: "
            fix = "set up the filter that .gitattributes names, as for a checkout of that commit"
            raise EvhError(findings.GIT_FAILED, message + last_line(done.stderr), fix)
        return done.stdout
