"""Starting the user's `git` on the repository that holds a folder."""

import os
import subprocess
from collections.abc import Iterable, Mapping
from pathlib import Path

NOT_INSTALLED = b"git is not installed"
OFFLINE = {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": ""}
"""Keeps a partial clone from fetching what it lacks. Older versions know only the second."""

_PLACES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_COMMON_DIR", "GIT_INDEX_FILE")


def run_git(
    folder: Path, *arguments: str, stdin: bytes = b"", env: Mapping[str, str] = {}
) -> subprocess.CompletedProcess[bytes]:
    line = ["git", "--no-optional-locks", *arguments]
    try:
        return subprocess.run(
            line, cwd=folder, env={**_environment(folder), **env}, input=stdin, capture_output=True
        )
    except FileNotFoundError:
        return subprocess.CompletedProcess(line, 127, b"", NOT_INSTALLED)


def _environment(folder: Path) -> dict[str, str]:
    """A hook inherits variables that hold only in the folder, and for the command, that ran it.

    With `GIT_DIR` alone, Git would take any folder that it starts in for the work tree's top. So
    the variables count only for a work tree that has no `.git` to be found by.
    """
    kept = {k: v for k, v in os.environ.items() if k not in _PLACES and "_PATHSPECS" not in k}
    places = {name: Path(value).resolve() for name in _PLACES if (value := os.environ.get(name))}
    if (folder / "HEAD").is_file() and (folder / "objects").is_dir():
        # What Git keeps of a removed submodule still names the work tree that it had.
        return kept | {"GIT_DIR": str(folder), "GIT_WORK_TREE": str(folder)}
    if "GIT_DIR" in places:
        top = places.setdefault("GIT_WORK_TREE", Path.cwd())
        above = (folder, *folder.parents)
        found = next((each for each in above if (each / ".git").exists()), None)
        if found is None or ("GIT_WORK_TREE" in os.environ and top in above[: above.index(found)]):
            return kept | {name: str(place) for name, place in places.items()}
    return kept


def joined(paths: Iterable[str]) -> bytes:
    return b"".join(os.fsencode(path) + b"\0" for path in paths)


def split(listed: bytes) -> list[str]:
    return os.fsdecode(listed).split("\0")[:-1]


def last_line(said: bytes) -> str:
    return said.decode(errors="replace").strip().rpartition("\n")[2] or "it gave no reason"
