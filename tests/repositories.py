"""Repositories with Git LFS and submodules. Every remote is a folder beside the project."""

import shutil

import pytest
from sandbox import Sandbox, right

DATASET, BLOBS = "data/datasets/*", "**/blobs/*.jsonl"
needs_lfs = pytest.mark.skipif(not shutil.which("git-lfs"), reason="git-lfs is not installed")


def allow_local_submodules(monkeypatch):
    monkeypatch.setenv("GIT_CONFIG_COUNT", "1")
    monkeypatch.setenv("GIT_CONFIG_KEY_0", "protocol.file.allow")
    monkeypatch.setenv("GIT_CONFIG_VALUE_0", "always")


def falls(box, *, has_goal=False):
    """Arm `a` has 9 of 10 right on `main`, and 3 on `work`, which is checked out."""
    if not has_goal:
        box.goal()
    box.answer("a", right(9, 10), "--commit")
    box.git("switch", "-qc", "work")
    box.answer("a", right(3, 10), "--commit")
    return box


def clone(box, *flags):
    target = box.root.parent / "clone"
    box.git("clone", "-q", *flags, box.root.as_uri(), target)
    return Sandbox(target)


def track_in_lfs(box, *patterns):
    """A line for blobs goes at the end of the store's own attributes, where it wins."""
    box.git("lfs", "install", "--local")
    box.evh("init")
    for name in ("adapters", "scorers", "data/goals", "data/datasets"):
        shutil.rmtree(box.root / name)
    for pattern in patterns:
        with (box.root / ("data/" * (pattern == BLOBS) + ".gitattributes")).open("a") as file:
            file.write(f"{pattern} filter=lfs -text\n")
    box.commit()
    return box


def store_in_submodule(box, folder):
    first, remote = Sandbox(box.root.parent / "first"), box.root.parent / "results.git"
    first.git("init", "-q", "-b", "main")
    first.commit()
    first.git("clone", "-q", "--bare", ".", remote)
    box.git("submodule", "add", "-q", remote.as_uri(), folder)
    box.commit()
    return box
